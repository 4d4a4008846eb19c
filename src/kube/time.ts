/** Node fires a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** RFC 3339 in whole seconds, as Kubernetes writes its own times. */
export function timestamp(epochMs: number): string {
  return `${new Date(epochMs).toISOString().slice(0, 19)}Z`;
}

export function preciseTimestamp(epochMs: number): string {
  return new Date(epochMs).toISOString();
}

const UNIT_SECONDS: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 0.001 };

/** Reads a duration as Go writes it, such as `1m20s`, into seconds. */
export function parseGoDuration(text: string): number | undefined {
  if (!/^(\d+(\.\d+)?(h|ms|m|s))+$/.test(text)) return undefined;
  return [...text.matchAll(/([\d.]+)(h|ms|m|s)/g)].reduce(
    (seconds, [, amount, unit]) => seconds + Number(amount) * (UNIT_SECONDS[unit ?? ''] ?? 0),
    0,
  );
}

/** 0 for a time that is missing or malformed, so that it comes before every other. */
export const msOf = (time: string | undefined): number => Date.parse(time ?? '') || 0;

export const latestOf = (times: Iterable<number>): number => Iterator.from(times).reduce((a, b) => Math.max(a, b), 0);

/** Doubles from `firstMs` up to `maxMs`. The jitter keeps callers that failed together from retrying together. */
export function backOffMs(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(maxMs, firstMs * 2 ** Math.min(failures - 1, 30)) * (0.5 + Math.random() / 2);
}
