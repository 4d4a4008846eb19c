// Whether a workload's run replaces its Pods. Such a run is a rollout too, which ../rollout/replacement.ts carries out.
import { checksOf } from '../../domain/declared.ts';
import { isReady } from '../../domain/pod.ts';
import { mayReplace, NOT_REPLACEABLE } from '../../domain/replace.ts';
import { isOutgoing } from '../../domain/staleness/reason.ts';
import { matchesSelector } from '../../kube/selector.ts';
import type { AutomationProgress, Planning, Workload } from './input.ts';

/** Why the workload's Pods are not replaced, although the automation allows it. */
export function obstacleOf({ automation: { spec }, templates }: Planning, key: string): string | undefined {
  const template = templates.get(key);
  if (!mayReplace(spec) || !template) return undefined;
  if (!template.replacing) return NOT_REPLACEABLE;
  const { obstacle, labels } = template.replacing;
  const isWhole = matchesSelector(spec.rollout.selector, labels);
  return obstacle ?? (isWhole ? undefined : "the selector chooses only some of the workload's Pods");
}

export function shouldReplace({ automation: { spec }, templates }: Planning, workload: Workload): boolean {
  const { key, state, due, obstacle } = workload;
  const { isOrdered, canSpareOnlyReplica = false, guarded = [] } = templates.get(key)?.replacing ?? {};
  if (!mayReplace(spec) || obstacle) return false;
  // Such a StatefulSet replaces no Pod while one is unready, so a fix must reach that Pod in place.
  const isRepair = due.some(
    (one) => one.hasStarted && !one.needsNewPod && !isReady(one.pod) && !isOutgoing(one, state),
  );
  if (isOrdered && isRepair) return false;
  if (spec.onConfigChange?.replacePods === 'Always') return true;
  if (due.some((one) => one.needsNewPod || isOutgoing(one, state))) return true;
  // A check that sees a new file with an old variable may reject a good change, and only a new Pod can try both. But
  // where no probe guards the workload, that check is all that keeps a bad file from taking it down.
  const halfSeen = due.filter(
    ({ pod, container: name, sight, whyRestart }) =>
      sight === 'Some' &&
      whyRestart !== 'NotRunning' &&
      checksOf({ containers: [{ name }], strategy: spec.rollout.strategy }, pod).length > 0,
  );
  if (halfSeen.length > 0) return halfSeen.every(({ container }) => guarded.includes(container));
  return canSpareOnlyReplica && due.some((one) => one.whyRestart);
}

/** New Pods would read every source, also content that was meant for a template which has been taken back. */
export function waitForRolledBack({ stale }: Workload): AutomationProgress | undefined {
  const one = stale.find(({ reason }) => reason === 'RolledBack');
  const message = `container ${one?.container} is RolledBack, and a new Pod would start on that content; take that change back, or trigger a run`;
  return one && { reason: 'WaitingForWorkload', message };
}
