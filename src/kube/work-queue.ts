import { FairQueue, type Capacity } from './fair-queue.ts';
import { backOffMs, MAX_TIMER_MS } from './time.ts';

export interface WorkQueueOptions extends Capacity {
  /** Returns the milliseconds after which the key is due again, if it is. Throwing retries it with back-off. */
  work: (key: string) => Promise<number | undefined>;
  onError: (error: unknown, key: string) => void;
  /** With this, tenants take turns, and no tenant gets all the workers. */
  tenantOf?: (key: string) => string;
}

/** A key that has run this often within a second pauses before each further run, so that it cannot spin. */
const BURST_RUNS = 20;
const BURST_WINDOW_MS = 1000;
const THROTTLE_MS = 50;
/** After this many failures in a row, a key that was added during its own run backs off too. */
const IMMEDIATE_RETRIES = 3;

/** Runs work by key: duplicates are merged, and one key never runs twice at once. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #waiting: FairQueue<string>;
  readonly #running = new Map<string, Promise<void>>();
  readonly #addedWhileRunning = new Set<string>();
  readonly #throttled = new Set<string>();
  readonly #timers = new Map<string, { dueMs: number; timer: NodeJS.Timeout }>();
  readonly #failures = new Map<string, number>();
  readonly #runsInWindow = new Map<string, number>();
  #windowStartMs = -Infinity;
  #isOpen = false;
  #isDispatchDue = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
    this.#waiting = new FairQueue(options);
  }

  get depth(): number {
    return this.#waiting.waitingCount;
  }

  /** Whether nothing runs, waits or is about to be retried. */
  get isIdle(): boolean {
    return this.depth + this.#running.size + this.#throttled.size + this.#failures.size === 0;
  }

  /** Keys added before this are kept. */
  start(): void {
    this.#isOpen = true;
    this.#dispatchSoon();
  }

  /** Starts nothing more, and waits for what is running. */
  async stop(): Promise<void> {
    this.#isOpen = false;
    await Promise.all(this.#running.values());
    for (const key of this.#timers.keys()) this.#clearTimer(key);
  }

  add(key: string): void {
    if (this.#running.has(key)) {
      this.#addedWhileRunning.add(key);
    } else if (this.#recentRuns(key) >= BURST_RUNS) {
      this.#throttled.add(key);
      this.addAfter(key, THROTTLE_MS);
    } else {
      this.#enqueue(key);
    }
  }

  /** The earliest of a key's timers wins. The start of a run clears it, so each run asks for the timer that it needs. */
  addAfter(key: string, delayMs: number): void {
    const waitMs = Math.min(Math.max(1, Math.ceil(delayMs)), MAX_TIMER_MS);
    const dueMs = performance.now() + waitMs;
    if ((this.#timers.get(key)?.dueMs ?? Infinity) <= dueMs) return;
    this.#clearTimer(key);
    const timer = setTimeout(() => {
      this.#timers.delete(key);
      if (this.#throttled.has(key)) this.#enqueue(key);
      else this.add(key);
    }, waitMs);
    this.#timers.set(key, { dueMs, timer });
  }

  #clearTimer(key: string): void {
    clearTimeout(this.#timers.get(key)?.timer);
    this.#timers.delete(key);
  }

  #recentRuns(key: string): number {
    if (performance.now() - this.#windowStartMs >= BURST_WINDOW_MS) {
      this.#windowStartMs = performance.now();
      this.#runsInWindow.clear();
    }
    return this.#runsInWindow.get(key) ?? 0;
  }

  #enqueue(key: string): void {
    this.#waiting.add(this.#options.tenantOf?.(key), key);
    this.#dispatchSoon();
  }

  // Not at once: `add` is called from store listeners, and work must see what the other listeners record.
  #dispatchSoon(): void {
    if (this.#isDispatchDue) return;
    this.#isDispatchDue = true;
    queueMicrotask(() => {
      this.#isDispatchDue = false;
      while (this.#isOpen) {
        const key = this.#waiting.take();
        if (key === undefined) return;
        this.#running.set(key, this.#run(key));
      }
    });
  }

  async #run(key: string): Promise<void> {
    this.#clearTimer(key);
    this.#throttled.delete(key);
    this.#runsInWindow.set(key, this.#recentRuns(key) + 1);
    // Lets the key be marked as running before the work can add it again.
    await Promise.resolve();
    let failures = 0;
    try {
      const dueInMs = await this.#options.work(key);
      this.#failures.delete(key);
      if (dueInMs !== undefined) this.addAfter(key, dueInMs);
    } catch (error) {
      failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      this.#options.onError(error, key);
      this.addAfter(key, backOffMs(failures, 20, 5000));
    }
    this.#running.delete(key);
    this.#waiting.done(this.#options.tenantOf?.(key));
    if (this.#addedWhileRunning.delete(key)) {
      if (failures <= IMMEDIATE_RETRIES) this.add(key);
      else this.addAfter(key, backOffMs(failures, 20, 1000));
    }
    this.#dispatchSoon();
  }
}
