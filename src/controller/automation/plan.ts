import type { AutomationStatus } from '../../api/automation.ts';
import { LIMIT } from '../../api/limits.ts';
import { CONDITION } from '../../api/names.ts';
import type { RolloutSummary, RunCause } from '../../api/rollout.ts';
import { isSameSource } from '../../domain/automation.ts';
import { conditionOf, withCondition } from '../../domain/condition.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { resumePatch } from '../../domain/resume.ts';
import type { EventSpec } from '../../kube/events.ts';
import { isSameJson } from '../../kube/object.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { Timers } from '../timers.ts';
import { describeChanges, foldReading } from './changes.ts';
import { childOf, containersFor, describeCause, rolloutNameOf, type Child } from './child.ts';
import { expiredRollouts, isActive, withoutPending, withRuns } from './history.ts';
import type { AutomationInput, AutomationProblem, AutomationProgress } from './input.ts';
import { causeOf, isSettled, isStuckOnOldConfig, waitForWorkload, withChangeAt, withoutUndone } from './pending.ts';
import { missingSourceOf, readinessOf, refusalOf, requesterProblem } from './readiness.ts';
import { MAX_LATE_MS, nextScheduleOf, timetableProblem, waitForWindow } from './timetable.ts';

export interface AutomationPlan {
  /** Store it first. The rest holds only if that write succeeds. */
  status: AutomationStatus;
  events: EventSpec[];
  toCreate?: Child;
  toDelete: RolloutSummary[];
  /** If set, nothing else holds. Read the workload, and plan again. */
  needsWorkload?: boolean;
  recheckInMs: number | undefined;
}

interface Step extends Pick<AutomationPlan, 'status' | 'toCreate' | 'needsWorkload'> {
  progress: AutomationProgress;
  problem?: AutomationProblem;
  event?: EventSpec;
  toReplace?: RolloutSummary;
}

const IDLE: AutomationProgress = { reason: 'Idle', message: '' };

/** Decides the next step of an automation. */
export function planAutomation(input: AutomationInput): AutomationPlan {
  const { automation, now } = input;
  const timers = new Timers(now);
  const events: EventSpec[] = [];
  const problem = timetableProblem(input) ?? input.problem;
  let status = withRuns(input, automation.status ?? {});
  if (!input.problem) status = withReadings(input, status);
  const { time, missed } = problem?.reason === 'InvalidSchedule' ? {} : nextScheduleOf(input, status);
  status = { ...status, nextScheduleTime: time };
  if (missed) {
    const message = `the run that was due at ${missed} could not start within an hour, and is left out`;
    events.push({ type: 'Warning', reason: 'MissedSchedule', message });
  }

  const blocker = problem ?? requesterProblem(input);
  const step: Step = blocker ? { status, progress: IDLE } : nextStep(input, status, timers);
  const ready = readinessOf(input, step.status, blocker ?? step.problem);
  const wasReady = conditionOf(automation, CONDITION.ready);
  if (ready.status === 'False' && ready.reason !== wasReady?.reason)
    events.push({ type: 'Warning', reason: ready.reason, message: ready.message });
  if (step.event) events.push(step.event);

  const observedGeneration = automation.metadata.generation;
  const conditions = [
    { type: CONDITION.ready, ...ready },
    { type: CONDITION.progressing, status: step.progress === IDLE ? 'False' : 'True', ...step.progress } as const,
  ].reduce((all, next) => withCondition(all, { ...next, observedGeneration }, now.wallMs), status.conditions ?? []);
  return {
    status: { ...step.status, observedGeneration, conditions },
    events,
    toCreate: step.toCreate,
    toDelete: [...expiredRollouts(input), ...(step.toReplace ? [step.toReplace] : [])],
    needsWorkload: step.needsWorkload,
    recheckInMs: timers.recheckInMs,
  };
}

function withReadings(input: AutomationInput, status: AutomationStatus): AutomationStatus {
  const { automation, pods, needs, readings, now } = input;
  if (!automation.spec.onConfigChange)
    return { ...withoutPending(status), sources: undefined, unfinishedChanges: undefined, unfinishedSince: undefined };
  // Pods that lose their owner for a moment come back, and a change in between must still count.
  if (pods.length === 0) return { ...status, sources: status.sources?.filter(({ state }) => state === 'Followed') };
  const folded = needs.map((need) => {
    const stored = status.sources?.find((source) => isSameSource(source, need));
    const reading = readings.get(sourceKeyOf(need));
    // A read can wait for seconds. Dated by its end, a change would seem later than the Pods that were made with it.
    const seenMs = (reading?.state === 'Followed' ? reading.announcedMs : undefined) ?? now.wallMs;
    return { ...foldReading(need, stored, reading), seenMs };
  });
  const sources = folded.map(({ source }) => source);
  if (!sources.some(({ changedFrom }) => changedFrom)) return withoutPending({ ...status, sources });
  const timesMs = folded.flatMap(({ hasChanged, seenMs }) => (hasChanged ? [seenMs] : []));
  const pendingSince = status.pendingSince ?? preciseTimestamp(Math.min(now.wallMs, ...timesMs));
  const pending = { ...status, sources, pendingSince };
  return timesMs.length > 0 ? withChangeAt(input, pending, Math.max(...timesMs)) : pending;
}

function nextStep(input: AutomationInput, status: AutomationStatus, timers: Timers): Step {
  const { automation, pods } = input;
  const { nextScheduleTime, pendingSince } = status;
  const scheduleTime = nextScheduleTime && timers.isPast(nextScheduleTime, 0) ? nextScheduleTime : undefined;
  if (scheduleTime) timers.isPast(scheduleTime, MAX_LATE_MS / 1000);
  const change = pendingSince ? causeOf(input, status) : undefined;
  const active = input.rollouts.find(isActive);
  const isPaused = active && resumePatch(active) !== undefined;
  const running = (): AutomationProgress => ({
    reason: isPaused ? 'RunPaused' : 'Running',
    message: `rollout ${active?.metadata.name} is ${isPaused ? 'paused' : 'running'}${change || scheduleTime ? '; another run follows' : ''}`,
  });
  if (!change && !scheduleTime) return { status, progress: active ? running() : IDLE };

  const changeWait = change && waitForSources(input, status, change, timers);
  const dropped = (reason: string, why: string): Step => {
    timers.recheckIn(0);
    const message = `${describeChanges(change?.changes ?? [])}, but ${why}`;
    return { status: withoutPending(status), progress: IDLE, event: { type: 'Normal', reason, message } };
  };
  if (change && !changeWait) {
    const left = withoutUndone(input, status);
    if (!left.sources?.some(({ changedFrom }) => changedFrom))
      return dropped('ChangeUndone', 'the earlier content is back');
    if (!isSameJson(left, status)) return nextStep(input, left, timers);
    if (containersFor(automation, change, pods).length === 0 && !active)
      return dropped('NothingToRestart', 'no Pod that uses it is older than the change');
  }

  const hold = waitForResume(input) ?? waitForWindow(input, timers) ?? (scheduleTime ? undefined : changeWait);
  if (active) {
    if (hold || !change || changeWait || !isStuckOnOldConfig(input, status, active, change, timers))
      return { status, progress: running() };
    const message = `deleted rollout ${active.metadata.name}, whose restarted containers did not turn ready on the earlier configuration`;
    return {
      status: { ...status, replacedRuns: (status.replacedRuns ?? 0) + 1 },
      progress: { reason: 'Starting', message },
      event: { type: 'Warning', reason: 'RunReplaced', message },
      toReplace: active,
    };
  }
  if (hold) return { status, progress: hold };
  // A scheduled run restarts every Pod, so it serves a change that is ready too.
  if (scheduleTime) return start(input, status, { ...(!changeWait && change), scheduleTime }, timers);

  const noRoom = input.whyNoRoomFor(rolloutNameOf(automation, (status.runs ?? 0) + 1));
  if (noRoom) return { status, progress: { reason: 'WaitingForTurn', message: noRoom } };
  if (!input.live) return { status, progress: IDLE, needsWorkload: true };
  const wait = waitForWorkload(input, status, timers);
  if (wait) return { status, progress: wait };
  return start(input, status, change ?? {}, timers);
}

function waitForSources(
  input: AutomationInput,
  status: AutomationStatus,
  { changes = [] }: RunCause,
  timers: Timers,
): AutomationProgress | undefined {
  const missing = missingSourceOf(status);
  if (missing) return { reason: 'WaitingForSource', message: missing };
  return isSettled(input, status, timers) ? undefined : { reason: 'Settling', message: describeChanges(changes) };
}

function waitForResume({ automation }: AutomationInput): AutomationProgress | undefined {
  return automation.spec.suspend
    ? { reason: 'WaitingForResume', message: 'a change waits until spec.suspend is false' }
    : undefined;
}

function start(input: AutomationInput, status: AutomationStatus, cause: RunCause, timers: Timers): Step {
  const { automation, pods, refusal } = input;
  const containers = containersFor(automation, cause, pods);
  const message = describeCause(automation, cause);
  if (containers.length === 0) {
    timers.recheckIn(0);
    return {
      status: { ...status, lastScheduleTime: cause.scheduleTime },
      progress: IDLE,
      event: {
        type: 'Warning',
        reason: 'NothingToRestart',
        message: `${message}, but no Pod has a container to restart`,
      },
    };
  }
  if (containers.length > LIMIT.containers) {
    const excess = `a run would restart over ${LIMIT.containers} different containers; name some in rollout.containers`;
    return { status, progress: IDLE, problem: { reason: 'LimitExceeded', message: excess } };
  }
  return {
    status,
    progress: { reason: 'Starting', message },
    toCreate: refusal ? undefined : childOf(automation, (status.runs ?? 0) + 1, cause, containers),
    problem: refusalOf(input),
  };
}
