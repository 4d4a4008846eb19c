// Changes that only a new Pod can take up, and workloads whose Pods are of several revisions.
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from '@jest/globals';
import { AUTOMATIONS, ROLLOUTS } from '../../src/api/resources.ts';
import { conditionOf } from '../../src/domain/condition.ts';
import { PODS } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { helm } from '../support/chart.ts';
import { BUSYBOX, until } from '../support/cluster.ts';
import {
  createMap,
  editMap,
  follow,
  OF_SET,
  reader,
  runReasons,
  untilReason,
  untilStale,
  valuesRead,
  verdictOf,
} from '../support/followed.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { readyPods, restartCounts, startWorkload, stoppedPods } from '../support/workloads.ts';

/** A change that comes within five seconds of a new template belongs to that template. */
const leaveTemplateBehind = () => sleep(7000);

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

  await Promise.all([upgrade('v=new,build=b'), untilReason(box, 'Current', 'HeldBack')]);
  const pods = await readyPods(box, 3, 'build=b');
  expect(verdictOf(await untilStale(box, []), 'Current')).toBe('True Current');
  expect(await box.list(ROLLOUTS)).toEqual([]);
  await until('every start', () => pods.every(({ metadata }) => valuesRead(box)[metadata.name]));
  expect(pods.map(({ metadata }) => valuesRead(box)[metadata.name])).toEqual([['new'], ['new'], ['new']]);
});

scenario('a Pod that a partition holds back is spared the change of the new template, but no other', async (box) => {
  await Promise.all(['web', 'other'].map((name) => createMap(box, name, { v: '1' })));
  await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v'), reader('other', 'other', 'v')]), 2);
  const editSet = (spec) => box.patch(workloadResource('StatefulSet'), 'web', { spec });
  const partition = (ordinal) => ({ updateStrategy: { rollingUpdate: { partition: ordinal } } });
  await follow(box, { rollout: OF_SET, onConfigChange: {} });

  await editMap(box, 'web', { v: '2' });
  await editSet({ ...partition(1), template: { metadata: { labels: { build: 'b' } } } });
  await readyPods(box, 1, 'build=b');
  await leaveTemplateBehind();
  await editMap(box, 'other', { v: '2' });
  await box.saw('other', 'read 2', { nth: 2 });
  const held = await untilStale(box, ['web-0/app HeldBack']);
  expect([verdictOf(held, 'Ready'), verdictOf(held, 'Current')]).toEqual(['True Watching', 'False HeldBack']);
  expect(valuesRead(box)).toEqual({ 'web-0': ['1'], 'web-1': ['1', '2'] });

  await editSet(partition(0));
  await readyPods(box, 2, 'build=b');
  await untilStale(box, []);
  expect(await runReasons(box)).toEqual(['ConfigMap other (v) changed']);
  expect(await restartCounts(box)).toEqual([0, 0]);
});

scenario('a change reaches both the stable Pods and a canary that rests', async (box) => {
  await createMap(box, 'web', { v: '1' });
  // What Argo Rollouts leaves while it rests at a step. Its controller is not needed.
  const targetRef = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', name: 'web' };
  const ownerReferences = [{ ...targetRef, uid: randomUUID(), controller: true }];
  for (const revision of ['stable', 'canary']) {
    const labels = { app: 'web', 'rollouts-pod-template-hash': revision };
    const template = box.withWitness({ ...pod('web', [reader('app', 'web', 'v')]), metadata: { labels } });
    await box.create(workloadResource('ReplicaSet'), {
      metadata: { name: `web-${revision}`, ownerReferences },
      spec: { replicas: 1, selector: { matchLabels: labels }, template },
    });
  }
  await readyPods(box, 2);
  await Promise.all([follow(box, { rollout: { targetRef } }), leaveTemplateBehind()]);

  await editMap(box, 'web', { v: '2' });
  await box.saw('app', 'read 2', { nth: 2 });
  expect((await untilStale(box, [])).status.runs).toBe(1);
  expect(Object.values(valuesRead(box)).map(String)).toEqual(['1,2', '1,2']);
});

scenario('a container whose file an init container renders needs a new Pod, and is not restarted', async (box) => {
  await createMap(box, 'web', { v: '1' });
  const volumes = [
    { name: 'source', configMap: { name: 'web' } },
    { name: 'rendered', emptyDir: {} },
  ];
  const volumeMounts = volumes.map(({ name }) => ({ name, mountPath: `/${name}` }));
  const render = { name: 'render', image: BUSYBOX, command: ['sh', '-c', 'cat /source/v >/rendered/v'], volumeMounts };
  const app = container('app', { volumeMounts, onStart: 'say read $(cat /rendered/v)' });
  const template = pod('web', [app, reader('other', 'web', 'v')], { initContainers: [render], volumes });
  await startWorkload(box, 'StatefulSet', template, 1);
  await follow(box, { rollout: OF_SET });

  await editMap(box, 'web', { v: '2' });
  await box.saw('other', 'read 2');
  const automation = await untilStale(box, ['web-0/app NeedsNewPod']);
  expect(conditionOf(automation, 'Ready')).toMatchObject({
    status: 'False',
    reason: 'NeedsNewPod',
    message: expect.stringMatching(/init container.*kubectl delete .*pod\/web-0/),
  });
  expect(stoppedPods(box)).toEqual([]);

  await box.delete(PODS, 'web-0');
  await box.saw('app', 'read 2');
  const { status } = await untilStale(box, []);
  expect([status.runs, verdictOf({ status }, 'Ready')]).toEqual([1, 'True Watching']);
});
