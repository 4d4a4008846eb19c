// What an automation must not restart. Each property returns what it finds wrong.
import {
  changesOf,
  contentAt,
  DOUBT_MS,
  isUndisturbed,
  NOTICE_MS,
  noticedAt,
  restartsOf,
  writesOf,
} from './history.ts';
import { AUTOMATION } from './store.ts';
import { MAX_LAG_MS } from './transport.ts';

/** A change that is this near to a template has come with it. */
const TOGETHER_MS = 2000;

const between = (writes, fromMs, toMs) => writes.filter(({ atMs }) => atMs >= fromMs && atMs <= toMs);
const isWatched = (world, atMs) => isUndisturbed(world, atMs - DOUBT_MS, atMs + DOUBT_MS);
const textsOf = (restarts, why) => restarts.map(({ text }) => `${text}, ${why}`);

/** When the files were last certain: at the Pod's creation, or when a request checked them and restarted the container. */
function anchorOf(restarts, { pod, previous }) {
  if (!previous) return pod.createdMs;
  const restart = restarts.find(({ instance, isChecked }) => instance === previous && isChecked);
  return restart?.request.createdMs ?? anchorOf(restarts, previous);
}

function isKnownCurrent(world, restarts, { instance, request }, read) {
  const { startedMs, stoppedMs } = instance;
  if (read.content !== contentAt(world, read, stoppedMs)) return false;
  const anchorMs = read.via === 'init' ? instance.pod.createdMs : anchorOf(restarts, instance);
  const sinceMs = anchorMs - (isWatched(world, anchorMs) ? 0 : DOUBT_MS);
  const recordedMs = Math.min(noticedAt(world, startedMs), stoppedMs);
  // A write that nobody watched may have taken back a change, for all that a controller can tell afterwards.
  if (between(writesOf(world, read), sinceMs, recordedMs).some(({ atMs }) => !isWatched(world, atMs))) return false;
  const changes = between(changesOf(world, read), sinceMs, stoppedMs);
  return changes.every(({ atMs }) => atMs > recordedMs && atMs < request.createdMs - NOTICE_MS);
}

export function sparesCurrentContainers(world) {
  const restarts = restartsOf(world);
  const needless = restarts.filter((restart) =>
    restart.instance.reads.every((read) => isKnownCurrent(world, restarts, restart, read)),
  );
  return textsOf(needless, 'although it was known to be current');
}

export function restartsNothingOnCreation(world) {
  const unprompted = restartsOf(world).filter(({ instance, run }) => {
    const made = world.store.history.find(
      ({ kind, object }) => kind === AUTOMATION && object.metadata.uid === run.ownerUid,
    );
    const writes = instance.reads.flatMap((read) => writesOf(world, read));
    return between(writes, made.atMs - DOUBT_MS, instance.stoppedMs).length === 0;
  });
  return textsOf(unprompted, 'although no source of it was written since the automation was made');
}

function isHeldBack(world, { instance, request }, read) {
  const { pod, reads, stoppedMs } = instance;
  const change = between(changesOf(world, read), 0, stoppedMs).at(-1);
  if (!change || read.content === contentAt(world, read, stoppedMs)) return false;
  const { templates } = pod.workload;
  const templateMs = templates.slice(pod.revision + 1).find((atMs) => Math.abs(atMs - change.atMs) <= TOGETHER_MS);
  if (templateMs === undefined) return false;
  const bothMs = Math.max(templateMs, change.atMs);
  // A request may be on its way while the watch tells of the change.
  if (request.createdMs < bothMs + (isWatched(world, bothMs) ? 500 : MAX_LAG_MS + 1000)) return false;
  // A later change goes to every revision. Any later write hides the time of one that nobody has seen yet.
  const laterChanges = reads.flatMap((one) => between(changesOf(world, one), change.atMs + 1, stoppedMs));
  const writes = [...reads.flatMap((one) => writesOf(world, one)), ...templates.map((atMs) => ({ atMs }))];
  const hiding = between(writes, bothMs + 1, noticedAt(world, bothMs));
  return laterChanges.length === 0 && (isWatched(world, bothMs) || hiding.length === 0);
}

export function sparesOlderRevisions(world) {
  const held = restartsOf(world).filter((restart) =>
    restart.instance.reads.some((read) => isHeldBack(world, restart, read)),
  );
  return textsOf(held, 'for a change that came with a template that its Pod has not got');
}

export function sparesWhatNeedsANewPod(world) {
  const futile = restartsOf(world).filter(({ instance: { pod, reads, stoppedMs } }) =>
    reads.some((read) => {
      const changes = between(changesOf(world, read), pod.createdMs, stoppedMs);
      const isOutdated = ({ atMs }) => contentAt(world, read, atMs) !== read.content;
      return read.via === 'init' && changes.length > 0 && changes.every(isOutdated);
    }),
  );
  return textsOf(futile, 'for a change that an init container has to render');
}

export function startsNoRunOnAnEmptySecret(world) {
  const onNothing = restartsOf(world).filter(({ instance, run }) =>
    instance.reads.some((read) => {
      const { atMs, data } = between(writesOf(world, read), 0, instance.stoppedMs).at(-1);
      return !data.a && atMs < run.createdMs - 500 && isUndisturbed(world, atMs, run.createdMs);
    }),
  );
  return textsOf(onNothing, 'by a run that began while its Secret was empty');
}

/** A Pod counts if a restart took it from content that works to the bad value. */
export function losesOnePodToABadValue(world) {
  const badIn = (instance) => instance?.reads.flatMap(({ content }) => content.match(/bad\d+/g) ?? []) ?? [];
  const losses = restartsOf(world)
    .filter(({ instance }) => badIn(instance).length === 0)
    .flatMap(({ next }) => badIn(next).map((value) => ({ value, next })));
  const groups = Map.groupBy(losses, ({ value, next }) => {
    // A value that is taken back and then written again is a new mistake.
    const writes = ['a', 'b'].flatMap((key) =>
      next.reads.flatMap((read) =>
        changesOf(world, { ...read, keys: [key] }).filter(({ data }) => data[key] === value),
      ),
    );
    const writtenMs = Math.max(...between(writes, 0, next.startedMs).map(({ atMs }) => atMs));
    return `${value}, written at ${writtenMs} ms, cost ${next.pod.workload.name}`;
  });
  return [...groups].flatMap(([what, all]) => {
    const pods = new Set(all.map(({ next }) => next.pod));
    return pods.size > 1 ? `${what} the Pods ${[...pods].map(({ name }) => name).join(' and ')}` : [];
  });
}
