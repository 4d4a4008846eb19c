// A restart leaves the Pod's other containers as ready as they were, and says what did not go smoothly.
import { expect } from '@jest/globals';
import { isReady } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { refusalOf } from '../support/cluster.ts';
import { container, execHook, pod, shell, sidecar } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { createRollout, finished, startWorkload, stoppedPods } from '../support/workloads.ts';

/** The manager's hook tells the proxy to drain, and nothing ever tells it to stop. */
const stranding = (probe) => [
  container('manager', { lifecycle: execHook('touch /witness/$POD.draining; sleep 4') }),
  container('proxy', { readinessProbe: { ...shell('[ ! -e /witness/$POD.draining ]'), timeoutSeconds: 4, ...probe } }),
];

scenario('a request whose hook leaves another container unready ends PodNotRecovered, and names it', async (box) => {
  await box.start(pod('web', stranding({ periodSeconds: 1, failureThreshold: 1 })));
  const { verdict, states } = await box.restart('web', ['manager']);
  expect(verdict).toMatchObject({
    status: 'False',
    reason: 'PodNotRecovered',
    message: expect.stringContaining('container proxy'),
  });
  expect([states[0].phase, box.story('proxy')]).toEqual(['Succeeded', ['start']]);
});

scenario(
  'a rollout whose hook strands another container fails at the first Pod, though the probe is slow to tell',
  async (box) => {
    await startWorkload(box, 'Deployment', pod('web', stranding({ periodSeconds: 4, failureThreshold: 6 })), 2);
    await createRollout(box, { containers: ['manager'] });
    expect(await finished(box)).toMatchObject({
      succeeded: 0,
      failed: 1,
      verdict: { reason: 'PodNotRecovered', message: expect.stringContaining('container proxy') },
    });
    const [harmed, ...others] = stoppedPods(box, 'manager');
    expect(others).toEqual([]);
    expect((await box.list(PODS)).filter((found) => !isReady(found)).map(({ metadata }) => metadata.name)).toEqual([
      harmed,
    ]);
  },
);

scenario(
  'a container that the kubelet kills because its probe goes through the restarted one is told of',
  async (box) => {
    const serve = `if [ $n != 1 ]; then ${awaitSignal('go')}; fi; touch /tmp/ok; httpd -p 15020 -h /tmp`;
    const httpGet = { path: '/ok', port: 15020 };
    const proxy = sidecar('proxy', {
      onStart: serve,
      ports: [{ containerPort: 15020 }],
      readinessProbe: { httpGet, periodSeconds: 1, timeoutSeconds: 10 },
    });
    const app = container('app', {
      livenessProbe: { httpGet, initialDelaySeconds: 5, periodSeconds: 2, timeoutSeconds: 10 },
    });
    await box.start(pod('web', [app], { initContainers: [proxy] }));
    const request = await box.request('web', ['proxy']);
    await box.saw('app', 'start', { nth: 2 });
    await box.until(PODS, 'web', 'the restart of app', ({ status }) => status.containerStatuses[0].restartCount > 0);
    box.signal('go');

    const { verdict, status } = await box.settled(request);
    expect(verdict).toMatchObject({
      reason: 'Recreated',
      message: expect.stringContaining('container app was restarted'),
    });
    expect(status.warnings).toMatchObject([{ reason: 'NeighbourRestarted' }]);
    expect((await box.event('web', 'NeighbourRestarted')).type).toBe('Warning');
  },
);

scenario('a SIGKILL and a replacement that failed once are told of', async (box) => {
  const app = container('app', {
    ignoresTerm: true,
    onStart: '[ $n != 2 ] || exit 7',
    readinessProbe: { ...shell('[ $n != 2 ]'), periodSeconds: 1, timeoutSeconds: 10 },
  });
  await box.start(pod('web', [app], { terminationGracePeriodSeconds: 2 }));
  const { verdict, status, metadata } = await box.restart('web', ['app']);
  expect(verdict.reason).toBe('Recreated');
  expect(status.warnings).toMatchObject([
    { reason: 'ContainerKilled' },
    { reason: 'ReplacementRestarted', message: expect.stringContaining('exit code 7') },
  ]);
  for (const { reason, message } of status.warnings)
    expect((await box.event(metadata.name, reason)).message).toBe(message);
});

scenario('a postStart hook that fails is named, without its output', async (box) => {
  await box.start(
    pod('web', [
      container('app', {
        lifecycle: { postStart: shell('sleep 1; ! grep -q term /witness/log || { echo hidden; exit 1; }') },
      }),
    ]),
  );
  const { verdict, status } = await box.restart('web', ['app']);
  expect(verdict).toMatchObject({
    reason: 'ReplacementFailed',
    message: expect.stringContaining('postStart hook failed'),
  });
  expect(JSON.stringify(status)).not.toContain('hidden');
});

scenario('with stopTogether, two hooks that wait for each other both succeed', async (box) => {
  const paired = (own, other) =>
    container(own, { lifecycle: execHook(`touch /witness/${own}.in; ${awaitSignal(`${other}.in`)}`) });
  await box.start(
    pod('web', [paired('manager', 'proxy'), paired('proxy', 'manager')], { terminationGracePeriodSeconds: 600 }),
  );
  const contradiction = box.request('web', ['manager'], { strategy: { stopTogether: true, orderedRecreate: true } });
  expect((await refusalOf(contradiction)).message).toContain('set only one');

  const { verdict, states } = await box.restart('web', ['manager', 'proxy'], { strategy: { stopTogether: true } });
  expect([verdict.reason, ...states.map(({ hook }) => hook.outcome)]).toEqual(['Recreated', 'Succeeded', 'Succeeded']);
  for (const name of ['manager', 'proxy']) {
    await box.saw(name, 'start', { nth: 2 });
    expect(box.story(name)).toEqual(['start', 'hook', 'hook-end', 'term', 'exit', 'start']);
  }
});
