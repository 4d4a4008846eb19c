// The part of hack/api-server that applies the chart, and runs the webhook and the controller as its Pods describe them.
// The daemons' Pods are only said to be ready, so no order to stop a container is ever taken.
import { spawn } from 'node:child_process';
import { copyFileSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { COMPONENT, componentLabels } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { LEASES } from '../../src/kube/election.ts';
import { NAMESPACES, resource } from '../../src/kube/resources.ts';
import { formatSelector } from '../../src/kube/selector.ts';
import { helm, IMAGE_VALUES, RELEASE } from './chart.ts';
import {
  CLUSTER_DIR,
  connection,
  kube,
  kubectl,
  OPERATOR_NAMESPACE as namespace,
  refusalOf,
  until,
} from './cluster.ts';
import { askStatus, inOperator } from './operator.ts';
import { NODE_NAMES, reportAllRunning } from './pod-status.ts';
import { freePorts } from './ports.ts';

const NODES = resource('v1', 'Node', 'nodes');
const [webhookPort, webhookStatusPort, controllerStatusPort] = await freePorts(3);

async function addNode(name) {
  const labels = { 'kubernetes.io/os': 'linux', 'kubernetes.io/hostname': name };
  await kube.create(NODES, { metadata: { name, labels }, status: { conditions: [{ type: 'Ready', status: 'True' }] } });
  // The API server taints a new Node as not ready.
  await kube.patch(NODES, { name }, { spec: { taints: null } });
}

/** Only addresses change. The configurations keep their `service`, whose path holds the secret for tickets. */
function moveToLoopback({ kind, metadata, spec, webhooks = [] }) {
  for (const { clientConfig } of webhooks) clientConfig.service.port = webhookPort;
  if (kind === 'Service' && metadata.name === COMPONENT.webhook) {
    Object.assign(spec, { type: 'ExternalName', externalName: '127.0.0.1' });
  }
  if (kind === 'Deployment' && metadata.name === COMPONENT.controller) {
    const [{ env, ports }] = spec.template.spec.containers;
    env.find(({ name }) => name === 'STATUS_PORT').value = String(controllerStatusPort);
    ports.find(({ name }) => name === 'status').containerPort = controllerStatusPort;
  }
}

async function applyChart() {
  const values = `webhook.replicas=1,controller.replicas=1,webhook.port=${webhookPort},webhook.statusPort=${webhookStatusPort}`;
  const rendered = await helm(['template', ...RELEASE, 'charts/crr-operator', ...IMAGE_VALUES, '--set', values]);
  const objects = parseAllDocuments(rendered).flatMap((document) => document.toJS() ?? []);
  objects.forEach(moveToLoopback);
  await kube.create(NAMESPACES, { metadata: { name: namespace } });
  await kubectl(['create', '--validate=false', '-f', '-'], {
    input: { apiVersion: 'v1', kind: 'List', items: objects },
  });
}

const podsRunning = (component, count) =>
  reportAllRunning({ namespace, labelSelector: formatSelector({ matchLabels: componentLabels(component) }) }, count);

async function startServer(component) {
  const [pod] = await podsRunning(component, 1);
  const { metadata, spec } = pod;
  const dir = `${CLUSTER_DIR}/${component}`;
  const bound = ['--bound-object-kind=Pod', `--bound-object-name=${metadata.name}`];
  mkdirSync(dir);
  copyFileSync(`${CLUSTER_DIR}/pki/ca.crt`, `${dir}/ca.crt`);
  writeFileSync(
    `${dir}/token`,
    await inOperator('create', 'token', spec.serviceAccountName, '--duration=24h', ...bound),
  );

  const [{ args, env: variables }] = spec.containers;
  const valueOf = ({ value, valueFrom }) => value ?? metadata[valueFrom.fieldRef.fieldPath.replace('metadata.', '')];
  const { hostname, port } = new URL(connection().server);
  const env = {
    ...Object.fromEntries(variables.map((variable) => [variable.name, valueOf(variable)])),
    KUBERNETES_SERVICE_HOST: hostname,
    KUBERNETES_SERVICE_PORT: port,
    SERVICE_ACCOUNT_DIR: dir,
  };
  const log = openSync(`${CLUSTER_DIR}/log/${component}.log`, 'w');
  const words = ['--import=./test/support/as-in-pod.mjs', ...args.map((word) => word.replace('/app/', 'dist/server/'))];
  spawn(process.execPath, words, { env, stdio: ['ignore', log, log] }).on('exit', () => process.exit(1));
  await until(`the ${component}`, async () => (await askStatus(pod, '/readyz')).code === 200);
}

async function isAdmitting() {
  const request = { metadata: { namespace, name: 'probe' }, spec: { podName: 'none', containers: [{ name: 'app' }] } };
  const refusal = await refusalOf(kube.create(REQUESTS, request, { dryRun: true }));
  if (refusal.status?.details?.causes?.[0].reason !== 'PodNotFound') throw refusal;
  return true;
}

await Promise.all([applyChart(), ...NODE_NAMES.map(addNode)]);
await Promise.all([startServer('webhook'), startServer('controller'), podsRunning('daemon', NODE_NAMES.length)]);
await until('admission', isAdmitting);
await until(
  'a leader',
  async () => (await kube.get(LEASES, { namespace, name: COMPONENT.controller })).spec.holderIdentity,
);
console.log(CLUSTER_DIR);
