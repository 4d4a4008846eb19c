import { MAX_TIMER_MS } from '../kube/time.ts';

/** Resolves after any length of time, or as soon as the signal aborts. */
export async function sleep(durationMs: number, signal?: AbortSignal): Promise<void> {
  const endMs = performance.now() + durationMs;
  for (let leftMs = durationMs; leftMs > 0 && !signal?.aborted; leftMs = endMs - performance.now()) {
    await new Promise<void>((resolve) => {
      const timer = setTimeout(wake, Math.min(Math.ceil(leftMs), MAX_TIMER_MS));
      signal?.addEventListener('abort', wake);
      function wake(): void {
        clearTimeout(timer);
        signal?.removeEventListener('abort', wake);
        resolve();
      }
    });
  }
}
