import { POLICIES } from '../../src/api/resources.ts';
import { resource } from '../../src/kube/resources.ts';
import { kube } from '../../test/support/cluster.ts';
import { onlyIn, untilRefused } from '../../test/support/users.ts';
import { median, ms, percentile, range, times, whole } from '../numbers.ts';
import { interleaved, onStage } from './stage.ts';

const CONFIG_MAPS = resource('v1', 'ConfigMap', 'configmaps');
const POLICY_CHANGES = 20;

const timed = (call) => async () => {
  const startMs = performance.now();
  await call();
  return performance.now() - startMs;
};

const describe = (samples) => `${ms(median(samples))} / ${ms(percentile(samples, 99))}`;

async function policyLagMs(stage, pod, suffix) {
  const metadata = { name: `${stage.box.namespace}-${suffix}` };
  const spec = { namespaceSelector: onlyIn(stage.box), rules: { requireReason: true } };
  return timed(async () => {
    await kube.create(POLICIES, { metadata, spec });
    await untilRefused(() => stage.dryRun(pod), metadata.name);
  })().finally(() => kube.delete(POLICIES, metadata));
}

export function measureAdmission({ scale: { dryRuns }, report }) {
  return onStage(async (stage) => {
    const [pod] = await stage.startPods(1);
    const request = timed(() => stage.dryRun(pod));
    const plain = timed(() => stage.box.create(CONFIG_MAPS, { metadata: { name: 'floor' } }, { dryRun: true }));
    const warmUps = dryRuns / 10;
    const pairs = [];
    for (const turn of range(warmUps + dryRuns)) pairs.push(await interleaved(turn, request, plain));

    const ours = pairs.slice(warmUps).map((pair) => pair.ours);
    const floor = pairs.slice(warmUps).map((pair) => pair.floor);
    const ratio = median(ours) / median(floor);
    report.add({
      measure: `Dry-run create through the API server, p50 / p99 of ${whole(dryRuns)}`,
      result: `${describe(ours)} (p50 ${times(ratio)})`,
      floor: describe(floor),
    });

    const lags = [];
    for (const turn of range(POLICY_CHANGES)) lags.push(await policyLagMs(stage, pod, `turn-${turn}`));
    report.add({
      measure: `From a new policy until it is in force, slowest of ${POLICY_CHANGES}`,
      result: ms(Math.max(...lags)),
      target: '1 s or less',
      isMet: Math.max(...lags) <= 1000,
    });
  });
}
