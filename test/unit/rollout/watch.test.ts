import { describe, expect, test } from '@jest/globals';
import { ANNOTATION, LABEL } from '../../../src/api/names.ts';
import { symptomOf } from '../../../src/controller/rollout/symptom.ts';
import { runSpecOf } from '../../../src/domain/rollout.ts';
import { World } from './world.ts';

const CRASHED = { restartCount: 1 };
const UNREADY = { ready: false };
const DELETED = { metadata: { deletionTimestamp: 'now' } };

/** A run whose first Pod's request has succeeded. */
function afterFirstPod(size, spec) {
  const world = new World(size, spec);
  world.reconcile();
  world.finish(world.status.inHand[0]);
  world.reconcile();
  return world;
}

describe('a restarted Pod', () => {
  test('that exits again holds every stop at once, and ends the run after a live read', () => {
    const world = afterFirstPod(3);
    world.setPod('web-0', CRASHED);
    expect(world.group.doubt()).toBeDefined();
    expect(world.reconcile({ isPodLive: () => false })).toMatchObject({ toRead: [['web-0', 'uid-web-0']] });
    world.reconcile();
    expect(world.status).toMatchObject({ phase: 'Completed', succeeded: 0, failed: 1, failures: [{ pod: 'web-0' }] });
    expect(world.verdict.reason).toBe('ReplacementFailed');
  });

  test('counts once within maxFailures, however often it crashes', () => {
    const world = afterFirstPod(3, { maxFailures: 1 });
    for (const restartCount of [1, 2, 3]) {
      world.setPod('web-0', { restartCount });
      world.reconcile();
      for (const entry of world.status.inHand) world.finish(entry);
    }
    expect(world.status).toMatchObject({ phase: 'Completed', succeeded: 2, failed: 1 });
  });

  test.each([
    { name: 'fails if it stays so', event: (w) => (w.nowMs += 30_000), reason: 'PodNotRecovered', held: [] },
    { name: 'lets it go on if it recovers', event: (w) => w.setPod('web-0'), reason: 'Progressing', held: ['web-2'] },
  ])('that turns unready holds the run although there is room, and $name', ({ event, reason, held }) => {
    const world = afterFirstPod(3);
    world.setPod('web-0', UNREADY);
    world.edit({ maxUnavailable: 3 });
    world.finish(world.status.inHand[0]);
    expect(world.reconcile().recheckInMs).toBe(30_000);
    expect([world.held, world.verdict.message]).toEqual([[], 'Pod web-0 has turned unready since its restart']);
    event(world);
    world.reconcile();
    expect([world.verdict.reason, world.held]).toEqual([reason, held]);
  });

  test('that is unready keeps the run from succeeding', () => {
    const world = afterFirstPod(2);
    world.setPod('web-0', UNREADY);
    world.finish(world.status.inHand[0]);
    world.reconcile();
    expect(world.verdict).toMatchObject({ status: 'Unknown', reason: 'WaitingForAvailability' });
  });

  const stop = (restartCount) => ({
    metadata: { name: 'other', labels: { [LABEL.podUid]: 'uid-web-0' } },
    spec: { podName: 'web-0', containers: [{ name: 'app' }] },
    status: { stopReports: [{ name: 'app', phase: 'Stopping', restartCount }] },
  });
  const annotations = { [ANNOTATION.lastRestart]: JSON.stringify({ request: 'other', time: '2030-01-02' }) };
  test.each([
    { name: 'is deleted', event: (w) => w.setPod('web-0', { ...CRASHED, ...UNREADY, ...DELETED }) },
    { name: 'is replaced', event: (w) => w.setPod('web-0', { ...CRASHED, metadata: { uid: 'new' } }) },
    { name: 'another request has', event: (w) => (w.restarting.add('web-0'), w.setPod('web-0', CRASHED)) },
    { name: 'another request restarted', event: (w) => (w.group.onRequestEvent(stop(0)), w.setPod('web-0', CRASHED)) },
    { name: 'an earlier leader restarted', event: (w) => w.setPod('web-0', { ...CRASHED, metadata: { annotations } }) },
  ])('that $name has not failed', ({ event }) => {
    const world = afterFirstPod(3);
    event(world);
    world.reconcile();
    expect([world.status.failed, world.group.doubt()]).toEqual([0, undefined]);
  });

  test("is still watched after another request's restart", () => {
    const world = afterFirstPod(3);
    world.group.onRequestEvent(stop(0));
    world.setPod('web-0', { restartCount: 2 });
    world.reconcile();
    expect(world.status.failed).toBe(1);
  });
});

const exited = (exitCode) => ({ ready: false, state: { terminated: { exitCode } } });
test.each([
  { name: 'an exit with code 0', app: exited(0), reason: 'ReplacementFailed' },
  { name: "a Job's completion", app: exited(0), restartPolicy: 'OnFailure' },
  { name: 'an earlier instance in a lagging cache', app: { ...exited(0), restartCount: 0 } },
  { name: 'a neighbour that turns unready', proxy: UNREADY, reason: 'PodNotRecovered' },
  { name: 'a neighbour that was unready before', proxy: UNREADY, readyNeighbours: 0 },
  { name: 'a closed gate or a drain' },
])('the symptom of $name is $reason', ({ app, proxy, restartPolicy, readyNeighbours = 1, reason }) => {
  const running = { containerID: 'id', restartCount: 1, ready: true, state: { running: {} } };
  const containerStatuses = [
    { ...running, name: 'app', ...app },
    { ...running, name: 'proxy', ...proxy },
  ];
  const pod = {
    spec: { restartPolicy, containers: [{ name: 'app' }, { name: 'proxy' }] },
    status: { conditions: [{ type: 'Ready', status: 'False' }], containerStatuses },
  };
  expect(symptomOf({ instances: [{ name: 'app', restartCount: 1 }], readyNeighbours }, pod, [])?.reason).toBe(reason);
});

describe("a change's canary", () => {
  const cause = { type: 'ConfigChange' };

  test('that crashes fails the run before a second Pod has a request', () => {
    const world = afterFirstPod(3, { cause });
    expect(world.verdict).toMatchObject({ reason: 'WaitingForCanary', message: 'watching Pod web-0 for 60 s' });
    world.setPod('web-0', CRASHED);
    world.reconcile();
    expect([world.status.succeeded, world.status.failed, world.requests.size]).toEqual([0, 1, 1]);
  });

  test('holds up no Pod that is down already', () => {
    const world = afterFirstPod(3, { cause });
    world.setPod('web-2', UNREADY);
    world.reconcile();
    expect(world.held).toEqual(['web-0', 'web-2']);
  });

  test.each([
    { name: 'ends a run that only watches its last Pod', size: 1, reason: 'Recreated' },
    { name: 'does so for any container', size: 1, changed: 'other', reason: 'Recreated' },
    { name: 'supersedes a run that has Pods left', reason: 'Superseded' },
    { name: 'not for another container', changed: 'other', reason: 'WaitingForCanary' },
    { name: 'not a third time in a row', spec: { cause: { ...cause, supersededRuns: 2 } }, reason: 'WaitingForCanary' },
    { name: "nor a schedule's run", spec: { cause: { type: 'Schedule', changes: [] } }, reason: 'WaitingForCanary' },
  ])('and a newer change: $name', ({ size = 3, changed = 'app', spec, reason }) => {
    const world = afterFirstPod(size, { cause, ...spec });
    world.reconcile({ specFor: () => ({ ...runSpecOf(world.rollout), changedAgain: [changed] }) });
    expect([world.verdict.reason, world.requests.size]).toEqual([reason, 1]);
  });
});

test.each([
  { name: 'holds nothing up if the workload has its replicas', replicas: 2, held: ['web-0'] },
  { name: 'counts if the workload wants it', replicas: 3, held: [] },
  { name: 'counts if nobody knows what the workload wants', held: [] },
  { name: 'makes no room for an unready successor', replicas: 3, successor: UNREADY, held: [] },
  { name: 'holds nothing up once its successor is ready', replicas: 3, successor: {}, held: ['web-0'] },
])('a Pod that is being deleted $name', ({ replicas, successor, held }) => {
  const world = new World(2);
  world.replicas = replicas;
  world.setPod('leaving', DELETED);
  if (successor) world.setPod('new', successor);
  world.reconcile();
  expect(world.held).toEqual(held);
});
