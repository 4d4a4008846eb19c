// What holds the next Pod back although the ledger has room: a pause, an interval, or a Pod that keeps its place.
import { ANNOTATION } from '../../api/names.ts';
import type { RequestSummary } from '../../api/request.ts';
import type { ActivePod, Rollout, RolloutSummary } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { hasBegun, isCompletedOrDeleted } from '../../domain/request.ts';
import { isAwaitingResume } from '../../domain/resume.ts';
import { count } from '../../kube/text.ts';
import type { Timers } from '../timers.ts';
import type { RolloutWait, RunStatus } from './status.ts';

/** Set if the user has paused the run, or if it has paused by itself. */
export function pauseOf(rollout: Rollout, status: RunStatus): RolloutWait | undefined {
  if (rollout.spec.paused) return { reason: 'Paused', message: 'paused; set spec.paused to false to go on' };
  if (!isAwaitingResume({ ...rollout, status })) return undefined;
  const remedy = `run kubectl crr resume, or set the annotation ${ANNOTATION.resumedRun} to ${status.run}`;
  return { reason: 'Paused', message: `paused after ${count(status.succeeded + status.failed, 'Pod')}; ${remedy}` };
}

/** Set while the last Pod was done less than `intervalSeconds` ago. */
export function intervalOf({ spec }: Rollout, { lastPodDoneTime }: RunStatus, timers: Timers): RolloutWait | undefined {
  const { intervalSeconds } = spec;
  if (!intervalSeconds || !lastPodDoneTime || timers.isPast(lastPodDoneTime, intervalSeconds)) return undefined;
  return { reason: 'Progressing', message: `waiting ${intervalSeconds} s between Pods` };
}

/** Whether the Pod is a canary whose restart is over. */
export function isBeingWatched({ canarySeconds }: ActivePod, request: RequestSummary | undefined): boolean {
  return canarySeconds !== undefined && succeededConditionOf(request ?? {})?.status === 'True';
}

/**
 * Whether the Pod frees its place as soon as it is back in service. The first success shows that the restart is sound,
 * so until then each Pod keeps its place.
 */
export function mayLeaveEarly(
  { spec, status }: Omit<RolloutSummary, 'metadata'>,
  { canarySeconds }: ActivePod,
): boolean {
  const { strategy } = status?.containers ? status : spec;
  // An interval counts from a Pod's verdict, so the next Pod must not start before that.
  return Boolean(strategy?.serveWhileSettling && status?.succeeded) && !canarySeconds && !spec.intervalSeconds;
}

/** The Pods that still count against maxUnavailable, although the ledger may count them as available again. */
export function podsKeepingTheirPlace(
  rollout: RolloutSummary,
  requestNamed: (name: string) => RequestSummary | undefined,
): string[] {
  return (rollout.status?.inHand ?? []).flatMap((entry) => {
    const request = mayLeaveEarly(rollout, entry) ? undefined : requestNamed(entry.request);
    return request && (hasBegun(request) || isCompletedOrDeleted(request)) ? entry.pod : [];
  });
}
