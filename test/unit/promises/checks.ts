// What must hold after any plot. Each check judges by the API server's history and by what happened on the node.
import { expect } from '@jest/globals';
import { LABEL } from '../../../src/api/names.ts';
import { succeededConditionOf } from '../../../src/domain/condition.ts';
import { isHeldBy } from '../../../src/domain/gate.ts';
import { containerStatusOf, podConditionOf } from '../../../src/domain/pod.ts';
import { isResized } from '../../../src/domain/resize.ts';
import { isUrgentRun } from '../../../src/domain/rollout.ts';
import { containerRecordsOf, containerStageOf, requestStageOf } from '../../../src/domain/stage.ts';
import { named } from '../../../src/kube/object.ts';
import { CONTAINERS, CPU, cpuOf } from './node.ts';
import { REQUEST, ROLLOUT } from './world.ts';

const takesOver = ({ status }) => status?.stopOrders?.some(({ takeOver }) => takeOver) ?? false;
const isClaim = ({ phase }) => phase === 'RunningHook' || phase === 'Stopping';
export const versionsOf = (history, wanted) => history.flatMap(({ kind, object }) => (kind === wanted && object) || []);
const claimsIn = (history) =>
  versionsOf(history, REQUEST).flatMap((request) =>
    (request.status?.stopReports ?? []).filter(isClaim).map((report) => ({ request, ...report })),
  );
export const lastVersions = ({ api }) => [
  ...new Map(versionsOf(api.history, REQUEST).map((request) => [request.metadata.uid, request])).values(),
];

export function stopsAtMostOneInstance({ api, acts, node }) {
  const claimed = new Map();
  for (const { request, name, containerID } of claimsIn(api.history)) {
    const key = `${request.metadata.uid}/${name}`;
    const { forceRecreate, requireCurrentConfig } = request.spec.strategy;
    const checked = requireCurrentConfig && named(request.status.containerRecreateStates, name).checkedInstance;
    const chosen = checked || named(request.spec.containers, name).statusContext;
    const admitted = forceRecreate ? containerID : chosen.containerID;
    expect(containerID).toBe(claimed.get(key) ?? admitted);
    claimed.set(key, containerID);
  }
  for (const { id, changes } of acts)
    expect(claimsIn(api.history.slice(0, changes)).map(({ containerID }) => containerID)).toContain(id);
  expect(node.instances.filter(({ stateWhenRemoved }) => stateWhenRemoved === 'running')).toEqual([]);
}

export function runsHooksOnceAndFinishesStops({ acts, node, daemonCrashes }) {
  for (const { hookRuns } of node.instances) expect(hookRuns).toBeLessThanOrEqual(1 + daemonCrashes);
  expect(acts.filter(({ id }) => node.byId(id).state !== 'exited')).toEqual([]);
}

export function succeedsOnlyForALaterReadyInstance(world) {
  const pods = versionsOf(world.api.history, 'Pod');
  for (const request of lastVersions(world)) {
    const states = request.status?.containerRecreateStates ?? [];
    if (succeededConditionOf(request)?.status === 'True')
      expect(states.map(({ phase }) => phase)).toEqual(request.spec.containers.map(() => 'Succeeded'));
    for (const { name, containerID, isKilled } of states.filter(({ phase }) => phase === 'Succeeded')) {
      const replaced = isKilled
        ? named(request.status.stopReports, name)
        : named(request.spec.containers, name).statusContext;
      expect(world.node.byId(containerID).restartCount).toBeGreaterThan(
        world.node.byId(replaced.containerID).restartCount,
      );
      expect(
        pods.filter((pod) => pod.metadata.name === request.spec.podName).map((pod) => containerStatusOf(pod, name)),
      ).toContainEqual(expect.objectContaining({ containerID, ready: true }));
    }
  }
}

/** Promise 10. It judges the containers that were ready from the start of the plot until the request began. */
export function succeedsOnlyWithItsNeighboursReady(world) {
  const { history } = world.api;
  for (const { metadata, spec, status } of lastVersions(world).filter(
    (request) => succeededConditionOf(request)?.status === 'True',
  )) {
    const indexOf = (check) =>
      history.findIndex(({ object }) => object?.metadata.uid === metadata.uid && check(object.status ?? {}));
    const podsUntil = (index) =>
      versionsOf(history.slice(0, index), 'Pod').filter(
        (pod) => pod.metadata.name === spec.podName && pod.status.containerStatuses,
      );
    const isReadyIn = (pod, name) => containerStatusOf(pod, name).ready;
    const [before, untilVerdict] = [
      podsUntil(indexOf(({ startTime }) => startTime)),
      podsUntil(indexOf(({ completionTime }) => completionTime)),
    ];
    const neighbours = CONTAINERS.filter(
      (name) => !named(spec.containers, name) && before.every((pod) => isReadyIn(pod, name)),
    );
    const replacedAt = Math.max(
      ...status.containerRecreateStates.map(({ name, containerID }) =>
        untilVerdict.findIndex(
          (pod) => containerStatusOf(pod, name).containerID === containerID && isReadyIn(pod, name),
        ),
      ),
    );
    // Beside another request, it leaves that one's containers to it.
    if (!takesOver({ status }))
      expect(untilVerdict.slice(replacedAt).some((pod) => neighbours.every((name) => isReadyIn(pod, name)))).toBe(true);
  }
}

export function endsEveryRequest({ api }) {
  for (const request of api.list(REQUEST)) {
    expect([request.status?.phase, succeededConditionOf(request)?.status]).toEqual([
      'Completed',
      expect.stringMatching(/True|False/),
    ]);
    expect(request.spec.ttlSecondsAfterFinished ?? Infinity).toBeGreaterThan(5);
  }
}

export function restartsEachPodOneRequestAtATime({ api, acts }) {
  const current = new Map();
  // A request that takes a stop over runs beside the one whose stop it is.
  const urgent = new Set();
  for (const { name, object } of api.history.filter(({ kind }) => kind === REQUEST)) {
    if (object && takesOver(object)) urgent.add(name);
    if (urgent.has(name)) continue;
    current.set(
      name,
      object?.status?.phase === 'Recreating' && !object.metadata.deletionTimestamp && object.spec.podName,
    );
    const busyPods = [...current.values()].filter(Boolean);
    expect(busyPods).toEqual([...new Set(busyPods)]);
  }
  // On the node, one request's hook or signal meets another's stop only if that request was deleted or gave the stop up.
  for (const { id, changes, alsoStopping } of acts) {
    const history = api.history.slice(0, changes);
    const claimOn = (instance) =>
      claimsIn(history).findLast(({ containerID, tookOver }) => containerID === instance && !tookOver);
    const own = claimOn(id).request.metadata.uid;
    const isAwaited = ({ request: { metadata }, name }) => {
      const stored = history.findLast((change) => change.name === metadata.name).object;
      return stored?.metadata.uid === metadata.uid && !named(stored.status.stopOrders, name).abandoned;
    };
    const others = alsoStopping.map(claimOn).filter(({ request }) => request.metadata.uid !== own);
    if (isAwaited(claimOn(id))) expect(others.filter(isAwaited)).toEqual([]);
  }
}

/** Returns how many gates had been closed, so that the caller can tell that the check had something to check. */
export function opensTheGate({ api, plot }) {
  for (const pod of plot.isGated ? api.list('Pod') : [])
    expect(podConditionOf(pod, 'KruisePodReady').status).toBe('True');
  expect(api.list(REQUEST).flatMap(({ metadata }) => metadata.finalizers ?? [])).toEqual([]);
  const closed = versionsOf(api.history, 'Pod').filter(
    (pod) => podConditionOf(pod, 'KruisePodReady')?.status === 'False',
  );
  return new Set(closed.map(({ metadata }) => metadata.name)).size;
}

/** Returns how many instances started in a resized Pod. */
export function undoesEveryResize({ api, node }) {
  expect(api.list('Pod').filter((pod) => isResized(pod) || cpuOf(pod) !== CPU)).toEqual([]);
  expect(versionsOf(api.history, 'Pod').filter((pod) => cpuOf(pod) !== CPU && !isResized(pod))).toEqual([]);
  return node.instances.filter(({ cpu = CPU }) => cpu !== CPU).length;
}

/** Returns how often a request let go of the gate or the hold before its verdict. */
export function opensTheGateEarlyOnlyAfterItsStops({ api }) {
  const [requests, holdersByPod] = [new Map(), new Map()];
  let count = 0;
  for (const { kind, name, object } of api.history) {
    if (kind === REQUEST) requests.set(`default/${name}`, object);
    if (kind !== 'Pod' || !object) continue;
    const holders = [...requests.keys()].filter((key) => isHeldBy(object, key));
    for (const key of holdersByPod.get(name)?.filter((holder) => !holders.includes(holder)) ?? []) {
      const { metadata, spec, status } = requests.get(key) ?? {};
      if (!metadata || metadata.deletionTimestamp || status.phase === 'Completed') continue;
      expect(spec.strategy.serveWhileSettling).toBe(true);
      const isPastItsStop = ({ name: container, readyTime, phase }) => {
        if (readyTime || phase === 'Succeeded') return true;
        const [report, shown] = [named(status.stopReports, container), containerStatusOf(object, container)];
        const isGone = shown.containerID === report?.containerID && !shown.state.running;
        return report?.phase === 'Stopped' && (isGone || shown.restartCount > report.restartCount);
      };
      expect(status.containerRecreateStates.filter((state) => !isPastItsStop(state))).toEqual([]);
      count++;
    }
    holdersByPod.set(name, holders);
  }
  return count;
}

export function showsNothingRecreatingOnceCompleted({ api }) {
  const completed = versionsOf(api.history, REQUEST).filter(({ status }) => status?.phase === 'Completed');
  expect(completed.flatMap(({ status }) => status.containerRecreateStates.map(({ phase }) => phase))).not.toContain(
    'Recreating',
  );
}

export function rollsOutEachPodOnce(world) {
  const { api } = world;
  const turnOf = ({ metadata: { labels }, spec }) =>
    `${labels[LABEL.rolloutUid]}/${labels[LABEL.rolloutRun]}/${spec.podName}`;
  const begun = lastVersions(world).filter(({ metadata, status }) => metadata.ownerReferences && status?.startTime);
  expect(begun.map(turnOf)).toEqual([...new Set(begun.map(turnOf))]);

  const counted = ({ succeeded, failed, skipped }) => succeeded + failed + skipped;
  const lastOfRun = new Map();
  for (const { metadata, status } of versionsOf(api.history, ROLLOUT).filter(({ status }) => status)) {
    lastOfRun.set(`${metadata.uid}/${status.run}`, status);
    const deferred = (status.deferred ?? []).reduce((sum, [from, to]) => sum + to - from + 1, 0);
    if (status.phase !== 'Completed')
      expect(counted(status) + status.inHand.length + deferred).toBe(status.cursor + (status.takenEarly?.length ?? 0));
  }
  for (const [run, status] of lastOfRun) {
    const recreated = begun.filter(
      (request) => turnOf(request).startsWith(`${run}/`) && succeededConditionOf(request).status === 'True',
    );
    expect([status.phase, status.inHand]).toEqual(['Completed', []]);
    expect(status.succeeded).toBeLessThanOrEqual(recreated.length);
    if (status.failed > 0) expect(succeededConditionOf({ status }).status).toBe('False');
    if (succeededConditionOf({ status }).status === 'True') expect(counted(status)).toBe(status.total);
  }
  for (const { spec, status } of api.list(ROLLOUT)) expect(status.trigger).toBe(spec.trigger);
  expect(api.list('ControllerRevision')).toEqual([]);
}

/** Each rollout has restarted every Pod. Only an urgent one may do so in another's place, or supersede it. */
export function restartsEveryPod({ api, node, plot }) {
  const rollouts = api.list(ROLLOUT);
  expect(rollouts).toHaveLength(plot.rollouts.length);
  for (const { metadata, spec, status } of rollouts) {
    const isOvertaken = rollouts.some((other) => other.metadata.uid !== metadata.uid && isUrgentRun(other.spec));
    if (isOvertaken && status.failures?.every(({ reason }) => reason === 'Superseded')) continue;
    expect(status.succeeded + (isOvertaken ? status.skipped : 0)).toBe(plot.podCount);
    for (const { name } of spec.containers) {
      const stopped = node.instances.filter((instance) => instance.name === name && instance.isDisrupted);
      expect(new Set(stopped.map(({ pod }) => pod)).size).toBe(plot.podCount);
    }
  }
}

/** The changes of stage that the daemon's reports and deletions have made. */
export function outsideTransitions({ api }) {
  const stagesOf = (request) =>
    [requestStageOf(request), ...containerRecordsOf(request).map(containerStageOf)].map(({ name }) => name);
  const outsideOf = ({ metadata, status }) => JSON.stringify([metadata.deletionTimestamp, status?.stopReports]);
  const previous = new Map();
  return versionsOf(api.history, REQUEST).flatMap((request) => {
    const before = previous.get(request.metadata.uid) ?? request;
    previous.set(request.metadata.uid, request);
    if (outsideOf(before) === outsideOf(request)) return [];
    return stagesOf(request).flatMap((to, index) =>
      stagesOf(before)[index] === to ? [] : `${stagesOf(before)[index]} --> ${to}`,
    );
  });
}
