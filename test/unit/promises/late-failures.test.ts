// Promise 14, judged by what the API server showed of each container, and by when each stop was ordered.
import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { succeededConditionOf } from '../../../src/domain/condition.ts';
import { containerStatusOf } from '../../../src/domain/pod.ts';
import * as checks from './checks.ts';
import { play, REQUEST, ROLLOUT } from './world.ts';

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 250) / 4;
const POD_COUNT = 5;
/** From a change in the API server until the last order that was planned without it has landed. */
const IN_FLIGHT_MS = 2500;
/** Under faults, caches lag and calls are repeated until then. */
const CALM_MS = 120_000;
const within = (max) => fc.integer({ min: 1, max });

const plots = fc.record({
  seed: fc.nat(),
  isGated: fc.boolean(),
  isLarge: fc.constantFrom(false, false, false, true),
  faultRate: fc.constantFrom(0, 0, 0.03),
  events: fc.array(fc.record({ name: fc.constant('killController'), atMs: within(150_000) }), { maxLength: 2 }),
  /** What befalls the nth Pod that succeeds, and how long after. */
  fates: fc.array(
    fc.record({ fate: fc.constantFrom('crash', 'crash', 'sickness', 'blip', 'request'), afterMs: within(60_000) }),
    { minLength: 1, maxLength: 3 },
  ),
  rollout: fc.record({
    maxUnavailable: within(2),
    maxFailures: fc.constantFrom(0, 0, 1),
    canarySeconds: fc.constantFrom(0, 20),
  }),
});

/** Deals out the fates. It notes when each restarted Pod first showed a crash, and when each order was first stored. */
function setUp(world, fates) {
  const { api, node } = world;
  Object.assign(world, { restarted: new Map(), crashesMs: new Map(), sick: new Set(), ordersMs: new Map() });
  const crashed = new Map();
  const acts = {
    crash: (pod) => (crashed.set(pod, node.latest(pod, 'a').id), node.exit(node.latest(pod, 'a'), 1)),
    sickness: (pod) => (world.sick.add(pod), node.sicken(node.latest(pod, 'a'), 900_000)),
    blip: (pod) => node.sicken(node.latest(pod, 'a'), 5000),
    request: (pod) => world.submit(`other-${pod}`, { pod: world.pods.indexOf(pod), containers: ['a'] }),
  };
  api.watchers.add(({ kind, name, object }) => {
    const nowMs = performance.now();
    if (kind === ROLLOUT && object.status?.completionTime) world.endedMs ??= nowMs;
    if (kind === 'Pod' && crashed.has(name) && !world.crashesMs.has(name)) {
      const { containerID, state } = containerStatusOf(object, 'a');
      if (containerID !== crashed.get(name) || !state.running) world.crashesMs.set(name, nowMs);
    }
    if (kind !== REQUEST || !object?.metadata.ownerReferences) return;
    const { podName } = object.spec;
    if (object.status?.stopOrders && !world.ordersMs.has(podName)) world.ordersMs.set(podName, nowMs);
    if (succeededConditionOf(object)?.status !== 'True' || world.restarted.has(podName)) return;
    const { fate, afterMs } = fates[world.restarted.size] ?? {};
    world.restarted.set(podName, nowMs);
    if (fate) setTimeout(() => acts[fate](podName), afterMs);
  });
}

test('a run stops no further container once one that it has restarted has failed, however late', async () => {
  const reached = { spared: 0, tolerated: 0, stayedUnready: 0, falseAlarms: 0, handovers: 0 };
  const property = fc.asyncProperty(plots, async (given) => {
    const { rollout, fates, faultRate } = given;
    const strategy = { terminationGracePeriodSeconds: 3, unreadyGracePeriodSeconds: 15, minStartedSeconds: 10 };
    const world = await play({
      ...given,
      podCount: POD_COUNT,
      isHealthy: true,
      downtimesMs: [100, 1000],
      stallSeconds: 600,
      rollouts: [{ ...rollout, atMs: 50, containers: ['a'], strategy }],
      setUp: (started) => setUp(started, fates),
    });
    checks.endsEveryRequest(world);
    checks.rollsOutEachPodOnce(world);
    const { status } = world.api.get(ROLLOUT, 'roll0');
    const failed = (status.failures ?? []).map(({ pod }) => pod);

    // Only a Pod that has failed counts as failed, and only once.
    expect(failed.filter((pod) => !world.crashesMs.has(pod) && !world.sick.has(pod))).toEqual([]);
    expect([status.failed, new Set(failed).size]).toEqual([failed.length, failed.length]);
    // A Pod that stays unready may use up maxUnavailable.
    if (status.failed <= rollout.maxFailures && world.sick.size === 0)
      expect(status.succeeded + status.failed).toBe(POD_COUNT);

    const knownMs = [...world.crashesMs.values()].map((atMs) => Math.max(atMs, faultRate ? CALM_MS : 0) + IN_FLIGHT_MS);
    const lastStrawMs = knownMs[rollout.maxFailures] ?? Infinity;
    expect([...world.ordersMs].filter(([, atMs]) => atMs > lastStrawMs)).toEqual([]);
    const seenInTime = knownMs.filter((atMs) => atMs < world.endedMs).length;
    expect(status.failed).toBeGreaterThanOrEqual(Math.min(seenInTime, rollout.maxFailures + 1));

    const isSpared = lastStrawMs < Infinity && world.ordersMs.size < POD_COUNT;
    reached.spared += Number(isSpared);
    reached.tolerated += Number(status.failed === 1 && status.succeeded === POD_COUNT - 1);
    reached.stayedUnready += Number(status.failures?.some(({ reason }) => reason === 'PodNotRecovered') ?? false);
    reached.falseAlarms += Number(status.failed === 0 && fates.some(({ fate }) => fate === 'request'));
    const isBetween = ({ atMs }) => atMs > world.restarted.get(failed[0]) && atMs < world.crashesMs.get(failed[0]);
    reached.handovers += Number(isSpared && given.events.some(isBetween));
  });
  /** The first Pod crashes and comes back while no controller runs. */
  const unseen = {
    seed: 1,
    faultRate: 0,
    events: [{ name: 'killController', atMs: 60_000 }],
    fates: [{ fate: 'crash', afterMs: 35_000 }],
    rollout: { maxUnavailable: 1, maxFailures: 0, canarySeconds: 0 },
  };
  await fc.assert(property, { seed: SEED, numRuns: Math.ceil(RUNS), examples: [[unseen]], endOnFailure: true });
  // The plots must reach each case.
  expect(Object.entries(reached).filter(([, times]) => times === 0)).toEqual([]);
});
