import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { conditionOf, succeededConditionOf } from '../../../src/domain/condition.ts';
import { isReady } from '../../../src/domain/pod.ts';
import { named } from '../../../src/kube/object.ts';
import * as checks from './checks.ts';
import {
  losesNoSubPath,
  startsOnCurrentFiles,
  stopsNoContainerForGood,
  stopsNothingThatCannotReturn,
  takesNoSilenceForConsent,
} from './config-checks.ts';
import { endsEveryHold, makesNoUnfitPodReady, reportsEveryBrokenHold } from './hold-checks.ts';
import { CONTAINERS } from './node.ts';
import { play, REQUEST } from './world.ts';

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 250);

/** The arrows of the two diagrams of stages. actions.test.ts has those of a reload. */
const DRAWN = [...readFileSync('docs/architecture.md', 'utf8').matchAll(/^ +(\w+ --> \w+)/gm)]
  .map(([, edge]) => edge)
  .filter((edge) => !/Reloading|Restarting --> CheckingConfig/.test(edge))
  .sort();

const isOfConfigCheck = (edge) => edge.includes('CheckingConfig');

const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const seldom = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 5 }, { arbitrary, weight: 1 });
const within = (max) => fc.integer({ min: 1, max });

const containers = fc.shuffledSubarray(CONTAINERS, { minLength: 1 });
const startTime = fc.oneof(within(400), within(15_000));
const eventsOf = (names, untilMs, maxLength) =>
  fc.array(fc.record({ name: fc.constantFrom(...names), atMs: within(untilMs), n: fc.nat(11) }), { maxLength });

const strategy = {
  failurePolicy: fc.constantFrom('Fail', 'Ignore'),
  orderedRecreate: fc.boolean(),
  stopTogether: fc.boolean(),
  forceRecreate: fc.boolean(),
  skipBackOff: fc.boolean(),
  terminationGracePeriodSeconds: fc.constantFrom(0, 3, 10),
  unreadyGracePeriodSeconds: sometimes(fc.constantFrom(0, 4)),
  minStartedSeconds: fc.constantFrom(0, 0, 5),
  serveWhileSettling: fc.boolean(),
};
const cluster = {
  seed: fc.nat(),
  isGated: fc.boolean(),
  holdPods: fc.constantFrom(true, true, true, false),
  nodeClockOffsetMs: fc.integer({ min: -600_000, max: 600_000 }),
};
const request = fc.record({
  pod: fc.constantFrom(0, 0, 0, 1, 2),
  atMs: startTime,
  deletedAfterMs: sometimes(within(10_000)),
  respectsBudgets: fc.boolean(),
  containers,
  activeDeadlineSeconds: seldom(fc.integer({ min: 3, max: 60 })),
  ttlSecondsAfterFinished: seldom(fc.constantFrom(0, 5, 315_360_000)),
  strategy: fc.record(strategy),
});
const rollout = fc.record({
  atMs: startTime,
  containers,
  maxUnavailable: within(3),
  maxFailures: fc.constantFrom(0, 2, 99),
  strategy: fc.record(strategy),
});
const faulty = { ...cluster, faultRate: fc.constantFrom(0, 0.03, 0.1, 0.25), budget: sometimes(within(2)) };
const MISHAPS = [
  'crashContainer',
  'crashContainer',
  'sickenContainer',
  'sickenContainer',
  'deletePod',
  'removeDaemon',
  'killController',
];

const requestPlots = fc.record({
  ...faulty,
  podCount: fc.constantFrom(1, 1, 3),
  isMislabelled: seldom(fc.constant(true)),
  requests: fc.array(request, { minLength: 1, maxLength: 4 }),
  events: eventsOf(MISHAPS, 25_000, 3),
});
const rolloutPlots = fc.record({
  ...faulty,
  podCount: within(5),
  requests: fc.array(request, { maxLength: 1 }),
  rollouts: fc.array(rollout, { minLength: 1, maxLength: 2 }),
  events: eventsOf([...MISHAPS, 'refusePod', 'deleteChild', 'pause', 'trigger', 'trigger'], 40_000, 4),
});

/** These reach the cases that random plots seldom do. */
const one = (container, strategy) => [
  { pod: 0, atMs: 100, containers: [container], strategy: { terminationGracePeriodSeconds: 3, ...strategy } },
];
const RARE_PLOTS = [
  // The daemon dies during a hook, and is back within the grace period.
  {
    hookMs: 50_000,
    requests: one('a', { terminationGracePeriodSeconds: 100 }),
    events: [{ name: 'removeDaemon', atMs: 5000, n: 0 }],
  },
  // The second request takes one stop over, drains for its other container, and is deleted meanwhile.
  {
    isHealthy: true,
    isWedged: true,
    requests: [
      ...one('b', { terminationGracePeriodSeconds: 60 }),
      {
        ...one('b', { terminationGracePeriodSeconds: 20, forceRecreate: true, unreadyGracePeriodSeconds: 30 })[0],
        containers: ['b', 'a'],
        atMs: 5000,
        deletedAfterMs: 5000,
      },
    ],
  },
  // Less is left of the first stop than the second request's grace period, so that one just waits for the exit.
  {
    isHealthy: true,
    isWedged: true,
    requests: [
      ...one('b', { terminationGracePeriodSeconds: 20 }),
      { ...one('b', { terminationGracePeriodSeconds: 19, forceRecreate: true })[0], atMs: 9000 },
    ],
  },
  {
    isHealthy: true,
    requests: one('a', { minStartedSeconds: 200 }),
    events: [{ name: 'crashContainer', atMs: 100_000, n: 0 }],
  },
  {
    isMislabelled: true,
    requests: one('b', { forceRecreate: true }),
    events: [{ name: 'removeDaemon', atMs: 5000, n: 1 }],
  },
];

/** Plays each plot and checks every promise. Resolves to what the plots have reached. */
async function holdPromises(plots, numRuns, alsoCheck = (_world) => {}, examples = []) {
  const reached = {
    reasons: new Set(),
    endedRuns: new Set(),
    transitions: new Set(),
    rerunHooks: 0,
    closedGates: 0,
    earlyGates: 0,
    holds: 0,
    brokenHolds: 0,
    resizes: 0,
    verifiedChanges: 0,
  };
  const property = fc.asyncProperty(plots, async (plot) => {
    const world = await play(plot);
    checks.stopsAtMostOneInstance(world);
    checks.runsHooksOnceAndFinishesStops(world);
    checks.succeedsOnlyForALaterReadyInstance(world);
    checks.succeedsOnlyWithItsNeighboursReady(world);
    stopsNothingThatCannotReturn(world);
    stopsNoContainerForGood(world);
    takesNoSilenceForConsent(world);
    reached.verifiedChanges += startsOnCurrentFiles(world);
    checks.endsEveryRequest(world);
    checks.restartsEachPodOneRequestAtATime(world);
    checks.showsNothingRecreatingOnceCompleted(world);
    checks.rollsOutEachPodOnce(world);
    reached.closedGates += checks.opensTheGate(world);
    reached.earlyGates += checks.opensTheGateEarlyOnlyAfterItsStops(world);
    makesNoUnfitPodReady(world);
    reached.holds += endsEveryHold(world);
    reached.brokenHolds += reportsEveryBrokenHold(world);
    reached.resizes += checks.undoesEveryResize(world);
    alsoCheck(world);
    for (const edge of [...world.transitions, ...checks.outsideTransitions(world)]) reached.transitions.add(edge);
    for (const version of checks.versionsOf(world.api.history, REQUEST))
      reached.reasons.add(succeededConditionOf(version)?.reason);
    for (const result of world.endedRuns) reached.endedRuns.add(result);
    reached.rerunHooks += world.node.instances.filter(({ hookRuns }) => hookRuns > 1).length;
  });
  await fc.assert(property, {
    seed: SEED,
    numRuns: Math.ceil(numRuns),
    examples: examples.map((plot) => [plot]),
    endOnFailure: true,
  });
  expect([...reached.transitions].filter((edge) => !DRAWN.includes(edge))).toEqual([]);
  return reached;
}

test('the promises hold for requests under stale caches, lost writes, crashes and deletions', async () => {
  const { reasons, transitions, rerunHooks, closedGates, earlyGates, holds, brokenHolds, resizes } = await holdPromises(
    requestPlots,
    RUNS,
    undefined,
    RARE_PLOTS,
  );
  // The plots must reach the hard cases.
  const endings = [
    'Recreated',
    'DeadlineExceeded',
    'PodGone',
    'DaemonUnavailable',
    'ReplacementFailed',
    'Superseded',
    'PodNotRecovered',
  ];
  expect([...reasons]).toEqual(expect.arrayContaining([...endings, 'BackOff', 'WaitingForBudget', 'WaitingForDaemon']));
  // The diagram has no arrow that the code never takes.
  expect(transitions).toEqual(new Set(DRAWN.filter((edge) => !isOfConfigCheck(edge))));
  expect(Math.min(rerunHooks, closedGates, earlyGates, holds, brokenHolds, resizes)).toBeGreaterThan(0);
});

test('they hold for rollouts too, which restart no Pod twice and whose counts add up', async () => {
  const { endedRuns, closedGates } = await holdPromises(rolloutPlots, RUNS / 3);
  expect([...endedRuns]).toEqual(expect.arrayContaining(['Recreated', 'Superseded', 'Refused', 'ReplacementFailed']));
  expect(closedGates).toBeGreaterThan(0);
});

test('they hold when stops are taken over, and one restart then serves both requests', async () => {
  const asked = (atMs, fields) =>
    fc.record({
      pod: fc.constant(0),
      atMs,
      containers,
      deletedAfterMs: seldom(within(10_000)),
      strategy: fc.record({ ...strategy, ...fields }),
    });
  const patient = asked(within(400), { terminationGracePeriodSeconds: fc.constant(40) });
  const urgent = asked(fc.integer({ min: 1000, max: 9000 }), { forceRecreate: fc.constant(true) });
  const plots = fc.record({
    ...faulty,
    requests: fc.tuple(patient, urgent, urgent),
    events: eventsOf(['removeDaemon', 'killController'], 15_000, 1),
  });
  let served = 0;
  await holdPromises(plots, RUNS / 3, (world) => {
    for (const { status } of checks.lastVersions(world)) {
      for (const { name, containerID } of status?.stopOrders?.filter(({ takeOver }) => takeOver) ?? []) {
        const report = named(status.stopReports, name);
        if (report?.phase === 'Stopped') expect(report.containerID).toBe(containerID);
        served += Number(
          report?.tookOver === true && named(status.containerRecreateStates, name).phase === 'Succeeded',
        );
      }
    }
  });
  expect(served).toBeGreaterThan(0);
});

test('they hold while sources change and go, with a kubelet that delivers them late', async () => {
  const checking = fc
    .tuple(request, fc.boolean())
    .map(([asked, requireCurrentConfig]) => ({ ...asked, strategy: { ...asked.strategy, requireCurrentConfig } }));
  const events = fc
    .tuple(
      eventsOf(['changeFiles'], 400, 1),
      eventsOf(['changeFiles', 'changeFiles', 'changeFiles', 'deleteVariables'], 20_000, 4),
      eventsOf([...MISHAPS, 'crashContainer'], 15_000, 3),
    )
    .map((lists) => lists.flat());
  const plots = fc.record({
    ...faulty,
    deliveryMs: fc.constantFrom(200, 200, 3000, 30_000, 300_000),
    requests: fc.array(checking, { minLength: 1, maxLength: 3 }),
    events,
  });
  const duringDrain = (seed, name, container) => ({
    seed,
    isHealthy: true,
    deliveryMs: 200,
    requests: one(container, { unreadyGracePeriodSeconds: 20 }),
    events: [{ name, atMs: 10_000, n: 0 }],
  });
  const examples = [1, 2, 3, 4, 5].flatMap((seed) => [
    duringDrain(seed, 'changeFiles', 'a'),
    duringDrain(seed, 'deleteVariables', 'b'),
  ]);
  const outcomes = new Set();
  const noteOutcomes = (world) => {
    for (const last of checks.lastVersions(world)) outcomes.add(conditionOf(last, 'ConfigCurrent')?.reason);
  };
  const { reasons, transitions, verifiedChanges } = await holdPromises(plots, RUNS * 0.8, noteOutcomes, examples);
  expect([...reasons]).toEqual(expect.arrayContaining(['ConfigMissing', 'ConfigNotDelivered']));
  expect([...outcomes]).toEqual(expect.arrayContaining(['FilesCurrent', 'FilesStale', 'ReplacedMeanwhile']));
  expect(new Set(transitions.values().filter(isOfConfigCheck))).toEqual(new Set(DRAWN.filter(isOfConfigCheck)));
  expect(verifiedChanges).toBeGreaterThan(0);
});

test('they hold under restartPolicy OnFailure, for requests that admission did not judge', async () => {
  const plots = fc
    .tuple(fc.oneof(requestPlots, rolloutPlots), fc.boolean())
    .map(([plot, isLarge]) => ({ ...plot, isLarge, restartPolicy: 'OnFailure' }));
  const { reasons } = await holdPromises(plots, RUNS / 6);
  expect([...reasons]).toEqual(expect.arrayContaining(['ContainerNotRestartable', 'Recreated']));
});

test("they hold when a subPath's key goes", async () => {
  const plots = fc.record({
    ...faulty,
    subPath: fc.constant('v'),
    deliveryMs: fc.constantFrom(200, 30_000),
    requests: fc.array(request, { minLength: 1, maxLength: 3 }),
    events: fc
      .tuple(within(2000), eventsOf(MISHAPS, 15_000, 3))
      .map(([atMs, mishaps]) => [{ name: 'deleteKey', atMs }, ...mishaps]),
  });
  // The first request forces the container to start without the key, so the second has nothing to spoil.
  const runsWithout = {
    isHealthy: true,
    subPath: 'v',
    deliveryMs: 200,
    requests: [...one('a', { forceRecreate: true }), { ...one('a')[0], atMs: 80_000 }],
    events: [{ name: 'deleteKey', atMs: 1 }],
  };
  let restarted = 0;
  const { reasons } = await holdPromises(plots, RUNS / 4, (world) => (restarted += losesNoSubPath(world)), [
    runsWithout,
  ]);
  expect([reasons.has('ConfigMissing'), restarted > 0]).toEqual([true, true]);
});

const healthy = {
  ...cluster,
  isHealthy: fc.constant(true),
  faultRate: fc.constantFrom(0, 0.03, 0.1),
  downtimesMs: fc.constant([100, 1000]),
  stallSeconds: fc.constant(600),
};

test('a healthy restart succeeds by its deadline, whatever crashes', async () => {
  // Each wait takes most of the deadline, so a leader that starts it afresh is too late.
  const slow = fc.constantFrom({ minStartedSeconds: 600 }, { unreadyGracePeriodSeconds: 600 });
  const patient = fc
    .tuple(fc.record(strategy), slow)
    .map(([usual, wait]) => ({ ...usual, ...wait, orderedRecreate: false }));
  const only = fc.record({
    pod: fc.constant(0),
    atMs: startTime,
    containers,
    strategy: patient,
    activeDeadlineSeconds: fc.constant(800),
  });
  const plots = fc.record({ ...healthy, requests: fc.tuple(only), events: eventsOf(['killController'], 600_000, 3) });
  await holdPromises(plots, RUNS / 6, ({ api }) =>
    expect(api.list(REQUEST).map((stored) => succeededConditionOf(stored).reason)).toEqual(['Recreated']),
  );
});

test('healthy rollouts restart every Pod whatever crashes, and together stay within maxUnavailable and the budget', async () => {
  const plots = fc
    .record({
      ...healthy,
      podCount: fc.integer({ min: 3, max: 5 }),
      budget: sometimes(within(2)),
      maxUnavailable: within(3),
      rollouts: fc.array(rollout, { minLength: 1, maxLength: 2 }),
      events: eventsOf(['killController', 'pause'], 60_000, 2),
    })
    .map((plot) => ({
      ...plot,
      rollouts: plot.rollouts.map((spec) => ({ ...spec, maxUnavailable: plot.maxUnavailable })),
    }));
  let atTheLimit = 0;
  await holdPromises(plots, RUNS / 6, ({ api, node, plot }) => {
    const limit = Math.min(plot.maxUnavailable, plot.budget ?? Infinity);
    checks.restartsEveryPod({ api, node, plot });
    expect(node.mostPodsDown).toBeLessThanOrEqual(limit);
    atTheLimit += Number(limit > 1 && node.mostPodsDown === limit);
  });
  expect(atTheLimit).toBeGreaterThan(0);
});

test('API calls stay bounded during an outage, and the work goes on after it', async () => {
  const outage = fc.record({
    of: fc.constantFrom('webhook', 'API server'),
    atMs: within(5000),
    forMs: fc.constant(50_000),
  });
  const plots = fc.record({
    ...healthy,
    faultRate: fc.constant(0),
    podCount: fc.constant(3),
    outage,
    rollouts: fc.tuple(rollout, rollout),
  });
  let calls = 0;
  await holdPromises(plots, RUNS / 12, ({ api, node, plot, callsDuringOutage }) => {
    // Two rollouts and three Pods, each with up to three calls an attempt, and an attempt every 2.5 s once backed off.
    expect(callsDuringOutage).toBeLessThan(5 * 3 * 30);
    checks.restartsEveryPod({ api, node, plot });
    calls += callsDuringOutage;
  });
  expect(calls).toBeGreaterThan(0);
});

test('while the webhook answers, a drained Pod is out of service at every hook and signal', async () => {
  const drained = fc.record({ ...strategy, unreadyGracePeriodSeconds: fc.constantFrom(4, 200) });
  const only = fc.record({ pod: fc.constant(0), atMs: startTime, containers, strategy: drained });
  const plots = fc.record({
    ...healthy,
    holdPods: fc.constant(true),
    faultRate: fc.constant(0),
    requests: fc.tuple(only),
    events: eventsOf(['killController'], 200_000, 1),
  });
  await holdPromises(plots, RUNS / 12, ({ api, acts }) => {
    const [{ status }] = api.list(REQUEST);
    expect([conditionOf({ status }, 'PreRecreateGrace').reason, acts.length > 0]).toEqual(['Draining', true]);
    for (const { changes } of acts)
      expect(isReady(checks.versionsOf(api.history.slice(0, changes), 'Pod').at(-1))).toBe(false);
  });
});

test("no verdict depends on the node's clock", async () => {
  const verdicts = async (plot) =>
    checks
      .lastVersions(await play(plot))
      .map((request) => [succeededConditionOf(request), request.status?.containerRecreateStates]);
  const property = fc.asyncProperty(requestPlots, async (plot) => {
    expect(await verdicts(plot)).toEqual(await verdicts({ ...plot, nodeClockOffsetMs: 0 }));
  });
  await fc.assert(property, { seed: SEED, numRuns: RUNS / 5 });
});
