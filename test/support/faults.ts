// The faults that tests inflict on the cluster, and the way back to health.
import { setTimeout as sleep } from 'node:timers/promises';
import { COMPONENT } from '../../src/api/names.ts';
import { isReady } from '../../src/domain/pod.ts';
import { LEASES } from '../../src/kube/election.ts';
import { Informer } from '../../src/kube/informer.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { hack, kube, kubectl, OPERATOR_NAMESPACE as namespace, until } from './cluster.ts';

const NODES = resource('v1', 'Node', 'nodes');
const LEASE = { namespace, name: COMPONENT.controller };
/** Two replicas, or one on each node. */
const PODS_PER_COMPONENT = 2;

/** Prints a figure without Jest's decoration. */
export const report = (line) => process.stdout.write(`${line}\n`);

export function podsOf(component) {
  return kube.list(PODS, { namespace, labelSelector: `app.kubernetes.io/component=${component}` });
}

export const containerIdOf = (pod) => pod.status.containerStatuses[0].containerID;
const isOn = (node) => (pod) => pod.spec.nodeName === `node${node}`;
const ctr = (pod, ...args) => hack('node', pod.spec.nodeName.at(-1), 'ctr', '-n', 'k8s.io', ...args);
const taskOf = (pod) => containerIdOf(pod).split('://')[1];

/** Signals the instance that this snapshot of an operator's Pod shows. */
export const signal = (pod, name) => ctr(pod, 'tasks', 'kill', '--signal', name, taskOf(pod));

/** Asks the runtime, since the Pod's status lags. */
export async function isRunning(pod) {
  return new RegExp(`^${taskOf(pod)} .*RUNNING`, 'm').test(await ctr(pod, 'tasks', 'list'));
}

/** Waits until another instance than the one in this snapshot is ready. */
export function restarted(pod) {
  return until(`${pod.metadata.name} to be restarted`, async () => {
    const now = await kube.get(PODS, pod.metadata);
    return containerIdOf(now) !== containerIdOf(pod) && now.status.containerStatuses[0].ready;
  });
}

export const leaseHolder = async () => (await kube.get(LEASES, LEASE)).spec.holderIdentity;

/** The Pod whose running process holds the Lease: after a crash the Lease still names the last one. */
export function leader() {
  return until('a leader', async () => {
    const { holderIdentity, renewTime } = (await kube.get(LEASES, LEASE)).spec;
    const pod = (await podsOf('controller')).find(({ metadata }) => holderIdentity.startsWith(`${metadata.name}_`));
    const { startedAt } = pod.status.containerStatuses[0].state.running;
    return Date.parse(renewTime) > Date.parse(startedAt) && Date.now() - Date.parse(renewTime) < 5000 && pod;
  });
}

/** A leader that has lost the Lease exits, and its Pod's status says so only later. Until then a fault would aim at it. */
export async function untilGoneIfDeposed(formerLeader) {
  const isFormer = (pod) =>
    pod.status.containerStatuses?.[0].state.running && containerIdOf(pod) === containerIdOf(formerLeader);
  if (isFormer(await leader())) return;
  await until('the former leader to be gone', async () => !(await podsOf('controller')).some(isFormer));
}

async function allReady() {
  await until('the nodes', async () => (await kube.list(NODES)).every(isReady));
  for (const component of Object.keys(COMPONENT)) {
    await until(`every ${component}`, async () => {
      const pods = await podsOf(component);
      return pods.length === PODS_PER_COMPONENT && pods.every((pod) => isReady(pod) && !pod.metadata.deletionTimestamp);
    });
  }
}

/** Waits for a healthy operator. Pods that have crashed are replaced, or their next crash would meet back-off. */
export async function heal(components = Object.keys(COMPONENT)) {
  const pods = await until('the API server', async () => (await Promise.all(components.map(podsOf))).flat());
  const crashed = pods.filter(({ status }) =>
    status.containerStatuses?.some((c) => c.restartCount || c.state.terminated),
  );
  await Promise.all(crashed.map(({ metadata }) => kube.delete(PODS, metadata)));
  await allReady();
  await leader();
}

/** The chart only prefers to spread its replicas. This makes sure that one of each is off the node. */
export async function keepReplicasOff(node) {
  for (const component of ['webhook', 'controller']) {
    const pods = await podsOf(component);
    if (!pods.every(isOn(node))) continue;
    await kubectl(['cordon', `node${node}`]);
    try {
      await kube.delete(PODS, pods[0].metadata);
      await allReady();
    } finally {
      await kubectl(['uncordon', `node${node}`]);
    }
  }
}

/** Runs `during` between the two, and `after` whatever happens. */
export async function between(before, during, after) {
  try {
    await before();
    return await during();
  } finally {
    await after();
  }
}

export async function whileFrozen(node, during) {
  await between(
    () => hack('freeze', node),
    during,
    () => hack('thaw', node),
  );
}

/** Runs `body` with a list that grows by {object, atMs} for each version of the named object. */
export async function withHistory(kind, name, body) {
  const query = { namespace: name.namespace, fieldSelector: `metadata.name=${name.name}` };
  const informer = new Informer(kube, kind, { ...query, onError: () => {} });
  const history = [];
  informer.onChange((object) => object && history.push({ object, atMs: performance.now() }));
  await informer.start();
  try {
    return await body(history);
  } finally {
    informer.stop();
  }
}

/** Resolves to the seconds until another process held the Lease, and whether the Lease was given up first. */
function handOver(pod, signalName, meanwhile) {
  const holderIn = ({ object }) => object.spec.holderIdentity;
  return withHistory(LEASES, LEASE, async (history) => {
    const isSuccessor = (entry) => holderIn(entry) && holderIn(entry) !== holderIn(history[0]);
    const startMs = performance.now();
    await signal(pod, signalName);
    await meanwhile();
    const { atMs } = await until('a new leader', () => history.find(isSuccessor));
    await restarted(pod);
    return { handoverSeconds: (atMs - startMs) / 1000, wasReleased: !history.every(holderIn) };
  });
}

const leaderFault = (name, signalName) => ({
  name,
  component: 'controller',
  async aim() {
    const pod = await leader();
    return (meanwhile) => handOver(pod, signalName, meanwhile);
  },
});

const serviceFault = (name, service, isBack, traits) => ({
  name,
  ...traits,
  aim: (node) => async (meanwhile) => {
    await between(
      () => hack('stop', service(node)),
      () => Promise.all([meanwhile(), sleep(2000)]),
      () => hack('start', service(node)),
    );
    await until(`${service(node)} to answer`, () => isBack(node), { everyMs: 500 });
  },
});

/**
 * `aim(node)` finds the victim and gives the strike. The strike calls `meanwhile` during the outage, and resolves when
 * the victim is back. `interruptsStops` marks the faults after which a hook or a signal may be repeated, and
 * `interruptsStarts` those that can spoil an instance that the kubelet is starting.
 */
export const FAULT = {
  daemonKilled: {
    name: 'the daemon is killed',
    component: 'daemon',
    interruptsStops: true,
    async aim(node) {
      const pod = (await podsOf('daemon')).find(isOn(node));
      return async (meanwhile) => {
        // Suspended first, so that the next daemon cannot start before `meanwhile` is over.
        await between(
          () => signal(pod, 'SIGSTOP'),
          meanwhile,
          () => signal(pod, 'SIGKILL'),
        );
        await restarted(pod);
      };
    },
  },
  daemonReplaced: {
    name: "the daemon's Pod is replaced",
    interruptsStops: true,
    async aim(node) {
      const pod = (await podsOf('daemon')).find(isOn(node));
      return async (meanwhile) => {
        await kube.delete(PODS, pod.metadata);
        await meanwhile();
        await allReady();
      };
    },
  },
  leaderStopped: leaderFault('the leader shuts down', 'SIGTERM'),
  leaderKilled: leaderFault('the leader is killed', 'SIGKILL'),
  webhooksKilled: {
    name: 'both webhooks are killed',
    component: 'webhook',
    async aim() {
      const pods = await podsOf('webhook');
      return async (meanwhile) => {
        await Promise.all(pods.map((pod) => signal(pod, 'SIGKILL')));
        await meanwhile();
        await Promise.all(pods.map(restarted));
      };
    },
  },
  containerdKilled: serviceFault(
    'containerd is killed',
    (node) => `containerd${node}`,
    (node) => hack('node', node, 'ctr', 'version'),
    { interruptsStops: true, interruptsStarts: true },
  ),
  kubeletKilled: serviceFault(
    'the kubelet is killed',
    (node) => `kubelet${node}`,
    (node) => kube.transport.text({ path: `/api/v1/nodes/node${node}/proxy/healthz` }),
    // A kubelet that starts reports containers as ready before it has probed them.
    { interruptsStarts: true, misreportsReadiness: true },
  ),
  apiServerKilled: serviceFault(
    'the API server is killed',
    () => 'apiserver',
    () => kube.transport.text({ path: '/readyz' }),
    { hidesApi: true },
  ),
  nodeFrozen: {
    name: 'the node freezes for 12 s',
    // Longer than a leader on that node may go without renewing.
    aim: (node) => (meanwhile) => whileFrozen(node, () => Promise.all([meanwhile(), sleep(12_000)])),
  },
};
