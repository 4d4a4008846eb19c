import type { Instant } from '../kube/clock.ts';

/**
 * The waits that live only in the leader's memory. A new leader starts them afresh, which can only make it more patient.
 * A wait that must carry on is stored in the request's status instead. The suffix is a container's name or ID, or a time.
 */
export type StopwatchName =
  | 'gate closed'
  | 'no daemon'
  | 'config nudge'
  | 'config nudged for unseen files'
  | `config check ${string}`
  | `no daemon for ${string}`
  | `order unclaimed ${string}`
  | `action ordered ${string}`
  | `stop claimed ${string}`
  | `exited ${string}`
  | `crash skipped ${string}`
  | `records removed ${string}`
  | `resized ${string}`
  | `nudged ${string}`;

/** When each running stopwatch was started, by the monotonic clock. */
export type Stopwatches = Readonly<Partial<Record<StopwatchName, number>>>;

/** Answers one plan's questions about time, and works out from them when the next plan is due. */
export class Timers {
  readonly now: Instant;
  readonly stopwatches: Partial<Record<StopwatchName, number>>;
  recheckInMs: number | undefined;

  constructor(now: Instant, stopwatches: Stopwatches = {}) {
    this.now = now;
    this.stopwatches = { ...stopwatches };
  }

  /** A stopwatch that is running already keeps running. */
  start(name: StopwatchName): void {
    this.stopwatches[name] ??= this.now.monotonicMs;
  }

  /** Starts the stopwatch if the condition holds, and clears it otherwise. */
  runWhile(name: StopwatchName, holds: boolean): void {
    if (holds) this.start(name);
    else delete this.stopwatches[name];
  }

  elapsedMs(name: StopwatchName): number {
    return this.now.monotonicMs - (this.stopwatches[name] ?? this.now.monotonicMs);
  }

  /** False for a stopwatch that is not running. */
  hasLasted(name: StopwatchName, seconds: number): boolean {
    return name in this.stopwatches && this.#isOver(seconds * 1000 - this.elapsedMs(name));
  }

  /** True at most once per period. Each time that it is, the stopwatch starts again. */
  tick(name: StopwatchName, seconds: number): boolean {
    if (name in this.stopwatches && !this.hasLasted(name, seconds)) return false;
    this.stopwatches[name] = this.now.monotonicMs;
    this.recheckIn(seconds * 1000);
    return true;
  }

  /** Whether `seconds` have passed since a stored time, by the control plane's clock. */
  isPast(time: string, seconds: number): boolean {
    return this.#isOver(Date.parse(time) + seconds * 1000 - this.now.wallMs);
  }

  recheckIn(delayMs: number | undefined): void {
    if (delayMs !== undefined) this.recheckInMs = Math.min(this.recheckInMs ?? Infinity, delayMs);
  }

  #isOver(remainingMs: number): boolean {
    if (remainingMs > 0) this.recheckIn(remainingMs);
    return remainingMs <= 0;
  }
}
