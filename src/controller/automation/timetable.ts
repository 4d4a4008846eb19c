// When the schedule and the window let a run start.
import type { AutomationStatus } from '../../api/automation.ts';
import { nextTimeMs, scheduleProblem, windowStartMs } from '../../domain/schedule.ts';
import type { EventSpec } from '../../kube/events.ts';
import { timestamp } from '../../kube/time.ts';
import type { AutomationProblem, AutomationProgress, Planning } from './input.ts';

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

/** Notes the time of the next scheduled run, which is in the past while that run is due. */
export function withSchedule(planning: Planning): Pick<AutomationStatus, 'nextScheduleTime'> & { missed?: EventSpec } {
  const { time, missed } = timetableProblem(planning) ? {} : nextScheduleOf(planning);
  const message = `the run that was due at ${missed} could not start within an hour, and is left out`;
  return {
    nextScheduleTime: time,
    missed: missed ? { type: 'Warning', reason: 'MissedSchedule', message } : undefined,
  };
}

export function dueScheduleOf({ status: { nextScheduleTime: time }, timers }: Planning): string | undefined {
  return time && timers.isPast(time, 0) && !timers.isPast(time, MAX_LATE_MS / 1000) ? time : undefined;
}

function nextScheduleOf({ automation, now, status }: Planning): { time?: string; missed?: string } {
  const { spec, metadata } = automation;
  const { schedule } = spec;
  if (!schedule || spec.suspend) return {};
  const after = (timeMs: number): string | undefined => {
    const nextMs = nextTimeMs(schedule, timeMs);
    return nextMs === undefined ? undefined : timestamp(nextMs);
  };
  const isEdited = status.observedGeneration !== metadata.generation;
  const isNew = isEdited && metadata.generation === 1;
  const promised = isNew ? after(Date.parse(metadata.creationTimestamp)) : status.nextScheduleTime;
  const promisedMs = Date.parse(promised ?? '');
  // An edit that moves the schedule does not make up for times before it.
  const isOwed =
    promisedMs <= now.wallMs && promised !== status.lastScheduleTime && after(promisedMs - 1000) === promised;
  if (!isOwed) return { time: after(Math.max(now.wallMs, Date.parse(status.lastScheduleTime ?? '') || 0)) };
  const oldestMs = now.wallMs - MAX_LATE_MS;
  return promisedMs > oldestMs ? { time: promised } : { time: after(oldestMs), missed: promised };
}

export function waitForWindow({ automation, now, timers }: Planning): AutomationProgress | undefined {
  const { window } = automation.spec;
  const startMs = window && windowStartMs(window, now.wallMs);
  if (startMs === undefined || timers.isPast(timestamp(startMs), 0)) return undefined;
  return { reason: 'WaitingForWindow', message: `the window opens at ${timestamp(startMs)}` };
}
