export interface Capacity {
  /** How many items may run at once. */
  concurrency: number;
  /** How many of them may belong to one tenant. */
  concurrencyPerTenant?: number;
}

/** Usually a namespace. Undefined stands for the operator's own work, which may take every slot. */
export type Tenant = string | undefined;

/**
 * Decides which waiting item runs next. Tenants take turns, and each tenant's items keep their order.
 * The last quarter of the slots is only for tenants with nothing running, so slow tenants cannot occupy them all.
 */
export class FairQueue<T> {
  readonly #capacity: Capacity;
  /** In the order of the tenants' turns. */
  readonly #waiting = new Map<Tenant, Set<T>>();
  readonly #running = new Map<Tenant, number>();
  #waitingCount = 0;
  #runningCount = 0;

  constructor(capacity: Capacity) {
    this.#capacity = capacity;
  }

  get waitingCount(): number {
    return this.#waitingCount;
  }

  /** How many of the tenant's items wait or run. */
  countOf(tenant: Tenant): number {
    return (this.#waiting.get(tenant)?.size ?? 0) + (this.#running.get(tenant) ?? 0);
  }

  /** An item that is waiting already keeps its place. */
  add(tenant: Tenant, item: T): void {
    const items = this.#waiting.get(tenant) ?? new Set();
    if (items.has(item)) return;
    this.#waiting.set(tenant, items.add(item));
    this.#waitingCount++;
  }

  delete(tenant: Tenant, item: T): void {
    const items = this.#waiting.get(tenant);
    if (!items?.delete(item)) return;
    if (items.size === 0) this.#waiting.delete(tenant);
    this.#waitingCount--;
  }

  /** Takes the next item that may run. It holds a slot until `done` is called for its tenant. */
  take(): T | undefined {
    if (this.#runningCount >= this.#capacity.concurrency) return undefined;
    for (const [tenant, items] of this.#waiting) {
      if (!this.#mayRun(tenant)) continue;
      const item = items.values().next().value as T;
      this.delete(tenant, item);
      if (this.#waiting.delete(tenant)) this.#waiting.set(tenant, items);
      this.#running.set(tenant, (this.#running.get(tenant) ?? 0) + 1);
      this.#runningCount++;
      return item;
    }
    return undefined;
  }

  done(tenant: Tenant): void {
    const running = (this.#running.get(tenant) ?? 0) - 1;
    if (running > 0) this.#running.set(tenant, running);
    else this.#running.delete(tenant);
    this.#runningCount--;
  }

  #mayRun(tenant: Tenant): boolean {
    const { concurrency, concurrencyPerTenant = Infinity } = this.#capacity;
    const running = this.#running.get(tenant) ?? 0;
    if (tenant === undefined || running === 0) return true;
    return running < concurrencyPerTenant && this.#runningCount < Math.floor(concurrency * 0.75);
  }
}

export type Release = () => void;

/** A semaphore whose slots are shared among tenants by the rules of FairQueue. */
export class FairSemaphore {
  readonly #queue: FairQueue<() => void>;

  constructor(capacity: Capacity) {
    this.#queue = new FairQueue(capacity);
  }

  /** How many of the tenant's callers wait for a slot or hold one. */
  countOf(tenant: Tenant): number {
    return this.#queue.countOf(tenant);
  }

  /** Waits for a slot, or throws the signal's reason. Call the result exactly once, to give the slot back. */
  async acquire(tenant: Tenant, signal?: AbortSignal): Promise<Release> {
    signal?.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<Release>();
    const grant = (): void => {
      signal?.removeEventListener('abort', giveUp);
      resolve(() => {
        this.#queue.done(tenant);
        this.#dispatch();
      });
    };
    const giveUp = (): void => {
      this.#queue.delete(tenant, grant);
      reject(signal?.reason);
    };
    signal?.addEventListener('abort', giveUp);
    this.#queue.add(tenant, grant);
    this.#dispatch();
    return promise;
  }

  /** Holds a slot for the length of one call. */
  async run<T>(tenant: Tenant, call: () => Promise<T>): Promise<T> {
    const release = await this.acquire(tenant);
    return call().finally(release);
  }

  #dispatch(): void {
    for (let grant = this.#queue.take(); grant; grant = this.#queue.take()) grant();
  }
}
