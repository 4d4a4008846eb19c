// Containers whose stop may be their last. Only a forced request stops them.
import { expect } from '@jest/globals';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { crr } from '../support/cli.ts';
import { refusalOf } from '../support/cluster.ts';
import { container, pod, sidecar } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { createRollout, finished, readyPods, stoppedPods } from '../support/workloads.ts';

const JOBS = resource('batch/v1', 'Job', 'jobs');
const labels = { app: 'web' };
const selector = { matchLabels: labels };
const FORCE = 'spec.strategy.forceRecreate';

async function startJob(box, options?) {
  const { spec } = box.withWitness(pod('work', [container('app')], { restartPolicy: 'OnFailure', ...options }));
  await box.create(JOBS, { metadata: { name: 'work' }, spec: { template: { metadata: { labels }, spec } } });
  return (await readyPods(box, 1))[0].metadata.name;
}

scenario("a Job's container is stopped only by force and a yes, and its native sidecar by anybody", async (box) => {
  const name = await startJob(box, { initContainers: [sidecar('mesh')] });
  const cause = /app belongs to a Job, and a clean exit on SIGTERM completes the Job/;
  for (const attempt of [() => box.request(name, ['mesh', 'app']), () => createRollout(box, { selector })]) {
    const { message } = await refusalOf(attempt());
    expect([message, message]).toEqual([expect.stringMatching(cause), expect.stringContaining(FORCE)]);
  }
  const [plain, dryRun, hurried] = await Promise.all(
    ['', '--dry-run=server', '--now'].map((flag) => crr(box, `restart ${name} -c app ${flag}`.trim())),
  );
  expect(plain).toMatchObject({ code: 2, stderr: expect.stringContaining('--force-recreate') });
  expect(dryRun).toMatchObject({ code: 2, stdout: expect.stringMatching(cause) });
  expect(hurried).toMatchObject({ code: 2, stderr: expect.stringMatching(/completes the Job[^]*Add --yes/) });
  expect([await box.list(REQUESTS), await box.list(ROLLOUTS)]).toEqual([[], []]);

  expect((await box.restart(name, ['mesh'])).verdict.reason).toBe('Recreated');
  expect(box.story('app')).toEqual(['start']);

  expect(await crr(box, `restart ${name} -c app --force-recreate --yes`)).toMatchObject({ code: 1 });
  expect(box.story('app')).toEqual(['start', 'term', 'exit']);
});

scenario("a rollout skips a Job's Pod among ordinary ones, even if it is too large for the cache", async (box) => {
  const large = Array.from({ length: 300 }, (_, index) => ({
    name: `V${index}`,
    valueFrom: { configMapKeyRef: { name: 'absent', key: `key-${index}`, optional: true } },
  }));
  const name = await startJob(box, { containers: [container('app', { env: large })] });
  await box.start(pod('web', [container('app')], { labels }));
  const warnings = [];
  await createRollout(box, { selector, onWarning: (text) => warnings.push(text) });
  expect(warnings).toEqual([expect.stringContaining(`will skip container app in Pods such as ${name}`)]);
  expect(await finished(box)).toMatchObject({ succeeded: 1, skipped: 1, verdict: { reason: 'Recreated' } });
  expect(stoppedPods(box)).toEqual(['web']);
});

scenario('a container that is crash-looping under OnFailure is refused as well', async (box) => {
  await box.createPod(pod('web', [container('app', { onStart: 'exit 1' })], { restartPolicy: 'OnFailure' }));
  await box.until(PODS, 'web', 'crashed', ({ status }) => status.containerStatuses?.[0].restartCount > 0);
  expect((await refusalOf(box.request('web', ['app']))).message).toContain('stays stopped if it exits with code 0');
});
