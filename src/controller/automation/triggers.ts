// Each trigger says whether a workload is due for a run, for which containers, and what that run waits for.
// A new one needs a function here, a type in the schema of `cause`, and its case in ../staleness/due-containers.ts.
import { sourceKeyOf } from '../../domain/config.ts';
import { changeMsOf, isOutgoing } from '../../domain/staleness/reason.ts';
import { named } from '../../kube/object.ts';
import { msOf, preciseTimestamp } from '../../kube/time.ts';
import { nextActionOf, shouldReplace, waitForRolledBack } from './action.ts';
import { changesOf } from './child.ts';
import { supersededRunsOf, waitAfterLastRun } from './history.ts';
import type { AutomationProgress, Planning, Run, Workload } from './input.ts';
import { dueScheduleOf, waitForQuiet, waitForWindow } from './timetable.ts';

type Trigger = (planning: Planning, workload: Workload) => Run | undefined;

const onSchedule: Trigger = (planning, { state, pods }) => {
  const scheduleTime = dueScheduleOf(planning);
  if (!scheduleTime || scheduleTime === state.scheduleTime) return undefined;
  const chosen = [...new Set(pods.map((pod) => pod.readers))]
    .flatMap((readers) => readers ?? [])
    .filter(({ container, obstacle }) => !obstacle && named(planning.automation.spec.rollout.containers, container));
  return { cause: { type: 'Schedule', scheduleTime }, containers: namesOf(chosen), wait: waitForWindow(planning) };
};

/** `kubectl crr trigger` means now, so it waits for no window and no quiet time. */
const onRequest: Trigger = (planning, workload) => {
  const { state, last } = workload;
  const { due, ...run } = runForStale(planning, workload, 'Manual');
  const { triggerTime } = planning.status;
  const triggerMs = msOf(triggerTime);
  const isSecondHalf = last?.spec.cause?.type === 'Manual' && state.attempts === 1 && !state.failure;
  const reloads = !run.cause.whyRestart && !run.cause.replacesPods;
  const isOpen = triggerMs > msOf(state.changeTime) || (isSecondHalf && reloads !== Boolean(last.status?.reloads));
  return isOpen && due.some((one) => changeMsOf(one, triggerTime) === triggerMs) ? run : undefined;
};

const onChange: Trigger = (planning, workload) => {
  if (workload.due.length === 0) return undefined;
  const settling = waitForQuiet(planning);
  const { cause, containers, wait } = runForStale(planning, workload, 'ConfigChange');
  return {
    cause,
    containers,
    wait: waitForWindow(planning) ?? settling ?? waitAfterLastRun(planning, workload) ?? wait,
  };
};

/** The gentlest run that serves the due containers, and those that it is for. */
function runForStale(
  planning: Planning,
  workload: Workload,
  type: 'Manual' | 'ConfigChange',
): Run & Pick<Workload, 'due'> {
  const { key, state, due: all } = workload;
  if (shouldReplace(planning, workload))
    return {
      cause: { type, replacesPods: true },
      due: all,
      containers: namesOf(all),
      wait: waitForRolledBack(workload),
    };
  const { due, whyRestart } = nextActionOf(planning, {
    ...workload,
    due: all.filter((one) => !isOutgoing(one, state)),
  });
  const ofWorkload = { reason: 'WaitingForWorkload', message: `${key} has yet to replace its older Pods` } as const;
  const wait = due.length > 0 ? waitForPods(planning, due) : ofWorkload;
  return { cause: { type, whyRestart }, due, containers: namesOf(due), wait };
}

/** The first run that need not wait, or else the first that is due. Whatever its trigger, it serves the changes so far. */
export function dueRunOf(planning: Planning, workload: Workload): Run | undefined {
  const { state, due, dueMs } = workload;
  const all = [onRequest, onSchedule, onChange].flatMap((trigger) => trigger(planning, workload) ?? []);
  const run = all.find(({ wait }) => !wait) ?? all[0];
  if (!run) return undefined;
  const served = due.length > 0 && { changeTime: preciseTimestamp(dueMs), changes: changesOf(planning, due) };
  const cause = { ...run.cause, ...served, workload: state.workload, supersededRuns: supersededRunsOf(workload.last) };
  return { ...run, cause, wait: waitOfEveryRun(planning, workload) ?? run.wait };
}

const namesOf = (all: readonly { container: string }[]): Set<string> => new Set(all.map(({ container }) => container));

function waitOfEveryRun({ automation }: Planning, { missingSource: source }: Workload): AutomationProgress | undefined {
  if (automation.spec.suspend)
    return { reason: 'WaitingForResume', message: 'a change waits until spec.suspend is false' };
  return source && { reason: 'WaitingForSource', message: `${sourceKeyOf(source)} ${source.message}` };
}

function waitForPods({ requestsOf }: Planning, due: Workload['due']): AutomationProgress | undefined {
  if (due.some(({ pod, hasStarted }) => hasStarted && requestsOf(pod).length === 0)) return undefined;
  const state = due[0]?.hasStarted
    ? 'is being restarted'
    : 'was starting during the change, and is restarted once it runs';
  return { reason: 'WaitingForWorkload', message: `Pod ${due[0]?.pod.metadata.name} ${state}` };
}
