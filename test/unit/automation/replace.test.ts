import { expect, test } from '@jest/globals';
import { ANNOTATION } from '../../../src/api/names.ts';
import { readTemplate, templateOf } from '../../../src/controller/automation/revisions.ts';
import { checkRequestOf } from '../../../src/controller/rollout/replacement-check.ts';
import { planReplacement } from '../../../src/controller/rollout/replacement.ts';
import { newRun } from '../../../src/controller/rollout/status.ts';
import { Coverage } from '../../../src/domain/advice/automation.ts';
import { succeededConditionOf } from '../../../src/domain/condition.ts';
import { followedPodOf } from '../../../src/domain/staleness/followed-pod.ts';
import { Judge } from '../../../src/domain/staleness/judge.ts';
import { APP, podAt, START_MS, startAgain, timeAt, World } from './world.ts';

const SURGE = { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } };
const workloadOf = (spec = {}, podSpec = {}) => ({
  metadata: {},
  spec: { replicas: 1, strategy: SURGE, template: { spec: { containers: APP, ...podSpec } }, ...spec },
});
const CHECK = { 'check.crr-operator.dev/app': '["check"]' };
const PROBE = { readinessProbe: {} };
const checked = (probes, spec?) =>
  workloadOf({
    ...spec,
    template: {
      metadata: { annotations: CHECK },
      spec: { containers: [{ name: 'app', ...probes }] },
    },
  });
const ofSet = (updateStrategy) => ({ strategy: undefined, updateStrategy });
const mounts = (...names) => ({ volumeMounts: names.map((name) => ({ name, mountPath: `/${name}` })) });
const volumes = [
  { name: 'source', configMap: { name: 'web' } },
  { name: 'rendered', emptyDir: {} },
];
/** The containers and the rest of the Pod's spec, by how the change reaches the program. */
const READS = {
  variable: [APP, {}],
  folder: [[{ name: 'app', ...mounts('source') }], { volumes }],
  both: [[{ ...APP[0], ...mounts('source') }], { volumes }],
  init: [
    [{ name: 'app', ...mounts('rendered') }],
    { volumes, initContainers: [{ name: 'render', ...mounts('source', 'rendered') }] },
  ],
};

function podOf(reads, name, seconds, revision) {
  const pod = podAt(name, seconds, ...READS[reads]);
  pod.metadata.labels = { 'controller-revision-hash': revision };
  pod.metadata.annotations['reload.crr-operator.dev/app'] = '["reload"]';
  return pod;
}

/** The source changes at second 10. */
function changed(replacePods, reads, workload = workloadOf(), spec = {}) {
  const world = new World({ onConfigChange: { replacePods }, ...spec });
  world.pods = [podOf(reads, 'web-0', -3600, '1')];
  Object.assign(world.pods[0].metadata.annotations, workload?.spec.template.metadata?.annotations);
  world.template = workload ? templateOf(workload, { name: '1', ms: 0 }) : { state: 'Unreadable' };
  world.run(0);
  world.put('ConfigMap web', { v: '2' }).run(10);
  return world;
}

const actionsOf = ({ rollouts }) =>
  rollouts.map(({ spec }) => (spec.cause.replacesPods ? 'replace' : spec.containers[0].reload ? 'reload' : 'restart'));

test.each([
  ['Never', 'variable', 'one replica', 'restart', workloadOf()],
  ['Never', 'init', 'one replica', 'NeedsNewPod', workloadOf()],
  ['IfNeeded', 'variable', 'one replica', 'replace', workloadOf()],
  ['IfNeeded', 'folder', 'one replica', 'reload', workloadOf()],
  ['IfNeeded', 'variable', 'two replicas', 'restart', workloadOf({ replicas: 2 })],
  ['IfNeeded', 'init', 'two replicas', 'replace', workloadOf({ replicas: 2 })],
  ['IfNeeded', 'variable', 'Recreate', 'restart', workloadOf({ strategy: { type: 'Recreate' } })],
  ['IfNeeded', 'init', 'Recreate', 'replace', workloadOf({ strategy: { type: 'Recreate' } })],
  [
    'IfNeeded',
    'variable',
    'no surge',
    'restart',
    workloadOf({ strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: '25%' } } }),
  ],
  [
    'IfNeeded',
    'variable',
    'maxUnavailable 1',
    'restart',
    workloadOf({ strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 1 } } }),
  ],
  ['IfNeeded', 'variable', 'a claim', 'restart', workloadOf({}, { volumes: [{ persistentVolumeClaim: {} }] })],
  ['IfNeeded', 'variable', 'a host port', 'restart', workloadOf({}, { containers: [{ ports: [{ hostPort: 80 }] }] })],
  ['IfNeeded', 'variable', 'a check and no probe', 'replace', checked({})],
  ['IfNeeded', 'both', 'a check and no probe', 'restart', checked({})],
  ['IfNeeded', 'both', 'a check and a probe', 'replace', checked(PROBE)],
  ['IfNeeded', 'both', 'a check, a probe and two replicas', 'replace', checked(PROBE, { replicas: 2 })],
  ['Never', 'both', 'a check, a probe and two replicas', 'restart', checked(PROBE, { replicas: 2 })],
  ['IfNeeded', 'variable', 'a check, a probe and two replicas', 'restart', checked(PROBE, { replicas: 2 })],
  ['IfNeeded', 'both', 'no check and two replicas', 'restart', workloadOf({ replicas: 2 })],
  [
    'IfNeeded',
    'both',
    'a check and Recreate',
    'restart',
    checked(PROBE, { replicas: 2, strategy: { type: 'Recreate' } }),
  ],
  ['IfNeeded', 'both', 'a check in a StatefulSet of one', 'restart', checked(PROBE, ofSet({}))],
  ['IfNeeded', 'variable', "the host's network", 'restart', workloadOf({}, { hostNetwork: true })],
  ['IfNeeded', 'variable', 'a StatefulSet of one', 'restart', workloadOf(ofSet({ rollingUpdate: { partition: 0 } }))],
  ['Always', 'folder', 'two replicas', 'replace', workloadOf({ replicas: 2 })],
  ['Always', 'variable', 'a pause', 'restart', workloadOf({ paused: true })],
  ['Always', 'init', 'a pause', 'NeedsNewPod', workloadOf({ paused: true })],
  ['Always', 'variable', 'OnDelete', 'restart', workloadOf(ofSet({ type: 'OnDelete' }))],
  ['Always', 'init', 'a partition', 'NeedsNewPod', workloadOf(ofSet({ rollingUpdate: { partition: 1 } }))],
  ['Always', 'variable', 'another kind', 'restart', null],
  ['Always', 'init', 'another kind', 'NeedsNewPod', null],
])('%s, read through %s, with %s: %s', (replacePods, reads, _, expected, workload) => {
  const world = changed(replacePods, reads, workload);
  const { ready } = world.run(15, 16);
  expect([...actionsOf(world), ready.reason]).toEqual(expected === 'NeedsNewPod' ? [expected] : [expected, 'Watching']);
});

test.each([
  ['folder', 'All'],
  ['both', 'Some'],
  ['variable', 'None'],
  ['init', 'None'],
])('of a change through %s, a check sees: %s', (reads, sight) => {
  const { automation, pods } = changed('Always', reads);
  const knowledge = { instances: new Map(), checks: new Map(), reloads: new Map() };
  const { stale } = new Judge(automation, START_MS + 10_000).judge(followedPodOf(pods[0]), knowledge);
  expect(stale).toMatchObject([{ sight }]);
});

test('a run has one request for its checks, in a Pod where they can run, until the content changes', () => {
  const rollout = { metadata: { name: 'web', uid: 'run' }, spec: { containers: APP }, status: { run: 1 } };
  const pods = ['a', 'b', 'down', 'unchecked'].map((name) => podOf('folder', name, -3600, '1'));
  for (const pod of pods.slice(0, 3)) Object.assign(pod.metadata.annotations, CHECK);
  pods[2].status.containerStatuses[0].state = { waiting: {} };
  const requestOf = (among, contentMs = 1, inSight = ['app']) =>
    checkRequestOf(rollout, among, () => ({ inSight, contentMs }));
  const { metadata, spec } = requestOf(pods);
  expect(spec.containers).toEqual([{ name: 'app', reload: { checkOnly: true } }]);
  expect(requestOf(pods.toReversed()).metadata.name).toBe(metadata.name);
  expect(requestOf(pods, 2).metadata.name).not.toBe(metadata.name);
  expect([requestOf(pods.slice(2)), requestOf(pods, 1, [])]).toEqual([undefined, undefined]);
});

test.each([
  ['IfNeeded', 'init', true],
  ['Never', 'init', false],
  ['IfNeeded', 'variable', false],
])(
  '%s, read through %s, with two replicas behind a Service, warns of no preStop hook: %s',
  (replacePods, reads, warns) => {
    const { automation, pods } = changed(replacePods, reads);
    const service = { metadata: {}, spec: { selector: pods[0].metadata.labels, ports: [{ port: 80 }] } };
    const coverage = new Coverage(automation.spec, workloadOf({ replicas: 2 }), [service]);
    coverage.add(pods[0]);
    expect(coverage.advice().some(({ code }) => code === 'NoPreStop')).toBe(warns);
  },
);

test('a source that only an init container reads counts as followed', () => {
  expect(changed('IfNeeded', 'init').run(11).ready.message).toBe('follows ConfigMap web');
});

test('it says what keeps it from replacing, and goes on when that has ended', () => {
  const world = changed('IfNeeded', 'init', workloadOf({ paused: true }));
  const { ready, recheckInMs } = world.run(15, 100);
  expect([ready.message, recheckInMs]).toEqual([expect.stringContaining('the Deployment is paused'), 30_000]);
  world.template = templateOf(workloadOf(), { name: '1', ms: 0 });
  world.run(130);
  expect(actionsOf(world)).toEqual(['replace']);
});

test.each([
  [{ app: 'web' }, 'replace'],
  [{ role: 'primary' }, 'restart'],
])('a selector for %j gives a %s', (matchLabels, action) => {
  const workload = workloadOf();
  workload.spec.template.metadata = { labels: { app: 'web' } };
  const world = changed('Always', 'variable', workload, { rollout: { selector: { matchLabels } } });
  world.run(15);
  expect([actionsOf(world), world.rollouts[0].spec.targetRef.name]).toEqual([[action], 'web']);
});

test.each([
  ['Settling', 12, () => {}],
  ['WaitingForResume', 15, (world) => world.edit({ suspend: true })],
  ['WaitingForWindow', 15, (world) => world.edit({ window: { cron: '0 3 * * *', durationSeconds: 60 } })],
  ['WaitingForTurn', 15, () => ({ obstacleToRun: () => 'no room' })],
  ['Idle', 15, (world) => void (world.template = { ...world.template, revision: '2', times: [START_MS + 11_000] })],
])('it replaces nothing while it is %s', (progress, seconds, act) => {
  const world = changed('Always', 'init');
  const facts = act(world);
  expect([world.plan(seconds, facts === world ? {} : facts).progress, world.rollouts]).toEqual([progress, []]);
});

test('content that was meant for a template which is taken back reaches no new Pod without a trigger', () => {
  const world = changed('IfNeeded', 'init');
  const { template } = world;
  world.template = { ...template, revision: '2', times: [START_MS + 11_000] };
  world.run(11);
  world.template = template;
  world.run(100, 200);
  expect([world.stale, world.rollouts]).toEqual([['web-0/app RolledBack'], []]);
  world.trigger('1').run(210);
  expect(actionsOf(world)).toEqual(['replace']);
});

test('an immutable source that was made anew replaces nothing, because a new Pod may get the old one too', () => {
  const world = new World({ onConfigChange: { replacePods: 'Always' } });
  world.pods = [podOf('init', 'web-0', -3600, '1')];
  world.template = templateOf(workloadOf(), { name: '1', ms: 0 });
  world.sources.get('ConfigMap web').immutable = true;
  world.run(0);
  const source = world.put('ConfigMap web', { v: '2' }).sources.get('ConfigMap web');
  Object.assign(source, { immutable: true }).metadata.creationTimestamp = timeAt(10);
  world.run(10, 15, 20);
  expect([world.stale, world.rollouts]).toEqual([['web-0/app ImmutableReplaced'], []]);
});

/** The run has made revision 2, whose Pod has failed. */
function failed(reads, spec?) {
  const world = changed('IfNeeded', reads, workloadOf(), spec);
  world.run(15, 16);
  world.template = templateOf(
    { ...workloadOf(), status: { replicas: 2 } },
    { name: '2', ms: START_MS + 16_000, isOurs: true },
  );
  world.pods.push(podOf(reads, 'web-1', 17, '2'));
  world.pods[1].status.conditions = [];
  world.run(17);
  world.complete(30, 'ReplacementFailed', { failed: 1, failures: [{ pod: 'web-1', reason: 'ReplacementFailed' }] });
  return world;
}

test.each(['variable', 'init'])('a bad change through %s is not repeated, and its fix is not held back', (reads) => {
  const world = failed(reads);
  expect([world.run(30, 40).ready.reason, world.stale]).toEqual(['RunFailed', ['web-0/app RunFailed']]);
  expect(world.run(40).ready.message).toContain('the next run goes on with the fix');
  world.put('ConfigMap web', { v: '3' }).run(41, 46);
  expect(actionsOf(world)).toEqual(['replace', 'replace']);
});

test('the Pod that has survived is not restarted in place, by a schedule or once replacing is off', async () => {
  const rollout = { targetRef: { kind: 'StatefulSet', name: 'web' }, containers: [{ name: 'app' }] };
  const world = failed('variable', { rollout, schedule: { cron: '1 0 * * *' } });
  world.run(30, 60);
  expect([world.rollouts[1].spec.cause.type, await world.due()]).toEqual(['Schedule', ['web-1/app']]);
  world.run(61);
  world.complete(62, 'Recreated', {}).edit({ onConfigChange: {} }).run(62);
  world.put('ConfigMap web', { v: '3' }).run(100, 105);
  expect([actionsOf(world).at(-1), await world.due()]).toEqual(['restart', ['web-1/app']]);
});

test('a new Pod that crashes soon after the run is reported', () => {
  const world = changed('IfNeeded', 'variable');
  world.run(15, 16);
  world.pods = [podOf('variable', 'web-1', 17, '2')];
  expect(world.complete(80, 'Recreated', { succeeded: 1 }).run(80).ready.reason).toBe('Watching');
  startAgain(world.pods[0], 200, 'app', 3);
  expect(world.run(201).ready.reason).toBe('ContainersFailing');
});

test('a program that rewrites its source as it starts is slowed down, although each run is superseded', () => {
  const world = changed('Always', 'variable');
  for (const seconds of [15, 25, 35]) {
    world.run(seconds, seconds + 1);
    world
      .complete(seconds + 4, 'Superseded', {})
      .put('ConfigMap web', { v: `${seconds}` })
      .run(seconds + 4);
  }
  expect([world.run(45).ready.reason, world.rollouts.length]).toEqual(['RestartLoop', 3]);
});

test.each([
  [[undefined, 'a'], true],
  [['a', 'b'], true],
  [['a', 'a'], false],
  [['a', undefined], false],
])('of revisions with the annotations %j, the last is ours: %s', async (times, isOurs) => {
  const specs = times.map((time, image) => ({
    template: { metadata: { annotations: { [ANNOTATION.replacedAt]: time } }, spec: { image } },
  }));
  const metadata = { name: 'web-1', ownerReferences: [{ uid: 'web', controller: true }] };
  const items = specs.map((spec, revision) => ({ metadata, spec, data: { spec }, revision }));
  const client = {
    get: () => ({ metadata: { uid: 'web' }, spec: specs[1], status: { replicas: 2 } }),
    pages: () => [{ items }],
  };
  for (const kind of ['Deployment', 'DaemonSet']) {
    const template = await readTemplate(client, 'ns', { kind, name: 'web' });
    expect([template.isOurs, template.times.length === 0]).toEqual([isOurs, isOurs]);
  }
});

/** One plan of a run that started at second 0. The old Pod is stale. By default the template was changed, and has a Pod. */
function planAt(seconds, { edit = () => {}, status = { replacedAt: timeAt(0) }, spec, ...facts } = {}) {
  const rollout = { metadata: {}, spec: { containers: APP, cause: { replacesPods: true }, ...spec } };
  rollout.status = { ...newRun(rollout, 0, START_MS), startTime: timeAt(0), ...status };
  const [old, fresh] = [podOf('variable', 'old', -3600, '1'), podOf('variable', 'new', 1, '2')];
  edit(fresh.status.containerStatuses[0], fresh, old);
  const { revision = '2', annotation = timeAt(0), isOrdered, changedAgain, pods = (...all) => all } = facts;
  const workload = workloadOf({ template: { metadata: { annotations: { [ANNOTATION.replacedAt]: annotation } } } });
  const plan = planReplacement({
    rollout,
    workload,
    template: { revision, replacing: { isOrdered } },
    pods: pods(old, fresh),
    views: pods(old, fresh).filter(({ metadata }) => metadata.labels['controller-revision-hash'] === revision),
    specFor: (pod) => ({ containers: pod === old ? APP : [], changedAgain }),
    busyPod: facts.busyPod,
    check: facts.check,
    stallSeconds: 600,
    now: { wallMs: START_MS + seconds * 1000 },
  });
  return plan.shouldPatch ? 'patch' : succeededConditionOf(plan).reason;
}

const UNCHANGED = { status: {}, revision: '1', annotation: '', pods: (old) => [old] };
const onlyNew = (_, fresh) => [fresh];
const exited =
  (restartCount, seconds = 5) =>
  (status, pod) => {
    Object.assign(status, {
      restartCount,
      ready: false,
      state: { terminated: { exitCode: 1, finishedAt: timeAt(seconds) } },
    });
    pod.status.conditions = [];
  };
const cannotStart = (status) => (status.state = { waiting: { reason: 'CreateContainerConfigError' } });
const unready = (_, pod) => (pod.status.conditions = []);

test.each([
  ['changes the template', 0, UNCHANGED, 'patch'],
  ['does not while it is paused', 0, { ...UNCHANGED, spec: { paused: true } }, 'Paused'],
  ['nor just after the change', 1, { ...UNCHANGED, spec: { cause: { changeTime: timeAt(0) } } }, 'Progressing'],
  ['nor during a restart in place', 0, { ...UNCHANGED, busyPod: 'old' }, 'WaitingForAvailability'],
  ['nor during the check', 0, { ...UNCHANGED, check: 'Running' }, 'Progressing'],
  ['nor after a rejection', 0, { ...UNCHANGED, check: { reason: 'ConfigRejected', message: '' } }, 'ConfigRejected'],
  ['nor again after a crash', 5, { status: {}, spec: { cause: { type: 'Manual' } } }, 'Progressing'],
  ['nor where another has', 5, { status: {}, annotation: 'other' }, 'Progressing'],
  ['but does for a trigger', 5, { status: {}, annotation: 'other', spec: { cause: { type: 'Manual' } } }, 'patch'],
  ['gives in to an undo', 5, { revision: '1', annotation: '' }, 'Undone'],
  ['bears one exit', 6, { edit: exited(0) }, 'Progressing'],
  ['fails at the second', 6, { edit: exited(1) }, 'ReplacementFailed'],
  ['waits for a container that cannot start', 30, { edit: cannotStart }, 'Progressing'],
  ['but not for over a minute', 62, { edit: cannotStart }, 'ReplacementFailed'],
  ['waits for an unready Pod', 599, { edit: unready }, 'Progressing'],
  ['until the deadline', 600, { edit: unready }, 'DeadlineExceeded'],
  ['or a newer change', 5, { edit: unready, changedAgain: ['app'] }, 'Superseded'],
  ['but gives a second run time', 5, { changedAgain: ['app'], spec: { cause: { supersededRuns: 1 } } }, 'Progressing'],
  [
    'names the Pod that blocks a StatefulSet',
    60,
    { isOrdered: true, pods: (old) => [old], edit: (_, __, old) => unready(_, old) },
    'NotRestarted',
  ],
  ['watches the new Pods', 59, { pods: onlyNew }, 'WaitingForCanary'],
  [
    'fails at their first exit',
    31,
    { pods: onlyNew, edit: exited(0, 30), status: { replacedAt: timeAt(0), succeeded: 1 } },
    'ReplacementFailed',
  ],
  ['succeeds after a minute', 60, { pods: onlyNew }, 'Recreated'],
  ['or at a newer change', 5, { pods: onlyNew, changedAgain: ['app'] }, 'Recreated'],
])('a run that replaces Pods %s', (_, seconds, options, expected) => {
  expect(planAt(seconds, options)).toBe(expected);
});
