// What a workload's runs mean for what follows: a failure to report, a wait before another try, or a loop.
import type { AutomationStatus, WorkloadStatus } from '../../api/automation.ts';
import type { RolloutSummary } from '../../api/rollout.ts';
import { workloadKeyOf } from '../../domain/automation.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { isCompleted } from '../../domain/request.ts';
import { clip } from '../../kube/text.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { hasNewTrigger } from '../rollout/status.ts';
import { latestOf, msOf } from '../staleness/judge.ts';
import { runNumberOf } from './child.ts';
import type { AutomationInput, Planning, Workload } from './input.ts';

/** A Pod that fails for one of these may be down. Another try could take the next one down. */
const HARMFUL = new Set(['ReplacementFailed', 'NotRestarted', 'PodNotRecovered', 'DeadlineExceeded']);
/** A program that rewrites its own source does so as it starts. */
const ECHO_MS = 15_000;
const MAX_WAIT_SECONDS = 3600;

export function isActive(rollout: RolloutSummary): boolean {
  return !isCompleted(rollout) || hasNewTrigger(rollout);
}

export function growingWaitSeconds(firstSeconds: number, repeats: number): number {
  return Math.min(firstSeconds * 2 ** repeats, MAX_WAIT_SECONDS);
}

/** How many runs in a row would have been caused by the run before, with one for this change. */
export function echoesOf(
  { echoes = 0, changeTime }: WorkloadStatus,
  last: RolloutSummary | undefined,
  changeMs: number,
): number {
  if (changeMs <= msOf(changeTime)) return echoes;
  const { startTime, completionTime, succeeded, failed } = last?.status ?? {};
  return succeeded && !failed && changeMs >= msOf(startTime) && changeMs <= msOf(completionTime) + ECHO_MS
    ? echoes + 1
    : 0;
}

/** A run is noted only from its rollout, so a leader that dies between the two writes does not make it twice. */
export function withStartedRun({ automation, rollouts }: AutomationInput, status: AutomationStatus): AutomationStatus {
  const rollout = rollouts.find((one) => runNumberOf(one) === (status.runs ?? 0) + 1);
  if (!rollout || !status.workloads) return status;
  const { workload = automation.spec.rollout.targetRef, changeTime, scheduleTime } = rollout.spec.cause ?? {};
  const before = status.workloads.find((one) => workloadKeyOf(one.workload) === workloadKeyOf(workload)) ?? {};
  const last = rollouts.find(({ metadata }) => metadata.name === before.rollout);
  const state: WorkloadStatus = {
    ...before,
    workload,
    rollout: rollout.metadata.name,
    isRunning: true,
    changeTime: changeTime ?? before.changeTime,
    scheduleTime: scheduleTime ?? before.scheduleTime,
    retryTime: undefined,
    attempts: changeTime && changeTime === before.changeTime ? (before.attempts ?? 0) + 1 : 1,
    echoes: echoesOf(before, last, msOf(changeTime)) || undefined,
  };
  const workloads = [...status.workloads.filter((one) => one !== before), state];
  return { ...status, runs: runNumberOf(rollout), lastRollout: rollout.metadata.name, workloads };
}

/** Notes how the workload's run has ended, and whether it is time to try a failed one again. */
export function withOutcome(planning: Planning, workload: Workload): Workload {
  const { state, last, active } = workload;
  const { failure, retryTime } = state;
  const changed = (change: WorkloadStatus): Workload => ({ ...workload, state: { ...state, ...change } });
  if (active) {
    const { name } = active.metadata;
    const isTriggered = failure?.rollout === name;
    return changed(
      isTriggered ? { rollout: name, isRunning: true, failure: undefined } : active === last ? { isRunning: true } : {},
    );
  }
  if (state.isRunning)
    return withOutcome(
      planning,
      changed({ isRunning: undefined, replacedRuns: undefined, ...outcomeOf(planning, workload) }),
    );
  return failure && retryTime && planning.timers.isPast(retryTime, 0)
    ? changed({ failure: { ...failure, isRetried: true }, retryTime: undefined })
    : workload;
}

function outcomeOf({ knowledgeOf, now }: Planning, { state, last, pods }: Workload): WorkloadStatus {
  const { rollout = '', attempts } = state;
  const earlier = state.failure?.isRetried ? undefined : state.failure;
  const { failures = [] } = last?.status ?? {};
  const verdict = last && succeededConditionOf(last);
  const retryAfter = (repeats: number): string => preciseTimestamp(now.wallMs + 1000 * growingWaitSeconds(10, repeats));
  // A Pod that was still starting needs another run. If that too leaves a container stale, they must not follow at once.
  if (verdict?.status === 'True')
    return { failure: earlier, retryTime: !earlier && attempts && attempts > 1 ? retryAfter(attempts - 2) : undefined };

  const isCancelled = !verdict || verdict.reason === 'RequestDeleted';
  const harmed = new Set(failures.flatMap(({ pod, reason }) => (HARMFUL.has(reason) ? pod : [])));
  // The Pod that failed may have started on a later change than the run was made for.
  const checks = pods.flatMap((pod) => (harmed.has(pod.metadata.name) ? [...knowledgeOf(pod).checks.values()] : []));
  const changeMs = latestOf([msOf(state.changeTime), ...checks.map(({ time }) => Math.min(msOf(time), now.wallMs))]);
  const message = verdict ? `ended with ${verdict.reason}: ${clip(verdict.message, 300)}` : 'was cancelled';
  return {
    failure: {
      reason: isCancelled ? 'RunCancelled' : 'RunFailed',
      rollout,
      changeTime: preciseTimestamp(changeMs),
      message,
      result: verdict?.reason,
      pod: failures.at(-1)?.pod,
    },
    retryTime: isCancelled || harmed.size > 0 || earlier || !attempts ? undefined : retryAfter(attempts - 1),
  };
}

/** The rollouts that the history has no room for. Each workload keeps its latest. */
export function expiredRollouts({ automation, rollouts, status }: Planning): RolloutSummary[] {
  const latest = new Set(status.workloads?.map(({ rollout }) => rollout));
  return rollouts
    .toSorted((a, b) => runNumberOf(b) - runNumberOf(a))
    .slice(automation.spec.historyLimit ?? 5)
    .filter((rollout) => !isActive(rollout) && !latest.has(rollout.metadata.name));
}
