import { expect, jest, test } from '@jest/globals';
import { RunLimiter } from '../../../src/controller/automation/run-limiter.ts';
import { isRollingOut } from '../../../src/controller/automation/workload.ts';
import { requestSpecFor } from '../../../src/domain/rollout.ts';
import { Store } from '../../../src/kube/store.ts';
import { podAt, variable, World } from './world.ts';

const TWO = ['a', 'b'].map((name) => ({ name, env: [variable('web', name)] }));

function changed(spec?) {
  const world = new World(spec);
  world.run(0);
  world.put('ConfigMap web', { v: '2' }).run(10);
  return world;
}

test('the quiet time starts again with each change, but sources that never rest get a run after a minute', () => {
  const world = changed();
  expect(world.plan(14)).toMatchObject({ progress: 'Settling', recheckInMs: 1000 });
  for (let second = 14; second < 70; second += 4) world.put('ConfigMap web', { v: String(second) }).run(second);
  expect(world.rollouts).toEqual([]);
  world.run(70);
  expect(world.rollouts).toHaveLength(1);
});

test('a run whose leader died before noting it is neither made again nor taken to cover a later change', () => {
  const world = changed();
  world.run(15);
  const made = world.rollouts;
  expect(world.automation.status.runs).toBeUndefined();
  Object.assign(world, { rollouts: [] }).put('ConfigMap web', { v: '3' }).run(16);
  expect(Object.assign(world, { rollouts: made }).run(17, 30)).toMatchObject({
    progress: 'Running',
    status: { runs: 1 },
  });
  world.end(31).run(31, 32);
  expect(world.rollouts.map(({ spec }) => spec.cause.stalestFirst)).toEqual([undefined, true]);
  expect(world.end(40).run(40, 100).progress).toBe('Idle');
});

test('a failed run is not repeated, and the next one also serves what it left undone', () => {
  const world = new World({}, TWO);
  world.put('ConfigMap web', { a: '1', b: '1' }).run(0);
  world.put('ConfigMap web', { a: '2', b: '1' }).run(10, 15, 16);
  expect(world.end(20, false).run(20, 5000)).toMatchObject({ progress: 'Idle', ready: { reason: 'RunFailed' } });
  expect(world.events).toEqual(['RunFailed']);

  world.put('ConfigMap web', { a: '2', b: '2' }).run(6000, 6005, 6006);
  world.end(6010).run(6010);
  world.put('ConfigMap web', { a: '2', b: '3' }).run(7000, 7005);
  expect(world.rollouts.map(({ spec }) => spec.containers.map(({ name }) => name))).toEqual([['a'], ['a', 'b'], ['b']]);
});

test('a Pod is left out only if it was surely made after the change', () => {
  const world = changed();
  const { containers } = world.pods[0].spec;
  const made = (name, seconds, version?) => ({
    ...podAt(name, seconds, containers),
    creationVersion: version && String(version),
  });
  world.pods.push(
    made('just-before', 10, world.version - 1),
    made('just-after', 10, world.version + 1),
    made('unseen', 10),
    made('in-another-etcd', -100, 999_999),
    made('later', 12),
  );
  const { spec } = world.plan(15).toCreate;
  const restarted = world.pods.filter((pod) => requestSpecFor(spec, pod).containers.length > 0);
  expect(restarted.map(({ metadata }) => metadata.name)).toEqual(['web-0', 'just-before', 'unseen', 'in-another-etcd']);
});

test('a slow read does not make a change seem later than the Pods that came with it', () => {
  const world = new World();
  world.plan(0);
  world.put('ConfigMap web', { v: '2' }).announce('ConfigMap web', 10.1);
  const { containers } = world.pods[0].spec;
  world.pods = [{ ...podAt('with-it', 10, containers), creationVersion: String(world.version + 1) }];
  world.run(18, 18.1);
  expect([world.rollouts, world.events]).toEqual([[], ['NothingToRestart']]);
});

test('a source that changes during a slow read of another joins its run', () => {
  const world = new World({}, [{ name: 'app', env: [variable('web', 'v'), variable('db', 'v')] }]);
  world.put('ConfigMap db', { v: '1' }).plan(0);
  world.put('ConfigMap web', { v: '2' }).announce('ConfigMap web', 10);
  expect(world.plan(18)).toMatchObject({ progress: 'Settling', recheckInMs: 0 });
  world.put('ConfigMap db', { v: '2' }).announce('ConfigMap db', 11).run(18.1, 18.2);
  expect(world.reasons).toEqual([expect.stringMatching(/ConfigMap db.*ConfigMap web|ConfigMap web.*ConfigMap db/)]);
});

test.each([
  ['Deployment', {}, { replicas: 3, updatedReplicas: 3 }, false],
  ['Deployment', {}, { replicas: 4, updatedReplicas: 3 }, true],
  ['Deployment', {}, { replicas: 3, updatedReplicas: 3, observedGeneration: 1 }, true],
  ['Deployment', { paused: true }, { replicas: 4, updatedReplicas: 1 }, false],
  ['Deployment', {}, { replicas: 4, updatedReplicas: 1, conditions: [{ reason: 'ProgressDeadlineExceeded' }] }, false],
  ['StatefulSet', {}, { updatedReplicas: 1, currentRevision: 'a', updateRevision: 'b' }, true],
  [
    'StatefulSet',
    { updateStrategy: { rollingUpdate: { partition: 2 } } },
    { updatedReplicas: 1, updateRevision: 'b' },
    false,
  ],
  ['StatefulSet', { updateStrategy: { type: 'OnDelete' } }, { updateRevision: 'b' }, false],
  ['DaemonSet', {}, { updatedNumberScheduled: 1, desiredNumberScheduled: 2 }, true],
  ['DaemonSet', {}, { updatedNumberScheduled: 2, desiredNumberScheduled: 2 }, false],
])('a %s with %j and %j is rolling out: %s', (kind, spec, status, expected) => {
  const workload = {
    metadata: { generation: 2 },
    spec: { replicas: 3, ...spec },
    status: { observedGeneration: 2, ...status },
  };
  expect(isRollingOut(kind, workload, [])).toBe(expected);
});

test('a workload that makes no progress holds a change up for the stall time only', () => {
  const world = changed();
  const surge = podAt('new', 12, world.pods[0].spec.containers);
  surge.metadata.ownerReferences[0].uid = 'next';
  world.pods.push(surge);
  expect(world.run(15, 611).progress).toBe('WaitingForWorkload');
  expect(world.run(612).progress).toBe('Starting');
});

test('an automation without a requester starts nothing, and says how to take it over', () => {
  const world = changed();
  world.automation.metadata.annotations = {};
  expect(world.run(15).ready).toMatchObject({
    reason: 'RunRefused',
    message: expect.stringContaining('kubectl annotate'),
  });
  expect(world.rollouts).toEqual([]);
});

test("one namespace's runs cannot take every turn, and a run that ends wakes those that wait", () => {
  const rollouts = new Store();
  const requeue = jest.fn();
  const turns = new RunLimiter(rollouts, 4, requeue);
  const run = (namespace, name, status?) =>
    rollouts.put({
      metadata: { namespace, name, uid: name, resourceVersion: status ? '2' : '1' },
      spec: { cause: { changeTime: 'time' } },
      status,
    });
  for (const name of ['a', 'b', 'c', 'd', 'e']) run('greedy', name);
  expect([turns.obstacleFor('greedy/new'), turns.obstacleFor('quiet/new')]).toEqual([
    expect.stringContaining('its share'),
    undefined,
  ]);

  run('one', 'a');
  turns.reserve('two/a');
  expect(turns.obstacleFor('quiet/new')).toContain('the cluster allows 4');
  expect(turns.obstacleFor('two/a')).toBeUndefined();
  turns.setWaiting('quiet/web', true);
  run('two', 'a');
  run('two', 'a', { phase: 'Completed' });
  expect([turns.obstacleFor('quiet/new'), requeue.mock.calls]).toEqual([undefined, [['quiet/web']]]);
});

test('a run that is paused gives up its turn', () => {
  const rollouts = new Store();
  const turns = new RunLimiter(rollouts, 1, () => {});
  const put = (resourceVersion, inHand) => {
    const status = { inHand, conditions: [{ type: 'Succeeded', reason: 'Paused' }] };
    rollouts.put({
      metadata: { namespace: 'a', name: 'a', resourceVersion },
      spec: { cause: { changeTime: 'time' } },
      status,
    });
    return turns.obstacleFor('b/b');
  };
  expect([put('1', [{}]), put('2', [])]).toEqual([expect.any(String), undefined]);
});

test('a change that has waited long does not take the quiet time from the next', () => {
  const world = changed({ suspend: true });
  world.edit({ suspend: false }).put('ConfigMap web', { v: '3' });
  expect([world.run(500).progress, world.run(505).progress]).toEqual(['Settling', 'Starting']);
});

test('once the Pods of a failed run are replaced, neither its failure nor its change is left', () => {
  const world = new World({}, TWO);
  world.put('ConfigMap web', { a: '1', b: '1' }).run(0);
  world.put('ConfigMap web', { a: '2', b: '1' }).run(10, 15, 16);
  expect(world.end(20, false).run(20).ready.reason).toBe('RunFailed');
  world.pods = [podAt('new', 30, TWO)];
  expect(world.run(31).ready.reason).toBe('Watching');
  world.put('ConfigMap web', { a: '2', b: '2' }).run(100, 105);
  expect(world.rollouts.at(-1).spec.containers).toEqual([{ name: 'b' }]);
});

test("Pods that a selector chooses wait for their own workload's rollout, not for there being two workloads", () => {
  const ofSet = (name, hash) => ({
    metadata: {
      labels: { 'pod-template-hash': hash },
      ownerReferences: [
        { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${name}-${hash}`, uid: hash, controller: true },
      ],
    },
  });
  expect(isRollingOut(undefined, undefined, [ofSet('web', 'a'), ofSet('api', 'b')])).toBe(false);
  expect(isRollingOut(undefined, undefined, [ofSet('web', 'a'), ofSet('web', 'b')])).toBe(true);
});
