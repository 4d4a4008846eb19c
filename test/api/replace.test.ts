// Who may have Pods replaced, what the controller may write for that, and what other tools make of it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { ANNOTATION, COMPONENT } from '../../src/api/names.ts';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { BUDGETS, PODS } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { createAutomation, untilReady } from '../support/automations.ts';
import { helm } from '../support/chart.ts';
import { crr } from '../support/cli.ts';
import { refusalOf, until, withToken } from '../support/cluster.ts';
import { createMap, editMap, follow, nextSecond, reader, untilProgress, untilReason } from '../support/followed.ts';
import { inOperator } from '../support/operator.ts';
import { reportAllRunning } from '../support/pod-status.ts';
import { container, pod } from '../support/pods.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { may, untilRefused, user } from '../support/users.ts';
import { createWorkload, startWorkload } from '../support/workloads.ts';

const DEPLOYMENTS = workloadResource('Deployment');
const WEB = pod('web', [reader('app', 'web', 'v'), container('vault')]);
const replacing = (replacePods = 'IfNeeded') => ({ onConfigChange: { settleSeconds: 1, replacePods } });
const replacedAtOf = ({ spec }) => spec.template.metadata.annotations?.[ANNOTATION.replacedAt];
const untilPatched = (box) => box.until(DEPLOYMENTS, 'web', 'a new template', replacedAtOf);

async function startWeb(box) {
  await createMap(box, 'web', { v: '1' });
  await startWorkload(box, 'Deployment', WEB, 1);
  await nextSecond();
}

async function warningsOf(box, options) {
  const warnings = [];
  await createAutomation(box, { ...options, dryRun: true, onWarning: (text) => warnings.push(text) });
  return warnings.join('\n');
}

for (const kind of ['Deployment', 'StatefulSet', 'DaemonSet']) {
  scenario(`the controller's token changes one annotation of a ${kind}'s template, and nothing else`, async (box) => {
    await createWorkload(box, kind, WEB, 1);
    const theirs = { annotations: { theirs: '1' }, labels: { theirs: '1' } };
    await box.patch(workloadResource(kind), 'web', { metadata: theirs, spec: { template: { metadata: theirs } } });
    const client = withToken((await inOperator('create', 'token', COMPONENT.controller)).trim());
    const write = ({ metadata, spec, ofTemplate, podSpec, time = new Date().toISOString() }) => {
      const annotations = { ...ofTemplate?.annotations, [ANNOTATION.replacedAt]: time };
      const template = { metadata: { ...ofTemplate, annotations }, spec: podSpec };
      return box.patch(workloadResource(kind), 'web', { metadata, spec: { ...spec, template } }, { client });
    };
    await write({});
    await write({});
    const edits = ['annotations', 'labels'].flatMap((map) =>
      [{ theirs: '2' }, { theirs: null }, { more: '1' }].map((entries) => ({ [map]: entries })),
    );
    for (const change of [
      ...edits.flatMap((edit) => [{ metadata: edit }, { ofTemplate: edit }]),
      { metadata: { finalizers: ['example.com/stay'] } },
      { metadata: { ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'web', uid: '1' }] } },
      { spec: { minReadySeconds: 5 } },
      ...(kind === 'DaemonSet' ? [] : [{ spec: { replicas: 0 } }]),
      { podSpec: { containers: [{ name: 'app', image: 'other' }] } },
      { podSpec: { serviceAccountName: 'other' } },
      { podSpec: { automountServiceAccountToken: null } },
      { time: 'any text' },
      { time: null },
    ]) {
      const { message } = await refusalOf(write(change));
      expect([change, message]).toEqual([change, expect.stringContaining('crr-operator-workload-writes')]);
    }
    for (const verb of ['create', 'update', 'delete'])
      expect(await may(client, verb, workloadResource(kind), box.namespace)).toBe(false);
  });
}

scenario('the requester must be allowed to patch the workload, at first and when it happens', async (box) => {
  await startWeb(box);
  const client = await user(box, 'ann', { role: 'crr-operator-restart' });
  const rules = [{ verbs: ['*'], apiGroups: ['crr-operator.dev'], resources: [AUTOMATIONS.plural] }];
  const role = (name) => ({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name }, rules });
  await box.kubectl(['apply', '-f', '-'], { input: role('automate') });
  await box.kubectl(['create', 'rolebinding', 'automate', '--role=automate', '--user=ann']);
  const create = (options) => createAutomation(box, { ...replacing(), client, ...options });
  const { status } = await untilRefused(() => create({ dryRun: true }), '"ann" may not patch deployments/web');
  expect(status.details.causes.map(({ reason }) => reason)).toEqual(['WorkloadForbidden']);

  await box.kubectl(['create', 'role', 'patch', '--verb=patch', '--resource=deployments', '--resource-name=web']);
  await box.kubectl(['create', 'rolebinding', 'patch', '--role=patch', '--user=ann']);
  await until('the right', () => create());
  await untilReady(box);
  const rollout = { targetRef: undefined, selector: { matchLabels: { app: 'web' } } };
  expect((await refusalOf(create({ name: 'all', rollout }))).message).toContain('may not patch deployments in');
  expect((await crr(box, 'doctor')).stdout).toContain('the controller may patch workloads');

  await box.kubectl(['delete', 'rolebinding', 'patch']);
  await untilRefused(() => create({ name: 'again', dryRun: true }), 'may not patch');
  await editMap(box, 'web', { v: '2' });
  expect((await untilReason(box, 'Ready', 'RunRefused')).message).toContain('may not patch deployments/web');
  expect(replacedAtOf(await box.get(DEPLOYMENTS, 'web'))).toBeUndefined();
});

policyScenario("a policy judges all the Pod's containers, also if it comes later", async (box, addPolicy) => {
  await startWeb(box);
  await follow(box, replacing());
  await addPolicy({ rules: { protectedContainers: ['vault'] } });
  const text = 'vault may not be restarted, as replacing the Pod would do';
  await untilRefused(() => createAutomation(box, { ...replacing(), name: 'other', dryRun: true }), text);
  await createAutomation(box, { name: 'other', dryRun: true });
  await editMap(box, 'web', { v: '2' });
  expect((await untilReason(box, 'Ready', 'RunRefused')).message).toContain(text);
  expect([replacedAtOf(await box.get(DEPLOYMENTS, 'web')), await box.list(REQUESTS)]).toEqual([undefined, []]);
});

policyScenario("a policy's maxUnavailable binds the workload's own strategy", async (box, addPolicy) => {
  await createWorkload(box, 'Deployment', WEB, 8);
  await addPolicy({ rules: { maxUnavailable: 1 } });
  const create = () => createAutomation(box, { ...replacing(), dryRun: true });
  await untilRefused(create, "set maxUnavailable in the workload's update strategy to 1 or less");
  await box.patch(DEPLOYMENTS, 'web', { spec: { strategy: { rollingUpdate: { maxUnavailable: 0 } } } });
  await create();
});

scenario('admission says where replacing would help, and where it cannot', async (box) => {
  await startWeb(box);
  await box.kubectl(['create', 'service', 'clusterip', 'web', '--tcp=80']);
  expect(await warningsOf(box)).toMatch(/only one ready Pod.*set spec.onConfigChange.replacePods to IfNeeded/);
  const warnings = await warningsOf(box, replacing());
  expect(warnings).not.toContain('only one ready Pod');
  expect(warnings).toContain('give it a preStop sleep');
  const { stdout, stderr } = await crr(
    box,
    'auto deploy/web --on-config-change --replace-pods IfNeeded --dry-run=server',
  );
  expect(stdout + stderr).toContain("new Pods take the place of a restart of a Deployment's only replica");
  await box.patch(DEPLOYMENTS, 'web', { spec: { paused: true, strategy: { type: 'Recreate', rollingUpdate: null } } });
  expect(await warningsOf(box, replacing())).toMatch(/only one ready Pod.*add a replica first.*Deployment is paused/s);
  const narrowed = createAutomation(box, { ...replacing(), rollout: { podNames: ['web'] } });
  expect((await refusalOf(narrowed)).message).toContain('leave out rollout.podNames');
});

scenario('admission says that a run waits for a budget only if it restarts in place', async (box) => {
  await startWeb(box);
  await box.create(BUDGETS, { metadata: { name: 'web' }, spec: { minAvailable: 1, selector: {} } });
  expect(await warningsOf(box)).toContain('so the run will wait');
  expect(await warningsOf(box, replacing())).not.toContain('PodDisruptionBudget');
  await box.patch(DEPLOYMENTS, 'web', { spec: { strategy: { type: 'Recreate', rollingUpdate: null } } });
  expect(await warningsOf(box, replacing())).toContain('so the run will wait');
  const always = await warningsOf(box, replacing('Always'));
  expect(always).toContain('a run that replaces Pods does not wait');
  expect(always).not.toContain('will wait');
});

scenario('admission warns of a check that cannot work, and of replaced Pods that a Service still uses', async (box) => {
  await createMap(box, 'web', { v: '1' });
  const app = container('app', { volumeMounts: [{ name: 'config', mountPath: '/v', subPath: 'v' }] });
  const volumes = [{ name: 'config', configMap: { name: 'web' } }];
  const annotations = { 'check.crr-operator.dev/app': '["nginx -t"]' };
  const [{ metadata }] = await startWorkload(box, 'Deployment', pod('web', [app], { volumes, annotations }), 2);
  const warnings = await warningsOf(box, replacing('Always'));
  expect(warnings).toContain('the check of app cannot see a change to a file that is mounted with subPath');
  expect(warnings).toContain('has one word with spaces');
  expect(warnings).not.toContain('preStop sleep');
  expect((await crr(box, `doctor ${metadata.name}`)).stdout).toContain('one word with spaces');
  await box.kubectl(['create', 'service', 'clusterip', 'web', '--tcp=80']);
  expect(await warningsOf(box, replacing('Always'))).toContain('give it a preStop sleep');
  expect(await warningsOf(box, replacing())).not.toContain('preStop sleep');
});

policyScenario('a policy against reloads lets a request through that only checks', async (box, addPolicy) => {
  await startWeb(box);
  await addPolicy({ rules: { allowReload: false } });
  const [{ metadata }] = await box.list(PODS);
  const request = (reload) => box.request(metadata.name, [{ name: 'vault', reload }]);
  await untilRefused(() => request({ signal: 'SIGHUP' }), 'reloading is forbidden');
  const { name } = (await request({ checkOnly: true })).metadata;
  const isChecked = (one) => succeededConditionOf(one)?.reason === 'Checked';
  expect((await box.until(REQUESTS, name, 'its verdict', isChecked)).status.actionOrders).toBeUndefined();
});

scenario('two automations change the template once, and leave it alone when that is undone', async (box) => {
  await startWeb(box);
  await Promise.all(['web', 'other'].map((name) => follow(box, { name, ...replacing() })));
  await editMap(box, 'web', { v: '2' });
  await until('both runs', async () => (await box.list(ROLLOUTS)).filter((one) => one.status.replacedAt).length === 2);
  expect((await box.get(DEPLOYMENTS, 'web')).metadata.generation).toBe(2);
  const [{ metadata }] = await box.list(ROLLOUTS);
  expect((await crr(box, `pause crro/${metadata.name}`)).stderr).toContain('kubectl rollout pause');

  await box.kubectl(['rollout', 'undo', 'deploy/web']);
  for (const name of ['web', 'other']) await untilReason(box, 'Ready', 'RunCancelled', name);
  expect((await box.list(ROLLOUTS)).map((one) => succeededConditionOf(one).reason)).toEqual(['Undone', 'Undone']);
  expect(replacedAtOf(await box.get(DEPLOYMENTS, 'web'))).toBeUndefined();
});

scenario('a run changes no template while a Pod is being restarted in place', async (box) => {
  await startWeb(box);
  await follow(box, replacing());
  const [{ metadata }] = await box.list(PODS);
  await box.request(metadata.name, ['vault'], { name: 'slow', strategy: { unreadyGracePeriodSeconds: 600 } });
  await editMap(box, 'web', { v: '2' });
  const { status } = await untilProgress(box, 'Running');
  const isWaiting = (rollout) => succeededConditionOf(rollout)?.reason === 'WaitingForAvailability';
  await box.until(ROLLOUTS, status.lastRollout, 'waiting', isWaiting);
  expect(replacedAtOf(await box.get(DEPLOYMENTS, 'web'))).toBeUndefined();
  await box.delete(REQUESTS, 'slow');
  await untilPatched(box);
});

const apply =
  (...flags) =>
  (box, input) =>
    box.kubectl(['apply', '-f', '-', ...flags], { input });
const upgrade = (box, manifest) => {
  const chart = `${box.dir}/chart`;
  mkdirSync(`${chart}/templates`, { recursive: true });
  writeFileSync(`${chart}/Chart.yaml`, 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
  writeFileSync(`${chart}/templates/web.yaml`, JSON.stringify(manifest));
  return helm(['upgrade', '--install', 'web', chart, '-n', box.namespace]);
};

for (const [tool, deploy] of [
  ['a client-side apply', apply()],
  ['a server-side apply', apply('--server-side', '--force-conflicts', '--field-manager=kustomize-controller')],
  ['a Helm upgrade', upgrade],
] as const) {
  scenario(`${tool} keeps the annotation, so it replaces no Pod again`, async (box) => {
    const labels = { app: 'web' };
    const manifest = (build, annotations?) => ({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'web', labels: { build } },
      spec: {
        selector: { matchLabels: labels },
        template: box.withWitness({ ...WEB, metadata: { labels, annotations } }),
      },
    });
    await createMap(box, 'web', { v: '1' });
    await deploy(box, manifest('a'));
    await reportAllRunning({ namespace: box.namespace }, 1);
    await follow(box, replacing());
    await nextSecond();
    await editMap(box, 'web', { v: '2' });
    const { spec, metadata } = await untilPatched(box);
    // Flux takes over, and then removes, the fields of managers whose names start with kubectl.
    const owners = metadata.managedFields.filter(({ fieldsV1 }) => JSON.stringify(fieldsV1).includes('replaced-at'));
    expect(owners.map(({ manager }) => manager)).toEqual([COMPONENT.controller]);

    await deploy(box, manifest('b'));
    expect(await box.get(DEPLOYMENTS, 'web')).toMatchObject({ metadata: { labels: { build: 'b' } }, spec });
    await deploy(box, manifest('b', { theirs: '1' }));
    expect(replacedAtOf(await box.get(DEPLOYMENTS, 'web'))).toBe(replacedAtOf({ spec }));
  });
}
