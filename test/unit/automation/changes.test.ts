import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { sourceNeedsOf } from '../../../src/controller/automation/needs.ts';
import { Coverage } from '../../../src/domain/advice/automation.ts';
import { configUsesOf } from '../../../src/domain/config.ts';
import { followedPodOf } from '../../../src/domain/staleness/followed-pod.ts';
import { podAt, startAgain, variable, World } from './world.ts';

const mounting = (name, subPath?) => ({ name, volumeMounts: [{ name: 'files', mountPath: '/files', subPath }] });
const volume = (fields) => ({ volumes: [{ name: 'files', ...fields }] });
const ITEMS = [
  { key: 'a', path: 'etc/a.conf' },
  { key: 'b', path: 'etcetera' },
];

test.each([
  { name: 'a folder', items: undefined, subPath: undefined, keys: undefined },
  { name: 'one file', items: undefined, subPath: 'a', keys: ['a'] },
  { name: "the kubelet's own folder", items: undefined, subPath: '..data', keys: undefined },
  { name: 'items', items: ITEMS, subPath: undefined, keys: ['a', 'b'] },
  { name: 'an empty list of items', items: [], subPath: undefined, keys: undefined },
  { name: 'a folder of items', items: ITEMS, subPath: './etc/', keys: ['a'] },
  { name: 'one item', items: ITEMS, subPath: 'etcetera', keys: ['b'] },
])('a mount of $name uses the right keys', ({ items, subPath, keys }) => {
  const pod = podAt('web', 0, [mounting('app', subPath)], volume({ configMap: { name: 'web', items } }));
  expect(configUsesOf(pod, pod.spec.containers[0]).map((use) => use.keys)).toEqual([keys]);
});

test('a projection has one use for each source, and the service account has none', () => {
  const sources = [
    { secret: { name: 'tls' } },
    { serviceAccountToken: {} },
    { configMap: { name: 'ca', optional: true } },
  ];
  const app = mounting('app');
  app.volumeMounts.push({ name: 'kube-api-access-x', mountPath: '/var/run/secrets/kubernetes.io/serviceaccount' });
  const volumes = ['files', 'kube-api-access-x'].map((name) => ({ name, projected: { sources } }));
  expect(configUsesOf(podAt('web', 0, [app], { volumes }), app)).toMatchObject([
    { kind: 'Secret', name: 'tls', optional: false },
    { kind: 'ConfigMap', name: 'ca', optional: true },
  ]);
});

test('exactly the containers that read a changed key are restarted', async () => {
  const KEYS = ['a', 'constructor', '__proto__'];
  const content = fc.array(fc.constantFrom(undefined, 'x', 'y'), { minLength: 4, maxLength: 4 });
  // Each container, with what it can see of [three keys of data, one of binaryData].
  const readers = [
    ...KEYS.map((key, index) => [{ name: `env-${index}`, env: [variable('web', key, true)] }, [index]]),
    [{ name: 'from', envFrom: [{ configMapRef: { name: 'web' } }] }, [0, 1, 2]],
    [mounting('folder'), [0, 1, 2, 3]],
    [mounting('binary', 'blob'), [3]],
  ];
  const put = (world, values, padding) => {
    const data = [
      ...KEYS.map((key, index) => [key, values[index]]),
      ...Array.from({ length: padding }, (_, n) => [`A${n}`, '']),
    ];
    world.put(
      'ConfigMap web',
      Object.fromEntries(data.filter(([, value]) => value !== undefined)),
      values[3] && { blob: values[3] },
    );
  };
  const property = fc.asyncProperty(
    fc.subarray(readers, { minLength: 1 }),
    content,
    content,
    fc.constantFrom(0, 29, 100),
    async (chosen, before, after, padding) => {
      const world = new World(
        {},
        chosen.map(([container]) => container),
        volume({ configMap: { name: 'web', optional: true } }),
      );
      put(world, before, padding);
      world.run(0);
      // A required source that loses all its keys counts as missing, which another test shows.
      fc.pre(padding > 0 || after.some(Boolean));
      put(world, after, padding);
      world.run(10, 15);
      const expected = chosen.filter(([, seen]) => seen.some((index) => before[index] !== after[index]));
      expect(await world.due()).toEqual(expected.map(([{ name }]) => `web-0/${name}`));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a run names the keys that were changed, added and removed', () => {
  const world = new World({}, [mounting('app')], volume({ configMap: { name: 'web' } }));
  world.put('ConfigMap web', { changed: '1', removed: '1', same: '1' }).run(0);
  world.put('ConfigMap web', { changed: '2', added: '1', same: '1' }).run(10, 15);
  expect(world.reasons).toEqual(['ConfigMap web (added, changed, removed) changed']);
});

test('the status of a source with many keys stays small, however often they are renamed while it waits', () => {
  const world = new World({ suspend: true }, [mounting('app')], volume({ configMap: { name: 'web' } }));
  for (let round = 0; round < 50; round++) {
    const keys = Array.from({ length: round % 2 ? 20 : 2000 }, (_, n) => [`key-${round >> 2}-${n}`, String(round)]);
    world.put('ConfigMap web', Object.fromEntries(keys)).run(round);
  }
  expect(world.automation.status.pendingSince).toBeDefined();
  expect(JSON.stringify(world.automation.status).length).toBeLessThan(4000);
});

test('a key that a new Pod is the first to use is first sight, and restarts nothing', () => {
  const world = new World();
  world.put('ConfigMap web', { v: '1', w: '1' }).run(0);
  world.put('ConfigMap web', { v: '1', w: '2' });
  world.written('ConfigMap web', 1).pods.push(podAt('web-1', 5, [{ name: 'app', env: [variable('web', 'w')] }]));
  expect(world.run(10, 20).progress).toBe('Idle');
  expect(world.rollouts).toEqual([]);
});

test('a change waits while a required key is missing, and then counts', () => {
  const world = new World({}, [{ name: 'app', env: [variable('web', 'v'), variable('other', 'v')] }]);
  world.put('ConfigMap other', { v: '1' }).run(0);
  world.put('ConfigMap web', { v: '2' }).put('ConfigMap other', {});
  expect(world.run(10, 100)).toMatchObject({
    progress: 'WaitingForSource',
    ready: { status: 'False', message: expect.stringContaining('ConfigMap other has no key "v"') },
  });
  world.put('ConfigMap other', { v: '1' }).run(101);
  expect(world.reasons).toEqual(['ConfigMap web (v) changed']);
});

test.each([
  { name: 'restarts nothing', hasCrashed: false, runs: 0 },
  { name: 'still restarts if a container may have read it meanwhile', hasCrashed: true, runs: 1 },
])('a change that is taken back $name', ({ hasCrashed, runs }) => {
  const world = new World();
  world.run(0);
  world.put('ConfigMap web', { v: '2' }).run(10);
  if (hasCrashed) startAgain(world.pods[0], 11);
  world.put('ConfigMap web', { v: '1' }).run(12, 17, 18);
  expect([world.rollouts.length, world.automation.status.pendingSince]).toEqual([runs, undefined]);
});

test.each([
  { name: 'that was not written restarts nothing', isWritten: false, runs: 0 },
  { name: 'that was written is in doubt, and restarts', isWritten: true, runs: 1 },
])("after the controller's key is lost, a Secret $name", ({ isWritten, runs }) => {
  const world = new World({}, [{ name: 'app', envFrom: [{ secretRef: { name: 'token' } }] }]);
  world.put('Secret token', { v: 'MQ==' }).run(0);
  if (isWritten) world.put('Secret token', { v: 'MQ==' });
  world.hmacKey = 'another';
  world.run(10, 20);
  expect(world.rollouts).toHaveLength(runs);
});

test('a change while the Pods had no owner still counts', () => {
  const world = new World();
  world.run(0);
  const { pods } = world;
  Object.assign(world, { pods: [] }).put('ConfigMap web', { v: '2' }).run(10);
  Object.assign(world, { pods }).run(20, 25);
  expect(world.reasons).toEqual(['ConfigMap web (v) changed']);
});

test('of two changes, the one that is taken back restarts nothing', () => {
  const world = new World(
    {},
    ['a', 'b'].map((name) => ({ name, env: [variable('web', name)] })),
  );
  world.put('ConfigMap web', { a: '1', b: '1' }).run(0);
  world.put('ConfigMap web', { a: '2', b: '2' }).run(10);
  world.put('ConfigMap web', { a: '1', b: '2' }).run(12, 17);
  expect(world.rollouts.map(({ spec }) => spec.containers)).toEqual([[{ name: 'b' }]]);
});

test('a key that a subPath names is required once it has existed, or the container would get a folder', () => {
  const world = new World(
    {},
    [mounting('app', 'a'), mounting('other', 'never')],
    volume({ configMap: { name: 'web' } }),
  );
  expect(world.put('ConfigMap web', { a: '1' }).run(0).ready.reason).toBe('Watching');
  const { ready } = world.put('ConfigMap web', { renamed: '1' }).run(10, 20);
  expect([ready.reason, world.rollouts]).toEqual(['SourceMissing', []]);
  world.put('ConfigMap web', { a: '2' }).run(30, 35);
  expect(world.reasons).toEqual(['ConfigMap web (a) changed']);
});

test('a key that fills many files counts once', () => {
  const items = Array.from({ length: 30_000 }, (_, index) => ({ key: 'a', path: `p${index}` }));
  const app = { name: 'app', volumeMounts: Array(4).fill({ name: 'files', mountPath: '' }) };
  const pod = followedPodOf(podAt('web', 0, [app], volume({ configMap: { name: 'web', items } })));
  expect(sourceNeedsOf(new World().automation.spec, [pod])).toMatchObject({
    needs: [{ keys: ['a'], requiredKeys: ['a'] }],
  });
});

test.each([
  { name: 'one Pod', pods: 1, mounts: 120 },
  { name: 'many different Pods', pods: 1000, mounts: 10 },
])('$name with very many uses of one source: the limit is told', ({ pods, mounts }) => {
  const sources = Array.from({ length: 250 }, () => ({ configMap: { name: 'web' } }));
  const app = () => ({ name: 'app', volumeMounts: Array(mounts).fill({ name: 'files', mountPath: '' }) });
  const all = Array.from({ length: pods }, () => podAt('web', 0, [app()], volume({ projected: { sources } })));
  expect(sourceNeedsOf(new World().automation.spec, all.map(followedPodOf))).toEqual({
    needs: [],
    excess: expect.stringContaining('too many keys'),
  });
});

test.each([
  { name: 'after', podVersion: '1', stale: ['web-0/app OlderThanSource'] },
  { name: 'before', podVersion: '100', stale: [] },
])('a write with no time, as of a removal, $name the last write to a Pod leaves $stale', ({ podVersion, stale }) => {
  const world = new World({}, [{ name: 'app', envFrom: [{ configMapRef: { name: 'web' } }] }]);
  world.pods[0].metadata.resourceVersion = podVersion;
  world.run(0, 100);
  expect([world.stale, world.rollouts]).toEqual([stale, []]);
});

test('Current names a container that is not followed, and the warning names its Pod', () => {
  const world = new World();
  world.pods.push(podAt('once', -3600, undefined, { restartPolicy: 'Never' }));
  expect(world.run(0).current.message).toMatch(/^every followed container .*not followed.*: app of Pod once$/);
  const coverage = new Coverage(world.automation.spec);
  for (const pod of world.pods) coverage.add(pod);
  expect(JSON.stringify([...coverage.advice()])).toContain('app will never be restarted in Pods such as once');
});
