// Any tenant can store objects of up to 1.5 MB. What the controller keeps of one must not grow with what it holds.
import { hash } from 'node:crypto';
import type { PreStop, RequestedContainer } from '../../api/request.ts';
import { clip } from '../../kube/text.ts';

/** Characters of JSON. A real Pod takes about 2,500 once it is trimmed, and its labels about 500. */
export const MAX_CACHED = { object: 16_384, labels: 8192, text: 2048, groups: 65_536 } as const;

export function exceeds(value: unknown, length: number): boolean {
  return value !== undefined && JSON.stringify(value).length > length;
}

export function bounded<Text extends string | undefined>(text: Text, length: number = MAX_CACHED.text): Text {
  return text === undefined || text.length <= length ? text : (clip(text, length) as Text);
}

/** The entries with the given keys, each bounded. */
export function pick(
  map: Record<string, string> | undefined,
  keys: readonly string[],
  length?: number,
): Record<string, string> {
  return Object.fromEntries(
    keys.flatMap((key) => (map?.[key] === undefined ? [] : [[key, bounded(map[key], length)]])),
  );
}

/**
 * A small hook that stands in for a real one. The controller never runs hooks: it only asks whether a container has
 * one, and whether a request's is the same as its Pod's. Two stand-ins are equal exactly if the real hooks are.
 */
export function hookDigest({ preStop, ports }: Pick<RequestedContainer, 'preStop' | 'ports'>): PreStop | undefined {
  if (!preStop) return undefined;
  const json = JSON.stringify(
    { preStop, ports: preStop.httpGet || preStop.tcpSocket ? ports : undefined },
    withSortedKeys,
  );
  return { exec: { command: [hash('sha256', json, 'base64')] } };
}

function withSortedKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || !value || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
