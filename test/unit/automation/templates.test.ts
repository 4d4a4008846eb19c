import { expect, test } from '@jest/globals';
import { templateOf } from '../../../src/controller/automation/templates.ts';
import { changed, podAt, START_MS } from './world.ts';

test.each([
  [{ replicas: 3, updatedReplicas: 3 }, 'RolledOut'],
  [{ replicas: 4, updatedReplicas: 3 }, 'SomePods'],
  [{ replicas: 3 }, 'NoPodYet'],
  [{ replicas: 3, updatedReplicas: 3, observedGeneration: 1 }, 'Unobserved'],
  [{ updatedNumberScheduled: 1, currentNumberScheduled: 2 }, 'SomePods'],
  [{ updatedNumberScheduled: 2, currentNumberScheduled: 2 }, 'RolledOut'],
])('the template of a workload with %j is %s', (status, state) => {
  expect(templateOf({ metadata: { generation: 2 }, status: { observedGeneration: 2, ...status } }).state).toBe(state);
});

test('a run waits until the controller of an edited workload has seen the edit', () => {
  const world = Object.assign(changed(), { template: { state: 'Unobserved' } });
  expect([world.run(15).progress, world.rollouts]).toEqual(['WaitingForWorkload', []]);
});

test('a change that came with a new template never reaches the older Pods, however long they stay', () => {
  const world = Object.assign(changed(), { template: { state: 'NoPodYet', writeMs: START_MS + 11_000 } });
  const { ready } = world.run(11, 15, 100_000);
  expect([ready.status, world.stale, world.rollouts]).toEqual(['True', ['web-0/app HeldBack'], []]);
});

test('a change that comes by itself goes to every revision, and does not wait for a canary that rests', async () => {
  const world = Object.assign(changed(), { template: { state: 'SomePods', writeMs: START_MS - 100_000 } });
  world.pods.push(podAt('canary', -99));
  world.pods[1].metadata.labels = { 'controller-revision-hash': 'next' };
  world.run(15);
  expect(await world.due()).toEqual(['web-0/app', 'canary/app']);
});
