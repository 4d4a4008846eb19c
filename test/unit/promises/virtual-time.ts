import { setImmediate as settle } from 'node:timers/promises';

/** A small seeded generator (xorshift). */
export function randomFrom(seed) {
  let state = Math.imul(seed, 2_654_435_761) | 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  return {
    next,
    below: (limit) => Math.floor(next() * limit),
    chance: (probability) => next() < probability,
    pick: (items) => items[Math.floor(next() * items.length)],
  };
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs `start`, then every timer in order, without waiting. Jest's own fake timers take a real millisecond for each. */
export async function inVirtualTime(random, limitMs, start) {
  let nowMs = 0;
  let timers = [];
  // Jest's spies would record every call, which takes longer than the models do.
  const real = { setTimeout, clearTimeout };
  const realRandom = Math.random;
  performance.now = () => nowMs;
  Math.random = random.next;
  globalThis.clearTimeout = (timer) => (timers = timers.filter((other) => other !== timer));
  globalThis.setTimeout = (fire, delayMs = 0) => {
    if (delayMs > 2 ** 31 - 1) throw new Error(`a timer of ${delayMs} ms overflows`);
    const set = () => {
      timer.atMs = nowMs + Math.max(1, delayMs);
      timers.splice(timers.findLastIndex(({ atMs }) => atMs <= timer.atMs) + 1, 0, timer);
      return timer;
    };
    const timer = { fire, unref: () => timer, refresh: () => (clearTimeout(timer), set()) };
    return set();
  };
  try {
    const result = start();
    for (await settle(); timers[0]?.atMs <= limitMs; await settle()) {
      const timer = timers.shift();
      nowMs = timer.atMs;
      timer.fire();
    }
    return result;
  } finally {
    Object.assign(globalThis, real);
    Math.random = realRandom;
    delete performance.now;
  }
}
