// Start reading here. An automation remembers no debts: each plan compares what runs with what is current.
//
//   content.ts              notes what each source holds now, and since when
//   ../staleness/judge.ts   compares each container with that
//   templates.ts            holds back a change that came with a new Pod template
//   history.ts              notes how each workload's last run has ended
//   triggers.ts, step.ts    say whether a workload's run is due, and start it or wait
//   conditions.ts           tells who is stale and why
//
// reconciler.ts gathers the input and applies the plan. The run then asks the judge again at each Pod's turn.
import type { AutomationStatus, StaleReason } from '../../api/automation.ts';
import { ANNOTATION, CONDITION } from '../../api/names.ts';
import type { RolloutSummary } from '../../api/rollout.ts';
import { workloadKeyOf } from '../../domain/automation.ts';
import { conditionOf, withCondition } from '../../domain/condition.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import type { EventSpec } from '../../kube/events.ts';
import { isSameJson } from '../../kube/object.ts';
import { workloadOf, type Owner } from '../../kube/owners.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { bounded } from '../cache/bounds.ts';
import type { FollowedPod } from '../staleness/followed-pod.ts';
import { Judge, latestOf, msOf } from '../staleness/judge.ts';
import { Timers } from '../timers.ts';
import { changesOf, type Child } from './child.ts';
import { currencyOf, readinessOf, staleStatusOf } from './conditions.ts';
import { foldReading } from './content.ts';
import { expiredRollouts, isActive, withOutcome, withStartedRun } from './history.ts';
import { staleFor, type AutomationInput, type Planning, type Workload } from './input.ts';
import { migrated } from './migration.ts';
import { stepOf, type Step } from './step.ts';
import { TEMPLATE_DELAY_MS, withHeldBack } from './templates.ts';
import { dueScheduleOf, timetableProblem, withSchedule } from './timetable.ts';
import { pendingChangeMs } from './triggers.ts';

export interface AutomationPlan {
  /** If there are any, nothing else holds. Read these workloads' templates, and plan again. */
  toRead: (Owner | undefined)[];
  /** Store it first. The rest holds only if that write succeeds. */
  status: AutomationStatus;
  events: EventSpec[];
  records: Map<FollowedPod, string | undefined>;
  toCreate?: Child;
  toDelete: RolloutSummary[];
  isWaitingForPlace: boolean;
  recheckInMs: number | undefined;
}

const IDLE = { status: 'False', reason: 'Idle', message: '' } as const;
const MAX_ABSENT_WORKLOADS = 20;

export function planAutomation(input: AutomationInput): AutomationPlan {
  const { automation, now } = input;
  const planning: Planning = {
    ...input,
    status: automation.status ?? {},
    timers: new Timers(now),
    settleMs: (automation.spec.onConfigChange?.settleSeconds ?? 5) * 1000,
  };
  const update = (change: AutomationStatus): void => void (planning.status = { ...planning.status, ...change });
  const groups = input.problem ? new Map<string, never>() : groupsOf(input);
  const owners = [...groups.values()].map(({ owner }) => owner);
  if (!input.problem) planning.status = withStartedRun(input, migrated(planning.status, owners));
  if (!input.problem) update(sourcesOf(planning));
  update(triggerOf(planning));
  const { missed, ...schedule } = withSchedule(planning);
  update(schedule);

  const records: AutomationPlan['records'] = new Map();
  const judged = judgeWorkloads(planning, groups, records);
  const { isSettled, ...settling } = settlingOf(planning, judged);
  update(settling);
  const blocker = timetableProblem(planning) ?? input.problem;
  const steps = judged.map((workload): Step => (blocker ? { workload } : stepOf(planning, workload, isSettled)));
  const workloads = steps.map(({ workload }) => workload);
  if (!input.problem) update(summaryOf(planning, workloads));
  const starting = steps.find(({ child }) => child);

  const { failing, ...ready } = readinessOf(
    planning,
    workloads,
    blocker ?? steps.find(({ problem }) => problem)?.problem,
  );
  const progress = (steps.find(({ workload }) => workload.active) ?? steps.find((step) => step.progress))?.progress;
  const observedGeneration = automation.metadata.generation;
  const verdicts = [
    { type: CONDITION.ready, ...ready },
    { type: CONDITION.progressing, ...(progress ? ({ status: 'True', ...progress } as const) : IDLE) },
    ...(automation.spec.onConfigChange ? [{ type: CONDITION.current, ...currencyOf(planning, workloads) }] : []),
  ];
  const conditions = verdicts.flatMap((next) => {
    const stored = planning.status.conditions?.filter(({ type }) => type === next.type);
    return withCondition(stored, { ...next, observedGeneration }, now.wallMs);
  });
  const hasTurnedUnready =
    ready.status === 'False' && ready.reason !== conditionOf(automation, CONDITION.ready)?.reason;
  return {
    toRead: steps
      .filter((step) => (step === starting && step.needsTemplate) || mayGetNewTemplate(planning, step.workload))
      .map(({ workload }) => workload.state.workload),
    status: { ...planning.status, failing, observedGeneration, conditions },
    events: [
      missed,
      hasTurnedUnready ? ({ type: 'Warning', reason: ready.reason, message: ready.message } as const) : undefined,
      ...steps.map(({ event }) => event),
    ].filter((event) => event !== undefined),
    records,
    toCreate: starting?.child?.(),
    toDelete: [...expiredRollouts(planning), ...steps.flatMap(({ toReplace }) => toReplace ?? [])],
    isWaitingForPlace: steps.some((step) => step.progress?.reason === 'WaitingForTurn'),
    recheckInMs: planning.timers.recheckInMs,
  };
}

type Groups = ReadonlyMap<string, { owner: Owner | undefined; pods: FollowedPod[] }>;

function groupsOf({ automation, pods }: AutomationInput): Groups {
  const { targetRef } = automation.spec.rollout;
  if (targetRef) return new Map([[workloadKeyOf(targetRef), { owner: targetRef, pods: [...pods] }]]);
  const groups = Map.groupBy(pods, (pod) => workloadKeyOf(workloadOf(pod)));
  return new Map(groups.entries().map(([key, all]) => [key, { owner: all[0] && workloadOf(all[0]), pods: all }]));
}

function sourcesOf(planning: Planning): AutomationStatus {
  const { automation, status, needs, readings, pods } = planning;
  if (!automation.spec.onConfigChange) return { sources: undefined };
  // Pods that lose their owner for a moment come back, and a change in between must still count.
  if (pods.length === 0) return { sources: status.sources?.filter(({ state }) => state === 'Followed') };
  const stored = new Map(status.sources?.map((source) => [sourceKeyOf(source), source]));
  return {
    sources: needs.map((need) =>
      foldReading(planning, need, stored.get(sourceKeyOf(need)), readings.get(sourceKeyOf(need))),
    ),
  };
}

/** A trigger means now. So none counts that the automation was created with, as from a backup, or that cannot be served. */
function triggerOf({ automation, status, problem, now }: Planning): AutomationStatus {
  const trigger = bounded(automation.metadata.annotations?.[ANNOTATION.trigger]) ?? status.trigger;
  const isNew = trigger !== status.trigger && status.conditions && !problem;
  return isNew ? { trigger, triggerTime: preciseTimestamp(now.wallMs) } : { trigger };
}

function judgeWorkloads(planning: Planning, groups: Groups, records: AutomationPlan['records']): Workload[] {
  const { automation, status, rollouts, now } = planning;
  const judge = new Judge({ spec: automation.spec, status }, now.wallMs);
  const states = new Map(status.workloads?.map((state) => [workloadKeyOf(state.workload), state]));
  const byName = new Map(rollouts.map((rollout) => [rollout.metadata.name, rollout]));
  const running = new Map(
    rollouts
      .filter(isActive)
      .map((one) => [workloadKeyOf(one.spec.cause?.workload ?? automation.spec.rollout.targetRef), one]),
  );
  return [...groups].map(([key, { owner, pods }]) => {
    const stale = pods.flatMap((pod) => {
      const verdict = judge.judge(pod, planning.knowledgeOf(pod));
      records.set(pod, verdict.record);
      return verdict.stale;
    });
    const state = { ...states.get(key), workload: owner };
    const missingSource = pods.map((pod) => judge.missingSourceOf(pod)).find(Boolean);
    const last = byName.get(state.rollout ?? '');
    const active = last && isActive(last) ? last : running.get(key);
    const workload = withHeldBack(
      withOutcome(planning, { key, pods, stale, state, last, active, missingSource }),
      planning.templates.get(key),
      planning.settleMs,
    );
    // What holds no container any more is forgotten. Pods that are away may come back as they were.
    const holds = (...reasons: StaleReason[]): boolean =>
      pods.length === 0 || staleFor(planning, workload, ...reasons).length > 0;
    const heldBack = holds('HeldBack') ? workload.state.heldBack : undefined;
    const failure = holds('RunFailed', 'RunCancelled') ? workload.state.failure : undefined;
    return { ...workload, state: { ...workload.state, heldBack, failure } };
  });
}

function lastChangeMsOf(planning: Planning, workload: Workload): number {
  const stale = staleFor(planning, workload, 'Pending', 'NeedsNewPod');
  return latestOf(stale.flatMap(({ changes, initChanges }) => [...changes.values(), ...initChanges.values()]));
}

/** The first change after a quiet time starts the wait. Sources that never come to rest must still get their run. */
function settlingOf(planning: Planning, workloads: readonly Workload[]): AutomationStatus & { isSettled: boolean } {
  const { status, timers, now } = planning;
  const seconds = planning.settleMs / 1000;
  const changeMs = latestOf(workloads.map((workload) => lastChangeMsOf(planning, workload)));
  if (changeMs <= msOf(status.lastChangeTime)) {
    const isSettled =
      changeMs === 0 ||
      timers.isPast(status.lastChangeTime ?? '', seconds) ||
      timers.isPast(status.unsettledSince ?? '', Math.max(60, 6 * seconds));
    return { isSettled };
  }
  const isUnsettled = status.pendingSince && changeMs - msOf(status.lastChangeTime) < seconds * 1000;
  const unsettledSince = (isUnsettled ? status.unsettledSince : undefined) ?? preciseTimestamp(now.wallMs);
  // Another source may have changed during this read. The next pass reads that one.
  timers.recheckIn(0);
  return { isSettled: false, lastChangeTime: preciseTimestamp(changeMs), unsettledSince };
}

/** We do not watch workloads, so one is read for as long as a new template would belong to its change. */
function mayGetNewTemplate(planning: Planning, workload: Workload): boolean {
  const changeMs = lastChangeMsOf(planning, workload);
  const isRecent = planning.now.wallMs <= changeMs + planning.settleMs + TEMPLATE_DELAY_MS;
  return changeMs > 0 && (isRecent || planning.readings.size > 0) && !planning.templates.has(workload.key);
}

function summaryOf(planning: Planning, workloads: readonly Workload[]): AutomationStatus {
  const { automation, status, now } = planning;
  const isWaiting = workloads.some(
    (one) => pendingChangeMs(planning, one) > (one.active ? msOf(one.state.changeTime) : 0),
  );
  const unfinished = changesOf(
    planning,
    workloads.flatMap((one) => staleFor(planning, one, 'Pending', 'RunFailed', 'RunCancelled')),
  );
  const scheduleTime = dueScheduleOf(planning);
  const isServed = scheduleTime && workloads.every(({ state }) => state.scheduleTime === scheduleTime);
  if (isServed) planning.timers.recheckIn(0);
  const keys = new Set(workloads.map(({ key }) => key));
  const absent = (status.workloads ?? []).filter(
    (one) => !keys.has(workloadKeyOf(one.workload)) && (one.failure ?? one.heldBack),
  );
  const states = [...workloads.map(({ state }) => state), ...absent.slice(0, MAX_ABSENT_WORKLOADS)];
  return {
    ...(automation.spec.onConfigChange
      ? staleStatusOf(planning, workloads)
      : { stale: undefined, staleContainers: undefined }),
    hasNoPods: planning.pods.length === 0 || undefined,
    workloads: states.filter((state) => !isSameJson(state, { workload: state.workload })),
    // A trigger covers what was stale at its time, and nothing that turns up once that is served.
    triggerTime: workloads.some((one) => one.stale.length > staleFor(planning, one, 'HeldBack').length)
      ? status.triggerTime
      : undefined,
    pendingSince: isWaiting ? (status.pendingSince ?? preciseTimestamp(now.wallMs)) : undefined,
    unfinishedChanges: unfinished.length > 0 ? unfinished : undefined,
    lastScheduleTime: isServed ? scheduleTime : status.lastScheduleTime,
  };
}
