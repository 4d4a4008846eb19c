// Times the plugin's commands for a fleet against hack/api-server. It needs `make build`, and no cluster.
//
//   node bench/fleet.ts [WORKLOADS...]      by default 300 and 3000
import pMap from 'p-map';
import { AUTOMATIONS } from '../src/api/resources.ts';
import { CONFIG_MAPS, PODS, SECRETS } from '../src/kube/resources.ts';
import { workloadResource } from '../src/kube/workloads.ts';
import startApiServer from '../test/support/api-server.ts';
import { ms, range, seconds, whole } from './numbers.ts';
import { progress } from './report.ts';

const PER_NAMESPACE = 30;
const counts = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [300, 3000];
if (!counts.every((count, index) => Number.isInteger(count) && count > (counts[index - 1] ?? 0)))
  throw new Error('give numbers of workloads, in rising order');

await startApiServer();
// These read the server's address as they load.
const { attempt, kube, until } = await import('../test/support/cluster.ts');
const { grantSecrets } = await import('../test/support/automations.ts');
const { reportRunning } = await import('../test/support/pod-status.ts');
const { Sandbox } = await import('../test/support/sandbox.ts');

/** A Deployment of two Pods that read a ConfigMap and a Secret of its own. */
async function createApp(box, name) {
  await box.create(CONFIG_MAPS, { metadata: { name }, data: { setting: 'x'.repeat(2000) } });
  await box.create(SECRETS, { metadata: { name }, stringData: { key: 'x'.repeat(2000) } });
  const containers = [{ name: 'app', image: 'app', envFrom: [{ configMapRef: { name } }, { secretRef: { name } }] }];
  const labels = { app: name };
  await box.create(workloadResource('Deployment'), {
    metadata: { name, annotations: { 'reloader.stakater.com/auto': 'true' } },
    spec: { replicas: 2, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
  });
}

async function grow(from, to) {
  for (let first = Number(from); first < to; first += PER_NAMESPACE) {
    const names = range(Math.min(PER_NAMESPACE, to - first)).map((index) => `app-${first + index}`);
    const box = await Sandbox.create(`team-${first}`);
    await grantSecrets(box);
    await pMap(names, (name) => createApp(box, name), { concurrency: 8 });
    const pods = await until('the Pods', async () => {
      const found = await box.list(PODS);
      return found.length === 2 * names.length && found;
    });
    await pMap(pods, (pod) => reportRunning(pod), { concurrency: 8 });
  }
}

async function time(what, line, amount, expected) {
  const startMs = performance.now();
  const { code, stdout, stderr } = await attempt('dist/kubectl-crr', line.split(' '));
  const tookMs = performance.now() - startMs;
  if (code !== 0 || !(stdout + stderr).includes(expected))
    throw new Error(`${line} exited with ${code}: ${stderr.slice(-2000)}`);
  console.log(`| ${what} | ${whole(amount)} | ${seconds(tookMs)} | ${ms(tookMs / amount)} |`);
}

try {
  console.log('| Command | Workloads | Time | For each |\n|---|---|---|---|');
  for (const [index, count] of counts.entries()) {
    const before = counts[index - 1] ?? 0;
    await pMap(await kube.list(AUTOMATIONS), ({ metadata }) => kube.delete(AUTOMATIONS, metadata), { concurrency: 8 });
    progress(`creating ${whole(count - before)} workloads`);
    await grow(before, count);
    await time('`stale -A`, with no automation', 'stale -A', count, 'No container is behind');
    await time(
      '`auto --from-reloader -A --dry-run=client`',
      'auto --from-reloader -A --dry-run=client',
      count,
      `name: app-${count - 1}\n`,
    );
    await time(
      '`auto --from-reloader -A`, until all are ready',
      'auto --from-reloader -A --timeout 10m',
      count,
      `${count} created`,
    );
    await time('The same again', 'auto --from-reloader -A --timeout 10m', count, `${count} unchanged`);
    await time('`stale -A`, with an automation for each', 'stale -A', count, 'No container is behind');
  }
} finally {
  kube.close();
  await globalThis.endApiServer();
}
