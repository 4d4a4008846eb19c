// What the plugin refuses, and what it says before any restart.
import { writeFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { AUTOMATIONS, POLICIES, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { createStrictly } from '../../src/cli/cluster/admission.ts';
import { explain } from '../../src/cli/cluster/failure.ts';
import { manifestOf } from '../../src/cli/restart/manifest.ts';
import { BUDGETS, PODS } from '../../src/kube/resources.ts';
import { crr, grant } from '../support/cli.ts';
import { kube, refusalOf, until } from '../support/cluster.ts';
import { container, pod } from '../support/pods.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { untilRefused } from '../support/users.ts';
import { createWorkload, startWorkload } from '../support/workloads.ts';

scenario('exits 2 and starts nothing for a typo, for a user without the right, and on an old Node', async (box) => {
  await box.start(pod('web', [container('app'), container('proxy')]));
  await grant(box, 'viewer', [[['get'], PODS]]);
  writeFileSync(`${box.dir}/old.cjs`, "Object.defineProperty(process.versions, 'node', { value: '20.17.0' })");
  const refusal = (pattern) => ({ code: 2, stdout: '', stderr: expect.stringMatching(pattern) });

  expect(await crr(box, 'restart wbe')).toEqual(refusal(/^error: there is no Pod "wbe" .*\nIt has: web.\n$/));
  expect(await crr(box, 'restart web -c porxy')).toEqual(refusal(/^error: .*\nChoose from: proxy, app.\n$/));
  expect(await crr(box, 'restart web -c app --as viewer')).toEqual(
    refusal(/User "viewer" cannot create.*\n.*doctor.*\n$/),
  );
  const env = { NODE_OPTIONS: `--require ${box.dir}/old.cjs` };
  expect(await crr(box, 'restart web -c app', { env })).toEqual(
    refusal(/^error: .* needs Node.js 20.18 or later.*\n$/),
  );
  expect(await box.list(REQUESTS)).toEqual([]);
});

scenario('the preflight and doctor show the gate, the budget and the policy, and change nothing', async (box) => {
  await startWorkload(box, 'Deployment', pod('web', [container('app'), container('vault')], { gated: true }), 2);
  await box.create(BUDGETS, { metadata: { name: 'all' }, spec: { minAvailable: 2, selector: {} } });
  const policy = await kube.create(POLICIES, {
    metadata: { name: box.namespace },
    spec: {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': box.namespace } },
      rules: { protectedContainers: ['vault'], respectDisruptionBudgets: true, allowForce: false },
    },
  });
  try {
    const [{ metadata }] = await box.list(PODS);
    await until('the policy to hold', () => refusalOf(box.request(metadata.name, ['vault'], { dryRun: true })));

    const waiting = await crr(box, 'restart deploy/web -c app --dry-run=server');
    expect(waiting.stdout.match(/^web-\S+ +app +5s +all allows 0 +none +allowed$/gm)).toHaveLength(2);
    expect(waiting).toMatchObject({ code: 0, stdout: expect.stringContaining('the run will wait') });
    expect(waiting.stdout.match(/PodDisruptionBudget all /g)).toHaveLength(1);

    const refused = await crr(box, 'restart deploy/web -c app --force-recreate --dry-run=server');
    expect(refused.stdout.match(/ refused$/gm)).toHaveLength(2);
    expect(refused).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(/^Refused: .*allowForce.*--force-recreate/m),
    });

    const { code, stdout } = await crr(box, `doctor ${metadata.name}`);
    expect(stdout).toMatch(/^ok +CRDs.*\nok +webhook.*\nok +controller.*\nok +daemons.*\nok +your rights/);
    expect(stdout).toMatch(/^fail +container vault +refused: .*protectedContainers/m);
    expect(code).toBe(1);
    expect([...(await box.list(REQUESTS)), ...(await box.list(ROLLOUTS))]).toEqual([]);
  } finally {
    await kube.delete(POLICIES, policy.metadata);
  }
});

policyScenario('doctor passes a Pod whose policy only asks for an order', async (box, addPolicy) => {
  await box.start(pod('web', [container('app')]));
  await addPolicy({ rules: { requireOrdered: true } });
  await untilRefused(() => box.request('web', ['app'], { dryRun: true }), 'requireOrdered');
  const { code, stdout } = await crr(box, 'doctor web');
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^ok +container app/m)]);
});

const namesOf = (pods) => pods.map(({ metadata }) => metadata.name);

policyScenario('each broken rule gets a line, and a refusal starts no rollout of several', async (box, addPolicy) => {
  await Promise.all(['api', 'web'].map((name) => startWorkload(box, 'Deployment', pod(name, [container('app')]), 1)));
  const policy = await addPolicy({
    podSelector: { matchLabels: { app: 'web' } },
    rules: { allowForce: false, requireReason: true },
  });
  const [web] = namesOf(await box.list(PODS, { labelSelector: 'app=web' }));
  await untilRefused(() => box.request(web, ['app'], { dryRun: true }), policy);
  const rulesByLine = (text) => text.split('\n').flatMap((line) => line.match(/(?<=, rule )\w+/g)?.join() ?? []);

  for (const words of [web, 'deploy/web', 'deploy/web --dry-run=server', 'deploy api web']) {
    const { code, stdout, stderr } = await crr(box, `restart ${words} --force-recreate`);
    expect({ code, rules: rulesByLine(stdout + stderr) }).toEqual({ code: 2, rules: ['allowForce', 'requireReason'] });
  }
  expect([...(await box.list(ROLLOUTS)), ...(await box.list(REQUESTS))]).toEqual([]);
});

scenario('a field that the installed CRD lacks is refused, not dropped', async (box) => {
  await box.start(pod('web', [container('app')], { labels: { app: 'web' } }));
  const spec = { selector: { matchLabels: { app: 'web' } }, containers: [{ name: 'app' }], ofALaterRelease: true };
  const { message } = await createStrictly(kube, manifestOf(spec, box.namespace), {}).catch(explain);
  expect(message).toBe("this cluster's crr-operator does not know spec.ofALaterRelease");
  expect(await box.list(ROLLOUTS)).toEqual([]);
});

scenario("the operator's own Pods are left out", async (box) => {
  const line = 'restart -A -l app.kubernetes.io/name=crr-operator --all-containers --dry-run=client';
  expect(await crr(box, line)).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/crr-operator-daemon.*crr-operator itself/),
  });
});

// Flux takes over the fields of every manager whose name begins with "kubectl", and its next apply drops them.
scenario("the plugin's writes are not kubectl's, and it still replaces what an earlier plugin wrote", async (box) => {
  const spec = {
    rollout: { targetRef: { kind: 'Deployment', name: 'web' }, containers: [{ name: 'app' }] },
    schedule: { cron: '@yearly' },
    onConfigChange: {},
  };
  const input = { apiVersion: AUTOMATIONS.apiVersion, kind: AUTOMATIONS.kind, metadata: { name: 'web' }, spec };
  await createWorkload(box, 'Deployment', pod('web', [container('app')], { nodeSelector: { no: 'node' } }), 1);
  await until('its Pod', async () => (await box.list(PODS)).length > 0);
  await box.kubectl(['create', '--field-manager=kubectl-crr', '-f', '-'], { input });
  expect(await crr(box, 'pause crra/web')).toMatchObject({ code: 0 });
  expect(await crr(box, 'auto deploy/web -c app --schedule @monthly')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('updated'),
  });

  const stored = await box.get(AUTOMATIONS, 'web');
  expect(stored.spec).toMatchObject({ suspend: true, schedule: { cron: '@monthly' } });
  expect(stored.spec.onConfigChange).toBeUndefined();
  const managersOf = (field) =>
    stored.metadata.managedFields.filter(({ fieldsV1 }) => JSON.stringify(fieldsV1).includes(`"f:${field}"`));
  expect([...managersOf('suspend'), ...managersOf('cron')].map(({ manager }) => manager)).toEqual([
    'crr-plugin',
    'crr-plugin',
  ]);
});
