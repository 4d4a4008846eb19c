// Which Pods a rollout takes, in what order, and at what pace.
import { expect } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { resumePatch } from '../../src/domain/rollout.ts';
import { TopOwners } from '../../src/kube/owners.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { kube, KUBERNETES_MINOR, refusalOf } from '../support/cluster.ts';
import { SERVES_HTTP, startService, underLoad } from '../support/load.ts';
import { container, pod } from '../support/pods.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { untilRefused, user } from '../support/users.ts';
import {
  createRollout,
  createWorkload,
  fewestReadyDuring,
  finished,
  readyPods,
  startWorkload,
  stoppedPods,
  waitingFor,
} from '../support/workloads.ts';

const plain = pod('web', [container('app')]);
const label = (box, name, labels) => box.patch(PODS, name, { metadata: { labels } });
const named = (...names) => names.map((name) => ({ name }));

async function warningsOf(box, options) {
  const warnings = [];
  await createRollout(box, { ...options, dryRun: true, onWarning: (text) => warnings.push(text) });
  return warnings;
}

scenario(
  'a run pauses after its canary, keeps its interval, and takes the primary last although it moves',
  async (box) => {
    await startWorkload(box, 'StatefulSet', plain, 3);
    await label(box, 'web-1', { role: 'primary' });
    const last = { matchLabels: { role: 'primary' } };
    await createRollout(box, { kind: 'StatefulSet', last, pauseAfter: 1, intervalSeconds: 2, maxUnavailable: 3 });
    expect((await waitingFor(box, 'Paused')).message).toMatch(/^paused after 1 Pod; run kubectl crr resume/);
    expect(stoppedPods(box)).toEqual(['web-2']);

    await label(box, 'web-1', { role: null });
    await label(box, 'web-0', { role: 'primary' });
    const paused = await box.get(ROLLOUTS, 'roll');
    const stranger = await user(box, 'half', { only: ROLLOUTS });
    const refusal = await refusalOf(box.patch(ROLLOUTS, 'roll', resumePatch(paused), { client: stranger }));
    expect(refusal.message).toContain('may not create containerrecreaterequests');
    const resumed = await box.patch(ROLLOUTS, 'roll', resumePatch(paused));
    expect(resumed.metadata.generation).toBe(1);

    // A GitOps tool may remove the annotation again.
    await box.until(ROLLOUTS, 'roll', 'resumed', ({ status }) => status.resumed);
    await box.patch(ROLLOUTS, 'roll', { metadata: { annotations: { [ANNOTATION.resumedRun]: null } } });
    expect(await finished(box)).toMatchObject({ succeeded: 3, verdict: { status: 'True' } });
    expect(stoppedPods(box)).toEqual(['web-2', 'web-1', 'web-0']);
    const replicaBack = await box.saw('app', 'start', { pod: 'web-1', nth: 2 });
    expect((await box.saw('app', 'term', { pod: 'web-0' })) - replicaBack).toBeGreaterThan(1.9);
  },
);

scenario("a DaemonSet is restarted on one node, and its requests can be selected by their Pod's name", async (box) => {
  const pods = await startWorkload(box, 'DaemonSet', plain, 2);
  const [{ metadata, spec }] = pods;
  const nodeSelector = { 'kubernetes.io/hostname': spec.nodeName };
  const refusal = await refusalOf(createRollout(box, { kind: 'DaemonSet', nodeSelector: { pool: 'gpu' } }));
  expect(refusal.message).toContain('DaemonSet web (nodes pool=gpu) matches no Pod');
  await createRollout(box, { kind: 'DaemonSet', nodeSelector });
  expect(await finished(box)).toMatchObject({ total: 1, succeeded: 1 });
  expect(stoppedPods(box)).toEqual([metadata.name]);

  const select = ({ metadata: { name } }) => box.list(REQUESTS, { fieldSelector: `spec.podName=${name}` });
  if (KUBERNETES_MINOR > 30) expect((await Promise.all(pods.map(select))).map(({ length }) => length)).toEqual([1, 0]);
  else expect((await refusalOf(select(pods[0]))).message).toContain('field label not supported');
});

scenario('any owner can be a target, for the Pods that it controls itself and through ReplicaSets', async (box) => {
  // The operator has no code for ConfigMaps as owners, and unlike a made-up kind they satisfy the garbage collector.
  const ownedBy = async (name) => {
    const { metadata } = await box.create(resource('v1', 'ConfigMap', 'configmaps'), { metadata: { name } });
    return [{ apiVersion: 'v1', kind: 'ConfigMap', name, uid: metadata.uid, controller: true }];
  };
  const [ours, others] = await Promise.all(['db', 'other'].map(ownedBy));
  const bare = (name, ownerReferences) => box.start({ ...plain, metadata: { name, ownerReferences } });
  const [[replica]] = await Promise.all([
    startWorkload(box, 'ReplicaSet', plain, 1),
    bare('direct', ours),
    bare('foreign', others),
  ]);
  await box.patch(workloadResource('ReplicaSet'), 'web', { metadata: { ownerReferences: ours } });
  expect(await new TopOwners(kube).of(replica)).toMatchObject({ kind: 'ConfigMap', name: 'db' });

  const ofAnotherGroup = { targetRef: { kind: 'ConfigMap', name: 'db' } };
  const text = 'ConfigMap db can have no Pods';
  expect((await refusalOf(createRollout(box, ofAnotherGroup))).message).toContain(text);
  await createRollout(box, { targetRef: { apiVersion: 'v1', kind: 'ConfigMap', name: 'db' } });
  expect(await finished(box)).toMatchObject({ total: 2, succeeded: 2, target: 'db' });
  expect(stoppedPods(box)).toEqual(['direct', replica.metadata.name]);
});

scenario("named Pods, and those that a selector narrows to, wait for their workload's other Pods", async (box) => {
  const readinessGates = [{ conditionType: 'example.com/up' }];
  await createWorkload(box, 'StatefulSet', pod('web', [container('app')], { readinessGates }), 2);
  const open = async (name) => {
    await box.saw('app', 'start', { pod: name });
    const status = { conditions: [{ type: 'example.com/up', status: 'True' }] };
    await box.patch(PODS, name, { status }, { type: 'strategic', subresource: 'status' });
  };
  await open('web-0');
  const only = { matchLabels: { 'statefulset.kubernetes.io/pod-name': 'web-0' } };
  await readyPods(box, 1, 'statefulset.kubernetes.io/pod-name=web-0');
  const rollouts = [
    { name: 'named', targetRef: undefined, podNames: ['web-0'] },
    { name: 'narrowed', targetRef: { kind: 'StatefulSet', name: 'web' }, selector: only },
  ];
  for (const options of rollouts) {
    expect(await warningsOf(box, options)).toEqual([expect.stringContaining('that it leaves out, such as web-1')]);
    await createRollout(box, options);
    expect((await waitingFor(box, 'WaitingForAvailability', options.name)).message).toContain('such as web-1');
  }
  expect(stoppedPods(box)).toEqual([]);
  expect(await box.kubectl(['get', 'crro', 'named'])).toMatch(/\nnamed +Recreating +web-0 +1 /);

  await box.delete(ROLLOUTS, 'narrowed');
  await open('web-1');
  expect(await finished(box, 'named')).toMatchObject({ total: 1, succeeded: 1 });
  expect(stoppedPods(box)).toEqual(['web-0']);

  const { status } = await refusalOf(createRollout(box, { targetRef: undefined, podNames: ['web-0', 'web-7'] }));
  expect(status.details.causes).toMatchObject([{ reason: 'PodNotFound', field: 'spec.podNames[1]' }]);
});

policyScenario('an edit counts from the next run, and is no way round a policy', async (box, addPolicy) => {
  await startWorkload(box, 'StatefulSet', pod('web', [container('app'), container('vault-agent')]), 2);
  const [developer, onCall] = await Promise.all([user(box, 'developer'), user(box, 'ops', { groups: ['on-call'] })]);
  const rules = { protectedContainers: ['vault-*'], allowForce: false, maxUnavailable: '50%' };
  await addPolicy({ exempt: { groups: ['on-call'] }, rules });
  const risky = { kind: 'StatefulSet', containers: ['vault-agent'], strategy: { forceRecreate: true } };
  const tryAll = () => createRollout(box, { ...risky, maxUnavailable: 2, client: developer, dryRun: true });
  const { status } = await untilRefused(tryAll, '2 of 2 Pods could be unavailable at once');
  const fields = ['spec.containers', 'spec.strategy.forceRecreate', 'spec.maxUnavailable'];
  expect(status.details.causes.map(({ field }) => field)).toEqual(fields);

  await createRollout(box, { ...risky, pauseAfter: 1, client: onCall });
  await waitingFor(box, 'Paused');
  const edit = (client, patch) => box.patch(ROLLOUTS, 'roll', patch, { client });
  const harmless = await edit(developer, { spec: { containers: named('app'), strategy: { forceRecreate: null } } });
  // The paused run would still restart the vault agent.
  for (const patch of [resumePatch(harmless), { spec: { pauseAfter: null } }])
    expect((await refusalOf(edit(developer, patch))).message).toContain('vault-agent may not be restarted');
  await edit(onCall, { spec: { pauseAfter: null } });
  await finished(box);
  expect([stoppedPods(box, 'vault-agent'), stoppedPods(box)]).toEqual([['web-1', 'web-0'], []]);

  await edit(developer, { spec: { trigger: 'again' } });
  const second = await finished(box);
  expect([second.run, second.strategy, stoppedPods(box)]).toEqual([2, { minStartedSeconds: 0 }, ['web-1', 'web-0']]);
  expect(stoppedPods(box, 'vault-agent')).toHaveLength(2);

  // Without Pods there is nothing to judge the edit by, but the creator's next run would carry it out.
  await box.delete(workloadResource('StatefulSet'), 'web');
  const refusal = await refusalOf(edit(developer, { spec: { containers: named('vault-agent') } }));
  expect(refusal.message).toContain('vault-agent may not be restarted');
});

scenario(
  'with serveWhileSettling, Pods after the first go on while others settle, and no request is lost',
  async (box) => {
    await startWorkload(box, 'StatefulSet', pod('web', [container('app', SERVES_HTTP)], { gated: true }), 3);
    const clusterIP = await startService(box, 3);
    const strategy = { serveWhileSettling: true, minStartedSeconds: 12 };
    let load;
    const fewest = await fewestReadyDuring(box, async () => {
      load = await underLoad(clusterIP, async () => {
        await createRollout(box, { kind: 'StatefulSet', strategy });
        expect(await finished(box)).toMatchObject({ succeeded: 3, verdict: { status: 'True' } });
      });
    });
    expect([load.errors, fewest]).toEqual([[], 2]);
    const [third, second, first] = (await box.list(REQUESTS))
      .sort((a, b) => a.spec.podName.localeCompare(b.spec.podName))
      .map(({ status }) => ({ start: Date.parse(status.startTime), end: Date.parse(status.completionTime) }));
    expect([second.start >= first.end, third.start < second.end]).toEqual([true, true]);
  },
);
