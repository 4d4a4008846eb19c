import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { containerStatusOf, isFinished } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { BUSYBOX, KUBERNETES_MINOR, refusalOf } from '../support/cluster.ts';
import { container, execHook, pod, sidecar } from '../support/pods.ts';
import { expectRefusals, warningsOf } from '../support/requests.ts';
import { REQUESTS_V1ALPHA1 } from '../support/sandbox.ts';
import { scenario, scenarioIf } from '../support/scenario.ts';

scenario('neither a refusal nor a dry run stops anything', async (box) => {
  await box.start(pod('web', [container('app', { lifecycle: execHook() })], { initContainers: [sidecar('mesh')] }));
  await box.request('web', ['app', 'mesh'], { dryRun: true });
  await expectRefusals(box, [
    ['web', ['app', 'app'], {}, /is repeated/],
    ['web', [{ name: 'mesh', preStop: { exec: { command: ['id'] } } }], {}, /preStop: it differs/],
  ]);
  expect([box.story('app'), box.story('mesh')]).toEqual([['start'], ['start']]);
});

scenario('Pods that cannot have a container restarted are refused', async (box) => {
  const waitsForEver = [{ name: 'setup', image: BUSYBOX, command: ['sleep', '3600'] }];
  await Promise.all([
    box.start(pod('never', [container('app')], { restartPolicy: 'Never' })),
    box.start(pod('leaving', [container('app', { ignoresTerm: true })], { terminationGracePeriodSeconds: 300 })),
    box.createPod(pod('unscheduled', [container('app')], { nodeSelector: { no: 'such-node' } })),
    box.createPod(pod('initialising', [container('app')], { nodeName: 'node1', initContainers: waitsForEver })),
    box.createPod(pod('finished', [container('app', { onStart: 'exit 0' })], { restartPolicy: 'OnFailure' })),
  ]);
  await box.delete(PODS, 'leaving');
  await box.until(PODS, 'finished', 'finished', isFinished);

  await expectRefusals(box, [
    ['never', ['app'], {}, /app has restartPolicy Never, so the kubelet would not start it again/],
    ['never', ['app'], { strategy: { forceRecreate: true } }, /restartPolicy Never/],
    ['leaving', ['app'], {}, /Pod leaving is being deleted/],
    ['unscheduled', ['app'], {}, /Pod unscheduled is not scheduled/],
    ['initialising', ['app'], {}, /app has no container ID.*forceRecreate/],
    ['finished', ['app'], {}, /Pod finished has finished \(Succeeded\)/],
  ]);
  expect(box.story('app', 'never')).toEqual(['start']);
  expect(containerStatusOf(await box.get(PODS, 'never'), 'app').state.running).toBeDefined();
});

scenario('the spec cannot be edited, in either version', async (box) => {
  await box.start(pod('web', [container('app'), container('other'), container('spared')]));
  const done = await box.restart('web', ['app', 'other'], { name: 'first' });
  const [first, second] = done.spec.containers;
  const edits = [
    { podName: 'other' },
    { containers: [{ name: 'spared' }] },
    { containers: [second, first] },
    { containers: [{ ...first, preStop: { exec: { command: ['id'] } } }, second] },
    { strategy: { forceRecreate: true } },
    { ttlSecondsAfterFinished: 5 },
  ];
  for (const kind of [REQUESTS, REQUESTS_V1ALPHA1]) {
    for (const spec of edits)
      expect((await refusalOf(box.patch(kind, 'first', { spec }))).message).toMatch(/spec is immutable/);
  }
  expect((await box.patch(REQUESTS, 'first', { metadata: { labels: { team: 'a' } } })).spec).toEqual(done.spec);
  expect(box.story('spared')).toEqual(['start']);
});

scenario('what kubectl-kruise sends is accepted, and a forged requester is not believed', async (box) => {
  const { spec } = await box.start(
    pod('web', [
      container('app', { lifecycle: execHook(), ports: [{ name: 'http', containerPort: 80 }] }),
      container('sleeper', { lifecycle: { preStop: { sleep: { seconds: 1 } } } }),
    ]),
  );
  const containers = [
    { name: 'app', ports: spec.containers[0].ports, preStop: spec.containers[0].lifecycle.preStop },
    // Its types have no sleep hook.
    { name: 'sleeper', preStop: {} },
  ];
  const metadata = { creationTimestamp: null, annotations: { 'crr-operator.dev/requested-by': 'someone-else' } };
  const done = await box.restart('web', containers, { metadata, strategy: { failurePolicy: '' } });

  expect(done.metadata.annotations['crr-operator.dev/requested-by']).toBe('admin');
  expect(done.spec.strategy).toMatchObject({ failurePolicy: 'Fail', terminationGracePeriodSeconds: 30 });
  expect(done.states.map(({ phase, hook }) => [phase, hook.outcome])).toEqual([
    ['Succeeded', 'Succeeded'],
    ['Succeeded', 'Succeeded'],
  ]);
  expect(box.story('app').slice(0, 4)).toEqual(['start', 'hook', 'hook-end', 'term']);
});

scenario('doubtful requests are admitted with a warning', async (box) => {
  await Promise.all([
    box.start(pod('web', [container('app')])),
    box.start(pod('job', [container('app')], { restartPolicy: 'OnFailure' })),
  ]);
  expect(await warningsOf(box, 'web', ['app'])).toEqual([]);
  expect(await warningsOf(box, 'job', ['app'], { strategy: { skipBackOff: true, forceRecreate: true } })).toEqual([
    expect.stringMatching(/restartPolicy OnFailure, so it stays stopped if it exits with code 0/),
    expect.stringMatching(/skipBackOff does nothing/),
  ]);

  await box.restart('web', ['app']);
  expect(
    await warningsOf(box, 'web', ['app'], { activeDeadlineSeconds: 12, strategy: { minStartedSeconds: 5 } }),
  ).toEqual([
    expect.stringMatching(/back-off may keep it down for about 10 s; spec\.strategy\.skipBackOff/),
    expect.stringMatching(/activeDeadlineSeconds is 12, but .* take 15 s/),
  ]);
  expect(await warningsOf(box, 'web', ['app'], { strategy: { skipBackOff: true } })).toEqual([]);
});

scenarioIf(KUBERNETES_MINOR >= 34, "a container's own restart policy and rules decide", async (box) => {
  const on42 = {
    restartPolicy: 'Never',
    restartPolicyRules: [{ action: 'Restart', exitCodes: { operator: 'In', values: [42] } }],
  };
  await box.start(
    pod('web', [
      container('never', { restartPolicy: 'Never' }),
      container('returns', { ...on42, onTerm: 'exit 42' }),
      container('stays', on42),
    ]),
  );
  await expectRefusals(box, [
    ['web', ['never'], {}, /never has restartPolicy Never/],
    ['web', ['stays'], {}, /stays stopped if it exits with code 0/],
  ]);
  const strategy = { failurePolicy: 'Ignore', forceRecreate: true };
  expect(await warningsOf(box, 'web', ['stays'], { strategy })).toEqual([
    expect.stringMatching(/restartPolicy Never with restartPolicyRules/),
  ]);

  const { states } = await box.restart('web', ['returns', 'stays'], { strategy });
  await box.saw('returns', 'start', { nth: 2 });
  expect(states).toMatchObject([
    { phase: 'Succeeded', exitCode: 42 },
    { phase: 'Failed', reason: 'NotRestarted' },
  ]);
  expect(box.story('stays')).toEqual(['start', 'term', 'exit']);
});
