// A Pod of the size that a Deployment with a service mesh makes, and the status that a kubelet would give it.
import { randomBytes } from 'node:crypto';
import { range } from '../numbers.ts';

const hex = (bytes) => randomBytes(bytes).toString('hex');
const now = () => new Date().toISOString().replace(/\.\d+/, '');
const probe = (path) => ({ httpGet: { path, port: 'http' }, periodSeconds: 10 });

function container(name, port, settings) {
  return {
    name,
    image: `crr.test/shop/${name}:1.24.3`,
    args: [`--port=${port}`, '--log-format=json', '--config=/etc/config/settings.yaml'],
    ports: [{ name: 'http', containerPort: port }],
    env: [
      { name: 'POD_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
      ...range(settings).map((index) => ({ name: `SETTING_${index}`, value: hex(12) })),
    ],
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } },
    readinessProbe: probe('/readyz'),
    livenessProbe: probe('/healthz'),
    volumeMounts: [{ name: 'config', mountPath: '/etc/config', readOnly: true }],
  };
}

export function realisticPod({ name, nodeName, labels, owner }) {
  const app = {
    ...container('app', 8080, 10),
    lifecycle: { preStop: { exec: { command: ['/bin/drain', '--wait'] } } },
  };
  return {
    metadata: {
      name,
      labels: {
        'app.kubernetes.io/name': 'checkout',
        'app.kubernetes.io/instance': 'checkout-production',
        'app.kubernetes.io/version': '1.24.3',
        'pod-template-hash': '7c9d8f6b54',
        ...labels,
      },
      annotations: { 'checksum/config': hex(32), 'prometheus.io/scrape': 'true', 'prometheus.io/port': '8080' },
      ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: owner.name, uid: owner.uid, controller: true }],
    },
    spec: {
      nodeName,
      containers: [app, container('proxy', 15_001, 4)],
      volumes: [{ name: 'config', configMap: { name: owner.name } }],
    },
  };
}

function running({ name, image }, restartCount) {
  const imageID = `${image.split(':')[0]}@sha256:${'5e'.repeat(32)}`;
  const state = { running: { startedAt: now() } };
  return {
    name,
    image,
    imageID,
    containerID: `containerd://${hex(32)}`,
    ready: true,
    started: true,
    restartCount,
    state,
  };
}

/** The addresses are only text: nothing dials them. */
export function runningStatus({ spec }, index) {
  const types = ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'];
  const podIP = `198.18.${Math.floor(index / 250)}.${(index % 250) + 1}`;
  return {
    phase: 'Running',
    startTime: now(),
    podIP,
    podIPs: [{ ip: podIP }],
    conditions: types.map((type) => ({ type, status: 'True', lastTransitionTime: now() })),
    containerStatuses: spec.containers.map((each) => running(each, 0)),
  };
}

export function replaced(status) {
  const { containerID, state, restartCount } = status;
  const terminated = { containerID, exitCode: 0, reason: 'Completed', ...state.running, finishedAt: now() };
  return { ...running(status, restartCount + 1), lastState: { terminated } };
}
