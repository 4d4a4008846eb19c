import { FairQueue, type Capacity, type Tenant } from './fair-queue.ts';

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
