// What follows a run that did not leave everything current and well.
import { expect, test } from '@jest/globals';
import { changed, podAt, restart, startAgain, timeAt, World } from './world.ts';

/** Its run over two Pods began at second 15. */
function running(spec?) {
  const world = changed(spec, 2);
  world.run(15, 15);
  return world;
}

/** Follows the plans' own timers until the next run is made, and returns that second. */
function untilNextRun(world, from) {
  let seconds = from;
  for (let turn = 0; turn < 20; turn++) {
    const { toCreate, recheckInMs } = world.plan(seconds);
    if (toCreate) return seconds;
    if (recheckInMs === undefined) break;
    seconds += recheckInMs / 1000;
  }
  return undefined;
}

test.each([
  ['ReplacementFailed', 'fix the configuration'],
  ['DeadlineExceeded', 'waited for other Pods'],
  ['PodNotRecovered', 'preStop hook'],
  ['NotRestarted', 'kubectl delete --namespace default pod/web-0'],
  ['ConfigMissing', 'restore the source'],
  ['ConfigNotDelivered', "the node's kubelet"],
  ['DaemonUnavailable', "the node's daemon: kubectl crr doctor --namespace default web-0"],
  ['StopFailed', "the node's runtime"],
  ['Refused', 'meet the policy'],
])('the remedy for %s has "%s"', (reason, remedy) => {
  const { ready } = running().fail(20, reason).run(20);
  expect(ready).toMatchObject({ reason: 'RunFailed', message: expect.stringContaining(remedy) });
  expect(ready.message).toContain('kubectl crr trigger --namespace default crra/web');
  expect(ready.message.includes('fix the configuration')).toBe(
    /ReplacementFailed|DeadlineExceeded|PodNotRecovered/.test(reason),
  );
});

test('Current is as specific about the remedy as Ready', () => {
  expect(running().fail(20, 'StopFailed').run(20).current.message).not.toContain('remove the cause');
});

test('a run that harmed no Pod is tried again, after a wait that doubles up to an hour', () => {
  const world = running();
  const waits = [];
  for (let seconds = 20; waits.length < 11;) {
    expect(world.fail(seconds, 'DaemonUnavailable').run(seconds).progress).toBe('WaitingToRetry');
    const next = untilNextRun(world, seconds);
    waits.push(next - seconds);
    world.run(next);
    seconds = next + 1;
  }
  expect(waits).toEqual([10, 20, 40, 80, 160, 320, 640, 1280, 2560, 3600, 3600]);
});

test('a new change does not wait for the retry, and starts the waits afresh', () => {
  const world = running();
  world.fail(20, 'StopFailed').run(20, 30, 30);
  world.fail(31, 'StopFailed').run(31);
  expect(untilNextRun(world.put('ConfigMap web', { v: '3' }), 32)).toBe(37);
  world.run(37);
  expect(untilNextRun(world.fail(40, 'StopFailed'), 40)).toBe(50);
});

test.each(['ReplacementFailed', 'NotRestarted', 'PodNotRecovered', 'DeadlineExceeded'])(
  'a run that failed with %s may have harmed a Pod, and is not tried again',
  (reason) => {
    const world = running().fail(20, reason);
    expect([untilNextRun(world, 20), world.run(100_000).toCreate]).toEqual([undefined, undefined]);
  },
);

test('a cancelled run leaves its containers stale until a trigger', async () => {
  const world = Object.assign(running(), { rollouts: [] });
  restart(world.pods[0], 16);
  expect(world.run(20, 100_000)).toMatchObject({ ready: { reason: 'RunCancelled' }, current: { status: 'False' } });
  expect([world.stale, world.rollouts]).toEqual([['web-1/app RunCancelled'], []]);
  world.trigger('1').run(100_001, 100_001, 100_002);
  expect(await world.due()).toEqual(['web-1/app']);
  expect(world.end(100_003).run(100_003)).toMatchObject({ ready: { status: 'True' }, current: { status: 'True' } });
});

test('taking a bad change back restarts only the Pod that got it', async () => {
  const world = running();
  restart(world.pods[0], 16);
  world.fail(20).run(20);
  world.put('ConfigMap web', { v: '1' }).run(100, 105);
  expect(await world.due()).toEqual(['web-0/app']);
});

const SCHEDULED = {
  rollout: { targetRef: { kind: 'StatefulSet', name: 'web' }, containers: [{ name: 'app' }] },
  schedule: { cron: '@hourly' },
};

test('a scheduled run does not clear a change in a Pod that it passed over', () => {
  const world = running(SCHEDULED);
  world.fail(20, 'DeadlineExceeded').run(20, 3600, 3600);
  expect(world.rollouts.at(-1).spec.cause.type).toBe('Schedule');
  restart(world.pods[0], 3601);
  expect(world.complete(3610, 'Recreated').run(3610).current.status).toBe('False');
  expect(world.stale).toEqual(['web-1/app RunFailed']);
});

test('nor does it clear one by restarting a container on files that its request found outdated', () => {
  const containers = [{ name: 'app', volumeMounts: [{ name: 'files', mountPath: '/files' }] }];
  const world = new World(SCHEDULED, containers, { volumes: [{ name: 'files', configMap: { name: 'web' } }] });
  world.run(0);
  world.put('ConfigMap web', { v: '2' }).run(3500, 3505, 3505);
  world.fail(3599, 'DeadlineExceeded').run(3599, 3600, 3600);
  world.requests.push({
    metadata: { creationTimestamp: timeAt(3600) },
    spec: { containers: [{ name: 'app' }] },
    status: {
      startTime: timeAt(3600),
      containerRecreateStates: [{ name: 'app', isKilled: true, previousRestartCount: 0 }],
      conditions: [{ type: 'ConfigCurrent', status: 'False' }],
    },
  });
  startAgain(world.pods[0], 3700);
  expect(world.complete(3710, 'Recreated').run(3710).current.status).toBe('False');
});

test('a trigger waits for neither the quiet time nor the window, and gives one run', () => {
  const world = changed({ window: { cron: '0 3 * * *', durationSeconds: 60 } });
  world.trigger('1').run(11, 11, 12);
  expect(world.reasons).toEqual(['it was triggered by hand; ConfigMap web (v) changed']);
  world.fail(20).run(20, 100);
  expect(world.rollouts).toHaveLength(1);
});

test('a trigger with nothing stale restarts nothing, and does not hurry a later change', () => {
  const world = new World();
  world.run(0);
  world.trigger('1').run(1, 2);
  expect([world.put('ConfigMap web', { v: '2' }).run(100, 101).progress, world.rollouts]).toEqual(['Settling', []]);
});

test('a container that is older than its source is restarted by a trigger, but not by one that came with the object', () => {
  const world = new World().written('ConfigMap web', -100).trigger('from a backup');
  expect(world.run(0, 100)).toMatchObject({ ready: { status: 'True' }, current: { status: 'Unknown' } });
  expect([world.stale, world.rollouts]).toEqual([['web-0/app OlderThanSource'], []]);
  world.trigger('1').run(200, 200, 201);
  expect(world.end(210).run(210).current.status).toBe('True');
});

test('a trigger starts nothing while the automation is suspended', () => {
  const world = changed({ suspend: true }).trigger('1');
  expect([world.run(20, 21).progress, world.rollouts]).toEqual(['WaitingForResume', []]);
});

test('a program that writes its own source is slowed down ever more, until somebody else writes it', () => {
  const world = running();
  const turns = [];
  let seconds = 20;
  while (turns.length < 6) {
    world.end(seconds).put('ConfigMap web', { v: `own ${seconds}` });
    const { reason } = world.run(seconds, seconds).ready;
    const next = untilNextRun(world, seconds);
    turns.push(`${next - seconds} ${reason}`);
    world.run(next);
    seconds = next + 5;
  }
  expect(turns).toEqual(['5 Watching', '5 Watching', ...[60, 120, 240, 480].map((wait) => `${wait} RestartLoop`)]);
  expect(world.end(seconds).put('ConfigMap web', { v: 'own' }).run(seconds).ready.message).toContain('ignore');
  world.put('ConfigMap web', { v: 'by hand' });
  expect([untilNextRun(world, seconds + 100), world.run(seconds + 105).ready.reason]).toEqual([
    seconds + 105,
    'Watching',
  ]);
});

test('changes that come long after each run are no loop', () => {
  const world = running();
  for (let seconds = 20; seconds < 400; seconds += 70) {
    world.end(seconds).run(seconds);
    expect(untilNextRun(world.put('ConfigMap web', { v: String(seconds) }), seconds + 60)).toBe(seconds + 65);
    expect(world.run(seconds + 65).ready.reason).toBe('Watching');
  }
});

test.each([
  { name: 'within ten minutes of its run is reported', seconds: 600, reason: 'ContainersFailing' },
  { name: 'later is not put down to the run', seconds: 621, reason: 'Watching' },
])('a crash $name', ({ seconds, reason }) => {
  const world = running().end(20);
  expect(world.run(20).ready.reason).toBe('Watching');
  startAgain(world.pods[1], seconds, 'app', 3);
  expect([world.run(seconds).ready.reason, world.rollouts.length]).toEqual([reason, 1]);
});

test('a crash is named, and stands until the container has run for ten minutes', () => {
  const world = running().end(20);
  const [status] = world.pods[1].status.containerStatuses;
  status.state = { waiting: { reason: 'CrashLoopBackOff' } };
  status.lastState = { terminated: { exitCode: 3, finishedAt: timeAt(100) } };
  expect(world.run(100).ready.message).toMatch(
    /^container app of Pod web-1 exited with code 3 .*fix the configuration/,
  );
  expect(world.automation.status.failing).toMatchObject({ pod: 'web-1', container: 'app', exitCode: 3 });
  for (const seconds of [400, 700, 1000]) {
    startAgain(world.pods[1], seconds, 'app', 3);
    expect(world.run(seconds)).toMatchObject({ ready: { reason: 'ContainersFailing' }, recheckInMs: 600_000 });
  }
  expect(world.run(1600).ready.reason).toBe('Watching');
});

test('a crash in a Pod that the run did not restart is not put down to it', () => {
  const world = running().end(20);
  world.pods.push(podAt('new', 30));
  startAgain(world.pods[2], 40, 'app', 3);
  expect(world.run(40).ready.reason).toBe('Watching');
});

test.each([
  ['a Pod has been ready on it', (world) => (world.pods = [podAt('ready', 1000)])],
  ['it changes', (world) => world.put('ConfigMap web', { v: '3' })],
])('a failure outlasts its Pods while the new ones fail on the same content, until %s', (_, act) => {
  const world = running().fail(20);
  world.run(20);
  world.pods = [podAt('new', 30)];
  world.pods[0].status.conditions[0].status = 'False';
  expect(world.run(30, 1000).ready).toMatchObject({ reason: 'RunFailed', message: expect.stringContaining('pod/new') });
  act(world);
  expect(world.run(1010).ready.reason).toBe('Watching');
  world.pods[0].status.conditions[0].status = 'False';
  expect(world.run(1011).ready.reason).toBe('Watching');
});
