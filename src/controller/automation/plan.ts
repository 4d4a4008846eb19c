// Start reading here. An automation does not remember that it owes a run: each plan compares what runs with what is
// current, in these steps.
//
//   content.ts            notes what each source holds now, and since when
//   workloads.ts          finds each workload's stale containers, and why they are stale
//   triggers.ts, step.ts  say whether a workload's run is due, and start it or wait
//   conditions.ts         tells people who is stale, and what problems.ts finds wrong
//
// reconciler.ts gathers the input and applies the plan. The run then checks again at each Pod's turn.
import type { AutomationStatus } from '../../api/automation.ts';
import { ANNOTATION } from '../../api/names.ts';
import type { RolloutSummary } from '../../api/rollout.ts';
import { needsNewPod, workloadKeyOf } from '../../domain/automation.ts';
import { isHeld } from '../../domain/staleness/reason.ts';
import type { EventSpec } from '../../kube/events.ts';
import { isSameJson } from '../../kube/object.ts';
import type { Owner } from '../../kube/owners.ts';
import { msOf, preciseTimestamp } from '../../kube/time.ts';
import { bounded } from '../cache/bounds.ts';
import { Timers } from '../timers.ts';
import { changesOf, childOf, type Child } from './child.ts';
import { noteConditions, noteStaleContainers } from './conditions.ts';
import { noteSources } from './content.ts';
import { expiredRollouts, noteStartedRun } from './history.ts';
import type { AutomationInput, Planning, Workload } from './input.ts';
import { migrated } from './migration.ts';
import { stepOf, type Step } from './step.ts';
import { needsTemplate } from './templates.ts';
import { dueScheduleOf, noteLastChange, noteNextSchedule, timetableProblem } from './timetable.ts';
import { groupsOf, judgeWorkloads, type Group } from './workloads.ts';

export interface AutomationPlan extends Pick<Planning, 'records'> {
  /** If this names any workloads, ignore the rest of the plan: read their templates, and plan again. */
  toRead: (Owner | undefined)[];
  /** Store it first. The rest holds only if that write succeeds. */
  status: AutomationStatus;
  events: EventSpec[];
  toCreate?: Child;
  toDelete: RolloutSummary[];
  isWaitingForPlace: boolean;
  recheckInMs: number | undefined;
}

const MAX_ABSENT_WORKLOADS = 20;

export function planAutomation(input: AutomationInput): AutomationPlan {
  const { automation, problem, now } = input;
  const planning: Planning = {
    ...input,
    status: { ...automation.status },
    events: [],
    records: new Map(),
    timers: new Timers(now),
    settleMs: (automation.spec.onConfigChange?.settleSeconds ?? 5) * 1000,
  };
  noteTrigger(planning);
  noteNextSchedule(planning);
  const blocker = timetableProblem(planning) ?? problem;
  const steps = problem ? [] : planWorkloads(planning, groupsOf(automation.spec, input.pods), !blocker);
  noteConditions(planning, steps, blocker);

  // A plan creates one run. The next plan follows as soon as that rollout exists.
  const starting = steps.find(({ toStart }) => toStart);
  return {
    toRead: steps
      .filter((step) => !input.templates.has(step.key) && (step === starting || needsTemplate(planning, step)))
      .map(({ state }) => state.workload),
    status: planning.status,
    events: planning.events,
    records: planning.records,
    toCreate: starting?.toStart && childOf(planning, starting, starting.toStart),
    toDelete: [...expiredRollouts(planning), ...steps.flatMap(({ toReplace }) => toReplace ?? [])],
    isWaitingForPlace: steps.some(({ progress }) => progress?.reason === 'WaitingForTurn'),
    recheckInMs: planning.timers.recheckInMs,
  };
}

function planWorkloads(planning: Planning, groups: readonly Group[], mayRun: boolean): Step[] {
  const owners = groups.map(({ owner }) => owner);
  planning.status = migrated(planning.status, owners);
  noteStartedRun(planning);
  noteSources(planning);
  const workloads = judgeWorkloads(planning, groups);
  noteLastChange(planning, workloads);
  const steps = mayRun ? workloads.map((workload) => stepOf(planning, workload)) : workloads;
  noteStaleContainers(planning, steps);
  noteWorkloads(planning, steps);
  return steps;
}

/** A trigger asks for a run now. So it is ignored if the automation is blocked, or was created with it, as from a backup. */
function noteTrigger({ automation, status, problem, now }: Planning): void {
  const trigger = bounded(automation.metadata.annotations?.[ANNOTATION.trigger]) ?? status.trigger;
  if (trigger !== status.trigger && status.conditions && !problem) status.triggerTime = preciseTimestamp(now.wallMs);
  status.trigger = trigger;
}

/** Stores each workload's state, and what holds for all of them together. */
function noteWorkloads(planning: Planning, workloads: readonly Workload[]): void {
  const { status, pods, timers, now } = planning;
  // A workload without Pods may come back, and its failed or held-back change must not start a run then.
  const keys = new Set(workloads.map(({ key }) => key));
  const absent = status.workloads?.filter(
    (one) => !keys.has(workloadKeyOf(one.workload)) && (one.failure ?? one.heldBack),
  );
  const states = [...workloads.map(({ state }) => state), ...(absent ?? []).slice(0, MAX_ABSENT_WORKLOADS)];
  status.workloads = states.filter((state) => !isSameJson(state, { workload: state.workload }));
  status.hasNoPods = pods.length === 0 || undefined;

  const stale = workloads.flatMap((workload) => workload.stale).filter(({ reason }) => !isHeld(reason));
  // A trigger ends once it is served, so that it does not hurry a later change.
  if (stale.length === 0) status.triggerTime = undefined;
  const unfinished = stale.filter(({ reason }) => !needsNewPod(reason) && reason !== 'OlderThanSource');
  status.unfinishedChanges = unfinished.length > 0 ? changesOf(planning, unfinished) : undefined;
  const isWaiting = workloads.some(
    ({ dueMs, active, state }) => dueMs > (active || state.failure?.isRetried ? msOf(state.changeTime) : 0),
  );
  status.pendingSince = isWaiting ? (status.pendingSince ?? preciseTimestamp(now.wallMs)) : undefined;

  const scheduleTime = dueScheduleOf(planning);
  if (scheduleTime && workloads.every(({ state }) => state.scheduleTime === scheduleTime)) {
    status.lastScheduleTime = scheduleTime;
    timers.recheckIn(0);
  }
}
