// `spec.last` goes by the Pods' labels at the time. The cursor passes over a Pod that matches, and `status.deferred` keeps
// its place. Once the cursor is at the end, the deferred Pods that no longer match go first.
import type { RolloutSpec, RolloutStatus } from '../../api/rollout.ts';
import { matchesSelector } from '../../kube/selector.ts';
import { hasUnknownLabels, type CachedPod } from '../cache/pods.ts';
import { isInRanges, valuesIn } from './ranges.ts';

/** Up to this many Pods that match are read live before one of them starts. Most workloads have a single primary. */
export const MAX_CONFIRMED = 8;

/** A Pod whose labels were too large to keep may match, so it goes last. */
export function goesLast({ last }: Pick<RolloutSpec, 'last'>, pod: CachedPod | undefined): boolean {
  if (!last || !pod) return false;
  return hasUnknownLabels(pod) || matchesSelector(last, pod.metadata.labels);
}

/** A run's Pods, as the cache or a snapshot shows them. */
export interface LastView {
  spec: Pick<RolloutSpec, 'last'>;
  podList: readonly (readonly [name: string, uid: string])[];
  pod: (name: string, uid: string) => CachedPod | undefined;
  /** Holds at least the deferred indexes whose cached Pod does not match. */
  otherIndexes: () => IteratorObject<number>;
}

/** The deferred indexes, if they are few enough to look at each. */
export function fewDeferred({ deferred }: RolloutStatus): number[] | undefined {
  const indexes = valuesIn(deferred)
    .take(MAX_CONFIRMED + 1)
    .toArray();
  return indexes.length > MAX_CONFIRMED ? undefined : indexes;
}

/** The deferred indexes whose Pod no longer matches, or is gone. */
export function demotedIndexes(view: LastView, status: RolloutStatus): IteratorObject<number> {
  const candidates = fewDeferred(status)?.values() ?? view.otherIndexes();
  return candidates.filter((index) => {
    const entry = view.podList[index];
    return entry && isInRanges(status.deferred, index) && !goesLast(view.spec, view.pod(...entry));
  });
}

/** Whether no Pod that does not match is still to do or being restarted. */
export function areOnlyLastPodsLeft(view: LastView, status: RolloutStatus): boolean {
  const { cursor = 0, inHand = [] } = status;
  return (
    cursor >= view.podList.length &&
    inHand.every(({ pod, podUID }) => goesLast(view.spec, view.pod(pod, podUID))) &&
    demotedIndexes(view, status).next().done === true
  );
}

/** Follows which of a Pod list's Pods match, so that a plan need not search thousands of deferred Pods for one that does not. */
export class LastIndex {
  readonly #matching = new Set<number>();
  readonly #others: Set<number>;

  constructor(size: number) {
    this.#others = new Set(valuesIn([[0, size - 1]]));
  }

  otherIndexes(): IteratorObject<number> {
    return this.#others.values();
  }

  /** Returns whether the Pod has started or stopped matching. */
  update(index: number, isMatching: boolean): boolean {
    if (isMatching === this.#matching.has(index)) return false;
    this.#matching[isMatching ? 'add' : 'delete'](index);
    this.#others[isMatching ? 'delete' : 'add'](index);
    return true;
  }

  /** Forgets the Pods that the run has dealt with, once only deferred ones are left. */
  prune({ cursor = 0, total = 0, deferred }: RolloutStatus): void {
    if (cursor < total) return;
    for (const index of this.#others) if (!isInRanges(deferred, index)) this.#others.delete(index);
  }
}
