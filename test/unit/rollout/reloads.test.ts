import { expect, test } from '@jest/globals';
import { canarySecondsFor } from '../../../src/controller/rollout/canary.ts';
import { World } from './world.ts';

const RUNNING = { running: {} };

/** A run on four Pods, under a budget that allows nothing. */
function begun(spec) {
  const world = new World(4, { containers: [{ name: 'app', reload: {} }], ...spec });
  for (const [name] of world.podList) world.setPod(name, { state: RUNNING });
  world.budget = 0;
  world.reconcile();
  return world;
}

/** Returns the Pods that are in hand afterwards. */
function finishAll(world) {
  for (const entry of world.status.inHand) world.finish(entry);
  world.reconcile();
  return world.held;
}

test('one Pod goes first and then all the others, with no drain and whatever the budget', () => {
  const world = begun({ strategy: { unreadyGracePeriodSeconds: 5, skipBackOff: true } });
  expect([world.held, [...world.requests.values()][0].spec.strategy]).toEqual([
    ['web-0'],
    { requireCurrentConfig: true },
  ]);
  expect([finishAll(world), finishAll(world)]).toEqual([['web-1', 'web-2', 'web-3'], []]);
  expect(world.verdict).toMatchObject({ status: 'True', reason: 'Reloaded', message: 'reloaded 4 Pods' });
});

test('until one has succeeded they go one at a time, whatever maxUnavailable and maxFailures say', () => {
  const world = begun({ maxUnavailable: 4, maxFailures: 2 });
  world.finish(world.status.inHand[0], 'ReloadFailed');
  world.reconcile();
  expect(world.held).toEqual(['web-1']);
});

test.each([
  { spec: { intervalSeconds: 30 }, after: ['web-1'] },
  { spec: { canarySeconds: 30 }, after: ['web-1', 'web-2', 'web-3'] },
])('$spec holds the others back', ({ spec, after }) => {
  const world = begun(spec);
  expect(finishAll(world)).not.toContain('web-1');
  world.nowMs += 31_000;
  world.reconcile();
  expect(world.held).toEqual(after);
});

test.each([
  [{}, 10, 23],
  [{ periodSeconds: 5, failureThreshold: 2 }, 10, 3],
  [{ periodSeconds: 300 }, 10, 50],
  [{ periodSeconds: 1, timeoutSeconds: 5 }, 10, undefined],
  [undefined, 10, undefined],
  [{}, 0, undefined],
])(
  'with the probe %j and %i s to settle, the first Pod is watched for a further %s s',
  (readinessProbe, minStartedSeconds, seconds) => {
    const spec = { containers: [{ name: 'app', reload: {} }], strategy: { minStartedSeconds } };
    expect(canarySecondsFor(spec, { spec: { containers: [{ name: 'app', readinessProbe }] } }, spec)).toBe(seconds);
  },
);

test('a container that is not running is skipped, even by a forced run', () => {
  const world = begun({ strategy: { forceRecreate: true } });
  world.setPod('web-2', { state: { waiting: {} } });
  expect([finishAll(world), finishAll(world)]).toEqual([['web-1', 'web-3'], []]);
  expect(world.verdict.message).toBe('reloaded 3 Pods, skipped 1');
});
