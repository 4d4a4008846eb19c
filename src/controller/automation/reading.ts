import { createHmac } from 'node:crypto';
import { ALL_BINARY_DATA, ALL_DATA } from '../../domain/automation.ts';
import type { RawConfigObject as Source } from '../../kube/config-objects.ts';
import { quote } from '../../kube/text.ts';
import type { SourceNeed } from './needs.ts';

/** All that is kept of a source once it has been read. */
export type Reading =
  | {
      state: 'Followed';
      digests: Record<string, string>;
      resourceVersion?: string;
      /** When a watch told of this very version, if one did. */
      announcedMs?: number;
    }
  | { state: 'Missing' | 'Forbidden'; message: string };

/** Where a container reads a whole source, this many keys get a digest of their own, so that a run can name them. */
export const MAX_LISTED_KEYS = 32;

export const ABSENT = 'absent';

/** Digests the keys that are needed. Without the key of the HMAC, a digest is no help in guessing the content. */
export function readingOf(need: SourceNeed, namespace: string, source: Source | undefined, hmacKey: string): Reading {
  if (!source && need.isRequired) return { state: 'Missing', message: 'does not exist' };
  const entriesOf = (values: Source['data']): [string, string | null][] =>
    Object.entries(values ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  const sections = new Map([
    [ALL_DATA, entriesOf(source?.data)],
    [ALL_BINARY_DATA, entriesOf(source?.binaryData)],
  ]);
  const values = new Map([...sections.values()].flat());
  const missingKey = need.requiredKeys.find((key) => !values.has(key));
  if (missingKey !== undefined) return { state: 'Missing', message: `has no key ${quote(missingKey)}` };

  const listed = need.keys.flatMap((key) => sections.get(key) ?? []).slice(0, MAX_LISTED_KEYS);
  const digestOf = (key: string): string => {
    const content = sections.get(key) ?? values.get(key);
    if (content === undefined) return ABSENT;
    // With the names in it, nobody can put a guess in a Secret of their own and compare the digests.
    const message = JSON.stringify([namespace, need.kind, need.name, key, content]);
    return createHmac('sha256', hmacKey).update(message).digest('base64url').slice(0, 16);
  };
  const keys = [...need.keys, ...listed.map(([key]) => key)];
  return {
    state: 'Followed',
    digests: Object.fromEntries(keys.map((key) => [key, digestOf(key)])),
    resourceVersion: source?.metadata.resourceVersion,
  };
}
