// When a run may start: by the schedule, in the window, and once the sources have been quiet.
import { nextTimeMs, scheduleProblem, windowStartMs } from '../../domain/schedule.ts';
import { latestOf, msOf, preciseTimestamp, timestamp } from '../../kube/time.ts';
import type { AutomationProblem, AutomationProgress, Planning, Workload } from './input.ts';

/** A scheduled run that could not start by then is left out: a restart meant for the night must not come at noon. */
const MAX_LATE_MS = 3_600_000;

/** Admission refuses these, but it may have been away. */
export function timetableProblem({ automation, now }: Planning): AutomationProblem | undefined {
  for (const field of ['schedule', 'window'] as const) {
    const schedule = automation.spec[field];
    const problem = schedule && scheduleProblem(schedule, now.wallMs);
    if (problem) return { reason: 'InvalidSchedule', message: `spec.${field}.${problem.field}: ${problem.message}` };
  }
  return undefined;
}

export function dueScheduleOf({ status: { nextScheduleTime: time }, timers }: Planning): string | undefined {
  return time && timers.isPast(time, 0) && !timers.isPast(time, MAX_LATE_MS / 1000) ? time : undefined;
}

/** The time of the next scheduled run stays in the past while that run is due. */
export function noteNextSchedule(planning: Planning): void {
  planning.status.nextScheduleTime = timetableProblem(planning) ? undefined : nextScheduleOf(planning);
}

function nextScheduleOf({ automation: { spec, metadata }, status, events, now }: Planning): string | undefined {
  const { schedule } = spec;
  if (!schedule || spec.suspend) return undefined;
  const after = (timeMs: number): string | undefined => {
    const nextMs = nextTimeMs(schedule, timeMs);
    return nextMs === undefined ? undefined : timestamp(nextMs);
  };
  const isNew = metadata.generation === 1 && status.observedGeneration !== 1;
  const promised = isNew ? after(Date.parse(metadata.creationTimestamp)) : status.nextScheduleTime;
  const promisedMs = Date.parse(promised ?? '');
  // An edit that moves the schedule does not make up for times before it.
  const isOwed =
    promisedMs <= now.wallMs && promised !== status.lastScheduleTime && after(promisedMs - 1000) === promised;
  if (!isOwed) return after(Math.max(now.wallMs, msOf(status.lastScheduleTime)));
  if (promisedMs > now.wallMs - MAX_LATE_MS) return promised;
  const message = `the run that was due at ${promised} could not start within an hour, and is left out`;
  events.push({ type: 'Warning', reason: 'MissedSchedule', message });
  return after(now.wallMs - MAX_LATE_MS);
}

export function waitForWindow({ automation, now, timers }: Planning): AutomationProgress | undefined {
  const { window } = automation.spec;
  const startMs = window && windowStartMs(window, now.wallMs);
  if (startMs === undefined || timers.isPast(timestamp(startMs), 0)) return undefined;
  return { reason: 'WaitingForWindow', message: `the window opens at ${timestamp(startMs)}` };
}

/** `unsettledSince` is the time of the first change that came after a quiet period. */
export function noteLastChange({ status, timers, settleMs, now }: Planning, workloads: readonly Workload[]): void {
  const changeMs = latestOf(workloads.map((workload) => workload.changeMs));
  const quietMs = changeMs - msOf(status.lastChangeTime);
  if (quietMs <= 0) return;
  if (quietMs >= settleMs || !status.pendingSince || !status.unsettledSince)
    status.unsettledSince = preciseTimestamp(now.wallMs);
  status.lastChangeTime = preciseTimestamp(changeMs);
  timers.recheckIn(0);
}

/** Sources that never come to rest must still get their run, so the wait has a limit. */
export function waitForQuiet({ automation, status, timers, settleMs }: Planning): AutomationProgress | undefined {
  const { lastChangeTime, unsettledSince = '' } = status;
  if (!lastChangeTime) return undefined;
  // The plan that first sees a change starts no run: another source may have changed while this one was being read.
  const isSettled =
    lastChangeTime === automation.status?.lastChangeTime &&
    (timers.isPast(lastChangeTime, settleMs / 1000) ||
      timers.isPast(unsettledSince, Math.max(60, (6 * settleMs) / 1000)));
  return isSettled ? undefined : { reason: 'Settling', message: 'waiting for the sources to be quiet' };
}
