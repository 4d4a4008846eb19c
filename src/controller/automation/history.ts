// What a workload's runs mean for what follows: a failure to report, a wait before another try, or a restart loop.
import type { WorkloadStatus } from '../../api/automation.ts';
import { LABEL } from '../../api/names.ts';
import type { RolloutSummary } from '../../api/rollout.ts';
import { workloadKeyOf } from '../../domain/automation.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { isReady } from '../../domain/pod.ts';
import { isReload } from '../../domain/reload.ts';
import { isCompleted } from '../../domain/request.ts';
import { hasNewTrigger } from '../../domain/rollout.ts';
import type { FollowedPod } from '../../domain/staleness/followed-pod.ts';
import { clip } from '../../kube/text.ts';
import { latestOf, msOf, preciseTimestamp } from '../../kube/time.ts';
import type { AutomationProgress, Planning, Workload } from './input.ts';

type History = Pick<Workload, 'state' | 'last' | 'active' | 'pods'>;

/** A Pod that fails for one of these may be down. Another try could take the next one down. */
const HARMFUL = new Set(['ReplacementFailed', 'ReloadFailed', 'NotRestarted', 'PodNotRecovered', 'DeadlineExceeded']);
/** A container without a readiness probe is ready for a moment before each crash. */
const PROOF_SECONDS = 10;
/** An echo is a change during a run or this soon after it, as from a program that rewrites its own source as it starts. */
const ECHO_MS = 15_000;
/** This many in a row are a restart loop. Two may be chance, when somebody edits while runs are under way. */
const LOOP_ECHOES = 3;
/** Reloads cost so little that people make many in a row. */
const RELOAD_LOOP_ECHOES = 10;

const runNumberOf = ({ metadata }: RolloutSummary): number => Number(metadata.labels?.[LABEL.automationRun]);
const doublingSeconds = (firstSeconds: number, repeats: number): number => Math.min(firstSeconds * 2 ** repeats, 3600);

export function isActive(rollout: RolloutSummary): boolean {
  return !isCompleted(rollout) || hasNewTrigger(rollout);
}

/** How many runs in a row have been superseded, up to and with this one. */
export function supersededRunsOf(last: RolloutSummary | undefined): number | undefined {
  const isSuperseded = succeededConditionOf(last ?? {})?.reason === 'Superseded';
  return isSuperseded ? (last?.spec.cause?.supersededRuns ?? 0) + 1 : undefined;
}

/** How many echoes there have been in a row, counting the change at `changeMs`. */
export function echoesOf({ state, last }: Pick<Workload, 'state' | 'last'>, changeMs: number): number {
  const { echoes = 0, changeTime } = state;
  if (changeMs <= msOf(changeTime)) return echoes;
  const { startTime, completionTime, lastRestartTime = completionTime, succeeded, failed } = last?.status ?? {};
  // A change supersedes a replacement before the Pod that caused it is ready.
  const isEcho =
    (succeeded || last?.spec.cause?.replacesPods) &&
    !failed &&
    changeMs >= msOf(startTime) &&
    changeMs <= msOf(lastRestartTime) + ECHO_MS;
  return isEcho ? echoes + 1 : 0;
}

/**
 * Whether so many echoes are reported as a loop. After reloads the first wait is only a test, because a source that
 * others write often changes during it too, and that ends the count.
 */
export function isLoop({ last }: Pick<Workload, 'last'>, echoes: number): boolean {
  return last && (last.status?.reloads ?? isReload(last.spec)) ? echoes > RELOAD_LOOP_ECHOES : echoes >= LOOP_ECHOES;
}

/** A run is noted only once its rollout exists, so a leader that dies between the two writes does not make it twice. */
export function noteStartedRun({ automation, rollouts, status }: Planning): void {
  const { runs = 0, workloads = [] } = status;
  const rollout = rollouts.find((one) => runNumberOf(one) === runs + 1);
  if (!rollout) return;
  const { workload = automation.spec.rollout.targetRef, changeTime, scheduleTime } = rollout.spec.cause ?? {};
  const before = workloads.find((one) => workloadKeyOf(one.workload) === workloadKeyOf(workload)) ?? {};
  const last = rollouts.find(({ metadata }) => metadata.name === before.rollout);
  const echoes = echoesOf({ state: before, last }, msOf(changeTime));
  const isFirstRestart = last?.status?.reloads && !isReload(rollout.spec);
  const state: WorkloadStatus = {
    ...before,
    workload,
    rollout: rollout.metadata.name,
    isRunning: true,
    changeTime: changeTime ?? before.changeTime,
    scheduleTime: scheduleTime ?? before.scheduleTime,
    retryTime: undefined,
    attempts: changeTime && changeTime === before.changeTime ? (before.attempts ?? 0) + 1 : 1,
    echoes: (isFirstRestart ? Math.min(echoes, LOOP_ECHOES - 1) : echoes) || undefined,
  };
  status.runs = runs + 1;
  status.lastRollout = state.rollout;
  status.workloads = [...workloads.filter((one) => one !== before), state];
}

/** The workload's state, with how its run has ended. */
export function withOutcome(planning: Planning, history: History): WorkloadStatus {
  const { state, last, active } = history;
  // The rollout that failed is active again, so somebody has triggered it for another try.
  if (active && active.metadata.name === state.failure?.rollout)
    return { ...state, rollout: active.metadata.name, isRunning: true, failure: undefined };
  if (active) return active === last ? { ...state, isRunning: true } : state;
  if (!state.isRunning) return state;
  return { ...state, isRunning: undefined, replacedRuns: undefined, ...outcomeOf(planning, history) };
}

function outcomeOf({ knowledgeOf, now }: Planning, { state, last, pods }: History): WorkloadStatus {
  const { rollout = '', attempts = 0 } = state;
  // This run has passed over the containers of an earlier failure, unless that one was to be tried again.
  const earlier = state.failure?.isRetried ? undefined : state.failure;
  const { failures = [] } = last?.status ?? {};
  const verdict = last && succeededConditionOf(last);
  const retryAfter = (repeats: number): string => preciseTimestamp(now.wallMs + 1000 * doublingSeconds(10, repeats));
  const harmed = new Set(failures.flatMap(({ pod, reason }) => (HARMFUL.has(reason) ? pod : [])));
  const hasGivenWay = verdict?.reason === 'Superseded' && failures.every(({ reason }) => reason === 'Superseded');
  // A Pod that was still starting needs a second run at once. If that too leaves a container stale, the next must wait.
  if (verdict?.status === 'True' || hasGivenWay)
    return { failure: earlier, retryTime: !earlier && attempts > 1 ? retryAfter(attempts - 2) : undefined };

  const isCancelled = !verdict || verdict.reason === 'RequestDeleted' || verdict.reason === 'Undone';
  // A run of release 0.2.0 has no count of attempts, and an upgrade must not repeat it.
  const isRetried = !isCancelled && harmed.size === 0 && !earlier && attempts > 0;
  // The Pod that failed may have started on a later change than the run was made for.
  const known = pods.filter((pod) => harmed.has(pod.metadata.name)).map(knowledgeOf);
  const checks = known.flatMap((one) => [...one.checks.values(), ...one.reloads.values()]);
  const changeMs = latestOf([msOf(state.changeTime), ...checks.map(({ time }) => Math.min(msOf(time), now.wallMs))]);
  return {
    failure: {
      reason: isCancelled ? 'RunCancelled' : 'RunFailed',
      rollout,
      changeTime: preciseTimestamp(changeMs),
      message: verdict ? `ended with ${verdict.reason}: ${clip(verdict.message, 300)}` : 'was cancelled',
      result: verdict?.reason,
      pod: failures.at(-1)?.pod,
      container: failures.at(-1)?.container,
      isRetried: isRetried || undefined,
    },
    retryTime: isRetried ? retryAfter(attempts - 1) : undefined,
  };
}

/** New Pods may fail on the same content. So a harmful failure stands until a Pod works on that, or the content changes. */
export function standingFailureOf(
  { timers }: Planning,
  failure: NonNullable<WorkloadStatus['failure']>,
  { pods, stale }: Pick<Workload, 'pods' | 'stale'>,
  contentMs: number,
): WorkloadStatus['failure'] {
  if (!HARMFUL.has(failure.result ?? '') || contentMs === 0 || contentMs > msOf(failure.changeTime)) return undefined;
  const behind = new Set(stale.map(({ pod }) => pod));
  const current = pods.filter((pod) => !behind.has(pod));
  const isWorking = (pod: FollowedPod): boolean =>
    isReady(pod) &&
    pod.statuses.every(({ state }) => !state?.running || timers.isPast(state.running.startedAt ?? '', PROOF_SECONDS));
  if (!current[0] || current.some(isWorking)) return undefined;
  const isThere = current.some(({ metadata }) => metadata.name === failure.pod);
  return isThere ? failure : { ...failure, pod: current[0].metadata.name };
}

/** Slows down runs for the same change, and runs for echoes. Any other change starts its run without this wait. */
export function waitAfterLastRun({ timers }: Planning, workload: Workload): AutomationProgress | undefined {
  const { state, last, dueMs } = workload;
  if (dueMs <= msOf(state.changeTime)) {
    const message = `the last run left containers stale; the next starts at ${state.retryTime}`;
    return !state.retryTime || timers.isPast(state.retryTime, 0) ? undefined : { reason: 'WaitingToRetry', message };
  }
  const echoes = echoesOf(workload, dueMs);
  const repeats = echoes - (last?.status?.reloads ? RELOAD_LOOP_ECHOES : LOOP_ECHOES);
  const seconds = doublingSeconds(60, repeats);
  if (repeats < 0 || timers.isPast(last?.status?.completionTime ?? '', seconds)) return undefined;
  const message = `each run brings the next change, so the next run starts ${seconds} s after the last`;
  return { reason: 'WaitingToRetry', message };
}

/** The rollouts that the history has no room for. Each workload keeps its latest. */
export function expiredRollouts({ automation, rollouts, status }: Planning): RolloutSummary[] {
  const latest = new Set(status.workloads?.map(({ rollout }) => rollout));
  return rollouts
    .toSorted((a, b) => runNumberOf(b) - runNumberOf(a))
    .slice(automation.spec.historyLimit ?? 5)
    .filter((rollout) => !isActive(rollout) && !latest.has(rollout.metadata.name));
}
