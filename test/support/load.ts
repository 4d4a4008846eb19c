// Steady, bounded HTTP load on a Service of the test's own namespace.
import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { resource } from '../../src/kube/resources.ts';
import { until } from './cluster.ts';

const SERVICES = resource('v1', 'Service', 'services');
const PORT = 8080;
const PAUSE_MS = 50;
const MAX_CALLS = 4000;
const MAX_MS = 200_000;

/** Options for `container`: it answers with its Pod's name. */
export const SERVES_HTTP = {
  onStart: `mkdir -p /www; echo $POD >/www/index.html; httpd -p ${PORT} -h /www`,
  readinessProbe: { tcpSocket: { port: PORT }, periodSeconds: 1, timeoutSeconds: 10 },
};

/** On a new connection, so that the Service chooses a Pod each time. */
export async function call(host) {
  const response = await new Promise((resolve, reject) => {
    get({ host, port: PORT, agent: false, signal: AbortSignal.timeout(20_000) }, resolve).on('error', reject);
  });
  const body = await text(response);
  if (response.statusCode !== 200) throw new Error(`status ${response.statusCode}`);
  return body.trim();
}

/** A Service for the Pods labelled app=web. Resolves to its IP once so many Pods have answered through it. */
export async function startService(box, backends) {
  const service = { metadata: { name: 'web' }, spec: { selector: { app: 'web' }, ports: [{ port: PORT }] } };
  const { clusterIP } = (await box.create(SERVICES, service)).spec;
  const seen = new Set();
  await until('every Pod to answer', async () => seen.add(await call(clusterIP)).size === backends);
  return clusterIP;
}

/**
 * Calls the Service for as long as `work` runs. Resolves to the answers, by default the Pods' names, and the errors.
 * With `overlaps`, a call that hangs does not hold up the next, so failures can be counted.
 */
export async function underLoad(clusterIP, work, ask = call, { overlaps = false } = {}) {
  const result = { answers: [], errors: [] };
  const endMs = performance.now() + MAX_MS;
  const asked = [];
  let isOver = false;
  async function load() {
    for (let calls = 0; calls < MAX_CALLS && performance.now() < endMs; calls++) {
      const noted = ask(clusterIP).then(
        (answer) => result.answers.push(answer),
        (error) => result.errors.push(error.message),
      );
      asked.push(noted);
      if (!overlaps) await noted;
      if (isOver) return;
      await sleep(PAUSE_MS);
    }
    result.errors.push('the load ran out before the work was done');
  }
  await Promise.all([load(), work().finally(() => (isOver = true))]);
  await Promise.all(asked);
  return result;
}
