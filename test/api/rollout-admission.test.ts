import { expect } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { ROLLOUTS } from '../../src/api/resources.ts';
import { BUDGETS, resource, SERVICES } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { createAutomation } from '../support/automations.ts';
import { refusalOf } from '../support/cluster.ts';
import { reportRunning } from '../support/pod-status.ts';
import { container, pod } from '../support/pods.ts';
import { scenario } from '../support/scenario.ts';
import { user } from '../support/users.ts';
import {
  createRollout,
  createWorkload,
  finished,
  startBudget,
  startWorkload,
  waitingFor,
} from '../support/workloads.ts';

/** Admission needs no running Pod. */
const unscheduled = pod('web', [container('app'), container('proxy')], { nodeSelector: { no: 'node' } });

scenario('someone who may create rollouts but not requests can neither create nor edit one', async (box) => {
  await createWorkload(box, 'Deployment', unscheduled, 1);
  const client = await user(box, 'half', { only: ROLLOUTS });
  const text = '"half" may not create containerrecreaterequests';
  expect((await refusalOf(createRollout(box, { client }))).message).toContain(text);

  await createRollout(box, { client: await user(box, 'whole') });
  const withReason = (reason) => ({ metadata: { annotations: { [ANNOTATION.reason]: reason } } });
  for (const patch of [{ spec: { trigger: 'again' } }, { spec: { paused: true } }, withReason('other')]) {
    expect((await refusalOf(box.patch(ROLLOUTS, 'roll', patch, { client }))).message).toContain(text);
  }
  const tooLong = { ...withReason('x'.repeat(2000)), spec: { paused: true } };
  expect((await refusalOf(box.patch(ROLLOUTS, 'roll', tooLong))).message).toContain(ANNOTATION.reason);
});

scenario('what could restart nothing is refused by name', async (box) => {
  await createWorkload(box, 'Deployment', unscheduled, 1);
  await createWorkload(box, 'StatefulSet', unscheduled, 0);
  const cases = [
    [{ kind: 'DaemonSet', dryRun: false }, 'spec.targetRef: DaemonSet web was not found'],
    [{ kind: 'StatefulSet' }, 'spec.targetRef: StatefulSet web matches no Pod'],
    [
      { targetRef: { apiVersion: 'batch/v1', kind: 'Job', name: 'web' }, dryRun: false },
      'spec.targetRef: Job web of batch/v1 controls no Pod',
    ],
    [{ kind: 'deploy/web' }, 'spec.targetRef.kind'],
    [{ podNames: [] }, 'spec.podNames'],
    [{ podNames: ['pod/web'] }, 'spec.podNames[0]'],
    [{ podNames: ['web'] }, 'there is no Pod "web" among those of Deployment web'],
    [{ nodeSelector: {} }, 'spec.nodeSelector'],
    [{ nodeSelector: { 'a,b': 'c' } }, 'each key must be a label name'],
    [{ last: {} }, /spec.last: .*an empty selector/],
    [
      { last: { matchExpressions: [{ key: 'a', operator: 'In', values: Array(1000).fill('replica') }] } },
      'spec.last: it has over',
    ],
    [{ pauseAfter: 0 }, 'spec.pauseAfter'],
    [{ intervalSeconds: -1 }, 'spec.intervalSeconds'],
    [{ selector: { matchLabels: { app: 'wbe' } } }, 'spec.selector: selector app=wbe matches no Pod'],
    [{ selector: {} }, /spec.selector: .*an empty selector would match every Pod/],
    [{ selector: { matchLabels: {}, matchExpressions: [] } }, 'an empty selector'],
    [
      { selector: { matchLabels: { tier: 'a' } }, targetRef: { kind: 'Deployment', name: 'web' } },
      'Deployment web (selector tier=a) matches no Pod',
    ],
    [{ targetRef: undefined, nodeSelector: { pool: 'gpu' } }, 'set targetRef, selector or podNames'],
    [{ containers: ['app', 'prxy'] }, /containers\[1\].name: no Pod .* "prxy"; choose from: app, proxy/],
    [{ containers: ['app', 'app'] }, '"app" is repeated'],
    [{ containers: [] }, 'spec.containers'],
    ...[0, '0%', '101%', '2'].map((maxUnavailable) => [{ maxUnavailable }, 'spec.maxUnavailable']),
    [{ maxFailures: -1 }, 'spec.maxFailures'],
  ];
  for (const [options, text] of cases) {
    expect((await refusalOf(createRollout(box, Object.assign({ dryRun: true }, options)))).message).toMatch(text);
  }
});

scenario('defaults are filled in, the creator is recorded, and the choice of Pods cannot be edited', async (box) => {
  await createWorkload(box, 'Deployment', unscheduled, 1);
  const client = await user(box, 'developer', { groups: ['team'] });
  const forged = { annotations: { [ANNOTATION.requestedBy]: 'admin', [ANNOTATION.requesterGroups]: '["on-call"]' } };
  const spec = { targetRef: { kind: 'Deployment', name: 'web' }, containers: [{ name: 'app' }] };
  const created = await box.create(ROLLOUTS, { metadata: { name: 'roll', ...forged }, spec }, { client });
  expect(created.spec).toMatchObject({ maxUnavailable: 1, maxFailures: 0, strategy: { minStartedSeconds: 10 } });
  const stamp = {
    [ANNOTATION.requestedBy]: 'developer',
    [ANNOTATION.requesterGroups]: '["team","system:authenticated"]',
    [ANNOTATION.ticket]: expect.any(String),
  };
  expect(created.metadata.annotations).toEqual({ ...stamp, [ANNOTATION.restored]: 'true' });

  const edit = (patch) => box.patch(ROLLOUTS, 'roll', patch, { client });
  await edit({ spec: { paused: true, maxUnavailable: '50%', maxFailures: 2, trigger: 'x' } });
  expect((await edit({ metadata: { annotations: null } })).metadata.annotations).toEqual(stamp);
  expect((await refusalOf(edit({ metadata: forged }))).message).toContain('is fixed at creation');
  const fixed = {
    targetRef: { name: 'other' },
    selector: { matchLabels: { app: 'web' } },
    nodeSelector: { pool: 'gpu' },
    podNames: ['web'],
    last: { matchLabels: { role: 'primary' } },
    activeDeadlineSeconds: 60,
    ttlSecondsAfterFinished: 60,
  };
  for (const [field, value] of Object.entries(fixed)) {
    expect((await refusalOf(edit({ spec: { [field]: value } }))).message).toContain(`${field} is immutable`);
  }
});

scenario('a workload with no Pod yet is admitted, and an edit only warns once it is gone', async (box) => {
  // Its Pods cannot be created.
  await createWorkload(box, 'Deployment', pod('web', [container('app')], { serviceAccountName: 'missing' }), 1);
  await createRollout(box);
  expect(await finished(box)).toMatchObject({ total: 0, verdict: { status: 'True' } });

  await box.delete(workloadResource('Deployment'), 'web');
  const warnings = [];
  await box.patch(ROLLOUTS, 'roll', { spec: { trigger: 'x' } }, { onWarning: (text) => warnings.push(text) });
  expect(warnings).toEqual([expect.stringContaining('Deployment web was not found')]);
  expect(await waitingFor(box, 'InvalidTarget')).toMatchObject({ status: 'False' });
});

scenario('a dry run admits a rollout together with a workload that does not exist yet, and warns', async (box) => {
  const warnings = [];
  await createRollout(box, { dryRun: true, onWarning: (text) => warnings.push(text) });
  expect(warnings).toEqual([expect.stringContaining('Deployment web was not found')]);
  const { status } = await refusalOf(createRollout(box));
  expect(status.details.causes).toMatchObject([{ reason: 'TargetNotFound', field: 'spec.targetRef' }]);
});

const labels = { app: 'web' };
const selector = { matchLabels: labels };

async function warningsOf(box, options?) {
  const warnings = [];
  await createRollout(box, { ...options, dryRun: true, onWarning: (text) => warnings.push(text) });
  return warnings;
}

scenario('a run that budgets would stall is warned of', async (box) => {
  // It is still starting, however long the test takes. Later it would be warned of as a standby.
  const unready = container('proxy', { readinessProbe: { tcpSocket: { port: 1 }, initialDelaySeconds: 3600 } });
  await box.start(pod('web', [container('app')], { labels }));
  await reportRunning(await box.createPod(pod('sick', [unready], { labels })), { ready: false });
  await startBudget(box, 2, 0);
  expect(await warningsOf(box, { selector })).toEqual([expect.stringContaining('web allows no disruption now')]);
  expect(await warningsOf(box, { selector, containers: ['proxy'] })).toEqual([]);

  await box.patch(BUDGETS, 'web', { spec: { unhealthyPodEvictionPolicy: 'IfHealthyBudget' } });
  expect(await warningsOf(box, { selector, containers: ['proxy'] })).toEqual([
    expect.stringContaining('web protects unready Pods too'),
  ]);
});

scenario('a run whose maxUnavailable is used up is warned of, but not for Pods without its containers', async (box) => {
  await startWorkload(box, 'Deployment', pod('web', [container('app')]), 1);
  await box.createPod(pod('other', [container('cache')], { labels, nodeSelector: { no: 'node' } }));
  expect(await warningsOf(box, { selector })).toEqual([]);
  await box.createPod(pod('pending', [container('app')], { labels, nodeSelector: { no: 'node' } }));
  expect(await warningsOf(box, { selector })).toEqual([
    expect.stringContaining('is used up by 1 unavailable Pod that it cannot restart, such as pending'),
  ]);
  expect(await warningsOf(box, { selector, maxUnavailable: 2 })).toEqual([]);

  // This quota keeps the second replica from being made.
  const quotas = resource('v1', 'ResourceQuota', 'resourcequotas');
  await box.create(quotas, { metadata: { name: 'full' }, spec: { hard: { pods: '1' } } });
  await box.until(quotas, 'full', 'counted', ({ status }) => status?.used);
  await box.patch(workloadResource('Deployment'), 'web', { spec: { replicas: 2 } });
  expect(await warningsOf(box)).toEqual([expect.stringContaining('1 Pod missing from the workload')]);
});

scenario('a static Pod is refused, and skipped by a rollout that has others', async (box) => {
  // The mirror Pod that a kubelet would make.
  const mirror = pod('static', [container('app')], { labels, nodeName: `${box.namespace}-node` });
  mirror.metadata.annotations = { 'kubernetes.io/config.mirror': 'hash' };
  await box.start(pod('web', [container('app')], { labels: { ...labels, regular: 'yes' } }));
  await box.createPod(mirror);
  expect(await warningsOf(box, { selector })).toContain('the run will skip 1 static Pod');
  const onlyStatic = { ...selector, matchExpressions: [{ key: 'regular', operator: 'DoesNotExist' }] };
  for (const create of [() => box.request('static', ['app']), () => createRollout(box, { selector: onlyStatic })]) {
    expect((await refusalOf(create())).status.details.causes).toMatchObject([{ reason: 'StaticPod' }]);
  }
});

scenario('a node without a ready daemon is warned of, to a request and to a rollout', async (box) => {
  await box.createPod(pod('web', [container('app')], { labels, nodeName: `${box.namespace}-node` }));
  const strategy = { forceRecreate: true };
  const warnings = [];
  await box.request('web', ['app'], { strategy, dryRun: true, onWarning: (text) => warnings.push(text) });
  expect(warnings).toEqual([expect.stringContaining(`node ${box.namespace}-node has no ready daemon`)]);
  expect(await warningsOf(box, { selector, strategy })).toEqual([
    expect.stringContaining(`node ${box.namespace}-node has no ready daemon`),
  ]);
});

const reloadAll = (box, reload, { onWarning, ...spec } = {}) => {
  const containers = [{ name: 'app', reload }];
  const rollout = {
    metadata: { name: 'roll' },
    spec: { targetRef: { kind: 'Deployment', name: 'web' }, containers, ...spec },
  };
  return box.create(ROLLOUTS, rollout, { dryRun: !spec.paused, onWarning });
};

scenario('a run whose checks or reloads cannot work is refused, by Pod and annotation', async (box) => {
  const [check, reload] = ['check', 'reload'].map((action) => `${action}.crr-operator.dev/app`);
  const cases = [
    [{}, {}, {}, 'ReloadNotDeclared'],
    [{ [reload]: 'SIGKILL' }, {}, {}, 'InvalidAnnotation'],
    [{ [check]: 'nginx -t' }, {}, undefined, 'InvalidAnnotation'],
    [{}, { envFrom: [{ configMapRef: { name: 'config' } }] }, { signal: 'SIGHUP' }, 'ReloadCannotServe'],
  ];
  for (const [index, [annotations, fields, way, reason]] of cases.entries()) {
    const name = `web-${index}`;
    await startWorkload(box, 'Deployment', pod(name, [container('app', fields)], { annotations }), 1);
    const { message, status } = await refusalOf(reloadAll(box, way, { targetRef: { kind: 'Deployment', name } }));
    expect([status.details.causes[0].reason, message]).toEqual([reason, expect.stringContaining(`in Pod ${name}-`)]);
  }
});

scenario('what only reloads gets no warning about a restart', async (box) => {
  const app = container('app', { volumeMounts: [{ name: 'config', mountPath: '/config' }] });
  const volumes = [{ name: 'config', configMap: { name: 'config' } }];
  const annotations = { 'reload.crr-operator.dev/app': 'SIGHUP' };
  await startWorkload(box, 'Deployment', pod('web', [app], { annotations, volumes }), 1);
  await box.create(SERVICES, { metadata: { name: 'web' }, spec: { selector: { app: 'web' }, ports: [{ port: 80 }] } });
  await startBudget(box, 1, 0);
  const [ofRestart, ofReloads] = [[], []];
  await reloadAll(box, undefined, { onWarning: (text) => ofRestart.push(text) });
  await reloadAll(box, {}, { onWarning: (text) => ofReloads.push(text) });
  await createAutomation(box, { dryRun: true, onWarning: (text) => ofReloads.push(text) });
  expect(ofRestart.join()).toMatch(/only one ready Pod.*allows no disruption/);
  expect(ofReloads.filter((text) => !text.includes('no ready daemon'))).toEqual([]);
});

scenario('a controller that knows no reloads cannot store the start of such a run', async (box) => {
  await startWorkload(box, 'Deployment', pod('web', [container('app')]), 1);
  await reloadAll(box, { signal: 'SIGHUP' }, { paused: true });
  await waitingFor(box, 'Paused');
  const asEarlier = box.patch(ROLLOUTS, 'roll', { status: { reloads: null } }, { subresource: 'status' });
  expect((await refusalOf(asEarlier)).message).toContain('too old to reload');
});
