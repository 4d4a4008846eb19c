// The commands that look at restarts and call them off, and completion, through the real kubectl.
import { expect } from '@jest/globals';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { isReady } from '../../src/domain/pod.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { crr, launch } from '../support/cli.ts';
import { kube, kubectl, run, until } from '../support/cluster.ts';
import { container, execHook, pod } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

/** Its hook lasts until the test signals `go`. */
const held = (name) => container(name, { lifecycle: execHook(awaitSignal('go')) });
const GATED = { gated: true, terminationGracePeriodSeconds: 200 };
const stops = (box, name) => box.story(name).filter((text) => text === 'term').length;
const untilReady = (box, total) =>
  until('ready Pods', async () => (await box.list(PODS)).filter(isReady).length === total);
const start = async (box, line) => /crro?\/\S+/.exec((await crr(box, `restart ${line} --no-wait`)).stdout)[0];

async function deploy(box, containers, options) {
  const labels = { app: 'web' };
  const template = box.withWitness(pod(undefined, containers, { labels, ...options }));
  const spec = { replicas: 2, selector: { matchLabels: labels }, template };
  await box.create(workloadResource('Deployment'), { metadata: { name: 'web' }, spec });
  await untilReady(box, 2);
}

/** The candidates for the line's last word. A loaded machine may need more than completion's usual time. */
async function completions(box, line) {
  const words = ['__complete', 'crr', '-n', box.namespace, '--request-timeout=60s', ...line.split(' ')];
  return (await kubectl(words)).trim().split('\n').slice(0, -1);
}

scenario('cancel during the drain stops nothing and opens the gate; a typo cancels nothing', async (box) => {
  await box.start(pod('web', [container('app')], GATED));
  const reference = await start(box, 'web --drain 10m');
  await untilReady(box, 0);
  expect((await crr(box, 'list')).stdout).toMatch(/^NAME .*\ncrr\/web-\w+ +pod\/web +app +\w+ +draining .*\n$/);
  expect((await crr(box, `cancel ${reference} crr/typo`)).code).toBe(2);
  expect(await completions(box, 'cancel ')).toEqual([reference]);

  expect(await crr(box, `cancel ${reference}`)).toMatchObject({
    code: 0,
    stdout: `${reference} cancelled.\n  pod/web: app will not be stopped; the drain ends.\n`,
  });
  await untilReady(box, 1);
  expect(box.story('app')).toEqual(['start']);
});

scenario('cancel lets a rollout finish the stop under way and no other, while list -w tells of it', async (box) => {
  await deploy(box, [held('app'), container('proxy')], GATED);
  const watching = launch(box, 'list -w');
  await watching.says(/^NAME/);
  const reference = await start(box, 'deploy/web -c app,proxy --ordered --drain 0 --min-started 0');
  await box.saw('app', 'hook');
  await watching.says(/^crro\/\S+ +deploy\/web +app,proxy +\w+ +restarting +0 of 2 Pods restarted/m);
  expect((await crr(box, 'list -A')).stdout).toMatch(new RegExp(`^${box.namespace} +${reference} `, 'm'));
  expect(await crr(box, 'status deploy/web')).toMatchObject({ code: 3, stdout: expect.stringContaining(reference) });

  const { code, stdout } = await crr(box, `cancel ${reference}`);
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /with 0 of 2 Pods restarted.\n {2}pod\/web-\S+: proxy will not be stopped; the stop of app has begun and will be finished; the drain ends after that.\n$/,
  );
  await watching.says(/^crro\/.* deleted$/m);
  box.signal('go');
  await box.saw('app', 'start', { nth: 3 });
  await until('the requests to go', async () => (await box.list(REQUESTS)).length === 0);
  await untilReady(box, 2);
  expect([stops(box, 'app'), stops(box, 'proxy'), await box.list(ROLLOUTS)]).toEqual([1, 0, []]);

  watching.child.kill('SIGINT');
  const watched = await watching.ended;
  expect([watched.code, watched.stderr]).toEqual([0, '']);
  expect(watched.stdout).not.toContain('crr/');
});

scenario("a Deployment's Pods are completed, checked and found in the history under its name", async (box) => {
  await deploy(box, [container('app'), container('proxy')]);
  const names = (await box.list(PODS)).map(({ metadata }) => metadata.name);
  const reference = await start(box, `${names[0]} -c proxy --min-started 0`);
  expect(await completions(box, 'restart w')).toEqual(names);
  expect(await completions(box, 'history deployments/')).toEqual(['deployments/web']);
  expect(await completions(box, 'restart deploy web -c app,')).toEqual(['app,proxy']);
  expect(await completions(box, `list --namespace=${box.namespace}`)).toEqual([box.namespace]);
  expect(await completions(box, 'wait ')).toEqual([reference]);
  expect((await crr(box, `wait ${reference}`)).code).toBe(0);

  expect((await crr(box, `cancel ${reference}`)).stdout).toContain('has succeeded already');
  expect(await crr(box, 'list')).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('No restart') });
  expect((await crr(box, 'history -A')).stdout).toMatch(
    new RegExp(`^${box.namespace} .* ${reference} +pod/${names[0]} +deploy/web +proxy +Succeeded`, 'm'),
  );
  expect(await crr(box, 'status deploy web')).toMatchObject({ code: 0, stdout: expect.stringContaining(reference) });
  expect((await crr(box, 'doctor deploy/web')).stdout).toMatch(
    /^ok +deploy\/web +2 of 2 Pods ready[^]*^ok +container proxy/m,
  );
});

scenario(
  'an automation is diagnosed, mended by the command that doctor gives, paused, resumed and cancelled',
  async (box) => {
    const SECRETS = resource('v1', 'Secret', 'secrets');
    const says = (line, pattern) =>
      until(
        `${line} to say ${pattern}`,
        async () => {
          const result = await crr(box, line);
          return pattern.test(result.stdout) && result;
        },
        { everyMs: 1000 },
      );
    await box.create(SECRETS, { metadata: { name: 'keys' }, stringData: { KEY: 'one' } });
    await deploy(box, [container('app', { envFrom: [{ secretRef: { name: 'keys' } }] })], GATED);
    const rollout = { targetRef: { kind: 'Deployment', name: 'web' }, strategy: { unreadyGracePeriodSeconds: 600 } };
    await box.create(AUTOMATIONS, {
      metadata: { name: 'web' },
      spec: { rollout, onConfigChange: { settleSeconds: 0 } },
    });

    expect((await says('status crra/web', /not ready +SecretForbidden/)).code).toBe(1);
    const { code, stdout } = await crr(box, 'doctor deploy/web');
    expect([code, stdout]).toEqual([1, expect.stringMatching(/^fail +crra\/web +SecretForbidden/m)]);
    const [, remedy] = /^warn +Secrets +the controller may not read keys.*\n +→ (.*)$/m.exec(stdout);
    await run('sh', ['-c', remedy]);
    expect((await says('status web', /watching[^]*secret\/keys +app +followed/)).code).toBe(0);
    expect((await crr(box, 'doctor deploy/web')).stdout).toMatch(/^ok +automations +1 of 1[^]*^ok +Secrets/m);

    expect((await crr(box, 'pause crra/web')).code).toBe(0);
    await box.patch(SECRETS, 'keys', { stringData: { KEY: 'two' } });
    await box.until(AUTOMATIONS, 'web', 'to see the change', ({ status }) => status.pendingSince);
    expect((await crr(box, 'list')).stdout).toMatch(/^NAME.*\ncrra\/web +deploy\/web .* paused.*\n$/);
    expect((await crr(box, 'resume crra/web')).stdout).toContain('A change is waiting');
    await untilReady(box, 1);
    expect((await crr(box, 'history crra/web')).stdout).toMatch(
      /^WHEN.*\n.* crro\/\S+ +deploy\/web +app +Running.*keys.*\n$/,
    );
    expect((await crr(box, 'pause crra/web')).stdout).toMatch(/^Its run crro\/\S+ goes on/m);

    expect((await crr(box, 'cancel crra/web')).stdout).toMatch(/^crro\/\S+ cancelled.*\n.*app will not be stopped/);
    await untilReady(box, 2);
    expect(stops(box, 'app')).toBe(0);
  },
);

scenario('a workload of a custom kind has a status and a history, and resume ends its pauseAfter', async (box) => {
  const group = `${box.namespace}.crr.test`;
  const names = { kind: 'Flock', plural: 'flocks' };
  const schema = { openAPIV3Schema: { type: 'object' } };
  const CRDS = resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'customresourcedefinitions');
  const crd = await kube.create(CRDS, {
    metadata: { name: `flocks.${group}` },
    spec: { group, names, scope: 'Namespaced', versions: [{ name: 'v1', served: true, storage: true, schema }] },
  });
  try {
    const targetRef = { apiVersion: `${group}/v1`, kind: 'Flock', name: 'web' };
    const FLOCKS = resource(targetRef.apiVersion, 'Flock', 'flocks');
    const { metadata } = await until('the kind', () =>
      box.create(FLOCKS, { metadata: { name: 'web' } }).catch(() => false),
    );
    const ownerReferences = [{ ...targetRef, uid: metadata.uid, controller: true }];
    await Promise.all(
      ['a', 'b'].map((name) => box.start({ ...pod(name, [container('app')]), metadata: { name, ownerReferences } })),
    );
    const spec = { targetRef, containers: [{ name: 'app' }], pauseAfter: 1, strategy: { minStartedSeconds: 0 } };
    await box.create(ROLLOUTS, { metadata: { name: 'run' }, spec });
    const workload = `flock.${group}/web`;

    const plugin = launch(box, 'wait crro/run');
    await plugin.says(/paused: 1 of 2 Pods restarted[^]*Resume it: kubectl crr resume crro\/run/);
    expect(await completions(box, 'status f')).toEqual([`flock.${group}/`]);
    expect(await completions(box, `status flock.${group}/`)).toEqual([workload]);
    expect(await crr(box, `status ${workload}`)).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('is paused'),
    });
    expect((await crr(box, 'resume run')).stdout).toContain('resumed');
    expect((await plugin.ended).code).toBe(0);

    expect((await crr(box, 'history a')).stdout).toMatch(new RegExp(` pod/a +${workload} +app +Succeeded`));
    expect((await crr(box, `history ${workload}`)).stdout).toMatch(/^WHEN.*\n.* crro\/run .*\n$/);
    expect((await crr(box, `doctor ${workload}`)).stdout).toMatch(/^ok +flock\S+ +2 of 2 Pods ready/m);
    expect(await crr(box, `history ${workload}x`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('there is no Flock'),
    });
  } finally {
    await kube.delete(CRDS, crd.metadata);
  }
});
