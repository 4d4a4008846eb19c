// What one workload does next: start a run, replace one that is stuck, or wait.
import { LIMIT } from '../../api/limits.ts';
import { CONDITION, LABEL } from '../../api/names.ts';
import type { RolloutSummary } from '../../api/rollout.ts';
import { conditionOf } from '../../domain/condition.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { resumePatch } from '../../domain/resume.ts';
import { containerRecordsOf, isInStage } from '../../domain/stage.ts';
import type { EventSpec } from '../../kube/events.ts';
import { named } from '../../kube/object.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { changesOf, childOf, describeCause, type Child } from './child.ts';
import {
  dueContainersOf,
  type AutomationProblem,
  type AutomationProgress,
  type Planning,
  type Workload,
} from './input.ts';
import { dueRunOf, pendingChangeMs, type Due } from './triggers.ts';

export interface Step {
  workload: Workload;
  progress?: AutomationProgress;
  problem?: AutomationProblem;
  event?: EventSpec;
  /** Lazy, because a plan creates only one run. */
  child?: () => Child;
  toReplace?: RolloutSummary;
  needsTemplate?: boolean;
}

const NOT_ADMITTED = 'its rollout was not admitted: ';
const STUCK_SECONDS = 15;
/** Nothing requeues an automation when a workload changes. */
const POLL_MS = 1000;

export function stepOf(planning: Planning, workload: Workload, isSettled: boolean): Step {
  const { active, state } = workload;
  const due = dueRunOf(planning, workload, isSettled);
  const wait = due && (holdOf(planning, workload) ?? due.wait);
  if (active) {
    const { name } = active.metadata;
    // Containers that are being restarted hold up no fix: the run that is stuck on them is what the fix replaces.
    if (due && (!wait || wait.reason === 'WaitingForWorkload') && isStuckOnOldContent(planning, workload, active)) {
      const message = `deleted rollout ${name}, whose restarted containers did not turn ready on the earlier configuration`;
      const replaced = {
        ...state,
        rollout: undefined,
        isRunning: undefined,
        replacedRuns: (state.replacedRuns ?? 0) + 1,
      };
      const event = { type: 'Warning', reason: 'RunReplaced', message } as const;
      return {
        workload: { ...workload, state: replaced },
        progress: { reason: 'Starting', message },
        event,
        toReplace: active,
      };
    }
    const isPaused = resumePatch(active) !== undefined;
    return {
      workload,
      progress: {
        reason: isPaused ? 'RunPaused' : 'Running',
        message: `rollout ${name} is ${isPaused ? 'paused' : 'running'}`,
      },
    };
  }
  if (due) return wait ? { workload, progress: wait } : start(planning, workload, due);
  const retry = state.failure && state.retryTime;
  return {
    workload,
    progress: retry
      ? { reason: 'WaitingToRetry', message: `no Pod was harmed, so it tries again at ${retry}` }
      : undefined,
  };
}

function holdOf({ automation }: Planning, { missingSource: missing }: Workload): AutomationProgress | undefined {
  if (automation.spec.suspend)
    return { reason: 'WaitingForResume', message: 'a change waits until spec.suspend is false' };
  return missing ? { reason: 'WaitingForSource', message: `${sourceKeyOf(missing)} ${missing.message}` } : undefined;
}

function start(planning: Planning, workload: Workload, due: Due): Step {
  const { key, state } = workload;
  const pending = dueContainersOf(planning, workload);
  const served = pending.length > 0 && {
    changeTime: preciseTimestamp(pendingChangeMs(planning, workload)),
    changes: changesOf(planning, pending),
  };
  const cause = { ...due.cause, ...served, workload: state.workload };
  const message = describeCause(planning, cause);
  const names = new Set(due.containers);
  if (names.size === 0) {
    const event = {
      type: 'Warning',
      reason: 'NothingToRestart',
      message: `${message}, but no Pod has a container to restart`,
    } as const;
    return { workload: { ...workload, state: { ...state, scheduleTime: cause.scheduleTime } }, event };
  }
  if (names.size > LIMIT.containers) {
    const excess = `a run would restart over ${LIMIT.containers} different containers; name some in rollout.containers`;
    return { workload, problem: { reason: 'LimitExceeded', message: excess } };
  }
  const progress = { reason: 'Starting', message } as const;
  const refusal = planning.refusals.get(key);
  if (refusal)
    return { workload, progress, problem: { reason: 'RunRefused', message: `${NOT_ADMITTED}${refusal.message}` } };
  // A refusal stands while the next attempt is made, so that the status does not flap with each one.
  const ready = conditionOf(planning, CONDITION.ready);
  const problem = ready?.message.startsWith(NOT_ADMITTED)
    ? ({ reason: 'RunRefused', message: ready.message } as const)
    : undefined;
  const obstacle = cause.type === 'Schedule' ? undefined : planning.obstacleToRun();
  if (obstacle) return { workload, progress: { reason: 'WaitingForTurn', message: obstacle } };
  const template = planning.templates.get(key);
  if (template?.state !== 'Unobserved')
    return {
      workload,
      progress,
      problem,
      needsTemplate: !template,
      child: () => childOf(planning, workload, cause, names),
    };
  planning.timers.recheckIn(POLL_MS);
  return {
    workload,
    progress: { reason: 'WaitingForWorkload', message: `${key} was edited, and its controller has not seen that yet` },
  };
}

/**
 * Whether a run only waits for replacements that do not turn ready, and that are stale again. Such a run would hold the
 * fix up until its deadline. The patience grows with each run that is replaced, so an app that is merely slow to start
 * gets through even if its configuration keeps changing.
 */
function isStuckOnOldContent(planning: Planning, workload: Workload, run: RolloutSummary): boolean {
  if (run.spec.cause?.scheduleTime || run.spec.paused || !run.status?.inHand?.length) return false;
  const patienceSeconds = STUCK_SECONDS * 4 ** (workload.state.replacedRuns ?? 0);
  const pending = Map.groupBy(dueContainersOf(planning, workload), ({ pod }) => pod.metadata.uid);
  return run.status.inHand.every(({ podUID }) =>
    pending.get(podUID)?.some(({ pod, container }) => {
      const request = planning
        .requestsOf(pod)
        .find(({ metadata }) => metadata.labels?.[LABEL.rolloutUid] === run.metadata.uid);
      const record = request && containerRecordsOf(request).find(({ spec }) => spec.name === container);
      const { stopTime = '', containerID } = record?.state ?? {};
      const status = named(pod.statuses, container);
      const isWaiting =
        record &&
        containerID &&
        isInStage(record, 'Replacing') &&
        status?.containerID === containerID &&
        status.state?.running;
      return isWaiting && planning.timers.isPast(stopTime, patienceSeconds);
    }),
  );
}
