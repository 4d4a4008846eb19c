import { setTimeout as sleep } from 'node:timers/promises';
import { BACK_OFF_STEPS } from '../../src/domain/back-off.ts';
import { CONFIG_MAPS } from '../../src/kube/resources.ts';
import { kubectl } from '../../test/support/cluster.ts';
import { call, SERVES_HTTP, startService, underLoad } from '../../test/support/load.ts';
import { container, pod } from '../../test/support/pods.ts';
import { readyPods, startWorkload } from '../../test/support/workloads.ts';
import { range, seconds, whole } from '../numbers.ts';
import { REAL_NODES } from '../operator.ts';
import { onStage } from './stage.ts';

export function measureBackOff({ scale: { restartsInARow }, report }) {
  return onStage(async (stage) => {
    /** The time of each restart in the row, on whichever node took longer. */
    async function series(restart) {
      const pods = await stage.startPods(REAL_NODES.length);
      const onEach = await Promise.all(pods.map((pod) => inARow(restartsInARow, () => restart(pod))));
      return range(restartsInARow).map((index) => Math.max(...onEach.map((times) => times[index])));
    }
    const [skipping, waiting, bare] = await Promise.all([
      series((pod) => stage.request(pod, { strategy: { skipBackOff: true } })),
      series((pod) => stage.request(pod)),
      series((pod) => stage.bareStop(pod)),
    ]);

    const nominalMs = BACK_OFF_STEPS[restartsInARow - 2] * 1000;
    report.add({
      measure: `Restart ${restartsInARow} in a row, with \`skipBackOff\``,
      result: describe(skipping),
      floor: describe(bare),
      target: '4 s or less',
      isMet: skipping.at(-1) <= 4000,
    });
    report.add({
      measure: 'The same without it',
      result: describe(waiting),
      floor: describe(bare),
      target: `within 2 s of the nominal ${nominalMs / 1000} s`,
      isMet: Math.abs(waiting.at(-1) - nominalMs) <= 2000,
    });
  });
}

async function inARow(count, restart) {
  const times = [];
  while (times.length < count) {
    const { startMs, doneMs } = await restart();
    times.push(doneMs - startMs);
  }
  return times;
}

const describe = (times) => `${seconds(times.at(-1))} (before it: ${times.slice(0, -1).map(seconds).join(', ')})`;

/** Any gap under ten minutes meets the same back-off. One of 30 s would be slowed down as a restart loop. */
const EDIT_GAP_MS = 45_000;
const DOWN_TARGET_MS = 4000;

/** One replica whose ConfigMap is edited again and again. The three ways mostly wait, so they run side by side. */
export async function measureEdits({ scale: { edits }, report }) {
  const ways = [
    { command: '`kubectl crr auto`', about: 'a CPU request', resources: { requests: { cpu: '10m' } } },
    { command: '`kubectl crr auto`', about: 'no requests' },
    { command: '`kubectl rollout restart` after each edit', about: 'no requests', replaces: true },
  ];
  const results = await Promise.all(ways.map((way) => onStage(({ box }) => editInARow(box, edits, way))));
  for (const [index, { command, about }] of ways.entries()) {
    const { downMs, gapMs, failed, asked } = results[index];
    report.addComparison(`${edits} edits of one replica's ConfigMap`, {
      Command: command,
      'The Pod has': about,
      'No container runs': downMs.map(seconds).join(', '),
      'Longest gap in answers': gapMs.map(seconds).join(', '),
      'Failed requests': `${whole(failed)} of ${whole(asked)}`,
    });
  }
  const longestMs = Math.max(...results.filter((_, index) => !ways[index].replaces).flatMap(({ downMs }) => downMs));
  report.add({
    measure: `One replica's longest time down, in ${edits} edits that an automation follows`,
    result: seconds(longestMs),
    target: '4 s or less',
    isMet: longestMs <= DOWN_TARGET_MS,
  });
}

async function editInARow(box, edits, { resources, replaces }) {
  await box.create(CONFIG_MAPS, { metadata: { name: 'conf' }, data: { EDIT: '0' } });
  const app = container('app', {
    ...SERVES_HTTP,
    onStart: `say read $EDIT; ${SERVES_HTTP.onStart}`,
    envFrom: [{ configMapRef: { name: 'conf' } }],
    resources,
  });
  await startWorkload(box, 'Deployment', pod('web', [app]), 1);
  const clusterIP = await startService(box, 1);
  if (!replaces) await kubectl(['crr', 'auto', 'deploy/web', '--on-config-change', '-n', box.namespace]);

  const result = { downMs: [], gapMs: [], failed: 0, asked: 0 };
  for (const edit of range(edits).map((index) => index + 1)) {
    const answeredMs = [performance.now()];
    const ask = (host) => call(host).then(() => answeredMs.push(performance.now()));
    async function work() {
      const gap = sleep(EDIT_GAP_MS);
      await box.patch(CONFIG_MAPS, 'conf', { data: { EDIT: String(edit) } });
      if (replaces) await box.kubectl(['rollout', 'restart', 'deploy/web']);
      const startedAt = await box.saw('app', `read ${edit}`);
      // A Pod that is replaced gets its signal only after its successor has started.
      result.downMs.push(Math.max(0, startedAt - (await box.saw('app', 'term', { nth: edit }))) * 1000);
      await Promise.all([gap, readyPods(box, 1)]);
      answeredMs.push(performance.now());
    }
    const { answers, errors } = await underLoad(clusterIP, work, ask, { overlaps: true });
    result.gapMs.push(Math.max(...answeredMs.slice(1).map((atMs, index) => atMs - answeredMs[index])));
    result.failed += errors.length;
    result.asked += answers.length + errors.length;
  }
  return result;
}
