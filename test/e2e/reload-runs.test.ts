// Rollouts and automations that check and reload. The containers say what they read on each signal.
import { expect } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { containerStatusOf } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import {
  createMap,
  editMap,
  follow,
  idleAfter,
  OF_SET,
  QUICK,
  runReasons,
  untilReason,
  untilStale,
  valuesRead,
  verdictOf,
} from '../support/followed.ts';
import { container, pod } from '../support/pods.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { untilRefused } from '../support/users.ts';
import { finished, startBudget, startWorkload, stoppedPods, waitingFor } from '../support/workloads.ts';

const [RELOAD, CHECK] = ['reload.crr-operator.dev/app', 'check.crr-operator.dev/app'];
const ON_HUP = { [RELOAD]: 'SIGHUP' };
const variable = (key) => [{ name: 'V', valueFrom: { configMapKeyRef: { name: 'web', key } } }];

/** Says "read VALUE" at its start and on SIGHUP. It exits on the value "fatal". */
function server(name, fields?) {
  const read = 'v=$(cat /config/v); say read $v$V; [ $v != fatal ] || exit 3';
  const volumeMounts = [{ name: 'config', mountPath: '/config' }];
  return container(name, { volumeMounts, onStart: `load() { ${read}; }; trap load HUP; load`, ...fields });
}

async function start(box, replicas, annotations, containers = [server('app')]) {
  await createMap(box, 'web', { v: 'old', e: '-1' });
  const volumes = [{ name: 'config', configMap: { name: 'web' } }];
  await startWorkload(box, 'StatefulSet', pod('web', containers, { annotations, volumes }), replicas);
  await until('every trap', () => Object.keys(valuesRead(box)).length === replicas);
}

const reloadAll = (box, spec?) =>
  box.create(ROLLOUTS, {
    metadata: { name: 'roll' },
    spec: {
      ...OF_SET,
      containers: [{ name: 'app', reload: { signal: 'SIGHUP' } }],
      strategy: { minStartedSeconds: 0 },
      ...spec,
    },
  });

scenario('a rollout reloads one Pod, and then the others together, whatever the budget', async (box) => {
  await start(box, 3);
  await startBudget(box, 3, 0);
  await editMap(box, 'web', { v: 'new' });
  await reloadAll(box, { pauseAfter: 1, strategy: { minStartedSeconds: 5 } });
  await waitingFor(box, 'Paused');
  expect(valuesRead(box)).toEqual({ 'web-0': ['old'], 'web-1': ['old'], 'web-2': ['old', 'new'] });

  await box.patch(ROLLOUTS, 'roll', { metadata: { annotations: { [ANNOTATION.resumedRun]: '1' } } });
  await box.until(ROLLOUTS, 'roll', 'two Pods in hand', ({ status }) => status.active === 2);
  expect((await finished(box)).verdict).toMatchObject({
    status: 'True',
    reason: 'Reloaded',
    message: 'reloaded 3 Pods',
  });
  expect([Object.values(valuesRead(box)), stoppedPods(box)]).toEqual([Array(3).fill(['old', 'new']), []]);
});

scenario('a program that exits on the signal costs a rollout one Pod, with no minStartedSeconds', async (box) => {
  await start(box, 3);
  await editMap(box, 'web', { v: 'fatal' });
  await reloadAll(box);
  expect(await finished(box)).toMatchObject({
    verdict: { reason: 'ReloadFailed', message: expect.stringContaining('after SIGHUP') },
    failures: [{ pod: 'web-2', container: 'app' }],
  });
  expect(valuesRead(box)).toMatchObject({ 'web-0': ['old'], 'web-1': ['old'] });
});

scenario('an automation reloads for a file, and restarts only the container whose variable changed', async (box) => {
  const annotations = { ...ON_HUP, 'reload.crr-operator.dev/both': 'SIGHUP' };
  await start(box, 1, annotations, [server('app'), server('both', { env: variable('e') })]);
  await box.saw('both', 'read old-1');
  await follow(box, { rollout: { ...OF_SET, ...QUICK } });

  await editMap(box, 'web', { v: 'new' });
  await idleAfter(box, 1);
  await untilStale(box, []);
  expect([stoppedPods(box), stoppedPods(box, 'both')]).toEqual([[], []]);

  // The Pod's record outlives the requests.
  await box.kubectl(['delete', 'crr', '--all']);
  await editMap(box, 'web', { v: 'newer', e: '-2' });
  await idleAfter(box, 3);
  await untilStale(box, []);
  await box.saw('both', 'read newer-2');
  expect([valuesRead(box)['web-0'], valuesRead(box, 'both')['web-0'], stoppedPods(box)]).toEqual([
    ['old', 'new', 'newer'],
    ['old-1', 'new-1', 'newer-2'],
    [],
  ]);
  expect(await runReasons(box)).toEqual([
    'ConfigMap web (v) changed',
    'ConfigMap web (e, v) changed',
    'ConfigMap web (e, v) changed; a reload renews only mounted folders, so this is a restart',
  ]);
});

scenario('a rejected configuration reloads nothing, and a revert or a fix goes on unaided', async (box) => {
  await start(box, 2, { ...ON_HUP, [CHECK]: '["grep", "-qv", "fatal", "/config/v"]' });
  await follow(box, { rollout: OF_SET });
  for (const next of ['old', 'fixed']) {
    await editMap(box, 'web', { v: 'fatal' });
    expect(await untilReason(box, 'Ready', 'RunFailed')).toMatchObject({ status: 'False' });
    const { status } = await box.get(AUTOMATIONS, 'web');
    expect(status.workloads[0].failure).toMatchObject({ result: 'ConfigRejected', pod: 'web-1', container: 'app' });
    await editMap(box, 'web', { v: next });
    expect(verdictOf(await untilStale(box, []), 'Ready')).toBe('True Watching');
  }
  expect([Object.values(valuesRead(box)), stoppedPods(box)]).toEqual([Array(2).fill(['old', 'fixed']), []]);
});

scenario('without a check, a fatal value costs one Pod, and the fix repairs it and reloads the other', async (box) => {
  await start(box, 2, ON_HUP);
  await follow(box, { rollout: { ...OF_SET, ...QUICK } });
  await editMap(box, 'web', { v: 'fatal' });
  expect((await untilReason(box, 'Ready', 'RunFailed')).message).toContain('ReloadFailed');
  const isBackingOff = (one) => containerStatusOf(one, 'app').restartCount > 0 && !containerStatusOf(one, 'app').ready;
  await box.until(PODS, 'web-1', 'a second crash', isBackingOff);

  await editMap(box, 'web', { v: 'fixed' });
  await box.saw('app', 'read fixed', { pod: 'web-0' });
  await untilStale(box, []);
  expect([valuesRead(box)['web-0'], valuesRead(box)['web-1'].at(-1)]).toEqual([['old', 'fixed'], 'fixed']);
  expect(stoppedPods(box)).not.toContain('web-0');
});

scenario('a malformed annotation restarts nothing, and shows until it is corrected', async (box) => {
  await start(box, 1, { [RELOAD]: 'SIGHUPP' });
  const warnings = [];
  await follow(box, { rollout: OF_SET, onWarning: (text) => warnings.push(text) });
  expect(warnings).toEqual([expect.stringContaining('"SIGHUPP"')]);

  await editMap(box, 'web', { v: 'new' });
  expect((await untilReason(box, 'Ready', 'RunFailed')).message).toContain('"SIGHUPP"');
  await box.patch(PODS, 'web-0', { metadata: { annotations: ON_HUP } });
  await untilStale(box, []);
  expect([valuesRead(box)['web-0'], stoppedPods(box)]).toEqual([['old', 'new'], []]);
});

policyScenario('where a policy forbids reloads, an automation restarts and says why', async (box, addPolicy) => {
  await Promise.all([start(box, 1, ON_HUP), addPolicy({ rules: { allowReload: false } })]);
  const dryRun = () => box.request('web-0', [{ name: 'app', reload: {} }], { dryRun: true });
  await untilRefused(dryRun, 'allowReload');
  const warnings = [];
  await follow(box, { rollout: OF_SET, onWarning: (text) => warnings.push(text) });
  expect(warnings).toContainEqual(expect.stringContaining('a policy forbids reloads'));

  await editMap(box, 'web', { v: 'new' });
  await idleAfter(box, 1);
  await untilStale(box, []);
  expect(await runReasons(box)).toEqual([
    'ConfigMap web (v) changed; a policy forbids the reload, so this is a restart',
  ]);
  expect((await box.list(REQUESTS)).map((one) => succeededConditionOf(one).reason)).toEqual(['Recreated']);
});
