// The examples and recipes of docs/rollouts.md.
import { readFileSync, realpathSync } from 'node:fs';
import { expect } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { ANNOTATION } from '../../src/api/names.ts';
import { ROLLOUTS } from '../../src/api/resources.ts';
import { helm } from '../support/chart.ts';
import { BUSYBOX, run, until } from '../support/cluster.ts';
import { scenario } from '../support/scenario.ts';
import { finished, readyPods, restartCounts } from '../support/workloads.ts';

const uidsOf = (pods) => pods.map(({ metadata }) => metadata.uid);
const succeeded = (box, name) => box.kubectl(['wait', `crro/${name}`, '--for=condition=Succeeded', '--timeout=200s']);

/** What a container needs to run the local kubectl, as [path here, path there]. Some builds name a loader. */
async function kubectlFiles() {
  const path = (await run('sh', ['-c', 'command -v kubectl'])).trim();
  const loader = /\/lib\w*\/ld-[\w.-]+/.exec(await run('head', ['-c', '8192', path]))?.[0];
  return [[path, '/bin/kubectl'], ...(loader ? [[loader, loader]] : [])];
}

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

scenario("the nightly CronJob's Job rolls the Deployment", async (box) => {
  await startShop(box);
  const items = parseAllDocuments(readFileSync('examples/rollout-nightly.yaml', 'utf8')).map((item) => item.toJS());
  // No image can be pulled, so the Job gets the local kubectl. Nor may the clock start a second Job.
  const { spec } = items[0].spec.jobTemplate.spec.template;
  items[0].spec.suspend = true;
  for (const [index, [path, mountPath]] of (await kubectlFiles()).entries()) {
    spec.volumes.push({ name: `file-${index}`, hostPath: { path: realpathSync(path) } });
    spec.containers[0].volumeMounts.push({ name: `file-${index}`, mountPath, readOnly: true });
  }
  spec.containers[0].image = BUSYBOX;
  await box.kubectl(['apply', '-f', '-'], { input: items.map((item) => JSON.stringify(item)).join('\n') });
  await box.kubectl(['create', 'job', 'tonight', '--from=cronjob/nightly-restart']);

  const { metadata } = await until('the rollout', async () => (await box.list(ROLLOUTS))[0]);
  expect(metadata.annotations[ANNOTATION.requestedBy]).toBe(`system:serviceaccount:${box.namespace}:nightly-restart`);
  expect(await finished(box, metadata.name)).toMatchObject({ succeeded: 2, verdict: { status: 'True' } });
  expect((await restartCounts(box)).filter((count) => count !== undefined)).toEqual([1, 1]);
});
