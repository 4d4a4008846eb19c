// What an automation's rollouts mean for its status.
import type { AutomationStatus } from '../../api/automation.ts';
import type { Rollout, RolloutSummary } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { isCompleted } from '../../domain/request.ts';
import { isWholeRollout } from '../cache/trim-others.ts';
import { hasNewTrigger } from '../rollout/status.ts';
import { containersFor, runNumberOf } from './child.ts';
import type { AutomationInput } from './input.ts';

export function isActive(rollout: RolloutSummary): boolean {
  return !isCompleted(rollout) || hasNewTrigger(rollout);
}

export function lastRolloutOf({ rollouts }: AutomationInput, status: AutomationStatus): RolloutSummary | undefined {
  return rollouts.find(({ metadata }) => metadata.name === status.lastRollout);
}

/**
 * Takes note of the runs that have started or ended. A run is recorded only from its rollout, so a leader that dies
 * between the two writes neither loses a change nor serves it twice.
 */
export function withRuns(input: AutomationInput, stored: AutomationStatus): AutomationStatus {
  const started = input.rollouts
    .filter(isWholeRollout)
    .find((rollout) => runNumberOf(rollout) === (stored.runs ?? 0) + 1);
  const status = started ? withStarted(stored, started) : stored;
  const last = lastRolloutOf(input, status);
  if (last && isActive(last)) return status;
  // A scheduled run restarts every container that a change can, so any success leaves nothing unfinished.
  const hasSucceeded = last !== undefined && succeededConditionOf(last)?.status === 'True';
  const isOutdated = !hasSucceeded && arePodsReplaced(input, status);
  return {
    ...status,
    lastRollout: isOutdated ? undefined : last?.metadata.name,
    ...(last && { replacedRuns: undefined }),
    ...((hasSucceeded || isOutdated) && { unfinishedChanges: undefined, unfinishedSince: undefined }),
  };
}

/** Once every Pod is newer than a failed run's change, neither the change nor the failure says anything about them. */
function arePodsReplaced({ automation, pods }: AutomationInput, status: AutomationStatus): boolean {
  const { unfinishedChanges: changes, unfinishedSince: changeTime } = status;
  return (
    changes !== undefined && pods.length > 0 && containersFor(automation, { changes, changeTime }, pods).length === 0
  );
}

function withStarted(stored: AutomationStatus, rollout: Rollout): AutomationStatus {
  const { scheduleTime, changeTime, changes } = rollout.spec.cause ?? {};
  const status = { ...stored, runs: runNumberOf(rollout), lastRollout: rollout.metadata.name };
  if (scheduleTime) status.lastScheduleTime = scheduleTime;
  if (changes) Object.assign(status, { unfinishedChanges: changes, unfinishedSince: changeTime });
  // A change that was seen after the rollout was planned stays pending.
  return changeTime !== undefined && changeTime === stored.lastChangeTime ? withoutPending(status) : status;
}

export function withoutPending(status: AutomationStatus): AutomationStatus {
  const sources = status.sources?.map((source) => ({ ...source, changedFrom: undefined }));
  return { ...status, sources, pendingSince: undefined, unsettledSince: undefined };
}

/** The rollouts that the history has no room for. */
export function expiredRollouts({ automation, rollouts }: AutomationInput): RolloutSummary[] {
  return rollouts
    .toSorted((a, b) => runNumberOf(b) - runNumberOf(a))
    .slice(automation.spec.historyLimit ?? 5)
    .filter((rollout) => !isActive(rollout));
}
