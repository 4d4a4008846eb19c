// Checks and reloads, with the real controller and daemon, under the same faults as restarts.
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { succeededConditionOf } from '../../../src/domain/condition.ts';
import * as checks from './checks.ts';
import { play, ROLLOUT } from './world.ts';

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 40);
const within = (max) => fc.integer({ min: 1, max });
const isOfReload = (edge) => edge.includes('Reloading');
const DRAWN = [...readFileSync('docs/architecture.md', 'utf8').matchAll(/^ +(\w+ --> \w+)/gm)].map(([, edge]) => edge);

const asked = (reload, strategy) =>
  fc.record({
    pod: fc.constant(0),
    atMs: fc.oneof(within(400), within(20_000)),
    deletedAfterMs: fc.option(within(10_000), { nil: undefined, freq: 2 }).map((ms) => (ms % 3 === 0 ? ms : undefined)),
    containers: fc.constant(['a']),
    reload,
    strategy: fc.record({ minStartedSeconds: fc.constantFrom(0, 5), ...strategy }),
  });
const reload = asked(fc.constantFrom({}, { signal: 'SIGUSR2' }));
const restart = asked(fc.constant(undefined), {
  terminationGracePeriodSeconds: fc.constant(3),
  unreadyGracePeriodSeconds: fc.constantFrom(undefined, 4),
});
const EVENTS = ['changeFiles', 'changeFiles', 'changeFiles', 'crashContainer', 'sickenContainer', 'removeDaemon'];
const plots = (requests) =>
  fc.record({
    seed: fc.nat(),
    faultRate: fc.constantFrom(0, 0, 0.03, 0.2),
    deliveryMs: fc.constantFrom(200, 200, 8000),
    isHealthy: fc.constant(true),
    commandMs: fc.constantFrom(50, 50, 5000, 100_000),
    isReloadFatal: fc.constantFrom(false, false, false, true),
    annotations: fc.record({
      'check.crr-operator.dev/a': fc.constant('["check"]'),
      'reload.crr-operator.dev/a': fc.constantFrom('SIGHUP', '["reload"]'),
    }),
    requests,
    events: fc.array(
      fc.record({ name: fc.constantFrom(...EVENTS, 'killController'), atMs: within(8000), n: fc.constantFrom(0, 1) }),
      { maxLength: 3 },
    ),
  });

async function reasonsOf(arbitrary, check, transitions = new Set()) {
  const reasons = new Set();
  const property = fc.asyncProperty(arbitrary, async (plot) => {
    const world = await play(plot);
    checks.endsEveryRequest(world);
    checks.showsNothingRecreatingOnceCompleted(world);
    check(world);
    for (const request of checks.lastVersions(world)) reasons.add(succeededConditionOf(request)?.reason);
    for (const edge of world.transitions) transitions.add(edge);
  });
  await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true });
  return [...reasons];
}

test('a reload stops nothing, is sent at most twice, and succeeds only for an instance that outlived it', async () => {
  const transitions = new Set();
  const reasons = await reasonsOf(
    plots(fc.tuple(reload)),
    (world) => {
      const [request] = checks.lastVersions(world);
      const reloads = world.node.actions.filter(({ what }) => what === 'reload');
      expect(world.acts).toEqual([]);
      expect(reloads.length).toBeLessThanOrEqual(world.plot.faultRate > 0 || world.daemonCrashes > 0 ? 2 : 1);
      expect(new Set(reloads.map(({ id }) => id)).size).toBeLessThanOrEqual(1);
      if (succeededConditionOf(request)?.status !== 'True') return;
      expect(request.status.containerRecreateStates[0].containerID).toBe(reloads[0].id);
      expect(world.plot.isReloadFatal).toBe(false);
    },
    transitions,
  );
  expect(reasons).toEqual(expect.arrayContaining(['Reloaded', 'ReloadFailed', 'ConfigRejected']));
  expect(new Set(transitions.values().filter(isOfReload))).toEqual(new Set(DRAWN.filter(isOfReload)));
});

test('nothing is stopped or reloaded until a check has accepted the files that were current', async () => {
  let judged = 0;
  const reasons = await reasonsOf(plots(fc.tuple(fc.oneof(reload, restart))), ({ api, node, acts }) => {
    const isOrdered = ({ stopOrders, actionOrders } = {}) =>
      stopOrders ?? actionOrders?.some(({ action }) => action === 'Reload');
    const orderedAt = api.history.findIndex(({ object }) => isOrdered(object?.status));
    if (orderedAt < 0) return expect([acts, node.actions.filter(({ what }) => what === 'reload')]).toEqual([[], []]);
    const { actionReports, configCheckStartTime } = api.history[orderedAt].object.status;
    if (actionReports[0].phase === 'NotRunning') return expect(node.instances.length).toBeGreaterThan(3);
    const startedAt = api.history.findIndex(
      ({ object }) => object?.status?.configCheckStartTime === configCheckStartTime,
    );
    const contents = (end) =>
      checks.versionsOf(api.history.slice(0, end), 'ConfigMap').filter(({ metadata }) => metadata.name === 'files');
    const current = contents(orderedAt).slice(contents(startedAt).length - 1);
    const { file, exitCode } = node.actions.findLast(({ what, changes }) => what === 'check' && changes <= orderedAt);
    expect(exitCode).toBe(0);
    expect(current.map(({ data }) => data.v)).toContain(file);
    judged += Number(file !== 'first');
  });
  expect(reasons).toEqual(expect.arrayContaining(['Reloaded', 'Recreated', 'ConfigRejected']));
  expect(judged).toBeGreaterThan(0);
});

test('reloads and restarts of one Pod take turns', async () => {
  await reasonsOf(plots(fc.tuple(reload, restart, reload)), checks.restartsEachPodOneRequestAtATime);
});

test('a rollout stops nothing to reload, counts each Pod once, and loses one Pod to a fatal reload', async () => {
  const rollout = fc.record({
    atMs: within(400),
    containers: fc.constant(['a']),
    reload: fc.constant({}),
    maxUnavailable: within(3),
    strategy: fc.record({ minStartedSeconds: fc.constantFrom(0, 10) }),
  });
  const runs = fc
    .tuple(plots(fc.constant([])), rollout)
    .map(([plot, spec]) => ({ ...plot, podCount: 4, budget: 0, rollouts: [spec] }));
  const ends = new Set();
  await reasonsOf(runs, (world) => {
    const { api, node, acts, plot } = world;
    checks.rollsOutEachPodOnce(world);
    const reloaded = new Set(node.actions.filter(({ what }) => what === 'reload').map(({ id }) => node.byId(id).pod));
    const { status } = api.get(ROLLOUT, 'roll0');
    expect(acts).toEqual([]);
    expect(reloaded.size).toBeLessThanOrEqual(plot.isReloadFatal ? 1 : 4);
    expect(reloaded.size).toBeGreaterThanOrEqual(status.succeeded);
    ends.add(`${succeededConditionOf({ status }).reason} ${reloaded.size}`);
  });
  expect([...ends]).toEqual(expect.arrayContaining(['Reloaded 4', 'ReloadFailed 1', 'ConfigRejected 0']));
});

test.each([
  { deliveryMs: 200, files: ['new'] },
  { deliveryMs: 8000, files: ['first', 'new'] },
])(
  'a source that may not be read, and arrives after $deliveryMs ms, is checked and reloaded',
  async ({ deliveryMs, files }) => {
    const { node, api } = await play({
      isHealthy: true,
      forbidsSources: true,
      deliveryMs,
      commandMs: 50,
      annotations: { 'check.crr-operator.dev/a': '["check"]' },
      setUp: (world) => world.api.patch('ConfigMap', 'files', { data: { v: 'new' } }),
      requests: [
        { pod: 0, atMs: 100, containers: ['a'], reload: { signal: 'SIGHUP' }, strategy: { minStartedSeconds: 10 } },
      ],
    });
    const expected = files.flatMap((file) => [`check ${file}`, `reload ${file}`]);
    expect(node.actions.map(({ what, file }) => `${what} ${file}`)).toEqual(expected);
    expect(succeededConditionOf(checks.lastVersions({ api })[0]).reason).toBe('Reloaded');
  },
);
