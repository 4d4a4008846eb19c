import { copyFileSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { containerStatusOf, isReady } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { crr, grant, launch, relay } from '../support/cli.ts';
import { until } from '../support/cluster.ts';
import { container, execHook, pod } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

/** Its hook lasts until the test signals `go`. */
const held = (name) => container(name, { lifecycle: execHook(awaitSignal('go')) });
const LONG_GRACE = { terminationGracePeriodSeconds: 200 };
const stops = (box, name) => box.story(name).filter((text) => text === 'term').length;

async function deploy(box, containers, options) {
  const labels = { app: 'web' };
  const template = box.withWitness(pod(undefined, containers, { labels, ...options }));
  const spec = { replicas: 2, selector: { matchLabels: labels }, template };
  await box.create(workloadResource('Deployment'), { metadata: { name: 'web' }, spec });
  for (const { name } of containers) await box.saw(name, 'start', { nth: 2 });
  await until('ready Pods', async () => (await box.list(PODS)).filter(isReady).length === 2);
}

scenario('exits 0 after a restart, which history then tells of; a copy of the one file is enough', async (box) => {
  await box.start(pod('web', [container('app'), held('proxy')], { gated: true, ...LONG_GRACE }));
  copyFileSync('dist/kubectl-crr', `${box.dir}/kubectl-crr`);
  const words = [
    'restart',
    'web',
    '-c',
    'proxy',
    '--drain=2',
    '--min-started=0',
    '--reason',
    'new \x1b[2Jkeys',
    '-ojson',
  ];
  const plugin = launch(box, words, { env: { PATH: `${box.dir}:${process.env.PATH}` } });
  await plugin.says(/pod\/web +draining[^]*proxy +running preStop hook/);
  box.signal('go');
  const { code, stdout, stderr } = await plugin.ended;

  expect(code).toBe(0);
  expect(succeededConditionOf(JSON.parse(stdout)).status).toBe('True');
  expect(stderr).toMatch(/proxy +ready\n[^]*Succeeded: /);
  expect([stops(box, 'app'), stops(box, 'proxy')]).toEqual([0, 1]);
  expect((await crr(box, 'history web')).stdout).toMatch(
    /crr\/web-\w+ +pod\/web +proxy +Succeeded +\w+ +\S*admin +new keys\n$/,
  );
});

scenario("exits 1 with a crashed replacement's exit code and log, and spares the next Pod", async (box) => {
  const onStart = String.raw`[ $n = 1 ] || { printf '\033]0;title\007no such key\n'; exit 7; }`;
  await deploy(box, [container('app', { onStart })]);
  const { code, stdout, stderr } = await crr(box, 'restart deployments.apps/web');

  expect(code).toBe(1);
  expect(stderr).toMatch(
    /^Failed \(ReplacementFailed\): [^]*\(exit code 7\):\n {2}\| no such key\nNext: .*kubectl logs web-/m,
  );
  expect(stdout + stderr).not.toContain('\x1b');
  expect(stops(box, 'app')).toBe(1);
});

scenario('exits 3 at --timeout and at Ctrl-C, and the restart goes on', async (box) => {
  await box.start(pod('web', [held('app')], LONG_GRACE));
  const timedOut = await crr(box, 'restart web --drain 0 --min-started 0 --timeout 1 -o name');
  expect(timedOut.code).toBe(3);
  expect(timedOut.stderr).toMatch(
    /^crr\/web-\w+ created[^]*\nStopped waiting after 1s.*\n.*kubectl crr wait crr\/web-/,
  );
  const name = timedOut.stdout.trim();

  const interrupted = launch(box, `wait ${name}`);
  await interrupted.says(/running preStop hook/);
  interrupted.child.kill('SIGINT');
  expect((await interrupted.ended).code).toBe(3);

  box.signal('go');
  expect((await box.settled({ metadata: { name: name.split('/')[1] } })).verdict.status).toBe('True');
  expect((await crr(box, `status ${name}`)).code).toBe(0);
});

scenario('names the request ahead, and exits 1 when its own is deleted', async (box) => {
  await box.start(pod('web', [held('app')], LONG_GRACE));
  await box.request('web', ['app'], { name: 'ahead' });
  await box.saw('app', 'hook');
  const plugin = launch(box, 'restart web');
  const [, name] = await plugin.says(/crr\/(\S+) created[^]*queued: .*ahead/);
  await box.delete(REQUESTS, name);
  expect(await plugin.ended).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/was deleted[^]*stopped nothing/),
  });
  box.signal('go');
});

scenario('learns the verdict of a request that ended and expired while the connection was down', async (box) => {
  await box.start(pod('web', [held('app')], LONG_GRACE));
  const link = await relay(box);
  const plugin = launch(box, `restart web --min-started 0 --ttl 0 --kubeconfig ${link.kubeconfig}`);
  await plugin.says(/running preStop hook/);
  link.cut();
  await plugin.says(/Lost sight/);
  box.signal('go');
  await until('the request to expire', async () => (await box.list(REQUESTS)).length === 0);
  link.mend();
  const { code } = await plugin.ended;
  link.close();
  expect(code).toBe(0);
});

scenario('works for a user who may not watch, and doctor tells them what they lack', async (box) => {
  await box.start(pod('web', [container('app')]));
  await grant(box, 'dev', [
    [['get'], PODS],
    [['create', 'get'], REQUESTS],
  ]);
  expect((await crr(box, 'restart web --min-started 0 --as dev')).code).toBe(0);
  const { code, stdout } = await crr(box, 'doctor web --as dev');
  expect(stdout).toMatch(/^ok +webhook +it answers\nok +controller.*\nskip +daemons/m);
  expect(stdout).toMatch(/^warn +your rights +you may not see or save logs.*\n +→ .*get on pods\/log$/m);
  expect(stdout).toMatch(/^ok +drain +a restart does not drain the Pod by default$/m);
  expect(code).toBe(0);
});

scenario('saves the logs before --skip-back-off removes them', async (box) => {
  await box.start(pod('web', [container('app', { onStart: 'echo instance $n' })]));
  await box.restart('web', ['app']);
  await until('the second log', async () => (await box.kubectl(['logs', 'web'])).includes('instance 2'));
  const { code, stdout } = await crr(box, `restart web --skip-back-off --min-started 0 --log-dir ${box.dir}/logs`);

  expect(code).toBe(0);
  const [, directory] = /^Saved 2 logs .* in (.*)$/m.exec(stdout);
  expect(readdirSync(directory).map((file) => [file, readFileSync(`${directory}/${file}`, 'utf8')])).toEqual([
    ['web_app.log', expect.stringContaining('instance 2')],
    ['web_app_previous.log', expect.stringContaining('instance 1')],
  ]);
  expect(statSync(directory).mode & 0o077).toBe(0);
  expect(containerStatusOf(await box.get(PODS, 'web'), 'app').restartCount).toBe(2);
});

scenario('a rollout is paused, resumed and followed to its end', async (box) => {
  await deploy(box, [held('app')], LONG_GRACE);
  const started = await crr(box, 'restart -l app=web --min-started 0 --no-wait -o name');
  expect(started.code).toBe(0);
  const reference = started.stdout.trim();
  const plugin = launch(box, `wait ${reference}`);
  await plugin.says(/web-\S+ +running preStop hook/);

  expect((await crr(box, `pause ${reference}`)).code).toBe(0);
  box.signal('go');
  await plugin.says(/paused: 1 of 2 Pods restarted/);
  await plugin.says(/Resume it: kubectl crr resume crro\//);
  expect(stops(box, 'app')).toBe(1);
  expect((await crr(box, `resume ${reference}`)).code).toBe(0);
  expect(await plugin.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('Succeeded: 2 of 2 Pods') });
  expect((await crr(box, 'history deploy/web')).stdout).toMatch(
    /^WHEN.*\n.* crro\/\S+ +-l app=web +app +Succeeded .*\n$/,
  );
});
