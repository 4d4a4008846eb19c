// With no label, flag or field set: no request fails, and what cannot be avoided is said first.
import { expect } from '@jest/globals';
import { AUTOMATIONS, REQUESTS } from '../../src/api/resources.ts';
import { hasGate } from '../../src/domain/gate.ts';
import { containerStatusOf, isReady } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { firstRun } from '../support/automations.ts';
import { crr } from '../support/cli.ts';
import { until } from '../support/cluster.ts';
import { createMap, editMap, nextSecond, reader, valuesRead } from '../support/followed.ts';
import { SERVES_HTTP, startService, underLoad } from '../support/load.ts';
import { container, pod, shell } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { createWorkload, readyPods, startWorkload } from '../support/workloads.ts';

async function startProxied(box, replicas) {
  await createMap(box, 'conf', { mode: 'v1' });
  await nextSecond();
  const template = pod('web', [container('app'), reader('proxy', 'conf', 'mode', SERVES_HTTP)]);
  const pods = await startWorkload(box, 'Deployment', template, replicas);
  expect(pods.filter(hasGate)).toEqual([]);
  return { pods, clusterIP: await startService(box, replicas) };
}

async function expectNoLoss(box, before, load, value) {
  expect(load.errors).toEqual([]);
  expect(load.answers.length).toBeGreaterThan(100);
  const lasting = (one) => [one.metadata.uid, containerStatusOf(one, 'app').containerID];
  expect((await readyPods(box, before.length)).map(lasting)).toEqual(before.map(lasting));
  expect(Object.values(valuesRead(box, 'proxy'))).toEqual(before.map(() => ['v1', value]));
}

scenario('the plugin restarts a sidecar of Pods without the gate, and no request fails', async (box) => {
  const { pods, clusterIP } = await startProxied(box, 3);
  const load = await underLoad(clusterIP, async () => {
    expect(await crr(box, 'restart deploy/web -c proxy')).toMatchObject({ code: 0, stderr: '' });
  });
  await expectNoLoss(box, pods, load, 'v1');
});

scenario('an automation restarts a sidecar of Pods without the gate, and no request fails', async (box) => {
  const { pods, clusterIP } = await startProxied(box, 2);
  expect(await crr(box, 'auto deploy/web --on-config-change --canary 0')).toMatchObject({ code: 0, stderr: '' });
  const load = await underLoad(clusterIP, async () => {
    await editMap(box, 'conf', { mode: 'v2' });
    expect(await firstRun(box)).toMatchObject({ succeeded: 2, verdict: { status: 'True' } });
  });
  await expectNoLoss(box, pods, load, 'v2');
});

/** The dry runs of a restart and of an automation, `doctor`, and the creation of that automation. */
async function expectSaidFirst(box, pattern) {
  const lines = [
    'restart deploy/web --all-containers --dry-run=server',
    'doctor deploy/web',
    'auto deploy/web --on-config-change --dry-run=server',
    'auto deploy/web --on-config-change',
  ];
  for (const line of lines) {
    const { stdout, stderr } = await crr(box, line);
    expect([line, (stdout + stderr).match(pattern)?.length]).toEqual([line, 1]);
  }
  expect(await box.list(AUTOMATIONS)).toHaveLength(1);
}

scenario('one replica is warned of, and is restarted without a drain', async (box) => {
  await startProxied(box, 1);
  await expectSaidFirst(box, /only one ready Pod|last ready Pod/g);
  await editMap(box, 'conf', { mode: 'v2' });
  await box.saw('proxy', 'read v2');
  const [{ spec, status }] = await box.list(REQUESTS);
  expect([spec.strategy.unreadyGracePeriodSeconds, status.drainStartTime]).toEqual([undefined, undefined]);
});

scenario('a standby that is never ready is warned of', async (box) => {
  await createMap(box, 'conf', { mode: 'v1' });
  const leads = 'ln -s $POD /witness/leader; [ $(readlink /witness/leader) = $POD ]';
  const readinessProbe = { ...shell(leads), periodSeconds: 2, timeoutSeconds: 10 };
  await createWorkload(box, 'Deployment', pod('web', [reader('app', 'conf', 'mode', { readinessProbe })]), 2);
  const isProbed = (one) => Date.now() - Date.parse(containerStatusOf(one, 'app')?.state.running?.startedAt) > 4000;
  await until('a leader and a standby', async () => {
    const pods = (await box.list(PODS)).filter(isProbed);
    return pods.length === 2 && pods.filter(isReady).length === 1;
  });
  await expectSaidFirst(box, /unready in a Pod since it started/g);
});
