// What docs/gitops.md says of Helm, Flux and Argo CD.
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { beforeAll, expect } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { ANNOTATION } from '../../src/api/names.ts';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { conditionOf, succeededConditionOf } from '../../src/domain/condition.ts';
import { containerStatusOf } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { installLua, loadHealthScripts } from '../support/argocd.ts';
import { createAutomation } from '../support/automations.ts';
import { helm } from '../support/chart.ts';
import { attempt, until } from '../support/cluster.ts';
import { container, execHook, pod, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario, scenarioIf } from '../support/scenario.ts';
import { user } from '../support/users.ts';
import { createRollout, finished, readyPods, startWorkload } from '../support/workloads.ts';

const EXAMPLE = 'examples/helm-config-change';
// Helm 3 does not wait for custom resources.
const isHelm4 = !(await helm(['version', '--short'])).startsWith('v3.');

beforeAll(installLua);

/** Runs Helm with --wait. Resolves to its outcome, and to the rollout as it was when Helm returned. */
async function deploy(box, chart, flags, input?) {
  const args = ['upgrade', '--install', 'roll', chart, '-n', box.namespace, '--wait', '--timeout=150s', ...flags];
  const { code, stderr } = await attempt('helm', args, { input });
  const rollout = await box.get(ROLLOUTS, 'roll');
  return { code, stderr, ...rollout?.status, reason: rollout && succeededConditionOf(rollout)?.reason };
}

/** Deploys a chart that holds only a rollout of Deployment web. */
function deployRollout(box, trigger) {
  const chart = `${box.dir}/chart`;
  mkdirSync(`${chart}/templates`, { recursive: true });
  writeFileSync(`${chart}/Chart.yaml`, 'apiVersion: v2\nname: roll\nversion: 1.0.0\n');
  writeFileSync(
    `${chart}/templates/rollout.yaml`,
    `apiVersion: ${ROLLOUTS.apiVersion}\nkind: ${ROLLOUTS.kind}\nmetadata: {name: roll}\nspec: {{ toJson .Values.spec }}\n`,
  );
  const target = { targetRef: { kind: 'Deployment', name: 'web' }, containers: [{ name: 'app' }] };
  const spec = { ...target, strategy: { minStartedSeconds: 10 }, trigger };
  return deploy(box, chart, ['-f', '-'], { spec });
}

/** Makes the run fail, by deleting the request that it is waiting for. */
async function failRun(box) {
  const { status } = await box.until(ROLLOUTS, 'roll', 'a request', (rollout) => rollout.status.inHand?.length);
  await box.delete(REQUESTS, status.inHand[0].request);
}

const FAILED = { code: 1, stderr: expect.stringMatching(/ContainerRecreateRollout.*roll.*Failed/) };

scenarioIf(isHelm4, 'Helm returns only once the rollout has succeeded, also after a new trigger', async (box) => {
  expect(await deploy(box, EXAMPLE, [])).toMatchObject({ code: 0, run: 1, reason: 'Recreated' });
  const upgraded = await deploy(box, EXAMPLE, ['--set', 'greeting=bonjour']);
  expect(upgraded).toMatchObject({ code: 0, run: 2, succeeded: 2, reason: 'Recreated' });
  expect(await box.kubectl(['logs', '-l', 'app=roll'])).toBe('env=bonjour file=bonjour\n'.repeat(2));
});

scenarioIf(isHelm4, 'Helm fails an install whose rollout fails, and a new trigger mends the release', async (box) => {
  const readinessProbe = { ...shell('[ $n != 2 ] || [ -e /witness/ready ]'), periodSeconds: 2, timeoutSeconds: 10 };
  await startWorkload(box, 'Deployment', pod('web', [container('app', { readinessProbe })]), 1);
  const [failed] = await Promise.all([
    deployRollout(box, 'first'),
    box.saw('app', 'start', { nth: 2 }).then(() => failRun(box)),
  ]);
  expect(failed).toMatchObject({ ...FAILED, run: 1, reason: 'RequestDeleted' });

  box.signal('ready');
  await until('the replacement to be ready', async () => {
    const { ready, restartCount } = containerStatusOf((await box.list(PODS))[0], 'app');
    return ready && restartCount === 1;
  });
  expect(await deployRollout(box, 'first')).toMatchObject({ ...FAILED, run: 1 });
  expect(await deployRollout(box, 'second')).toMatchObject({ code: 0, run: 2, succeeded: 1, reason: 'Recreated' });
});

scenarioIf(
  isHelm4,
  'Helm waits for a first run, and fails an upgrade after which the container crashes',
  async (box) => {
    await startWorkload(box, 'Deployment', pod('web', [container('app', { onStart: '[ $n -le 2 ] || exit 7' })]), 1);
    expect(await deployRollout(box, 'first')).toMatchObject({ code: 0, run: 1, succeeded: 1, reason: 'Recreated' });
    expect(await deployRollout(box, 'second')).toMatchObject({ ...FAILED, run: 2, reason: 'ReplacementFailed' });
    expect(JSON.parse(await helm(['status', 'roll', '-n', box.namespace, '-o', 'json'])).info.status).toBe('failed');
  },
);

scenario(
  "in Flux's order, a dry run of everything and then an apply, a workload installs with its rollout",
  async (box) => {
    const objects = parseAllDocuments(await helm(['template', 'roll', EXAMPLE])).map((document) => document.toJS());
    expect(objects.map(({ kind }) => kind)).toEqual(['ConfigMap', 'Deployment', ROLLOUTS.kind]);
    const input = { apiVersion: 'v1', kind: 'List', items: objects };
    const flags = ['--server-side', '--force-conflicts', '--field-manager=kustomize-controller', '-f', '-'];
    await box.kubectl(['apply', '--dry-run=server', ...flags], { input });
    expect(await box.list(ROLLOUTS)).toEqual([]);
    await box.kubectl(['apply', ...flags], { input });
    expect(await finished(box)).toMatchObject({ run: 1, verdict: { status: 'True' } });
    await readyPods(box, 2);

    // At each interval Flux compares a new dry run with what is stored, and applies again if they differ.
    const { metadata, spec } = await box.get(ROLLOUTS, 'roll');
    const { labels, annotations, generation } = metadata;
    const again = JSON.parse(
      await box.kubectl(['apply', '--dry-run=server', '-o', 'json', ...flags], { input: objects[2] }),
    );
    expect([again.metadata.labels, again.metadata.annotations, again.metadata.generation, again.spec]).toEqual([
      labels,
      annotations,
      generation,
      spec,
    ]);
  },
);

/** Its nth instance stays in its preStop hook until the signal `go-N`. */
const heldPod = () =>
  pod('web', [container('app', { lifecycle: execHook(awaitSignal('go-$n')) })], { terminationGracePeriodSeconds: 200 });
const withReason = (box, kind, name, reason) =>
  box.until(kind, name, reason, (object) => succeededConditionOf(object)?.reason === reason);
const health = (status, start) => ({ status, message: expect.stringMatching(`^${start}`) });
const UNOBSERVED = health('Progressing', 'Waiting for crr-operator to act');

// The answer to a write is the object as it was stored, before the controller could see it.
scenario("Argo CD's health script follows a rollout through each state", async (box) => {
  const healthOf = await loadHealthScripts(box);
  const healthAt = async (reason) => healthOf(await withReason(box, ROLLOUTS, 'roll', reason));
  const edit = (spec) => box.patch(ROLLOUTS, 'roll', { spec });
  await startWorkload(box, 'Deployment', heldPod(), 1);

  const created = await createRollout(box, { paused: true });
  expect(created.status).toEqual({ observedGeneration: -1, target: '<pending>' });
  expect(await healthOf(created)).toEqual(UNOBSERVED);
  expect(await healthAt('Paused')).toEqual(health('Suspended', 'Paused: '));
  expect(await healthOf(await edit({ paused: false }))).toEqual(UNOBSERVED);
  await box.saw('app', 'hook');
  expect(await healthAt('Progressing')).toEqual(health('Progressing', 'Progressing: 0 of 1'));
  box.signal('go-1');
  expect(await healthAt('Recreated')).toEqual(health('Healthy', 'Recreated: restarted 1 Pod'));

  const afterSuccess = await edit({ trigger: 'second' });
  expect(succeededConditionOf(afterSuccess).status).toBe('True');
  expect(await healthOf(afterSuccess)).toEqual(UNOBSERVED);
  await box.saw('app', 'hook', { nth: 2 });
  await failRun(box);
  expect(await healthAt('RequestDeleted')).toEqual(health('Degraded', 'RequestDeleted: '));

  const afterFailure = await edit({ trigger: 'third' });
  expect(succeededConditionOf(afterFailure).status).toBe('False');
  expect(await healthOf(afterFailure)).toEqual(UNOBSERVED);
  box.signal('go-2');
  box.signal('go-3');
});

scenario("Argo CD's health script follows a request through each state", async (box) => {
  const healthOf = await loadHealthScripts(box);
  const healthAt = async (name, reason) => healthOf(await withReason(box, REQUESTS, name, reason));
  await box.start(heldPod());

  expect(await healthOf(await box.request('web', ['app'], { name: 'good' }))).toEqual(UNOBSERVED);
  expect(await healthAt('good', 'Stopping')).toEqual(health('Progressing', 'Stopping: '));
  await box.request('web', ['app'], { name: 'late', activeDeadlineSeconds: 3 });
  expect(await healthAt('late', 'DeadlineExceeded')).toEqual(health('Degraded', 'DeadlineExceeded: '));
  box.signal('go-1');
  expect(await healthAt('good', 'Recreated')).toEqual(health('Healthy', 'Recreated: '));
});

scenario("Argo CD's health script follows an automation through each state", async (box) => {
  const healthOf = await loadHealthScripts(box);
  async function healthAt(type, reason) {
    const hasReason = (object) =>
      object.status.observedGeneration === object.metadata.generation && conditionOf(object, type)?.reason === reason;
    return healthOf(await box.until(AUTOMATIONS, 'web', reason, hasReason));
  }
  const edit = (spec) => box.patch(AUTOMATIONS, 'web', { spec });

  expect(await healthOf(await createAutomation(box, { suspend: true }))).toEqual(UNOBSERVED);
  expect(await healthAt('Ready', 'TargetNotFound')).toEqual(health('Healthy', 'TargetNotFound: '));
  await box.kubectl(['create', 'configmap', 'web', '--from-literal=setting=old']);
  const template = heldPod();
  template.spec.containers[0].envFrom = [{ configMapRef: { name: 'web' } }];
  await startWorkload(box, 'Deployment', template, 1);
  await box.until(AUTOMATIONS, 'web', 'its source', ({ status }) => status.sources?.length > 0);
  expect(await healthAt('Ready', 'Suspended')).toEqual(health('Healthy', 'Suspended: '));

  const window = { cron: `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`, durationSeconds: 60 };
  expect(await healthOf(await edit({ suspend: false, window }))).toEqual(UNOBSERVED);
  await box.kubectl(['patch', 'configmap', 'web', '-p', '{"data": {"setting": "new"}}']);
  expect(await healthAt('Progressing', 'WaitingForWindow')).toEqual(health('Healthy', 'WaitingForWindow: '));
  await edit({ window: null, onConfigChange: { settleSeconds: 3600 } });
  expect(await healthAt('Progressing', 'Settling')).toEqual(health('Progressing', 'Settling: '));
  await edit({ onConfigChange: { settleSeconds: 0 } });
  expect(await healthAt('Progressing', 'Running')).toEqual(health('Progressing', 'Running: '));
  await box.saw('app', 'hook');
  await box.patch(ROLLOUTS, (await box.list(ROLLOUTS))[0].metadata.name, { spec: { paused: true } });
  expect(await healthAt('Progressing', 'RunPaused')).toEqual(health('Healthy', 'RunPaused: '));
  await box.patch(ROLLOUTS, (await box.list(ROLLOUTS))[0].metadata.name, { spec: { paused: false } });
  box.signal('go-1');
  expect(await healthAt('Progressing', 'Idle')).toEqual(health('Healthy', 'Watching: '));
  box.signal('go-2');
});

scenario("an automation neither hangs Argo CD's sync nor fails the one that brings a fix", async (box) => {
  const healthOf = await loadHealthScripts(box);
  const cases: [string, string, string, string, object?][] = [
    ['TargetNotFound', 'Idle', 'Healthy', 'TargetNotFound'],
    ['SourceMissing', 'WaitingForSource', 'Healthy', 'SourceMissing'],
    ['Watching', 'WaitingForTurn', 'Healthy', 'WaitingForTurn'],
    ['Watching', 'WaitingForWorkload', 'Healthy', 'WaitingForWorkload'],
    ['Suspended', 'WaitingForResume', 'Healthy', 'Suspended', { suspend: true }],
    ['RunFailed', 'Idle', 'Healthy', 'RunFailed', { suspend: true }],
    ['RunFailed', 'Idle', 'Degraded', 'RunFailed'],
    ['RunFailed', 'Settling', 'Progressing', 'Settling'],
    ['RunFailed', 'Starting', 'Progressing', 'Starting'],
    ['RunFailed', 'WaitingForWindow', 'Healthy', 'WaitingForWindow'],
    ['RunFailed', 'WaitingToRetry', 'Degraded', 'RunFailed'],
    ['RunCancelled', 'Idle', 'Degraded', 'RunCancelled'],
    ['RunCancelled', 'WaitingForWindow', 'Healthy', 'WaitingForWindow'],
    ['ContainersFailing', 'Idle', 'Degraded', 'ContainersFailing'],
    ['ContainersFailing', 'Settling', 'Progressing', 'Settling'],
    ['NeedsNewPod', 'Idle', 'Degraded', 'NeedsNewPod'],
    ['RestartLoop', 'Running', 'Degraded', 'RestartLoop'],
    ['RestartLoop', 'WaitingToRetry', 'Degraded', 'RestartLoop'],
    ['Watching', 'Idle', 'Healthy', 'HeldBack'],
    ['Watching', 'Idle', 'Healthy', 'OlderThanSource'],
    ['RunRefused', 'Starting', 'Degraded', 'RunRefused'],
    ['SecretForbidden', 'Idle', 'Degraded', 'SecretForbidden'],
    ['InvalidSchedule', 'Idle', 'Degraded', 'InvalidSchedule'],
  ];
  for (const [ready, progress, expected, reason, spec = {}] of cases) {
    const conditions = [
      { type: 'Ready', reason: ready, status: /Watching|Suspended/.test(ready) ? 'True' : 'False' },
      { type: 'Progressing', reason: progress, status: progress === 'Idle' ? 'False' : 'True' },
      { type: 'Current', reason, status: { HeldBack: 'False', OlderThanSource: 'Unknown' }[reason] ?? 'True' },
    ];
    const object = { ...AUTOMATIONS, metadata: { generation: 1 }, spec, status: { observedGeneration: 1, conditions } };
    expect([ready, progress, await healthOf(object)]).toEqual([ready, progress, health(expected, `${reason}: `)]);
  }
});

scenarioIf(isHelm4, 'Helm waits for an automation to be ready, and an upgrade keeps its requester', async (box) => {
  const chart = `${box.dir}/chart`;
  mkdirSync(`${chart}/templates`, { recursive: true });
  writeFileSync(`${chart}/Chart.yaml`, 'apiVersion: v2\nname: roll\nversion: 1.0.0\n');
  copyFileSync('examples/automation.yaml', `${chart}/templates/automation.yaml`);
  expect(await deploy(box, chart, ['--timeout=3s'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/ContainerRecreateAutomation.*shop/),
  });

  await box.kubectl(['apply', '-f', 'examples/rollout-deployment.yaml']);
  await user(box, 'colleague', { role: 'admin' });
  expect(await deploy(box, chart, ['--kube-as-user=colleague'])).toMatchObject({ code: 0 });
  const automation = await box.get(AUTOMATIONS, 'shop');
  expect(conditionOf(automation, 'Ready').status).toBe('True');
  expect(automation.metadata.annotations[ANNOTATION.requestedBy]).not.toBe('colleague');
});
