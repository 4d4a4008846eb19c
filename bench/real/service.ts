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
const ROLLOUT_TARGET_MS = 100_000;
const INIT_SECONDS = 10;
const ONE_AT_A_TIME = { maxSurge: 0, maxUnavailable: 1 };

const PODS_WITH = {
  nothing: { about: 'plain' },
  sleep: { about: `preStop sleep of ${DEFAULT_DRAIN_SECONDS} s`, sleeps: true },
  init: { about: `that sleep, and an init container of ${INIT_SECONDS} s`, sleeps: true, isSlow: true },
};

function template(name, { sleeps = false, isSlow = false } = {}) {
  const volumeMounts = [{ name: 'data', mountPath: '/data' }];
  // A start that finds the file has the volume of an earlier one.
  const onStart = `[ ! -e /data/seen ] || say kept; touch /data/seen; ${SERVES_HTTP.onStart}`;
  // This is how a Pod that is replaced gets the drain that the gate gives ours.
  const lifecycle = sleeps ? { preStop: { sleep: { seconds: DEFAULT_DRAIN_SECONDS } } } : undefined;
  return pod(name, [container('app', { ...SERVES_HTTP, onStart, volumeMounts, lifecycle }), container('other')], {
    gated: true,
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
  await measureOnePod(scale, report);
  const measure = (command, restart, pods) => measureWorkload({ scale, report, command, restart, pods });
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

function measureOnePod({ singlePods }, report) {
  return onStage(async ({ box }) => {
    const names = range(singlePods).map((index) => `pod-${index}`);
    await Promise.all(names.map((name) => box.start(template(name))));
    const pods = await Watcher.start(PODS, box.namespace);
    const outMs = await Promise.all(
      names.map(async (name, index) => {
        // They mostly wait, so they overlap. The odd step keeps them out of time with the kubelet's 1 s poll.
        await sleep(index * 2300);
        const out = pods.when(name, (one) => !isReady(one));
        const back = out.then(() => pods.when(name, isReady));
        const [outAtMs, backAtMs] = await Promise.all([out, back, restartInPlace(box, name)]);
        return backAtMs - outAtMs;
      }),
    ).finally(() => pods.stop());
    report.add({
      measure: `A probed Pod's time out of service, with the plugin's defaults, median of ${singlePods}`,
      result: `${seconds(median(outMs))} (${seconds(Math.min(...outMs))} to ${seconds(Math.max(...outMs))})`,
      target: `its ${DEFAULT_DRAIN_SECONDS} s drain and 3.5 s more`,
      isMet: median(outMs) <= DEFAULT_DRAIN_SECONDS * 1000 + SPARE_MS,
    });
  });
}

function measureWorkload({ scale: { servicePods }, report, command, restart, pods }) {
  return onStage(async ({ box }) => {
    const before = await startWorkload(box, 'Deployment', template('web', pods), servicePods);
    const clusterIP = await startService(box, servicePods);
    let wallMs;
    const work = async () => {
      const startMs = performance.now();
      await restart(box);
      wallMs = performance.now() - startMs;
    };
    const { answers, errors } = await underLoad(clusterIP, work, undefined, { overlaps: true });
    const after = await readyPods(box, servicePods);
    const kept = (traitOf) => after.filter((one) => before.map(traitOf).includes(traitOf(one))).length;
    report.addComparison({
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
