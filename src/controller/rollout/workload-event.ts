// People look at their workload, and may never have heard of our kinds. So a failed run shows in `kubectl describe` there.
import type { Rollout } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { controllerOf } from '../../kube/object.ts';
import { isSameOwner, REPLICA_SETS, replicaSetOf, workloadOf } from '../../kube/owners.ts';
import type { ControllerContext } from '../context.ts';

/** Call it when a run has ended. The event needs the workload's UID, which only its Pods can tell for any kind. */
export async function reportToWorkload({ client, caches, events }: ControllerContext, rollout: Rollout): Promise<void> {
  const { status, reason, message } = succeededConditionOf(rollout) ?? {};
  if (status !== 'False' || reason === 'Superseded' || reason === 'Restored') return;
  const { namespace = '', name } = rollout.metadata;
  const target = rollout.spec.targetRef ?? rollout.spec.cause?.workload;
  const failed = rollout.status?.failures?.at(-1)?.pod;
  const pod =
    (failed ? caches.pods.get({ namespace, name: failed }) : undefined) ??
    (target && caches.podsIn(namespace).find((one) => isSameOwner(workloadOf(one), target)));
  const set = pod && replicaSetOf(pod);
  const stored = set && (await client.get(REPLICA_SETS, { namespace, name: set.name }));
  const owner = (stored && controllerOf(stored)) ?? (pod && controllerOf(pod));
  if (!owner) return;
  const automation = controllerOf(rollout);
  const run = `crro/${name}${automation ? ` of ${automation.kind} ${automation.name}` : ''}`;
  events.record(
    owner,
    { ...owner, namespace },
    { type: 'Warning', reason: 'ContainerRolloutFailed', message: `${run} ended with ${reason}: ${message}` },
  );
}
