import { keyOf, type KubeObject, type ObjectName } from './object.ts';

/** `current` is undefined after a deletion, `previous` for a new object. `latest` is the later of the two. */
export type Listener<T> = (current: T | undefined, previous: T | undefined, latest: T) => void;

/** Whether `a` is an earlier version of the same object than `b`. */
export function isEarlier({ metadata: a }: KubeObject, { metadata: b }: KubeObject): boolean {
  if (a.uid !== b.uid) return false;
  // Resource versions are decimal numbers without leading zeros.
  const lengths = a.resourceVersion.length - b.resourceVersion.length;
  return lengths === 0 ? a.resourceVersion < b.resourceVersion : lengths < 0;
}

/** Cached objects by name. Never change an object that came from here. */
export class Store<T extends KubeObject> {
  readonly #objects = new Map<string, T>();
  readonly #indexes: Listener<T>[] = [];
  readonly #listeners: Listener<T>[] = [];

  get size(): number {
    return this.#objects.size;
  }

  get(name: ObjectName): T | undefined {
    return this.#objects.get(keyOf(name));
  }

  values(): MapIterator<T> {
    return this.#objects.values();
  }

  /** Listeners run once the store and its indexes show the change. */
  onChange(listener: Listener<T>): void {
    this.#listeners.push(listener);
  }

  /** Returns a look-up by `termOf`, among the objects that `accepts` does. Call it while the store is empty. */
  index<Some extends T = T>(
    termOf: (object: T) => string | undefined,
    accepts?: (object: T) => object is Some,
  ): (term: string) => Some[] {
    const buckets = new Map<string, Set<T>>();
    this.#indexes.push((current, previous) => {
      const oldTerm = previous && termOf(previous);
      if (previous && oldTerm !== undefined) {
        buckets.get(oldTerm)?.delete(previous);
        if (buckets.get(oldTerm)?.size === 0) buckets.delete(oldTerm);
      }
      const term = current && (!accepts || accepts(current)) ? termOf(current) : undefined;
      if (current && term !== undefined) buckets.set(term, (buckets.get(term) ?? new Set<T>()).add(current));
    });
    return (term) => [...(buckets.get(term) ?? [])] as Some[];
  }

  put(object: T): void {
    const { metadata } = object;
    if (this.get(metadata)?.metadata.uid !== metadata.uid) this.remove(metadata);
    const previous = this.get(metadata);
    if (previous?.metadata.resourceVersion === metadata.resourceVersion) return;
    this.#objects.set(keyOf(metadata), object);
    this.#announce(object, previous, object);
  }

  remove(name: ObjectName): void {
    const previous = this.get(name);
    if (!previous) return;
    this.#objects.delete(keyOf(name));
    this.#announce(undefined, previous, previous);
  }

  #announce(current: T | undefined, previous: T | undefined, latest: T): void {
    for (const index of this.#indexes) index(current, previous, latest);
    for (const listener of this.#listeners) listener(current, previous, latest);
  }
}
