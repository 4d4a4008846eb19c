import { describe, expect, test } from '@jest/globals';
import { ANNOTATION } from '../../../src/api/names.ts';
import { isWholeRollout, trimRollout } from '../../../src/controller/cache/trim-others.ts';
import { isInRanges, valuesIn, withoutValue, withValue } from '../../../src/controller/rollout/ranges.ts';
import { newRun } from '../../../src/controller/rollout/status.ts';
import { isAwaitingResume, resumePatch } from '../../../src/domain/rollout.ts';
import { World } from './world.ts';
import * as fc from 'fast-check';

const last = { matchLabels: { role: 'primary' } };

/** Finishes the Pods being restarted, and returns those that are taken next. */
function step(world) {
  for (const entry of world.status.inHand) world.finish(entry);
  world.reconcile();
  return world.held;
}

describe('last', () => {
  test('a Pod that matches waits for all others, although there is room', () => {
    const world = new World(3, { last, maxUnavailable: 3 });
    world.promote('web-0');
    expect(step(world)).toEqual(['web-1', 'web-2']);
    world.finish(world.status.inHand[0]);
    world.reconcile();
    expect([world.held, step(world), step(world)]).toEqual([['web-2'], ['web-0'], []]);
    expect(world.verdict).toMatchObject({ status: 'True', message: 'restarted 3 Pods' });
  });

  test.each([2, 20])('of %i deferred Pods, one that no longer matches goes first', (size) => {
    const world = new World(size + 1, { last });
    const names = world.podList.map(([name]) => name);
    world.promote(...names.slice(0, -1));
    expect(step(world)).toEqual([names.at(-1)]);
    world.promote(...names.slice(0, -2));
    expect([step(world), step(world)]).toEqual([[names.at(-2)], ['web-0']]);
  });

  test('a Pod that is promoted before its request begins is held back, and gives its place to the next', () => {
    const world = new World(2, { last, pauseAfter: 1 });
    expect(step(world)).toEqual(['web-0']);
    world.promote('web-0');
    const promoted = world.pods.get({ namespace: 'shop', name: 'web-0' });
    expect(world.ledger.blockerOf(promoted, world.group).message).toContain('web-0 now matches spec.last');
    world.reconcile();
    expect(world.status).toMatchObject({ inHand: [{ pod: 'web-1' }], deferred: [[0, 0]] });
  });

  test("no Pod is started on the cache's word that it is not the primary", () => {
    const world = new World(2, { last });
    expect(world.reconcile({ isPodLive: () => false }).toRead).toEqual([['web-0', 'uid-web-0']]);
  });

  test('an unready Pod that matches is not taken out of turn, but is the first of those that match', () => {
    const world = new World(3, { last });
    world.promote('web-1', 'web-2');
    world.setPod('web-2', { ready: false });
    expect([step(world), world.verdict.reason]).toEqual([[], 'WaitingForAvailability']);
    world.pods.remove({ namespace: 'shop', name: 'web-0' });
    expect(step(world)).toEqual(['web-2']);
  });

  test('ranges hold exactly what was put in, and neighbours share one', async () => {
    const changes = fc.array(fc.tuple(fc.boolean(), fc.nat(12)), { maxLength: 40 });
    const property = fc.asyncProperty(changes, async (list) => {
      const model = new Set();
      let ranges;
      for (const [isAdded, value] of list) {
        model[isAdded ? 'add' : 'delete'](value);
        ranges = (isAdded ? withValue : withoutValue)(ranges, value);
      }
      expect([...valuesIn(ranges)]).toEqual([...model].sort((a, b) => a - b));
      expect(ranges?.length ?? 0).toBe([...model].filter((value) => !model.has(value - 1)).length);
    });
    await fc.assert(property, { seed: 1 });
  });
});

describe('pauseAfter', () => {
  test('skipped Pods do not count, the pause is no stall, and a resume lasts although its annotation goes', () => {
    const world = new World(5, { pauseAfter: 2, maxUnavailable: 4 });
    world.setPod('web-0', { container: 'other' });
    expect([step(world), resumePatch(world.rollout), step(world)]).toEqual([['web-1', 'web-2'], undefined, []]);
    world.nowMs += 3_600_000;
    world.budget = 0;
    world.reconcile();
    expect(world.verdict.reason).toBe('Paused');

    world.rollout.metadata.annotations = resumePatch(world.rollout).metadata.annotations;
    expect(world.reconcile().recheckInMs).toBe(600_000);
    world.rollout.metadata.annotations = undefined;
    world.reconcile();
    expect(world.verdict.reason).toBe('WaitingForBudget');
  });

  test("an earlier run's resume does not count", () => {
    const world = new World(2, { pauseAfter: 1 });
    world.rollout.metadata.annotations = { [ANNOTATION.resumedRun]: '1' };
    world.reconcile();
    world.rollout.status = newRun(world.rollout, 2, world.nowMs);
    expect([step(world), step(world), isAwaitingResume(world.rollout)]).toEqual([['web-0'], [], true]);
  });

  test('a run with nothing left ends instead of pausing', () => {
    const world = new World(2, { pauseAfter: 1 });
    world.setPod('web-1', { container: 'other' });
    expect([step(world), step(world), world.verdict.status]).toEqual([['web-0'], [], 'True']);
  });
});

describe('with serveWhileSettling', () => {
  const strategy = { serveWhileSettling: true };

  test.each([
    { name: 'holds up no other', held: ['web-1', 'web-2'] },
    { name: 'spends no budget', given: (w) => (w.budget = 1), held: ['web-1', 'web-2'] },
    { name: 'is not back while it is unready', pod: { ready: false } },
    { name: 'is not back by a cached Pod from before the stop', pod: { containerID: 'containerd://2' } },
    { name: 'holds up the Pod that goes last', spec: { last }, given: (w) => w.promote('web-2') },
    { name: 'counts towards pauseAfter', spec: { pauseAfter: 2 } },
    { name: 'holds up the next if there is an interval', given: (w) => w.edit({ intervalSeconds: 5 }) },
    { name: 'holds up the next while it is a canary', given: (w) => (w.status.inHand[0].canarySeconds = 5) },
    { name: 'holds up the next if the field is off', spec: { strategy: {} } },
  ])('after the first success, a settling Pod $name', ({ spec, given, pod, held = ['web-1'] }) => {
    const world = new World(3, { strategy, ...spec });
    step(world);
    step(world);
    given?.(world);
    world.nowMs += 60_000;
    world.settle(world.status.inHand[0], pod);
    world.reconcile();
    expect(world.held).toEqual(held);
  });

  test('the first Pod holds up the next until its verdict', () => {
    const world = new World(2, { strategy });
    step(world);
    world.settle(world.status.inHand[0]);
    world.reconcile();
    expect(world.held).toEqual(['web-0']);
  });
});

test('the interval comes between Pods only, and is no stall', () => {
  const world = new World(2, { intervalSeconds: 900 });
  expect([step(world), step(world), world.reconcile().recheckInMs]).toEqual([['web-0'], [], 900_000]);
  world.nowMs += 899_000;
  expect([step(world), world.verdict.message]).toEqual([[], 'waiting 900 s between Pods']);
  world.nowMs += 1000;
  expect([step(world), step(world), world.verdict.status]).toEqual([['web-1'], [], 'True']);
});

test('a blocked run whose interval is shortened gets the whole time before it stalls', () => {
  const world = new World(2, { intervalSeconds: 7200 });
  step(world);
  step(world);
  world.budget = 0;
  world.nowMs += 3_600_000;
  world.edit({ intervalSeconds: 1 });
  expect([world.reconcile().recheckInMs, world.verdict.reason]).toEqual([601_000, 'WaitingForBudget']);
  world.nowMs += 601_000;
  world.reconcile();
  expect(world.verdict.reason).toBe('DeadlineExceeded');
});

test('a run that an earlier release began goes on, and from then on an edit waits for the next run', () => {
  const world = new World(2, { selector: { matchLabels: { app: 'web' } }, strategy: { minStartedSeconds: 1 } });
  Object.assign(world.status, { containers: undefined, strategy: undefined, target: '<pending>' });
  step(world);
  world.edit({ containers: [{ name: 'other' }], strategy: { forceRecreate: true } });
  expect([step(world), world.status.target]).toEqual([['web-1'], 'app=web']);
  expect([...world.requests.values()].map(({ spec }) => spec.strategy)).toEqual(
    Array(2).fill({ minStartedSeconds: 1 }),
  );
});

test('the cache keeps little of a large rollout, and that has no containers to restart', () => {
  const long = Array(1000).fill('x'.repeat(250));
  const cause = { changes: [{ kind: 'Secret', name: 's', keys: long, everyContainer: true }] };
  const rollout = { metadata: {}, spec: { containers: [{ name: 'app' }], podNames: long, cause } };
  const trimmed = trimRollout(rollout);
  expect(JSON.stringify(trimmed).length).toBeLessThan(500);
  expect(trimmed.spec.containers).toBeUndefined();
  expect([rollout, trimmed].map(isWholeRollout)).toEqual([true, false]);
});

test('a look-up among 10,000 ranges reads only a few of them', () => {
  let reads = 0;
  const pairs = Array.from({ length: 10_000 }, (_, index) => [3 * index + 1, 3 * index + 2]);
  const ranges = new Proxy(pairs, { get: (target, key) => (reads++, target[key]) });
  const values = [0, 1, 2, 3, 15_000, 15_001, 29_997, 29_998, 29_999, 30_000];
  expect(values.filter((value) => isInRanges(ranges, value))).toEqual([1, 2, 15_001, 29_998, 29_999]);
  expect(reads / values.length).toBeLessThan(20);
  expect([isInRanges(undefined, 0), isInRanges([], 0)]).toEqual([false, false]);
});
