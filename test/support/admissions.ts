import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from '@jest/globals';

/** Runs `work` while `admit` is called without pause, and expects that no call fails. */
export async function withoutFailure(admit, work) {
  const failures = [];
  let isOver = false;
  let rounds = 0;
  const traffic = (async () => {
    for (; !isOver && rounds < 2000; rounds++, await sleep(100)) {
      await admit().catch((error) => failures.push(error.message));
    }
  })();
  await work().finally(() => (isOver = true));
  await traffic;
  expect(failures).toEqual([]);
  expect(rounds).toBeGreaterThan(0);
  expect(rounds).toBeLessThan(2000);
}
