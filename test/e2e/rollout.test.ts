import { expect } from '@jest/globals';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { containerStatusOf, isReady } from '../../src/domain/pod.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { kube, OPERATOR_NAMESPACE, until } from '../support/cluster.ts';
import { SERVES_HTTP, startService, underLoad } from '../support/load.ts';
import { container, pod, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import {
  createRollout,
  createWorkload,
  fewestReadyDuring,
  finished,
  mostDownAtOnce,
  readyPods,
  restartCounts,
  startBudget,
  startWorkload,
  stoppedPods,
  waitingFor,
} from '../support/workloads.ts';

const REVISIONS = resource('apps/v1', 'ControllerRevision', 'controllerrevisions');
const WEB = { matchLabels: { app: 'web' } };
const LABELLED = { labels: WEB.matchLabels };
const plain = pod('web', [container('app')]);
/** Its stop lasts until the test signals `go`. */
const held = pod('web', [container('app', { onTerm: awaitSignal('go') })], { terminationGracePeriodSeconds: 200 });
const readyIf = (test) => ({ readinessProbe: { ...shell(test), periodSeconds: 2, timeoutSeconds: 10 } });
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);
const rosterOf = ({ metadata }) =>
  kube.get(REVISIONS, { namespace: OPERATOR_NAMESPACE, name: `rollout-${metadata.uid}-1-v3` });

scenario(
  'a gated Deployment under load loses no request, and keeps its IPs, data and other containers',
  async (box) => {
    const app = container('app', {
      ...SERVES_HTTP,
      onStart: `echo $n >>/data/starts; say data $(cat /data/starts); ${SERVES_HTTP.onStart}`,
      volumeMounts: [{ name: 'data', mountPath: '/data' }],
    });
    const template = pod('web', [app, container('other')], { gated: true, volumes: [{ name: 'data', emptyDir: {} }] });
    const before = await startWorkload(box, 'Deployment', template, 4);
    const clusterIP = await startService(box, 4);

    let load;
    const fewest = await fewestReadyDuring(box, async () => {
      load = await underLoad(clusterIP, async () => {
        await createRollout(box);
        expect(await finished(box)).toMatchObject({ total: 4, succeeded: 4, verdict: { status: 'True' } });
      });
    });

    expect(load.errors).toEqual([]);
    expect(new Set(load.answers)).toEqual(new Set(namesOf(before)));
    expect(fewest).toBe(3);
    const lasting = (one) => [one.metadata.uid, one.status.podIPs, containerStatusOf(one, 'other').containerID];
    expect((await readyPods(box, 4)).map(lasting)).toEqual(before.map(lasting));
    for (const name of namesOf(before)) {
      expect(box.story('app', name)).toEqual(['start', 'data 1', 'term', 'exit', 'start', 'data 1 2']);
      expect(box.story('other', name)).toEqual(['start']);
    }
    expect(await box.kubectl(['get', 'crro'])).toMatch(
      /PHASE +TARGET +TOTAL +SUCCEEDED +FAILED +SKIPPED +ACTIVE +RESULT +AGE\nroll +Completed +web +4 +4 +0 +0 +0 +Recreated/,
    );
    await box.event('roll', 'Recreated');
  },
);

scenario('a replacement that crashes ends the rollout at the first Pod', async (box) => {
  const crashing = pod('web', [container('app', { onStart: '[ $n = 1 ] || exit 7' })]);
  const [first] = namesOf(await startWorkload(box, 'Deployment', crashing, 2));
  await createRollout(box, { strategy: { minStartedSeconds: 60 } });

  const status = await finished(box);
  expect(status).toMatchObject({
    succeeded: 0,
    failed: 1,
    failures: [{ pod: first, reason: 'ReplacementFailed' }],
    verdict: { status: 'False', reason: 'ReplacementFailed' },
  });
  expect(status.message).toMatch(new RegExp(`^Pod ${first}: .*\\b7\\b`));
  expect(stoppedPods(box)).toEqual([first]);
});

scenario('applying it again does nothing, and a new trigger runs it exactly once more', async (box) => {
  await startWorkload(box, 'ReplicaSet', plain, 1);
  const apply = (trigger, ...flags) => {
    const spec = {
      targetRef: { kind: 'ReplicaSet', name: 'web' },
      containers: [{ name: 'app' }],
      strategy: { minStartedSeconds: 0, skipBackOff: true },
      trigger,
    };
    const input = { apiVersion: ROLLOUTS.apiVersion, kind: ROLLOUTS.kind, metadata: { name: 'roll' }, spec };
    return box.kubectl(['apply', '-f', '-', ...flags], { input });
  };
  await apply('a');
  const first = await finished(box);
  await apply('a');
  await apply('a', '--server-side');
  // An edit that the controller must answer shows that it has seen the ones before.
  await box.patch(ROLLOUTS, 'roll', { spec: { maxFailures: 1 } });
  expect(await finished(box)).toMatchObject({ run: 1, observedGeneration: 2, startTime: first.startTime });
  expect(await restartCounts(box)).toEqual([1]);

  await apply('b');
  expect(await finished(box)).toMatchObject({ run: 2, trigger: 'b', succeeded: 1, verdict: { status: 'True' } });
  await apply('b');
  await box.patch(ROLLOUTS, 'roll', { spec: { maxFailures: 2 } });
  expect(await finished(box)).toMatchObject({ run: 2 });
  expect(await restartCounts(box)).toEqual([2]);
  expect(await box.list(REQUESTS)).toHaveLength(2);
});

scenario('a trigger that changes during a run starts the next when the Pod in hand is done', async (box) => {
  await startWorkload(box, 'StatefulSet', held, 2);
  await createRollout(box, { kind: 'StatefulSet', strategy: { skipBackOff: true } });
  await box.saw('app', 'term');
  await box.patch(ROLLOUTS, 'roll', { spec: { trigger: 'again' } });
  const { status } = await box.until(ROLLOUTS, 'roll', 'the news', (rollout) =>
    rollout.status.conditions[0].message.includes('trigger has changed'),
  );
  expect(status).toMatchObject({ run: 1, active: 1, observedGeneration: 1 });
  box.signal('go');

  expect(await finished(box)).toMatchObject({ run: 2, total: 2, succeeded: 2 });
  expect(stoppedPods(box)).toEqual(['web-1', 'web-1', 'web-0']);
});

scenario('two rollouts without a budget share maxUnavailable', async (box) => {
  const slow = { onTerm: 'sleep 1' };
  await startWorkload(box, 'Deployment', pod('web', [container('app', slow), container('proxy', slow)]), 3);
  await Promise.all(['app', 'proxy'].map((name) => createRollout(box, { name, containers: [name] })));

  for (const name of ['app', 'proxy']) expect(await finished(box, name)).toMatchObject({ succeeded: 3 });
  expect(mostDownAtOnce(box)).toBe(1);
});

scenario('a run skips Pods that were scaled away, and leaves new ones alone', async (box) => {
  const before = namesOf(await startWorkload(box, 'Deployment', plain, 3));
  await createRollout(box, { paused: true });
  await waitingFor(box, 'Paused');
  const scale = async (replicas) => {
    await box.patch(workloadResource('Deployment'), 'web', { spec: { replicas } });
    return namesOf(await readyPods(box, replicas));
  };
  const kept = await scale(2);
  const after = await scale(3);
  expect(await box.list(REQUESTS)).toEqual([]);
  await box.patch(ROLLOUTS, 'roll', { spec: { paused: false } });

  expect(await finished(box)).toMatchObject({ total: 3, succeeded: 2, skipped: 1, verdict: { status: 'True' } });
  expect(before).toEqual(expect.arrayContaining(kept));
  expect(await restartCounts(box)).toEqual(after.map((name) => Number(kept.includes(name))));
});

scenario('a replica that cannot be created counts as unavailable, until the workload is scaled down', async (box) => {
  await startWorkload(box, 'ReplicaSet', plain, 1);
  const edit = (spec) => box.patch(workloadResource('ReplicaSet'), 'web', { spec });
  await edit({ replicas: 2, template: { spec: { serviceAccountName: 'missing' } } });
  await createRollout(box, { kind: 'ReplicaSet' });
  expect((await waitingFor(box, 'WaitingForAvailability')).message).toContain('1 of them missing');
  expect(stoppedPods(box)).toEqual([]);

  await edit({ replicas: 1 });
  expect(await finished(box)).toMatchObject({ total: 1, succeeded: 1 });
});

scenario('a run goes on when its workload is made again over the same Pods', async (box) => {
  await startWorkload(box, 'StatefulSet', plain, 2);
  await createRollout(box, { kind: 'StatefulSet', paused: true });
  await waitingFor(box, 'Paused');
  await box.kubectl(['delete', 'statefulset', 'web', '--cascade=orphan']);
  await createWorkload(box, 'StatefulSet', plain, 2);
  await box.patch(ROLLOUTS, 'roll', { spec: { paused: false } });

  expect(await finished(box)).toMatchObject({ succeeded: 2 });
  expect(mostDownAtOnce(box)).toBe(1);
});

scenario('a StatefulSet goes from the highest ordinal, and the successor of a deleted Pod is spared', async (box) => {
  await startWorkload(box, 'StatefulSet', held, 3);
  await createRollout(box, { kind: 'StatefulSet' });
  await box.saw('app', 'term', { pod: 'web-2' });
  await box.kubectl(['delete', 'pod', 'web-2', '--grace-period=1']);
  box.signal('go');

  expect(await finished(box)).toMatchObject({ succeeded: 2, skipped: 1, failed: 0, verdict: { status: 'True' } });
  expect([...new Set(stoppedPods(box))]).toEqual(['web-2', 'web-1', 'web-0']);
  expect(await restartCounts(box)).toEqual([1, 1, 0]);
});

scenario('a Pod that is unready from the start goes first, even when the budget is spent', async (box) => {
  await Promise.all([
    box.createPod(pod('sick', [container('app', readyIf('[ $n -ge 2 ]'))], LABELLED)),
    box.start(pod('healthy', [container('app')], LABELLED)),
    box.start(pod('other-container', [container('cache')], LABELLED)),
  ]);
  await box.until(PODS, 'sick', 'running', (sick) => containerStatusOf(sick, 'app')?.state.running);
  await box.saw('app', 'start', { pod: 'sick' });
  await startBudget(box, 2, 0);
  await createRollout(box, { selector: WEB });

  expect(await finished(box)).toMatchObject({ total: 3, succeeded: 2, skipped: 1, verdict: { status: 'True' } });
  expect(stoppedPods(box)).toEqual(['sick', 'healthy']);
});

scenario("an unready Pod is taken as soon as someone else's request lets it go", async (box) => {
  const containers = [container('app'), container('slow', { onTerm: awaitSignal('go') })];
  const spec = { ...LABELLED, terminationGracePeriodSeconds: 200, readinessGates: [{ conditionType: 'never' }] };
  await box.createPod(pod('web', containers, spec));
  await box.until(PODS, 'web', 'running', ({ status }) => status.containerStatuses?.every(({ ready }) => ready));
  await box.saw('slow', 'start');
  await box.request('web', ['slow']);
  await box.saw('slow', 'term');
  await createRollout(box, { selector: WEB });
  expect((await waitingFor(box, 'WaitingForAvailability')).message).toContain('web is being restarted');
  box.signal('go');

  expect(await finished(box)).toMatchObject({ succeeded: 1 });
  expect(isReady(await box.get(PODS, 'web'))).toBe(false);
});

scenario('a Pod that cannot start is skipped but counts as unavailable, until the deadline', async (box) => {
  await box.createPod(pod('pending', [container('app')], { ...LABELLED, nodeSelector: { no: 'node' } }));
  await box.start(pod('healthy', [container('app')], LABELLED));
  await createRollout(box, { selector: WEB, activeDeadlineSeconds: 3 });

  expect(await finished(box)).toMatchObject({ total: 2, succeeded: 0, verdict: { reason: 'DeadlineExceeded' } });
  await createRollout(box, { name: 'patient', selector: WEB });
  expect((await waitingFor(box, 'WaitingForAvailability', 'patient')).message).toContain('such as pending');
  expect(stoppedPods(box)).toEqual([]);

  await box.patch(ROLLOUTS, 'patient', { spec: { maxUnavailable: 2 } });
  expect(await finished(box, 'patient')).toMatchObject({ succeeded: 1, skipped: 1 });
});

scenario('a deleted request fails its Pod and is not made again, and maxFailures lets the run go on', async (box) => {
  await startWorkload(box, 'StatefulSet', held, 2);
  await createRollout(box, { kind: 'StatefulSet', maxFailures: 1, maxUnavailable: '100%' });
  await box.saw('app', 'term', { nth: 2 });
  const [{ request }] = (await box.get(ROLLOUTS, 'roll')).status.inHand;
  await box.delete(REQUESTS, request);
  await box.until(ROLLOUTS, 'roll', 'a failure', ({ status }) => status.failed === 1 && status.phase === 'Recreating');
  box.signal('go');

  expect(await finished(box)).toMatchObject({
    succeeded: 1,
    failures: [{ pod: 'web-1', request }],
    verdict: { status: 'False', reason: 'RequestDeleted' },
  });
  await box.saw('app', 'start', { pod: 'web-1', nth: 2 });
  expect(stoppedPods(box).toSorted()).toEqual(['web-0', 'web-1']);
  expect((await box.list(REQUESTS)).map(({ spec }) => spec.podName)).toEqual(['web-0']);
});

scenario('pausing finishes the Pod in hand and takes no other', async (box) => {
  await startWorkload(box, 'StatefulSet', held, 2);
  await createRollout(box, { kind: 'StatefulSet' });
  await box.saw('app', 'term');
  await box.patch(ROLLOUTS, 'roll', { spec: { paused: true } });
  await waitingFor(box, 'Paused');
  box.signal('go');
  const { status } = await box.until(ROLLOUTS, 'roll', 'one done', (rollout) => rollout.status.succeeded === 1);
  expect(status).toMatchObject({ phase: 'Recreating', active: 0 });

  await box.patch(ROLLOUTS, 'roll', { spec: { paused: false } });
  expect(await finished(box)).toMatchObject({ succeeded: 2 });
});

scenario('a DaemonSet means the Pods that it owns, and the TTL deletes the rollout', async (box) => {
  const owned = namesOf(await startWorkload(box, 'DaemonSet', plain, 2));
  const owner = await box.start(pod('owner', [container('idle')]));
  const stranger = pod('stranger', [container('app')], LABELLED);
  const { name, uid } = owner.metadata;
  stranger.metadata.ownerReferences = [{ apiVersion: 'v1', kind: 'Pod', name, uid, controller: true }];
  await box.start(stranger);
  const rollout = await createRollout(box, { kind: 'DaemonSet', maxUnavailable: 2, ttlSecondsAfterFinished: 0 });

  expect((await box.event('roll', 'Recreated')).message).toBe('restarted 2 Pods');
  await until('the rollout to go', async () => !(await box.get(ROLLOUTS, 'roll')));
  expect(stoppedPods(box).toSorted()).toEqual(owned);
  expect(await rosterOf(rollout)).toBeUndefined();
});

scenario('deleting a rollout withdraws a request that is still draining, and opens the gate', async (box) => {
  await box.start(pod('web', [container('app')], { ...LABELLED, gated: true }));
  const rollout = await createRollout(box, { selector: WEB, strategy: { unreadyGracePeriodSeconds: 600 } });
  await box.until(PODS, 'web', 'drained', (web) => !isReady(web));
  expect(await rosterOf(rollout)).toBeDefined();
  await box.delete(ROLLOUTS, 'roll');

  await box.until(PODS, 'web', 'ready', isReady);
  await until('its remains to go', async () => (await box.list(REQUESTS)).length === 0 && !(await rosterOf(rollout)));
  expect(box.story('app')).toEqual(['start']);
});

scenario('a run that fails withdraws a request that is still draining', async (box) => {
  const names = ['first', 'second'];
  await Promise.all(names.map((name) => box.start(pod(name, [container('app')], { ...LABELLED, gated: true }))));
  await createRollout(box, { selector: WEB, maxUnavailable: 2, strategy: { unreadyGracePeriodSeconds: 600 } });
  for (const name of names) await box.until(PODS, name, 'drained', (one) => !isReady(one));
  await box.delete(REQUESTS, (await box.get(ROLLOUTS, 'roll')).status.inHand[0].request);

  expect(await finished(box)).toMatchObject({ failed: 1, verdict: { status: 'False', reason: 'RequestDeleted' } });
  await readyPods(box, 2);
  expect(await box.list(REQUESTS)).toEqual([]);
  expect(stoppedPods(box)).toEqual([]);
});
