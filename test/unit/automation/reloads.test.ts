import { expect, test } from '@jest/globals';
import { ANNOTATION } from '../../../src/api/names.ts';
import { startAgain, timeAt, variable, World } from './world.ts';

const volumes = [{ name: 'web', configMap: { name: 'web' } }];
const folder = { name: 'app', volumeMounts: [{ name: 'web', mountPath: '/web' }] };
const subPath = { name: 'app', volumeMounts: [{ name: 'web', mountPath: '/v', subPath: 'v' }] };
const targetRef = { kind: 'StatefulSet', name: 'web' };
const HUP = [{ name: 'app', reload: { signal: 'SIGHUP' } }];

function following({ way = 'SIGHUP', containers = [folder], runtime = 'containerd', spec = {} } = {}) {
  const world = new World(spec, containers, { volumes });
  world.pods[0].metadata.annotations['reload.crr-operator.dev/app'] = way;
  world.pods[0].status.containerStatuses[0].containerID = `${runtime}://0`;
  world.run(0);
  return world;
}

/** The latest run sends its reload at this second, and has its verdict ten seconds later. */
function reload(world, seconds, isDone = true) {
  const checks = { 'app/reload': { time: timeAt(seconds), isDone } };
  world.pods[0].metadata.annotations[ANNOTATION.configChecked] = JSON.stringify(checks);
  const rollout = world.rollouts.at(-1);
  world.run(seconds);
  if (isDone) world.complete(seconds + 10, 'Recreated', { succeeded: 1, reloads: true }, rollout);
  else world.fail(seconds + 10, 'ReloadFailed');
  return world;
}

const crash = ({ pods: [{ status }] }) => (status.containerStatuses[0].state = { waiting: {} });

const unreadySince =
  (seconds) =>
  ({ pods: [{ status }] }) => {
    status.containerStatuses[0].ready = false;
    status.conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: timeAt(seconds) }];
  };

test.each(
  [
    ['a key in a folder', {}, undefined],
    [
      'a signal that only the automation names',
      { way: '', spec: { rollout: { targetRef, containers: HUP } } },
      undefined,
    ],
    ['a command on CRI-O', { way: '["reload"]', runtime: 'cri-o' }, undefined],
    ['a folder, beside a variable of another key', { containers: [{ ...folder, env: [variable('web', 'e', true)] }] }],
    ['a key that is a variable too', { containers: [{ ...folder, env: [variable('web', 'v')] }] }, 'NotInFolder'],
    ['a subPath', { containers: [subPath] }, 'NotInFolder'],
    ['a signal on CRI-O', { runtime: 'cri-o' }, 'NoSignals'],
    ['nothing declared', { way: '' }, 'NotDeclared'],
    ['a container that has turned unready', { act: unreadySince(5) }, undefined],
    ['a container that has never been ready', { act: unreadySince(-3601) }, 'NotRunning'],
    ['a container that is down', { act: crash }, 'NotRunning'],
  ].map(([name, options, why]) => ({ name, options, why })),
)('with $name, the cause of a restart is $why', async ({ options, why }) => {
  const world = following(options);
  options.act?.(world);
  const { spec } = world.put('ConfigMap web', { v: '2' }).run(10, 15).toCreate;
  expect([spec.cause.whyRestart, 'reload' in spec.containers[0], await world.due()]).toEqual([
    why,
    !why,
    ['web-0/app'],
  ]);
});

test('a reload run passes over a container that has gone down since', async () => {
  const world = following().put('ConfigMap web', { v: '2' });
  world.run(10, 15);
  crash(world);
  expect(await world.due()).toEqual([]);
});

test.each([[[{ name: 'app' }]], [HUP]])('a schedule does what its containers say: %j', (containers) => {
  const world = following({ spec: { rollout: { targetRef, containers }, schedule: { cron: '* * * * *' } } });
  expect(world.run(60).toCreate.spec.containers).toEqual(containers);
});

test('a reload by hand serves the folder, and never the variable', () => {
  const world = following({ containers: [{ ...folder, env: [variable('web', 'e', true)] }], spec: { suspend: true } });
  const byHand = (seconds) => {
    const checks = { 'app/reload': { time: timeAt(seconds), isDone: true } };
    world.pods[0].metadata.annotations[ANNOTATION.configChecked] = JSON.stringify(checks);
    world.run(seconds + 1);
    return world.stale;
  };
  world.put('ConfigMap web', { v: '2' }).run(10);
  expect(byHand(20)).toEqual([]);
  world.put('ConfigMap web', { v: '2', e: '1' }).run(30);
  expect(byHand(40)).toEqual(['web-0/app Pending']);
});

test('a failed reload is not repeated, and taking the change back reloads again', () => {
  const world = following().put('ConfigMap web', { v: '2' });
  world.run(10, 15);
  expect([reload(world, 16, false).run(30, 4000).ready.reason, world.stale, world.rollouts.length]).toEqual([
    'RunFailed',
    ['web-0/app RunFailed'],
    1,
  ]);
  expect(world.put('ConfigMap web', { v: '1' }).run(4010, 4015).toCreate.spec.containers[0].reload).toEqual({});
});

test('a trigger takes both of its runs past a closed window', () => {
  const containers = [folder, { name: 'other', env: [variable('web', 'v')] }];
  const world = following({ containers, spec: { window: { cron: '0 12 * * *', durationSeconds: 60 } } });
  world.put('ConfigMap web', { v: '2' }).run(10);
  expect(world.trigger('now').run(20).toCreate.spec.containers).toEqual([{ name: 'app', reload: {} }]);
  expect(reload(world, 21).run(31).toCreate.spec.containers).toEqual([{ name: 'other' }]);
});

test('a crash soon after a reload is reported', () => {
  const world = following().put('ConfigMap web', { v: '2' });
  world.run(10, 15);
  expect(reload(world, 16).run(26).ready.reason).toBe('Watching');
  startAgain(world.pods[0], 60, 'app', 3);
  expect(world.run(60).ready).toMatchObject({
    reason: 'ContainersFailing',
    message: expect.stringContaining('reloaded'),
  });
});

/** Plays twenty minutes in which the source changes whenever `isWritten` says so. */
function play(isWritten) {
  const world = following().put('ConfigMap web', { v: 'first' });
  const [starts, reasons] = [[], new Set()];
  for (let seconds = 10; seconds < 1200; seconds++) {
    if (isWritten(seconds, starts.at(-1))) world.put('ConfigMap web', { v: String(seconds) });
    if (seconds === starts.at(-1) + 10) {
      const checks = { 'app/reload': { time: timeAt(starts.at(-1)), isDone: true } };
      world.pods[0].metadata.annotations[ANNOTATION.configChecked] = JSON.stringify(checks);
      world.complete(seconds, 'Recreated', { succeeded: 1, reloads: true });
    }
    const { toCreate, ready } = world.run(seconds);
    if (toCreate) starts.push(seconds);
    reasons.add(ready.reason);
  }
  return { gaps: starts.slice(1).map((start, index) => start - starts[index]), reasons: [...reasons] };
}

test.each([12, 20, 30])('a source that others write every %d s is no loop', (period) => {
  const { gaps, reasons } = play((seconds) => seconds % period === 0);
  expect([reasons, Math.max(...gaps) <= 30 + period]).toEqual([['Watching'], true]);
});

test('a program that writes its source on each reload is slowed, and reported', () => {
  const { gaps, reasons } = play((seconds, start) => seconds === start + 2);
  expect([gaps, reasons]).toEqual([
    [...Array(9).fill(10), 70, 130, 250, 490],
    ['Watching', 'RestartLoop'],
  ]);
});
