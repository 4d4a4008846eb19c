// Judges whether a process's memory creeps, from samples of {process, size, mib} over one stretch of the soak.

/** Garbage collection moves a process's resident memory by a few MiB either way. */
export const MAX_GROWTH_MIB = 8;
const MIN_SAMPLES = 3;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * Compares the second quarter of the stretch, by the work done, with its last. The first quarter is left for warming up. A
 * process that did not live from the first sample to the last may have run out of memory, so it has `isMissed`.
 */
export function growthOf(samples) {
  const [first, last] = [samples[0]?.size, samples.at(-1)?.size];
  const quarterOf = ({ size }) => Math.min(3, Math.floor((4 * (size - first)) / (last - first)));
  return [...Map.groupBy(samples, ({ process }) => process)].map(([process, own]) => {
    const quarters = [0, 1, 2, 3].map((index) => own.filter((sample) => quarterOf(sample) === index));
    if (quarters.some(({ length }) => length < MIN_SAMPLES)) return { process, mib: [], isMissed: true };
    const mib = quarters.map((quarter) => median(quarter.map((sample) => sample.mib)));
    return { process, mib, creeps: mib[3] - mib[1] > MAX_GROWTH_MIB };
  });
}

/** Memory is level while its medians differ by no more than this. */
export const LEVEL_MIB = 2;

/**
 * One process's samples in ten equal parts, as {mib, size, seconds}, and the first part from which it stays level. That
 * takes at least three parts, so `level` is undefined for memory that is still moving or was seen too briefly.
 */
export function levelOf(samples) {
  const parts = Map.groupBy(samples, (_, index) => Math.floor((10 * index) / samples.length));
  const tenths = [...parts.values()].map((part) => ({ ...part[0], mib: median(part.map(({ mib }) => mib)) }));
  const isLevelFrom = (_, index) => {
    const rest = tenths.slice(index).map(({ mib }) => mib);
    return samples.length >= 10 * MIN_SAMPLES && rest.length >= 3 && Math.max(...rest) - Math.min(...rest) <= LEVEL_MIB;
  };
  return { tenths, level: tenths.find(isLevelFrom) };
}
