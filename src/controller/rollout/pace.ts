// What holds the next Pod back although the ledger has room: a pause, an interval, or the Pods that keep their places.
import { LIMIT } from '../../api/limits.ts';
import { ANNOTATION } from '../../api/names.ts';
import type { RequestSummary } from '../../api/request.ts';
import type { ActivePod, Rollout, RolloutSummary } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { hasBegun, isCompletedOrDeleted } from '../../domain/request.ts';
import { isAwaitingResume, maxUnavailableOf, podsUntilPause } from '../../domain/rollout.ts';
import { isServingWhileSettling } from '../../domain/stage.ts';
import { count } from '../../kube/text.ts';
import { isWholeRequest } from '../cache/trim-request.ts';
import type { Timers } from '../timers.ts';
import type { RolloutInput, RunInput } from './input.ts';
import { changedAgainIn } from './newer-change.ts';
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

/** How many Pods a run may have in hand at once. */
export class Room {
  /** The listed Pods that no longer take a place of maxUnavailable. */
  readonly serving: ReadonlySet<ActivePod>;
  readonly canaryCount: number;
  readonly #input: RolloutInput;
  readonly #places: number;

  constructor(input: RolloutInput, run: RunInput, status: RunStatus) {
    const { inHand, total } = status;
    this.#input = input;
    this.serving = new Set(inHand.filter((entry) => hasGivenUpItsPlace(input, run, status, entry)));
    this.canaryCount = inHand.filter((entry) => isBeingWatched(entry, input.request(entry.request))).length;
    // Requests that wait for room must not keep out an unready Pod, whose restart may be what makes that room.
    const waitingCount = inHand.filter(({ request }) => waitForRoom(input.request(request))).length;
    this.#places = status.reloads
      ? reloadsAtOnce(input, run, status)
      : maxUnavailableOf(input.rollout.spec, total) + waitingCount + this.serving.size;
  }

  /** A canary holds up no Pod that is down already: this run may be its fix. */
  isFull(status: RunStatus, isDown: boolean): boolean {
    const untilPause = podsUntilPause({ ...this.#input.rollout, status });
    const places = this.#places + (isDown ? this.canaryCount : 0);
    return status.inHand.length >= Math.min(places, untilPause, LIMIT.rolloutPodsAtOnce);
  }
}

/** One Pod shows that the program survives the reload of this content. Then all the others may follow. */
function reloadsAtOnce(input: RolloutInput, { watch: { first } }: RunInput, status: RunStatus): number {
  const { spec } = input.rollout;
  const hasPassed = status.succeeded > 0 && (status.canaryPassed === true || !spec.canarySeconds);
  if (!hasPassed || (first && changedAgainIn(input, first).length > 0)) return 1;
  // An interval between Pods would mean nothing if they all began together.
  return spec.intervalSeconds ? maxUnavailableOf(spec, status.total) : Infinity;
}

function hasGivenUpItsPlace(input: RolloutInput, run: RunInput, status: RunStatus, entry: ActivePod): boolean {
  if (!mayLeaveEarly({ spec: input.rollout.spec, status }, entry)) return false;
  const request = input.request(entry.request);
  const pod =
    isWholeRequest(request) && isServingWhileSettling(request) ? input.pod(entry.pod, entry.podUID) : undefined;
  return pod !== undefined && run.isBackInService(pod);
}

/** What a proposed request waits for, if the ledger had no room left by the time that it asked. */
export function waitForRoom(request: RequestSummary | undefined): RolloutWait | undefined {
  if (request && hasBegun(request)) return undefined;
  const { reason, message = '' } = succeededConditionOf(request ?? {}) ?? {};
  if (reason === 'WaitingForBudget') return { reason, message };
  return reason === 'WaitingForRollout' ? { reason: 'WaitingForAvailability', message } : undefined;
}
