import { LIMIT } from '../../api/limits.ts';
import { isFinished } from '../../domain/pod.ts';
import type { Pod } from '../../kube/resources.ts';
import { podsOfTarget, type Target } from '../../kube/workloads.ts';
import type { Session } from './session.ts';

export function isLive(pod: Pod): boolean {
  return !isFinished(pod) && !pod.metadata.deletionTimestamp;
}

/** The target's Pods that are neither finished nor being deleted. It stops at one more than a rollout may have. */
export async function listLivePods(
  { client, namespace }: Session,
  target: Target,
  accepts?: (pod: Pod) => boolean,
): Promise<Pod[]> {
  const pods: Pod[] = [];
  for await (const pod of podsOfTarget(client, namespace, target, accepts)) {
    if (isLive(pod)) pods.push(pod);
    if (pods.length > LIMIT.rolloutPods) break;
  }
  return pods;
}
