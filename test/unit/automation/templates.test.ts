import { expect, test } from '@jest/globals';
import { readTemplate, templateOf } from '../../../src/controller/automation/revisions.ts';
import { changed, podAt, START_MS, timeAt, World } from './world.ts';

test.each([
  [{ replicas: 3, updatedReplicas: 3 }, 'Observed', false],
  [{ replicas: 4, updatedReplicas: 3 }, 'Observed', true],
  [{ replicas: 3 }, 'Observed', true],
  [{ replicas: 3, updatedReplicas: 3, observedGeneration: 1 }, 'Unobserved', false],
  [{ updatedNumberScheduled: 1, currentNumberScheduled: 2 }, 'Observed', true],
  [{ updatedNumberScheduled: 2, currentNumberScheduled: 2 }, 'Observed', false],
])('the template of a workload with %j is %s, and some Pods lack it: %s', (status, state, isLacked) => {
  const template = templateOf({ metadata: { generation: 2 }, status: { observedGeneration: 2, ...status } });
  expect([template.state, template.times?.length > 0]).toEqual([state, isLacked]);
});

const written = (seconds, fieldsV1) => [{ time: timeAt(seconds), fieldsV1 }];
const owned = (name, fields) => ({ name, ownerReferences: [{ uid: 'web', controller: true }], ...fields });
const revisionAt = (seconds, revision, labels?) => ({
  metadata: owned(`web-${revision}`, { labels, managedFields: written(seconds, { 'f:revision': {} }) }),
  revision,
});
const setAt = (seconds, image, annotations?) => ({
  metadata: owned(`web-${image}`, { annotations, creationTimestamp: timeAt(seconds) }),
  spec: { template: { metadata: { labels: { 'pod-template-hash': image } }, spec: { image } } },
});

test.each([
  ['StatefulSet', 'web-2', 40, [revisionAt(40, 2), revisionAt(0, 1)]],
  ['DaemonSet', 'hash', 40, [revisionAt(0, 1), revisionAt(40, 2, { 'controller-revision-hash': 'hash' })]],
  ['Deployment', 'web-new', 40, [setAt(0, 'old'), setAt(40, 'new')]],
  ['Deployment', 'web-new', 100, [setAt(0, 'new', { 'deployment.kubernetes.io/revision-history': '1' })]],
  ['Deployment', undefined, 100, [setAt(0, 'old')]],
])('a %s that was written at second 100 has had revision %s since second %i', async (kind, revision, since, items) => {
  const workload = {
    metadata: { uid: 'web', managedFields: written(100, { 'f:spec': { 'f:template': {} } }) },
    spec: { template: { metadata: {}, spec: { image: 'new' } } },
    status: { replicas: 2 },
  };
  const template = await readTemplate({ get: () => workload, pages: () => [{ items }] }, 'ns', { kind, name: 'web' });
  expect([template.revision, ...new Set(template.times)]).toEqual([revision, START_MS + since * 1000]);
});

/** The change of second 10 came with revision 2, which the Pod has not got. */
function held(spec?) {
  const world = changed(spec);
  world.pods[0].metadata.labels = { 'controller-revision-hash': '1' };
  world.template = { state: 'Observed', revision: '2', times: [START_MS + 11_000] };
  world.run(11);
  return world;
}

test.each([
  ['a later change', (world) => world.put('ConfigMap web', { v: '3' })],
  ['a trigger', (world) => world.trigger('1')],
])('once its template is taken back, a change waits for %s', async (_, act) => {
  const world = held();
  expect(world.run(100).recheckInMs).toBe(30_000);
  world.template = { state: 'Observed', revision: '1' };
  expect(world.run(130, 1000).current.message).toContain('kubectl crr trigger');
  expect([world.stale, world.rollouts]).toEqual([['web-0/app RolledBack'], []]);
  act(world).run(1001, 1006, 1007);
  expect(await world.due()).toEqual(['web-0/app']);
});

test('a change that follows a rollback which nobody has seen yet gets its run', async () => {
  const world = Object.assign(held(), { template: { state: 'Observed', revision: '1' } });
  world.put('ConfigMap web', { v: '3' }).run(20, 25);
  expect(await world.due()).toEqual(['web-0/app']);
});

test('a later change to held-back content is held back too, and so is all of it under a third template', () => {
  const world = held();
  world.put('ConfigMap web', { v: '3' }).run(500, 505);
  Object.assign(world, { template: { state: 'Observed', revision: '3', times: [START_MS + 900_000] } }).run(900);
  expect([world.stale, world.rollouts]).toEqual([['web-0/app HeldBack'], []]);
});

test('a run waits until the controller of an edited workload has seen the edit', () => {
  const world = Object.assign(changed(), { template: { state: 'Unobserved' } });
  expect([world.run(15).progress, world.rollouts]).toEqual(['WaitingForWorkload', []]);
});

test('a change that came with a new template never reaches the older Pods, however long they stay', () => {
  const world = Object.assign(changed(), { template: { state: 'Observed', times: [START_MS + 11_000] } });
  const { ready } = world.run(11, 15, 100_000);
  expect([ready.status, world.stale, world.rollouts]).toEqual(['True', ['web-0/app HeldBack'], []]);
});

test('a change that comes by itself goes to every revision, and does not wait for a canary that rests', async () => {
  const world = Object.assign(changed(), { template: { state: 'Observed', times: [START_MS - 100_000] } });
  world.pods.push(podAt('canary', -99));
  world.pods[1].metadata.labels = { 'controller-revision-hash': 'next' };
  world.run(15);
  expect(await world.due()).toEqual(['web-0/app', 'canary/app']);
});

test("one automation's hold binds another's scheduled run, but only in that workload", async () => {
  const holder = held();
  const rollout = { selector: { matchLabels: {} }, containers: [{ name: 'app' }] };
  const nightly = new World({ rollout, schedule: { cron: '@hourly' }, onConfigChange: undefined });
  nightly.pods = holder.pods;
  nightly.run(0, 3600);
  expect([await nightly.due(), await nightly.due(holder.automation)]).toEqual([['web-0/app'], []]);
  holder.automation.status.workloads[0].workload.name = 'other';
  expect(await nightly.due(holder.automation)).toEqual(['web-0/app']);
});

test.each([
  ['2', 'WaitingForWorkload'],
  ['1', 'Idle'],
])('if Pods of revision 1 lack a source and the template is %s, the progress is %s', (revision, progress) => {
  const world = Object.assign(new World(), { template: { state: 'Observed', revision } });
  world.pods[0].metadata.labels = { 'controller-revision-hash': '1' };
  world.run(0);
  world.sources.clear();
  expect(world.run(10)).toMatchObject({ progress, ready: { reason: 'SourceMissing' } });
});
