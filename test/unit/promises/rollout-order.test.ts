import { expect, test } from '@jest/globals';
import { LABEL } from '../../../src/api/names.ts';
import { succeededConditionOf } from '../../../src/domain/condition.ts';
import { resumePatch } from '../../../src/domain/rollout.ts';
import { CONTAINERS } from './node.ts';
import { play, REQUEST, ROLLOUT } from './world.ts';
import * as fc from 'fast-check';
import * as checks from './checks.ts';

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 250) / 4;
const PODS = ['web-0', 'web-1', 'web-2', 'web-3', 'web-4'];
/** The longest that the controller takes from reading a Pod to acting on it. */
const IN_FLIGHT_MS = 3000;

const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const within = (max) => fc.integer({ min: 1, max });
const somePods = (options) => fc.subarray(PODS, options);
const containers = fc.subarray(CONTAINERS, { minLength: 1 });

const plots = fc.record({
  seed: fc.nat(),
  isGated: fc.boolean(),
  faultRate: fc.constantFrom(0, 0, 0.03, 0.1),
  budget: sometimes(within(2)),
  events: fc.array(
    fc.record({ name: fc.constantFrom('killController', 'pause', 'trigger'), atMs: within(60_000), n: fc.nat(3) }),
    { maxLength: 2 },
  ),
  primaries: somePods({ maxLength: 2 }),
  failovers: fc.array(fc.record({ atMs: within(40_000), to: somePods({ maxLength: 2 }) }), { maxLength: 3 }),
  inPool: sometimes(somePods({ minLength: 3 })),
  edit: sometimes(fc.record({ atMs: within(30_000), containers })),
  serveWhileSettling: fc.boolean(),
  rollout: fc.record({
    containers,
    podNames: sometimes(somePods({ minLength: 3 })),
    maxUnavailable: within(3),
    pauseAfter: sometimes(within(2)),
    intervalSeconds: sometimes(fc.constant(7)),
  }),
});

/** The primary moves to a Pod whose request has just been created. */
const PROMOTED_WHILE_WAITING = {
  seed: 1,
  faultRate: 0,
  events: [],
  primaries: ['web-4'],
  failovers: [],
  promotesFirstListed: true,
  rollout: { containers: ['a'], maxUnavailable: 1 },
};

/** The first Pod's request has to wait, because another Pod turns unready. That one is restarted first, and settles. */
const OVERTAKEN_WHILE_WAITING = {
  seed: 1,
  faultRate: 0,
  events: [],
  primaries: [],
  failovers: [],
  sickensAtFirstListing: 'web-1',
  serveWhileSettling: true,
  rollout: { containers: ['a'], maxUnavailable: 1 },
};

/** Adds the nodes, the failovers and a user who resumes each run. It notes when each request was made, began and ended. */
function setUp(world, { primaries, failovers, inPool, edit, promotesFirstListed, sickensAtFirstListing }) {
  const { api, node } = world;
  Object.assign(world, { turns: new Map(), failoverTimesMs: [], resumedRuns: new Set() });
  const promote = (names) => {
    world.primaries = names;
    for (const name of PODS)
      api.patch('Pod', name, { metadata: { labels: { role: names.includes(name) ? 'primary' : null } } });
  };
  const failOver = (names) => (world.failoverTimesMs.push(performance.now()), promote(names));
  promote(primaries);
  for (const { atMs, to } of failovers) setTimeout(() => failOver(to), atMs);
  for (const name of PODS) {
    api.create('Node', {
      metadata: { name: `node-${name}`, labels: { pool: inPool?.includes(name) ? 'gpu' : 'cpu' } },
    });
  }
  // A Pod never changes its node, so every version gets it.
  for (const { metadata, spec } of checks.versionsOf(api.history, 'Pod')) spec.nodeName = `node-${metadata.name}`;
  const editSpec = (spec) =>
    api.patch(ROLLOUT, 'roll0', { metadata: { generation: api.get(ROLLOUT, 'roll0').metadata.generation + 1 }, spec });
  if (edit) setTimeout(() => editSpec({ containers: edit.containers.map((name) => ({ name })) }), 100 + edit.atMs);

  function resume() {
    const rollout = api.get(ROLLOUT, 'roll0');
    const { annotations } = resumePatch(rollout)?.metadata ?? {};
    if (!annotations) return;
    world.resumedRuns.add(String(rollout.status.run));
    api.patch(ROLLOUT, 'roll0', { metadata: { annotations } });
  }
  api.watchers.add(({ kind, object }) => {
    if (kind === ROLLOUT && succeededConditionOf(object)?.reason === 'Paused') setTimeout(resume, 15_000);
    if (kind !== REQUEST || !object) return;
    const { metadata, spec, status } = object;
    const [nowMs, run] = [performance.now(), metadata.labels[LABEL.rolloutRun]];
    if (promotesFirstListed && world.turns.size === 0) failOver([spec.podName]);
    if (sickensAtFirstListing && world.turns.size === 0)
      node.sicken(node.latest(sickensAtFirstListing, 'a'), 600_000, { isReportedAtOnce: true });
    const turn = world.turns.get(metadata.uid) ?? { run, pod: spec.podName, spec, createdMs: nowMs };
    world.turns.set(metadata.uid, turn);
    if (status?.startTime)
      turn.begun ??= { atMs: nowMs, primaries: world.primaries, isResumed: world.resumedRuns.has(run) };
    if (status?.completionTime) turn.endedMs ??= nowMs;
  });
}

test('last, pauseAfter, intervalSeconds, narrowing, edits and serveWhileSettling hold under failovers, stale caches and crashes', async () => {
  const reached = { heldPrimaries: 0, movedPrimaries: 0, pauses: 0, intervals: 0, editsPutOff: 0, overlaps: 0 };
  const property = fc.asyncProperty(plots, async (given) => {
    const { rollout, inPool, faultRate, serveWhileSettling } = given;
    const spec = {
      ...rollout,
      atMs: 50,
      last: { matchLabels: { role: 'primary' } },
      nodeSelector: inPool && { pool: 'gpu' },
      strategy: {
        terminationGracePeriodSeconds: 3,
        minStartedSeconds: serveWhileSettling ? 20 : 0,
        serveWhileSettling,
      },
      ...(rollout.podNames && { selector: undefined }),
    };
    const world = await play({
      ...given,
      podCount: PODS.length,
      isHealthy: true,
      downtimesMs: [100, 1000],
      stallSeconds: 600,
      rollouts: [spec],
      setUp: (started) => setUp(started, given),
    });
    checks.stopsAtMostOneInstance(world);
    checks.endsEveryRequest(world);
    checks.rollsOutEachPodOnce(world);

    const chosen = PODS.filter((name) => (rollout.podNames ?? PODS).includes(name) && (inPool ?? PODS).includes(name));
    const [stored] = world.api.list(ROLLOUT);
    expect(stored.status).toMatchObject({ total: chosen.length, succeeded: chosen.length });
    expect(world.node.mostPodsDown).toBeLessThanOrEqual(Math.min(rollout.maxUnavailable, given.budget ?? Infinity));

    const versions = checks.versionsOf(world.api.history, ROLLOUT);
    const begun = [...world.turns.values()].filter((turn) => turn.begun);
    for (const [run, turns] of Map.groupBy(begun, (turn) => turn.run)) {
      const atStart = versions.find(({ status }) => String(status?.run) === run).spec;
      const beforeResume = turns.filter((turn) => !turn.begun.isResumed);
      expect(beforeResume.length).toBeLessThanOrEqual(rollout.pauseAfter ?? Infinity);
      reached.pauses += Number(beforeResume.length < turns.length);

      for (const turn of turns) {
        const { atMs, primaries } = turn.begun;
        expect(chosen).toContain(turn.pod);
        expect(turn.spec.containers.map(({ name }) => ({ name }))).toEqual(atStart.containers);
        reached.editsPutOff += Number(
          atMs > 100 + given.edit?.atMs &&
            JSON.stringify(stored.spec.containers) !== JSON.stringify(atStart.containers),
        );

        const ended = turns.filter(({ endedMs }) => endedMs <= atMs);
        const unfinished = turns.filter((other) => other.begun.atMs <= atMs && other.endedMs > atMs);
        if (unfinished.length > rollout.maxUnavailable) {
          expect([serveWhileSettling, ended.length > 0]).toEqual([true, true]);
          reached.overlaps++;
        }
        if (rollout.intervalSeconds && rollout.maxUnavailable === 1 && ended.length > 0) {
          expect(atMs - Math.max(...ended.map(({ endedMs }) => endedMs))).toBeGreaterThanOrEqual(7000);
          reached.intervals++;
        }

        // A Pod is read live before it gets its request. After that, only a cache that keeps up can show a failover.
        const knownUntilMs = (faultRate === 0 ? atMs : turn.createdMs) - IN_FLIGHT_MS;
        const isSurprise = world.failoverTimesMs.some((timeMs) => timeMs > knownUntilMs && timeMs <= atMs);
        if (isSurprise || !primaries.includes(turn.pod)) continue;
        const others = chosen.filter((name) => !primaries.includes(name));
        expect(ended.map(({ pod }) => pod)).toEqual(expect.arrayContaining(others));
        reached.heldPrimaries++;
        reached.movedPrimaries += Number(!given.primaries.includes(turn.pod));
      }
    }
  });
  await fc.assert(property, {
    seed: SEED,
    numRuns: Math.ceil(RUNS),
    examples: [[PROMOTED_WHILE_WAITING], [OVERTAKEN_WHILE_WAITING]],
    endOnFailure: true,
  });
  // The plots must reach each case.
  expect(Object.entries(reached).filter(([, times]) => times === 0)).toEqual([]);
});
