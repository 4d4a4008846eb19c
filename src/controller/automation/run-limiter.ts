import type { RolloutSummary } from '../../api/rollout.ts';
import { causeTypeOf } from '../../domain/automation.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { keyOf, type ObjectName } from '../../kube/object.ts';
import type { Store } from '../../kube/store.ts';
import { isActive } from './history.ts';

/** Long enough for the watch to show a rollout whose creation was never answered. */
const RESERVATION_MS = 30_000;

/** A run that is paused, rests between Pods or waits for room restarts nothing, and may stay so for days. */
function holdsPlace(rollout: RolloutSummary): boolean {
  const { spec, status } = rollout;
  if (!spec.cause || causeTypeOf(spec.cause) === 'Schedule' || !isActive(rollout)) return false;
  if (spec.cause.replacesPods) return (succeededConditionOf(rollout)?.reason ?? 'Progressing') === 'Progressing';
  const isStarting =
    !status?.total ||
    (status.lastProgressTime === status.startTime && succeededConditionOf(rollout)?.reason === 'Progressing');
  return (
    isStarting || (Boolean(status.inHand?.length) && !succeededConditionOf(rollout)?.reason.startsWith('WaitingFor'))
  );
}

/**
 * Limits how many runs that a change caused are at work in the cluster. A namespace's runs can last as long as it likes,
 * so it gets at most half of the places, and a namespace that has none always gets one.
 */
export class RunLimiter {
  readonly #rollouts: Store<RolloutSummary>;
  readonly #limit: number;
  readonly #requeue: (automationKey: string) => void;
  /** By the rollout's key. It has a timer while it is only reserved. */
  readonly #places = new Map<string, { namespace?: string; timer?: NodeJS.Timeout }>();
  /** The keys of the automations that are requeued, the earliest first, whenever a place is free. */
  readonly waiting = new Set<string>();

  constructor(rollouts: Store<RolloutSummary>, limit: number, requeue: (automationKey: string) => void) {
    this.#rollouts = rollouts;
    this.#limit = limit;
    this.#requeue = requeue;
    rollouts.onChange((current, _previous, { metadata }) =>
      current && holdsPlace(current) ? this.#take(metadata) : this.release(metadata),
    );
  }

  obstacleIn(namespace: string | undefined): string | undefined {
    const own = [...this.#places.values()].filter((place) => place.namespace === namespace).length;
    const share = Math.ceil(this.#limit / 2);
    if (own === 0 || (own < share && this.#places.size < this.#limit)) return undefined;
    const allowed = own < share ? `the cluster allows ${this.#limit}` : `a namespace may have ${share}`;
    return `${allowed} runs that changes cause at a time; the chart value controller.maxAutomaticRuns sets the limit`;
  }

  /** A late plan may want a rollout that exists by now. Its place must not lapse with a reservation. */
  reserve(rollout: ObjectName): void {
    if (this.#rollouts.get(rollout)) return;
    this.#take(rollout, setTimeout(() => this.release(rollout), RESERVATION_MS).unref());
  }

  release(rollout: ObjectName): void {
    clearTimeout(this.#places.get(keyOf(rollout))?.timer);
    if (this.#places.delete(keyOf(rollout))) this.waiting.forEach((key) => this.#requeue(key));
  }

  #take(rollout: ObjectName, timer?: NodeJS.Timeout): void {
    clearTimeout(this.#places.get(keyOf(rollout))?.timer);
    this.#places.set(keyOf(rollout), { namespace: rollout.namespace, timer });
  }
}
