import type { Cause } from '../../api/condition.ts';
import {
  RELOAD_SUCCESS_REASON,
  SUCCESS_REASON,
  type RolloutFailureReason,
  type RolloutWaitReason,
} from '../../api/reasons.ts';
import type { PodFailure, Rollout, RolloutSpec, RolloutStatus, RolloutSummary } from '../../api/rollout.ts';
import { PENDING_TARGET } from '../../api/schema/rollout.ts';
import { succeededConditionOf, withSucceededCondition } from '../../domain/condition.ts';
import { isReload } from '../../domain/reload.ts';
import { isCompleted } from '../../domain/request.ts';
import { hasNewTrigger, runSpecOf } from '../../domain/rollout.ts';
import { formatSelector } from '../../kube/selector.ts';
import { clip, count } from '../../kube/text.ts';
import { preciseTimestamp, timestamp } from '../../kube/time.ts';

/** The status of a run that has started. */
export type RunStatus = RolloutStatus &
  Required<
    Pick<
      RolloutStatus,
      'total' | 'succeeded' | 'failed' | 'skipped' | 'cursor' | 'inHand' | 'startTime' | 'lastProgressTime'
    >
  >;

export type RolloutWait = Cause<RolloutWaitReason>;
export type RolloutFailure = Cause<RolloutFailureReason>;

const KEPT_FAILURES = 10;

/** The next run starts only once the last one has ended, and none of its Pods is still being restarted. */
export function isRunDue(rollout: RolloutSummary): boolean {
  return (
    rollout.status?.run === undefined ||
    (hasNewTrigger(rollout) && isCompleted(rollout) && !rollout.status.inHand?.length)
  );
}

export function newRun(rollout: Rollout, total: number, nowMs: number): RunStatus {
  const time = preciseTimestamp(nowMs);
  const status: RunStatus = {
    phase: 'Recreating',
    run: (rollout.status?.run ?? 0) + 1,
    trigger: rollout.spec.trigger,
    reloads: isReload(rollout.spec) || undefined,
    total,
    succeeded: 0,
    failed: 0,
    skipped: 0,
    cursor: 0,
    inHand: [],
    startTime: time,
    lastProgressTime: time,
  };
  return running(rollout, status, { reason: 'Progressing', message: `starting on ${count(total, 'Pod')}` }, nowMs);
}

export function withFailure(status: RunStatus, failure: PodFailure): RunStatus {
  const failures = [...(status.failures ?? []), { ...failure, message: clip(failure.message, 500) }];
  return { ...status, failed: status.failed + 1, failures: failures.slice(-KEPT_FAILURES) };
}

export function hasTooManyFailures({ spec }: Rollout, { failed }: RunStatus): boolean {
  return failed > (spec.maxFailures ?? 0);
}

/** The failed Pods, under the reason of the latest. */
export function podsFailure({ failed, failures }: RunStatus): RolloutFailure | undefined {
  const last = failures?.at(-1);
  if (!last) return undefined;
  const message = `${failed > 1 ? `${failed} Pods failed, last ` : ''}Pod ${last.pod}: ${last.message}`;
  return { reason: last.reason as RolloutFailureReason, message };
}

export function running(rollout: Rollout, status: RunStatus, wait: RolloutWait, nowMs: number): RunStatus {
  return judged(rollout, status, { status: 'Unknown', ...wait }, nowMs);
}

export function ended(
  rollout: Rollout,
  status: RunStatus,
  failure: RolloutFailure | undefined,
  nowMs: number,
): RunStatus {
  const done: RunStatus = {
    ...status,
    phase: 'Completed',
    completionTime: timestamp(nowMs),
    message: failure && clip(failure.message),
  };
  const stopped = rollout.spec.cause?.replacesPods ? 'replaced' : 'restarted';
  const [reason, verb] = status.reloads ? [RELOAD_SUCCESS_REASON, 'reloaded'] : [SUCCESS_REASON, stopped];
  const message = `${verb} ${count(status.succeeded, 'Pod')}${status.skipped > 0 ? `, skipped ${status.skipped}` : ''}`;
  const verdict = failure ? ({ status: 'False', ...failure } as const) : ({ status: 'True', reason, message } as const);
  return judged(rollout, done, verdict, nowMs);
}

/** Keeps a completed run's verdict. */
export function refreshed(rollout: Rollout, status: RunStatus, nowMs: number): RunStatus {
  const verdict = succeededConditionOf({ status });
  return verdict ? judged(rollout, status, verdict, nowMs) : status;
}

function judged(
  rollout: Rollout,
  status: RunStatus,
  verdict: { status: 'True' | 'False' | 'Unknown'; reason: string; message: string },
  nowMs: number,
): RunStatus {
  // After a new trigger, observedGeneration stays behind. Otherwise `kubectl wait` would take the old run's verdict.
  const isOutdated = hasNewTrigger({ ...rollout, status });
  const observedGeneration = isOutdated ? status.observedGeneration : rollout.metadata.generation;
  const conditions = withSucceededCondition(status.conditions, { ...verdict, observedGeneration }, nowMs);
  // A new run takes these from the spec, and so does one that an earlier release began without them.
  const { containers, strategy } = runSpecOf({ spec: rollout.spec, status });
  const target = (status.target ?? PENDING_TARGET) === PENDING_TARGET ? targetColumnOf(rollout.spec) : status.target;
  return { ...status, target, containers, strategy, observedGeneration, active: status.inHand.length, conditions };
}

function targetColumnOf({ targetRef, selector, podNames = [] }: RolloutSpec): string {
  const names = podNames.length > 1 ? `${podNames[0]},+${podNames.length - 1}` : podNames[0];
  return targetRef?.name ?? clip(names ?? (selector ? formatSelector(selector) : '<selector>'), 63);
}
