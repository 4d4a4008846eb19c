import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { ClusterClock } from '../../../src/kube/clock.ts';

const NOW = Date.parse('2030-01-01T00:00:00.400Z');

beforeEach(() => void jest.useFakeTimers({ now: NOW }));
afterEach(() => void jest.useRealTimers());

/** One call, which a server whose clock is `aheadMs` ahead answers halfway through. */
function call(clock, aheadMs, roundTripMs = 10) {
  const sentMs = performance.now();
  const date = new Date(Date.now() + roundTripMs / 2 + aheadMs).toUTCString();
  jest.advanceTimersByTime(roundTripMs);
  clock.correct(date, sentMs, performance.now());
}

test('a node whose clock is right keeps its milliseconds, however slow the answers', () => {
  const clock = new ClusterClock();
  for (const roundTripMs of [2, 590, 14_000, 10]) call(clock, 0, roundTripMs);
  expect(clock.now().wallMs).toBe(Date.now());
});

test.each([3_600_000, -3_600_000, 1500, -1500])('an error of %d ms is cut to a second at once, then further', (ms) => {
  const clock = new ClusterClock();
  const errorMs = () => Math.abs(clock.now().wallMs - Date.now() - ms);
  call(clock, ms);
  expect(errorMs()).toBeLessThanOrEqual(1010);
  for (let i = 0; i < 100; i++) call(clock, ms);
  expect(errorMs()).toBeLessThanOrEqual(20);
});

test("a step of the node's clock, or a header that is no date, changes nothing", () => {
  const clock = new ClusterClock();
  jest.setSystemTime(0);
  clock.correct('soon', 0, 0);
  expect(clock.now().wallMs).toBe(NOW);
});

test('a correction leaves measured waits alone', () => {
  const clock = new ClusterClock();
  const before = clock.now();
  call(clock, 3_600_000);
  expect(clock.now().monotonicMs - before.monotonicMs).toBe(10);
});
