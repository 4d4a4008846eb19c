import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient, PatchOptions, Query } from './client.ts';
import { ApiError, hasStatus } from './errors.ts';
import { keyOf, type KubeObject, type ObjectName } from './object.ts';
import type { Resource } from './resources.ts';
import { isEarlier, Store } from './store.ts';
import { backOffMs } from './time.ts';
import { watch, type WatchEvent } from './watch.ts';

export interface InformerOptions<T, Kept = T> extends Query {
  /** Returns what to cache of an object, or undefined to leave it out. */
  trim?: (object: T) => Kept | undefined;
  /** Told of each failure. The informer always tries again. */
  onError: (error: unknown) => void;
  /** Watch from here instead of listing first, so that no change since is missed. `put` what is known of that time. */
  resourceVersion?: string;
  silenceMs?: number;
}

const MIN_WATCH_MS = 1000;

/** A store that keeps itself current by list and watch. If it keeps another type than it reads, it needs `trim`. */
export class Informer<T extends KubeObject, Kept extends KubeObject = T> extends Store<Kept> {
  readonly #client: KubeClient;
  readonly #resource: Resource<T>;
  readonly #options: InformerOptions<T, Kept>;
  readonly #stop = new AbortController();
  readonly #synced = Promise.withResolvers<void>();
  /** Keys that `observe` wrote while a list was under way, which that list may predate. */
  #observedSinceList: Set<string> | undefined;
  #resourceVersion: string | undefined;
  #watchingSinceMs: number | undefined;
  /** Lists in a row that the API server's history had left behind before a watch could follow them. */
  #expiredLists = 0;
  #isListUnconfirmed = false;

  constructor(client: KubeClient, resource: Resource<T>, options: InformerOptions<T, Kept>) {
    super();
    this.#client = client;
    this.#resource = resource;
    this.#options = options;
    this.#resourceVersion = options.resourceVersion;
  }

  /** False while the cache may be falling behind: before the first list, and between watches. */
  get isWatching(): boolean {
    return this.#watchingSinceMs !== undefined && !this.#stop.signal.aborted;
  }

  /** Resolves once the first list is complete, however many attempts that takes. */
  start(): Promise<void> {
    void this.#run();
    return this.#synced.promise;
  }

  stop(): void {
    this.#stop.abort();
  }

  /**
   * Takes in the answer to a write or a live read, so that the cache never shows anything older.
   * It adds no object: the watch may already have reported its deletion.
   */
  observe(object: T): void {
    const cached = this.get(object.metadata);
    if (!cached || !isEarlier(cached, object)) return;
    this.#observedSinceList?.add(keyOf(object.metadata));
    this.#keep(object);
  }

  /** Patches an object, and observes the answer. */
  async patch(name: ObjectName, patch: object, options?: PatchOptions): Promise<T> {
    const written = await this.#client.patch(this.#resource, name, patch, options);
    this.observe(written);
    return written;
  }

  async #run(): Promise<void> {
    const { signal } = this.#stop;
    let failures = 0;
    while (!signal.aborted) {
      let retryAfterMs = 0;
      try {
        this.#resourceVersion ??= await this.#list();
        this.#synced.resolve();
        await this.#watch(this.#resourceVersion);
        this.#confirmList();
      } catch (error) {
        if (signal.aborted) return;
        if (isOutOfRange(error)) this.#startOver();
        else this.#options.onError(error);
        retryAfterMs = (error instanceof ApiError && error.retryAfterMs) || 0;
      }
      // The list's time does not count: a long list and a watch that fails at once must not repeat without a pause.
      const watchedMs = performance.now() - (this.#watchingSinceMs ?? Infinity);
      failures = watchedMs > MIN_WATCH_MS ? 0 : failures + 1;
      this.#watchingSinceMs = undefined;
      const waitMs = Math.max(retryAfterMs, failures && backOffMs(failures, 100, 5000));
      await sleep(waitMs, undefined, { signal }).catch(() => {});
    }
  }

  /** One expired watch is routine. A list that expires may do so every time, so it is reported and done faster. */
  #startOver(): void {
    const wasListing = this.#resourceVersion === undefined;
    this.#resourceVersion = undefined;
    if (this.#isListUnconfirmed) this.#expiredLists++;
    if (!wasListing && this.#expiredLists < 2) return;
    const message = `the list of ${this.#resource.plural} took longer than the API server keeps history; listing again without pages`;
    this.#options.onError(new Error(message));
  }

  #confirmList(): void {
    this.#isListUnconfirmed = false;
    this.#expiredLists = 0;
  }

  async #list(): Promise<string> {
    this.#isListUnconfirmed = true;
    const options = { ...this.#options, isUnpaged: this.#expiredLists > 0 };
    const listed = new Set<string>();
    const observed = (this.#observedSinceList = new Set());
    let resourceVersion = '';
    for await (const page of this.#client.pages(this.#resource, options)) {
      this.#stop.signal.throwIfAborted();
      resourceVersion = page.metadata.resourceVersion;
      for (const object of page.items) {
        const key = keyOf(object.metadata);
        listed.add(key);
        // The list replaces even a higher cached version, because etcd may have been restored from a backup.
        // Only what was observed during the list can really be newer.
        if (!observed.has(key) || !this.#isOutdated(object)) this.#keep(object);
      }
    }
    this.#observedSinceList = undefined;
    for (const { metadata } of this.values()) if (!listed.has(keyOf(metadata))) this.remove(metadata);
    return resourceVersion;
  }

  #watch(resourceVersion: string): Promise<void> {
    return watch(this.#client, this.#resource, {
      ...this.#options,
      resourceVersion,
      signal: this.#stop.signal,
      onOpen: () => (this.#watchingSinceMs = performance.now()),
      onEvent: (event) => this.#apply(event),
    });
  }

  #apply({ type, object }: WatchEvent<T>): void {
    this.#confirmList();
    this.#resourceVersion = object.metadata.resourceVersion;
    if (type === 'DELETED') this.remove(object.metadata);
    else if (type !== 'BOOKMARK' && !this.#isOutdated(object)) this.#keep(object);
  }

  #isOutdated(object: T): boolean {
    const cached = this.get(object.metadata);
    return cached !== undefined && isEarlier(object, cached);
  }

  #keep(object: T): void {
    delete object.metadata.managedFields;
    const kept = this.#options.trim ? this.#options.trim(object) : (object as KubeObject as Kept);
    if (kept) this.put(kept);
    else this.remove(object.metadata);
  }
}

/** The server has forgotten our resource version, or has never reached it. */
function isOutOfRange(error: unknown): boolean {
  if (hasStatus(error, 504)) return error.message.includes('Too large resource version');
  return hasStatus(error, 410);
}
