import { expect, test } from '@jest/globals';
import { podCompactor } from '../../../src/controller/cache/pods.ts';
import { podAt, World } from './world.ts';

const mounting = (fields, env?) => [
  { name: 'app', env, volumeMounts: [{ name: 'files', mountPath: '/f', ...fields }] },
];
const FILES = { volumes: [{ name: 'files', configMap: { name: 'web' } }] };

/** Its container mounts the key conf, which the first of two projected sources has. */
function projecting() {
  const sources = ['web', 'other'].map((name) => ({ configMap: { name } }));
  const world = new World({}, mounting({ subPath: 'conf' }), { volumes: [{ name: 'files', projected: { sources } }] });
  world.put('ConfigMap web', { conf: '1', rest: '' }).put('ConfigMap other', { more: '' }).run(0);
  return world;
}

test('a subPath key that is moved to another source of its projection gets its run', async () => {
  const world = projecting();
  world.put('ConfigMap web', { rest: '' }).put('ConfigMap other', { conf: '2', more: '' });
  expect([world.run(10, 15, 15).ready.reason, await world.due()]).toEqual(['Watching', ['web-0/app']]);
});

test('a source that has lost all its keys is missing, and restarts nothing when the same content is back', () => {
  const world = new World({}, mounting({}), FILES);
  world.run(0);
  expect(world.put('ConfigMap web', {}).run(10, 22).ready.message).toContain('ConfigMap web has lost all its keys');
  expect(world.put('ConfigMap web', { v: '1' }).run(22, 100).current.status).toBe('True');
  expect(world.rollouts).toEqual([]);
});

test.each([
  { name: "the Pod's name", from: { valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }, due: ['web-1/app'] },
  { name: 'a literal', from: { value: 'web-0' }, due: [] },
  {
    name: 'what only the node knows',
    from: { valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
    due: ['web-0/app', 'web-1/app'],
  },
])('with a subPathExpr of $name, a change to the key of web-1 restarts $due', async ({ from, due }) => {
  const containers = mounting({ subPathExpr: '$(POD).conf' }, [{ name: 'POD', ...from }]);
  const world = new World();
  // The cache lets replicas share the parts that are equal.
  world.pods = ['web-0', 'web-1'].map((name) => podAt(name, -3600, containers, FILES)).map(podCompactor());
  for (const { metadata } of world.pods) metadata.annotations = {};
  world.put('ConfigMap web', { 'web-0.conf': '1', 'web-1.conf': '1' }).run(0);
  world.put('ConfigMap web', { 'web-0.conf': '1', 'web-1.conf': '2' }).run(10, 15);
  expect(await world.due()).toEqual(due);
});
