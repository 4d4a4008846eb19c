import { controllerOf } from '../../kube/object.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { workloadResource, workloadKindOf, type Workload } from '../../kube/workloads.ts';
import type { ControllerContext } from '../context.ts';

/** A selector may match the Pods of any number of workloads. Those beyond this many count as having no minReadySeconds. */
const MAX_OWNERS = 100;

export interface MinReady {
  secondsOf: (pod: PodSummary) => number;
  longestSeconds: number;
}

/** Reads the minReadySeconds of a run's workload or, where that cannot be read, of the workloads that own its Pods. */
export async function readMinReady(
  { client, caches }: ControllerContext,
  namespace: string,
  workload: Workload | undefined,
  counts: (pod: PodSummary) => boolean,
): Promise<MinReady> {
  if (workload) {
    const seconds = workload.spec?.minReadySeconds ?? 0;
    return { secondsOf: () => seconds, longestSeconds: seconds };
  }
  const byOwner = new Map<string | undefined, number>();
  for (const pod of caches.podsIn(namespace).filter(counts)) {
    const owner = controllerOf(pod);
    // A ReplicaSet has its owner's minReadySeconds.
    const kind = workloadKindOf(owner);
    if (!owner || !kind || byOwner.has(owner.uid) || byOwner.size >= MAX_OWNERS) continue;
    const read = await client.get(workloadResource(kind), { namespace, name: owner.name });
    byOwner.set(owner.uid, read?.spec?.minReadySeconds ?? 0);
  }
  return {
    secondsOf: (pod) => byOwner.get(controllerOf(pod)?.uid) ?? 0,
    longestSeconds: Math.max(0, ...byOwner.values()),
  };
}
