// Promise 13. Each property returns what it finds wrong.
import { conditionOf } from '../../../../src/domain/condition.ts';
import { changesOf, DOUBT_MS, nameOf, restartsOf, runsOf, staleReadsOf, writesOf } from './history.ts';
import { isHarmful } from './kubelet.ts';
import { AUTOMATION } from './store.ts';

/** A change that is further than this from a template has surely come by itself. */
const APART_MS = 15_000;
const MAX_LISTED = 20;

const automationOf = ({ store }) => store.get(AUTOMATION, 'auto');
const listOf = (world) => automationOf(world).status?.staleContainers ?? [];
const createdMsOf = ({ store }) => store.history.findLast(({ kind, before }) => kind === AUTOMATION && !before).atMs;
const hasRead = ({ reads }, test) => reads.some(({ content }) => test(content));

function staleOf(world) {
  const ready = conditionOf(automationOf(world), 'Ready');
  return world.kubelet.latest().flatMap((instance) => {
    const [read] = staleReadsOf(world, instance);
    const text = `${nameOf(instance)} runs on "${read?.content}" of ${read?.source}, under Ready=${ready?.status}`;
    return read ? { instance, text } : [];
  });
}

export function listsEveryStaleContainer(world) {
  const listed = new Set(listOf(world).map(({ pod, container }) => `${pod}/${container}`));
  const stale = staleOf(world);
  if (listed.size === MAX_LISTED && automationOf(world).status.stale >= stale.length) return [];
  return stale.filter(({ instance }) => !listed.has(nameOf(instance))).map(({ text }) => `${text}, and is not listed`);
}

export function countsWhatItLists(world) {
  const { stale = 0 } = automationOf(world).status;
  const { length } = listOf(world);
  const current = conditionOf(automationOf(world), 'Current')?.status;
  const agree = Math.min(stale, MAX_LISTED) === length && current !== undefined && (current === 'True') === !stale;
  return agree ? [] : [`${length} containers are listed, stale is ${stale}, and Current is ${current}`];
}

/** Whether something that ended a run at `atMs` can be why the instance lacks the present content. */
function isForPresentContent(world, instance, atMs) {
  const stale = staleReadsOf(world, instance);
  return stale.length === 0 || stale.some((read) => (changesOf(world, read).at(-1)?.atMs ?? 0) <= atMs + DOUBT_MS);
}

/** For each reason, whether the history bears it out. */
const REASONS = {
  Pending: (world) => automationOf(world).spec.suspend,
  // A later write does not end the hold, because the source may still have what only the new template can read.
  HeldBack: (world, { pod, reads }) => {
    const newer = pod.workload.templates.slice(pod.revision + 1);
    return reads
      .flatMap((read) => writesOf(world, read).slice(1))
      .some(({ atMs }) => newer.some((templateMs) => Math.abs(templateMs - atMs) <= APART_MS));
  },
  RolledBack: (world, { pod, reads }) =>
    reads
      .flatMap((read) => writesOf(world, read))
      .some(({ atMs }) => pod.workload.undone.some((templateMs) => Math.abs(templateMs - atMs) <= APART_MS)),
  OlderThanSource: (world, { pod, reads }) =>
    reads.some((read) =>
      writesOf(world, read).some(({ atMs }) => pod.createdMs - DOUBT_MS < atMs && atMs < createdMsOf(world) + DOUBT_MS),
    ),
  NeedsNewPod: (world, { pod, reads }) =>
    reads.some((read) => read.via === 'init' && writesOf(world, read).at(-1).atMs > pod.createdMs - DOUBT_MS),
  RunFailed: (world, instance) => {
    const { workload } = instance.pod;
    const isBroken = world.kubelet.latest().some((one) => one.pod.workload === workload && hasRead(one, isHarmful));
    return runsOf(world)
      .filter(({ hasFailed, workloads }) => hasFailed && (workloads.length === 0 || workloads.includes(workload)))
      .some(({ endedMs }) => isBroken || isForPresentContent(world, instance, endedMs));
  },
  // Deleting an automation cancels its run too.
  RunCancelled: (world, instance) =>
    world.happened.some(({ name, atMs }) => /cancel|remake/.test(name) && isForPresentContent(world, instance, atMs)),
};

export function givesTrueReasons(world) {
  return listOf(world).flatMap(({ pod, container, sources, reason }) => {
    const instance = world.kubelet.latest().find((one) => nameOf(one) === `${pod}/${container}`);
    const isOwn = (source) => instance.reads.some((read) => JSON.stringify(source).includes(read.source));
    const isTrue = instance && sources?.length > 0 && sources.every(isOwn) && REASONS[reason]?.(world, instance);
    return isTrue ? [] : `${pod}/${container} is listed as ${reason} for ${JSON.stringify(sources)}, which is not so`;
  });
}

/** Whether nothing happened that may keep a container behind. */
export function hasNoObstacle(world) {
  const isObstacle = ({ name, isHeld }) => isHeld || ['cancel', 'badValue', 'suspend'].includes(name);
  const writes = Object.values(world.sources.writes).flatMap((all) => all.slice(1));
  // A run rightly ends if a container that it has restarted fails, even by chance.
  const hasFailedInRun = ({ next, run }) => next && (next.crashedMs <= run.endedMs || hasRead(next, isHarmful));
  return (
    world.plot.shape !== 'init' &&
    !world.happened.some(isObstacle) &&
    writes.every(({ atMs }) => atMs > createdMsOf(world) + DOUBT_MS) &&
    !restartsOf(world).some(hasFailedInRun)
  );
}

export function leavesAllCurrent(world) {
  if (!hasNoObstacle(world)) return [];
  const listed = listOf(world).map(({ pod, container, reason }) => `${pod}/${container} is listed as ${reason}`);
  return [...staleOf(world).map(({ text }) => text), ...listed];
}

/** A container that keeps crashing is never quiet. */
export function fallsSilent(world) {
  const quietMs = world.endMs - 900_000;
  if (world.kubelet.latest().some((instance) => hasRead(instance, isHarmful))) return [];
  // A rejected value is tried again, with a wait that is longer than the quiet time by now.
  if (automationOf(world).status.workloads?.some(({ failure }) => failure?.result === 'ConfigRejected')) {
    const runs = runsOf(world).filter(({ createdMs }) => createdMs > quietMs);
    return runs.slice(1).map(({ createdMs }) => `another try at ${createdMs} ms`);
  }
  // Only a workload and its revisions can show that a hold has ended.
  const isHolding = automationOf(world).status.workloads?.some(({ heldBack }) => heldBack);
  const polled = isHolding ? [world.plot.kind, 'ReplicaSet', 'ControllerRevision'] : [];
  return world.calls
    .filter(({ kind, method }) => method !== 'GET' || !polled.includes(kind))
    .filter(({ atMs, kind }) => atMs > quietMs && kind !== 'SubjectAccessReview')
    .map(({ atMs, method, path }) => `${method} ${path} at ${atMs} ms`);
}
