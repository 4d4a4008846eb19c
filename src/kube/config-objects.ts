import { hash } from 'node:crypto';
import pMap from 'p-map';
import type { KubeClient } from './client.ts';
import { hasStatus } from './errors.ts';
import { lastWriteOf, type KubeObject } from './object.ts';
import { CONFIG_MAPS, SECRETS, type Resource } from './resources.ts';

/** A ConfigMap or a Secret, in the Pod's namespace. */
export interface SourceName {
  kind: 'ConfigMap' | 'Secret';
  name: string;
}

/** A ConfigMap or a Secret, with a SHA-256 in place of each value. A guess can be tested on those, so never store one. */
export interface ConfigObject {
  /** Changes with every write, and says nothing of the content. */
  version: string;
  creationTimestamp: string;
  writeTime: string | undefined;
  isImmutable: boolean;
  data: ReadonlyMap<string, string>;
  binaryData: ReadonlyMap<string, string>;
  /** JSON turns bytes that are not UTF-8 into U+FFFD, while the kubelet gets the real ones. These digests may be wrong. */
  lossyKeys: ReadonlySet<string>;
}

/** `Failed` is any other error. Its text is dropped, because that of a parser can quote the content. */
export type ConfigRead = ConfigObject | 'NotFound' | 'Forbidden' | 'TooLarge' | 'Failed';

/** The API server sends an empty value of some Secrets as null. */
type Values = Record<string, string | null>;
export type RawConfigObject = KubeObject & { immutable?: boolean; data?: Values; binaryData?: Values };

export const SOURCES: Record<SourceName['kind'], Resource<RawConfigObject>> = {
  ConfigMap: CONFIG_MAPS,
  Secret: SECRETS,
};

/** For one call. A Pod may name thousands of objects, each with a megabyte of keys. */
const LIMIT = { objects: 100, keys: 10_000, characters: 16 * 1024 * 1024 };

/** Reads the objects live, and keeps no content. The results are keyed by `keyOf`. */
export async function readConfigObjects(
  client: KubeClient,
  namespace: string,
  names: readonly SourceName[],
  keyOf: (name: SourceName) => string,
): Promise<Map<string, ConfigRead>> {
  let [keys, characters] = [0, 0];
  async function read({ kind, name }: SourceName, index: number): Promise<ConfigRead> {
    if (index >= LIMIT.objects || characters > LIMIT.characters) return 'TooLarge';
    try {
      const object = await client.get(SOURCES[kind], { namespace, name });
      if (!object) return 'NotFound';
      const entries = Object.entries({ ...object.data, ...object.binaryData });
      characters += entries.reduce((sum, [key, value]) => sum + key.length + (value ?? '').length, 0);
      if (keys + entries.length > LIMIT.keys) return 'TooLarge';
      keys += entries.length;
      return digestConfigObject(kind, object);
    } catch (error) {
      return hasStatus(error, 403) ? 'Forbidden' : 'Failed';
    }
  }
  return new Map(
    await pMap(names, async (name, index) => [keyOf(name), await read(name, index)] as const, { concurrency: 3 }),
  );
}

/**
 * When a manager of its data last wrote to a ConfigMap or a Secret. Its metadata is enough to tell. A server-side apply,
 * such as Helm 4's, records a Secret's `stringData` under that name, although it is stored as `data`.
 */
export function dataWriteTimeOf(object: KubeObject): string | undefined {
  return lastWriteOf(object, (fields) => ['f:data', 'f:binaryData', 'f:stringData'].some((key) => key in fields));
}

export function digestConfigObject(kind: SourceName['kind'], object: RawConfigObject): ConfigObject {
  const { uid, resourceVersion, creationTimestamp } = object.metadata;
  const digest = (bytes: Buffer): string => hash('sha256', bytes, 'base64');
  const digests = (values: Values | undefined, encoding: 'utf8' | 'base64'): Map<string, string> =>
    new Map(Object.entries(values ?? {}).map(([key, value]) => [key, digest(Buffer.from(value ?? '', encoding))]));
  return {
    version: `${uid}/${resourceVersion}`,
    creationTimestamp,
    writeTime: dataWriteTimeOf(object),
    isImmutable: object.immutable === true,
    data: digests(object.data, kind === 'Secret' ? 'base64' : 'utf8'),
    binaryData: digests(object.binaryData, 'base64'),
    lossyKeys: new Set(
      Object.entries(object.data ?? {}).flatMap(([key, value]) => (value?.includes('\ufffd') ? key : [])),
    ),
  };
}
