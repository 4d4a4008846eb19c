import type { V1ObjectMeta } from '@kubernetes/client-node';
import { lookUpBy } from './look-up.ts';

/** A client-node model as it is on the wire, where times are text. */
export type Wire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

export type Metadata = Wire<V1ObjectMeta> & {
  name: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
};

/** An object that the API server has stored. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
}

/** An object on its way in, which may have no name or UID yet. */
export type Draft<T extends KubeObject> = Omit<T, 'metadata' | 'status'> & { metadata: Partial<Metadata> };

/** The annotation in which `kubectl apply` keeps a copy of the manifest. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export interface ObjectName {
  namespace?: string;
  name: string;
}

/** The part of the metadata that the API server itself keeps small. */
export function identityOf({ metadata }: KubeObject): Metadata {
  const { name, namespace, uid, resourceVersion, generation, creationTimestamp, deletionTimestamp } = metadata;
  return { name, namespace, uid, resourceVersion, generation, creationTimestamp, deletionTimestamp };
}

export function keyOf({ namespace, name }: ObjectName): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function parseKey(key: string): ObjectName {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

export function controllerOf({
  metadata,
}: {
  metadata: Partial<Metadata>;
}): NonNullable<Metadata['ownerReferences']>[number] | undefined {
  return metadata.ownerReferences?.find((owner) => owner.controller);
}

/** Compares two JSON values. The order of keys does not count, and neither does a key whose value is undefined. */
export function isSameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
  if (Array.isArray(a) !== Array.isArray(b)) return false;
  const left = a as Record<string, unknown>;
  const right = b as Record<string, unknown>;
  return (
    Object.keys(left).every((key) => isSameJson(left[key], right[key])) &&
    Object.keys(right).every((key) => Object.hasOwn(left, key) || right[key] === undefined)
  );
}

/** A key whose value is undefined would override a default that it is spread over. */
export function defined<T extends object>(object: T | undefined): Partial<T> {
  return Object.fromEntries(Object.entries(object ?? {}).filter(([, value]) => value !== undefined)) as Partial<T>;
}

export const named: <T extends { name: string }>(items: readonly T[] | undefined, name: string) => T | undefined =
  lookUpBy('name');

/** When a manager that owns such fields last wrote to the object, in whole seconds. */
export function lastWriteOf(
  { metadata }: KubeObject,
  owns: (fields: Record<string, unknown>) => boolean,
): string | undefined {
  const entries = metadata.managedFields?.filter(({ fieldsV1 = {} }) => owns(fieldsV1 as Record<string, unknown>));
  return entries
    ?.flatMap(({ time }) => time ?? [])
    .sort()
    .at(-1);
}

/** The start of a name, for use before a suffix. A dot may not stand before the dash that joins them. */
export function stemOf(name: string, length: number): string {
  return name.slice(0, length).replace(/[.-]+$/, '');
}

/** Undefined for text that is not JSON. The parser's error is dropped, because it would quote the text. */
export function parseJson(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}
