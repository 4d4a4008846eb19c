// Automations that have a workload replace its Pods.
import { expect } from '@jest/globals';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { conditionOf, succeededConditionOf } from '../../src/domain/condition.ts';
import { PODS } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { crr } from '../support/cli.ts';
import { BUSYBOX } from '../support/cluster.ts';
import { createMap, editMap, follow, idleAfter, nextSecond, QUICK, reader, untilReason } from '../support/followed.ts';
import { untilStale, valuesRead, verdictOf } from '../support/followed.ts';
import { SERVES_HTTP, startService, underLoad } from '../support/load.ts';
import { container, pod, shell } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { readyPods, startWorkload, stoppedPods } from '../support/workloads.ts';

const CRASH_IF_BAD = 'if [ $V = bad ]; then echo no such colour; exit 3; fi';
/** It serves on for a moment after SIGTERM, as any program must whose Pods are replaced under load. */
const SERVER = reader('app', 'web', 'v', {
  ...SERVES_HTTP,
  onStart: `${CRASH_IF_BAD}; ${SERVES_HTTP.onStart}`,
  onTerm: 'sleep 5',
});

async function followWith(box, replacePods, kind = 'Deployment') {
  const rollout = { targetRef: { kind, name: 'web' }, ...QUICK };
  await follow(box, { rollout, onConfigChange: { settleSeconds: 1, replacePods } });
  await nextSecond();
}

async function startServer(box) {
  await createMap(box, 'web', { v: '1' });
  const [{ metadata }] = await startWorkload(box, 'Deployment', pod('web', [SERVER]), 1);
  const [clusterIP] = await Promise.all([startService(box, 1), followWith(box, 'IfNeeded')]);
  return { clusterIP, old: metadata.name };
}

/** Resolves to what each Pod read last, once the automation is done and the old Pods are gone. */
async function settledValues(box, runs, count) {
  await idleAfter(box, runs);
  const pods = await readyPods(box, count);
  expect(verdictOf(await untilStale(box, []), 'Ready')).toBe('True Watching');
  return pods.map(({ metadata }) => valuesRead(box)[metadata.name].at(-1));
}

scenario('the only replica takes a new variable with no failed request', async (box) => {
  const { clusterIP, old } = await startServer(box);
  const { answers, errors } = await underLoad(clusterIP, async () => {
    await editMap(box, 'web', { v: '2' });
    expect((await crr(box, 'wait crra/web')).code).toBe(0);
    expect(await settledValues(box, 1, 1)).toEqual(['2']);
  });
  expect([errors, new Set(answers).size, valuesRead(box)[old]]).toEqual([[], 2, ['1']]);
  const rollouts = await box.list(ROLLOUTS);
  expect(rollouts.map((one) => succeededConditionOf(one).message)).toEqual(['replaced 1 Pod']);
  expect((await crr(box, `status crro/${rollouts[0].metadata.name}`)).stdout).toContain('1 of 1 Pod replaced');
  expect(await box.list(REQUESTS)).toEqual([]);
  await box.event('web', 'RunStarted');
});

for (const [how, v] of [
  ['fixed', '2'],
  ['taken back', '1'],
]) {
  scenario(`the only replica survives a bad variable, and goes on when that is ${how}`, async (box) => {
    const { clusterIP, old } = await startServer(box);
    const { errors } = await underLoad(clusterIP, async () => {
      await editMap(box, 'web', { v: 'bad' });
      const { code, stderr } = await crr(box, 'wait crra/web');
      expect([code, stderr]).toEqual([1, expect.stringMatching(/RunFailed.*exit code 3.*no such colour/s)]);
      await untilStale(box, [`${old}/app RunFailed`]);
      expect(stoppedPods(box)).toEqual([]);

      await editMap(box, 'web', { v });
      expect(await settledValues(box, 2, 1)).toEqual([v]);
    });
    expect([errors, valuesRead(box)[old], await box.list(REQUESTS)]).toEqual([[], ['1'], []]);
  });
}

scenario('a configuration that an init container renders arrives, also after one that it rejects', async (box) => {
  await createMap(box, 'web', { v: '1' });
  const volumes = [
    { name: 'source', configMap: { name: 'web' } },
    { name: 'rendered', emptyDir: {} },
  ];
  const volumeMounts = volumes.map(({ name }) => ({ name, mountPath: `/${name}` }));
  const command = ['sh', '-c', 'grep -v bad /source/v >/rendered/v'];
  const initContainers = [{ name: 'render', image: BUSYBOX, command, volumeMounts }];
  const app = container('app', { volumeMounts: volumeMounts.slice(1), onStart: 'say read $(cat /rendered/v)' });
  await startWorkload(box, 'Deployment', pod('web', [app], { initContainers, volumes }), 2);
  await followWith(box, 'IfNeeded');

  await editMap(box, 'web', { v: 'bad' });
  expect((await untilReason(box, 'Ready', 'RunFailed')).message).toContain('container render exited');
  expect(stoppedPods(box)).toEqual([]);
  await editMap(box, 'web', { v: '2' });
  expect(await settledValues(box, 2, 2)).toEqual(['2', '2']);
});

const VOLUMES = [{ name: 'config', configMap: { name: 'web' } }];
const MOUNTS = [{ name: 'config', mountPath: '/config' }];
const checkOf = (name, script) => ({ [`check.crr-operator.dev/${name}`]: JSON.stringify(shell(script).exec.command) });
const probe = (script) => ({ ...shell(script), periodSeconds: 1, timeoutSeconds: 20 });

for (const [replacePods, replicas, readinessProbe] of [
  ['IfNeeded', 1, probe('true')],
  ['Always', 2, undefined],
] as const) {
  scenario(`with ${replacePods}, a file that the check rejects costs no Pod, and its fix goes on`, async (box) => {
    await createMap(box, 'web', { v: '1', file: 'good' });
    const proxy = container('proxy', { volumeMounts: MOUNTS, onStart: "trap 'say HUP' HUP" });
    const annotations = checkOf('proxy', 'say check $(cat /config/file); grep -q good /config/file');
    const template = pod('web', [proxy, reader('app', 'web', 'v', { readinessProbe })], {
      volumes: VOLUMES,
      annotations,
    });
    await startWorkload(box, 'Deployment', template, replicas);
    await followWith(box, replacePods);

    await editMap(box, 'web', { v: '2', file: 'bad' });
    const { code, stderr } = await crr(box, 'wait crra/web');
    expect([code, stderr]).toEqual([1, expect.stringMatching(/ConfigRejected.*kubectl exec web-\S+ -c proxy/s)]);
    expect((await box.get(AUTOMATIONS, 'web')).status.failing.result).toBe('ConfigRejected');
    const { metadata } = await box.get(workloadResource('Deployment'), 'web');
    expect([metadata.generation, stoppedPods(box)]).toEqual([1, []]);

    await editMap(box, 'web', { file: 'good-2' });
    await box.saw('app', 'read 2', { nth: replicas });
    expect(await settledValues(box, 2, replicas)).toEqual(Array(replicas).fill('2'));
    expect(box.story('proxy').filter((text) => /HUP|good/.test(text))).toEqual(['check good-2']);
    const reasons = (await box.list(REQUESTS)).map((one) => succeededConditionOf(one).reason);
    expect(reasons.filter((reason) => reason !== 'ConfigRejected')).toEqual(['Checked']);
    expect((await crr(box, 'history')).stdout).not.toContain('Reload');
  });
}

scenario('a file and a variable that must change together reach new Pods', async (box) => {
  await createMap(box, 'web', { v: '1' });
  const app = reader('app', 'web', 'v', { volumeMounts: MOUNTS, readinessProbe: probe('true') });
  const annotations = checkOf('app', '[ $V = $(cat /config/v) ]');
  await startWorkload(box, 'Deployment', pod('web', [app], { volumes: VOLUMES, annotations }), 2);
  await followWith(box, 'IfNeeded');
  await editMap(box, 'web', { v: '2' });
  expect(await settledValues(box, 1, 2)).toEqual(['2', '2']);
  const messages = (await box.list(ROLLOUTS)).map((one) => succeededConditionOf(one).message);
  expect([messages, await box.list(REQUESTS)]).toEqual([['replaced 2 Pods'], []]);
});

for (const kind of ['StatefulSet', 'DaemonSet']) {
  scenario(`Always replaces each Pod of a ${kind} once`, async (box) => {
    await createMap(box, 'web', { v: '1' });
    const before = await startWorkload(box, kind, pod('web', [reader('app', 'web', 'v')]), 2);
    await followWith(box, 'Always', kind);
    await editMap(box, 'web', { v: '2' });
    await idleAfter(box, 1);
    await box.saw('app', 'read 2', { nth: 2 });
    expect(await settledValues(box, 1, 2)).toEqual(['2', '2']);
    const uids = [...before, ...(await box.list(PODS))].map(({ metadata }) => metadata.uid);
    const { metadata } = await box.get(workloadResource(kind), 'web');
    expect([new Set(uids).size, metadata.generation, await box.list(REQUESTS)]).toEqual([4, 2, []]);
  });
}

scenario('a StatefulSet that waits for its unready Pod gets the fix there in place, and goes on', async (box) => {
  await createMap(box, 'web', { v: '1' });
  const readinessProbe = { exec: { command: ['sh', '-c', '[ $V != bad ]'] }, periodSeconds: 2, timeoutSeconds: 10 };
  const template = box.withWitness(
    pod('web', [reader('app', 'web', 'v', { readinessProbe })], { labels: { app: 'web' } }),
  );
  const spec = { replicas: 2, serviceName: 'web', selector: { matchLabels: { app: 'web' } }, template };
  await box.create(workloadResource('StatefulSet'), { metadata: { name: 'web' }, spec });
  await readyPods(box, 2);
  await followWith(box, 'Always', 'StatefulSet');

  await editMap(box, 'web', { v: 'bad' });
  await box.saw('app', 'read bad');
  await editMap(box, 'web', { v: '2' });
  await box.saw('app', 'read 2', { pod: 'web-0' });
  expect(await settledValues(box, 2, 2)).toEqual(['2', '2']);
  expect(valuesRead(box)['web-0']).toEqual(['1', '2']);
  expect((await box.list(REQUESTS)).map((request) => request.spec.podName)).toEqual(['web-1']);
  expect(conditionOf(await box.get(AUTOMATIONS, 'web'), 'Current').status).toBe('True');
});
