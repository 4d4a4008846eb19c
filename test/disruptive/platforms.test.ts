// The operator in somebody else's cluster: its CA is an intermediate, one Node can run no daemon, the webhook is on the
// host network, and the manifests are applied without Helm. One install serves all of that, so the tests run in order.
import { X509Certificate } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { COMPONENT, DRAIN_FINALIZER, READINESS_GATE } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { OPENKRUISE_CONFIGURATION, REQUEST_CRD } from '../../src/domain/openkruise.ts';
import { isReady, podConditionOf } from '../../src/domain/pod.ts';
import { CONFIG_MAPS, MUTATING_CONFIGURATIONS, PODS } from '../../src/kube/resources.ts';
import { helm, IMAGE_VALUES, installChart, isInstalled, RELEASE } from '../support/chart.ts';
import { crr } from '../support/cli.ts';
import { addVirtualNode, CLUSTER_DIR, hack, kube, kubectl, run, until } from '../support/cluster.ts';
import { withoutFailure } from '../support/admissions.ts';
import { configOf, startReader } from '../support/config.ts';
import { installedKinds } from '../support/leftovers.ts';
import { inOperator, podsOf, publishedBundles, scrape, sum, ticketPath, untilRolledOut } from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { Sandbox } from '../support/sandbox.ts';

const MANIFESTS = `${CLUSTER_DIR}/install.yaml`;
const VALUES =
  'webhook.hostNetwork=true,webhook.port=19443,webhook.statusPort=19080,commonLabels.team=platform,daemon.kubeletRoot=/var/absent';
const ONE_RESTART = ['start', 'term', 'exit', 'start'];
let box;
let removeNodes = [];

/** Stands in for OpenKruise. It has the name and the rule of the real one, but its condition never holds. */
const OPENKRUISE = {
  metadata: OPENKRUISE_CONFIGURATION,
  webhooks: [
    {
      name: 'requests.kruise.test',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { service: { namespace: 'kruise-system', name: 'kruise-webhook-service' } },
      rules: [
        { apiGroups: ['apps.kruise.io'], apiVersions: ['*'], resources: [REQUESTS.plural], operations: ['CREATE'] },
      ],
      matchConditions: [{ name: 'never', expression: 'false' }],
    },
  ],
};

const allPods = async () => (await Promise.all(Object.keys(COMPONENT).map(podsOf))).flat();
const uidsOf = (pods) => pods.map(({ metadata }) => metadata.uid);
const nodesOf = async (component) =>
  (await podsOf(component)).map(({ spec }) => spec.nodeName).sort((a, b) => a.localeCompare(b));

async function apply(...args) {
  writeFileSync(
    MANIFESTS,
    await helm(['template', ...RELEASE, 'charts/crr-operator', ...IMAGE_VALUES, '--set', VALUES, ...args]),
  );
  await kubectl(['apply', '-f', MANIFESTS]);
}

async function expectRestart(name) {
  await box.start(pod(name, [container('app')], { gated: true }));
  // Without Helm's hook, nothing has waited for the API server to reach the webhook.
  await until('the webhook', () => box.request(name, ['app'], { dryRun: true }));
  expect(await crr(box, `restart ${name} -c app --min-started 0s`)).toMatchObject({ code: 0 });
  await box.saw('app', 'start', { pod: name, nth: 2 });
  expect(box.story('app', name)).toEqual(ONE_RESTART);
}

/** The commands of the manual's section, as they are written. */
function documentedUninstall() {
  const [, commands] = /### Uninstall without Helm\n.*?```sh\n(.*?)```/s.exec(readFileSync('docs/install.md', 'utf8'));
  return run('bash', ['-e', '-c', commands], { cwd: CLUSTER_DIR });
}

beforeAll(async () => {
  await helm(['uninstall', ...RELEASE, '--wait']);
  await kubectl(['delete', 'crd', '-l', 'app.kubernetes.io/name=crr-operator']);
  await hack('trust', 'intermediate');
  removeNodes = await Promise.all([
    addVirtualNode('virtual', { type: 'virtual-kubelet' }),
    addVirtualNode('fargate', { 'eks.amazonaws.com/compute-type': 'fargate' }),
  ]);
  await kube.create(MUTATING_CONFIGURATIONS, OPENKRUISE);
  await until("the operator's Pods to go", async () => (await allPods()).length === 0);
  box = await Sandbox.create();
});

afterAll(async () => {
  await kube.delete(MUTATING_CONFIGURATIONS, OPENKRUISE_CONFIGURATION);
  await Promise.all(removeNodes.map((remove) => remove()));
  await hack('trust', 'root');
  if (!(await isInstalled())) {
    await kubectl(['delete', '--ignore-not-found', '-f', MANIFESTS]);
    await installChart();
  }
  await untilRolledOut();
  await box.dispose();
});

test('helm template | kubectl apply gives an operator that restarts a container', async () => {
  await apply();
  await untilRolledOut();
  await expectRestart('first');
  expect(await inOperator('get', 'jobs', '-o', 'name')).toBe('');
});

test('that install trusts only an intermediate CA, and has its webhook on the host network', async () => {
  const webhooks = await podsOf('webhook');
  expect(webhooks.map(({ status }) => status.podIP === status.hostIP)).toEqual([true, true]);
  const endpoints = ['get', 'endpointslices', '-l', `kubernetes.io/service-name=${COMPONENT.webhook}`];
  expect(await inOperator(...endpoints, '-o', 'jsonpath={.items[*].ports[*].port}')).toBe('19443');

  const print = "fs.readFileSync('/var/run/secrets/kubernetes.io/serviceaccount/ca.crt', 'utf8')";
  const trusted = await inOperator('exec', webhooks[0].metadata.name, '--', 'node', '-p', print);
  expect(trusted.match(/BEGIN CERTIFICATE/g)).toHaveLength(1);
  expect(new X509Certificate(trusted)).toMatchObject({ subject: 'CN=crr-test-cluster', issuer: 'CN=crr-test-root' });
});

test('with a kubelet root that does not exist a restart goes on, and says what to set', async () => {
  await box.create(CONFIG_MAPS, { metadata: { name: 'settings' }, data: { v: 'old' } });
  await startReader(box, 'reader', { volume: { configMap: { name: 'settings' } } });
  const request = await box.restart('reader', ['app'], { strategy: { requireCurrentConfig: true } });
  expect(request.verdict.reason).toBe('Recreated');
  expect(configOf(request)).toMatchObject({
    status: 'Unknown',
    message: expect.stringContaining('daemon.kubeletRoot'),
  });
});

test('OpenKruise is reported in an event, in a metric and by doctor', async () => {
  const fieldSelector = `involvedObject.name=${COMPONENT.controller},type=Warning,reason=OpenKruiseInstalled`;
  const message = await until('the event', () =>
    inOperator('get', 'events', '--field-selector', fieldSelector, '-o', 'jsonpath={.items[*].message}'),
  );
  expect(message).toContain('uninstall one of the two');
  const conflicts = async (reason) => sum(await scrape('controller'), 'crr_install_conflict', { reason });
  expect([await conflicts('OpenKruiseInstalled'), await conflicts('ForeignCRD')]).toEqual([2, 0]);
  expect(await crr(box, 'doctor')).toMatchObject({ code: 1, stdout: expect.stringContaining('may be stopped twice') });
  await kube.delete(MUTATING_CONFIGURATIONS, OPENKRUISE_CONFIGURATION);
});

test("doctor reports a CRD that has another's schema, and applying again repairs it and replaces nothing", async () => {
  const before = { pods: uidsOf(await allPods()), bundles: await publishedBundles(), path: await ticketPath() };
  const removals = [0, 1].map((index) => ({
    op: 'remove',
    path: `/spec/versions/${index}/schema/openAPIV3Schema/properties/status/properties/stopOrders`,
  }));
  await kubectl(['patch', 'crd', REQUEST_CRD.name, '--type=json', '-p', JSON.stringify(removals)]);
  expect(await crr(box, 'doctor')).toMatchObject({ code: 1, stdout: expect.stringContaining("is not crr-operator's") });

  await withoutFailure(() => box.request('first', ['app'], { dryRun: true }), apply);
  expect((await crr(box, 'doctor')).stdout).not.toContain('OpenKruise');
  expect({ pods: uidsOf(await allPods()), bundles: await publishedBundles(), path: await ticketPath() }).toEqual(
    before,
  );
});

test('the hooks do no harm if they are applied too, and nor does an uninstall Job that is created too early', async () => {
  const before = uidsOf(await allPods());
  await apply('--set', 'alwaysRenderHooks=true');
  await inOperator('create', 'job', 'too-early', '--from=cronjob/crr-operator-uninstall');
  const refusal = () =>
    inOperator('logs', '-l', 'job-name=too-early').then((log) => log.includes('nothing was changed'));
  await until('the Job to refuse', refusal);
  await inOperator('delete', 'job', 'too-early', '--cascade=foreground');
  await inOperator(
    'wait',
    '--for=condition=Complete',
    'job/crr-operator-uninstall',
    'job/crr-operator-check',
    '--timeout=2m',
  );
  await inOperator('wait', '--for=jsonpath={.status.phase}=Succeeded', 'pod/crr-operator-test', '--timeout=2m');
  expect(await inOperator('get', 'deployments', '-o', 'jsonpath={.items[*].spec.replicas}')).toBe('2 2');
  expect(uidsOf(await allPods())).toEqual(before);
});

test('the documented uninstall ends what is active, opens its gate and leaves only the CRDs', async () => {
  await box.request('first', ['app'], { name: 'draining', strategy: { unreadyGracePeriodSeconds: 600 } });
  await box.until(PODS, 'first', 'drained', (now) => podConditionOf(now, READINESS_GATE).status === 'False');
  expect((await box.get(REQUESTS, 'draining')).metadata.finalizers).toEqual([DRAIN_FINALIZER]);
  expect(await installedKinds()).toContain('deployment');

  await documentedUninstall();
  const request = await box.get(REQUESTS, 'draining');
  expect([succeededConditionOf(request).reason, request.metadata.finalizers]).toEqual(['Uninstalled', undefined]);
  await box.until(PODS, 'first', 'ready', isReady);
  expect(box.story('app', 'first')).toEqual(ONE_RESTART);
  await until('nothing to be left', async () => (await installedKinds()).length + (await allPods()).length === 0);
});

test('helm install --wait returns beside Nodes that can run no daemon, and spreads the replicas', async () => {
  await kubectl(['delete', 'crd', '-l', 'app.kubernetes.io/name=crr-operator']);
  await installChart();
  await untilRolledOut();
  for (const component of Object.keys(COMPONENT)) expect(await nodesOf(component)).toEqual(['node1', 'node2']);
  await expectRestart('second');
});
