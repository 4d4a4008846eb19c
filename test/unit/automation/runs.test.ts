import { expect, test } from '@jest/globals';
import { requesterRefusalOf } from '../../../src/controller/automation/requester.ts';
import { changed, podAt, restart, timeAt, variable, World } from './world.ts';

const TWO = ['a', 'b'].map((name) => ({ name, env: [variable('web', name)] }));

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
  expect(world.reasons).toEqual(['ConfigMap web (v) changed', 'ConfigMap web (v) changed']);
  expect(world.end(40).run(40, 100).progress).toBe('Idle');
});

test('a failed run is not repeated, not even as part of a run for another container', () => {
  const world = new World({}, TWO);
  world.put('ConfigMap web', { a: '1', b: '1' }).run(0);
  world.put('ConfigMap web', { a: '2', b: '1' }).run(10, 15, 16);
  expect(world.fail(20).run(20, 5000)).toMatchObject({ progress: 'Idle', ready: { reason: 'RunFailed' } });
  expect(world.events).toEqual(['RunFailed']);

  world.put('ConfigMap web', { a: '2', b: '2' }).run(6000, 6005, 6006);
  world.end(6010).run(6010);
  world.put('ConfigMap web', { a: '2', b: '3' }).run(7000, 7005);
  expect(world.rollouts.map(({ spec }) => spec.containers.map(({ name }) => name))).toEqual([['a'], ['b'], ['b']]);
});

test('a run that harmed no Pod is still tried again if a change for another container comes first', () => {
  const world = new World({}, TWO);
  world.put('ConfigMap web', { a: '1', b: '1' }).run(0);
  world.put('ConfigMap web', { a: '2', b: '1' }).run(10, 15, 16);
  world.fail(20, 'DaemonUnavailable').run(20);
  world.put('ConfigMap web', { a: '2', b: '2' }).run(21, 26, 27);
  expect(world.end(28).run(28, 5000).current.status).toBe('True');
  expect(world.rollouts.map(({ spec }) => spec.containers.map(({ name }) => name))).toEqual([['a'], ['a', 'b']]);
});

test('a Pod is left out only if it was surely made after the change', async () => {
  const world = changed();
  const made = (name, seconds, version?) => {
    const pod = podAt(name, seconds);
    pod.metadata.creationVersion = version && String(version);
    return pod;
  };
  world.pods.push(
    made('just-before', 10, world.version - 1),
    made('just-after', 10, world.version + 1),
    made('unseen', 10),
    made('in-another-etcd', -100, 999_999),
    made('later', 12),
  );
  world.plan(15);
  expect(await world.due()).toEqual(['web-0/app', 'just-before/app', 'unseen/app', 'in-another-etcd/app']);
});

test('a slow read does not make a change seem later than the Pods that came with it', () => {
  const world = new World();
  world.plan(0);
  world.put('ConfigMap web', { v: '2' }).written('ConfigMap web', 10);
  world.pods = [podAt('with-it', 10)];
  world.pods[0].metadata.creationVersion = String(world.version + 1);
  expect([world.run(18, 18.1).current.status, world.rollouts]).toEqual(['True', []]);
});

test('a source that changes during a slow read of another joins its run', () => {
  const world = new World({}, [{ name: 'app', env: [variable('web', 'v'), variable('db', 'v')] }]);
  world.put('ConfigMap db', { v: '1' }).plan(0);
  world.put('ConfigMap web', { v: '2' }).written('ConfigMap web', 10);
  expect(world.plan(18)).toMatchObject({ progress: 'Settling', recheckInMs: 0 });
  world.put('ConfigMap db', { v: '2' }).written('ConfigMap db', 11).run(18.1, 18.2);
  expect(world.reasons).toEqual([expect.stringMatching(/ConfigMap db.*ConfigMap web|ConfigMap web.*ConfigMap db/)]);
});

test('an automation without a requester is refused, and says how to take it over', async () => {
  const world = changed();
  world.automation.metadata.annotations = {};
  const message = await requesterRefusalOf({}, world.automation);
  expect(world.plan(15, { problem: { reason: 'RunRefused', message } }).ready).toMatchObject({
    reason: 'RunRefused',
    message: expect.stringContaining('kubectl annotate'),
  });
  expect(world.rollouts).toEqual([]);
});

test('a change that has waited long does not take the quiet time from the next', () => {
  const world = changed({ suspend: true });
  world.edit({ suspend: false }).put('ConfigMap web', { v: '3' });
  expect([world.run(500).progress, world.run(505).progress]).toEqual(['Settling', 'Starting']);
});

test('once the Pods of a failed run are replaced by ones that work, neither its failure nor its change is left', () => {
  const world = new World({}, TWO);
  world.put('ConfigMap web', { a: '1', b: '1' }).run(0);
  world.put('ConfigMap web', { a: '2', b: '1' }).run(10, 15, 16);
  expect(world.fail(20).run(20).ready.reason).toBe('RunFailed');
  world.pods = [podAt('new', 30, TWO)];
  expect([world.run(31).ready.reason, world.run(40).ready.reason]).toEqual(['RunFailed', 'Watching']);
  world.put('ConfigMap web', { a: '2', b: '2' }).run(100, 105);
  expect(world.rollouts.at(-1).spec.containers).toEqual([{ name: 'b' }]);
});

test('under a selector each workload has its own run, and one that fails holds up no other', () => {
  const world = new World({ rollout: { selector: { matchLabels: { team: 'shop' } } } });
  world.pods.push(podAt('api-0', -3600, undefined, {}, 'api'));
  world.run(0);
  world.put('ConfigMap web', { v: '2' }).run(10, 15);
  world.fail(16).run(16, 17, 18);
  expect(world.rollouts.map(({ spec }) => spec.targetRef.name)).toEqual(['web', 'api']);
  expect(world.stale).toEqual(['web-0/app RunFailed', 'api-0/app Pending']);
});

test('a waiting change survives a moment in which the target has no Pods', async () => {
  const world = changed();
  const { pods } = world;
  Object.assign(world, { pods: [] }).run(12, 15, 100);
  expect(world.rollouts).toEqual([]);
  Object.assign(world, { pods }).run(101, 106);
  expect(await world.due()).toEqual(['web-0/app']);
});

test('a failure survives such a moment too, so the bad content reaches no further Pod', () => {
  const world = changed({}, 2);
  world.run(15, 16);
  restart(world.pods[0], 16);
  world.fail(20).run(20);
  const { pods } = world;
  Object.assign(world, { pods: [] }).run(30);
  Object.assign(world, { pods }).run(31, 40, 100);
  expect([world.rollouts.length, world.stale]).toEqual([1, ['web-1/app RunFailed']]);
});

/** A run whose one Pod was restarted at second 15 and does not turn ready. A fix follows at second 20. */
function stuck() {
  const world = changed();
  world.run(15, 15);
  const [run] = world.rollouts;
  run.metadata.uid = 'run';
  run.status = { inHand: [{ podUID: 'web-0-uid' }] };
  restart(world.pods[0], 15);
  world.requests[0] = {
    metadata: { labels: { 'crr-operator.dev/rollout-uid': 'run' } },
    spec: { containers: [{ name: 'app' }] },
    status: {
      containerRecreateStates: [
        { name: 'app', phase: 'Recreating', previousContainerID: 'id-0', stopTime: timeAt(15), containerID: 'id-1' },
      ],
      stopReports: [{ name: 'app', phase: 'Stopped', containerID: 'id-0', restartCount: 0 }],
    },
  };
  return { world, run };
}

test('a fix replaces the run that is stuck on the earlier content', () => {
  const { world, run } = stuck();
  world.put('ConfigMap web', { v: '3' });
  expect([20, 29].map((seconds) => world.plan(seconds).progress)).toEqual(['Running', 'Running']);
  expect([world.plan(30).toDelete, world.events]).toEqual([[run], ['RunReplaced']]);
  world.requests = [];
  expect(world.run(31)).toMatchObject({ progress: 'Starting', ready: { status: 'True' } });
});

test('a run that is slow is not replaced while its content is current', () => {
  const { world, run } = stuck();
  expect([world.plan(500).progress, world.rollouts]).toEqual(['Running', [run]]);
});

test('the history keeps as many rollouts as it is told to', () => {
  const world = new World({ historyLimit: 2 });
  world.run(0);
  for (const at of [100, 200, 300, 400]) {
    world.put('ConfigMap web', { v: String(at) }).run(at, at + 5, at + 6);
    world.end(at + 7).run(at + 7);
  }
  expect(world.rollouts.map(({ metadata }) => metadata.name.at(-1))).toEqual(['3', '4']);
});
