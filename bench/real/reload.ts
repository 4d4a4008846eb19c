// A new certificate for nginx: by a reload, by a restart in place, and by new Pods.
import { DEFAULT_DRAIN_SECONDS } from '../../src/api/strategy.ts';
import { isReady } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { grantSecrets } from '../../test/support/automations.ts';
import { kubectl, until } from '../../test/support/cluster.ts';
import { loadImage } from '../../test/support/images.ts';
import { underLoad } from '../../test/support/load.ts';
import { addressOf, beginStream, call, issue } from '../../test/support/tls.ts';
import { readyPods } from '../../test/support/workloads.ts';
import { range, seconds, whole } from '../numbers.ts';
import { Watcher } from '../watcher.ts';
import { onStage } from './stage.ts';

const TARGET_MS = 20_000;

const ours = (line) => (box) => kubectl(['crr', ...line.split(' '), 'deploy/web', '-c', 'proxy', '-n', box.namespace]);
const rolledOut = (box) => box.kubectl(['rollout', 'status', 'deploy/web']);
const replace = (box) => box.kubectl(['rollout', 'restart', 'deploy/web']).then(() => rolledOut(box));

/** This is how a Pod that is replaced gets its drain. */
async function addSleep(box) {
  const lifecycle = { preStop: { sleep: { seconds: DEFAULT_DRAIN_SECONDS } } };
  const containers = ['app', 'proxy'].map((name) => ({ name, lifecycle }));
  await box.kubectl(['patch', 'deploy/web', '-p', JSON.stringify({ spec: { template: { spec: { containers } } } })]);
  await rolledOut(box);
}

const WAYS = {
  unread: { command: '`kubectl crr reload`, if the controller may not read the Secret', act: ours('reload') },
  reload: { command: '`kubectl crr reload`', act: ours('reload'), prepare: grantSecrets },
  atOnce: { command: '`kubectl crr reload --min-started 0`', act: ours('reload --min-started 0') },
  restart: { command: '`kubectl crr restart`', act: ours('restart') },
  replace: { command: '`kubectl rollout restart`, with its default surge', act: replace },
  drained: { command: `The same, with a preStop sleep of ${DEFAULT_DRAIN_SECONDS} s`, act: replace, prepare: addSleep },
};

export async function measureReload({ scale, report }) {
  await loadImage('nginx');
  await measureWays(1, report);
  const { reload, atOnce, replace: plain, drained } = await measureWays(scale.servicePods, report);
  const row = (flags, { servedMs, failures, cut }, target, isFast) => ({
    measure: `A new certificate on ${scale.servicePods} Pods by a reload, with ${flags}, until all serve it`,
    result: `${seconds(servedMs)}, ${failures} failed requests, ${cut} cut connections`,
    target: `${target}, and none`,
    isMet: isFast && failures + cut === 0,
  });
  const surgeMs = Math.min(plain.servedMs, drained.servedMs);
  report.add(row('the defaults', reload, '20 s or less', reload.servedMs <= TARGET_MS));
  report.add(row('`--min-started 0`', atOnce, `less than new Pods' ${seconds(surgeMs)}`, atOnce.servedMs < surgeMs));
}

/** One Deployment takes a certificate in each way, one after the other. */
function measureWays(replicas, report) {
  return onStage(async ({ box }) => {
    const ways = Object.entries(WAYS);
    const certificates = await Promise.all(range(ways.length + 1).map((index) => issue(box, `number-${index}`)));
    const ca = certificates.map(({ pem }) => pem);
    await certificates[0].store();
    await box.kubectl(['apply', '-f', 'examples/reload-nginx.yaml']);
    await box.kubectl(['scale', 'deploy/web', '--replicas', String(replicas)]);
    const clusterIP = await box.kubectl(['get', 'service', 'web', '-o', 'jsonpath={.spec.clusterIP}']);
    const results = {};
    for (const [index, [key, { command, act, prepare }]] of ways.entries()) {
      await prepare?.(box);
      const job = { box, replicas, clusterIP, ca, act, name: `number-${index + 1}`, ...certificates[index + 1] };
      const result = (results[key] = await measureWay(job));
      report.addComparison('A new certificate', {
        Pods: replicas,
        Command: command,
        'All serve it': seconds(result.servedMs),
        'The command ends': seconds(result.endedMs),
        'Failed requests': `${result.failures} of ${whole(result.calls)}`,
        'Cut connections': `${result.cut} of ${replicas}`,
      });
    }
    return results;
  });
}

async function measureWay({ box, replicas, clusterIP, ca, act, name, store }) {
  const before = await readyPods(box, replicas);
  const ask = () => call(clusterIP, ca, 5000);
  const seen = new Set();
  await until('every Pod to answer', async () => seen.add(await ask()).size === replicas, { everyMs: 20 });
  const ends = await Promise.all(before.map((pod) => beginStream(box, pod, ca)));
  const pods = await Watcher.start(PODS, box.namespace);
  let times;
  async function work() {
    await store();
    const startMs = performance.now();
    const timed = (promise) => promise.then(() => performance.now() - startMs);
    times = await Promise.all([timed(allServe(pods, replicas, name, ca)), timed(act(box))]);
    // An old Pod can still cut its connections and fail requests while it ends.
    await readyPods(box, replicas);
  }
  const { answers, errors } = await underLoad(clusterIP, work, ask, { overlaps: true }).finally(() => pods.stop());
  const cut = (await Promise.all(ends.map((end) => end()))).filter((isWhole) => !isWhole).length;
  return { servedMs: times[0], endedMs: times[1], failures: errors.length, calls: answers.length + errors.length, cut };
}

/** Resolves once the full number of Pods are ready and show this certificate, and any other Pod is being deleted. */
function allServe(pods, replicas, name, ca) {
  const serving = new Set();
  async function serves(pod) {
    if (!isReady(pod)) return false;
    const { uid } = pod.metadata;
    if (!serving.has(uid) && (await call(addressOf(pod), ca, 2000)).endsWith(` ${name}`)) serving.add(uid);
    return serving.has(uid);
  }
  async function doAll() {
    const live = [...pods.values()].filter(({ metadata }) => !metadata.deletionTimestamp);
    // Asking no further than the first that lags keeps this from loading the machine.
    for (const pod of live) if (!(await serves(pod))) return false;
    return live.length >= replicas;
  }
  return until(`every Pod to serve ${name}`, doAll, { everyMs: 100, timeoutMs: 200_000 });
}
