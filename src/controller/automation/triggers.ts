// Each trigger says whether a workload is due for a run, for which containers, or what that run waits for.
// A new one needs a function here, a type in the schema of `cause`, and its case in ../staleness/due-containers.ts.
import type { RunCause } from '../../api/rollout.ts';
import { named } from '../../kube/object.ts';
import { changeMsOf, latestOf, msOf, type StaleContainer } from '../staleness/judge.ts';
import { echoesOf, growingWaitSeconds } from './history.ts';
import { dueContainersOf, type AutomationProgress, type Planning, type Workload } from './input.ts';
import { dueScheduleOf, waitForWindow } from './timetable.ts';

export interface Due {
  cause: RunCause & Required<Pick<RunCause, 'type'>>;
  containers: string[];
  wait?: AutomationProgress;
}

/** `isSettled` says whether the sources have been quiet for long enough. */
type Trigger = (planning: Planning, workload: Workload, isSettled: boolean) => Due | undefined;

/** Two may be chance, when somebody edits while runs are under way. */
export const LOOP_ECHOES = 3;

const onSchedule: Trigger = (planning, { state, pods }) => {
  const scheduleTime = dueScheduleOf(planning);
  if (!scheduleTime || scheduleTime === state.scheduleTime) return undefined;
  const readers = [...new Set(pods.map((pod) => pod.readers))].flatMap((all) => all ?? []);
  const { containers } = planning.automation.spec.rollout;
  return {
    cause: { type: 'Schedule', scheduleTime },
    containers: readers.flatMap(({ container, obstacle }) =>
      !obstacle && named(containers, container) ? container : [],
    ),
    wait: waitForWindow(planning),
  };
};

/** `kubectl crr trigger` means now, so it waits for no window and no quiet time. */
const onRequest: Trigger = (planning, workload) => {
  const { triggerTime } = planning.status;
  const pending = dueContainersOf(planning, workload);
  const isAsked =
    msOf(triggerTime) > msOf(workload.state.changeTime) &&
    pending.some((one) => changeMsOf(one, triggerTime) === msOf(triggerTime));
  return isAsked
    ? { cause: { type: 'Manual' }, containers: namesOf(pending), wait: waitForPods(planning, pending) }
    : undefined;
};

const onChange: Trigger = (planning, workload, isSettled) => {
  const pending = dueContainersOf(planning, workload);
  if (pending.length === 0) return undefined;
  const settling = isSettled
    ? undefined
    : ({ reason: 'Settling', message: 'waiting for the sources to be quiet' } as const);
  const wait =
    waitForWindow(planning) ?? settling ?? waitAfterLastRun(planning, workload) ?? waitForPods(planning, pending);
  return { cause: { type: 'ConfigChange' }, containers: namesOf(pending), wait };
};

/** The first trigger that need not wait, or else the first that is due. */
export function dueRunOf(planning: Planning, workload: Workload, isSettled: boolean): Due | undefined {
  const all = [onRequest, onSchedule, onChange].flatMap((trigger) => trigger(planning, workload, isSettled) ?? []);
  return all.find(({ wait }) => !wait) ?? all[0];
}

const namesOf = (stale: readonly StaleContainer[]): string[] => stale.map(({ container }) => container);

export function pendingChangeMs(planning: Planning, workload: Workload): number {
  return latestOf(dueContainersOf(planning, workload).map((one) => changeMsOf(one, planning.status.triggerTime)));
}

/** A change that comes while we wait cannot be our own doing, so it ends the wait. */
function waitAfterLastRun(planning: Planning, workload: Workload): AutomationProgress | undefined {
  const { state, last } = workload;
  const changeMs = pendingChangeMs(planning, workload);
  if (changeMs <= msOf(state.changeTime)) {
    if (!state.retryTime || planning.timers.isPast(state.retryTime, 0)) return undefined;
    return {
      reason: 'WaitingToRetry',
      message: `the last run left containers stale; the next starts at ${state.retryTime}`,
    };
  }
  const echoes = echoesOf(state, last, changeMs);
  const seconds = growingWaitSeconds(60, echoes - LOOP_ECHOES);
  if (echoes < LOOP_ECHOES || planning.timers.isPast(last?.status?.completionTime ?? '', seconds)) return undefined;
  return {
    reason: 'WaitingToRetry',
    message: `each restart brings the next change, so the next run starts ${seconds} s after the last`,
  };
}

function waitForPods({ requestsOf }: Planning, pending: readonly StaleContainer[]): AutomationProgress | undefined {
  if (pending.some(({ pod, hasStarted }) => hasStarted && requestsOf(pod).length === 0)) return undefined;
  const state = pending[0]?.hasStarted
    ? 'is being restarted'
    : 'was starting during the change, and is restarted once it runs';
  return { reason: 'WaitingForWorkload', message: `Pod ${pending[0]?.pod.metadata.name} ${state}` };
}
