// One install's life: upgrade, test, uninstall and reinstall. The tests run in order.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parse, stringify } from 'yaml';
import { ANNOTATION, COMPONENT, DRAIN_FINALIZER, LABEL, READINESS_GATE } from '../../src/api/names.ts';
import { AUTOMATIONS, POLICIES, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { CRDS, REQUEST_CRD } from '../../src/domain/openkruise.ts';
import { isReady, podConditionOf } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { createAutomation, untilReady } from '../support/automations.ts';
import { helm, installChart, isInstalled, RELEASE, startUpgrade } from '../support/chart.ts';
import { crr, grant } from '../support/cli.ts';
import { CLUSTER_DIR, kube, kubectl, OPERATOR_NAMESPACE, refusalOf, until } from '../support/cluster.ts';
import { installedKinds } from '../support/leftovers.ts';
import {
  daemonOn,
  inOperator,
  podsOf,
  publishedBundles,
  restoreDefaults,
  untilRolledOut,
} from '../support/operator.ts';
import { container, execHook, pod, shell } from '../support/pods.ts';
import { awaitSignal, Sandbox } from '../support/sandbox.ts';
import { createRollout, finished } from '../support/workloads.ts';

const ONE_RESTART_WITH_HOOK = ['start', 'hook', 'hook-end', 'term', 'exit', 'start'];
const drain = (seconds) => ({ strategy: { unreadyGracePeriodSeconds: seconds } });
let box;

beforeAll(async () => {
  box = await Sandbox.create();
});

afterAll(async () => {
  await restoreDefaults();
  await box.dispose();
});

const runsOf = async (name) => (await box.get(AUTOMATIONS, name)).status.runs ?? 0;
const gateOf = async (name) => podConditionOf(await box.get(PODS, name), READINESS_GATE).status;
const allPods = async () => (await Promise.all(Object.keys(COMPONENT).map(podsOf))).flat();

/** A gated Pod whose hook lasts until `box.signal(name)`. */
function hookedPod(name) {
  const options = { gated: true, nodeName: 'node1', terminationGracePeriodSeconds: 300 };
  return pod(name, [container('app', { lifecycle: execHook(awaitSignal(name)) })], options);
}

/** A later version of the chart, whose requests have one more column. */
function chartWithChangedCrd() {
  const chart = `${CLUSTER_DIR}/next-chart`;
  cpSync('charts/crr-operator', chart, { recursive: true });
  const file = `${chart}/files/${REQUEST_CRD.name}.yaml`;
  const crd = parse(readFileSync(file, 'utf8'));
  for (const version of crd.spec.versions) {
    const column = { name: 'Added', type: 'string', jsonPath: '.spec.podName' };
    version.additionalPrinterColumns = [...version.additionalPrinterColumns, column];
  }
  writeFileSync(file, stringify(crd, { aliasDuplicateObjects: false, version: '1.1' }));
  return chart;
}

test('an upgrade replaces every Pod and changes the CRD while requests go on', async () => {
  const readinessProbe = { ...shell('[ $n = 1 ] || [ -e /witness/ready ]'), periodSeconds: 2, timeoutSeconds: 10 };
  await Promise.all([
    box.start(hookedPod('hooked')),
    box.start(pod('slow', [container('app', { readinessProbe }), container('second')], { gated: true })),
  ]);
  const requests = [
    await box.request('hooked', ['app'], drain(1)),
    await box.request('slow', ['app'], { name: 'ahead', ...drain(1) }),
    await box.request('slow', ['second'], { name: 'behind' }),
  ];
  await box.saw('app', 'hook', { pod: 'hooked' });
  await box.saw('app', 'start', { pod: 'slow', nth: 2 });
  const oldPods = (await allPods()).map(({ metadata }) => metadata.uid);
  const bundles = await publishedBundles();

  await Promise.all([
    startUpgrade(['--wait', '--set', 'logLevel=debug'], chartWithChangedCrd()),
    until("the hook's daemon to shut down", async () => {
      const { metadata } = await daemonOn('node1');
      return (await kubectl(['logs', '-n', metadata.namespace, metadata.name])).includes('shutting down');
    }).then(() => box.signal('hooked')),
  ]);
  await untilRolledOut();
  expect((await allPods()).filter(({ metadata }) => oldPods.includes(metadata.uid))).toEqual([]);
  expect(await box.kubectl(['get', 'crr'])).toContain('ADDED');
  expect(await publishedBundles()).toEqual(bundles);
  expect(await gateOf('slow')).toBe('False');
  expect(box.story('second')).toEqual(['start']);

  box.signal('ready');
  for (const request of requests) expect((await box.settled(request)).verdict.reason).toBe('Recreated');
  await box.saw('second', 'start', { nth: 2 });
  expect(box.story('app', 'hooked')).toEqual(ONE_RESTART_WITH_HOOK);
  expect(box.story('app', 'slow')).toEqual(['start', 'term', 'exit', 'start']);
  expect([await gateOf('hooked'), await gateOf('slow')]).toEqual(['True', 'True']);
});

test('helm test restarts a container', async () => {
  const list = () => kube.list(REQUESTS, { namespace: OPERATOR_NAMESPACE });
  const earlier = (await list()).map(({ metadata }) => metadata.uid);
  await helm(['test', ...RELEASE]);
  const made = (await list()).filter(({ metadata }) => !earlier.includes(metadata.uid));
  expect(made).toMatchObject([{ status: { containerRecreateStates: [{ isKilled: true, phase: 'Succeeded' }] } }]);
});

test('under a policy that forbids it, helm test says whom to exempt', async () => {
  const metadata = { name: 'only-app' };
  await kube.create(POLICIES, { metadata, spec: { rules: { allowedContainers: ['app'] } } });
  try {
    await expect(helm(['test', ...RELEASE])).rejects.toThrow();
    const user = `system:serviceaccount:${OPERATOR_NAMESPACE}:crr-operator-check`;
    expect(await kubectl(['-n', OPERATOR_NAMESPACE, 'logs', 'crr-operator-test'])).toContain(`exempt ${user}`);
    await kube.patch(POLICIES, metadata, { spec: { exempt: { users: [user] } } });
    await helm(['test', ...RELEASE]);
  } finally {
    await kube.delete(POLICIES, metadata);
  }
});

test('the uninstall hook does nothing when another tool applies it over the release', async () => {
  const hooks = (await helm(['get', 'hooks', ...RELEASE])).split(/^---$/m);
  await kubectl(['apply', '--field-manager=another-tool', '-f', '-'], {
    input: hooks.filter((text) => text.includes('pre-delete')).join('---'),
  });
  await inOperator('wait', '--for=condition=Complete', 'job/crr-operator-uninstall', '--timeout=2m');
  expect(await inOperator('logs', '-l', 'job-name=crr-operator-uninstall')).toContain('so it does nothing');
  expect(await inOperator('get', 'deployments', '-o', 'jsonpath={.items[*].spec.replicas}')).toBe('2 2');
});

/** Two automations follow one ConfigMap. Each has its own Pod, since a restart by one would leave the other nothing to do. */
async function startAutomated() {
  await box.kubectl(['create', 'configmap', 'followed', '--from-literal=setting=old']);
  for (const [name, app] of Object.entries({ eager: 'automated', halted: 'suspended' })) {
    const labels = { app };
    await box.start(pod(app, [container('app', { envFrom: [{ configMapRef: { name: 'followed' } }] })], { labels }));
    const rollout = { targetRef: undefined, selector: { matchLabels: labels } };
    await createAutomation(box, { name, rollout, onConfigChange: { settleSeconds: 0 } });
    await box.until(AUTOMATIONS, name, 'its source', ({ status }) => status.sources?.length > 0);
  }
}

test('an uninstall ends what is active, opens every gate, and keeps the CRDs and finished requests', async () => {
  const labels = { app: 'rolled' };
  await Promise.all([
    box.start(hookedPod('leaving')),
    box.start(pod('drained', [container('app')], { gated: true })),
    box.start(pod('rolled', [container('app')], { gated: true, labels })),
    startAutomated(),
  ]);
  await box.request('leaving', ['app'], { name: 'in-hook', ...drain(1) });
  await box.request('drained', ['app'], { name: 'in-drain', ...drain(600) });
  await box.request('drained', ['app'], { name: 'in-queue' });
  const spec = { selector: { matchLabels: labels }, containers: [{ name: 'app' }], ...drain(600) };
  await box.create(ROLLOUTS, { metadata: { name: 'rollout' }, spec });
  await box.saw('app', 'hook', { pod: 'leaving' });
  for (const name of ['drained', 'rolled']) await box.until(PODS, name, 'drained', (now) => !isReady(now));
  expect((await box.get(REQUESTS, 'in-drain')).metadata.finalizers).toEqual([DRAIN_FINALIZER]);

  expect(await installedKinds()).toEqual(
    expect.arrayContaining(['clusterrole', 'cronjob', 'validatingadmissionpolicies']),
  );

  const isEnded = (object) => succeededConditionOf(object)?.reason === 'Uninstalled';
  await Promise.all([
    helm(['uninstall', ...RELEASE, '--wait']),
    box.until(REQUESTS, 'in-hook', 'ended', isEnded).then(async () => {
      // The webhook is gone, and the last controller is kept running by the hook.
      const gate = await gateOf('leaving');
      try {
        await box.patch(AUTOMATIONS, 'halted', { spec: { suspend: true } });
        const resume = box.patch(AUTOMATIONS, 'halted', { spec: { suspend: false } });
        expect((await refusalOf(resume)).message).toContain('failed calling webhook');
        await box.kubectl(['patch', 'configmap', 'followed', '-p', '{"data": {"setting": "new"}}']);
      } finally {
        box.signal('leaving');
      }
      expect(gate).toBe('False');
    }),
  ]);
  await until("the operator's Pods to go", async () => (await allPods()).length === 0);

  for (const name of ['in-hook', 'in-drain', 'in-queue']) {
    expect(succeededConditionOf(await box.get(REQUESTS, name))).toMatchObject({
      status: 'False',
      reason: 'Uninstalled',
    });
  }
  expect(succeededConditionOf(await box.get(ROLLOUTS, 'rollout')).reason).toBe('Uninstalled');
  expect(succeededConditionOf(await box.get(REQUESTS, 'ahead')).reason).toBe('Recreated');
  for (const { metadata } of await kube.list(REQUESTS)) {
    expect([metadata.finalizers, metadata.labels?.[LABEL.active]]).toEqual([undefined, undefined]);
  }
  for (const name of ['leaving', 'drained', 'rolled']) await box.until(PODS, name, 'ready', isReady);
  await box.saw('app', 'start', { pod: 'leaving', nth: 2 });
  expect(box.story('app', 'leaving')).toEqual(ONE_RESTART_WITH_HOOK);
  expect([box.story('app', 'drained'), box.story('app', 'rolled')]).toEqual([['start'], ['start']]);

  expect((await box.list(ROLLOUTS)).map(({ metadata }) => metadata.name)).toEqual(['rollout']);
  expect([await runsOf('eager'), box.story('app', 'automated')]).toEqual([0, ['start']]);

  await kube.list(POLICIES);
  expect(await installedKinds()).toEqual([]);
});

test("the plugin does not repeat an automation's last words after the uninstall", async () => {
  await grant(box, 'dev', [[['get', 'list'], AUTOMATIONS]]);
  const lines = ['status crra/eager', 'list', 'doctor', 'status crra/eager --as dev', 'doctor --as dev'];
  const results = await Promise.all(lines.map((line) => crr(box, line)));
  expect(results.map(({ code }) => code)).toEqual([1, 0, 1, 3, 1]);
  for (const { stdout } of results) {
    expect(stdout).toContain('crr-operator is not installed');
    expect(stdout).not.toContain('watching');
  }

  // Nothing checks these now. Earlier releases admitted them.
  const targetRef = { kind: 'deployment', name: 'web' };
  await createAutomation(box, { name: 'misspelt', rollout: { targetRef } });
  await createRollout(box, { name: 'misspelt', targetRef });
});

test("the install refuses a CRD that is OpenKruise's", async () => {
  const { labels, annotations } = (await kube.get(CRDS, REQUEST_CRD)).metadata;
  await kube.patch(CRDS, REQUEST_CRD, {
    metadata: { labels: { 'app.kubernetes.io/name': null }, annotations: { 'meta.helm.sh/release-name': 'kruise' } },
  });
  try {
    for (const values of ['crds.install=true', 'crds.install=false']) {
      const { message } = await refusalOf(installChart('--set', values));
      expect(message).toMatch(/OpenKruise already serves .* `kubectl delete crd containerrecreaterequests/);
    }
    expect(await isInstalled()).toBe(false);
  } finally {
    await kube.patch(CRDS, REQUEST_CRD, { metadata: { labels, annotations } });
  }
});

test('a hook that was forged while nothing checked requests is not run after a reinstall', async () => {
  const { metadata, spec, status } = await box.start(pod('target', [container('app')]));
  const [{ containerID, restartCount }] = status.containerStatuses;
  const entry = { name: 'app', preStop: shell('say forged'), statusContext: { containerID, restartCount } };
  const forged = await box.request('target', [entry], {
    metadata: {
      labels: { [LABEL.podUid]: metadata.uid, [LABEL.nodeName]: spec.nodeName, [LABEL.active]: 'true' },
      annotations: { [ANNOTATION.nodeName]: spec.nodeName },
    },
  });

  await installChart();
  const { verdict } = await box.settled(forged);
  expect(verdict).toMatchObject({ status: 'False', message: expect.stringContaining('has not passed admission') });
  expect((await box.restart('target', ['app'])).verdict.reason).toBe('Recreated');
  await box.saw('app', 'start', { pod: 'target', nth: 2 });
  expect(box.story('app', 'target')).toEqual(['start', 'term', 'exit', 'start']);
  expect(box.story('app', 'drained')).toEqual(['start']);
});

test('after a reinstall, the change that was made meanwhile is served, unless the automation is suspended', async () => {
  await box.saw('app', 'start', { pod: 'automated', nth: 2 });
  await box.until(AUTOMATIONS, 'halted', 'the pending change', ({ status }) => status.pendingSince);
  expect([await runsOf('eager'), await runsOf('halted')]).toEqual([1, 0]);
  expect(box.story('app', 'suspended')).toEqual(['start']);
});

test('a stored automation or rollout with a misspelt kind is told the right spelling', async () => {
  const message = expect.stringContaining('write apiVersion: apps/v1 and kind: Deployment');
  expect(await untilReady(box, 'False', 'misspelt')).toMatchObject({ reason: 'TargetNotFound', message });
  expect((await finished(box, 'misspelt')).verdict).toMatchObject({ reason: 'InvalidTarget', message });
});
