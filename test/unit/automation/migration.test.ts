// Each status here has the shape that release 0.2.0 stored. Its Pods carry no records, only `last-restart`.
import { expect, test } from '@jest/globals';
import { ANNOTATION, LABEL } from '../../../src/api/names.ts';
import { APP, podAt, restart, startAgain, timeAt, World } from './world.ts';

/** What that release computed for key v of ConfigMap default/web, by its value. */
const DIGESTS = { 1: 'XLtyQhaooutsVKXF', 2: 'HDRTLmaSDrtJUZg-' };
const CHANGES = [{ kind: 'ConfigMap', name: 'web', keys: ['v'] }];
const UNFINISHED = { unfinishedChanges: CHANGES, unfinishedSince: timeAt(100), lastChangeTime: timeAt(100) };
const FIRST_RUN = { runs: 1, lastRollout: 'web-1' };

/** Two Pods, whose ConfigMap was changed from 1 to 2 at second 100. */
function stored(status, source = {}, spec = {}) {
  const world = new World(spec).put('ConfigMap web', { v: '2' }).written('ConfigMap web', 100);
  world.pods.push(podAt('web-1', -3600));
  const known = { digests: { v: DIGESTS[2] }, resourceVersion: String(world.version), ...source };
  world.automation.status = {
    observedGeneration: 1,
    sources: [{ kind: 'ConfigMap', name: 'web', state: 'Followed', containers: ['app'], ...known }],
    conditions: [{ type: 'Ready', status: 'True', reason: 'Watching', message: '', lastTransitionTime: timeAt(0) }],
    ...status,
  };
  // A new leader has not seen the writes.
  world.sources.get('ConfigMap web').unreadWrites = 0;
  return Object.assign(world, { hmacKey: '' });
}

function withRun(world, cause = { changeTime: timeAt(100), changes: CHANGES }) {
  const labels = { [LABEL.automationUid]: 'uid', [LABEL.automationRun]: '1' };
  const spec = { ...world.automation.spec.rollout, containers: [{ name: 'app' }], cause };
  world.rollouts.push({ metadata: { name: 'web-1', namespace: 'default', labels }, spec });
  return world;
}

function restartedByRelease(pod, seconds) {
  pod.metadata.annotations[ANNOTATION.lastRestart] = JSON.stringify({ containers: ['app'], time: timeAt(seconds) });
  startAgain(pod, seconds + 1);
}

test('an idle automation whose run has succeeded restarts nothing, is current, and serves the next change', async () => {
  const world = withRun(stored({ ...FIRST_RUN, lastChangeTime: timeAt(100) })).complete(110, 'Recreated');
  for (const pod of world.pods) restartedByRelease(pod, 106);
  expect(world.run(1000, 1001, 2000)).toMatchObject({ progress: 'Idle', current: { status: 'True' } });
  expect([world.rollouts.length, world.events]).toEqual([1, []]);
  world.put('ConfigMap web', { v: '3' }).run(3000, 3005, 3006);
  expect([world.automation.status.runs, await world.due()]).toEqual([2, ['web-0/app', 'web-1/app']]);
});

test.each([
  { name: 'before the automation was made', seconds: -100 },
  { name: 'since, with the same content', seconds: 100 },
])('an idle one restarts nothing for a source that was written $name', ({ seconds }) => {
  const world = stored({}, { resourceVersion: '1' }).written('ConfigMap web', seconds);
  expect(world.run(1000, 1001, 2000)).toMatchObject({ progress: 'Idle', ready: { status: 'True' } });
  expect(world.rollouts).toEqual([]);
});

test('a change that is made during the upgrade gets its run', async () => {
  const world = stored({}, { digests: { v: DIGESTS[1] }, resourceVersion: '1' });
  world.run(200, 201);
  expect(await world.due()).toEqual(['web-0/app', 'web-1/app']);
});

test('a change that waits goes on waiting, and then reaches the Pods that are older than it', async () => {
  const waiting = { pendingSince: timeAt(100), lastChangeTime: timeAt(100), unsettledSince: timeAt(100) };
  const world = stored(waiting, { changedFrom: { v: DIGESTS[1] } }, { suspend: true });
  world.pods.push(podAt('later', 200));
  expect(world.run(1000, 1001)).toMatchObject({ progress: 'WaitingForResume', status: { pendingSince: timeAt(100) } });
  world.edit({ suspend: false }).run(2000);
  expect([world.reasons, await world.due()]).toEqual([['ConfigMap web (v) changed'], ['web-0/app', 'web-1/app']]);
});

test('a waiting change is kept if the target has no Pods during the upgrade', async () => {
  const world = stored({ pendingSince: timeAt(100), lastChangeTime: timeAt(100) }, { changedFrom: { v: DIGESTS[1] } });
  const { pods } = world;
  Object.assign(world, { pods: [] }).run(1000);
  Object.assign(world, { pods }).run(1010, 1011);
  expect(await world.due()).toEqual(['web-0/app', 'web-1/app']);
});

test.each([
  { name: 'had noted', status: { ...FIRST_RUN, ...UNFINISHED }, source: {} },
  {
    name: 'had not noted yet',
    status: { pendingSince: timeAt(100), lastChangeTime: timeAt(100) },
    source: { changedFrom: { v: DIGESTS[1] } },
  },
])(
  'a run under way that the release $name goes on with the Pods that it has not reached',
  async ({ status, source }) => {
    const world = withRun(stored(status, source));
    restartedByRelease(world.pods[0], 106);
    expect(world.plan(110).progress).toBe('Running');
    expect(await world.due()).toEqual(['web-1/app']);
    restart(world.pods[1], 111);
    expect(world.complete(115, 'Recreated').run(115, 1000).current.status).toBe('True');
    expect(world.rollouts).toHaveLength(1);
  },
);

test('such a run passes over no Pod if it comes to one before the automation is planned', async () => {
  const world = Object.assign(withRun(stored({ ...FIRST_RUN, ...UNFINISHED })), { seconds: 110 });
  restartedByRelease(world.pods[0], 106);
  expect(await world.due()).toEqual(['web-1/app']);
});

test.each(['ReplacementFailed', 'ConfigNotDelivered'])(
  'a run that failed with %s is not repeated by the upgrade, and a trigger goes on with it',
  async (reason) => {
    const world = withRun(stored({ ...FIRST_RUN, ...UNFINISHED })).fail(110, reason);
    if (reason === 'ReplacementFailed') restartedByRelease(world.pods[0], 106);
    expect(world.run(1000, 1001, 100_000).ready).toMatchObject({ status: 'False', reason: 'RunFailed' });
    expect([world.rollouts.length, world.stale.at(-1)]).toEqual([1, 'web-1/app RunFailed']);
    world.trigger('1').run(100_001, 100_002);
    expect(await world.due()).toContain('web-1/app');
  },
);

test('a change that waits behind a failed run still gets its own', async () => {
  const status = { ...FIRST_RUN, ...UNFINISHED, pendingSince: timeAt(200), lastChangeTime: timeAt(200) };
  const world = withRun(stored(status, { changedFrom: { v: DIGESTS[1] } })).fail(110);
  restartedByRelease(world.pods[0], 106);
  world.written('ConfigMap web', 200).run(202, 205, 206);
  expect([world.rollouts.length, await world.due()]).toEqual([2, ['web-0/app', 'web-1/app']]);
});

test('the Pods that a cancelled run left behind are shown, and not restarted', () => {
  const world = stored({ runs: 1, ...UNFINISHED });
  restartedByRelease(world.pods[0], 106);
  expect(world.run(1000, 1001, 100_000).ready).toMatchObject({ status: 'False', reason: 'RunCancelled' });
  expect([world.rollouts, world.stale]).toEqual([[], ['web-1/app RunCancelled']]);
});

test.each([
  { name: 'does not serve its last time again', upgradeAt: 3700, times: [3600] },
  { name: 'serves a time that came during the upgrade', upgradeAt: 7300, times: [3600, 7200] },
])('a schedule $name', ({ upgradeAt, times }) => {
  const rollout = { targetRef: { kind: 'StatefulSet', name: 'web' }, containers: APP.map(({ name }) => ({ name })) };
  const status = { ...FIRST_RUN, sources: undefined, lastScheduleTime: timeAt(3600), nextScheduleTime: timeAt(7200) };
  const world = stored(status, {}, { rollout, onConfigChange: undefined, schedule: { cron: '@hourly' } });
  withRun(world, { scheduleTime: timeAt(3600) }).complete(3610, 'Recreated');
  expect(world.run(upgradeAt, upgradeAt + 1, upgradeAt + 2).ready.status).toBe('True');
  expect(world.rollouts.map(({ spec }) => spec.cause.scheduleTime)).toEqual(times.map(timeAt));
});
