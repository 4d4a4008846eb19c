import { LABEL } from '../../src/api/names.ts';
import { REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { isAwaitingResume, resumePatch } from '../../src/domain/rollout.ts';
import { resource } from '../../src/kube/resources.ts';
import { kube, OPERATOR_NAMESPACE, until } from '../../test/support/cluster.ts';
import { mib, ms, range, seconds, sum, times, whole } from '../numbers.ts';
import { apiServerCpuMs, processesOf, restartServers, untilQuiet } from '../operator.ts';
import { Watcher } from '../watcher.ts';
import { asClients, podName } from './fleet.ts';

const REVISIONS = resource('apps/v1', 'ControllerRevision', 'controllerrevisions');
/** "Flat", with room for the noise between two runs. */
const FLAT = 1.25;

export async function measureBystanders({ scale, report, fleet }) {
  const count = scale.requestsBesideBystanders;
  const runs = [];
  for (const size of scale.bystanders) {
    await fleet.growTo(size + count);
    const title = `${whole(count)} requests beside ${whole(size)} other Pods`;
    runs.push({ size, ...(await measureRun({ report, fleet }, title, count, () => createRequests(fleet, count))) });
  }
  const { size, controllerMib, webhookMib } = runs.at(-1);
  report.addSimulated({
    measure: `Peak RSS of one controller plus one webhook, beside ${whole(size)} other Pods of ${kb(fleet.podBytes)}`,
    result: mib(controllerMib + webhookMib),
    target: '200 MiB or less',
    isMet: controllerMib + webhookMib <= 200,
  });
  reportGrowth(report, 'other Pods', runs);
}

export async function measureRequests({ scale, report, fleet }) {
  await fleet.growTo(scale.sizes.at(-1));
  const runs = [];
  for (const size of scale.sizes) {
    const work = () => createRequests(fleet, size);
    runs.push({ size, ...(await measureRun({ report, fleet }, `${whole(size)} requests`, size, work)) });
  }
  reportGrowth(report, 'requests', runs);
}

export async function measureRollouts({ scale, report, fleet }) {
  await fleet.growTo(scale.sizes.at(-1));
  const runs = [];
  for (const size of scale.sizes) {
    const work = () => runRollout(fleet, size, scale.maxUnavailable);
    runs.push({ size, ...(await measureRun({ report, fleet }, `Rollout of ${whole(size)} Pods`, size, work)) });
  }
  reportGrowth(report, 'Pods in a rollout', runs);
  const [small, large] = runs;
  const both = (field) => `${kb(small[field])}, ${kb(large[field])}`;
  report.addSimulated({
    measure: `Largest size of the rollout object, for ${whole(small.size)} and ${whole(large.size)} Pods`,
    result: both('rolloutBytes'),
    target: `flat: ${FLAT} x or less`,
    isMet: large.rolloutBytes / small.rolloutBytes <= FLAT,
  });
  report.addSimulated({ measure: 'Size of its list of Pods, which is kept apart', result: both('rosterBytes') });
}

const kb = (bytes) => `${(bytes / 1000).toFixed(1)} kB`;

async function createRequests(fleet, count) {
  const names = range(count).map(podName);
  await Promise.all([
    ...names.map((name) => fleet.requests.succeeded(name)),
    asClients(names, (name) => fleet.box.request(name, ['app'], { name })),
  ]);
  return {};
}

async function runRollout(fleet, size, maxUnavailable) {
  const name = `rollout-${size}`;
  const rollouts = await Watcher.start(ROLLOUTS, fleet.box.namespace);
  let rolloutBytes = 0;
  rollouts.onChange((rollout) => {
    if (rollout?.metadata.name === name) rolloutBytes = Math.max(rolloutBytes, JSON.stringify(rollout).length);
  });
  try {
    const selector = fleet.selectorOfFirst(size);
    const spec = {
      selector,
      nodeSelector: { 'kubernetes.io/os': 'linux' },
      last: { matchLabels: { role: 'primary' } },
      pauseAfter: 1,
      containers: [{ name: 'app' }],
      maxUnavailable,
      canarySeconds: 0,
      strategy: { minStartedSeconds: 0 },
    };
    const { metadata } = await fleet.box.create(ROLLOUTS, { metadata: { name }, spec }, { timeoutMs: 60_000 });
    await rollouts.when(name, ({ status }) => status?.total !== undefined);
    const query = { namespace: OPERATOR_NAMESPACE, labelSelector: `${LABEL.rolloutUid}=${metadata.uid}` };
    const roster = await kube.list(REVISIONS, query);
    await rollouts.when(name, isAwaitingResume);
    await fleet.box.patch(ROLLOUTS, name, resumePatch(rollouts.named(name)));
    await rollouts.succeeded(name);
    const { succeeded } = rollouts.named(name).status;
    if (succeeded !== size) throw new Error(`${name} restarted ${succeeded} Pods`);
    return { rolloutBytes, rosterBytes: sum(roster.map((part) => JSON.stringify(part).length)) };
  } finally {
    rollouts.stop();
  }
}

/** Times `work`, which makes `count` requests, on fresh servers that hold no earlier ones. */
async function measureRun({ report, fleet }, title, count, work) {
  await fleet.deleteAll(REQUESTS);
  await until('the requests to go', () => fleet.requests.size === 0);
  await restartServers();
  const [controller, webhook] = await Promise.all(['controller', 'webhook'].map(processesOf));
  await untilQuiet(controller);
  const readCpuMs = async () => {
    const { user, system } = process.cpuUsage();
    return {
      Controller: controller.cpuMs(),
      Webhook: webhook.cpuMs(),
      'API server': await apiServerCpuMs(),
      Simulator: (user + system) / 1000,
    };
  };

  const before = await readCpuMs();
  const startMs = performance.now();
  const extras = await work();
  const wallMs = performance.now() - startMs;
  await untilQuiet(controller);
  const cpuMs = Object.entries(await readCpuMs()).map(([name, after]) => [name, (after - before[name]) / count]);

  const run = {
    wallMs: wallMs / count,
    operatorCpuMs: sum(cpuMs.slice(0, 2).map(([, value]) => value)),
    controllerMib: controller.peakMib(),
    webhookMib: webhook.peakMib(),
  };
  report.addRun({
    Run: title,
    Pods: whole(fleet.size),
    'Wall time': seconds(wallMs),
    'Per request': ms(run.wallMs),
    ...Object.fromEntries(cpuMs.map(([name, value]) => [`${name} CPU`, ms(value)])),
    'Controller peak': mib(run.controllerMib),
    'Webhook peak': mib(run.webhookMib),
  });
  return { ...run, ...extras };
}

function reportGrowth(report, things, [small, large]) {
  const span = `from ${whole(small.size)} to ${whole(large.size)} ${things}`;
  const [wall, cpu, memory] = ['wallMs', 'operatorCpuMs', 'controllerMib'].map((field) => large[field] / small[field]);
  report.addSimulated({
    measure: `Time per request, ${span}`,
    result: `wall ${times(wall)}, operator's CPU ${times(cpu)}`,
    target: `flat: ${FLAT} x or less`,
    isMet: Math.max(wall, cpu) <= FLAT,
  });
  const eachKib = ((large.controllerMib - small.controllerMib) * 1024) / (large.size - small.size);
  report.addSimulated({
    measure: `Controller's peak RSS, ${span}`,
    result: `${times(memory)}; ${eachKib.toFixed(1)} KiB for each one more`,
    target: `no faster than the objects: ${large.size / small.size} x or less`,
    isMet: memory <= large.size / small.size,
  });
}
