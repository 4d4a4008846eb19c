import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { containerStatusOf, isReady } from '../../src/domain/pod.ts';
import { isCompleted } from '../../src/domain/request.ts';
import { PODS } from '../../src/kube/resources.ts';
import { attempt } from '../support/cluster.ts';
import { container, execHook, pod, READY_ONLY_AT_FIRST } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

const CONFIG_MAPS = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps' };

scenario('a replacement that cannot be created fails after a minute', async (box) => {
  await box.create(CONFIG_MAPS, { metadata: { name: 'settings' }, data: { A: '1' } });
  const envFrom = [{ configMapRef: { name: 'settings' } }];
  await box.start(pod('web', [container('app', { envFrom, lifecycle: execHook(awaitSignal('go')) })]));
  const created = await box.request('web', ['app']);
  // A ConfigMap that goes during the hook is past the check of configuration, which would have stopped nothing.
  await box.saw('app', 'hook');
  await box.delete(CONFIG_MAPS, 'settings');
  box.signal('go');
  const { verdict } = await box.settled(created, { timeoutMs: 180_000, everyMs: 1000 });

  expect(verdict).toMatchObject({
    reason: 'ReplacementFailed',
    message: expect.stringMatching(/for a minute: CreateContainerConfigError.*settings/),
  });
  expect(box.story('app')).toEqual(['start', 'hook', 'hook-end', 'term', 'exit']);
});

scenario('a replacement that keeps exiting fails the request, naming the exit code', async (box) => {
  await box.start(
    pod('web', [container('app', { onStart: '[ $n = 1 ] || exit 7', ...READY_ONLY_AT_FIRST })], { gated: true }),
  );
  const options = { name: 'first', activeDeadlineSeconds: 45, strategy: { unreadyGracePeriodSeconds: 0 } };
  const { verdict, states, status } = await box.restart('web', ['app'], options);

  expect(verdict).toMatchObject({ status: 'False', reason: 'ReplacementFailed' });
  expect(status.message).toBe('container app: replacements exited 2 times, last with exit code 7');
  expect(states).toMatchObject([{ phase: 'Failed', isKilled: true, exitCode: 0, replacementExitCode: 7 }]);
  expect(box.story('app').slice(0, 5)).toEqual(['start', 'term', 'exit', 'start', 'start']);
  expect((await box.get(PODS, 'web')).status.conditions).toContainEqual(
    expect.objectContaining({ type: 'KruisePodReady', status: 'True' }),
  );
  expect((await box.event('web', 'ReplacementFailed')).type).toBe('Warning');
  expect(
    (await attempt('kubectl', ['-n', box.namespace, 'wait', '--for=condition=Succeeded', 'crr/first', '--timeout=0']))
      .code,
  ).toBe(1);
});

scenario('a replacement that exits once, within minStartedSeconds, starts the count afresh', async (box) => {
  await box.start(pod('web', [container('app', { onStart: `[ $n != 2 ] || { ${awaitSignal('crash')}; exit 1; }` })]));
  const created = await box.request('web', ['app'], { strategy: { minStartedSeconds: 15 } });
  await box.saw('app', 'start', { nth: 2 });
  box.signal('crash');
  const { states } = await box.settled(created);
  const { containerID, restartCount } = containerStatusOf(await box.get(PODS, 'web'), 'app');
  expect(restartCount).toBe(2);
  expect(states).toMatchObject([{ phase: 'Succeeded', containerID, replacementExitCode: 1 }]);
});

scenario('at the deadline stopped containers fail, and the others stay pending', async (box) => {
  await box.start(pod('web', [container('a'), container('b')]));
  const strategy = { minStartedSeconds: 20, orderedRecreate: true };
  const { verdict, states } = await box.restart('web', ['a', 'b'], { activeDeadlineSeconds: 8, strategy });

  expect(verdict).toMatchObject({ status: 'False', reason: 'DeadlineExceeded' });
  expect(states).toMatchObject([
    { phase: 'Failed', reason: 'DeadlineExceeded', isKilled: true },
    { phase: 'Pending', isKilled: false },
  ]);
  expect([box.story('a').slice(0, 3), box.story('b')]).toEqual([['start', 'term', 'exit'], ['start']]);
});

scenario(
  'a stop that outlasts the deadline is finished, and holds the gate, the queue and the TTL until then',
  async (box) => {
    await box.start(
      pod('web', [container('a', { lifecycle: execHook(awaitSignal('go')) }), container('b')], { gated: true }),
    );
    const strategy = { unreadyGracePeriodSeconds: 0, terminationGracePeriodSeconds: 120 };
    const first = await box.request('web', ['a'], {
      name: 'first',
      activeDeadlineSeconds: 10,
      ttlSecondsAfterFinished: 3600,
      strategy,
    });
    await box.saw('a', 'hook');
    const next = await box.request('web', ['b'], { name: 'next' });
    const ended = await box.until(REQUESTS, 'first', 'completed', isCompleted);
    expect(succeededConditionOf(ended).reason).toBe('DeadlineExceeded');
    await box.until(REQUESTS, 'first', 'inactive', ({ metadata }) => !metadata.labels['crr.apps.kruise.io/active']);
    const waiting = await box.until(REQUESTS, 'next', 'looked at', succeededConditionOf);
    expect(succeededConditionOf(waiting).reason).toBe('Queued');
    expect(isReady(await box.get(PODS, 'web'))).toBe(false);

    box.signal('go');
    await box.settled(next);
    expect((await box.settled(first)).states).toMatchObject([{ phase: 'Failed', isKilled: true }]);
    expect(await box.saw('b', 'term')).toBeGreaterThanOrEqual(await box.saw('a', 'exit'));
    await box.until(PODS, 'web', 'ready', isReady);
  },
);

scenario('a Pod that goes ends its requests, and its successor of the same name is left alone', async (box) => {
  await box.start(pod('web', [container('app')], { gated: true }));
  const draining = await box.request('web', ['app'], { name: 'a', strategy: { unreadyGracePeriodSeconds: 3600 } });
  const queued = await box.request('web', ['app'], { name: 'b', strategy: { forceRecreate: true } });
  await box.until(PODS, 'web', 'unready', (current) => !isReady(current));
  await box.kubectl(['delete', 'pod', 'web']);
  await box.createPod(pod('web', [container('successor')]));

  for (const request of [draining, queued]) {
    const { verdict, states, metadata } = await box.settled(request);
    expect([verdict.reason, states[0].isKilled, metadata.finalizers]).toEqual(['PodGone', false, undefined]);
  }
  await box.saw('successor', 'start');
  expect(box.story('successor')).toEqual(['start']);
});
