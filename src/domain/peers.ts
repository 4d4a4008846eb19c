// A narrowed rollout restarts only some Pods, but a Pod that it leaves alone may be the one that would have to serve.
import type { RolloutTarget } from '../api/rollout.ts';
import { controllerOf } from '../kube/object.ts';
import { apiGroupOf, workloadOf, type Owner } from '../kube/owners.ts';
import type { PodSummary } from '../kube/resources.ts';
import { clip } from '../kube/text.ts';

/** The group of all Pods that the targetRef or, without one, the selector covers. */
export const WHOLE_TARGET = '';

/**
 * Names the group of Pods that stand in for this one. A run counts the groups of its Pods against maxUnavailable.
 * Undefined for a Pod that stands alone. Of the target it matters only which fields are set.
 */
export function peerGroupOf(spec: Partial<Record<keyof RolloutTarget, unknown>>, pod: PodSummary): string | undefined {
  const owner = controllerOf(pod);
  // A DaemonSet's Pod serves its own node, so a dead node elsewhere must not hold up a restart on chosen nodes.
  if (isDaemonSet(owner) && (spec.nodeSelector || spec.podNames))
    return clip(`${owner?.uid}/${pod.spec.nodeName}`, 400);
  if (spec.targetRef || spec.selector) return WHOLE_TARGET;
  const workload = workloadOf(pod);
  return workload && workload.kind !== 'Job' ? clip(`${workload.kind}/${workload.name}`, 400) : undefined;
}

/** Whether the replicas that the workload wants and lacks count against maxUnavailable. */
export function countsMissingPods({ targetRef, nodeSelector, podNames }: RolloutTarget): boolean {
  return !isDaemonSet(targetRef) || !(nodeSelector || podNames);
}

function isDaemonSet(owner: Owner | undefined): boolean {
  return owner?.kind === 'DaemonSet' && apiGroupOf(owner) === 'apps';
}
