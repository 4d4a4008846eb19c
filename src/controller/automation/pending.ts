// Decides about a change that has been seen and has no run yet.
import type { Automation, AutomationStatus } from '../../api/automation.ts';
import type { RolloutSummary, RunCause } from '../../api/rollout.ts';
import { MAX_LATER_PODS } from '../../api/schema/run-cause.ts';
import { isCalledFor } from '../../domain/automation.ts';
import { containerStatusOf, restartableContainers } from '../../domain/pod.ts';
import { containerRecordsOf, isInStage } from '../../domain/stage.ts';
import { CLOCK_ERROR_MS } from '../../kube/clock.ts';
import { named } from '../../kube/object.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { describeTarget } from '../../kube/workloads.ts';
import { isPodView, type CachedPod } from '../cache/pods.ts';
import type { Timers } from '../timers.ts';
import { changesToServe, withoutReverted } from './changes.ts';
import { isActive, lastRolloutOf } from './history.ts';
import type { AutomationInput, AutomationProgress } from './input.ts';
import { isRollingOut } from './workload.ts';

/** How far a time that a node or the API server has cut to whole seconds may be from ours. */
const DOUBT_MS = 3000;
const STUCK_SECONDS = 15;
/** Nothing requeues an automation when its workload or its run's requests change, so they are polled. */
const POLL_MS = 1000;

function settleSecondsOf({ spec }: Automation): number {
  return spec.onConfigChange?.settleSeconds ?? 5;
}

/** Notes a change. The first change after a quiet period, or after a run has started, restarts the settling timer. */
export function withChangeAt(input: AutomationInput, status: AutomationStatus, seenMs: number): AutomationStatus {
  const { automation, now } = input;
  const lastMs = Date.parse(status.lastChangeTime ?? '');
  const isUnsettled = now.wallMs < lastMs + settleSecondsOf(automation) * 1000;
  return {
    ...status,
    // The time covers every pending change, and tells this change from the one that the last run served.
    lastChangeTime: preciseTimestamp(seenMs <= lastMs ? now.wallMs : seenMs),
    unsettledSince: (isUnsettled ? status.unsettledSince : undefined) ?? preciseTimestamp(now.wallMs),
  };
}

/** Sources that never come to rest must still get their run. */
export function isSettled({ automation }: AutomationInput, status: AutomationStatus, timers: Timers): boolean {
  const seconds = settleSecondsOf(automation);
  // Another source may have changed during a read that outlasted the settling time. The next pass reads that one.
  const isJustRead = seconds > 0 && status.lastChangeTime !== automation.status?.lastChangeTime;
  const isAtRest = timers.isPast(status.lastChangeTime ?? '', seconds);
  if (isAtRest && isJustRead) timers.recheckIn(0);
  return (isAtRest && !isJustRead) || timers.isPast(status.unsettledSince ?? '', Math.max(60, 6 * seconds));
}

/** Forgets the changes that were taken back before any container could have read them. */
export function withoutUndone({ pods, rollouts }: AutomationInput, status: AutomationStatus): AutomationStatus {
  const sinceMs = Date.parse(status.pendingSince ?? '') - DOUBT_MS;
  const mayHaveRead = (pod: CachedPod): boolean =>
    !isPodView(pod) ||
    restartableContainers(pod).some(
      ({ name }) => !(Date.parse(containerStatusOf(pod, name)?.state?.running?.startedAt ?? '') < sinceMs),
    );
  if (rollouts.some(isActive) || pods.some(mayHaveRead)) return status;
  return { ...status, sources: status.sources?.map(withoutReverted) };
}

export function causeOf(input: AutomationInput, status: AutomationStatus): RunCause {
  const { sources = [], unfinishedChanges = [], lastChangeTime: changeTime, pendingSince = '' } = status;
  const last = lastRolloutOf(input, status);
  const overlapsLastRun = Date.parse(last?.status?.completionTime ?? '') + CLOCK_ERROR_MS > Date.parse(pendingSince);
  const laterPods = podsMadeJustAfter(input, status);
  return {
    changeTime,
    changes: changesToServe(input.needs, sources, unfinishedChanges),
    ...(laterPods.length > 0 && { laterPods }),
    ...((overlapsLastRun || unfinishedChanges.length > 0) && { stalestFirst: true }),
  };
}

/**
 * One `helm upgrade` changes a source and makes a Pod within the same second, and creation times count whole seconds.
 * Resource versions tell the order, as long as both kinds are in one etcd. They are trusted only near the change.
 */
function podsMadeJustAfter({ pods, creationVersionOf }: AutomationInput, status: AutomationStatus): string[] {
  const changeMs = Date.parse(status.lastChangeTime ?? '');
  const versions = (status.sources ?? []).flatMap((source) =>
    source.changedFrom ? [Number(source.resourceVersion)] : [],
  );
  return pods
    .filter((pod) => Math.abs(Date.parse(pod.metadata.creationTimestamp) - changeMs) <= DOUBT_MS)
    .filter((pod) => versions.every((version) => Number(creationVersionOf(pod)) > version))
    .slice(0, MAX_LATER_PODS)
    .map(({ metadata }) => metadata.uid);
}

/** A workload that has made no Pod for the stall time is stuck, and its Pods may need this very change. */
export function waitForWorkload(
  { automation, live, pods, stallSeconds }: AutomationInput,
  status: AutomationStatus,
  timers: Timers,
): AutomationProgress | undefined {
  const { rollout } = automation.spec;
  if (!isRollingOut(rollout.targetRef?.kind, live?.workload, pods)) return undefined;
  const newestMs = pods.reduce((newest, { metadata }) => Math.max(newest, Date.parse(metadata.creationTimestamp)), 0);
  // A workload whose controller has not seen its new template yet has no new Pod either, so it gets a moment in any case.
  const isStuck =
    timers.isPast(preciseTimestamp(newestMs), stallSeconds) && timers.isPast(status.pendingSince ?? '', 60);
  if (isStuck) return undefined;
  timers.recheckIn(POLL_MS);
  return { reason: 'WaitingForWorkload', message: `${describeTarget(rollout)} is replacing its Pods` };
}

/**
 * Whether a run only waits for replacements that do not turn ready, and that started before the change which may fix
 * them. Such a run would hold the fix up until its deadline. The patience grows with each run that is replaced, so an
 * app that is merely slow to start gets through even if its configuration keeps changing.
 */
export function isStuckOnOldConfig(
  { pods, openRequestsOf }: AutomationInput,
  status: AutomationStatus,
  run: RolloutSummary,
  cause: RunCause,
  timers: Timers,
): boolean {
  if (!run.spec.cause?.changeTime || run.spec.cause.scheduleTime || run.spec.paused) return false;
  timers.recheckIn(POLL_MS);
  const patienceSeconds = STUCK_SECONDS * 4 ** (status.replacedRuns ?? 0);
  const requests = openRequestsOf(run);
  return (
    requests.length > 0 &&
    requests.every((request) => {
      const pod = pods.filter(isPodView).find(({ metadata }) => metadata.name === request.spec.podName);
      return containerRecordsOf(request).some((record) => {
        const { name, stopTime, containerID } = record.state;
        const container = pod && named(restartableContainers(pod), name);
        if (!container || !stopTime || !containerID || !isInStage(record, 'Replacing')) return false;
        return (
          containerStatusOf(pod, name)?.state?.running !== undefined &&
          Date.parse(stopTime) < Date.parse(cause.changeTime ?? '') &&
          isCalledFor(cause, pod, container) &&
          timers.isPast(stopTime, patienceSeconds)
        );
      });
    })
  );
}
