import { readdirSync, readFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { containerStatusOf } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { hack, until } from '../support/cluster.ts';
import { onNode } from '../support/cri-relay.ts';
import { container, pod, sidecar } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';

const SKIP = { strategy: { skipBackOff: true } };
const statusOf = async (box, name) => containerStatusOf(await box.get(PODS, 'web'), name);
const wereRecordsRemoved = ({ status }) => status.stopReports.some(({ recordsRemoved }) => recordsRemoved);

/** Restarts `times` in a row, each time once the replacement listens for SIGTERM. */
async function restartRepeatedly(box, names, times, options) {
  const done = [];
  for (let nth = 2; nth <= times + 1; nth++) {
    done.push(await box.restart('web', names, options));
    for (const name of names) await box.saw(name, 'start', { nth });
  }
  return done;
}

async function recordsOf({ metadata, spec }, name) {
  const filter = `labels."io.kubernetes.pod.uid"==${metadata.uid},labels."io.kubernetes.container.name"==${name}`;
  return (await hack('node', spec.nodeName.at(-1), 'ctr', '-n', 'k8s.io', 'containers', 'list', '-q', filter))
    .split('\n')
    .filter(Boolean);
}

scenario('after skipBackOff the kubelet deletes all but the last two log files, and goes on counting', async (box) => {
  const { metadata, spec } = await box.start(pod('web', [container('app', { onStart: 'echo instance $n' })]));
  const folder = onNode(spec.nodeName, `/var/log/pods/${box.namespace}_web_${metadata.uid}/app`);
  const restart = async (nth) => {
    const { status } = await box.restart('web', ['app'], SKIP);
    await box.saw('app', 'start', { nth: nth + 1 });
    expect(status.containerStatusSnapshot[0].restartCount).toBe(nth);
  };
  for (const nth of [1, 2, 3, 4]) await restart(nth);

  // The kubelet collects garbage once a minute, and the test cluster's spares records for their first minute.
  await until('old log files to go', () => readdirSync(folder).length <= 2, { timeoutMs: 180_000, everyMs: 1000 });
  expect(readdirSync(folder).sort()).toEqual(['3.log', '4.log']);
  expect(readFileSync(`${folder}/3.log`, 'utf8')).toContain('instance 4');
  await restart(5);
  expect((await box.get(PODS, 'web')).status.containerStatuses.map(({ name }) => name)).toEqual(['app']);

  // The records that stand for the log files must not hold up the Pod's deletion.
  await box.delete(PODS, 'web');
  await until('the Pod to go', async () => !(await box.get(PODS, 'web')));
});

scenario('the back-off is shown, is no failure, and the kubelet is nudged only once it is over', async (box) => {
  await box.start(pod('web', [container('app')]));
  await restartRepeatedly(box, ['app'], 2);
  const created = await box.request('web', ['app']);
  const held = await box.until(
    REQUESTS,
    created.metadata.name,
    'in back-off',
    (request) => succeededConditionOf(request)?.reason === 'BackOff',
  );
  const [{ stopTime, backOffUntil, detail }] = held.status.containerRecreateStates;
  expect(detail).toMatch(/waits 20 s/);
  expect(Math.round((Date.parse(backOffUntil) - Date.parse(stopTime)) / 1000)).toBe(20);

  const nudges = new Set();
  await box.until(PODS, 'web', 'restarted', (current) => {
    nudges.add(current.metadata.annotations['crr-operator.dev/nudge']);
    return containerStatusOf(current, 'app').restartCount === 3;
  });
  const sinceStop = [...nudges].map((time) => Date.parse(time) - Date.parse(stopTime)).filter((ms) => ms > 0);
  expect(sinceStop.length).toBeGreaterThan(0);
  // The two times are cut to whole milliseconds.
  expect(Math.min(...sinceStop)).toBeGreaterThanOrEqual(19_999);
  expect((await box.settled(created)).verdict.reason).toBe('Recreated');
});

scenario('skipBackOff restarts five times in a row, keeps the count, and runs no init container again', async (box) => {
  const started = await box.start(
    pod('web', [container('app', { onTerm: 'exit 5' })], {
      initContainers: [container('setup', { onStart: 'exit 0' })],
    }),
  );
  // The fifth alone would be held back for 80 s.
  const done = await restartRepeatedly(box, ['app'], 5, { ...SKIP, activeDeadlineSeconds: 60 });

  expect(done.map(({ verdict, states }) => [verdict.reason, states[0].exitCode])).toEqual(
    Array.from({ length: 5 }, () => ['Recreated', 5]),
  );
  expect(done.map(({ status }) => status.containerStatusSnapshot[0].restartCount)).toEqual([1, 2, 3, 4, 5]);
  // The first stop meets no back-off, so its logs are kept.
  expect(done.map(wereRecordsRemoved)).toEqual([false, true, true, true, true]);
  expect(box.story('setup')).toEqual(['start']);
  expect(box.story('app').filter((text) => text === 'term')).toHaveLength(5);
  expect([(await recordsOf(started, 'app')).length, (await recordsOf(started, 'setup')).length]).toEqual([1, 1]);
});

scenario("skipBackOff keeps a neighbour's records, and bypasses the back-off without resetting it", async (box) => {
  await box.start(pod('web', [container('app'), container('neighbour')]));
  await restartRepeatedly(box, ['app', 'neighbour'], 1);
  await box.restart('web', ['app'], SKIP);
  await box.saw('app', 'start', { nth: 3 });
  expect((await statusOf(box, 'neighbour')).lastState.terminated.exitCode).toBe(0);

  await box.restart('web', ['app']);
  expect(
    (await box.saw('app', 'start', { nth: 4 })) - (await box.saw('app', 'exit', { nth: 3 })),
  ).toBeGreaterThanOrEqual(10);
});

scenario('skipBackOff on a sidecar and the only regular container passes through Pending unharmed', async (box) => {
  await box.start(
    pod('web', [container('app')], { initContainers: [container('setup', { onStart: 'exit 0' }), sidecar('mesh')] }),
  );
  const done = await restartRepeatedly(box, ['app', 'mesh'], 3, SKIP);
  expect(done.map(({ verdict }) => verdict.reason)).toEqual(Array(3).fill('Recreated'));
  expect(wereRecordsRemoved(done[2])).toBe(true);
  expect([(await statusOf(box, 'app')).restartCount, (await statusOf(box, 'mesh')).restartCount]).toEqual([3, 3]);
  expect(box.story('setup')).toEqual(['start']);
});

scenario('skipBackOff removes nothing under restartPolicy OnFailure', async (box) => {
  await box.start(pod('web', [container('app', { onTerm: 'exit 1' })], { restartPolicy: 'OnFailure' }));
  const done = await restartRepeatedly(box, ['app'], 2, { strategy: { ...SKIP.strategy, forceRecreate: true } });
  expect(done.map(wereRecordsRemoved)).toEqual([false, false]);
  expect((await statusOf(box, 'app')).lastState.terminated.exitCode).toBe(1);
});
