// Which drain admission gives a request that leaves the choice to it, and what it says first.
import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { PODS, SERVICES } from '../../src/kube/resources.ts';
import { createAutomation } from '../support/automations.ts';
import { crr, grant } from '../support/cli.ts';
import { until } from '../support/cluster.ts';
import { reportRunning } from '../support/pod-status.ts';
import { container, pod } from '../support/pods.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { createRollout, createWorkload, startBudget, startWorkload } from '../support/workloads.ts';

const labels = { app: 'web' };
const app = container('app', { readinessProbe: { tcpSocket: { port: 80 } } });
const web = (name, more?) => pod(name, [app], { labels, ...more });
const ONLY_POD = expect.stringContaining('only one ready Pod');

function expose(box, spec = {}, metadata = {}) {
  const service = {
    metadata: { name: 'front', ...metadata },
    spec: { selector: labels, ports: [{ port: 80 }], ...spec },
  };
  return box.create(SERVICES, service);
}

async function drainOf(box, line) {
  const { stdout } = await crr(box, `restart ${line} --dry-run=server -o json`);
  return JSON.parse(stdout).spec.strategy.unreadyGracePeriodSeconds;
}

async function warningsOf(create, box, options?) {
  const warnings = [];
  await create(box, { ...options, dryRun: true, onWarning: (text) => warnings.push(text) });
  return warnings;
}

scenario('a Pod is drained once a Service has another ready Pod, whatever the user may list', async (box) => {
  await Promise.all([box.start(web('a')), box.start(web('gated', { labels: {}, gated: true }))]);
  expect([await drainOf(box, 'a'), await drainOf(box, 'gated')]).toEqual([undefined, 5]);

  await expose(box);
  await reportRunning(await box.createPod(web('unready')), { ready: false });
  expect([await drainOf(box, 'a'), await drainOf(box, 'a --drain 5')]).toEqual([undefined, 5]);

  await box.start(web('b'));
  await grant(box, 'dev', [
    [['create', 'get'], REQUESTS],
    [['get'], PODS],
  ]);
  const lines = ['a', 'a --as dev', 'a --drain 2', 'a --now'];
  expect(await Promise.all(lines.map((line) => drainOf(box, line)))).toEqual([5, 5, 2, undefined]);
  expect((await box.request('a', ['app'], { dryRun: true })).spec.strategy.unreadyGracePeriodSeconds).toBeUndefined();
  expect((await crr(box, 'doctor a')).stdout).toMatch(/^ok +drain +.* out of service for 5s first$/m);
});

scenario('the only ready Pod is not drained, gate or not, unless its request waits for more Pods', async (box) => {
  await box.start(web('a', { gated: true }));
  await expose(box);
  await startBudget(box, 1, 0);
  expect([await drainOf(box, 'a'), await drainOf(box, 'a --respect-budgets')]).toEqual([undefined, 5]);
});

scenario('no drain is spent on a Service that keeps unready Pods, or that has no other on the node', async (box) => {
  await Promise.all([box.start(web('a', { nodeName: 'node1' })), box.start(web('b', { nodeName: 'node2' }))]);
  await expose(box, { publishNotReadyAddresses: true });
  await expose(box, { internalTrafficPolicy: 'Local' }, { name: 'local' });
  expect(await drainOf(box, 'a')).toBeUndefined();
  await box.start(web('c', { nodeName: 'node1' }));
  expect(await drainOf(box, 'a')).toBe(5);
});

policyScenario("the default rises to a policy's minimum, also for a rollout's only Pod", async (box, addPolicy) => {
  const [{ metadata }] = await startWorkload(box, 'Deployment', web('web'), 1);
  await expose(box);
  await addPolicy({ rules: { minUnreadyGracePeriodSeconds: 8 } });
  await until('the policy to hold', async () => (await drainOf(box, metadata.name)) === 8);
  expect((await crr(box, `restart ${metadata.name} --drain 5 --dry-run=server`)).code).toBe(2);
  expect(await crr(box, 'restart deploy/web --dry-run=server')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^web-\S+ +app +8s /m),
  });
  await createRollout(box);
  const request = await until('a request', async () => (await box.list(REQUESTS))[0]);
  expect(request.spec.strategy.unreadyGracePeriodSeconds).toBe(8);
});

scenario("the plugin's manifest can be applied twice, and a drain that is edited into it wins", async (box) => {
  await Promise.all([box.start(web('a')), box.start(web('b')), expose(box)]);
  const manifest = JSON.parse((await crr(box, 'restart a --dry-run=client -o json')).stdout);
  const apply = async (...flags) => {
    const applied = await box.kubectl(['apply', '-f', '-', '-o', 'json', ...flags], {
      input: JSON.stringify(manifest),
    });
    return JSON.parse(applied).spec.strategy.unreadyGracePeriodSeconds;
  };
  expect([await apply(), await apply()]).toEqual([5, 5]);
  await box.kubectl(['replace', '--dry-run=server', '-f', '-'], { input: JSON.stringify(manifest) });
  manifest.metadata.name = 'server-side';
  expect([await apply('--server-side'), await apply('--server-side')]).toEqual([5, 5]);

  manifest.metadata.name = 'edited';
  manifest.spec.strategy.unreadyGracePeriodSeconds = 30;
  expect(await apply('--dry-run=server')).toBe(30);
});

scenario('one replica behind a Service is warned of, until a Pod of any workload can stand in', async (box) => {
  await startWorkload(box, 'Deployment', web('web', { labels: { tier: 'front' } }), 1);
  const ofAutomation = {
    rollout: { containers: [{ name: 'app' }] },
    onConfigChange: undefined,
    schedule: { cron: '0 3 * * *' },
  };
  const both = () => Promise.all([warningsOf(createRollout, box), warningsOf(createAutomation, box, ofAutomation)]);
  expect(await both()).toEqual([[], []]);

  await expose(box, { selector: { tier: 'front' } });
  expect(await both()).toEqual([[ONLY_POD], [ONLY_POD]]);
  // The user may have no right to list Services.
  expect((await both()).join()).not.toContain('front');
  const { stdout } = await crr(box, 'restart deploy/web --dry-run=server');
  expect(stdout).toMatch(/^web-\S+ +app +none [^]*^Warning: a Service has only one ready Pod/m);
  expect((await crr(box, 'doctor deploy/web')).stdout).toMatch(/^warn +traffic +this is the last ready Pod/m);

  await box.start(web('canary', { labels: { tier: 'front' } }));
  expect(await both()).toEqual([[], []]);
  expect((await crr(box, 'restart deploy/web --dry-run=server')).stdout).toMatch(/^web-\S+ +app +5s .* allowed$/m);
});

scenario('a workload that has no Pod yet is warned of by its template', async (box) => {
  await expose(box, {}, { annotations: { 'alb.ingress.kubernetes.io/target-type': 'ip' } });
  await createWorkload(box, 'Deployment', pod('web', [container('app')], { serviceAccountName: 'missing' }), 1);
  expect(await warningsOf(createRollout, box)).toEqual([
    ONLY_POD,
    expect.stringContaining('no probe would show a bad start'),
    expect.stringContaining('an AWS load balancer'),
  ]);
});
