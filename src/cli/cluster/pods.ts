import { LIMIT } from '../../api/limits.ts';
import { isLive } from '../../domain/pod.ts';
import type { Pod } from '../../kube/resources.ts';
import { podsOfTarget, resolveTarget, type TargetSpec } from '../../kube/workloads.ts';
import type { Session } from './session.ts';

/** By default the list stops at one Pod more than a rollout may have. Only accepted Pods count towards that. */
export async function listLivePods(
  { client, namespace }: Session,
  spec: TargetSpec,
  { accepts = () => true, limit = LIMIT.rolloutPods + 1 }: { accepts?: (pod: Pod) => boolean; limit?: number },
): Promise<Pod[]> {
  const target = await resolveTarget(client, namespace, spec);
  const pods: Pod[] = [];
  for await (const pod of target ? podsOfTarget(client, namespace, target) : []) {
    if (isLive(pod) && accepts(pod)) pods.push(pod);
    if (pods.length === limit) break;
  }
  return pods;
}
