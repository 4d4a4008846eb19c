export const range = (length) => Array.from({ length }, (_, index) => index);
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** By nearest rank, so it is always a value that was measured. */
export function percentile(values, percent) {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil((values.length * percent) / 100) - 1)];
}

export const median = (values) => percentile(values, 50);

export const whole = (value) => Math.round(value).toLocaleString('en-US');
export const ms = (value) => `${value.toFixed(1)} ms`;
export const seconds = (valueMs) => `${(valueMs / 1000).toFixed(1)} s`;
export const mib = (value) => `${value.toFixed(1)} MiB`;
export const times = (ratio) => `${ratio.toFixed(2)} x`;

/** The most calls, as {atMs}, that fall within any one second. */
export function peakPerSecond(calls) {
  const all = calls.map(({ atMs }) => atMs).sort((a, b) => a - b);
  let first = 0;
  return all.reduce((peak, atMs, index) => {
    while (all[first] <= atMs - 1000) first++;
    return Math.max(peak, index - first + 1);
  }, 0);
}
