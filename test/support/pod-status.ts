// What a scheduler and a kubelet would write, for test/api, which has neither. Nothing updates it afterwards.
import { randomBytes } from 'node:crypto';
import { pathOf } from '../../src/kube/client.ts';
import { PODS } from '../../src/kube/resources.ts';
import { kube, until } from './cluster.ts';

export const NODE_NAMES = ['node1', 'node2'];

/** A DaemonSet's Pod names its node in its affinity. */
function nodeFor({ affinity }) {
  const [term] = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  return term?.matchFields?.[0].values[0] ?? NODE_NAMES[0];
}

function bind({ metadata: { namespace, name }, spec }) {
  const body = { apiVersion: 'v1', kind: 'Binding', metadata: { name }, target: { name: nodeFor(spec) } };
  return kube.transport.json({ method: 'POST', path: pathOf(PODS, { namespace, name }, 'binding'), body });
}

const writeStatus = ({ metadata }, status) =>
  kube.patch(PODS, metadata, { status }, { type: 'strategic', subresource: 'status' });

/** Puts a stored Pod on a node and says that its containers run. Resolves to the Pod. */
export async function reportRunning(pod, { ready = true } = {}) {
  const { containers, initContainers = [], readinessGates = [], nodeName } = pod.spec;
  if (!nodeName) await bind(pod);
  const now = new Date().toISOString();
  const condition = (type, holds) => ({ type, status: holds ? 'True' : 'False', lastTransitionTime: now });
  const running = ({ name, image }) => ({
    name,
    image,
    imageID: image,
    containerID: `containerd://${randomBytes(32).toString('hex')}`,
    restartCount: 0,
    started: true,
    ready,
    state: { running: { startedAt: now } },
  });
  const completed = (container) => ({
    ...running(container),
    started: false,
    state: { terminated: { exitCode: 0, reason: 'Completed', startedAt: now, finishedAt: now } },
  });
  await writeStatus(pod, {
    phase: 'Running',
    startTime: now,
    podIP: '127.0.0.1',
    conditions: [condition('Initialized', true), condition('ContainersReady', ready)],
    containerStatuses: containers.map(running),
    initContainerStatuses: initContainers.map((each) => (each.restartPolicy === 'Always' ? running : completed)(each)),
  });

  for (const { conditionType } of readinessGates) {
    const isOpen = ({ type, status }) => type === conditionType && status === 'True';
    await until('the gate to open', async () => (await kube.get(PODS, pod.metadata)).status.conditions.some(isOpen));
  }
  return writeStatus(pod, { conditions: [condition('Ready', ready)] });
}

/** Waits until the query finds so many Pods, and reports each as running. */
export async function reportAllRunning(query, count) {
  const pods = await until(`${count} Pods`, async () => {
    const found = await kube.list(PODS, query);
    return found.length === count && found;
  });
  return Promise.all(pods.map((pod) => reportRunning(pod)));
}
