import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { World } from './world.ts';

const pick = (items, index) => items[index % items.length];

/** Does to the requests what the controller for requests would: only a listed one begins. */
class Simulation extends World {
  begun = [];
  recreated = [];
  #running = new WeakSet();

  work(entry, reason?) {
    const request = entry && this.requests.get(entry.request);
    if (!request || request.status) return;
    if (!this.pods.has(entry.pod)) return this.finish(entry, 'PodGone');
    if (!this.#running.has(request)) {
      this.#running.add(request);
      this.begun.push(entry.pod);
      return this.begin(entry);
    }
    this.finish(entry, reason);
    if (!reason) this.recreated.push(entry.pod);
  }

  runToEnd(afterEach = () => {}) {
    for (let round = 0; this.status.phase !== 'Completed'; round++) {
      if (round > 4 * this.roster.length + 4) throw new Error(`it does not end: ${this.verdict.message}`);
      this.reconcile();
      afterEach();
      for (const entry of this.status.inHand) this.work(entry);
    }
  }
}

const EVENTS = {
  reconcile: (world) => world.reconcile(),
  crash: (world) => world.reconcile({ crashes: true }),
  loseAnswer: (world) => world.reconcile({ isUnanswered: true }),
  work: (world, n) => world.work(pick(world.status.inHand, n)),
  fail: (world, n) => world.work(pick(world.status.inHand, n), 'ReplacementFailed'),
  deleteChild: (world, n) => {
    const child = pick([...world.requests.values()], n);
    if (!child) return;
    world.requests.delete(child.metadata.name);
    world.restarting.delete(child.spec.podName);
  },
  deletePod: (world, n) => world.deletePod(pick(world.roster, n)[0]),
  sicken: (world, n) => world.pods.size > 0 && world.setPod(pick([...world.pods.keys()], n), { ready: false }),
  refuse: (world, n) => world.refused.add(pick(world.roster, n)[0]),
  pause: (world, n) => world.edit({ paused: n % 3 === 0 }),
};

test('whatever happens, no Pod is restarted twice, the limits hold and the counts add up', async () => {
  const kind = fc.constantFrom(...Object.keys(EVENTS), 'reconcile', 'reconcile', 'work', 'work', 'work');
  const history = fc.record({
    size: fc.integer({ min: 1, max: 12 }),
    maxUnavailable: fc.integer({ min: 1, max: 5 }),
    budget: fc.integer({ min: 1, max: 5 }),
    maxFailures: fc.constantFrom(0, 2, 99),
    events: fc.array(fc.tuple(kind, fc.nat(99)), { maxLength: 80, size: 'max' }),
  });
  const property = fc.property(history, ({ size, budget, events, ...spec }) => {
    const world = Object.assign(new Simulation(size, spec), { budget });
    const counted = () => world.status.succeeded + world.status.failed + world.status.skipped;
    for (const [name, n] of events) {
      const before = world.held;
      EVENTS[name](world, n);
      const { phase, cursor, takenEarly = [], inHand } = world.status;
      if (phase === 'Completed') break;
      expect(counted() + inHand.length).toBe(cursor + takenEarly.length);
      const { unavailable } = world.census;
      if (world.held.some((pod) => !before.includes(pod) && !unavailable.has(pod))) {
        // An unready Pod that is taken in the same step adds nothing to this.
        expect(new Set([...unavailable, ...world.held]).size).toBeLessThanOrEqual(
          Math.min(budget, spec.maxUnavailable),
        );
      }
    }
    world.edit({ paused: false });
    world.runToEnd(() => {
      for (const name of world.census.unavailable) if (!world.restarting.has(name)) world.setPod(name);
    });

    const { succeeded, failed } = world.status;
    expect(new Set(world.begun).size).toBe(world.begun.length);
    expect(succeeded).toBeLessThanOrEqual(world.recreated.length);
    expect(world.verdict.status).toBe(failed > 0 ? 'False' : 'True');
    if (failed <= spec.maxFailures) expect(counted()).toBe(size);
    if (failed === 0) expect(world.recreated).toEqual(expect.arrayContaining([...world.pods.keys()]));
  });
  await fc.assert(property, { seed: 20_300_101, numRuns: 300 });
});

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

test.each([
  { name: 'healthy', newShare: 0 },
  { name: 'short of many Pods', newShare: 0.5 },
])('the look-ups per Pod do not grow with a workload that is $name', ({ newShare }) => {
  function lookUpsPerPod(size) {
    const world = new Simulation(size, { maxUnavailable: '100%' });
    for (let n = 0; n < size * newShare; n++) world.setPod(`pending-${n}`, { ready: false });
    world.budget = size * newShare + 5;
    world.runToEnd();
    expect(world.status.succeeded).toBe(size);
    return world.lookUps / size;
  }
  expect(lookUpsPerPod(5000)).toBeLessThan(1.2 * lookUpsPerPod(100));
});
