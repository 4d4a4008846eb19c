// How many Pods a run may have in hand at once.
import { LIMIT } from '../../api/limits.ts';
import type { RequestSummary } from '../../api/request.ts';
import type { ActivePod } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { hasBegun } from '../../domain/request.ts';
import { podsUntilPause } from '../../domain/resume.ts';
import { maxUnavailableOf } from '../../domain/rollout.ts';
import { isServingWhileSettling } from '../../domain/stage.ts';
import { isWholeRequest } from '../cache/trim-request.ts';
import type { RolloutInput, RunInput } from './input.ts';
import { changedAgainIn } from './newer-change.ts';
import { isBeingWatched, mayLeaveEarly } from './pace.ts';
import type { RolloutWait, RunStatus } from './status.ts';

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
