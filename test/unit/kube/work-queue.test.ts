import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { backOffMs } from '../../../src/kube/time.ts';
import { WorkQueue } from '../../../src/kube/work-queue.ts';

beforeEach(() => void jest.useFakeTimers({ doNotFake: ['queueMicrotask'] }));
afterEach(() => void jest.useRealTimers());

const pass = (ms = 0) => jest.advanceTimersByTimeAsync(ms);

/** Each run lasts until the test resolves or rejects it. */
async function queueWith(keys, concurrency = 2) {
  const runs = [];
  const errors = [];
  const work = (key) => {
    runs.push({ key, ...Promise.withResolvers() });
    return runs.at(-1).promise;
  };
  const queue = new WorkQueue({ concurrency, work, onError: (...report) => errors.push(report) });
  for (const key of keys) queue.add(key);
  await pass();
  expect(runs).toEqual([]);
  queue.start();
  await pass();
  return { queue, runs, errors, order: () => runs.map(({ key }) => key).join('') };
}

test('merges waiting keys, and runs them in order within its concurrency', async () => {
  const { queue, runs, order } = await queueWith('abacdc');
  expect([order(), queue.depth]).toEqual(['ab', 2]);
  runs[1].resolve();
  await pass();
  expect(order()).toBe('abc');
});

test('a key added while it runs runs once more, afterwards and behind the others', async () => {
  const { queue, runs, order } = await queueWith('a');
  for (const key of 'aabc') queue.add(key);
  await pass();
  expect(order()).toBe('ab');
  for (let i = 0; i < 4; i++) {
    expect(queue.isIdle).toBe(false);
    runs[i].resolve();
    await pass();
  }
  expect([order(), queue.isIdle]).toEqual(['abca', true]);
});

test('a key comes up again when its work says', async () => {
  const { runs, order } = await queueWith('a');
  runs[0].resolve(999.5);
  await pass(999);
  expect(order()).toBe('a');
  await pass(1);
  expect(order()).toBe('aa');
});

test("an earlier run replaces the last one's timer", async () => {
  const { queue, runs, order } = await queueWith('a');
  runs[0].resolve(1000);
  await pass(10);
  queue.add('a');
  await pass();
  runs[1].resolve();
  await pass(5000);
  expect(order()).toBe('aa');
});

test.each([2 ** 31, 3650 * 86_400_000, Infinity])('a delay of %d ms neither fires at once nor is lost', async (ms) => {
  const { runs, order } = await queueWith('a');
  runs[0].resolve(ms);
  await pass(2 ** 31 - 2);
  expect(order()).toBe('a');
  await pass(1);
  expect(order()).toBe('aa');
});

test('failures wait longer and longer, up to 5 s, until a success', async () => {
  const { queue, runs, errors } = await queueWith('a');
  const error = new Error('no');
  async function expectRetryWithin(ms) {
    const count = runs.length;
    runs.at(-1).reject(error);
    await pass(ms / 2 - 1);
    expect([runs.length, queue.isIdle]).toEqual([count, false]);
    await pass(ms / 2 + 1);
    expect(runs).toHaveLength(count + 1);
  }
  for (const ms of [20, 40, 80, 160, 320, 640, 1280, 2560, 5000, 5000]) await expectRetryWithin(ms);
  runs.at(-1).resolve(1);
  await pass(1);
  await expectRetryWithin(20);
  expect(errors).toEqual(Array(11).fill([error, 'a']));
});

test('back-off is spread out, and bounded after any number of failures', () => {
  const waits = Array.from({ length: 50 }, () => backOffMs(1e6, 20, 5000));
  expect(waits.filter((ms) => !(ms >= 2500 && ms <= 5000))).toEqual([]);
  expect(new Set(waits).size).toBeGreaterThan(1);
});

test('stopping waits for what runs, starts nothing and leaves no timer', async () => {
  const { queue, runs, order } = await queueWith('ab', 1);
  const onStopped = jest.fn();
  void queue.stop().then(onStopped);
  await pass();
  expect(onStopped).not.toHaveBeenCalled();
  runs[0].resolve(1000);
  await pass();
  expect(onStopped).toHaveBeenCalled();
  expect([order(), jest.getTimerCount()]).toEqual(['a', 0]);
});

function startedQueue(options) {
  const queue = new WorkQueue({ concurrency: 4, onError: () => {}, tenantOf: (key) => key[0], ...options });
  queue.start();
  return queue;
}

test('tenants take turns', async () => {
  const order = [];
  const queue = startedQueue({ concurrency: 1, work: async (key) => void order.push(key) });
  for (const key of ['a1', 'a2', 'a3', 'b1', 'b2', 'c1']) queue.add(key);
  await pass();
  expect(order).toEqual(['a1', 'b1', 'c1', 'a2', 'b2', 'a3']);
});

test.each([
  { concurrencyPerTenant: undefined, expected: ['a1', 'a2', 'a3', 'b1'] },
  { concurrencyPerTenant: 1, expected: ['a1', 'b1'] },
])('a tenant whose work hangs leaves a worker free: $expected', async ({ concurrencyPerTenant, expected }) => {
  const order = [];
  const queue = startedQueue({ concurrencyPerTenant, work: (key) => new Promise(() => order.push(key)) });
  for (const key of ['a1', 'a2', 'a3', 'a4', 'a5']) queue.add(key);
  await pass();
  queue.add('b1');
  await pass();
  expect(order).toEqual(expected);
});

test.each([
  { name: 'adds itself', next: { a: 'a' }, fails: false, most: 500 },
  { name: 'adds a key that adds it', next: { a: 'b', b: 'a' }, fails: false, most: 1000 },
  { name: 'adds itself and fails', next: { a: 'a' }, fails: true, most: 30 },
])('a key that $name keeps running, but does not spin', async ({ next, fails, most }) => {
  let runs = 0;
  const queue = startedQueue({
    async work(key) {
      if (++runs < 5000) queue.add(next[key]);
      if (fails) throw new Error('no');
    },
  });
  queue.add('a');
  await pass(8000);
  const earlier = runs;
  await pass(2000);
  expect(runs).toBeGreaterThan(earlier);
  expect(runs).toBeLessThan(most);
});

test('a key that is backing off runs at once when it is added', async () => {
  const work = jest.fn(() => Promise.reject(new Error('no')));
  const queue = startedQueue({ work });
  queue.add('a');
  await pass(20_000);
  work.mockClear();
  queue.add('a');
  await pass();
  expect(work).toHaveBeenCalledTimes(1);
});

test('the earliest timer wins, also when the work throws', async () => {
  const { queue, runs, order } = await queueWith('a');
  for (const ms of [900, 5, 700]) queue.addAfter('a', ms);
  runs[0].reject(new Error('no'));
  await pass(4);
  expect(order()).toBe('a');
  await pass(1);
  expect(order()).toBe('aa');
});
