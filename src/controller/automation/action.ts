// A run either reloads or restarts. Where a change needs both, two runs follow each other.
import type { RunCause } from '../../api/rollout.ts';
import { changeMsOf } from '../../domain/staleness/reason.ts';
import { msOf } from '../../kube/time.ts';
import type { Planning, Workload } from './input.ts';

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
