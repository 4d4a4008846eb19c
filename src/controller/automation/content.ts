// Keeps in the status what each source holds, as digests, and since when. A reading is compared with the status and
// never with an event, so a change counts whenever it was made, and a rewrite of the same content never does.
import type { SourceStatus } from '../../api/automation.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import type { FollowedPod } from '../../domain/staleness/followed-pod.ts';
import { CLOCK_ERROR_MS } from '../../kube/clock.ts';
import { named } from '../../kube/object.ts';
import { quote } from '../../kube/text.ts';
import { msOf, preciseTimestamp } from '../../kube/time.ts';
import type { AutomationInput, Planning } from './input.ts';
import type { SourceNeed } from './needs.ts';
import { ABSENT, listable, MAX_LISTED_KEYS } from './reading.ts';

const MAX_VERSIONS = 3;

export function noteSources(planning: Planning): void {
  const { automation, status, needs, pods } = planning;
  const stored = new Map(status.sources?.map((source) => [sourceKeyOf(source), source]));
  // Pods that lose their owner for a moment come back, and a change in between must still count.
  const sources =
    pods.length === 0
      ? status.sources?.filter(({ state }) => state === 'Followed')
      : needs.map((need) => withReading(planning, need, stored.get(sourceKeyOf(need))));
  status.sources = automation.spec.onConfigChange && sources;
}

/** The source's new entry in the status. Without a reading, the stored content is known to be current. */
function withReading(input: AutomationInput, need: SourceNeed, stored: SourceStatus | undefined): SourceStatus {
  const reading = input.readings.get(sourceKeyOf(need));
  const { kind, name, containers, state } = need;
  if (need.keys.length === 0) return { kind, name, containers, state };
  const kept: SourceStatus = { kind, name, state, ...stored, containers };
  // The digests stay while a source is away, so that it is compared with them when it is back.
  if (reading?.state !== 'Followed') return { ...kept, ...reading };

  const { resourceVersion, writeTime, isNext, immutableTime } = reading;
  const before = new Map(Object.entries(kept.digests ?? {}));
  // The same version has the same content. If its digests differ, the controller's key was replaced. The Pods' records
  // hold the earlier digests, so those stay for as long as the content does.
  const isSameVersion = kept.state !== 'Missing' && resourceVersion === kept.resourceVersion;
  const after = new Map(
    reading.digests
      .entries()
      .map(([key, digest]) => [key, ((isSameVersion || kept.rekeyed?.[key] === digest) && before.get(key)) || digest]),
  );
  const rekeyed = [...reading.digests].filter(([key, digest]) => after.get(key) !== digest);
  const differs = (key: string): boolean => before.has(key) && before.get(key) !== (after.get(key) ?? ABSENT);
  const isLost = (key: string): boolean => differs(key) && (after.get(key) ?? ABSENT) === ABSENT;
  const hasChanged = need.keys.some(differs);
  const lostKey = need.subPathKeys.find(isLost);
  if (lostKey !== undefined || (hasChanged && reading.isEmpty && need.isRequired)) {
    const message = lostKey === undefined ? 'has lost all its keys' : `has no key ${quote(lostKey)}`;
    return { ...kept, state: 'Missing', message, resourceVersion };
  }

  // The API server records when a write was made, in whole seconds, but not for one that only removes keys.
  const isRewritten = msOf(writeTime) > msOf(kept.writeTime);
  const isDated = isRewritten && (isNext || !before.keys().some(isLost));
  const time = preciseTimestamp(Math.min(input.now.wallMs, isDated ? msOf(writeTime) + 999 : Infinity));
  // A key that is read for the first time has no digest to compare, so the time of the source's last write decides.
  const isNewWrite =
    isWrittenSinceCreation(input, reading) && (!kept.digests || msOf(writeTime) > Date.parse(kept.baselineTime ?? ''));
  // The other keys are dated only so that a run can name them. Added and removed ones show only in whole lists.
  const areListsWhole = reading.isListedWhole && before.size < MAX_LISTED_KEYS;
  const changed = [
    ...need.keys.filter((key) => (before.has(key) ? differs(key) : isNewWrite)),
    ...[...new Set([...before.keys(), ...after.keys()])].filter(
      (key) => hasChanged && (before.has(key) && after.has(key) ? differs(key) : areListsWhole),
    ),
  ];
  const times = new Map([...Object.entries(kept.changeTimes ?? {}), ...changed.map((key) => [key, time] as const)]);
  const tracked = new Set(need.keys);
  const others = [...times.keys()].filter((key) => !tracked.has(key) && !key.endsWith('*'));
  const dated = [
    ...tracked,
    ...listable(
      others.sort((a, b) => msOf(times.get(b)) - msOf(times.get(a))),
      need,
    ),
  ];
  // Between two readings it may have held anything, unless the watch has told of this one write alone.
  const mayHaveDiffered = kept.state === 'Missing' || (!isNext && (isRewritten || !writeTime));
  const isInDoubt = kept.baselineTime !== undefined && !isSameVersion && mayHaveDiffered;
  const isReplaced = kept.immutableTime
    ? immutableTime !== kept.immutableTime || hasChanged
    : !kept.baselineTime && input.pods.some((pod) => hasRunBefore(pod, need, immutableTime));
  const mayHaveLostKeys =
    !kept.baselineTime &&
    need.keys.some((key) => !need.requiredKeys.includes(key)) &&
    input.pods.some((pod) => showsUndatedWrite(pod, reading));
  const versions = Object.entries({ ...kept.changeVersions, [time]: resourceVersion ?? '' })
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .slice(-MAX_VERSIONS);
  return {
    ...kept,
    ...(!kept.baselineTime && {
      baselineTime:
        (mayHaveLostKeys ? undefined : writeTime) ?? preciseTimestamp(resourceVersion ? input.now.wallMs : 0),
      isOriginal: (reading.isOriginal && !kept.changeTimes && !hasChanged && !mayHaveLostKeys) || undefined,
    }),
    ...(kept.baselineTime && (hasChanged || isInDoubt) && { isOriginal: undefined }),
    ...((changed.length > 0 || isInDoubt) && { changeVersions: Object.fromEntries(versions) }),
    ...(isInDoubt && { rewriteTime: time }),
    ...(isReplaced && { replacedTime: reading.creationTime ?? time }),
    immutableTime,
    state,
    message: undefined,
    digests: Object.fromEntries(after),
    rekeyed: rekeyed.length > 0 ? Object.fromEntries(rekeyed) : undefined,
    changeTimes: Object.fromEntries(dated.flatMap((key) => (times.has(key) ? [[key, times.get(key) ?? '']] : []))),
    resourceVersion,
    writeTime,
  };
}

/** A container that requires a source, and ran before that was created, has read an earlier object of the same name. */
function hasRunBefore({ readers = [], statuses }: FollowedPod, need: SourceNeed, time: string | undefined): boolean {
  return readers.some(
    ({ container, uses }) =>
      Date.parse(named(statuses, container)?.state?.running?.startedAt ?? '') < msOf(time) - CLOCK_ERROR_MS &&
      uses.some((use) => !use.optional && sourceKeyOf(use) === sourceKeyOf(need)),
  );
}

/**
 * Whether the source's version is later than that of a Pod which was written after the source's last dated write. That
 * may have been a removal. Versions of two kinds need not compare, so this is grounds for doubt, and never for a restart.
 */
function showsUndatedWrite(
  { metadata, statuses }: FollowedPod,
  { resourceVersion, anyWriteTime }: { resourceVersion?: string; anyWriteTime?: string },
): boolean {
  const times = [metadata.creationTimestamp, ...statuses.map(({ state }) => state?.running?.startedAt)];
  const isPodLater = times.some((time) => msOf(time) > Date.parse(anyWriteTime ?? '') + CLOCK_ERROR_MS);
  return isPodLater && Number(resourceVersion) > Number(metadata.resourceVersion);
}

/** Within the same second, resource versions decide. The automation keeps its first one until its status is written. */
function isWrittenSinceCreation(
  { automation: { metadata, status } }: AutomationInput,
  { writeTime, resourceVersion }: Pick<SourceStatus, 'writeTime' | 'resourceVersion'>,
): boolean {
  if (writeTime !== metadata.creationTimestamp) return msOf(writeTime) > msOf(metadata.creationTimestamp);
  return !status?.conditions && Number(resourceVersion) > Number(metadata.resourceVersion);
}
