// A run reloads, restarts or replaces Pods. Where a change needs a reload and a restart, two runs follow each other.
// A run that replaces Pods is a rollout too, which ../rollout/replacement.ts carries out.
import type { RunCause } from '../../api/rollout.ts';
import { checksOf } from '../../domain/declared.ts';
import { isReady } from '../../domain/pod.ts';
import { mayReplace, NOT_REPLACEABLE } from '../../domain/replace.ts';
import { changeMsOf, isOutgoing } from '../../domain/staleness/reason.ts';
import { matchesSelector } from '../../kube/selector.ts';
import { msOf } from '../../kube/time.ts';
import type { AutomationProgress, Planning, Workload } from './input.ts';

type WhyRestart = NonNullable<RunCause['whyRestart']>;

/** For people, the most surprising first. The other causes need no word. */
export const RESTART_NOTES: Partial<Record<WhyRestart, string>> = {
  Forbidden: 'a policy forbids the reload, so this is a restart',
  NoSignals: "the node's runtime cannot send a signal, so this is a restart",
  NotInFolder: 'a reload renews only mounted folders, so this is a restart',
};

/** The due containers that the next run serves. It reloads them unless there is a `whyRestart`. */
export function nextActionOf(
  { status }: Planning,
  { due, last, state }: Workload,
): Pick<Workload, 'due'> & Pick<RunCause, 'whyRestart'> {
  const [reloads, restarts] = [due.filter((one) => !one.whyRestart), due.filter((one) => one.whyRestart)];
  const started = restarts.filter(({ hasStarted }) => hasStarted);
  const wasReload = last?.status?.reloads;
  const isLeftOver = (wasReload ? started : reloads).some(
    (one) => !state.failure && changeMsOf(one, status.triggerTime) <= msOf(state.changeTime),
  );
  // Reloads are quick, so they go first. But a container that is down may have died of the last change, and must try the fix.
  const restartsFirst = isLeftOver ? wasReload : started.some(({ whyRestart }) => whyRestart === 'NotRunning');
  if (reloads.length > 0 && !restartsFirst) return { due: reloads };
  const noted = Object.keys(RESTART_NOTES).flatMap((why) => restarts.find((one) => one.whyRestart === why) ?? []);
  return { due: restarts, whyRestart: (noted[0] ?? restarts[0])?.whyRestart };
}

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
