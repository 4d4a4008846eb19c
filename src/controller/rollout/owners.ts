// What the workloads that own a run's Pods ask for.
import { isFinished } from '../../domain/pod.ts';
import { controllerOf } from '../../kube/object.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { wantedPodsOf, workloadResource, workloadKindOf, type Workload } from '../../kube/workloads.ts';
import type { CachedPod } from '../cache/pods.ts';
import type { ControllerContext } from '../context.ts';

/** A selector may match the Pods of any number of workloads. Those beyond this many are not read. */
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
  // A ReplicaSet has its owner's minReadySeconds.
  const byOwner = await readOwners(
    client,
    caches.podsIn(namespace).filter(counts),
    ({ spec }) => spec?.minReadySeconds ?? 0,
  );
  return {
    secondsOf: (pod) => byOwner.get(controllerOf(pod)?.uid) ?? 0,
    longestSeconds: Math.max(0, ...byOwner.values().map((seconds) => seconds ?? 0)),
  };
}

/** How many Pods the owners of the counted Pods want together. A Pod whose owner cannot be read counts as wanted. */
export async function readWantedByOwners(
  { client, caches }: ControllerContext,
  namespace: string,
  counts: (pod: CachedPod) => boolean,
): Promise<number> {
  const pods = caches.podsIn(namespace).filter((pod) => !isFinished(pod) && counts(pod));
  const byOwner = await readOwners(client, pods, wantedPodsOf);
  // The run may count only some of an owner's Pods, and one owner's surplus does not make up for another's lack.
  return Map.groupBy(pods, (pod) => controllerOf(pod)?.uid)
    .entries()
    .reduce((sum, [uid, { length }]) => sum + Math.min(length, byOwner.get(uid) ?? length), 0);
}

/** By the UID of the owner. */
async function readOwners(
  client: ControllerContext['client'],
  pods: readonly PodSummary[],
  valueOf: (workload: Workload) => number,
): Promise<Map<string | undefined, number | undefined>> {
  const byOwner = new Map<string | undefined, number | undefined>();
  for (const pod of pods) {
    const owner = controllerOf(pod);
    const kind = workloadKindOf(owner);
    if (!owner || !kind || byOwner.has(owner.uid) || byOwner.size >= MAX_OWNERS) continue;
    const read = await client.get(workloadResource(kind), { namespace: pod.metadata.namespace, name: owner.name });
    byOwner.set(owner.uid, read && valueOf(read));
  }
  return byOwner;
}
