// Says which containers of a Pod do not run the current content of their sources.
//
// An instance is current if it has read a source since that last changed, or if its record has the current digest, as
// after a change that was taken back. It has read everything since its Pod was created, since a request checked its
// files and restarted it, or since shortly before it started. A reload that has succeeded counts too, but only for
// mounted folders. Any other instance is stale: it differs, or nobody knows.
import type { Automation, SourceStatus } from '../../api/automation.ts';
import type { RolloutSpec, RunCause } from '../../api/rollout.ts';
import { CLOCK_ERROR_MS } from '../../kube/clock.ts';
import { oncePer } from '../../kube/look-up.ts';
import { named } from '../../kube/object.ts';
import { latestOf, msOf, preciseTimestamp } from '../../kube/time.ts';
import { canBeJudged, followedReadersOf, type Reader } from '../automation.ts';
import { sourceKeyOf } from '../config.ts';
import { whyRestart } from './action.ts';
import { contentsOf, KEPT, keptDigestOf, OLDER, UNKNOWN, type Content } from './digests.ts';
import type { FollowedPod } from './followed-pod.ts';
import type { InstanceRecord, PodKnowledge } from './records.ts';

/** By the key of a source that an instance is behind on: when it changed, or 0 if that was before the automation. */
type Changes = Map<string, number>;

export interface StaleContainer {
  pod: FollowedPod;
  container: string;
  /** The sources that it is behind on, as in `Changes`. One may be here twice: directly, and through an init container. */
  changes: [source: string, ms: number][];
  /** The time of the latest of those that a restart serves. Undefined if it serves none. */
  servedMs: number | undefined;
  /** The time of the latest that reach it through what an init container has written, or 0. */
  initMs: number;
  /** It has read its sources as they were at this time or later. */
  readMs: number;
  hasStarted: boolean;
  /** Its kubelet keeps an earlier object in place of one of those sources. */
  isKept: boolean;
  /** Undefined if a reload serves all that a restart would. */
  whyRestart: RunCause['whyRestart'];
  /** How much of what has changed the running instance can see, and so its check. */
  sight: 'All' | 'Some' | 'None';
  /** Set by `asReplaced` if a restart would leave it stale. */
  needsNewPod?: true;
}

/** The kubelet refreshes files every 60 to 90 s, and one that caches sources keeps them for a minute. */
const DELIVERY_MS = 120_000;
/** Resource versions of two kinds compare only if both are in one etcd, so they are trusted only near the change. */
const NEAR_MS = 3000;

/** A variable that only may have changed, before the automation was made, does not excuse a new file from its check. */
function sightOf(folderMs: number | undefined, unseenMs: readonly number[]): StaleContainer['sight'] {
  if (folderMs === undefined) return 'None';
  return unseenMs.some((ms) => ms > 0 || folderMs === 0) ? 'Some' : 'All';
}

export class Judge {
  readonly #nowMs: number;
  readonly #containers: RolloutSpec['containers'] | undefined;
  readonly #followed: (readers: Reader[]) => { reader: Reader; contents: Content[]; missing?: SourceStatus }[];

  constructor({ spec, status }: Pick<Automation, 'spec' | 'status'>, nowMs: number) {
    const sources = new Map(status?.sources?.map((source) => [sourceKeyOf(source), source]));
    this.#nowMs = nowMs;
    this.#containers = spec.rollout.containers;
    this.#followed = oncePer((readers: Reader[]) =>
      followedReadersOf(spec, readers)
        .filter(canBeJudged)
        .map((reader) => ({
          reader,
          contents: contentsOf(reader, sources),
          missing: reader.uses.map((use) => sources.get(sourceKeyOf(use))).find((one) => one?.state === 'Missing'),
        })),
    );
  }

  /** A source that the Pod's containers read, and that they could not start on now. */
  missingSourceOf({ readers = [] }: FollowedPod): SourceStatus | undefined {
    return this.#followed(readers).find(({ reader, missing }) => missing && !reader.obstacle)?.missing;
  }

  /** When anything that the Pod's containers read last changed, or 0. */
  changeMsOf({ readers = [] }: FollowedPod): number {
    return latestOf(this.#followed(readers).flatMap(({ contents }) => contents.map(({ changeMs }) => changeMs)));
  }

  /** Also returns the Pod's new record. Store it only if the sources were read after the Pod was. */
  judge(pod: FollowedPod, knowledge: PodKnowledge): { stale: StaleContainer[]; record: string | undefined } {
    const records = new Map(knowledge.instances);
    const judged = this.#followed(pod.readers ?? []).map(({ reader, contents }) => {
      const { record, ...rest } = this.#judgeInstance(pod, reader.container, contents, knowledge);
      if (record) records.set(reader.container, record);
      return { reader, ...rest };
    });
    const byVolume = new Map<string, Changes>();
    for (const { reader, changes } of judged) {
      for (const volume of reader.obstacle ? reader.sharedVolumes : [])
        byVolume.set(volume, new Map([...(byVolume.get(volume) ?? []), ...changes]));
    }
    const keptVolumes = new Set(
      judged.flatMap(({ reader, isKept }) => (isKept && reader.obstacle ? reader.sharedVolumes : [])),
    );
    const stale = judged.flatMap(
      ({ reader: { container, obstacle, sharedVolumes }, changes: all, atStart, folderMs, ...rest }) => {
        const initChanges = new Map(sharedVolumes.flatMap((volume) => [...(byVolume.get(volume) ?? [])]));
        // A restart must not pass for having served a change that the init container has missed.
        const served = [...all].filter(([source, ms]) => ms > (initChanges.get(source) ?? -1));
        const servedMs = served.length > 0 ? latestOf(served.map(([, ms]) => ms)) : undefined;
        const [changes, initMs] = [[...served, ...initChanges], latestOf(initChanges.values())];
        if (obstacle || changes.length === 0) return [];
        const requested = named(this.#containers, container) ?? { name: container };
        const areAllInFolders = served.length > 0 && !served.some(([source]) => atStart.has(source));
        const why = whyRestart(pod, requested, areAllInFolders, this.#nowMs);
        // A new Pod on this node would run its init containers on the same kept object.
        const isKept = rest.isKept || (servedMs === undefined && sharedVolumes.some((one) => keptVolumes.has(one)));
        const sight = sightOf(folderMs, [...atStart.values(), ...initChanges.values()]);
        return { pod, container, changes, servedMs, initMs, whyRestart: why, sight, ...rest, isKept };
      },
    );
    return { stale, record: records.size > 0 ? JSON.stringify(Object.fromEntries(records)) : undefined };
  }

  #judgeInstance(
    pod: FollowedPod,
    name: string,
    contents: readonly Content[],
    { instances, checks, reloads, creationVersion: seenVersion, neighbours }: PodKnowledge,
  ): Pick<StaleContainer, 'readMs' | 'hasStarted' | 'isKept'> & {
    changes: Changes;
    atStart: Changes;
    /** The latest of the changes in mounted folders. */
    folderMs: number | undefined;
    record?: InstanceRecord;
  } {
    const { containerID, restartCount = 0, state, lastState } = named(pod.statuses, name) ?? {};
    const [stored, check] = [instances.get(name), checks.get(name)];
    const id = containerID?.slice(-12);
    const creationVersion = seenVersion ?? stored?.creationVersion;
    const isRecorded = stored?.id === id;
    const createdMs = msOf(pod.metadata.creationTimestamp);
    const startedMs = msOf(state?.running?.startedAt);
    // A first instance may have waited long with its files. A start in the future shows that the node's clock is ahead.
    const isStartTrusted = !isRecorded && !check?.isOutdated && restartCount > 0 && startedMs <= this.#nowMs + NEAR_MS;
    const readMs = Math.max(
      msOf(stored?.time),
      check && !check.isOutdated && restartCount > check.restartCount ? msOf(check.time) : 0,
      isStartTrusted ? startedMs - DELIVERY_MS : 0,
    );
    const ranMs = startedMs || msOf((state?.terminated ?? lastState?.terminated)?.finishedAt) || Infinity;

    // One `helm upgrade` changes a source and makes a Pod within the same second, and creation times count whole seconds.
    const isCreatedAfter = (ms: number, { changeVersions }: SourceStatus): boolean =>
      createdMs > ms + CLOCK_ERROR_MS ||
      (Math.abs(createdMs - ms) <= NEAR_MS &&
        Number(creationVersion) > Number(changeVersions?.[preciseTimestamp(ms)] || NaN));
    const sources = { ...(isRecorded && stored?.sources) };
    const reload = reloads.get(name);
    const folderReadMs = Math.max(readMs, reload?.isDone ? msOf(reload.time) : 0);
    const changes: Changes = new Map();
    const atStart: Changes = new Map();
    let folderMs: number | undefined;
    let isKept = false;
    for (const content of contents) {
      const { source, id: sourceId, digest, changeMs, isInFolder } = content;
      const sinceMs = Math.max(changeMs, msOf(source.rewriteTime));
      // Even a reload that has failed may have been taken, so the record no longer tells what the instance runs on.
      const isUnaccounted = isInFolder && reload && reload.time !== stored?.reloadTime;
      if (isUnaccounted && (sources[sourceId] !== digest || sinceMs > msOf(reload.time))) delete sources[sourceId];
      const ownReadMs = isInFolder ? folderReadMs : readMs;
      const hasRead =
        (source.isOriginal && ranMs >= msOf(source.baselineTime)) ||
        (sinceMs > 0
          ? ownReadMs >= sinceMs || isCreatedAfter(sinceMs, source)
          : Math.max(ownReadMs, createdMs) >= msOf(source.baselineTime));
      const kept = keptDigestOf(pod, stored?.sources[sourceId], content, neighbours);
      const found = kept ?? (hasRead ? digest : (sources[sourceId] ?? (sinceMs > 0 ? UNKNOWN : OLDER + digest)));
      isKept ||= kept !== undefined && kept !== digest;
      if (kept) sources[sourceId] = KEPT + kept;
      // While a source is away, an instance may start on anything.
      else if (source.state !== 'Missing' && source.state !== 'Forbidden') sources[sourceId] = found;
      if (found === digest) continue;
      const [key, ms] = [sourceKeyOf(source), found === OLDER + digest ? 0 : found === UNKNOWN ? sinceMs : changeMs];
      changes.set(key, Math.max(ms, changes.get(key) ?? 0));
      if (isInFolder) folderMs = Math.max(ms, folderMs ?? 0);
      else atStart.set(key, ms);
    }
    const time = preciseTimestamp(readMs);
    // The next leader cannot see the Pod's first version, so it is stored until the first instance has its record.
    const isNear = contents.some(
      ({ source, changeMs }) => Math.abs(createdMs - Math.max(changeMs, msOf(source.rewriteTime))) <= NEAR_MS,
    );
    const early = isNear && creationVersion && !stored ? { id: '', time, sources: {}, creationVersion } : undefined;
    // The Pod that passed an old object on may be gone before the first instance starts.
    const marks = Object.entries(sources).filter(([, value]) => value.startsWith(KEPT));
    const waiting = marks.length > 0 ? { id: '', time, sources: Object.fromEntries(marks), creationVersion } : early;
    const record = id && contents.length > 0 ? { id, time, reloadTime: reload?.time, sources } : waiting;
    const oldestReadMs = Math.max(atStart.size > 0 ? readMs : folderReadMs, createdMs);
    return { changes, atStart, folderMs, readMs: oldestReadMs, hasStarted: id !== undefined, isKept, record };
  }
}
