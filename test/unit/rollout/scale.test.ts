import { expect, test } from '@jest/globals';
import { resumePatch } from '../../../src/domain/rollout.ts';
import { World } from './world.ts';

/** Begins each listed request in one round, and finishes it in the next. */
class Simulation extends World {
  work(entry) {
    if (this.requests.get(entry.request).status) return;
    if (this.restarting.has(entry.pod)) this.finish(entry);
    else this.begin(entry);
  }

  runToEnd(afterEach = () => {}) {
    for (let round = 0; this.status.phase !== 'Completed'; round++) {
      if (round > 4 * this.podList.length + 4) throw new Error(`it does not end: ${this.verdict.message}`);
      this.reconcile();
      afterEach();
      for (const entry of this.status.inHand) this.work(entry);
    }
  }
}

test('the status stays small for 5,000 Pods, even if all may go at once and all fail', () => {
  const world = new Simulation(5000, { maxUnavailable: '100%', maxFailures: 5000 });
  let largest = 0;
  world.runToEnd(() => {
    // One plan looks only so far ahead, so give it more in which no Pod finishes.
    for (let plans = 0; plans < 3; plans++) world.reconcile();
    largest = Math.max(largest, JSON.stringify(world.status).length);
    for (const entry of world.status.inHand) world.finish(entry, 'StopFailed');
  });
  expect(world.status.failed).toBe(5000);
  expect(largest).toBeLessThan(20_000);
});

test('Pods that fail after their restart count once each, and keep the status small', () => {
  const world = new Simulation(2000, { maxUnavailable: 50, maxFailures: 2000, pauseAfter: 1999 });
  while (world.verdict.reason !== 'Paused') {
    world.reconcile();
    for (const entry of world.status.inHand) world.work(entry);
  }
  for (const [name] of world.podList.slice(0, 1999)) world.setPod(name, { restartCount: 1 });
  for (let plans = 0; plans < 20; plans++) world.reconcile();
  expect(world.status).toMatchObject({ succeeded: 0, failed: 1999, unwatched: [[0, 1998]] });
  expect(JSON.stringify(world.status).length).toBeLessThan(5000);
});

test.each([
  { name: 'healthy', newShare: 0 },
  { name: 'short of many Pods', newShare: 0.5 },
])('the look-ups per Pod do not grow with a workload that is $name', ({ newShare }) => {
  function lookUpsPerPod(size) {
    const world = new Simulation(size, { maxUnavailable: '100%' });
    for (let n = 0; n < size * newShare; n++) world.setPod(`pending-${n}`, { ready: false });
    world.budget = 5;
    world.runToEnd();
    expect(world.status.succeeded).toBe(size);
    return world.lookUps / size;
  }
  expect(lookUpsPerPod(5000)).toBeLessThan(1.2 * lookUpsPerPod(100));
});

test('nor do they with half of the Pods last, a failover in each round, an interval and a pause', () => {
  function measure(size) {
    const last = { matchLabels: { role: 'primary' } };
    const world = new Simulation(size, { last, maxUnavailable: 5, intervalSeconds: 1, pauseAfter: 1 });
    const names = world.podList.map(([name]) => name);
    world.promote(...names.slice(size / 2));
    let statusBytes = 0;
    world.runToEnd(() => {
      world.nowMs += 1000;
      statusBytes = Math.max(statusBytes, JSON.stringify(world.status).length);
      if (world.verdict.reason === 'Paused')
        world.rollout.metadata.annotations = resumePatch(world.rollout).metadata.annotations;
      // The Pod that is furthest from its turn stops matching.
      const name = names[world.status.deferred?.at(-1)[1]];
      if (world.primaries.delete(name)) world.setPod(name);
    });
    expect(world.status).toMatchObject({ succeeded: size, resumed: true });
    return { lookUps: world.lookUps / size, statusBytes };
  }
  const [small, large] = [500, 5000].map(measure);
  expect(large.lookUps).toBeLessThan(1.2 * small.lookUps);
  // Each failover may split one range of deferred Pods.
  expect(large.statusBytes).toBeLessThan(2000);
});
