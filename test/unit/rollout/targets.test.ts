import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { ControllerMetrics } from '../../../src/controller/metrics.ts';
import { countedPods } from '../../../src/controller/rollout/run.ts';
import { listPods } from '../../../src/controller/rollout/pod-list.ts';
import { TopOwners } from '../../../src/kube/owners.ts';
import { resolveTarget } from '../../../src/kube/workloads.ts';
import { podOf } from './world.ts';

const ARGO = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', name: 'web' };
const apps = (kind, name) => ({ apiVersion: 'apps/v1', kind, name });
const ownedBy = (owner) => ({ ownerReferences: [{ ...owner, uid: `uid-${owner.name}`, controller: true }] });
const object = (name, metadata) => ({ metadata: { name, uid: `uid-${name}`, ...metadata }, spec: { selector: {} } });
const podUnder = (name, owner, labels, nodeName = 'gpu-1') =>
  podOf(name, { metadata: { ...ownedBy(owner), labels }, spec: { nodeName } });
const hashed = (hash) => ({ 'rollouts-pod-template-hash': hash });

const CLUSTER = {
  Node: [object('gpu-1', { labels: { pool: 'gpu' } }), object('cpu-1')],
  DaemonSet: [object('agent')],
  ReplicaSet: [object('web-1', ownedBy(ARGO)), object('odd', ownedBy(ARGO)), object('web-2')],
  Pod: [
    podUnder('stable', apps('ReplicaSet', 'web-1'), { ...hashed('1'), tier: 'front' }),
    podUnder('stable-too', apps('ReplicaSet', 'web-1'), hashed('1'), 'cpu-1'),
    podUnder('oddly-named', apps('ReplicaSet', 'odd')),
    podUnder('orphaned', apps('ReplicaSet', 'web-2'), hashed('2')),
    podUnder('of-a-new-set', apps('ReplicaSet', 'web-3'), hashed('3')),
    podUnder('kruise', { apiVersion: 'apps.kruise.io/v1beta1', kind: 'StatefulSet', name: 'db' }),
    podUnder('built-in', apps('StatefulSet', 'db')),
    podUnder('agent-gpu', apps('DaemonSet', 'agent')),
    podUnder('agent-cpu', apps('DaemonSet', 'agent'), {}, 'cpu-1'),
    podOf('bare'),
    podOf('bare-too'),
  ],
};
const client = {
  pages: ({ kind }) => [{ items: CLUSTER[kind] }],
  get: async ({ kind }, { name }) => CLUSTER[kind].find(({ metadata }) => metadata.name === name),
};
const OF_ARGO = ['stable', 'stable-too', 'oddly-named', 'of-a-new-set'];
const agent = apps('DaemonSet', 'agent');

test.each([
  [{ targetRef: ARGO }, OF_ARGO, OF_ARGO],
  [{ targetRef: ARGO, selector: { matchLabels: { tier: 'front' } } }, ['stable'], OF_ARGO],
  [{ targetRef: ARGO, nodeSelector: { pool: 'gpu' }, podNames: ['stable', 'stable-too'] }, ['stable'], OF_ARGO],
  [{ targetRef: { apiVersion: 'apps.kruise.io/v1alpha1', kind: 'StatefulSet', name: 'db' } }, ['kruise'], ['kruise']],
  [{ targetRef: agent, nodeSelector: { pool: 'gpu' } }, ['agent-gpu'], ['agent-gpu']],
  [{ podNames: ['agent-gpu', 'bare'] }, ['agent-gpu', 'bare'], ['agent-gpu', 'bare']],
])('%j restarts %j, and counts %j against maxUnavailable', async (target, chosen, counted) => {
  const rollout = { metadata: {}, spec: { ...target, containers: [{ name: 'app' }] } };
  const listing = await listPods(client, rollout, Infinity);
  const { covers } = await resolveTarget(client, 'shop', target);
  const counts = countedPods(rollout, listing, covers);
  expect(new Set(listing.podList.map(([name]) => name))).toEqual(new Set(chosen));
  expect(CLUSTER.Pod.filter(counts).map(({ metadata }) => metadata.name)).toEqual(counted);
});

test("a Pod's top owner takes one read for each ReplicaSet, and is guessed from the name if that fails", async () => {
  const [stable, stableToo, oddlyNamed, orphaned] = CLUSTER.Pod;
  let reads = 0;
  const owners = new TopOwners({ get: (...args) => (reads++, client.get(...args)) });
  const found = await Promise.all([stable, stableToo, oddlyNamed, orphaned].map((pod) => owners.of(pod)));
  expect([found, reads]).toEqual([[ARGO, ARGO, ARGO, apps('ReplicaSet', 'web-2')], 3]);
  expect(await new TopOwners({ get: () => Promise.reject(new Error('forbidden')) }).of(stable)).toEqual(ARGO);
});

test('metrics name the top owner, whatever its ReplicaSet is called', async () => {
  const registry = new Registry();
  const before = { metadata: { namespace: 'shop' }, spec: { podName: 'oddly-named' } };
  const after = { ...before, status: { containerRecreateStates: [{ name: 'app', isKilled: true }] } };
  new ControllerMetrics(registry, new TopOwners(client)).recordRequest(before, after, CLUSTER.Pod[2], 0);
  await nextTurn();
  const { values } = await registry.getSingleMetric('crr_planned_restarts_total').get();
  expect(values).toMatchObject([{ value: 1, labels: { workload_kind: 'Rollout', workload: 'web' } }]);
});
