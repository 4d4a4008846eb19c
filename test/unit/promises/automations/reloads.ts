// What an automation owes the containers that declare a check or a reload. Each property returns what it finds wrong.
import { changesOf, DOUBT_MS, isUndisturbed, nameOf, NOTICE_MS, restartsOf, writesOf } from './history.ts';
import { isHarmful } from './kubelet.ts';

/** From a request's last look at the sources until its signal, the files may still change. */
const RACE_MS = 2000;

const isBad = (reads) => reads.some(({ content }) => /bad/.test(content));

export function restartsNothingThatAReloadServes(world) {
  const needless = restartsOf(world).filter(({ instance: { pod, reads, startedMs, stoppedMs }, request }) => {
    const isWritten = (read) =>
      writesOf(world, read).some(({ atMs }) => atMs > pod.createdMs - DOUBT_MS && atMs < stoppedMs);
    const wasDown = startedMs > request.createdMs - NOTICE_MS;
    return (
      reads.some((read) => read.isInFolder) && !wasDown && !reads.some((read) => !read.isInFolder && isWritten(read))
    );
  });
  return needless.map(({ text }) => `${text}, although only its folders had changed`);
}

/** So the record counts a reload, whatever becomes of its request and of the leader. */
export function reloadsOnceForAChange(world) {
  return world.kubelet.reloads.flatMap(({ instance, atMs }, index, all) => {
    const last = all.slice(0, index).findLast((other) => other.instance === instance);
    if (!last || !isUndisturbed(world, last.atMs - NOTICE_MS, last.atMs + 2 * NOTICE_MS)) return [];
    const isSince = (one) => one.atMs > last.atMs - NOTICE_MS && one.atMs < atMs;
    const isCut = world.happened.some((one) => /cancel|crash/.test(one.name) && isSince(one));
    const isWritten = instance.reads.some((read) => writesOf(world, read).some(isSince));
    return isCut || isWritten ? [] : `${nameOf(instance)} was reloaded at ${last.atMs} ms, and again at ${atMs} ms`;
  });
}

export function reloadsABadValueAtMostOnce(world) {
  const losses = world.kubelet.reloads.flatMap(({ instance: { pod }, atMs, before, after }) => {
    if (before.some(({ content }) => isHarmful(content)) || !isBad(after)) return [];
    const changes = after.filter((read) => isBad([read])).flatMap((read) => changesOf(world, read));
    const writtenMs = Math.max(...changes.map((change) => change.atMs).filter((ms) => ms <= atMs));
    return atMs - writtenMs > RACE_MS && isUndisturbed(world, writtenMs, atMs) ? { pod, writtenMs } : [];
  });
  const allowed = world.plot.shape === 'checking' ? 0 : 1;
  return [...Map.groupBy(losses, ({ writtenMs }) => writtenMs)].flatMap(([writtenMs, all]) => {
    const pods = [...new Set(all.map(({ pod }) => pod.name))];
    return pods.length > allowed ? `the bad value of ${writtenMs} ms was reloaded in ${pods.join(' and ')}` : [];
  });
}
