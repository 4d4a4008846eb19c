// The examples of docs/restart-a-workload.md and docs/gitops.md, and the examples of automations.
import { expect } from '@jest/globals';
import { AUTOMATIONS } from '../../src/api/resources.ts';
import { untilReady } from '../support/automations.ts';
import { helm } from '../support/chart.ts';
import { scenario } from '../support/scenario.ts';
import { finished, readyPods, restartCounts } from '../support/workloads.ts';

const uidsOf = (pods) => pods.map(({ metadata }) => metadata.uid);
const succeeded = (box, name) => box.kubectl(['wait', `crro/${name}`, '--for=condition=Succeeded', '--timeout=200s']);

async function startShop(box) {
  await box.kubectl(['apply', '-f', 'examples/rollout-deployment.yaml']);
  return readyPods(box, 2);
}

scenario('the example restarts the proxy, and kubectl rollout restart replaces the Pods', async (box) => {
  const before = uidsOf(await startShop(box));
  await box.kubectl(['apply', '-f', 'examples/rollout.yaml']);
  await succeeded(box, 'shop-proxy');
  expect(await restartCounts(box, 'proxy')).toEqual([1, 1]);
  expect(await restartCounts(box, 'app')).toEqual([0, 0]);
  expect(uidsOf(await readyPods(box, 2))).toEqual(before);

  await box.kubectl(['rollout', 'restart', 'deployment/shop']);
  await box.kubectl(['rollout', 'status', 'deployment/shop']);
  expect(uidsOf(await readyPods(box, 2)).filter((uid) => before.includes(uid))).toEqual([]);
});

scenario('a Helm chart restarts its container when, and only when, the configuration changes', async (box) => {
  const deploy = async (...flags) => {
    await helm(['upgrade', '--install', 'greeter', 'examples/helm-config-change', '-n', box.namespace, ...flags]);
    await succeeded(box, 'greeter');
    return readyPods(box, 2);
  };
  const before = await deploy();
  // The first run restarts only a container that was quick enough to start before it.
  const counts = await restartCounts(box);
  await deploy();
  expect(await finished(box, 'greeter')).toMatchObject({ run: 1, observedGeneration: 1 });

  const after = await deploy('--set', 'greeting=bonjour');
  expect(uidsOf(after)).toEqual(uidsOf(before));
  expect(await restartCounts(box)).toEqual(counts.map((count) => count + 1));
  for (const { metadata } of after) {
    expect(await box.kubectl(['logs', metadata.name])).toBe('env=bonjour file=bonjour\n');
  }
});

scenario('the nightly automation is due at three in Berlin, and the other example is ready too', async (box) => {
  await startShop(box);
  await box.kubectl(['apply', '-f', 'examples/automation.yaml', '-f', 'examples/automation-nightly.yaml']);
  await Promise.all(['shop', 'shop-nightly'].map((name) => untilReady(box, 'True', name)));
  const { nextScheduleTime } = (await box.get(AUTOMATIONS, 'shop-nightly')).status;
  const inBerlin = new Date(nextScheduleTime).toLocaleTimeString('en-GB', { timeZone: 'Europe/Berlin' });
  expect(inBerlin).toBe('03:00:00');
});
