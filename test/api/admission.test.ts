import { expect, test } from '@jest/globals';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { NAMESPACES, PODS } from '../../src/kube/resources.ts';
import { attempt, BUSYBOX, kube, kubectl, OPERATOR_NAMESPACE, refusalOf, until } from '../support/cluster.ts';
import { container, execHook, pod, sidecar } from '../support/pods.ts';
import { expectRefusals, warningsOf } from '../support/requests.ts';
import { scenario } from '../support/scenario.ts';
import { createRollout, createWorkload } from '../support/workloads.ts';

scenario('bad requests are refused by cause, and nothing is stored', async (box) => {
  const initContainers = [{ name: 'setup', image: BUSYBOX, command: ['true'] }, sidecar('mesh')];
  await box.start(
    pod('web', [container('app', { lifecycle: execHook(), ports: [{ containerPort: 80 }] })], { initContainers }),
  );
  const ephemeralContainers = [{ name: 'debug', image: BUSYBOX, command: ['true'] }];
  await box.patch(
    PODS,
    'web',
    { spec: { ephemeralContainers } },
    { type: 'strategic', subresource: 'ephemeralcontainers' },
  );
  const many = Array.from({ length: 65 }, (_, index) => `c${index}`);
  const reason = (text) => ({ metadata: { annotations: { 'crr-operator.dev/reason': text } } });

  await expectRefusals(box, [
    ['nope', ['app'], {}, /spec\.podName: Pod "nope" was not found in namespace test-/],
    ['../web', ['app'], {}, /spec\.podName: Pod "\.\.\/web" was not found/],
    ['', ['app'], {}, /spec\.podName.*at least 1/],
    ['web', [], {}, /spec\.containers: no container is named/],
    ['web', ['ap'], {}, /containers\[0\]\.name: Pod web has no container "ap"; choose from: app, mesh/],
    ['web', ['app', 'app'], {}, /containers\[1\]\.name: "app" is repeated/],
    ['web', ['setup'], {}, /setup is a plain init container/],
    ['web', ['debug'], {}, /debug is an ephemeral container/],
    ['web', many, {}, /65 containers are named; name at most 64/],
    ['web', [{ name: 7 }], {}, /spec\.containers\[0\]\.name.*must be of type string/],
    ['web', ['app'], { strategy: { failurePolicy: 'Retry' } }, /failurePolicy.*"Retry".*"Fail", "Ignore"/],
    [
      'web',
      ['app'],
      { strategy: { terminationGracePeriodSeconds: -1 } },
      /terminationGracePeriodSeconds.*greater than or equal to 0/,
    ],
    [
      'web',
      ['app'],
      { strategy: { unreadyGracePeriodSeconds: 2 ** 40 } },
      /unreadyGracePeriodSeconds.*less than or equal to 604800/,
    ],
    ['web', ['app'], { activeDeadlineSeconds: 2 }, /activeDeadlineSeconds.*greater than or equal to 3/],
    ['web', ['app'], { ttlSecondsAfterFinished: -1 }, /ttlSecondsAfterFinished.*greater than or equal to 0/],
    ['web', ['app'], reason('x'.repeat(1025)), /1025 characters; shorten it to 1024/],
    [
      'web',
      [{ name: 'app', preStop: { exec: { command: ['id'] } } }],
      {},
      /containers\[0\]\.preStop: it differs from the Pod's/,
    ],
    ['web', [{ name: 'mesh', preStop: { exec: { command: ['id'] } } }], { kind: REQUESTS }, /preStop: it differs/],
    ['web', [{ name: 'app', ports: [{ containerPort: 22 }] }], {}, /containers\[0\]\.ports: it differs/],
    [
      'web',
      [{ name: 'app', statusContext: { containerID: 'containerd://0', restartCount: 0 } }],
      {},
      /statusContext: it differs/,
    ],
    [
      'web',
      ['app'],
      { metadata: { labels: { 'crr.apps.kruise.io/pod-uid': 'old' } } },
      /made for an earlier Pod of this name/,
    ],
  ]);
  await box.request('web', ['app'], { dryRun: true });

  expect(await box.list(REQUESTS)).toEqual([]);
});

scenario("a probe that goes to a restarted container's port is warned of", async (box) => {
  const probe = (port) => ({ tcpSocket: { port }, initialDelaySeconds: 3600 });
  const containers = [
    container('app', { livenessProbe: probe(15020) }),
    container('own', { ports: [{ name: 'http', containerPort: 80 }], livenessProbe: probe('http') }),
  ];
  await box.start(
    pod('web', containers, { initContainers: [sidecar('proxy', { ports: [{ containerPort: 15020 }] })] }),
  );
  expect(await warningsOf(box, 'web', ['proxy'])).toEqual([
    expect.stringContaining('the liveness probe of container app goes to port 15020 of container proxy'),
  ]);
  for (const names of [['proxy', 'app'], ['app'], ['own']]) expect(await warningsOf(box, 'web', names)).toEqual([]);
});

const causesOf = async (call) => (await refusalOf(call)).status.details.causes;
const NEVER_RUNS = { nodeSelector: { no: 'node' } };

scenario('each problem of a refusal is a cause with a reason and a field', async (box) => {
  await box.start(pod('web', [container('app')]));
  expect(await causesOf(box.request('web', ['one', 'app', 'two']))).toEqual([
    { reason: 'ContainerNotFound', field: 'spec.containers[0].name', message: expect.stringContaining('"one"') },
    { reason: 'ContainerNotFound', field: 'spec.containers[2].name', message: expect.stringContaining('"two"') },
  ]);
  expect(await causesOf(box.request('wbe', ['app']))).toMatchObject([{ reason: 'PodNotFound', field: 'spec.podName' }]);
});

scenario('a rollout that is over the limit already can be paused, resumed and deleted', async (box) => {
  await createWorkload(box, 'Deployment', pod('web', [container('app')], NEVER_RUNS), 1);
  const labels = Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [`${'k'.repeat(55)}${i}`, 'v'.repeat(60)]));
  expect(await causesOf(createRollout(box, { metadata: { labels } }))).toEqual([
    { reason: 'ObjectTooLarge', message: expect.stringContaining('the limit is 512 KiB') },
  ]);

  await createRollout(box);
  await box.patch(ROLLOUTS, 'roll', { metadata: { labels } });
  for (const paused of [true, false]) {
    expect((await box.patch(ROLLOUTS, 'roll', { spec: { paused } })).spec.paused).toBe(paused);
  }
  await box.delete(ROLLOUTS, 'roll');
  await until('the rollout to go', async () => !(await box.get(ROLLOUTS, 'roll')));
});

test.concurrent(
  "the webhook's calls do not wait in the priority level of a service account that waits for it",
  async () => {
    async function levelOf(component) {
      const account = `system:serviceaccount:${OPERATOR_NAMESPACE}:crr-operator-${component}`;
      const { stderr } = await attempt('kubectl', ['get', '--raw=/api/v1/pods?limit=1', `--as=${account}`, '-v=8']);
      return /Pf-Prioritylevel-Uid: ([-\w]+)/i.exec(stderr)[1];
    }
    const uidOf = (name) => kubectl(['get', 'prioritylevelconfiguration', name, '-o=jsonpath={.metadata.uid}']);
    expect(await levelOf('webhook')).toBe(await uidOf('crr-operator-webhook'));
    expect(await levelOf('controller')).toBe(await uidOf('workload-low'));
  },
);

const GATE = [{ conditionType: 'KruisePodReady' }];

scenario('the Pod webhook gates what is labelled, and never our own namespace or kube-system', async (box) => {
  const gatesOf = async (namespace, options) => {
    const { metadata, spec } = box.withWitness(pod('probe', [container('app')], options));
    return (await kube.create(PODS, { metadata: { ...metadata, namespace }, spec }, { dryRun: true })).spec
      .readinessGates;
  };
  const other = { conditionType: 'example.com/other' };
  expect(await gatesOf(box.namespace)).toBeUndefined();
  expect(await gatesOf(box.namespace, { gated: true, readinessGates: [other] })).toEqual([other, ...GATE]);
  expect(await gatesOf(box.namespace, { gated: true, readinessGates: GATE })).toEqual(GATE);
  for (const namespace of ['kube-system', OPERATOR_NAMESPACE])
    expect(await gatesOf(namespace, { gated: true })).toBeUndefined();

  await kube.patch(
    NAMESPACES,
    { name: box.namespace },
    { metadata: { labels: { 'crr-operator.dev/readiness-gate': 'enabled' } } },
  );
  expect(await until('the namespace label to count', () => gatesOf(box.namespace))).toEqual(GATE);
  expect(await gatesOf(box.namespace, { labels: { 'crr-operator.dev/readiness-gate': 'disabled' } })).toBeUndefined();
});

test.concurrent.each(['v1alpha1', 'v1beta1'])('kubectl explain describes %s', async (version) => {
  const args = ['explain', 'crr.spec.strategy.forceRecreate', `--api-version=apps.kruise.io/${version}`];
  await until('the OpenAPI document', async () => (await attempt('kubectl', args)).code === 0);
  expect(await kubectl(args)).toContain('Stop whatever instance is running');
});
