// Which changes count. That one restarts nothing is shown by a later change that does: its run must be the first.
import { expect } from '@jest/globals';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { SECRETS } from '../../src/kube/resources.ts';
import { grantSecrets, untilReady } from '../support/automations.ts';
import { BUSYBOX, until } from '../support/cluster.ts';
import {
  CONFIG_MAPS,
  createMap,
  editMap,
  follow,
  idleAfter,
  OF_SET,
  QUICK,
  reader,
  runReasons,
  untilReason,
  untilStale,
  valuesRead,
} from '../support/followed.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { startWorkload, stoppedPods } from '../support/workloads.ts';

scenario('only a change to a key that a container uses restarts it, and only that container', async (box) => {
  await createMap(box, 'files', { used: '1', unused: '1' });
  await createMap(box, 'flags', { v: '1' });
  await createMap(box, 'setup', { v: '1' });
  const secret = { metadata: { name: 'token' }, stringData: { v: 'same' } };
  await box.create(SECRETS, secret);
  await grantSecrets(box);
  const app = container('app', {
    envFrom: [{ secretRef: { name: 'token' } }, { configMapRef: { name: 'flags' } }],
    volumeMounts: [{ name: 'files', mountPath: '/used', subPath: 'used' }],
    onStart: 'say read $(cat /used)',
  });
  // The init container shares no volume with the others, so nothing that it reads can reach them.
  const template = pod('web', [app, reader('other', 'files', 'other')], {
    initContainers: [
      { name: 'init', image: BUSYBOX, command: ['true'], envFrom: [{ configMapRef: { name: 'setup' } }] },
    ],
    volumes: [{ name: 'files', configMap: { name: 'files' } }],
  });
  await editMap(box, 'files', { other: '1' });
  await startWorkload(box, 'StatefulSet', template, 2);
  const onConfigChange = { settleSeconds: 1, ignore: [{ kind: 'ConfigMap', name: 'flags' }] };
  const ready = await follow(box, { rollout: OF_SET, onConfigChange });
  expect(ready.message).toBe(
    'follows ConfigMap files, Secret token; ConfigMap setup is not followed: only an init container reads it, so replace the Pods when it changes',
  );

  await box.patch(CONFIG_MAPS, 'files', { metadata: { labels: { team: 'a' } }, data: { unused: '2', added: '1' } });
  await editMap(box, 'flags', { v: '2' });
  await editMap(box, 'setup', { v: '2' });
  await box.delete(SECRETS, 'token');
  expect(await untilReady(box, 'False')).toMatchObject({
    reason: 'SourceMissing',
    message: expect.stringContaining('Secret token does not exist'),
  });
  await box.create(SECRETS, secret);
  await untilReady(box);
  await editMap(box, 'files', { other: '2' });

  const { status } = await idleAfter(box, 1);
  expect(await runReasons(box)).toEqual(['ConfigMap files (other) changed']);
  expect(valuesRead(box, 'other')).toEqual({ 'web-0': ['1', '2'], 'web-1': ['1', '2'] });
  expect(stoppedPods(box, 'other')).toEqual(['web-1', 'web-0']);
  expect(stoppedPods(box)).toEqual([]);
  expect((await box.get(ROLLOUTS, status.lastRollout)).spec.strategy.requireCurrentConfig).toBe(true);
  expect(status.pendingSince).toBeUndefined();
});

scenario('two sources that change together, and one that is deleted and made anew, restart once each', async (box) => {
  await createMap(box, 'a', { v: '1' });
  await createMap(box, 'b', { w: '1' });
  const app = container('app', {
    envFrom: [{ configMapRef: { name: 'a' } }],
    volumeMounts: [{ name: 'b', mountPath: '/b' }],
    onStart: 'say read $v$(cat /b/w)',
  });
  await startWorkload(box, 'StatefulSet', pod('web', [app], { volumes: [{ name: 'b', configMap: { name: 'b' } }] }), 1);
  await follow(box, { rollout: { ...OF_SET, ...QUICK }, onConfigChange: {}, historyLimit: 1 });

  await Promise.all([editMap(box, 'a', { v: '2' }), editMap(box, 'b', { w: '2' })]);
  await idleAfter(box, 1);
  expect(await runReasons(box)).toEqual(['ConfigMap a (v) and ConfigMap b (w) changed']);

  await box.delete(CONFIG_MAPS, 'b');
  await untilReady(box, 'False');
  await createMap(box, 'b', { w: '3' });
  expect((await idleAfter(box, 2)).status.runs).toBe(2);
  expect(valuesRead(box)).toEqual({ 'web-0': ['11', '22', '23'] });
  await until('the first run to go, with its request', async () => (await box.list(REQUESTS)).length === 1);
  expect(await runReasons(box)).toEqual(['ConfigMap b (w) changed']);
});

scenario('a Secret that loses all its keys for a while stops no container', async (box) => {
  await box.create(SECRETS, { metadata: { name: 'db' }, stringData: { PASS: 'first' } });
  await grantSecrets(box);
  const app = container('app', { envFrom: [{ secretRef: { name: 'db' } }], onStart: 'say read ${PASS:-nothing}' });
  await startWorkload(box, 'StatefulSet', pod('web', [app]), 1);
  await follow(box, { rollout: OF_SET });

  await box.patch(SECRETS, 'db', { data: null });
  expect((await untilReason(box, 'Ready', 'SourceMissing')).message).toContain('Secret db has lost all its keys');
  await box.patch(SECRETS, 'db', { stringData: { PASS: 'first' } });
  await untilReady(box);
  await untilStale(box, []);
  expect(await runReasons(box)).toEqual([]);

  await box.patch(SECRETS, 'db', { stringData: { PASS: 'second' } });
  await box.saw('app', 'read second');
  expect((await untilStale(box, [])).status.runs).toBe(1);
  expect(valuesRead(box)).toEqual({ 'web-0': ['first', 'second'] });
});

scenario('a key that subPathExpr gives to one Pod restarts only that Pod', async (box) => {
  await createMap(box, 'web', { 'web-0': 'a1', 'web-1': 'b1' });
  const volumeMounts = [{ name: 'web', mountPath: '/own', subPathExpr: '$(POD)' }];
  const app = container('app', { volumeMounts, onStart: 'say read $(cat /own)' });
  const volumes = [{ name: 'web', configMap: { name: 'web' } }];
  await startWorkload(box, 'StatefulSet', pod('web', [app], { volumes }), 2);
  await follow(box, { rollout: OF_SET });

  await editMap(box, 'web', { 'web-0': 'a2' });
  await box.saw('app', 'read a2');
  await untilStale(box, []);
  expect(await runReasons(box)).toEqual(['ConfigMap web (web-0) changed']);
  expect(valuesRead(box)).toEqual({ 'web-0': ['a1', 'a2'], 'web-1': ['b1'] });
});

scenario('removing the key behind an unresolved subPathExpr stops nothing', async (box) => {
  await createMap(box, 'web', { v: 'old', other: '' });
  const volumeMounts = [{ name: 'web', mountPath: '/own', subPathExpr: '$(K)' }];
  const env = Object.entries({ A: 'v', K: '$(A)' }).map(([name, value]) => ({ name, value }));
  const app = container('app', { env, volumeMounts, onStart: 'say read $(cat /own)' });
  const volumes = [{ name: 'web', configMap: { name: 'web' } }];
  await startWorkload(box, 'StatefulSet', pod('web', [app], { volumes }), 1);
  await follow(box, { rollout: OF_SET });

  await editMap(box, 'web', { v: null });
  expect((await box.event('web-0', 'ConfigMissing')).message).toContain('subPathExpr');
  expect(valuesRead(box)).toEqual({ 'web-0': ['old'] });
});
