// That a change restarts nothing is shown by a later change that does: its run must be the first, and name only itself.
import { mkdirSync, writeFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { conditionOf } from '../../src/domain/condition.ts';
import { PODS, SECRETS } from '../../src/kube/resources.ts';
import { createAutomation, grantSecrets, untilReady } from '../support/automations.ts';
import { helm } from '../support/chart.ts';
import { kube, until } from '../support/cluster.ts';
import {
  CONFIG_MAPS,
  createMap,
  editMap,
  idleAfter,
  QUICK,
  reader,
  runReasons,
  untilProgress,
  valuesRead,
} from '../support/followed.ts';
import { container, pod, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { mostDownAtOnce, readyPods, startWorkload, stoppedPods } from '../support/workloads.ts';

const OF_SET = { targetRef: { kind: 'StatefulSet', name: 'web' } };

async function follow(box, options) {
  await createAutomation(box, options);
  return untilReady(box);
}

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
  const template = pod('web', [app, reader('other', 'files', 'other')], {
    initContainers: [{ ...container('init'), command: ['true'], envFrom: [{ configMapRef: { name: 'setup' } }] }],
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

scenario('a helm upgrade that changes both the configuration and the template restarts nothing twice', async (box) => {
  const chart = `${box.dir}/chart`;
  mkdirSync(`${chart}/templates`, { recursive: true });
  writeFileSync(`${chart}/Chart.yaml`, 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
  const labels = { app: 'web', build: '{{ .Values.build }}' };
  const template = box.withWitness({ ...pod('web', [reader('app', 'web', 'v')]), metadata: { labels } });
  const spec = { replicas: 3, minReadySeconds: 2, selector: { matchLabels: { app: 'web' } }, template };
  const objects = [
    { apiVersion: 'v1', kind: 'ConfigMap', data: { v: '{{ .Values.v }}' } },
    { apiVersion: 'apps/v1', kind: 'Deployment', spec },
    {
      apiVersion: AUTOMATIONS.apiVersion,
      kind: AUTOMATIONS.kind,
      spec: {
        rollout: { targetRef: { kind: 'Deployment', name: 'web' }, strategy: { minStartedSeconds: 0 } },
        onConfigChange: {},
      },
    },
  ];
  for (const object of objects)
    writeFileSync(`${chart}/templates/${object.kind}.yaml`, JSON.stringify({ ...object, metadata: { name: 'web' } }));
  const upgrade = (values) => helm(['upgrade', '--install', 'web', chart, '-n', box.namespace, '--set', values]);
  await upgrade('v=old,build=a');
  await readyPods(box, 3);
  await box.until(AUTOMATIONS, 'web', 'its source', ({ status }) => status.sources?.[0]?.digests);

  await upgrade('v=new,build=b');
  await box.event('web', 'NothingToRestart');
  const pods = await readyPods(box, 3, 'build=b');
  expect(await box.list(ROLLOUTS)).toEqual([]);
  await until('every start', () => pods.every(({ metadata }) => valuesRead(box)[metadata.name]));
  expect(pods.map(({ metadata }) => valuesRead(box)[metadata.name])).toEqual([['new'], ['new'], ['new']]);
});

scenario('a configuration that crashes costs one Pod, and its fix repairs that Pod first and goes on', async (box) => {
  await createMap(box, 'web', { v: 'good' });
  // Without the probe, a busy kubelet can show an instance as ready for longer than minStartedSeconds after its crash.
  const readinessProbe = { ...shell('[ $V != bad ]'), periodSeconds: 2, timeoutSeconds: 10 };
  const app = reader('app', 'web', 'v', { onStart: '[ $V != bad ] || exit 3', readinessProbe });
  await startWorkload(box, 'StatefulSet', pod('web', [app]), 3);
  await follow(box, { rollout: { ...OF_SET, strategy: { minStartedSeconds: 3 } } });

  await editMap(box, 'web', { v: 'bad' });
  expect(await untilReady(box, 'False')).toMatchObject({
    reason: 'RunFailed',
    message: expect.stringMatching(/ReplacementFailed.*web-2.*exit code 3/),
  });
  await box.event('web', 'RunFailed');
  await box.patch(CONFIG_MAPS, 'web', { metadata: { labels: { same: 'content' } } });
  await editMap(box, 'web', { v: 'fixed' });

  const automation = await idleAfter(box, 2);
  expect([automation.status.runs, conditionOf(automation, 'Ready').status]).toEqual([2, 'True']);
  const read = valuesRead(box);
  expect([read['web-0'], read['web-1'], read['web-2'].at(-1)]).toEqual([['good', 'fixed'], ['good', 'fixed'], 'fixed']);
  expect(box.witness().find(({ text }) => text === 'read fixed').pod).toBe('web-2');
});

scenario(
  'a fix does not wait for the deadline of a Pod that runs on a bad configuration and never turns ready',
  async (box) => {
    await createMap(box, 'web', { v: 'good' });
    const readinessProbe = { ...shell('[ $V != bad ]'), periodSeconds: 2, timeoutSeconds: 10 };
    await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v', { readinessProbe })]), 2);
    await follow(box, { rollout: OF_SET });

    await editMap(box, 'web', { v: 'bad' });
    await box.saw('app', 'read bad');
    await editMap(box, 'web', { v: 'fixed' });
    await box.event('web', 'RunReplaced');
    await idleAfter(box, 2);
    expect(valuesRead(box)).toEqual({ 'web-0': ['good', 'fixed'], 'web-1': ['good', 'bad', 'fixed'] });
    await readyPods(box, 2);
  },
);

scenario('a configuration that changes faster than a run lasts reaches every Pod, one run at a time', async (box) => {
  await createMap(box, 'web', { v: '0' });
  await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v')]), 3);
  await follow(box, { rollout: { ...OF_SET, ...QUICK } });

  // Each stop brings the next change, so no run ends before it is outdated.
  for (let change = 1; change <= 4; change++) {
    await editMap(box, 'web', { v: String(change) });
    await box.saw('app', 'term', { nth: change });
  }
  await editMap(box, 'web', { v: 'last' });
  expect((await idleAfter(box, 3)).status.runs).toBe(3);
  expect(Object.values(valuesRead(box)).map((values) => values.at(-1))).toEqual(['last', 'last', 'last']);
  expect(stoppedPods(box).slice(0, 3)).toEqual(['web-2', 'web-1', 'web-0']);
  expect(mostDownAtOnce(box)).toBe(1);
});

scenario('a suspended automation remembers a change, and a closed window holds it', async (box) => {
  await createMap(box, 'web', { v: '1' });
  await createMap(box, 'api', { v: '1' });
  await box.start(pod('web', [reader('app', 'web', 'v')], { labels: { app: 'web' } }));
  const job = pod('job', [reader('app', 'web', 'v')], { labels: { app: 'web' }, restartPolicy: 'OnFailure' });
  await box.start(job);
  const rollout = { targetRef: undefined, selector: { matchLabels: { app: 'web' } }, containers: [{ name: 'app' }] };
  const onConfigChange = { settleSeconds: 1, also: [{ kind: 'ConfigMap', name: 'api' }] };
  expect(await follow(box, { rollout, onConfigChange, suspend: true })).toMatchObject({ reason: 'Suspended' });

  await editMap(box, 'api', { v: '2' });
  await untilProgress(box, 'WaitingForResume');
  const inHalfADay = (new Date().getUTCHours() + 12) % 24;
  const window = { cron: `0 ${inHalfADay} * * *`, durationSeconds: 3600 };
  await box.patch(AUTOMATIONS, 'web', { spec: { suspend: false, window } });
  await untilProgress(box, 'WaitingForWindow');
  expect(await box.list(ROLLOUTS)).toEqual([]);

  await box.patch(AUTOMATIONS, 'web', { spec: { window: { durationSeconds: 20 * 3600 } } });
  await idleAfter(box, 1);
  expect(await runReasons(box)).toEqual(['ConfigMap api (v) changed']);
  // The other Pod's container would not have come back.
  expect(stoppedPods(box)).toEqual(['web']);
});

scenario('a schedule restarts the named container, and a deleted run is not made again', async (box) => {
  const app = container('app', { onTerm: awaitSignal('go') });
  await startWorkload(
    box,
    'StatefulSet',
    pod('web', [app, container('other')], { terminationGracePeriodSeconds: 200 }),
    2,
  );
  const inAMoment = new Date(Date.now() + 70_000);
  // Kathmandu is 5 h 45 min ahead of UTC all year.
  const local = new Date(inAMoment.getTime() + (5 * 60 + 45) * 60_000);
  const schedule = { cron: `${local.getUTCMinutes()} ${local.getUTCHours()} * * *`, timeZone: 'Asia/Kathmandu' };
  await follow(box, { rollout: { ...OF_SET, containers: [{ name: 'app' }] }, onConfigChange: undefined, schedule });
  const due = `${inAMoment.toISOString().slice(0, 16)}:00Z`;

  await box.saw('app', 'term');
  const { status } = await untilProgress(box, 'Running');
  expect(Date.parse(status.nextScheduleTime) - Date.parse(due)).toBe(86_400_000);
  expect(await runReasons(box)).toEqual([`the schedule "${schedule.cron}" was due at ${due}`]);
  await box.delete(ROLLOUTS, status.lastRollout);
  box.signal('go');
  expect((await idleAfter(box, 1)).status).toMatchObject({ runs: 1, lastScheduleTime: due });
  await box.saw('app', 'start', { pod: 'web-1', nth: 2 });
  expect([stoppedPods(box), stoppedPods(box, 'other'), await box.list(ROLLOUTS)]).toEqual([['web-1'], [], []]);
});

scenario('it can come before its workload, and follows a workload that is made anew', async (box) => {
  await createMap(box, 'web', { v: '1' });
  await createAutomation(box);
  expect(await untilReady(box, 'False')).toMatchObject({ reason: 'TargetNotFound' });
  const template = pod('web', [reader('app', 'web', 'v')]);
  await startWorkload(box, 'Deployment', template, 1);
  await untilReady(box);
  await box.kubectl(['delete', 'deployment/web', '--cascade=foreground']);
  await until('no Pod', async () => (await kube.list(PODS, { namespace: box.namespace })).length === 0);

  await createMap(box, 'second', { v: '1' });
  const [{ metadata }] = await startWorkload(box, 'Deployment', pod('web', [reader('app', 'second', 'v')]), 1);
  await box.until(AUTOMATIONS, 'web', 'the new source', ({ status }) => status.sources?.[0]?.name === 'second');
  await editMap(box, 'second', { v: '2' });
  await idleAfter(box, 1);
  expect(valuesRead(box)[metadata.name]).toEqual(['1', '2']);
});
