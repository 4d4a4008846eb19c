// Judges whether a process's memory creeps, from samples of {process, restarts, mib} over one stretch of the soak.

/** Garbage collection moves a process's resident memory by a few MiB either way. */
export const MAX_GROWTH_MIB = 8;
const MIN_SAMPLES = 3;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * Compares the second quarter of the stretch, by restarts, with its last. The first quarter is left for warming up. A
 * process that did not live from the first sample to the last may have run out of memory, so it has `isMissed`.
 */
export function growthOf(samples) {
  const [first, last] = [samples[0]?.restarts, samples.at(-1)?.restarts];
  const quarterOf = ({ restarts }) => Math.min(3, Math.floor((4 * (restarts - first)) / (last - first)));
  return [...Map.groupBy(samples, ({ process }) => process)].map(([process, own]) => {
    const quarters = [0, 1, 2, 3].map((index) => own.filter((sample) => quarterOf(sample) === index));
    if (quarters.some(({ length }) => length < MIN_SAMPLES)) return { process, mib: [], isMissed: true };
    const mib = quarters.map((quarter) => median(quarter.map((sample) => sample.mib)));
    return { process, mib, creeps: mib[3] - mib[1] > MAX_GROWTH_MIB };
  });
}
