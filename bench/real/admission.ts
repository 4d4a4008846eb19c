import { resource } from '../../src/api/resources.ts';
import { median, ms, percentile, range, whole } from '../numbers.ts';
import { interleaved, onStage } from './stage.ts';

const CONFIG_MAPS = resource('v1', 'ConfigMap', 'configmaps');

const timed = (call) => async () => {
  const startMs = performance.now();
  await call();
  return performance.now() - startMs;
};

const describe = (times) => `${ms(median(times))} / ${ms(percentile(times, 99))}`;

export function measureAdmission({ scale: { dryRuns }, report }) {
  return onStage(async (stage) => {
    const [pod] = await stage.startPods(1);
    const request = timed(() => stage.dryRun(pod));
    const plain = timed(() => stage.box.create(CONFIG_MAPS, { metadata: { name: 'floor' } }, { dryRun: true }));
    const warmUps = dryRuns / 10;
    const pairs = [];
    for (const turn of range(warmUps + dryRuns)) pairs.push(await interleaved(turn, request, plain));

    const ours = pairs.slice(warmUps).map((pair) => pair.ours);
    report.add({
      measure: `Dry-run create through the API server, p50 / p99 of ${whole(dryRuns)}`,
      result: describe(ours),
      floor: describe(pairs.slice(warmUps).map((pair) => pair.floor)),
      target: 'p99 25 ms or less',
      isMet: percentile(ours, 99) <= 25,
    });
  });
}
