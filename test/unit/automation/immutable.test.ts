// A kubelet keeps an immutable object for as long as any Pod on its node uses it.
import { expect, test } from '@jest/globals';
import { podAt, restart, timeAt, World } from './world.ts';

function create(world, seconds, v, immutable) {
  const source = world.put('ConfigMap web', { v }).written('ConfigMap web', seconds).sources.get('ConfigMap web');
  Object.assign(source, { immutable }).metadata.creationTimestamp = timeAt(seconds);
  return world;
}

function replaced(v, immutable, world = new World()) {
  create(world, -7200, '1', true).run(0);
  create(world, 10, v, immutable).run(10, 20);
  return world;
}

test.each([true, false])('no run starts for one that is made anew with immutable: %s, and no restart helps', (flag) => {
  const world = replaced('2', flag);
  restart(world.pods[0], 30);
  const { ready, progress } = world.trigger('1').run(31, 1000);
  expect([world.stale, world.rollouts, progress]).toEqual([['web-0/app ImmutableReplaced'], [], 'Idle']);
  expect(ready).toMatchObject({ reason: 'NeedsNewPod', message: expect.stringContaining('a new name') });
});

test('a new Pod gets the old content from a neighbour, even if that is gone before it starts', () => {
  const world = replaced('2', true);
  const [joining, elsewhere] = [podAt('joining', 30), podAt('elsewhere', 30, undefined, { nodeName: 'other' })];
  const { status } = joining;
  Object.assign(world, { otherPods: world.pods, pods: [Object.assign(joining, { status: {} }), elsewhere] }).run(30);
  joining.status = status;
  Object.assign(world, { otherPods: [] }).run(40);
  expect(world.stale).toEqual(['joining/app ImmutableReplaced']);
  expect(Object.assign(world, { pods: [podAt('alone', 50), elsewhere] }).run(50).current.status).toBe('True');
});

test('the same content is current, but a later change does not arrive', () => {
  const world = replaced('1', false);
  expect(world.stale).toEqual([]);
  world.put('ConfigMap web', { v: '2' }).run(100, 110);
  expect([world.stale, world.rollouts]).toEqual([['web-0/app ImmutableReplaced'], []]);
});

test.each([
  [-100, ['web-0/app ImmutableReplaced']],
  [-3600, []],
])('one that was created at second %i, before the automation, leaves %j', (seconds, stale) => {
  const world = create(new World(), seconds, '2', true);
  world.run(0);
  expect(world.stale).toEqual(stale);
});

test('a container that reads it through the API is restarted', async () => {
  const rollout = { targetRef: { kind: 'StatefulSet', name: 'web' }, containers: [{ name: 'app' }] };
  const onConfigChange = { also: [{ kind: 'ConfigMap', name: 'web' }] };
  const world = replaced('2', true, new World({ rollout, onConfigChange }, [{ name: 'app' }]));
  expect(await world.due()).toEqual(['web-0/app']);
});
