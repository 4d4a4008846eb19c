import { backOffMs } from './back-off.ts';

export interface WorkQueueOptions {
  concurrency: number;
  /** Returns the milliseconds after which the key is due again, if it is. Throwing retries it with back-off. */
  work: (key: string) => Promise<number | undefined>;
  onError: (error: unknown, key: string) => void;
}

/** Node fires a longer timer at once. A key that comes up early just asks again. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Runs work by key: duplicates are merged, and one key never runs twice at once. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #waiting = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #addedWhileRunning = new Set<string>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #isOpen = false;
  #isDispatchDue = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
  }

  get depth(): number {
    return this.#waiting.size;
  }

  /** Whether nothing runs, waits or is about to be retried. */
  get isIdle(): boolean {
    return this.#waiting.size + this.#running.size + this.#failures.size === 0;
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
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  add(key: string): void {
    (this.#running.has(key) ? this.#addedWhileRunning : this.#waiting).add(key);
    this.#dispatchSoon();
  }

  // Not at once: `add` is called from store listeners, and work must see what the other listeners record.
  #dispatchSoon(): void {
    if (this.#isDispatchDue) return;
    this.#isDispatchDue = true;
    queueMicrotask(() => {
      this.#isDispatchDue = false;
      for (const key of this.#waiting) {
        if (!this.#isOpen || this.#running.size >= this.#options.concurrency) return;
        this.#waiting.delete(key);
        this.#running.set(key, this.#run(key));
      }
    });
  }

  async #run(key: string): Promise<void> {
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    // Lets the key be marked as running before the work can add it again.
    await Promise.resolve();
    let dueInMs: number | undefined;
    try {
      dueInMs = await this.#options.work(key);
      this.#failures.delete(key);
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      this.#options.onError(error, key);
      dueInMs = backOffMs(failures, 20, 5000);
    }
    this.#running.delete(key);
    if (this.#addedWhileRunning.delete(key)) this.#waiting.add(key);
    else if (dueInMs !== undefined) this.#addLater(key, dueInMs);
    this.#dispatchSoon();
  }

  #addLater(key: string, delayMs: number): void {
    const timer = setTimeout(() => this.add(key), Math.min(Math.max(1, Math.ceil(delayMs)), MAX_TIMER_MS));
    this.#timers.set(key, timer);
  }
}
