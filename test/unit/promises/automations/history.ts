// Questions about a world's past. The answers come from the models, and from nothing that an automation says.
import { conditionOf, succeededConditionOf } from '../../../../src/domain/condition.ts';
import { contentOf } from './shapes.ts';
import { REQUEST, ROLLOUT } from './store.ts';

/** How far apart two times must be for their whole seconds to show the order. */
export const DOUBT_MS = 3000;
/** How long a controller may take to notice something, and to record it. */
export const NOTICE_MS = 10_000;

export const nameOf = ({ pod, name }) => `${pod.name}/${name}`;
export const writesOf = (world, { source }) => world.sources.writes[source];

export function contentAt(world, read, atMs = Infinity) {
  return contentOf(writesOf(world, read).findLast((write) => write.atMs <= atMs).data, read);
}

/** The writes that changed what is read, without the one that created the source. */
export function changesOf(world, read) {
  return writesOf(world, read).filter(
    ({ data }, index, all) => index > 0 && contentOf(data, read) !== contentOf(all[index - 1].data, read),
  );
}

export const staleReadsOf = (world, { reads }) => reads.filter((read) => read.content !== contentAt(world, read));

export function isUndisturbed({ disturbances }, fromMs, toMs) {
  return disturbances.every((one) => one.toMs <= fromMs || one.fromMs >= toMs);
}

/** When a controller had first run undisturbed for long enough to notice how things stood at `atMs`. */
export function noticedAt(world, atMs) {
  const starts = [atMs, ...world.disturbances.map(({ toMs }) => toMs).filter((toMs) => toMs > atMs)];
  return Math.min(...starts.filter((fromMs) => isUndisturbed(world, fromMs, fromMs + NOTICE_MS))) + NOTICE_MS;
}

/** Each object of a kind that there has been: its last version, its owner, and when it was made and ended. */
function livesOf({ store }, kind) {
  const changes = store.history.filter((change) => change.kind === kind);
  return [...Map.groupBy(changes, ({ object }) => object.metadata.uid)].map(([uid, versions]) => ({
    uid,
    versions,
    object: versions.at(-1).object,
    ownerUid: versions[0].object.metadata.ownerReferences?.[0].uid,
    createdMs: versions[0].atMs,
    endedMs: versions.find(({ object, isGone }) => isGone || /True|False/.test(succeededConditionOf(object)?.status))
      ?.atMs,
  }));
}

/** The rollouts, each with the workloads in which it made a request. */
export function runsOf(world) {
  const requests = livesOf(world, REQUEST);
  const workloadOf = ({ object }) => world.workloads.find(({ name }) => object.spec.podName.startsWith(`${name}-`));
  return livesOf(world, ROLLOUT).map((run) => ({
    ...run,
    hasFailed: succeededConditionOf(run.object)?.status === 'False',
    workloads: requests.filter(({ ownerUid }) => ownerUid === run.uid).map(workloadOf),
  }));
}

/** Each instance that the daemon stopped, with its request, its run and the instance that followed it. */
export function restartsOf(world) {
  const [requests, runs] = [livesOf(world, REQUEST), livesOf(world, ROLLOUT)];
  const { instances } = world.kubelet;
  return instances
    .filter(({ stoppedMs }) => stoppedMs !== undefined)
    .map((instance) => {
      const hasClaimed = ({ object, atMs }) =>
        atMs <= instance.stoppedMs &&
        object.status?.stopReports?.some(({ containerID }) => containerID === instance.id);
      const request = requests.find(({ versions }) => versions.some(hasClaimed));
      return {
        instance,
        request,
        run: runs.find(({ uid }) => uid === request.ownerUid),
        isChecked: conditionOf(request.object, 'ConfigCurrent')?.status === 'True',
        next: instances.find(({ previous }) => previous === instance),
        text: `${nameOf(instance)} was stopped at ${instance.stoppedMs} ms`,
      };
    });
}
