// Compares what was read with what the status has stored. No event is ever compared with another event, so a change
// counts whenever it was made, and a rewrite of the same content never does.
import type { SourceStatus } from '../../api/automation.ts';
import type { ConfigChange } from '../../api/rollout.ts';
import { isSameSource } from '../../domain/automation.ts';
import { isSameJson } from '../../kube/object.ts';
import { quote } from '../../kube/text.ts';
import type { SourceNeed } from './needs.ts';
import { ABSENT, MAX_LISTED_KEYS, type Reading } from './reading.ts';

const mapOf = (record: Record<string, string> | undefined): Map<string, string> =>
  new Map(Object.entries(record ?? {}));

/** The source's new entry in the status. Without a reading, the stored content is known to be current. */
export function foldReading(
  need: SourceNeed,
  stored: SourceStatus | undefined,
  reading: Reading | undefined,
): { source: SourceStatus; hasChanged: boolean } {
  const { kind, name, containers, obstacle } = need;
  if (obstacle) {
    const state = obstacle === 'InitContainer' ? 'InitContainerOnly' : 'NotRestartable';
    return { source: { kind, name, state, containers }, hasChanged: false };
  }
  const kept: SourceStatus = { kind, name, state: 'Followed', ...stored, containers };
  // The digests stay while a source is away, so that it is compared with them when it is back.
  if (reading?.state !== 'Followed') return { source: { ...kept, ...reading }, hasChanged: false };

  const [before, after] = [mapOf(stored?.digests), mapOf(reading.digests)];
  const lostKey = need.subPathKeys.find((key) => after.get(key) === ABSENT && (before.get(key) ?? ABSENT) !== ABSENT);
  if (lostKey !== undefined)
    return { source: { ...kept, state: 'Missing', message: `has no key ${quote(lostKey)}` }, hasChanged: false };

  // The same version has the same content. If its digests differ, the controller's key was replaced.
  const isSameVersion = reading.resourceVersion !== undefined && reading.resourceVersion === stored?.resourceVersion;
  const changed = isSameVersion ? [] : changedKeys(need, before, after);
  const earliest = new Map([...changed, ...mapOf(stored?.changedFrom)]);
  const pendingKeys = boundedKeys([...earliest.keys()], need);
  return {
    source: {
      ...kept,
      state: 'Followed',
      message: undefined,
      digests: reading.digests,
      // A change of metadata alone is not worth a write.
      resourceVersion: isSameJson(reading.digests, stored?.digests) ? stored?.resourceVersion : reading.resourceVersion,
      changedFrom:
        pendingKeys.length > 0
          ? Object.fromEntries(pendingKeys.map((key) => [key, earliest.get(key) ?? '']))
          : undefined,
    },
    hasChanged: changed.length > 0,
  };
}

/** The keys that changed, each with its earlier digest. A key that is seen for the first time has not changed. */
function changedKeys(need: SourceNeed, before: Map<string, string>, after: Map<string, string>): [string, string][] {
  const differs = (key: string): boolean => before.has(key) && after.has(key) && before.get(key) !== after.get(key);
  const tracked = need.keys.filter(differs);
  if (tracked.length === 0) return [];
  // A key that only one side lists was added or removed, if both sides list every key.
  const areListsWhole = tracked.some(isWildcard) && Math.max(before.size, after.size) < MAX_LISTED_KEYS;
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((key) => differs(key) || (areListsWhole && !isWildcard(key) && before.has(key) !== after.has(key)))
    .map((key) => [key, before.get(key) ?? ABSENT]);
}

function isWildcard(key: string): boolean {
  return key.endsWith('*');
}

/** Keys that only serve to name a change must not pile up while an automation waits or fails. */
function boundedKeys(keys: readonly string[], need: SourceNeed): string[] {
  const needed = new Set(need.keys);
  const others = keys.filter((key) => !needed.has(key)).slice(0, MAX_LISTED_KEYS);
  return [...keys.filter((key) => needed.has(key)), ...others].sort();
}

/** Forgets the pending change of each key that has its earlier content again. */
export function withoutReverted(source: SourceStatus): SourceStatus {
  const current = mapOf(source.digests);
  const left = [...mapOf(source.changedFrom)].filter(([key, digest]) => (current.get(key) ?? ABSENT) !== digest);
  return { ...source, changedFrom: left.length > 0 ? Object.fromEntries(left) : undefined };
}

/** What the next run must serve: the pending changes, and those that an earlier run did not bring to every Pod. */
export function changesToServe(
  needs: readonly SourceNeed[],
  sources: readonly SourceStatus[],
  unfinished: readonly ConfigChange[],
): ConfigChange[] {
  return needs.flatMap((need) => {
    const pending = sources.find((source) => isSameSource(source, need))?.changedFrom;
    const owed = unfinished.find((change) => isSameSource(change, need))?.keys ?? [];
    const keys = boundedKeys([...new Set([...Object.keys(pending ?? {}), ...owed])], need);
    const { kind, name, isAlso, obstacle } = need;
    return keys.length > 0 && !obstacle ? [{ kind, name, keys, ...(isAlso && { everyContainer: true }) }] : [];
  });
}

/** Such as "ConfigMap web (nginx.conf) and Secret tls (tls.crt, tls.key) changed". */
export function describeChanges(changes: readonly ConfigChange[]): string {
  const parts = changes.map(({ kind, name, keys }) => {
    const named = keys.filter((key) => !isWildcard(key));
    const shown = named.length > 6 ? [...named.slice(0, 5), `${named.length - 5} more`] : named;
    return shown.length > 0 ? `${kind} ${name} (${shown.join(', ')})` : `${kind} ${name}`;
  });
  return `${new Intl.ListFormat('en-GB').format(parts) || 'the configuration'} changed`;
}
