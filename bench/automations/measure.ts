// Many automations over many Pods. It needs no cluster, so it can also be run by itself.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { componentLabels } from '../../src/api/names.ts';
import { AUTOMATIONS, REQUESTS } from '../../src/api/resources.ts';
import { conditionOf } from '../../src/domain/condition.ts';
import { timestamp } from '../../src/kube/time.ts';
import { stampOf } from '../../src/webhook/requester.ts';
import { median, mib, ms, peakPerSecond, range, seconds, times, whole } from '../numbers.ts';
import { progress, Report } from '../report.ts';
import { FULL, SMALL } from '../scale.ts';
import { realisticPod, runningStatus } from '../simulated/pod.ts';
import { ApiServer, REQUESTER } from './api-server.ts';

const OWN_NAMESPACE = 'crr-system';
/** As the chart sets them, under its default memory limit. */
const V8_FLAGS = ['--max-semi-space-size=2', '--heap-growing-percent=30', '--max-opt=1', '--max-old-space-size=768'];
const NODE = 'simulated';
const SETTLE_SECONDS = 5;
/** What the controller allows itself. A kubelet syncs a Pod at each write. */
const POD_WRITES_PER_SECOND = 25;
/** "Flat", with room for the noise between two runs. */
const FLAT = 1.25;
const TIMEOUT_MS = 180_000;

export async function measureAutomationGrowth({ scale, report }) {
  const runs = [];
  for (const count of scale.automationGrowth.counts) {
    const run = await measureRun(count, scale.automationGrowth);
    runs.push(run);
    report.addAutomationRun({
      Automations: whole(count),
      Pods: whole(count * scale.automationGrowth.replicas),
      'Until all are current': seconds(run.wallMs),
      'CPU for each': ms(run.cpuMs),
      'Calls for each': run.callsEach.toFixed(1),
      'Peak calls a second': run.peakCalls,
      'Peak Pod writes a second': run.peakPodWrites,
      'Idle calls': run.idleCalls,
      'Peak RSS with the Pods alone': mib(run.baseMib),
      'Peak RSS': mib(run.peakMib),
      'Change to first order': `${seconds(run.orderMs)} (median ${seconds(run.medianOrderMs)})`,
    });
  }
  const [small, large] = runs;
  const factor = large.count / small.count;
  const growth = (measure, field, limit) => ({
    measure: `${measure}, from ${whole(small.count)} to ${whole(large.count)} automations`,
    result: times(large[field] / small[field]),
    target: `${limit} x or less`,
    isMet: large[field] / small[field] <= limit,
  });
  const most = (measure, field, limit) => {
    const result = Math.max(small[field], large[field]);
    return { measure, result, target: limit ? `${limit} or less` : 'none', isMet: result <= limit };
  };
  const rows = [
    growth("Controller's peak RSS", 'peakMib', factor),
    growth('Slowest time from a change to the first stop order', 'orderMs', FLAT),
    growth('CPU time for each new automation', 'cpuMs', FLAT),
    growth('API calls for each new automation', 'callsEach', FLAT),
    most('Pod writes in one second, while automations are created', 'peakPodWrites', POD_WRITES_PER_SECOND),
    most("Idle calls, other than watches and the Pods' first records", 'idleCalls', 0),
  ];
  for (const row of rows) report.addAutomationGrowth(row);
}

async function measureRun(count, { namespaces, replicas, changes, idleSeconds }) {
  const api = new ApiServer();
  await api.start();
  const apps = range(count).map((index) => ({ namespace: `team-${index % namespaces}`, name: `app-${index}` }));
  progress(`  ${whole(count)} automations over ${whole(count * replicas)} Pods`);
  createDaemon(api);
  for (const app of apps) createApp(api, app, replicas);
  const controller = fork(`${import.meta.dirname}/controller.ts`, [api.url, OWN_NAMESPACE], { execArgv: V8_FLAGS });
  const answer = async () => (await once(controller, 'message', { signal: AbortSignal.timeout(TIMEOUT_MS) }))[0];
  const usage = () => (controller.send('usage'), answer());
  try {
    await answer();
    const base = await usage();
    api.calls = [];
    const startMs = performance.now();
    const allCurrent = untilWritten(api, AUTOMATIONS, count, (one) => conditionOf(one, 'Current')?.status === 'True');
    for (const app of apps) automate(api, app);
    const wallMs = (await allCurrent) - startMs;
    const { cpuMs } = await usage();
    // The watch of ConfigMaps opens after the first plans, and has their sources read once more.
    await sleep(2000);

    const idleMs = performance.now();
    await sleep(idleSeconds * 1000);
    const calls = [...api.calls];
    const isPodWrite = ({ verb, resource }) => verb === 'PATCH' && resource === 'pods';
    const others = calls.filter((call) => !isPodWrite(call));
    const delays = [];
    for (const app of apps.slice(-changes)) delays.push(await timeChange(api, app));
    return {
      count,
      wallMs,
      cpuMs: (cpuMs - base.cpuMs) / count,
      callsEach: others.length / count,
      peakCalls: peakPerSecond(calls),
      peakPodWrites: peakPerSecond(calls.filter(isPodWrite)),
      idleCalls: others.filter(({ atMs }) => atMs > idleMs).length,
      baseMib: base.peakMib,
      peakMib: (await usage()).peakMib,
      orderMs: Math.max(...delays),
      medianOrderMs: median(delays),
    };
  } finally {
    controller.kill();
    api.stop();
  }
}

/** The controller gives no order to a node without a ready daemon. */
function createDaemon(api) {
  const metadata = { namespace: OWN_NAMESPACE, name: 'daemon', labels: componentLabels('daemon') };
  const spec = { nodeName: NODE, containers: [{ name: 'daemon', image: 'daemon' }] };
  api.create('pods', { metadata, spec, status: runningStatus({ spec }, 0) });
}

const writeAt = (atMs) => [{ time: timestamp(atMs), fieldsV1: { 'f:data': {} } }];

/** A StatefulSet that is an hour old. Its Pods take variables from a ConfigMap, so no node need check their files. */
function createApp(api, app, replicas) {
  const labels = { app: app.name };
  const metadata = { ...app, creationTimestamp: timestamp(Date.now() - 3_600_000) };
  const managedFields = writeAt(Date.parse(metadata.creationTimestamp));
  api.create('configmaps', { metadata: { ...metadata, managedFields }, data: { SETTING: 'old' } });
  const status = { observedGeneration: 1, replicas, updatedReplicas: replicas };
  const set = api.create('statefulsets', { metadata, spec: { replicas, selector: { matchLabels: labels } }, status });
  const pod = realisticPod({ nodeName: NODE, labels, owner: set.metadata });
  Object.assign(pod.metadata.ownerReferences[0], { apiVersion: 'apps/v1', kind: 'StatefulSet' });
  const envFrom = [{ configMapRef: { name: app.name } }];
  const spec = {
    nodeName: NODE,
    containers: pod.spec.containers.map((one) => ({ ...one, volumeMounts: [], envFrom })),
  };
  for (const index of range(replicas)) {
    const name = `${app.name}-${index}`;
    api.create('pods', { metadata: { ...pod.metadata, ...metadata, name }, spec, status: runningStatus(pod, index) });
  }
}

function automate(api, app) {
  const rollout = { targetRef: { apiVersion: 'apps/v1', kind: 'StatefulSet', name: app.name }, canarySeconds: 0 };
  api.create(AUTOMATIONS.plural, {
    metadata: { ...app, annotations: stampOf(REQUESTER) },
    spec: { rollout, onConfigChange: { settleSeconds: SETTLE_SECONDS } },
  });
}

async function timeChange(api, app) {
  const isOrdered = ({ spec, status }) => spec.podName.startsWith(`${app.name}-`) && status?.stopOrders?.length;
  const ordered = untilWritten(api, REQUESTS, 1, isOrdered);
  const startMs = performance.now();
  api.patch('configmaps', app, { metadata: { managedFields: writeAt(Date.now()) }, data: { SETTING: 'new' } });
  return (await ordered) - startMs;
}

/** Resolves to the time by which so many objects have passed the check. */
function untilWritten(api, kind, count, check) {
  const { promise, resolve, reject } = Promise.withResolvers();
  const passed = new Set();
  const giveUp = () => reject(new Error(`gave up waiting for ${kind.plural}, at ${passed.size} of ${count}`));
  const timer = setTimeout(giveUp, TIMEOUT_MS);
  const watcher = ({ plural, object }) => {
    if (plural === kind.plural && check(object) && passed.add(object.metadata.uid).size === count)
      resolve(performance.now());
  };
  api.watchers.add(watcher);
  return promise.finally(() => (clearTimeout(timer), api.watchers.delete(watcher)));
}

if (import.meta.main) {
  const { values } = parseArgs({ options: { small: { type: 'boolean' } } });
  const report = new Report();
  await measureAutomationGrowth({ scale: values.small ? SMALL : FULL, report });
  console.log(report.tables().join('\n\n'));
}
