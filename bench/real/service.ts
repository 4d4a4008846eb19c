// What users feel: how long a Pod is out of service, and what a whole workload's restart costs, beside kubectl's own.
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_DRAIN_SECONDS } from '../../src/api/strategy.ts';
import { containerStatusOf, isReady } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { kubectl } from '../../test/support/cluster.ts';
import { SERVES_HTTP, startService, underLoad } from '../../test/support/load.ts';
import { container, pod } from '../../test/support/pods.ts';
import { readyPods, startWorkload } from '../../test/support/workloads.ts';
import { median, range, seconds, whole } from '../numbers.ts';
import { Watcher } from '../watcher.ts';
import { onStage } from './stage.ts';

const SPARE_MS = 3500;
const HOLD_SPARE_MS = 1000;
const ROLLOUT_TARGET_MS = 100_000;
const INIT_SECONDS = 10;
const ONE_AT_A_TIME = { maxSurge: 0, maxUnavailable: 1 };

const PODS_WITH = {
  nothing: { about: 'plain' },
  sleep: { about: `preStop sleep of ${DEFAULT_DRAIN_SECONDS} s`, sleeps: true },
  init: { about: `that sleep, and an init container of ${INIT_SECONDS} s`, sleeps: true, isSlow: true },
};

function template(name, { sleeps = false, isSlow = false, gated = true, labels } = {}) {
  const volumeMounts = [{ name: 'data', mountPath: '/data' }];
  // A start that finds the file has the volume of an earlier one.
  const onStart = `[ ! -e /data/seen ] || say kept; touch /data/seen; ${SERVES_HTTP.onStart}`;
  // This is how a Pod that is replaced gets the drain that the gate gives ours.
  const lifecycle = sleeps ? { preStop: { sleep: { seconds: DEFAULT_DRAIN_SECONDS } } } : undefined;
  return pod(name, [container('app', { ...SERVES_HTTP, onStart, volumeMounts, lifecycle }), container('other')], {
    gated,
    labels,
    volumes: [{ name: 'data', emptyDir: {} }],
    initContainers: isSlow ? [{ ...container('init'), command: ['sleep', String(INIT_SECONDS)] }] : undefined,
  });
}

const restartInPlace = (box, ...words) => kubectl(['crr', 'restart', ...words, '-c', 'app', '-n', box.namespace]);

const replacing = (rollingUpdate?) => async (box) => {
  if (rollingUpdate)
    await box.kubectl(['patch', 'deploy/web', '-p', JSON.stringify({ spec: { strategy: { rollingUpdate } } })]);
  await box.kubectl(['rollout', 'restart', 'deploy/web']);
  await box.kubectl(['rollout', 'status', 'deploy/web']);
};

export async function measureService({ scale, report }) {
  const job = { report, title: 'Restarting a whole workload', replicas: scale.servicePods };
  const measure = (command, restart, pods) => measureWorkload({ ...job, command, restart, pods });
  const ours =
    (...flags) =>
    (box) =>
      restartInPlace(box, 'deploy/web', ...flags);
  const { wallMs, failures } = await measure('`kubectl crr restart`, one at a time', ours(), PODS_WITH.nothing);
  report.add({
    measure: `A rollout of ${scale.servicePods} probed Pods, one at a time, under load`,
    result: `${seconds(wallMs)}, ${failures} failed requests`,
    target: '100 s or less, and none',
    isMet: wallMs <= ROLLOUT_TARGET_MS && failures === 0,
  });
  await measure('`kubectl crr restart`, three at a time', ours('--max-unavailable', '3'), PODS_WITH.nothing);
  for (const pods of Object.values(PODS_WITH)) {
    await measure('`kubectl rollout restart`, one at a time', replacing(ONE_AT_A_TIME), pods);
    await measure('`kubectl rollout restart`, with its default surge', replacing(), pods);
  }
}

/** Pods as they were before the operator was installed, with no label and no gate. */
export async function measureDrain({ scale, report }) {
  await measureOnePod(scale, report);
  const job = { report, title: 'Restarting a sidecar of Pods without the gate', replicas: scale.sidecarPods };
  const measure = (command, restart, pods) =>
    measureWorkload({ ...job, command, restart, pods: { ...pods, gated: false } });
  const { failures } = await measure(
    '`kubectl crr restart`',
    (box) => restartInPlace(box, 'deploy/web'),
    PODS_WITH.nothing,
  );
  report.add({
    measure: `Failed requests while a sidecar of ${scale.sidecarPods} Pods without the gate is restarted`,
    result: String(failures),
    target: 'none',
    isMet: failures === 0,
  });
  for (const pods of [PODS_WITH.nothing, PODS_WITH.sleep])
    await measure('`kubectl rollout restart`', replacing(), pods);
}

function measureOnePod({ singlePods }, report) {
  return onStage(async ({ box }) => {
    // The two kinds take turns, so that drift favours neither. One more Pod keeps the Service up.
    const subjects = range(2 * singlePods).map((index) => ({ name: `pod-${index}`, gated: index % 2 === 0 }));
    const all = [...subjects, { name: 'spare', gated: false }];
    await Promise.all(all.map(({ name, gated }) => box.start(template(name, { gated, labels: { app: 'web' } }))));
    await startService(box, all.length);
    const pods = await Watcher.start(PODS, box.namespace);
    const results = await Promise.all(
      subjects.map(async ({ name, gated }, index) => {
        // They mostly wait, so they overlap. The odd step keeps them out of time with the kubelet's 1 s poll.
        await sleep(index * 2300);
        const out = pods.when(name, (one) => !isReady(one));
        const back = out.then(() => pods.when(name, isReady));
        const [outAtMs, backAtMs] = await Promise.all([out, back, restartInPlace(box, name)]);
        return { gated, outMs: backAtMs - outAtMs };
      }),
    ).finally(() => pods.stop());
    const [withGate, withHold] = [true, false].map((gated) =>
      results.filter((result) => result.gated === gated).map(({ outMs }) => outMs),
    );
    const describe = (times) =>
      `${seconds(median(times))} (${seconds(Math.min(...times))} to ${seconds(Math.max(...times))})`;
    report.add({
      measure: `A probed Pod's time out of service with the gate, with the plugin's defaults, median of ${singlePods}`,
      result: describe(withGate),
      target: `its ${DEFAULT_DRAIN_SECONDS} s drain and 3.5 s more`,
      isMet: median(withGate) <= DEFAULT_DRAIN_SECONDS * 1000 + SPARE_MS,
    });
    report.add({
      measure: 'The same with the hold, on a Pod without the gate',
      result: describe(withHold),
      target: 'at most 1 s more than with the gate',
      isMet: median(withHold) <= median(withGate) + HOLD_SPARE_MS,
    });
  });
}

function measureWorkload({ replicas, report, title, command, restart, pods }) {
  return onStage(async ({ box }) => {
    const before = await startWorkload(box, 'Deployment', template('web', pods), replicas);
    const clusterIP = await startService(box, replicas);
    let wallMs;
    const work = async () => {
      const startMs = performance.now();
      await restart(box);
      wallMs = performance.now() - startMs;
    };
    const { answers, errors } = await underLoad(clusterIP, work, undefined, { overlaps: true });
    const after = await readyPods(box, replicas);
    const kept = (traitOf) => after.filter((one) => before.map(traitOf).includes(traitOf(one))).length;
    report.addComparison(title, {
      Command: command,
      Pods: pods.about,
      Time: seconds(wallMs),
      'Failed requests': `${errors.length} of ${whole(answers.length + errors.length)}`,
      'Pods kept': kept(({ metadata }) => metadata.uid),
      'emptyDirs kept': box.story('app').filter((text) => text === 'kept').length,
      'Other containers kept': kept((one) => containerStatusOf(one, 'other').containerID),
    });
    return { wallMs, failures: errors.length };
  });
}
