// What the plugin says and asks before a restart that may do harm, and how it hurries.
import { readdirSync, readFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { containerStatusOf } from '../../src/domain/pod.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { crr, crrOnTerminal, grant, launch } from '../support/cli.ts';
import { until } from '../support/cluster.ts';
import { container, execHook, pod } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { mostDownAtOnce, startBudget, startWorkload } from '../support/workloads.ts';

const SERVICES = resource('v1', 'Service', 'services');
const JOBS = resource('batch/v1', 'Job', 'jobs');
const LONG_GRACE = { terminationGracePeriodSeconds: 200 };
const OVERDRAWN = /^Warning: PodDisruptionBudget web allows no disruption now, so this restart overdraws it/m;

/** Three Pods under a budget that lets one go. */
async function threeUnderABudget(box, app) {
  const pods = await startWorkload(box, 'Deployment', pod('web', [app], LONG_GRACE), 3);
  await startBudget(box, 2, 1);
  return pods.map(({ metadata }) => metadata.name);
}

scenario('of three restarts at once under a budget of 1, at least two warn', async (box) => {
  // The hooks keep every restart under way, and every Pod ready, until all three have been created.
  const names = await threeUnderABudget(box, container('app', { lifecycle: execHook(awaitSignal('go')) }));
  const results = await Promise.all(names.map((name) => crr(box, `restart ${name} --no-wait`)));
  box.signal('go');
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(results.filter(({ stderr }) => OVERDRAWN.test(stderr)).length).toBeGreaterThanOrEqual(2);
});

scenario('with --respect-budgets the three go one at a time', async (box) => {
  // Without a probe, a slow shell could say that it has started only after the next Pod's stop.
  const readinessProbe = { exec: { command: ['test', '-e', '/up'] }, periodSeconds: 1, timeoutSeconds: 10 };
  const app = container('app', { onStart: 'touch /up', onTerm: 'sleep 1', readinessProbe });
  const names = await threeUnderABudget(box, app);
  const results = await Promise.all(names.map((name) => crr(box, `restart ${name} --respect-budgets --min-started 0`)));
  for (const result of results) expect(result).toMatchObject({ code: 0, stderr: expect.not.stringMatching(OVERDRAWN) });
  expect(box.story('app').filter((text) => text === 'term')).toHaveLength(3);
  expect(mostDownAtOnce(box)).toBe(1);
});

scenario('a terminal is asked before a budget is overdrawn, and the Service is warned of', async (box) => {
  await box.start(pod('web', [container('app')], { labels: { app: 'web' } }));
  await box.create(SERVICES, { metadata: { name: 'shop' }, spec: { selector: { app: 'web' }, ports: [{ port: 80 }] } });
  await startBudget(box, 1, 0);

  const preflight = await crr(box, 'restart web --dry-run=server');
  expect(preflight.stdout).toMatch(/allowed, with warnings$/m);
  expect(preflight.stdout).toMatch(OVERDRAWN);
  expect(preflight.stdout).toMatch(/^Warning: this is the last ready Pod of Service shop/m);
  expect(preflight.stdout).toMatch(/^web +app +none /m);

  await grant(box, 'dev', [
    [['create', 'get'], REQUESTS],
    [['get'], PODS],
  ]);
  const withoutRights = await crr(box, 'restart web --dry-run=server --as dev');
  expect(withoutRights).toMatchObject({ code: 0, stderr: '', stdout: expect.not.stringContaining('Warning') });

  const declined = await crrOnTerminal(box, 'restart web', '\n');
  expect(declined).toEqual({ code: 2, screen: expect.stringContaining('Overdraw the budget? [y/N]') });
  expect(await box.list(REQUESTS)).toEqual([]);
  expect((await crrOnTerminal(box, 'restart web --min-started 0', 'y\n')).code).toBe(0);
  expect(box.story('app')).toEqual(['start', 'term', 'exit', 'start']);
});

scenario("a terminal is asked before a Job's container is forced, and CI must say --yes", async (box) => {
  // The hook keeps the first restart from completing the Job while the test still needs its Pod.
  const app = container('app', { lifecycle: execHook(awaitSignal('go')) });
  const template = box.withWitness(pod(undefined, [app], { restartPolicy: 'OnFailure', ...LONG_GRACE }));
  await box.create(JOBS, { metadata: { name: 'work' }, spec: { template } });
  const isRunning = (entry) => containerStatusOf(entry, 'app')?.state.running;
  const { metadata } = await until('its Pod', async () => (await box.list(PODS)).find(isRunning));

  const declined = await crrOnTerminal(box, `restart ${metadata.name} --force-recreate`, 'n\n');
  expect(declined).toEqual({ code: 2, screen: expect.stringMatching(/completes the Job[^]*\[y\/N\]/) });
  expect(await box.list(REQUESTS)).toEqual([]);
  const unasked = await crrOnTerminal(box, `restart ${metadata.name} --force-recreate --yes --no-wait`, 'n\n');
  expect(unasked).toEqual({ code: 0, screen: expect.not.stringContaining('[y/N]') });
  const inCi = await crrOnTerminal(box, `restart ${metadata.name} --force-recreate --no-wait`, 'n\n', { CI: 'true' });
  expect(inCi).toEqual({ code: 2, screen: expect.stringContaining('Add --yes') });
  expect(await box.list(REQUESTS)).toHaveLength(1);
  box.signal('go');
});

scenario('--now takes over a stop that counts down to SIGKILL, and one restart serves both', async (box) => {
  await box.start(pod('web', [container('app', { ignoresTerm: true })], { terminationGracePeriodSeconds: 3000 }));
  const patient = launch(box, 'restart web --min-started 0');
  await patient.says(/app +stopping: SIGKILL in (50m|4\dm)/);
  await box.saw('app', 'term');

  const urgent = await crr(box, 'restart web --now --min-started 0');
  expect(urgent).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Succeeded: .*, but .*SIGKILL\.$/m) });
  expect((await patient.ended).code).toBe(0);
  expect(box.story('app').filter((text) => text === 'start')).toHaveLength(2);
});

scenario('--skip-back-off saves the log of a container in CrashLoopBackOff', async (box) => {
  await box.createPod(pod('web', [container('app', { onStart: 'echo instance $n; [ -e /witness/fixed ] || exit 1' })]));
  const isBackingOff = (entry) => containerStatusOf(entry, 'app')?.state.waiting?.reason === 'CrashLoopBackOff';
  await box.until(PODS, 'web', 'in back-off', isBackingOff);
  const { code, stdout } = await crr(box, `restart web --skip-back-off --no-wait --log-dir ${box.dir}/logs`);
  box.signal('fixed');

  expect(code).toBe(0);
  const [, directory] = /^Saved \d logs? .* in (.*)$/m.exec(stdout);
  const logs = readdirSync(directory).map((file) => readFileSync(`${directory}/${file}`, 'utf8'));
  expect(logs).toContainEqual(expect.stringMatching(/instance \d/));
});

scenario('a rollout shows its canary, and the Pods that are still to come', async (box) => {
  await startWorkload(box, 'Deployment', pod('web', [container('app')]), 2);
  const { code, stdout } = await crr(box, 'restart deploy/web --min-started 0 --canary 8');
  expect(stdout).toMatch(/0 of 2 Pods restarted, 1 to come\n[^]*being watched[^]*Succeeded: 2 of 2 Pods/);
  expect(code).toBe(0);
});
