import { expect, test } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { conditionOf } from '../../src/domain/condition.ts';
import { containerStatusOf, isReady } from '../../src/domain/pod.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { IMAGE, kube, OPERATOR_NAMESPACE, until } from '../support/cluster.ts';
import { FIRST_NAMESPACE } from '../support/install.ts';
import { container, execHook, pod } from '../support/pods.ts';
import { Sandbox } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

test.concurrent('a request created the moment helm install returns works', async () => {
  const box = new Sandbox(FIRST_NAMESPACE);
  const { verdict } = await box.settled({ metadata: { name: 'first' } });
  await box.saw('app', 'start', { nth: 2 });
  expect(verdict.reason).toBe('Recreated');
  expect(box.story('app')).toEqual(['start', 'term', 'exit', 'start']);
});

test.concurrent.each(['webhook', 'controller', 'daemon'])(
  'the %s runs from the image, as itself',
  async (component) => {
    const labelSelector = `app.kubernetes.io/component=${component}`;
    const pods = await kube.list(PODS, { namespace: OPERATOR_NAMESPACE, labelSelector });
    const expected = [IMAGE, `crr-operator-${component}`, 'Running'];
    expect(pods.map(({ spec, status }) => [spec.containers[0].image, spec.serviceAccountName, status.phase])).toEqual([
      expected,
      expected,
    ]);
  },
);

scenario('restarts one container in place, after its hook, and leaves the rest alone', async (box) => {
  const before = await box.start(
    pod('web', [container('app', { lifecycle: execHook('sleep 1') }), container('neighbour')]),
  );
  const annotations = { 'crr-operator.dev/reason': 'new "keys"\n\u001b[31m' };
  const created = await box.request('web', ['app'], { name: 'first', metadata: { annotations } });
  expect(created.metadata.labels).toEqual({
    'crr.apps.kruise.io/pod-uid': before.metadata.uid,
    'crr.apps.kruise.io/node-name': before.spec.nodeName,
    'crr.apps.kruise.io/active': 'true',
  });

  await box.kubectl(['wait', '--for=condition=Succeeded', 'crr/first', '--timeout=120s']);
  const after = await box.get(PODS, 'web');
  const { containerID } = containerStatusOf(after, 'app');
  await box.saw('app', 'start', { nth: 2 });
  expect(box.story('app')).toEqual(['start', 'hook', 'hook-end', 'term', 'exit', 'start']);
  expect(box.story('neighbour')).toEqual(['start']);
  expect([after.metadata.uid, after.status.podIP]).toEqual([before.metadata.uid, before.status.podIP]);
  expect(containerID).not.toBe(containerStatusOf(before, 'app').containerID);
  expect(containerStatusOf(after, 'neighbour')).toEqual(containerStatusOf(before, 'neighbour'));

  const { status, states } = await box.settled(created);
  expect(status).toMatchObject({
    phase: 'Completed',
    containerStatusSnapshot: [{ name: 'app', ready: true, restartCount: 1, containerID }],
  });
  expect(states).toMatchObject([
    { name: 'app', phase: 'Succeeded', isKilled: true, exitCode: 0, hook: { outcome: 'Succeeded' } },
  ]);
  expect([status.message, states[0].message]).toEqual([undefined, undefined]);

  const [header, row] = (await box.kubectl(['get', 'crr'])).split('\n').map((line) => line.split(/ +/));
  expect(header).toEqual(['NAME', 'PHASE', 'POD', 'NODE', 'RESULT', 'AGE']);
  expect(row.slice(0, 5)).toEqual(['first', 'Completed', 'web', before.spec.nodeName, 'Recreated']);

  const stopped = 'stopped container app for "admin", reason "new \\"keys\\"\\n\\u001b[31m"';
  expect((await box.event('first', 'ContainerStopped')).message).toBe(stopped);
  expect((await box.event('web', 'Recreated')).message).toBe('request first: restarted app');
  const annotated = await box.until(PODS, 'web', 'annotated', ({ metadata }) => metadata.annotations);
  expect(JSON.parse(annotated.metadata.annotations['crr-operator.dev/last-restart'])).toEqual({
    request: 'first',
    containers: ['app'],
    requestedBy: 'admin',
    reason: annotations['crr-operator.dev/reason'],
    time: states[0].stopTime,
  });
});

scenario('a request made as the Pod turns ready really stops the container', async (box) => {
  await box.createPod(
    pod('web', [
      container('app', {
        readinessProbe: { exec: { command: ['grep', '-q', 'start', '/witness/log'] }, periodSeconds: 1 },
      }),
    ]),
  );
  await box.until(PODS, 'web', 'ready', isReady, { everyMs: 20 });
  const { states } = await box.restart('web', ['app']);
  await box.saw('app', 'start', { nth: 2 });
  expect(states).toMatchObject([{ phase: 'Succeeded', isKilled: true }]);
  expect(box.story('app')).toEqual(['start', 'term', 'exit', 'start']);
});

scenario('a TTL deletes the finished request, and 0 is a TTL', async (box) => {
  await box.start(pod('web', [container('a'), container('b'), container('c')]));
  await box.request('web', ['a'], { name: 'at-once', ttlSecondsAfterFinished: 0 });
  // Far more than a timer can hold.
  const kept = await box.request('web', ['b'], {
    name: 'kept',
    ttlSecondsAfterFinished: 315_360_000,
    activeDeadlineSeconds: 31_536_000,
  });
  await box.request('web', ['c'], { name: 'soon', ttlSecondsAfterFinished: 2 });

  await until('two deletions', async () => (await box.list(REQUESTS)).length === 1);
  expect((await box.settled(kept)).verdict.reason).toBe('Recreated');
  expect((await box.get(PODS, 'web')).status.containerStatuses.map(({ restartCount }) => restartCount)).toEqual([
    1, 1, 1,
  ]);
});

scenario('the examples work, and applying them again changes nothing', async (box) => {
  await box.kubectl(['apply', '-f', 'examples/pod.yaml']);
  await box.until(PODS, 'web', 'ready', isReady);
  const versions = async () => (await box.list(REQUESTS)).map(({ metadata }) => metadata.resourceVersion);

  await box.kubectl(['apply', '-f', 'examples/request-careful.yaml']);
  const careful = await box.settled({ metadata: { name: 'restart-both' } });
  expect([careful.verdict.reason, conditionOf(careful, 'PreRecreateGrace').reason]).toEqual(['Recreated', 'Draining']);
  expect(await box.kubectl(['logs', 'web', '-c', 'proxy', '--previous'])).toBe('proxy started\nproxy draining\n');

  await box.kubectl(['apply', '--server-side', '-f', 'examples/request.yaml']);
  expect((await box.settled({ metadata: { name: 'restart-proxy' } })).verdict.reason).toBe('Recreated');

  const stored = await versions();
  await box.kubectl(['apply', '-f', 'examples/request-careful.yaml']);
  await box.kubectl(['apply', '--server-side', '-f', 'examples/request.yaml']);
  expect(await versions()).toEqual(stored);
  await box.kubectl(['replace', '-f', 'examples/request-careful.yaml']);
  expect(await box.get(REQUESTS, 'restart-both')).toMatchObject({
    spec: careful.spec,
    metadata: { generation: 1, labels: careful.metadata.labels },
  });
  expect((await box.get(PODS, 'web')).status.containerStatuses.map(({ restartCount }) => restartCount)).toEqual([1, 2]);
});

scenario(
  'a node name too long for a label is admitted, and the request says that the node has no daemon',
  async (box) => {
    const NODES = resource('v1', 'Node', 'nodes');
    const nodeName = `${box.namespace}.${'long-'.repeat(12)}name.example`;
    // Only an object: no kubelet runs there.
    await kube.create(NODES, { metadata: { name: nodeName }, spec: { unschedulable: true } });
    try {
      await box.createPod(pod('web', [container('app')], { nodeName }));
      const created = await box.request('web', ['app'], { strategy: { forceRecreate: true } });
      const waiting = await box.until(REQUESTS, created.metadata.name, 'a phase', ({ status }) => status.phase);
      expect(conditionOf(waiting, 'Succeeded')).toMatchObject({
        reason: 'WaitingForDaemon',
        message: expect.stringContaining(nodeName),
      });
      expect(await box.kubectl(['get', 'crr'])).toContain(nodeName);
    } finally {
      await kube.delete(NODES, { name: nodeName });
    }
  },
);
