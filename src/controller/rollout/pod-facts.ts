import type { RequestSpec } from '../../api/request.ts';
import { requestSpecFor, restartSpecFor } from '../../domain/rollout.ts';
import type { PodView } from '../../kube/resources.ts';
import { isPodView, type LargePod } from '../cache/pods.ts';
import type { SpecForPod } from '../staleness/due-containers.ts';
import { canarySecondsFor } from './canary.ts';

/** All that a plan takes from a Pod's containers. It is small, whatever the size of the Pod. */
export interface PodFacts {
  /** Undefined if the run has nothing to restart in the Pod. */
  requestSpec: RequestSpec | undefined;
  /** Whether `requestSpec` leaves out a container that the run names, as it does one that has not started. */
  omitsContainers: boolean;
  canarySeconds: number | undefined;
}

/** A Pod that is too large for the cache has facts only once it has been read live. */
export type RunPod = PodView | (LargePod & { facts?: PodFacts });

export function factsOf(specFor: SpecForPod, pod: RunPod): PodFacts | undefined {
  if (!isPodView(pod)) return pod.facts;
  const spec = specFor(pod);
  const requestSpec = restartSpecFor(spec, pod);
  return {
    requestSpec,
    omitsContainers: (requestSpec?.containers.length ?? 0) < requestSpecFor(spec, pod).containers.length,
    canarySeconds: requestSpec && canarySecondsFor(spec, pod, requestSpec),
  };
}
