// What admission says to a request with a check or a reload.
import { expect } from '@jest/globals';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { refusalOf } from '../support/cluster.ts';
import { container, execHook, pod } from '../support/pods.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { untilRefused, user } from '../support/users.ts';

const [CHECK, RELOAD] = ['check', 'reload'].map((action) => `${action}.crr-operator.dev/app`);
const HUP = [{ name: 'app', reload: { signal: 'SIGHUP' } }];
const DECLARED = [{ name: 'app', reload: {} }];
const dryRun = true;

scenario('a reload that cannot work is refused, with the cause and the remedy', async (box) => {
  const volumes = [{ name: 'config', configMap: { name: 'config' } }];
  const bySubPath = { volumeMounts: [{ name: 'config', mountPath: '/v', subPath: 'v' }] };
  const cases = [
    [{}, {}, DECLARED, 'ReloadNotDeclared', `name a signal, or put the annotation ${RELOAD}`],
    [{ [RELOAD]: ' ' }, {}, DECLARED, 'ReloadNotDeclared', 'name a signal'],
    [{ [RELOAD]: 'SIGKILL' }, {}, DECLARED, 'InvalidAnnotation', 'must be SIGHUP, SIGUSR1, SIGUSR2, or a command'],
    [{ [RELOAD]: "['nginx']" }, {}, DECLARED, 'InvalidAnnotation', 'as a JSON list'],
    [{ [CHECK]: 'nginx -t' }, {}, ['app'], 'InvalidAnnotation', 'such as ["nginx", "-t"]'],
    [{ [CHECK]: '[]' }, {}, HUP, 'InvalidAnnotation', CHECK],
    [{ [CHECK]: '["sleep", 1]' }, {}, HUP, 'InvalidAnnotation', CHECK],
    [{ [CHECK]: JSON.stringify(['é'.repeat(1024)]) }, {}, HUP, 'InvalidAnnotation', 'longer than 2048 bytes'],
    [{}, bySubPath, HUP, 'ReloadCannotServe', 'restart it'],
    [{}, { envFrom: [{ configMapRef: { name: 'config' } }] }, HUP, 'ReloadCannotServe', 'restart it'],
  ];
  for (const [index, [annotations, fields, containers, reason, words]] of cases.entries()) {
    await box.start(pod(`web-${index}`, [container('app', fields)], { annotations, volumes }));
    const { message, status } = await refusalOf(box.request(`web-${index}`, containers, { dryRun }));
    expect([index, status.details.causes[0].reason, message]).toEqual([index, reason, expect.stringContaining(words)]);
  }
  // A broken check must not stand in the way of an urgent restart.
  await box.request('web-4', ['app'], { dryRun, strategy: { forceRecreate: true } });
});

scenario('the schema refuses other signals, a mix with restarts, a drain and stale files', async (box) => {
  await box.start(pod('web', [container('app'), container('proxy')]));
  for (const [containers, strategy, words] of [
    [[{ name: 'app', reload: { signal: 'SIGTERM' } }], {}, '"SIGHUP", "SIGUSR1", "SIGUSR2"'],
    [[...HUP, 'proxy'], {}, 'give it to all of them, or to none'],
    [HUP, { unreadyGracePeriodSeconds: 5 }, 'a reload has no drain'],
    [HUP, { skipBackOff: true }, 'a reload has no drain'],
    [HUP, { requireCurrentConfig: false }, 'always requires current files'],
  ]) {
    expect((await refusalOf(box.request('web', containers, { dryRun, strategy }))).message).toContain(words);
  }
});

scenario('a bare "reload:" is refused however it is sent, and is never taken for a restart', async (box) => {
  const annotations = { [RELOAD]: 'SIGHUP' };
  await box.start(pod('web', [container('app')], { annotations, labels: { app: 'web' } }));
  const selector = 'selector: {matchLabels: {app: web}}';
  for (const [resource, specWith] of [
    [REQUESTS, (containers) => `{podName: web, ${containers}}`],
    [ROLLOUTS, (containers) => `{${selector}, ${containers}}`],
    [AUTOMATIONS, (containers) => `{schedule: {cron: 0 3 * * *}, rollout: {${selector}, ${containers}}}`],
  ]) {
    const head = `apiVersion: ${resource.apiVersion}\nkind: ${resource.kind}\nmetadata: {name: one}\n`;
    const send = (args, value) =>
      box.kubectl([...args, '-f', '-'], {
        input: `${head}spec: ${specWith(`containers: [{name: app, reload: ${value}}]`)}\n`,
      });
    const expectRefusal = async (args) =>
      expect((await refusalOf(send(args, ''))).message).toContain('write "reload: {}" to reload the container');
    for (const args of [['create'], ['apply'], ['apply', '--server-side']]) await expectRefusal(args);
    await send(['apply'], '{}');
    await expectRefusal(['apply']);
    const { spec } = await box.get(resource, 'one');
    expect((spec.rollout ?? spec).containers).toEqual(DECLARED);
  }
});

scenario('a reload carries no hook and no command, and can be applied twice', async (box) => {
  await box.start(pod('web', [container('app', { lifecycle: execHook() })], { gated: true }));
  const annotations = { 'crr-operator.dev/default-drain': 'true', 'crr-operator.dev/default-skip-back-off': 'true' };
  const containers = [{ name: 'app', reload: { signal: 'SIGHUP', command: ['sh'] } }];
  const manifest = {
    ...REQUESTS,
    plural: undefined,
    metadata: { name: 'one', annotations },
    spec: { podName: 'web', containers },
  };
  for (const _ of [1, 2])
    await box.kubectl(['apply', '--validate=false', '-f', '-'], { input: JSON.stringify(manifest) });
  const { spec } = await box.get(REQUESTS, 'one');
  expect([spec.containers, spec.strategy.requireCurrentConfig]).toEqual([HUP, true]);
});

scenario(
  'admission warns of an annotation for no container, and of a shell that would take the signal',
  async (box) => {
    const app = { ...container('app'), command: ['/bin/sh', '-c', 'prepare && nginx'] };
    await box.start(pod('web', [app], { annotations: { 'check.crr-operator.dev/ap': '["true"]' } }));
    const warnings = [];
    await box.request('web', HUP, { dryRun, onWarning: (warning) => warnings.push(warning) });
    expect(warnings).toEqual([expect.stringContaining('names no container'), expect.stringContaining('to be a shell')]);
  },
);

policyScenario(
  'the rules on containers and reasons bind a reload, and those on stops do not',
  async (box, addPolicy) => {
    await box.start(pod('web', [container('app')]));
    const client = await user(box, 'developer');
    const ask = (containers) => () => box.request('web', containers, { client, dryRun });
    await addPolicy({ rules: { minUnreadyGracePeriodSeconds: 30, minTerminationGracePeriodSeconds: 90 } });
    await untilRefused(ask(['app']), 'the grace period is');
    expect((await ask(HUP)()).spec.strategy.unreadyGracePeriodSeconds).toBeUndefined();
    for (const [rules, words] of [
      [{ allowReload: false }, 'reloading is forbidden'],
      [{ protectedContainers: ['app'] }, 'app may not be reloaded'],
      [{ requireReason: true }, 'a reason is required'],
    ]) {
      await addPolicy({ rules });
      await untilRefused(ask(HUP), words);
    }
  },
);
