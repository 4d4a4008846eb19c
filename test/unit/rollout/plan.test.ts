import { describe, expect, test } from '@jest/globals';
import { isRunDue } from '../../../src/controller/rollout/status.ts';
import { World } from './world.ts';

const NOT_READY = { ready: false };

describe('which Pods are taken', () => {
  test.each([
    { name: 'one by default', held: [0] },
    { name: 'a percentage, rounded down', spec: { maxUnavailable: '70%' }, held: [0, 1] },
    { name: 'at least one', spec: { maxUnavailable: '1%' }, held: [0] },
    { name: 'none while paused', spec: { paused: true }, held: [], reason: 'Paused' },
    { name: 'as many as the budget allows', spec: { maxUnavailable: 4 }, given: (w) => (w.budget = 2), held: [0, 1] },
    { name: 'none on a spent budget', given: (w) => (w.budget = 0), held: [], reason: 'WaitingForBudget' },
    {
      name: 'an unready one on a spent budget',
      given: (w) => ((w.budget = 0), w.setPod('web-0', NOT_READY)),
      held: [0],
    },
    { name: 'one that has turned unready, out of turn', given: (w) => w.setPod('web-2', NOT_READY), held: [2] },
    {
      name: 'none while a new Pod is unready',
      given: (w) => w.setPod('new', NOT_READY),
      held: [],
      reason: 'WaitingForAvailability',
    },
    {
      name: "none while another rollout's Pod has the last place",
      given: (w) => (w.restarting.add('web-3'), w.setPod('web-3')),
      held: [],
      reason: 'WaitingForAvailability',
    },
    {
      name: 'not one that another request has, even if its container shows no ID',
      given: (w) => (w.restarting.add('web-0'), w.setPod('web-0', { ...NOT_READY, started: false })),
      held: [],
      reason: 'WaitingForAvailability',
    },
  ])('$name', ({ spec, given, held, reason = 'Progressing' }) => {
    const world = new World(4, spec);
    given?.(world);
    world.reconcile();
    expect(world.held).toEqual(held.map((place) => `web-${place}`));
    expect(world.status.skipped).toBe(0);
    expect(world.verdict).toMatchObject({ status: 'Unknown', reason });
  });

  test.each([
    { name: 'lacks the container', pod: { container: 'other' } },
    { name: 'has not started it', pod: { started: false } },
    { name: 'is not scheduled', pod: { spec: { nodeName: undefined } } },
    { name: 'is being deleted', pod: { metadata: { deletionTimestamp: 'now' } } },
  ])('a Pod that $name is skipped', ({ pod }) => {
    const world = new World(1);
    world.setPod('web-0', pod);
    world.reconcile();
    expect(world.verdict).toMatchObject({ status: 'True', message: 'restarted 0 Pods, skipped 1' });
  });

  test('a Pod is not skipped on the word of the cache alone', () => {
    const world = new World(1);
    world.setPod('web-0', { started: false });
    expect(world.reconcile({ isPodLive: () => false })).toMatchObject({
      toRead: [['web-0', 'uid-web-0']],
      status: { skipped: 0 },
    });
  });

  test('a request that waits for room does not keep out the unready Pod that it waits for', () => {
    const world = new World(3);
    world.reconcile();
    world.setPod('web-2', NOT_READY);
    const [proposed] = world.requests.values();
    proposed.status = { conditions: [{ type: 'Succeeded', status: 'Unknown', reason: 'WaitingForRollout' }] };
    world.reconcile();
    expect(world.held).toEqual(['web-0', 'web-2']);
  });

  test('a request whose creation got no answer is not listed until it does', () => {
    const world = new World(1);
    world.reconcile({ isUnanswered: true });
    expect(world.held).toEqual([]);
    expect(world.verdict.message).toContain('cannot create the request for Pod web-0 yet');
    world.reconcile();
    expect([world.held, world.requests.size]).toEqual([['web-0'], 1]);
  });

  test.each([
    { gates: undefined, strategy: {}, drain: undefined },
    { gates: [{ conditionType: 'KruisePodReady' }], strategy: {}, drain: 5 },
    { gates: [{ conditionType: 'KruisePodReady' }], strategy: { unreadyGracePeriodSeconds: 0 }, drain: 0 },
  ])('with gates $gates and strategy $strategy the drain is $drain', ({ gates, strategy, drain }) => {
    const world = new World(1, { strategy });
    world.setPod('web-0', { spec: { readinessGates: gates } });
    world.reconcile();
    expect([...world.requests.values()][0].spec.strategy.unreadyGracePeriodSeconds).toBe(drain);
  });
});

describe('a canary', () => {
  const hooked = { name: 'app', lifecycle: { preStop: { sleep: { seconds: 1 } } } };
  const probed = (readinessProbe) => ({ name: 'proxy', readinessProbe });
  function started(containers, spec) {
    const world = new World(2, spec);
    for (const [name] of world.podList) world.setPod(name, { spec: { containers } });
    world.reconcile();
    return world;
  }

  test.each([
    ['as long as the probe needs', [hooked, probed({ periodSeconds: 4 })], {}, 16],
    ['less the time that its request has watched', [hooked, probed({})], { strategy: { minStartedSeconds: 10 } }, 24],
    ['not if its request watches for longer', [hooked, probed({})], { strategy: { minStartedSeconds: 60 } }, undefined],
    [
      'also then, if it would give up its place meanwhile',
      [hooked, probed({})],
      { strategy: { minStartedSeconds: 60, serveWhileSettling: true } },
      1,
    ],
    ['for at most 60 s', [hooked, probed({ periodSeconds: 300 })], {}, 60],
    ['for 60 s in a run for a change', [{ name: 'app' }], { cause: { type: 'ConfigChange' } }, 60],
    ['also in one that release 0.2.0 stored', [{ name: 'app' }], { cause: { changes: [] } }, 60],
    ['also if a schedule brings the change', [{ name: 'app' }], { cause: { type: 'Schedule', changes: [] } }, 60],
    ['not for a schedule alone', [{ name: 'app' }], { cause: { type: 'Schedule' } }, undefined],
    ['not for a change if that is turned off', [{ name: 'app' }], { cause: {}, canarySeconds: 0 }, undefined],
    ['as long as asked', [{ name: 'app' }], { canarySeconds: 300 }, 300],
    ['not if that is turned off', [hooked, probed({})], { canarySeconds: 0 }, undefined],
    ['not if the hook is skipped', [hooked, probed({})], { strategy: { terminationGracePeriodSeconds: 0 } }, undefined],
    ['not without a hook', [{ name: 'app' }, probed({})], {}, undefined],
    ["not for the hooked container's own probe", [{ ...hooked, readinessProbe: {} }], {}, undefined],
  ])('is watched %s', (_, containers, spec, seconds) => {
    expect(started(containers, spec).status.inHand[0].canarySeconds).toBe(seconds);
  });

  test('holds the next Pod back until it has passed, and that one is no canary', () => {
    const world = started([{ name: 'app' }], { canarySeconds: 30 });
    world.finish(world.status.inHand[0]);
    expect([world.reconcile().recheckInMs, world.held]).toEqual([30_000, ['web-0']]);
    world.nowMs += 30_000;
    expect(world.reconcile({ isPodLive: () => false }).toRead).toEqual([['web-0', 'uid-web-0']]);
    world.reconcile();
    expect(world.status).toMatchObject({ succeeded: 1, inHand: [{ pod: 'web-1', canarySeconds: undefined }] });
  });
});

describe('how a run ends', () => {
  test.each([
    { reason: 'ReplacementFailed', event: (w, entry) => w.finish(entry, 'ReplacementFailed') },
    { reason: 'RequestDeleted', event: (w, entry) => w.requests.delete(entry.request) },
    { reason: 'Refused', event: (w, entry) => (w.finish(entry), w.refused.add('web-1')) },
    { reason: 'DeadlineExceeded', spec: { activeDeadlineSeconds: 5 }, event: (w) => (w.nowMs += 5000) },
    { reason: 'Uninstalled', facts: { isUninstalling: true } },
    { reason: 'RosterLost', facts: { run: undefined } },
  ])('$reason spares the other Pods', ({ reason, spec, event, facts }) => {
    const world = new World(3, spec);
    world.reconcile();
    event?.(world, world.status.inHand[0]);
    world.reconcile(facts);
    expect(world.verdict).toMatchObject({ status: 'False', reason });
    expect([world.status.phase, world.requests.size <= 1]).toEqual(['Completed', true]);
  });

  test('a failure within maxFailures lets it go on, and still makes the verdict False', () => {
    const world = new World(2, { maxFailures: 1 });
    for (const reason of ['StopFailed', 'Recreated']) {
      world.reconcile();
      world.finish(world.status.inHand[0], reason);
    }
    world.reconcile();
    expect(world.status).toMatchObject({
      succeeded: 1,
      failed: 1,
      message: expect.stringMatching(/^Pod web-0: cause/),
    });
    expect(world.verdict).toMatchObject({ status: 'False', reason: 'StopFailed' });
  });

  test('it gives up after stallSeconds, not counting a pause', () => {
    const world = new World(1, { paused: true });
    world.budget = 0;
    world.nowMs += 3_600_000;
    world.reconcile();
    world.edit({ paused: false });
    expect(world.reconcile().recheckInMs).toBe(600_000);
    world.nowMs += 600_000;
    world.reconcile();
    expect(world.verdict).toMatchObject({ reason: 'DeadlineExceeded', message: expect.stringContaining('Budget web') });
  });

  test('its verdict does not answer a generation that asks for the next run', () => {
    const world = new World(2, { activeDeadlineSeconds: 5 });
    world.reconcile();
    world.edit({ trigger: 'again' });
    world.nowMs += 5000;
    world.reconcile();
    expect(world.verdict).toMatchObject({ status: 'False', observedGeneration: 1 });
  });

  test('a new trigger ends it as Superseded, with its failures, once its Pods are done', () => {
    const world = new World(3, { maxFailures: 1 });
    world.reconcile();
    world.edit({ trigger: 'again' });
    world.reconcile();
    expect([world.verdict.status, isRunDue(world.rollout)]).toEqual(['Unknown', false]);
    world.finish(world.status.inHand[0], 'StopFailed');
    world.reconcile();
    expect(world.verdict).toMatchObject({
      reason: 'Superseded',
      observedGeneration: 1,
      message: expect.stringContaining('after 0 of 3 Pods; Pod web-0: cause'),
    });
    expect(isRunDue(world.rollout)).toBe(true);
  });

  test('it also stalls while its only request waits for room', () => {
    const world = new World(2);
    world.reconcile();
    const [proposed] = world.requests.values();
    proposed.status = {
      conditions: [{ type: 'Succeeded', status: 'Unknown', reason: 'WaitingForBudget', message: 'no room' }],
    };
    world.nowMs += 600_000;
    world.reconcile();
    expect(world.verdict).toMatchObject({ reason: 'DeadlineExceeded', message: expect.stringContaining('no room') });
  });

  test('it expires after its TTL, unless another run is due', () => {
    const world = new World(0, { ttlSecondsAfterFinished: 60 });
    world.reconcile();
    expect(world.reconcile()).toMatchObject({ isExpired: false, recheckInMs: 60_000 });
    world.nowMs += 60_000;
    expect(world.reconcile().isExpired).toBe(true);
    world.edit({ trigger: 'again' });
    expect(world.reconcile().isExpired).toBe(false);
  });
});
