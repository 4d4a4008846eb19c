// The drain of a Pod that has no readiness gate.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from '@jest/globals';
import { HOLD_CONDITION, LABEL } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { conditionOf } from '../../src/domain/condition.ts';
import { containerStatusOf, isReady, podConditionOf } from '../../src/domain/pod.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { impersonating, kube, refusalOf, until } from '../support/cluster.ts';
import { GATED } from '../support/faults-witness.ts';
import { withHistory } from '../support/faults.ts';
import { holdPod, isHeld, isReleased, statusOf, untilBack } from '../support/holds.ts';
import { SERVES_HTTP, startService, underLoad } from '../support/load.ts';
import { userOf } from '../support/operator.ts';
import { container, pod, shell, sidecar } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { createRollout, fewestReadyDuring, finished, startBudget, startWorkload } from '../support/workloads.ts';

/** The kubelet writes its own word back every 10 s. */
const KUBELET_PERIOD_MS = 11_000;
const STATUS = { type: 'strategic', subresource: 'status' };
const probe = (script) => ({
  readinessProbe: { ...shell(script), periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 1 },
});
const setCondition = (box, name, condition, options) =>
  box.patch(PODS, name, { status: { conditions: [condition] } }, { ...STATUS, ...options });

/** Resolves to each version of the Pod from now until `work` is done. */
function versionsDuring(box, name, work) {
  return withHistory(PODS, { namespace: box.namespace, name }, async (history) => {
    await work();
    const { resourceVersion } = (await box.get(PODS, name)).metadata;
    await until('the watch', () => history.some(({ object }) => object.metadata.resourceVersion === resourceVersion));
    return history.map(({ object }) => object);
  });
}

scenario('a sidecar on Pods without a gate is restarted under load and a budget, and no request fails', async (box) => {
  // It refuses connections for a second after SIGTERM, while its probe still passes.
  const proxy = sidecar('proxy', { ...SERVES_HTTP, onTerm: 'killall httpd; sleep 1' });
  await startWorkload(box, 'Deployment', pod('web', [container('app')], { initContainers: [proxy] }), 3);
  const [clusterIP] = await Promise.all([startService(box, 3), startBudget(box, 2, 1)]);
  const { answers, errors } = await underLoad(clusterIP, async () => {
    const fewest = await fewestReadyDuring(box, async () => {
      await createRollout(box, {
        containers: ['proxy'],
        maxUnavailable: 3,
        strategy: { unreadyGracePeriodSeconds: 5 },
      });
      expect(await finished(box)).toMatchObject({ succeeded: 3 });
    });
    expect(fewest).toBe(2);
  });
  expect([errors, new Set(answers).size]).toEqual([[], 3]);
  for (const now of await box.list(PODS)) {
    expect([now.spec.readinessGates, containerStatusOf(now, 'proxy').restartCount]).toEqual([undefined, 1]);
    expect([isReleased(now), isReady(now)]).toEqual([true, true]);
  }
});

for (const [kind, spec] of Object.entries({ 'without the gate': {}, 'with the gate': GATED })) {
  scenario(`a Pod ${kind} stays out against the kubelet, through its restart and minStartedSeconds`, async (box) => {
    await box.start(pod('web', [container('app')], spec));
    const warnings = [];
    const versions = await versionsDuring(box, 'web', async () => {
      const strategy = { unreadyGracePeriodSeconds: 17, minStartedSeconds: 3 };
      const done = await box.restart('web', ['app'], { strategy, onWarning: (text) => warnings.push(text) });
      expect([done.verdict.reason, done.status.warnings, warnings]).toEqual(['Recreated', undefined, []]);
      await untilBack(box, 'web');
    });
    const held = versions.filter(isHeld);
    const readiness = (version) => `${statusOf(version, 'Ready')} ${statusOf(version, 'ContainersReady')}`;
    expect(new Set(held.map(readiness))).toEqual(new Set(['False False']));
    expect(containerStatusOf(held.at(-1), 'app')).toMatchObject({ ready: true, restartCount: 1 });
    expect(new Set(held.map((version) => podConditionOf(version, HOLD_CONDITION).lastProbeTime)).size).toBeGreaterThan(
      1,
    );
    // The write that ends the hold is the one that brings the Pod back. A gate's opening is the kubelet's to report.
    const released = versions[versions.indexOf(held.at(-1)) + 1];
    expect([isReleased(released), readiness(released)]).toEqual([true, spec === GATED ? 'False True' : 'True True']);
  });
}

scenario('with serveWhileSettling the hold ends before the verdict, and the probe decides', async (box) => {
  await box.start(pod('web', [container('app', probe('[ $n = 1 ] || [ -e /witness/well ]'))]));
  await holdPod(box, 'web', { unreadyGracePeriodSeconds: 1, minStartedSeconds: 3600, serveWhileSettling: true });
  expect(isReady(await box.until(PODS, 'web', 'released', isReleased))).toBe(false);
  box.signal('well');
  await untilBack(box, 'web');
  expect((await box.get(REQUESTS, 'web')).status.phase).toBe('Recreating');
});

scenario('the end of a hold leaves a Pod unready whose probe has failed meanwhile', async (box) => {
  await box.start(pod('web', [container('app', probe('[ ! -e /witness/sick ] || [ -e /witness/well ]'))]));
  await holdPod(box, 'web');
  const versions = await versionsDuring(box, 'web', async () => {
    box.signal('sick');
    await box.until(PODS, 'web', 'sick', (now) => !containerStatusOf(now, 'app').ready);
    await box.delete(REQUESTS, 'web');
    await box.until(PODS, 'web', 'released', isReleased);
  });
  expect(versions.filter((version) => isReady(version) || statusOf(version, 'ContainersReady') === 'True')).toEqual([]);
  box.signal('well');
  await untilBack(box, 'web');
});

scenario("the end of a hold leaves a Pod unready whose load balancer's gate has closed meanwhile", async (box) => {
  const type = 'example.com/target-health';
  await box.createPod(pod('web', [container('app')], { readinessGates: [{ conditionType: type }] }));
  await setCondition(box, 'web', { type, status: 'True' });
  await box.until(PODS, 'web', 'ready', isReady);
  await holdPod(box, 'web');
  const versions = await versionsDuring(box, 'web', async () => {
    await setCondition(box, 'web', { type, status: 'False' });
    await box.delete(REQUESTS, 'web');
    await box.until(PODS, 'web', 'released', isReleased);
  });
  expect([versions.filter(isReady), statusOf(versions.at(-1), 'ContainersReady')]).toEqual([[], 'True']);
  await setCondition(box, 'web', { type, status: 'True' });
  await untilBack(box, 'web');
});

scenario("a copy of a held Pod's metadata holds nothing, and a label that is removed comes back", async (box) => {
  await box.start(pod('web', [container('app')]));
  const { labels, annotations } = (await holdPod(box, 'web')).metadata;
  const { spec } = pod('copy', [container('app')]);
  await box.start({ metadata: { name: 'copy', labels, annotations }, spec });
  await box.patch(PODS, 'web', { metadata: { labels: { [LABEL.held]: null } } });
  await box.until(PODS, 'web', 'labelled again', ({ metadata }) => metadata.labels?.[LABEL.held]);
  const versions = await versionsDuring(box, 'copy', () => sleep(KUBELET_PERIOD_MS));
  // The label stays, because a ReplicaSet that selects by it would replace the Pod for ever.
  expect(versions.filter((version) => !isReady(version) || !version.metadata.labels[LABEL.held])).toEqual([]);
});

scenario('a hold that no request wants is ended', async (box) => {
  await box.start(pod('web', [container('app')]));
  const conditions = [
    { type: HOLD_CONDITION, status: 'True', lastProbeTime: '2999-01-01T00:00:00Z', message: 'not a list' },
    { type: 'Ready', status: 'False', reason: 'HeldForRestart' },
  ];
  await box.patch(PODS, 'web', { metadata: { labels: { [LABEL.held]: 'true' } }, status: { conditions } }, STATUS);
  await untilBack(box, 'web');
});

scenario("where a site's policy forbids the label, the restart goes on and says that it did not drain", async (box) => {
  const [policies, bindings] = ['ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'].map((kind) =>
    resource('admissionregistration.k8s.io/v1', kind, `${kind.toLowerCase().replace(/y$/, 'ie')}s`),
  );
  const metadata = { name: box.namespace };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': box.namespace } },
    resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods/status'], operations: ['UPDATE'] }],
  };
  const validations = [{ expression: 'object.metadata.?labels == oldObject.metadata.?labels' }];
  await kube.create(policies, { metadata, spec: { matchConstraints, validations } });
  try {
    await kube.create(bindings, { metadata, spec: { policyName: metadata.name, validationActions: ['Deny'] } });
    await Promise.all([
      box.start(pod('plain', [container('app')])),
      box.start(pod('gated', [container('app')], GATED)),
    ]);
    const relabel = () => box.patch(PODS, 'plain', { metadata: { labels: { a: 'b' } } }, { ...STATUS, dryRun: true });
    await until('the policy', () => refusalOf(relabel()));
    const restart = (name) => box.restart(name, ['app'], { strategy: { unreadyGracePeriodSeconds: 1 } });
    const [plain, gated] = await Promise.all(['plain', 'gated'].map(restart));
    expect(plain.verdict).toMatchObject({ reason: 'Recreated', message: expect.stringContaining('stays in service') });
    expect(plain.status.warnings).toMatchObject([{ reason: 'NotDrained' }]);
    expect([conditionOf(gated, 'PreRecreateGrace').reason, gated.status.warnings]).toEqual(['Draining', undefined]);
    await untilBack(box, 'gated');
  } finally {
    await Promise.all([kube.delete(bindings, metadata), kube.delete(policies, metadata)]);
  }
});

scenario("the controller's token can hold a Pod, but cannot make an unfit one ready", async (box) => {
  await box.createPod(pod('sick', [container('app', probe('false'))]));
  await box.createPod(pod('gated', [container('app')], { readinessGates: [{ conditionType: 'example.com/gate' }] }));
  const asController = { client: impersonating(userOf('controller')), dryRun: true };
  for (const name of ['sick', 'gated']) {
    await box.until(PODS, name, 'running', (now) => containerStatusOf(now, 'app')?.state.running);
    await holdPod(box, name);
    for (const reason of ['ContainersNotReady', 'HeldForRestart']) {
      await setCondition(box, name, { type: 'Ready', status: 'False', reason });
      const refusal = await refusalOf(setCondition(box, name, { type: 'Ready', status: 'True' }, asController));
      expect(refusal.message).toContain('only if nothing but a hold keeps it unready');
    }
  }
  const [own] = await kube.list(PODS, { labelSelector: 'app.kubernetes.io/component=webhook' });
  const hold = { status: { conditions: [{ type: HOLD_CONDITION, status: 'True' }] } };
  const refusal = await refusalOf(asController.client.patch(PODS, own.metadata, hold, { ...STATUS, dryRun: true }));
  expect(refusal.message).toContain('where holds are off');
});
