import { afterEach, expect, jest, test } from '@jest/globals';
import { RunLimiter } from '../../../src/controller/automation/run-limiter.ts';
import { Store } from '../../../src/kube/store.ts';
import { changed, World } from './world.ts';

afterEach(() => void jest.useRealTimers());

function limitedTo(limit) {
  const [rollouts, requeue] = [new Store(), jest.fn()];
  let version = 0;
  const put = (namespace, name, status?, cause = { type: 'ConfigChange' }) =>
    rollouts.put({
      metadata: { namespace, name, uid: name, resourceVersion: String(++version) },
      spec: { cause },
      status,
    });
  return { limiter: new RunLimiter(rollouts, limit, requeue), put, requeue };
}

test('one namespace gets at most half of the places', () => {
  const { limiter, put } = limitedTo(4);
  put('greedy', 'a');
  expect(limiter.obstacleIn('greedy')).toBeUndefined();
  put('greedy', 'b');
  expect(limiter.obstacleIn('greedy')).toMatch(/a namespace may have 2 .*controller.maxAutomaticRuns/);
});

test('two namespaces that hold every place do not keep out one that has no run', () => {
  const { limiter, put } = limitedTo(4);
  for (const namespace of ['one', 'two']) for (const name of ['a', 'b']) put(namespace, name);
  expect(limiter.obstacleIn('quiet')).toBeUndefined();
  put('quiet', 'a');
  expect(limiter.obstacleIn('quiet')).toContain('the cluster allows 4');
});

test('a run that ends wakes those that wait, the earliest first', () => {
  const { limiter, put, requeue } = limitedTo(1);
  put('shop', 'a');
  limiter.waiting.add('shop/web').add('shop/api');
  put('shop', 'a', { phase: 'Completed' });
  expect([limiter.obstacleIn('shop'), requeue.mock.calls]).toEqual([undefined, [['shop/web'], ['shop/api']]]);
});

test.each([
  ['Progressing', 1, true],
  ['Progressing', 0, false],
  ['Paused', 1, true],
  ['Paused', 0, false],
  ['WaitingForBudget', 1, false],
])('a run that is %s with %d Pods in hand holds a place: %s', (reason, pods, isHeld) => {
  const { limiter, put } = limitedTo(1);
  const conditions = [{ type: 'Succeeded', status: 'Unknown', reason }];
  put('shop', 'a');
  put('shop', 'a', { total: 3, startTime: '1', lastProgressTime: '2', inHand: Array(pods).fill({}), conditions });
  expect(limiter.obstacleIn('shop') !== undefined).toBe(isHeld);
});

test.each([{ type: 'Schedule' }, { scheduleTime: 'time' }, null])('a rollout whose cause is %j holds none', (cause) => {
  const { limiter, put } = limitedTo(1);
  put('shop', 'a', undefined, cause);
  expect(limiter.obstacleIn('shop')).toBeUndefined();
});

test.each([true, false])('a reservation lasts past half a minute only if its rollout appears: %s', (appears) => {
  jest.useFakeTimers();
  const { limiter, put } = limitedTo(1);
  limiter.reserve({ namespace: 'shop', name: 'a' });
  expect(limiter.obstacleIn('shop')).toBeDefined();
  if (appears) put('shop', 'a');
  jest.advanceTimersByTime(30_000);
  expect(limiter.obstacleIn('shop') !== undefined).toBe(appears);
});

test('a change waits for a place, and a schedule does not', () => {
  const full = { obstacleToRun: () => 'no room' };
  const world = changed();
  expect(world.plan(15, full)).toMatchObject({
    progress: 'WaitingForTurn',
    isWaitingForPlace: true,
    toCreate: undefined,
  });
  expect(world.plan(16).toCreate).toBeDefined();

  const rollout = { ...world.automation.spec.rollout, containers: [{ name: 'app' }] };
  const scheduled = new World({ rollout, schedule: { cron: '@hourly' } });
  scheduled.run(1);
  expect(scheduled.plan(3600, full).toCreate).toBeDefined();
});

test('a run keeps its place although a late plan reserves one for it again', () => {
  jest.useFakeTimers();
  const { limiter, put } = limitedTo(1);
  put('shop', 'a');
  limiter.reserve({ namespace: 'shop', name: 'a' });
  jest.runAllTimers();
  expect(limiter.obstacleIn('shop')).toBeDefined();
});
