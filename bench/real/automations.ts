import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { REQUESTS } from '../../src/api/resources.ts';
import { isCompleted } from '../../src/domain/request.ts';
import { CONFIG_MAPS, NAMESPACES, SECRETS } from '../../src/kube/resources.ts';
import { createAutomation, grantSecrets, untilReady } from '../../test/support/automations.ts';
import { kube, until } from '../../test/support/cluster.ts';
import { container, pod } from '../../test/support/pods.ts';
import { Sandbox } from '../../test/support/sandbox.ts';
import { recordOperatorCalls, summarise } from '../audit.ts';
import { median, mib, peakPerSecond, range, seconds, whole } from '../numbers.ts';
import { LEASES, processesOf, REAL_NODES, restartServers, untilQuiet } from '../operator.ts';
import { progress } from '../report.ts';
import { Watcher } from '../watcher.ts';

const SETTLE_SECONDS = 5;
const UNRELATED_BYTES = 20_000;
const CLIENTS = { concurrency: 16 };
const TIMEOUT_MS = 300_000;

export async function measureAutomations({ scale, report }) {
  const { namespaces, count, unrelated, changes } = scale.automations;
  const boxes = await Promise.all(range(namespaces).map(() => Sandbox.create()));
  // Only the apps that are changed need to run. The others' Pods stay unscheduled.
  const apps = range(count).map((index) => ({
    box: boxes[index % namespaces],
    name: `app-${index}`,
    nodeName: index < changes ? REAL_NODES[index % REAL_NODES.length] : undefined,
  }));
  try {
    await Promise.all([...boxes.map(grantSecrets), pMap(apps, createApp, CLIENTS)]);
    const baseMib = (await freshController()).peakMib();
    const readCalls = recordOperatorCalls();
    await pMap(apps, automate, CLIENTS);
    const calls = await readCalls();
    report.add({
      measure: `API calls of the controller and the webhook, while ${CLIENTS.concurrency} clients create ${count} automations`,
      result: `${(calls.length / count).toFixed(1)} for each, and at most ${peakPerSecond(calls)} a second`,
    });
    progress(`  creating ${whole(unrelated)} unrelated objects`);
    await pMap(range(unrelated), (index) => createUnrelated(boxes[index % namespaces], index / namespaces), CLIENTS);
    const runningMib = (await processesOf('controller')).peakMib();
    const controller = await freshController();

    await measureIdleCalls(scale.idleSeconds, count, report);
    const delays = [];
    for (const app of apps.slice(0, changes)) delays.push(await timeChange(app));
    report.add({
      measure: `From a change to the first stop order, slowest of ${changes}, with ${SETTLE_SECONDS} s of settling`,
      result: `${seconds(Math.max(...delays))} (median ${seconds(median(delays))})`,
      target: `${SETTLE_SECONDS + 2} s or less`,
      isMet: Math.max(...delays) <= (SETTLE_SECONDS + 2) * 1000,
    });
    const growthMib = Math.max(runningMib, controller.peakMib()) - baseMib;
    report.add({
      measure: `Growth of the controller's peak RSS, with ${count} automations beside ${whole(unrelated)} unrelated objects of 20 kB`,
      result: `${mib(growthMib)} (from ${mib(baseMib)} to ${mib(runningMib)}; a new leader ${mib(controller.peakMib())})`,
      target: '30 MiB or less',
      isMet: growthMib <= 30,
    });
  } finally {
    await Promise.all(boxes.map(remove));
  }
}

async function freshController() {
  await restartServers();
  const controller = await processesOf('controller');
  await untilQuiet(controller);
  return controller;
}

/** One Pod, which mounts a ConfigMap and a Secret of its own. */
async function createApp({ box, name, nodeName }) {
  await box.create(CONFIG_MAPS, { metadata: { name }, data: { setting: 'old' } });
  await box.create(SECRETS, { metadata: { name }, stringData: { token: 'old' } });
  const volumes = [
    { name: 'config', configMap: { name } },
    { name: 'secret', secret: { secretName: name } },
  ];
  const app = container('app', {
    volumeMounts: volumes.map((volume) => ({ name: volume.name, mountPath: `/${volume.name}` })),
  });
  const options = { labels: { app: name }, volumes };
  if (nodeName) await box.start(pod(name, [app], { ...options, nodeName }));
  else await box.createPod(pod(name, [app], { ...options, nodeSelector: { no: 'node' } }));
}

async function automate({ box, name }) {
  await createAutomation(box, {
    name,
    rollout: { targetRef: undefined, selector: { matchLabels: { app: name } }, containers: [{ name: 'app' }] },
    onConfigChange: { settleSeconds: SETTLE_SECONDS },
    // A time that does not come during the run, so that idle timers are covered too.
    schedule: { cron: `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *` },
  });
  const { message } = await untilReady(box, 'True', name);
  if (!message.includes(`Secret ${name}`)) throw new Error(`automation ${name} does not follow its Secret: ${message}`);
}

function createUnrelated(box, turn) {
  const metadata = { generateName: `unrelated-${Math.floor(turn)}-` };
  const data = { payload: randomBytes(UNRELATED_BYTES / 2).toString('hex') };
  return Math.floor(turn) % 2 === 0
    ? box.create(CONFIG_MAPS, { metadata, data })
    : box.create(SECRETS, { metadata, stringData: data });
}

async function measureIdleCalls(idleSeconds, count, report) {
  const readCalls = recordOperatorCalls();
  await sleep(idleSeconds * 1000);
  const calls = (await readCalls()).filter(({ verb }) => verb !== 'watch');
  const others = calls.filter((call) => call.resource !== LEASES.plural);
  if (others.length === calls.length) throw new Error('the audit log shows no renewal of the lease');
  report.add({
    measure: `API calls in ${idleSeconds} idle seconds with ${count} automations, other than watches and the lease`,
    result: summarise(others) || 'none',
    target: 'none',
    isMet: others.length === 0,
  });
}

/** Resolves to the time from before the write until a watch shows a stop order. */
async function timeChange({ box, name, nodeName }) {
  const requests = await Watcher.start(REQUESTS, box.namespace);
  const ofPod = () => [...requests.values()].find(({ spec }) => spec.podName === name);
  let orderedMs;
  requests.onChange(() => {
    if (ofPod()?.status?.stopOrders?.length) orderedMs ??= performance.now();
  });
  try {
    const startMs = performance.now();
    if (nodeName === REAL_NODES[0]) await box.patch(CONFIG_MAPS, name, { data: { setting: 'new' } });
    else await box.patch(SECRETS, name, { stringData: { token: 'new' } });
    await until(`the restart of ${name}`, () => ofPod() && isCompleted(ofPod()));
    await requests.succeeded(ofPod().metadata.name);
    if (orderedMs === undefined) throw new Error(`the request for ${name} never showed a stop order`);
    return orderedMs - startMs;
  } finally {
    requests.stop();
  }
}

async function remove(box) {
  await box.dispose();
  const isGone = async () => !(await kube.get(NAMESPACES, { name: box.namespace }));
  await until('the namespace to go', isGone, { everyMs: 500, timeoutMs: TIMEOUT_MS });
}
