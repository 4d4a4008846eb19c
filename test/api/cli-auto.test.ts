import { expect } from '@jest/globals';
import { parse } from 'yaml';
import { ANNOTATION } from '../../src/api/names.ts';
import { AUTOMATIONS } from '../../src/api/resources.ts';
import { crr } from '../support/cli.ts';
import { until } from '../support/cluster.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { user } from '../support/users.ts';
import { createWorkload, startWorkload } from '../support/workloads.ts';

/** The command reads only the Pods' specs, so they need not run. */
async function createWeb(box, kinds = ['Deployment']) {
  const env = [{ name: 'LEVEL', valueFrom: { configMapKeyRef: { name: 'settings', key: 'level' } } }];
  const volumeMounts = [{ name: 'config', mountPath: '/etc/proxy.conf', subPath: 'proxy.conf' }];
  const template = pod('web', [container('app', { env }), container('proxy', { volumeMounts })], {
    initContainers: [container('render', { envFrom: [{ configMapRef: { name: 'templates' } }] })],
    volumes: [{ name: 'config', configMap: { name: 'settings' } }],
    nodeSelector: { no: 'node' },
  });
  await box.kubectl(['create', 'configmap', 'settings', '--from-literal=level=1', '--from-literal=proxy.conf=']);
  for (const kind of kinds) await createWorkload(box, kind, template, 1);
  await until(
    'the Pods',
    async () => (await box.kubectl(['get', 'pods', '-o', 'name'])).split('\n').length > kinds.length,
  );
}

const COMMAND = 'auto deploy/web --on-config-change';

scenario('the same command twice makes one automation, and other flags replace its spec', async (box) => {
  await createWeb(box, ['Deployment', 'StatefulSet']);
  const says = (pattern) => ({ code: 0, stdout: expect.stringMatching(pattern) });
  expect(await crr(box, COMMAND)).toMatchObject(says(/^crra\/web created, .*\nReady\./s));
  expect(await crr(box, COMMAND)).toMatchObject(says(/^crra\/web unchanged/));
  expect(await box.list(AUTOMATIONS)).toMatchObject([{ metadata: { generation: 1 } }]);

  await box.patch(AUTOMATIONS, 'web', { metadata: { labels: { team: 'shop' } }, spec: { suspend: true } });
  await user(box, 'colleague');
  const nightly = ['--schedule', '0 3 * * *', '--time-zone', 'Europe/Berlin', '--as', 'colleague'];
  expect(await crr(box, ['auto', 'deploy/web', '-c', 'app', ...nightly])).toMatchObject({
    ...says(/^crra\/web updated.*It restarts app at "0 3 \* \* \*".*It is suspended/s),
    stderr: expect.stringContaining('had --on-config-change'),
  });
  const { metadata, spec } = await box.get(AUTOMATIONS, 'web');
  expect(metadata).toMatchObject({ labels: { team: 'shop' }, annotations: { [ANNOTATION.requestedBy]: 'colleague' } });
  expect([spec.onConfigChange, spec.schedule]).toEqual([undefined, { cron: '0 3 * * *', timeZone: 'Europe/Berlin' }]);

  expect(await crr(box, 'auto sts/web --on-config-change')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/crra\/web exists already.*--name/s),
  });
});

scenario('dry runs list what is followed and print a manifest, and store nothing', async (box) => {
  await createWeb(box);
  const { code, stdout } = await crr(box, `${COMMAND} --dry-run=server`);
  expect([code, ...stdout.split('\n').map((line) => line.trim().split(/ {2,}/).join('|'))]).toEqual([
    0,
    expect.stringMatching(/^crra\/web would be created/),
    '',
    'A change to these keys restarts the container:',
    'CONTAINER|SOURCE|KEYS|READ AS',
    'app|ConfigMap settings|level|env',
    'proxy|ConfigMap settings|proxy.conf|volume',
    '',
    'These cannot be served in place; replace the Pods instead:',
    'CONTAINER|SOURCE|KEYS|WHY',
    'render|ConfigMap templates|(all)|an init container is not run again',
    '',
  ]);

  const { stdout: input } = await crr(box, `${COMMAND} --dry-run=client -o yaml`);
  expect(parse(input).metadata).toEqual({ name: 'web', namespace: box.namespace });
  expect(await box.list(AUTOMATIONS)).toEqual([]);
  await box.kubectl(['apply', '-f', '-'], { input });
  expect((await crr(box, COMMAND)).stdout).toMatch(/^crra\/web unchanged/);
  expect((await crr(box, `${COMMAND} --settle 1m --dry-run=server`)).stdout).toMatch(/^crra\/web would be updated/);
  expect((await box.get(AUTOMATIONS, 'web')).spec.onConfigChange).toEqual({ settleSeconds: 5 });
});

scenario('admission names the flag to the plugin, for a new automation and for an edit', async (box) => {
  await startWorkload(box, 'Deployment', pod('web', [container('app')]), 1);
  for (const pods of [2, 3]) {
    const { stderr } = await crr(box, `auto deploy/web --schedule @yearly --pause-after ${pods} --no-wait`);
    expect(stderr).toContain('spec.rollout.pauseAfter (--pause-after): the run has only 1 Pod');
  }
});
