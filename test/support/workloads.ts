// Workloads, budgets and rollouts in a Sandbox, and ways to see how many Pods were down.
import { ROLLOUTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { containerStatusOf, isReady, restartableContainers } from '../../src/domain/pod.ts';
import { Informer } from '../../src/kube/informer.ts';
import { BUDGETS, PODS } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { HAS_NODES, kube, until } from './cluster.ts';
import { reportAllRunning } from './pod-status.ts';

/** Resolves to the Pods, by name, once exactly so many exist and all are Ready. */
export function readyPods(box, count, labelSelector?) {
  return until(`${count} ready Pods`, async () => {
    const pods = await box.list(PODS, { labelSelector });
    return pods.length === count && pods.every((pod) => isReady(pod) && !pod.metadata.deletionTimestamp) && pods;
  });
}

/** Its name is the template's, which is also the value of the label `app`. */
export function createWorkload(box, kind, template, replicas) {
  const { name, labels, annotations } = template.metadata;
  const { spec } = box.withWitness(template);
  return box.create(workloadResource(kind), {
    metadata: { name },
    spec: {
      ...(kind !== 'DaemonSet' && { replicas }),
      ...(kind === 'StatefulSet' && { serviceName: name, podManagementPolicy: 'Parallel' }),
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { ...labels, app: name }, annotations }, spec },
    },
  });
}

/** Resolves to its Pods once they are Ready and their containers, if there are nodes, listen for SIGTERM. */
export async function startWorkload(box, kind, template, replicas) {
  await createWorkload(box, kind, template, replicas);
  const labelSelector = `app=${template.metadata.name}`;
  if (!HAS_NODES) return reportAllRunning({ namespace: box.namespace, labelSelector }, replicas);
  const pods = await readyPods(box, replicas, labelSelector);
  for (const pod of pods) {
    for (const { name } of restartableContainers(pod)) await box.saw(name, 'start', { pod: pod.metadata.name });
  }
  return pods;
}

/** A budget for the Pods labelled app=web. Resolves once its status allows so many disruptions. */
export async function startBudget(box, minAvailable, allowed) {
  const spec = { minAvailable, selector: { matchLabels: { app: 'web' } } };
  await box.create(BUDGETS, { metadata: { name: 'web' }, spec });
  const isComputed = ({ status }) => status.currentHealthy > 0 && status.disruptionsAllowed === allowed;
  await box.until(BUDGETS, 'web', `${allowed} allowed`, isComputed);
}

/** By default for the container `app` of Deployment web. Other options are fields of the spec. */
export function createRollout(
  box,
  { name = 'roll', kind = 'Deployment', containers = ['app'], metadata, client, dryRun, onWarning, ...spec } = {},
) {
  const rollout = {
    metadata: { name, ...metadata },
    spec: {
      ...(!spec.selector && { targetRef: { kind, name: 'web' } }),
      containers: containers.map((container) => ({ name: container })),
      ...spec,
      strategy: { minStartedSeconds: 0, ...spec.strategy },
    },
  };
  return box.create(ROLLOUTS, rollout, { client, dryRun, onWarning });
}

/** Resolves to the rollout's status, with its `verdict`, once it is completed and has nothing in hand. */
export async function finished(box, name = 'roll') {
  const isOver = ({ metadata, status }) =>
    status?.phase === 'Completed' && status.observedGeneration === metadata.generation && status.active === 0;
  const rollout = await box.until(ROLLOUTS, name, 'completed', isOver, { timeoutMs: 200_000, everyMs: 300 });
  return { ...rollout.status, verdict: succeededConditionOf(rollout) };
}

/** Resolves to the `Succeeded` condition once it has this reason. */
export async function waitingFor(box, reason, name = 'roll') {
  return succeededConditionOf(
    await box.until(ROLLOUTS, name, reason, (rollout) => succeededConditionOf(rollout)?.reason === reason),
  );
}

/** The Pods in which the container got SIGTERM, in that order. */
export function stoppedPods(box, container = 'app') {
  return box.witness({ container }).flatMap(({ pod, text }) => (text === 'term' ? pod : []));
}

export async function restartCounts(box, container = 'app') {
  return (await box.list(PODS)).map((pod) => containerStatusOf(pod, container)?.restartCount);
}

/** By the containers' own word: the most Pods that had one between SIGTERM and its next start, or the word `upAt`. */
export function mostDownAtOnce(box, upAt = 'start') {
  const down = new Map();
  let most = 0;
  const inOrder = box.witness().toSorted((a, b) => (a.bornAt ?? a.at) - (b.bornAt ?? b.at));
  for (const { pod, container, text } of inOrder) {
    if (text === 'term') down.set(`${pod}/${container}`, pod);
    if (text === upAt) down.delete(`${pod}/${container}`);
    most = Math.max(most, new Set(down.values()).size);
  }
  return most;
}

/** Watches every change to the Pods while `work` runs. Resolves to the fewest that were Ready, or fails if it saw no change. */
export async function fewestReadyDuring(box, work) {
  const pods = new Informer(kube, PODS, { namespace: box.namespace, onError: () => {} });
  await pods.start();
  const counts = [];
  pods.onChange(() => counts.push([...pods.values()].filter(isReady).length));
  try {
    await work();
    // A watch that lags or has stalled would leave out the very changes that matter.
    const isSeen = ({ metadata }) => pods.get(metadata)?.metadata.resourceVersion === metadata.resourceVersion;
    await until('the watch to catch up', async () => (await box.list(PODS)).every(isSeen));
  } finally {
    pods.stop();
  }
  if (counts.length === 0) throw new Error('no Pod changed while it was watched');
  return Math.min(...counts);
}
