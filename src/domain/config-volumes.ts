// The files that the kubelet would write into a volume, going by the ConfigMaps and Secrets in the API server.
import type { Cause } from '../api/condition.ts';
import { CONFIG_REASON } from '../api/reasons.ts';
import type { ConfigOrder } from '../api/request.ts';
import type { ConfigObject, ConfigRead } from '../kube/config-objects.ts';
import type { Pod } from '../kube/resources.ts';
import { quote } from '../kube/text.ts';
import { volumeDigest } from './config-digest.ts';
import {
  cleanPath,
  isWithin,
  mountedKeys,
  otherPathsOf,
  projectionsOf,
  sourceKeyOf,
  type Projection,
  type SourceName,
  type Volume,
} from './config.ts';

/** By `sourceKeyOf`. */
export type Sources = ReadonlyMap<string, ConfigRead>;

/** A volume as the kubelet would write it now. */
export type ExpectedVolume = Pick<ConfigOrder['volumes'][number], 'name' | 'type' | 'skip'> & {
  subPaths: SubPath[];
  /** Whether it can do without one of its sources. */
  isOptional: boolean;
  /** Undefined if its files cannot be compared. Its subPaths can still be checked. */
  digest?: string;
  /** Why the volume will stay stale if it is stale now. */
  frozen?: Cause;
  /** Why its files may differ from the digest although they are current. */
  lossy?: Cause;
};

/** Undefined for a source that is missing or was not read. */
export function objectOf(source: SourceName, sources: Sources): ConfigObject | undefined {
  const read = sources.get(sourceKeyOf(source));
  return typeof read === 'object' ? read : undefined;
}

/** These change with every write to a source, and say nothing of its content. */
export function versionsOf(sources: Sources): string[] {
  return [...sources.values()].map((read) => (typeof read === 'string' ? read : read.version));
}

export function describeSource({ kind, name }: SourceName): string {
  return `${kind} ${quote(name)}`;
}

export function countFiles(volumes: readonly Volume[], sources: Sources): number {
  return volumes.flatMap(projectionsOf).reduce((sum, projection) => {
    const read = objectOf(projection, sources);
    return sum + (read ? (projection.items?.length ?? read.data.size + read.binaryData.size) : 0);
  }, 0);
}

/** Follows the kubelet: an absent optional source or key gives no file, and a later projection wins a path. */
export function expectedFilesOf(
  pod: Pod,
  volume: Volume,
  sources: Sources,
): Pick<ExpectedVolume, 'skip' | 'digest' | 'frozen' | 'lossy'> {
  const files = new Map<string, string>();
  let frozen: Cause | undefined;
  let lossy: Cause | undefined;
  for (const projection of projectionsOf(volume)) {
    const read = objectOf(projection, sources);
    if (!read) continue;
    for (const { key, path } of itemsOf(projection, read)) {
      const digest = read.data.get(key) ?? read.binaryData.get(key);
      if (digest) files.set(cleanPath(path), digest);
      if (read.lossyKeys.has(key)) lossy ??= notUtf8(projection, key);
    }
    if (isImmutableAndNewer(read, pod)) frozen ??= immutableReplaced(projection);
  }
  const skip = otherPathsOf(volume);
  for (const path of skip) files.delete(path);
  return { skip, digest: volumeDigest(files), frozen, lossy };
}

function itemsOf({ items }: Projection, { data, binaryData }: ConfigObject): NonNullable<Projection['items']> {
  return items ?? [...data.keys(), ...binaryData.keys()].map((key) => ({ key, path: key }));
}

export function isImmutableAndNewer(read: ConfigRead | undefined, { metadata }: Pod): read is ConfigObject {
  return typeof read === 'object' && read.isImmutable && read.creationTimestamp > metadata.creationTimestamp;
}

export function immutableReplaced(source: SourceName, isCertain = true): Cause {
  const effect = isCertain ? 'was made anew, so' : 'is newer than the Pod; if it replaced an earlier one,';
  return {
    reason: CONFIG_REASON.immutableReplaced,
    message: `the immutable ${describeSource(source)} ${effect} the kubelet keeps the old content while a Pod on its node uses it; give it a new name, or replace all those Pods together`,
  };
}

function notUtf8(source: SourceName, key: string): Cause {
  return {
    reason: CONFIG_REASON.notUtf8,
    message: `key ${quote(key)} of ${describeSource(source)} is not UTF-8, so its file cannot be compared; move it to binaryData`,
  };
}

/**
 * What the sources alone say of the subPaths of these volumes, for when the node cannot be asked. A key that a required
 * source lacks has probably gone. With an optional source it may well never have been there.
 */
export function presumeSubPaths(volumes: readonly ExpectedVolume[]): { gone?: Cause; doubt?: Cause } {
  const result: { gone?: Cause; doubt?: Cause } = {};
  for (const { name, subPaths, isOptional } of volumes) {
    const absent = subPaths.find((subPath) => subPath.isAbsent);
    if (absent) result[isOptional ? 'doubt' : 'gone'] ??= subPathGone(name, absent, false);
    const unresolved = subPaths.find(({ path }) => path === undefined);
    if (unresolved) result.doubt ??= subPathGone(name, unresolved, false);
  }
  return result;
}

/** One mount with a subPath. If its key is missing at a start, the kubelet makes an empty folder that hides the key for good. */
export type SubPath = NonNullable<ConfigOrder['volumes'][number]['subPaths']>[number];

/** Whether the kubelet would write nothing at this path of the volume. `read` is undefined for a source that is gone. */
export function isAbsent(
  volume: Volume,
  mounted: readonly string[],
  read: (source: Projection) => ConfigObject | undefined,
): boolean {
  const hasFile = projectionsOf(volume).some((projection) => {
    const source = read(projection);
    return mountedKeys(projection.items, mounted)?.some((key) => source?.data.has(key) || source?.binaryData.has(key));
  });
  return !hasFile && !otherPathsOf(volume).some((path) => isWithin(path, mounted));
}

/** Only the node can make it certain: the sources do not show whether a container has always run without the key. */
export function subPathGone(volume: string, { container, path }: SubPath, isCertain: boolean): Cause {
  const effect = 'a restart would put an empty folder there for good';
  // What an expression stands for may come from a Secret, so the node does not tell it.
  const lack =
    path === undefined
      ? `volume ${volume} ${isCertain ? 'has lost' : 'may lack'} the key that container ${container} mounts by subPathExpr`
      : `volume ${volume} has no ${quote(path)}, which container ${container} mounts by subPath`;
  const doubt =
    path === undefined
      ? `if so, which only its node can tell, ${effect}`
      : `unless it has always run without, which only its node can tell, ${effect}; restore that key, or set spec.strategy.forceRecreate`;
  return {
    reason: CONFIG_REASON.volumeSourceMissing,
    message: isCertain
      ? `${lack}, so ${effect}; restore that key, and keep the Pod: a new one from the same template would get that folder too`
      : `${lack}; ${doubt}`,
  };
}
