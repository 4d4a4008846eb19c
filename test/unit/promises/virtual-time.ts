import { setImmediate as settle } from 'node:timers/promises';
import { jest } from '@jest/globals';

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
  const spies = [
    jest.spyOn(performance, 'now').mockImplementation(() => nowMs),
    jest.spyOn(Math, 'random').mockImplementation(random.next),
  ];
  const real = { setTimeout, clearTimeout };
  globalThis.clearTimeout = (timer) => (timers = timers.filter((other) => other !== timer));
  globalThis.setTimeout = (fire, delayMs = 0) => {
    if (delayMs > 2 ** 31 - 1) throw new Error(`a timer of ${delayMs} ms overflows`);
    const timer = { atMs: nowMs + Math.max(1, delayMs), fire };
    timers.splice(timers.findLastIndex(({ atMs }) => atMs <= timer.atMs) + 1, 0, timer);
    return timer;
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
    for (const spy of spies) spy.mockRestore();
  }
}
