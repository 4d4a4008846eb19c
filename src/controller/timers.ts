import type { Instant } from '../kube/clock.ts';

/** For each thing that held at the last plan, the monotonic time since which it has. A new leader starts with none. */
export type Stopwatches = Readonly<Record<string, number>>;

/** Answers one plan's questions about time, and notes from them when the next plan is due. */
export class Timers {
  readonly now: Instant;
  /** What was asked about in this plan. A stopwatch that is not asked about starts afresh next time. */
  readonly stopwatches: Record<string, number> = {};
  recheckInMs: number | undefined;
  readonly #previous: Stopwatches;

  constructor(now: Instant, previous: Stopwatches = {}) {
    this.now = now;
    this.#previous = previous;
  }

  elapsedMs(label: string): number {
    this.stopwatches[label] ??= this.#previous[label] ?? this.now.monotonicMs;
    return this.now.monotonicMs - this.stopwatches[label];
  }

  hasLasted(label: string, durationMs: number): boolean {
    return this.#isOver(durationMs - this.elapsedMs(label));
  }

  /** Whether `seconds` have passed since a stored time, by the control plane's clock. */
  isPast(time: string, seconds: number): boolean {
    return this.#isOver(Date.parse(time) + seconds * 1000 - this.now.wallMs);
  }

  /** True at the first asking, and then once per period. */
  ticks(label: string, periodMs: number): boolean {
    if (label in this.#previous && !this.hasLasted(label, periodMs)) return false;
    this.stopwatches[label] = this.now.monotonicMs;
    this.recheckIn(periodMs);
    return true;
  }

  recheckIn(delayMs: number): void {
    this.recheckInMs = Math.min(this.recheckInMs ?? Infinity, delayMs);
  }

  #isOver(remainingMs: number): boolean {
    if (remainingMs > 0) this.recheckIn(remainingMs);
    return remainingMs <= 0;
  }
}
