/** Doubles from `firstMs` up to `maxMs`. The jitter keeps callers that failed together from retrying together. */
export function backOffMs(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(maxMs, firstMs * 2 ** Math.min(failures - 1, 30)) * (0.5 + Math.random() / 2);
}
