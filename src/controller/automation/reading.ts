// Reduces a ConfigMap or a Secret to digests and times, so that none of its content is kept.
import { createHmac } from 'node:crypto';
import { ALL_BINARY_DATA, ALL_DATA } from '../../domain/automation.ts';
import { dataWriteTimeOf, type RawConfigObject } from '../../kube/config-objects.ts';
import { lastWriteOf } from '../../kube/object.ts';
import { quote } from '../../kube/text.ts';
import type { Reading } from './input.ts';
import type { SourceNeed } from './needs.ts';

/** Where a container reads a whole source, this many keys get a digest of their own, so that a run can name them. */
export const MAX_LISTED_KEYS = 32;

export const ABSENT = 'absent';

/** Digests the keys that are needed. Without the key of the HMAC, a digest is no help in guessing the content. */
export function readingOf(
  need: SourceNeed,
  namespace: string,
  source: RawConfigObject | undefined,
  hmacKey: string,
): Reading {
  const { resourceVersion, creationTimestamp } = source?.metadata ?? {};
  if (!source && need.isRequired) return { state: 'Missing', message: 'does not exist', resourceVersion };
  const entriesOf = (values: RawConfigObject['data']): [string, unknown][] =>
    Object.entries(values ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  const sections = new Map([
    [ALL_DATA, entriesOf(source?.data)],
    [ALL_BINARY_DATA, entriesOf(source?.binaryData)],
  ]);
  const values = new Map([...sections.values()].flat());
  const missingKey = need.requiredKeys.find((key) => !values.has(key));
  if (missingKey !== undefined)
    return { state: 'Missing', message: `has no key ${quote(missingKey)}`, resourceVersion };

  const digestOf = (key: string): string => {
    const content = sections.get(key) ?? values.get(key);
    if (content === undefined) return ABSENT;
    // With the names in it, nobody can put a guess in a Secret of their own and compare the digests.
    const message = JSON.stringify([namespace, need.kind, need.name, key, content]);
    return createHmac('sha256', hmacKey).update(message).digest('base64url').slice(0, 16);
  };
  const all = need.keys.flatMap((key) => sections.get(key) ?? []).map(([key]) => key);
  const listed = listable(all, need);
  const writeTime = source && dataWriteTimeOf(source);
  return {
    state: 'Followed',
    digests: new Map([...need.keys, ...listed].map((key) => [key, digestOf(key)])),
    isEmpty: values.size === 0,
    isListedWhole: listed.length === all.length,
    resourceVersion,
    writeTime,
    creationTime: creationTimestamp,
    anyWriteTime: source && lastWriteOf(source, () => true),
    immutableTime: source?.immutable ? creationTimestamp : undefined,
    isOriginal: need.isRequired && writeTime === creationTimestamp,
  };
}

export function listable(keys: readonly string[], { listedLength }: SourceNeed): string[] {
  let length = 0;
  return keys.slice(0, MAX_LISTED_KEYS).filter((key) => (length += key.length) <= listedLength);
}
