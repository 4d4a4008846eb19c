import { expect } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { AUTOMATIONS } from '../../src/api/resources.ts';
import { PODS, SECRETS } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { createAutomation, grantSecrets, untilReady } from '../support/automations.ts';
import { crr, grant } from '../support/cli.ts';
import { CONFIG_MAPS, createMap, editMap, nextSecond, reader } from '../support/followed.ts';
import { reportAllRunning } from '../support/pod-status.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { startWorkload } from '../support/workloads.ts';

/** The exit code, and each stale container as "WORKLOAD CONTAINER REASON AUTOMATION SOURCES". */
async function stale(box, rest = '') {
  const { code, stdout, stderr } = await crr(box, `stale -o json ${rest}`.trim());
  if (!stdout) throw new Error(stderr);
  const { items, unchecked } = JSON.parse(stdout);
  const own = items.filter(({ namespace }) => namespace === box.namespace);
  const rows = own.map((one) =>
    [one.workload, one.container, one.reason, one.automation ?? '-', ...one.sources].join(' '),
  );
  return { code, rows, unchecked, stderr };
}

const mounting = (name, mount) => container(name, { volumeMounts: [{ name: 'files', mountPath: '/files', ...mount }] });
const FILES = { volumes: [{ name: 'files', configMap: { name: 'web' } }] };
const SECRET = { envFrom: [{ secretRef: { name: 'tls' } }] };
const createSecret = (box) => box.create(SECRETS, { metadata: { name: 'tls' }, stringData: { key: '1' } });

scenario('without an automation, a write to a key that a container reads counts, and nothing else', async (box) => {
  await createMap(box, 'web', { a: '1', b: '1' });
  await startWorkload(box, 'Deployment', pod('web', [reader('app', 'web', 'a'), reader('proxy', 'web', 'b')]), 2);
  expect(await crr(box, 'stale')).toEqual({
    code: 0,
    stdout: '',
    stderr: expect.stringContaining(`No container is behind, in 2 Pods of namespace ${box.namespace}.`),
  });

  await nextSecond();
  await box.kubectl(['label', 'configmap', 'web', 'team=shop']);
  await box.kubectl(['annotate', 'configmap', 'web', 'note=x']);
  const sameValues = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'web' }, data: { a: '1' } };
  await box.kubectl(['apply', '--server-side', '-f', '-'], { input: sameValues });
  expect(await stale(box)).toMatchObject({ code: 0, rows: [] });

  await box.kubectl(['patch', 'configmap', 'web', '-p', '{"data":{"b":"2"}}']);
  const { code, stdout, stderr } = await crr(box, 'stale deploy/web');
  expect([
    code,
    ...stdout
      .trim()
      .split('\n')
      .map((line) => line.split(/ {2,}/).join('|')),
  ]).toEqual([
    1,
    'WORKLOAD|CONTAINER|PODS|REASON|JUDGED BY|SOURCES',
    'deploy/web|proxy|2|OlderThanSource|times|ConfigMap web',
  ]);
  expect(stderr).toMatch(
    /2 containers of 1 workload.*is an estimate.*kubectl crr restart deploy\/web -c proxy --require-current-config/s,
  );
  expect(await crr(box, 'stale -o name')).toMatchObject({ code: 1, stdout: 'deploy/web\n' });
  expect((await stale(box, '-A')).rows).toHaveLength(2);
  expect(await crr(box, 'stale deploy/wob')).toMatchObject({ code: 2, stderr: expect.stringContaining('It has: web') });

  await box.delete(CONFIG_MAPS, 'web');
  expect((await stale(box)).rows).toContain('deploy/web app SourceMissing - ConfigMap web');
});

scenario('a reload serves a folder but no subPath, and a restart nothing that an init container wrote', async (box) => {
  await createMap(box, 'web', { a: '1' });
  const out = { name: 'out', mountPath: '/out' };
  const containers = [
    mounting('folder'),
    mounting('file', { subPath: 'a' }),
    container('rendered', { volumeMounts: [out] }),
    container('apart'),
  ];
  // Without the volume for the log, which every container shares.
  const initContainers = [{ ...reader('render', 'web', 'a'), volumeMounts: [out] }];
  await box.start(
    pod('web', containers, { initContainers, volumes: [...FILES.volumes, { name: 'out', emptyDir: {} }] }),
  );
  await nextSecond();
  await editMap(box, 'web', { a: '2' });
  const [file, folder, rendered] = ['file OlderThanSource', 'folder OlderThanSource', 'rendered NeedsNewPod'].map(
    (text) => `pod/web ${text} - ConfigMap web`,
  );
  expect((await stale(box)).rows).toEqual([file, folder, rendered]);

  await nextSecond();
  const time = new Date().toISOString();
  const record = (isDone) => {
    const value = JSON.stringify({ 'folder/reload': { time, isDone }, 'file/reload': { time, isDone } });
    return box.patch(PODS, 'web', { metadata: { annotations: { [ANNOTATION.configChecked]: value } } });
  };
  await record(false);
  expect((await stale(box)).rows).toEqual([file, folder, rendered]);
  await record(true);
  const { containerStatuses } = (await box.get(PODS, 'web')).status;
  containerStatuses.find(({ name }) => name === 'rendered').state.running.startedAt = time;
  await box.patch(PODS, 'web', { status: { containerStatuses } }, { subresource: 'status' });
  expect((await stale(box)).rows).toEqual([file, rendered]);
});

scenario('a restart that is known to have come before the new files does not count', async (box) => {
  await createMap(box, 'web', { a: '1' });
  await box.start(pod('web', [mounting('app')], FILES));
  await nextSecond();
  await editMap(box, 'web', { a: '2' });
  await nextSecond();
  const time = new Date().toISOString();
  const [status] = (await box.get(PODS, 'web')).status.containerStatuses;
  const containerStatuses = [{ ...status, restartCount: 1, state: { running: { startedAt: time } } }];
  await box.patch(PODS, 'web', { status: { containerStatuses } }, { subresource: 'status' });
  expect((await stale(box)).rows).toEqual([]);
  const check = JSON.stringify({ app: { time, restartCount: 0, isOutdated: true } });
  await box.patch(PODS, 'web', { metadata: { annotations: { [ANNOTATION.configChecked]: check } } });
  expect((await stale(box)).rows).toEqual(['pod/web app OlderThanSource - ConfigMap web']);
});

scenario('an automation is exact, also past the 20 containers that its status names', async (box) => {
  await createMap(box, 'web', { a: '1', b: '1' });
  await nextSecond();
  const readers = ['a', 'a', 'a', 'b'].map((key, index) => reader(`${key}${index}`, 'web', key));
  await startWorkload(box, 'Deployment', pod('web', readers), 8);
  await createAutomation(box, { suspend: true });
  await untilReady(box);
  await nextSecond();
  await nextSecond();
  const seen = async (data) => {
    const { resourceVersion } = (await editMap(box, 'web', data)).metadata;
    await box.until(
      AUTOMATIONS,
      'web',
      'the edit',
      ({ status }) => status.sources[0].resourceVersion === resourceVersion,
    );
  };
  // One manager owns both keys, so the times alone would show all 32 containers.
  await seen({ a: '2' });
  await box.until(AUTOMATIONS, 'web', '24 stale', ({ status }) => status.stale === 24);
  const expected = [0, 1, 2].flatMap((index) => Array(8).fill(`deploy/web a${index} Pending web ConfigMap web`));
  expect(await stale(box, 'crra/web')).toMatchObject({ code: 1, rows: expected });

  await seen({ a: '1' });
  await box.until(AUTOMATIONS, 'web', 'none stale', ({ status }) => status.stale === 0);
  expect(await stale(box)).toMatchObject({ code: 0, rows: [] });
});

scenario('an automation that may not read a Secret proves nothing of it', async (box) => {
  await createSecret(box);
  await startWorkload(box, 'Deployment', pod('web', [container('app', SECRET)]), 1);
  await createAutomation(box);
  expect((await untilReady(box, 'False')).reason).toBe('SecretForbidden');
  await nextSecond();
  await box.patch(SECRETS, 'tls', { stringData: { key: '2' } });
  expect(await stale(box)).toMatchObject({ code: 1, rows: ['deploy/web app OlderThanSource - Secret tls'] });

  const [blind, byName] = ['blind', 'by-name'].map((name) => `${name}-${box.namespace}`);
  await grant(box, blind, [
    [['list'], PODS],
    [['list'], AUTOMATIONS],
  ]);
  await grant(box, byName, [
    [['list'], PODS],
    [['get'], SECRETS],
  ]);
  const unread = await stale(box, `--as ${blind}`);
  expect(unread).toMatchObject({ code: 3, rows: [], unchecked: ['Secret tls: you may not read it'] });
  expect(unread.stderr).not.toContain('No container is behind');
  expect(await stale(box, `-A --as ${byName}`)).toMatchObject({
    code: 1,
    rows: ['deploy/web app OlderThanSource - Secret tls'],
    unchecked: [expect.stringContaining(`so only ${box.namespace} was read`)],
  });
  expect(await crr(box, 'stale --as nobody')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('may not list pods'),
  });
  expect(await stale(box, '-A --as nobody')).toMatchObject({ code: 3, rows: [] });
});

scenario('what an automation ignores is listed only if the running program cannot have seen it', async (box) => {
  await createMap(box, 'web', { a: '1' });
  await startWorkload(box, 'Deployment', pod('web', [mounting('folder'), reader('variable', 'web', 'a')], FILES), 1);
  await createAutomation(box, { onConfigChange: { ignore: [{ kind: 'ConfigMap', name: 'web' }] } });
  await untilReady(box);
  await nextSecond();
  await editMap(box, 'web', { a: '2' });
  expect((await stale(box)).rows).toEqual(['deploy/web variable OlderThanSource - ConfigMap web']);
});

scenario('a source whose writes are not dated is not called current', async (box) => {
  await createMap(box, 'web', { a: '1' });
  await box.start(pod('web', [reader('app', 'web', 'a')]));
  await box.patch(CONFIG_MAPS, 'web', { metadata: { managedFields: [{}] } });
  expect(await stale(box)).toMatchObject({ code: 3, unchecked: [expect.stringContaining('no managedFields')] });
});

/** As Helm 4 writes a chart's Secret. */
function applySecret(box, key) {
  const input = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'tls' }, stringData: { key } };
  return box.kubectl(['apply', '--server-side', '-f', '-'], { input });
}

for (const [when, make] of Object.entries({
  'made it': (box) => applySecret(box, '1'),
  'came after another manager': createSecret,
}))
  scenario(`a change to stringData counts, from a server-side apply that ${when}`, async (box) => {
    await make(box);
    await startWorkload(box, 'Deployment', pod('web', [container('app', SECRET)]), 1);
    await nextSecond();
    await applySecret(box, '2');
    expect(await stale(box)).toMatchObject({ code: 1, rows: ['deploy/web app OlderThanSource - Secret tls'] });

    await grantSecrets(box);
    await createAutomation(box);
    await untilReady(box);
    // The automation came too late to see what the container read.
    expect(await stale(box)).toMatchObject({
      rows: ['deploy/web app OlderThanSource web Secret tls'],
      stderr: expect.stringContaining('is an estimate'),
    });
  });

scenario('stringData that is applied again unchanged makes nothing stale, for an automation either', async (box) => {
  await applySecret(box, '1');
  await nextSecond();
  await startWorkload(box, 'Deployment', pod('web', [container('app', SECRET)]), 1);
  await nextSecond();
  await applySecret(box, '1');
  expect(await stale(box)).toMatchObject({ code: 0, rows: [] });

  await grantSecrets(box);
  await createAutomation(box);
  await untilReady(box);
  expect(await stale(box)).toMatchObject({ code: 0, rows: [] });
});

scenario('no restart is advised for a container that runs once', async (box) => {
  await createMap(box, 'web', { a: '1' });
  await box.start(pod('task', [reader('app', 'web', 'a')], { restartPolicy: 'Never' }));
  await nextSecond();
  await editMap(box, 'web', { a: '2' });
  const { rows, stderr } = await stale(box);
  expect(rows).toEqual(['pod/task app NeedsNewPod - ConfigMap web']);
  expect(stderr).not.toContain('crr restart');
});

scenario("the owner of a ReplicaSet is the workload, whatever the ReplicaSet's name", async (box) => {
  const { metadata } = await createMap(box, 'web', { a: '1' });
  await nextSecond();
  const targetRef = { apiVersion: 'example.com/v1', kind: 'App', name: 'shop' };
  const labels = { app: 'web' };
  await box.create(workloadResource('ReplicaSet'), {
    metadata: { name: 'web', ownerReferences: [{ ...targetRef, uid: metadata.uid, controller: true }] },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: box.withWitness(pod('web', [reader('app', 'web', 'a')])).spec },
    },
  });
  await reportAllRunning({ namespace: box.namespace, labelSelector: 'app=web' }, 1);
  const made = await crr(box, 'auto --all --on-config-change --suspend -o json');
  expect(JSON.parse(made.stdout).items).toMatchObject([{ spec: { rollout: { targetRef } } }]);

  await nextSecond();
  await editMap(box, 'web', { a: '2' });
  await box.until(AUTOMATIONS, 'shop', 'the edit', ({ status }) => status.stale === 1);
  expect((await stale(box)).rows).toEqual(['app.example.com/shop app Pending shop ConfigMap web']);
});
