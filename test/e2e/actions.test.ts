// The check and the reload of one request, and who can make the daemon run what.
import { randomBytes } from 'node:crypto';
import { describe, expect } from '@jest/globals';
import { COMPONENT } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { commandDigestOf } from '../../src/domain/declared.ts';
import { CONFIG_MAPS, PODS, SECRETS } from '../../src/kube/resources.ts';
import { impersonating, refusalOf, until } from '../support/cluster.ts';
import { logLinesOf, podsOf, userOf } from '../support/operator.ts';
import { container, execHook, pod, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { user } from '../support/users.ts';
import { startBudget, startWorkload } from '../support/workloads.ts';

const [CHECK, RELOAD] = ['check', 'reload'].map((action) => `${action}.crr-operator.dev/app`);
const command = (script) => JSON.stringify(shell(script).exec.command);
const ACCEPTS_GOOD = command('say check $(cat /config/v); grep -q good /config/v');
const reload = (signal?) => [{ name: 'app', reload: { signal } }];
const TRAPS = ['HUP', 'USR1', 'USR2'].map((signal) => `trap 'say ${signal} $(cat /config/v)' ${signal}`).join('; ');

function server(annotations, { onStart = TRAPS, mounts = [], ...fields } = {}) {
  const volumeMounts = [{ name: 'config', mountPath: '/config' }, ...mounts];
  const app = container('app', { onStart: `${onStart}; say up`, lifecycle: execHook(), volumeMounts, ...fields });
  return pod('web', [app], { annotations, volumes: [{ name: 'config', configMap: { name: 'config' } }] });
}

async function start(box, annotations, options) {
  await box.create(CONFIG_MAPS, { metadata: { name: 'config' }, data: { v: 'good-1' } });
  await box.start(server(annotations, options));
  await box.saw('app', 'up');
}

const change = (box, v) => box.patch(CONFIG_MAPS, 'config', { data: { v } });
const since = (box) => box.story('app').slice(2);

describe('a reload', () => {
  scenario('sends each allowed signal on the new file, with no hook, drain or stop', async (box) => {
    await start(box, { [RELOAD]: ' hup\n' });
    for (const [index, signal] of [undefined, 'SIGUSR1', 'SIGUSR2'].entries()) {
      await change(box, `good-${index + 2}`);
      const { verdict, states, status } = await box.restart('web', reload(signal));
      expect([verdict.reason, verdict.message, status.warnings]).toEqual(['Reloaded', 'reloaded app', undefined]);
      expect(states).toMatchObject([{ phase: 'Succeeded', isKilled: false }]);
      await box.saw('app', `${signal?.slice(3) ?? 'HUP'} good-${index + 2}`);
    }
    expect(since(box)).toEqual(['HUP good-2', 'USR1 good-3', 'USR2 good-4']);
    expect((await box.event('web', 'ContainerReloaded')).message).toContain('reloaded container app');
  });

  scenario('runs the declared command after the check, and spends no budget', async (box) => {
    await box.create(CONFIG_MAPS, { metadata: { name: 'config' }, data: { v: 'good-1' } });
    const template = server({ [CHECK]: ACCEPTS_GOOD, [RELOAD]: command('say reload') });
    const [{ metadata }] = await startWorkload(box, 'Deployment', template, 1);
    await startBudget(box, 1, 0);
    await box.saw('app', 'up');
    await change(box, 'good-2');
    const annotations = { 'crr-operator.dev/respect-disruption-budgets': 'true' };
    const { verdict } = await box.restart(metadata.name, reload(), { metadata: { annotations } });
    expect([verdict.reason, since(box)]).toEqual(['Reloaded', ['check good-2', 'reload']]);
  });

  scenario('fails if the program exits on the signal, at once or later', async (box) => {
    await start(box, { [RELOAD]: 'SIGHUP' }, { onStart: "trap 'exit 3' HUP; trap 'sleep 3; exit 4' USR1" });
    const late = await box.restart('web', reload('SIGUSR1'), { strategy: { minStartedSeconds: 100 } });
    expect(late.verdict).toMatchObject({
      reason: 'ReloadFailed',
      message: expect.stringContaining('exited with code 4'),
    });
    await box.saw('app', 'up', { nth: 2 });
    await box.until(PODS, 'web', 'running', ({ status }) => status.containerStatuses[0].state.running);
    const { verdict } = await box.restart('web', reload(), { strategy: { minStartedSeconds: 100 } });
    expect(verdict).toMatchObject({ reason: 'ReloadFailed', message: expect.stringContaining('exited with code 3') });
  });

  scenario('is repeated for a Secret that the operator may not read, if its file arrives afterwards', async (box) => {
    await box.create(SECRETS, { metadata: { name: 'config' }, stringData: { v: 'old' } });
    const template = server({});
    template.spec.volumes = [{ name: 'config', secret: { secretName: 'config' } }];
    await box.start(template);
    await box.saw('app', 'up');
    const request = await box.request('web', reload('SIGHUP'), { strategy: { minStartedSeconds: 20 } });
    await box.saw('app', 'HUP old');
    await box.patch(SECRETS, 'config', { stringData: { v: 'new' } });
    // Each change to the Pod makes the kubelet look at its volumes.
    await until(
      'the new file to be reloaded',
      async () => {
        await box.patch(PODS, 'web', { metadata: { annotations: { prompt: String(Date.now()) } } });
        return since(box).includes('HUP new');
      },
      { everyMs: 1000 },
    );
    const { verdict, status } = await box.settled(request);
    expect([verdict.reason, status.warnings[0].reason]).toEqual(['Reloaded', 'ConfigNotChecked']);
    expect(since(box)).toEqual(['HUP old', 'HUP new']);
  });

  scenario('fails if the container turns unready', async (box) => {
    const readinessProbe = { ...shell('[ ! -e /witness/sick ]'), periodSeconds: 1, timeoutSeconds: 20 };
    await start(box, {}, { onStart: "trap 'touch /witness/sick' HUP", readinessProbe });
    const { verdict } = await box.restart('web', reload('SIGHUP'), { strategy: { minStartedSeconds: 100 } });
    expect(verdict).toMatchObject({ reason: 'ReloadFailed', message: expect.stringMatching(/unready|not ready/) });
  });

  scenario('is refused if all that has changed is a subPath file', async (box) => {
    await box.create(CONFIG_MAPS, { metadata: { name: 'fixed' }, data: { v: 'old' } });
    await box.create(CONFIG_MAPS, { metadata: { name: 'config' }, data: { v: 'good-1' } });
    const created = Date.now();
    // Kubernetes records both a write and a start in whole seconds.
    await until('the next second', () => Date.now() > created + 1000);
    const template = server(
      { [CHECK]: ACCEPTS_GOOD },
      { mounts: [{ name: 'fixed', mountPath: '/fixed', subPath: 'v' }] },
    );
    template.spec.volumes.push({ name: 'fixed', configMap: { name: 'fixed' } });
    const { startedAt } = (await box.start(template)).status.containerStatuses[0].state.running;
    await until('the next second', () => Date.now() > Date.parse(startedAt) + 1000);
    await box.patch(CONFIG_MAPS, 'fixed', { data: { v: 'new' } });
    const refused = await box.restart('web', reload('SIGHUP'));
    expect(refused.verdict).toMatchObject({
      reason: 'ReloadFailed',
      message: expect.stringMatching(/subPath.*restart it/),
    });
    await change(box, 'good-2');
    expect((await box.restart('web', reload('SIGHUP'))).status.warnings).toMatchObject([
      { reason: 'ConfigNotCurrent' },
    ]);
    expect((await box.restart('web', ['app'])).status.warnings).toMatchObject([{ reason: 'ConfigNotChecked' }]);
    expect(box.story('app').filter((text) => text.startsWith('HUP'))).toEqual(['HUP good-2']);
  });
});

describe('a check', () => {
  scenario('that fails stops, drains and reloads nothing, and its output goes nowhere', async (box) => {
    const secret = randomBytes(12).toString('hex');
    await start(box, { [CHECK]: command('cat /config/v; cat /config/v >&2; grep -q good /config/v') });
    await change(box, secret);
    const strategy = { unreadyGracePeriodSeconds: 1 };
    for (const request of [
      await box.restart('web', ['app'], { strategy }),
      await box.restart('web', reload('SIGHUP')),
    ]) {
      expect(request.verdict).toMatchObject({ reason: 'ConfigRejected', message: expect.stringContaining('code 1') });
      expect([request.status.drainStartTime, request.states[0].reason]).toEqual([undefined, 'ConfigRejected']);
    }
    expect(since(box)).toEqual([]);
    await box.event('web', 'ConfigRejected');
    const objects = await box.kubectl(['get', 'pods,events,containerrecreaterequests', '-o', 'json']);
    const logs = await logLinesOf((await Promise.all(Object.keys(COMPONENT).map(podsOf))).flat());
    expect([objects, ...logs].filter((text) => text.includes(secret))).toEqual([]);

    const forced = await box.restart('web', ['app'], { strategy: { forceRecreate: true } });
    expect(forced.verdict.reason).toBe('Recreated');
  });

  scenario('runs again for a change during the drain, and the Pod then returns unharmed', async (box) => {
    await start(box, { [CHECK]: ACCEPTS_GOOD });
    const request = await box.request('web', ['app'], { strategy: { unreadyGracePeriodSeconds: 10 } });
    await box.until(REQUESTS, request.metadata.name, 'checked', ({ status }) => status.configCheckEndTime);
    await change(box, 'bad');
    expect([(await box.settled(request)).verdict.reason, since(box)]).toEqual([
      'ConfigRejected',
      ['check good-1', 'check bad'],
    ]);
  });

  scenario('that fails on an old variable keeps the new one only from a container that has been ready', async (box) => {
    await box.create(CONFIG_MAPS, { metadata: { name: 'config' }, data: { v: 'bad' } });
    const env = [{ name: 'V', valueFrom: { configMapKeyRef: { name: 'config', key: 'v' } } }];
    const readinessProbe = { ...shell('[ $V = good ]'), periodSeconds: 1, timeoutSeconds: 20 };
    const annotations = { [CHECK]: command('[ $V = good ]') };
    await box.createPod(pod('broken', [container('app', { env, readinessProbe })], { annotations }));
    await box.start(pod('serving', [container('app', { env })], { annotations }));
    await box.until(PODS, 'broken', 'running', ({ status }) => status.containerStatuses?.[0].state.running);
    const started = Date.now();
    await until('the next second', () => Date.now() > started + 1000);
    await change(box, 'good');
    const [broken, serving] = await Promise.all(['broken', 'serving'].map((name) => box.restart(name, ['app'])));
    expect([broken.verdict.reason, broken.status.warnings]).toMatchObject([
      'Recreated',
      [{ reason: 'ConfigNotChecked' }],
    ]);
    expect(serving.verdict).toMatchObject({
      reason: 'ConfigRejected',
      message: expect.stringContaining('cannot see a change to a variable'),
    });
  });

  scenario('gives way to a forced restart', async (box) => {
    await start(box, { [CHECK]: command(`say check; ${awaitSignal('never')}`) });
    const checking = await box.request('web', ['app']);
    await box.saw('app', 'check');
    const forced = await box.restart('web', ['app'], { strategy: { forceRecreate: true } });
    expect([(await box.settled(checking)).verdict.reason, forced.verdict.reason]).toEqual(['Superseded', 'Recreated']);
  });

  scenario('is skipped for a container that is not running', async (box) => {
    const crashing = container('app', { onStart: '[ $n -gt 2 ] || exit 1' });
    await box.createPod(pod('web', [crashing], { annotations: { [CHECK]: '["false"]' } }));
    await box.until(PODS, 'web', 'a second crash', ({ status: { containerStatuses = [] } }) =>
      containerStatuses.some(({ restartCount, state }) => restartCount === 1 && !state.running),
    );
    const { verdict, status } = await box.restart('web', ['app'], { strategy: { skipBackOff: true } });
    expect([verdict.reason, status.actionReports[0].phase]).toEqual(['Recreated', 'NotRunning']);
  });
});

scenario('a command that hangs, prints without end or does not exist is named as such, and ended', async (box) => {
  const cases = [
    ['hangs', CHECK, '["sleep", "4321"]', 'ConfigRejected', 'killed after 30 s'],
    [
      'prints',
      RELOAD,
      command('while :; do head -c 1000000 /dev/zero; sleep 0.5; done'),
      'ReloadFailed',
      'prints without end',
    ],
    ['absent', CHECK, '["nginx", "-t"]', 'ConfigRejected', '"nginx" does not exist'],
    ['fails', RELOAD, command('exit 5'), 'ReloadFailed', 'exited with code 5'],
  ];
  await Promise.all(
    cases.map(async ([name, key, value, reason, words]) => {
      await box.start(pod(name, [container('app')], { annotations: { [RELOAD]: 'SIGHUP', [key]: value } }));
      const { verdict } = await box.restart(name, reload());
      expect(verdict).toMatchObject({ reason, message: expect.stringContaining(words) });
      expect(box.story('app', name)).toEqual(['start']);
    }),
  );
  await until(
    'the command to be killed',
    async () => !(await box.kubectl(['exec', 'hangs', '--', 'ps'])).includes('4321'),
  );
});

describe('no command runs that the Pod was not created with', () => {
  const EVIL = command('say evil');

  scenario('for someone who can annotate Pods', async (box) => {
    await start(box, { [RELOAD]: command('say reload') });
    const client = await user(box, 'annotator', { only: PODS });
    for (const key of [CHECK, RELOAD]) {
      const patch = { metadata: { annotations: { [key]: EVIL } } };
      expect((await refusalOf(box.patch(PODS, 'web', patch, { client }))).message).toContain(
        'set it in the Pod template',
      );
    }
    // An admin gets past that policy, as anyone would have before it was installed.
    await box.patch(PODS, 'web', { metadata: { annotations: { [RELOAD]: EVIL } } });
    await until('a refusal', async () => {
      const { verdict } = await box.restart('web', reload());
      return verdict.reason === 'ReloadFailed' && verdict.message.includes('not created with it');
    });
    await box.patch(PODS, 'web', { metadata: { annotations: { [RELOAD]: 'SIGHUP', other: '["x"]' } } }, { client });
    await until('a reload', async () => (await box.restart('web', reload())).verdict.reason === 'Reloaded');
    await box.saw('app', 'HUP good-1');
    expect(since(box)).not.toContain('evil');
  });

  scenario("for the controller's token", async (box) => {
    await start(box, {});
    await box.request('web', ['app'], { name: 'ahead', strategy: { unreadyGracePeriodSeconds: 600 } });
    await box.request('web', ['app'], { name: 'queued' });
    await box.until(REQUESTS, 'queued', 'queued', ({ status }) => status.phase === 'Pending');
    const options = { client: impersonating(userOf('controller')), subresource: 'status' };
    const annotate = box.patch(PODS, 'web', { metadata: { annotations: { [RELOAD]: EVIL } } }, options);
    expect((await refusalOf(annotate)).statusCode).toBe(403);
    await box.patch(PODS, 'web', { metadata: { annotations: { [RELOAD]: EVIL } } });

    const order = { name: 'app', action: 'Reload', id: 'forged', orderTime: new Date().toISOString() };
    const forge = (fields) =>
      box.patch(REQUESTS, 'queued', { status: { actionOrders: [{ ...order, ...fields }] } }, options);
    expect((await refusalOf(forge({ signal: 'SIGKILL' }))).statusCode).toBe(422);
    await forge({ command: JSON.parse(EVIL), commandDigest: commandDigestOf(JSON.parse(EVIL)) });
    const { status } = await box.until(REQUESTS, 'queued', 'answered', (request) => request.status.actionReports);
    expect([status.actionReports[0].phase, since(box)]).toEqual(['Failed', []]);
  });
});
