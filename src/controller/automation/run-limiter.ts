import type { RolloutSummary } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { keyOf, parseKey, type Draft } from '../../kube/object.ts';
import type { Store } from '../../kube/store.ts';
import { isActive } from './history.ts';

/** Long enough for the watch to show a rollout whose creation was never answered. */
const RESERVATION_MS = 30_000;

export function isLimited({ spec: { cause } }: Draft<RolloutSummary>): boolean {
  return cause?.changeTime !== undefined && cause.scheduleTime === undefined;
}

/** A paused run restarts nothing, and may stay so for days. */
function isResting(rollout: RolloutSummary): boolean {
  return succeededConditionOf(rollout)?.reason === 'Paused' && !rollout.status?.inHand?.length;
}

/**
 * Limits how many runs that a change caused are active in the cluster. One namespace gets at most half of them, since
 * its runs can last as long as it likes.
 */
export class RunLimiter {
  readonly #limit: number;
  readonly #requeue: (automationKey: string) => void;
  /** The keys of the active rollouts, by namespace. The value is the timer of one that the cache has not shown yet. */
  readonly #taken = new Map<string, Map<string, NodeJS.Timeout | undefined>>();
  readonly #waiting = new Set<string>();

  constructor(rollouts: Store<RolloutSummary>, limit: number, requeue: (automationKey: string) => void) {
    this.#limit = limit;
    this.#requeue = requeue;
    rollouts.onChange((current, previous) => {
      if (current && isLimited(current) && isActive(current) && !isResting(current))
        this.#take(keyOf(current.metadata), undefined);
      else this.release(keyOf((current ?? previous)?.metadata ?? { name: '' }));
    });
  }

  /** Why this run cannot start now. */
  obstacleFor(rolloutKey: string): string | undefined {
    const { namespace = '' } = parseKey(rolloutKey);
    // An earlier attempt to create this very run has the turn already.
    if (this.#taken.get(namespace)?.has(rolloutKey)) return undefined;
    const share = Math.ceil(this.#limit / 2);
    // Anybody can store a rollout with a cause, so no more than a namespace's share counts against the others.
    const total = [...this.#taken.values()].reduce((sum, { size }) => sum + Math.min(size, share), 0);
    const remedy = 'the chart value controller.maxAutomaticRuns sets the limit';
    if ((this.#taken.get(namespace)?.size ?? 0) >= share)
      return `this namespace has its share of the runs that changes cause, which is ${share} at a time; ${remedy}`;
    return total >= this.#limit
      ? `the cluster allows ${this.#limit} runs that changes cause at a time; ${remedy}`
      : undefined;
  }

  /** Those that wait are requeued, the earliest first, whenever a turn is free. */
  setWaiting(automationKey: string, isWaiting: boolean): void {
    if (isWaiting) this.#waiting.add(automationKey);
    else this.#waiting.delete(automationKey);
  }

  reserve(rolloutKey: string): void {
    const { namespace = '' } = parseKey(rolloutKey);
    if (this.#taken.get(namespace)?.has(rolloutKey)) return;
    this.#take(rolloutKey, setTimeout(() => this.release(rolloutKey), RESERVATION_MS).unref());
  }

  release(rolloutKey: string): void {
    const { namespace = '' } = parseKey(rolloutKey);
    const taken = this.#taken.get(namespace);
    clearTimeout(taken?.get(rolloutKey));
    if (!taken?.delete(rolloutKey)) return;
    if (taken.size === 0) this.#taken.delete(namespace);
    this.#waiting.forEach((key) => this.#requeue(key));
  }

  #take(rolloutKey: string, timer: NodeJS.Timeout | undefined): void {
    const { namespace = '' } = parseKey(rolloutKey);
    const taken = this.#taken.get(namespace) ?? new Map<string, NodeJS.Timeout | undefined>();
    clearTimeout(taken.get(rolloutKey));
    this.#taken.set(namespace, taken.set(rolloutKey, timer));
  }
}
