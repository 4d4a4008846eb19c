export interface Instant {
  /** The control plane's time, in ms since the epoch. For deadlines, and for times that are stored. */
  wallMs: number;
  /** For measuring waits. It means nothing outside this process. */
  monotonicMs: number;
}

/** How far our estimate of the control plane's time can be off. */
export const CLOCK_ERROR_MS = 1000;

/** The control plane's clock, as far as the Date headers of its answers show it. Our own node's may be far off. */
export class ClusterClock {
  #offsetMs = Date.now() - performance.now();

  now(): Instant {
    const monotonicMs = performance.now();
    return { wallMs: Math.floor(monotonicMs + this.#offsetMs), monotonicMs };
  }

  /** The header is cut to whole seconds, so it only bounds the offset. Move no further than the bounds demand. */
  readonly correct = (date: string, sentMs: number, receivedMs: number): void => {
    const serverMs = Date.parse(date);
    if (Number.isNaN(serverMs)) return;
    this.#offsetMs = Math.min(Math.max(this.#offsetMs, serverMs - receivedMs), serverMs + 1000 - sentMs);
  };
}
