// What the ConfigMaps and Secrets in the API server mean for a restart. The controller and the plugin's dry run share it.
import type { Cause } from '../api/condition.ts';
import { CONFIG_REASON } from '../api/reasons.ts';
import type { ConfigOrder, Strategy } from '../api/request.ts';
import type { ConfigObject, ConfigRead } from '../kube/config-objects.ts';
import type { Container, ContainerStatus, Pod } from '../kube/resources.ts';
import { quote } from '../kube/text.ts';
import { volumeDigest } from './config-digest.ts';
import { isAbsent, subPathGone, type SubPath } from './config-sub-paths.ts';
import {
  cleanPath,
  configMountsOf,
  configUsesOf,
  hasTooManyMounts,
  mountedPathOf,
  otherPathsOf,
  projectionsOf,
  sourceKeyOf,
  type ConfigUse,
  type Projection,
  type SourceName,
  type Volume,
} from './config.ts';
import { containerStatusOf, restartableContainers } from './pod.ts';
import { isReload, withFoldersOnly } from './reload.ts';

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

export interface ConfigAssessment {
  /** A variable lacks its source, so the kubelet could not create the container. */
  missing: Cause | undefined;
  /** The container would start again, but not with what the sources hold. */
  undeliverable: Cause | undefined;
  /** The same may be so. */
  doubt: Cause | undefined;
  /** The sources of which nothing is known. */
  unread: (ConfigUse & { read: Exclude<ConfigRead, ConfigObject | 'NotFound'> })[];
  /** The volumes to ask the node about. */
  volumes: ExpectedVolume[];
  /** Set if the volumes are too many or too large to compare. None then has a digest. */
  isTooLarge: boolean;
}

/** For all volumes together. Each of a Pod's volumes may hold every key of the same large source. */
const MAX_FILES = 20_000;

const RESTORE = 'restore it, and keep the Pod: a new one from the same template could not start';

type Chosen = readonly { name: string }[];

function containersOf(pod: Pod, chosen: Chosen): Container[] {
  const names = new Set(chosen.map(({ name }) => name));
  return restartableContainers(pod).filter(({ name }) => names.has(name));
}

export function usesConfig(pod: Pod, chosen: Chosen): boolean {
  return containersOf(pod, chosen).some(
    (container) => configMountsOf(pod, container).length > 0 || configUsesOf(pod, container).length > 0,
  );
}

/** Each source that the chosen containers use, once. */
export function sourcesOf(pod: Pod, chosen: Chosen): SourceName[] {
  const uses = containersOf(pod, chosen).flatMap((container) => configUsesOf(pod, container));
  return [...new Map(uses.map(({ kind, name }) => [sourceKeyOf({ kind, name }), { kind, name }])).values()];
}

/** These change with every write to a source, and say nothing of its content. */
export function versionsOf(sources: Sources): string[] {
  return [...sources.values()].map((read) => (typeof read === 'string' ? read : read.version));
}

export function assessConfig(pod: Pod, chosen: Chosen, sources: Sources): ConfigAssessment {
  // A reload starts nothing, so only the folders matter to it.
  const containers = containersOf(pod, chosen).map((one) =>
    isReload({ containers: chosen }) ? withFoldersOnly(one) : one,
  );
  const result: ConfigAssessment = {
    missing: undefined,
    undeliverable: undefined,
    doubt: undefined,
    unread: [],
    volumes: [],
    isTooLarge: false,
  };
  const unchecked = new Set<string | undefined>();
  for (const container of containers) {
    const status = containerStatusOf(pod, container.name);
    for (const use of configUsesOf(pod, container)) {
      const read = sources.get(sourceKeyOf(use)) ?? 'Failed';
      if (typeof read === 'string' && read !== 'NotFound') {
        result.unread.push({ ...use, read });
        unchecked.add(use.volume);
        continue;
      }
      const lack = lackOf(use, read);
      if (lack && use.volume) {
        const message = `${lack}, so the kubelet keeps the old files of volume ${use.volume}; ${RESTORE}`;
        result.undeliverable ??= { reason: CONFIG_REASON.volumeSourceMissing, message };
        unchecked.add(use.volume);
      } else if (lack) {
        const message = `${lack}, and container ${container.name} cannot start without it; ${RESTORE}`;
        result.missing ??= { reason: CONFIG_REASON.missing, message };
      } else if (!use.volume && isImmutableAndNewer(read, pod)) {
        const finding = judgeImmutableVariables(status, use, read);
        if (finding) result[finding] ??= immutableReplaced(use, finding === 'undeliverable');
      }
    }
  }
  const mounts = containers.flatMap((container) =>
    configMountsOf(pod, container).map((entry) => ({ ...entry, container: container.name })),
  );
  if (mounts.length > 0 && hasTooManyMounts(pod.spec)) return { ...result, isTooLarge: true };
  const byVolume = Map.groupBy(mounts, ({ volume }) => volume);
  const comparable = [...byVolume.keys()].filter(({ name }) => !unchecked.has(name));
  result.isTooLarge = countFiles(comparable, sources) > MAX_FILES;
  for (const [volume, ofVolume] of byVolume) {
    const isRead = !unchecked.has(volume.name);
    const subPaths = ofVolume.flatMap(({ container, index, mount }): SubPath[] => {
      if (mount.subPathExpr) return [{ container, index }];
      const mounted = mountedPathOf(mount);
      if (mounted.length === 0) return [];
      const isLacking = isRead && isAbsent(volume, mounted, (source) => objectOf(source, sources));
      return [{ container, index, path: cleanPath(mount.subPath ?? ''), isAbsent: isLacking || undefined }];
    });
    const files = isRead && !result.isTooLarge ? expected(pod, volume, sources) : undefined;
    if (!files && subPaths.length === 0) continue;
    const type = (volume.projected && 'projected') ?? (volume.secret ? 'secret' : 'configmap');
    const isOptional = projectionsOf(volume).some(({ optional }) => optional);
    result.volumes.push({ name: volume.name, type, skip: [], subPaths, isOptional, ...files });
  }
  return result;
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

/** Why a request with this strategy must stop nothing. */
export function configRefusalOf(
  { missing, undeliverable }: { missing?: Cause; undeliverable?: Cause },
  { forceRecreate, requireCurrentConfig }: Strategy = {},
): { reason: 'ConfigMissing' | 'ConfigNotDelivered'; cause: Cause } | undefined {
  if (missing && (requireCurrentConfig || !forceRecreate)) return { reason: 'ConfigMissing', cause: missing };
  return undeliverable && requireCurrentConfig ? { reason: 'ConfigNotDelivered', cause: undeliverable } : undefined;
}

export function describeSource({ kind, name }: SourceName): string {
  return `${kind} ${quote(name)}`;
}

function lackOf(use: ConfigUse, read: ConfigObject | 'NotFound'): string | undefined {
  if (use.optional) return undefined;
  if (read === 'NotFound') return `${describeSource(use)} does not exist`;
  // A variable cannot come from binaryData.
  const key = use.requiredKeys.find((name) => !read.data.has(name) && !(use.volume && read.binaryData.has(name)));
  return key === undefined ? undefined : `${describeSource(use)} has no key ${quote(key)}`;
}

function isImmutableAndNewer(read: ConfigRead | undefined, { metadata }: Pod): read is ConfigObject {
  return typeof read === 'object' && read.isImmutable && read.creationTimestamp > metadata.creationTimestamp;
}

/**
 * The source was either made anew, or the Pod had to wait for it. A container that ran before it existed shows that it
 * was made anew. After a restart the Pod's status no longer tells the two apart.
 */
function judgeImmutableVariables(
  status: ContainerStatus | undefined,
  { optional }: ConfigUse,
  { creationTimestamp }: ConfigObject,
): 'undeliverable' | 'doubt' | undefined {
  const { state, lastState, restartCount = 0 } = status ?? {};
  const times = [state?.running?.startedAt, state?.terminated?.finishedAt, lastState?.terminated?.finishedAt];
  if (times.some((time) => time && time <= creationTimestamp)) return optional ? 'doubt' : 'undeliverable';
  return restartCount > 0 ? 'doubt' : undefined;
}

function immutableReplaced(source: SourceName, isCertain = true): Cause {
  const effect = isCertain ? 'was made anew, so' : 'is newer than the Pod; if it replaced an earlier one,';
  return {
    reason: CONFIG_REASON.immutableReplaced,
    message: `the immutable ${describeSource(source)} ${effect} the kubelet keeps the old content while a Pod on its node uses it; give it a new name, or replace all those Pods together`,
  };
}

function itemsOf({ items }: Projection, { data, binaryData }: ConfigObject): NonNullable<Projection['items']> {
  return items ?? [...data.keys(), ...binaryData.keys()].map((key) => ({ key, path: key }));
}

function countFiles(volumes: readonly Volume[], sources: Sources): number {
  return volumes.flatMap(projectionsOf).reduce((sum, projection) => {
    const read = objectOf(projection, sources);
    return sum + (read ? (projection.items?.length ?? read.data.size + read.binaryData.size) : 0);
  }, 0);
}

/** Undefined for a source that is missing or was not read. */
export function objectOf(source: SourceName, sources: Sources): ConfigObject | undefined {
  const read = sources.get(sourceKeyOf(source));
  return typeof read === 'object' ? read : undefined;
}

/** Follows the kubelet: an absent optional source or key gives no file, and a later projection wins a path. */
function expected(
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

function notUtf8(source: SourceName, key: string): Cause {
  return {
    reason: CONFIG_REASON.notUtf8,
    message: `key ${quote(key)} of ${describeSource(source)} is not UTF-8, so its file cannot be compared; move it to binaryData`,
  };
}
