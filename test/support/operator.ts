// The installed operator, seen from outside.
import { isIPv6 } from 'node:net';
import { COMPONENT, componentLabels, METRICS_SECRET, TICKET_CONFIGURATION } from '../../src/api/names.ts';
import { isReady } from '../../src/domain/pod.ts';
import { MUTATING_CONFIGURATIONS, PODS, SECRETS, VALIDATING_CONFIGURATIONS } from '../../src/kube/resources.ts';
import { formatSelector } from '../../src/kube/selector.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { installChart, isInstalled, upgradeChart } from './chart.ts';
import { kube, kubectl, OPERATOR_NAMESPACE as namespace, until } from './cluster.ts';

export const WEBHOOK_NAME = `${COMPONENT.webhook}.${namespace}.svc`;
export const WEBHOOK_PORT = 9443;
export const CONFIGURATIONS = [MUTATING_CONFIGURATIONS, VALIDATING_CONFIGURATIONS];

export const userOf = (component) => `system:serviceaccount:${namespace}:${COMPONENT[component]}`;
export const inOperator = (...args) => kubectl(['-n', namespace, ...args]);

/** Those that are being deleted too. */
export function podsOf(component) {
  return kube.list(PODS, { namespace, labelSelector: formatSelector({ matchLabels: componentLabels(component) }) });
}

export async function daemonOn(node) {
  return (await podsOf('daemon')).find(({ spec }) => spec.nodeName === node);
}

/** Calls a Pod's port for health and metrics. */
export async function askStatus({ spec, status: { podIP } }, path, options) {
  const { containerPort } = spec.containers[0].ports.find(({ name }) => name === 'status');
  const response = await fetch(`http://${isIPv6(podIP) ? `[${podIP}]` : podIP}:${containerPort}${path}`, {
    headers: { connection: 'close' },
    ...options,
  });
  return { code: response.status, text: await response.text() };
}

export async function metricsToken() {
  return Buffer.from((await kube.get(SECRETS, { namespace, name: METRICS_SECRET })).data.token, 'base64').toString();
}

/** The samples of all of a component's Pods, as {name, labels, value}. */
export async function scrape(component, token) {
  const headers = { connection: 'close', authorization: `Bearer ${token ?? (await metricsToken())}` };
  const pages = await Promise.all((await podsOf(component)).map((pod) => askStatus(pod, '/metrics', { headers })));
  if (pages.length === 0 || pages.some(({ code }) => code !== 200)) throw new Error(`cannot scrape the ${component}`);
  return pages
    .flatMap(({ text }) => [...text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)])
    .map(([, name, labels = '', value]) => ({
      name,
      labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, text]) => [key, text])),
      value: Number(value),
    }));
}

export function sum(samples, name, labels = {}) {
  return samples
    .filter((sample) => sample.name === name)
    .filter((sample) => Object.entries(labels).every(([key, value]) => sample.labels[key] === value))
    .reduce((total, { value }) => total + value, 0);
}

export async function logLinesOf(pods) {
  if (pods.length === 0) throw new Error('there is no Pod to read a log from');
  const logs = await Promise.all(pods.map(({ metadata }) => inOperator('logs', metadata.name)));
  return logs.flatMap((log) => log.split('\n').filter(Boolean));
}

/** The distinct caBundles of all webhooks, decoded. */
export async function publishedBundles() {
  const configurations = await Promise.all(CONFIGURATIONS.map((kind) => kube.get(kind, { name: 'crr-operator' })));
  const bundles = configurations.flatMap(({ webhooks }) => webhooks.map(({ clientConfig }) => clientConfig.caBundle));
  if (bundles.length === 0) throw new Error('no webhook is configured');
  return [...new Set(bundles)].map((bundle = '') => Buffer.from(bundle, 'base64').toString());
}

/** The secret by which the webhook knows the API server. */
export async function ticketPath() {
  return (await kube.get(MUTATING_CONFIGURATIONS, { name: TICKET_CONFIGURATION })).webhooks[0].clientConfig.service
    .path;
}

/** Stricter than `helm --wait`, which overlooks one daemon and Pods that are still going. */
export async function untilRolledOut() {
  for (const [component, name] of Object.entries(COMPONENT)) {
    await until(`${name} to be rolled out`, async () => {
      const kind = workloadResource(component === 'daemon' ? 'DaemonSet' : 'Deployment');
      const { metadata, spec, status } = await kube.get(kind, { namespace, name });
      const wanted = spec.replicas ?? status.desiredNumberScheduled;
      const pods = await podsOf(component);
      return (
        status.observedGeneration === metadata.generation &&
        (status.updatedReplicas ?? status.updatedNumberScheduled) === wanted &&
        pods.length === wanted &&
        pods.every((pod) => isReady(pod) && !pod.metadata.deletionTimestamp)
      );
    });
  }
}

/** For tests that change the install. */
export async function restoreDefaults() {
  await ((await isInstalled()) ? upgradeChart() : installChart());
  await untilRolledOut();
}
