// What the ConfigMaps and Secrets in the API server mean for a restart. The controller and the plugin's dry run share it.
import type { Cause } from '../api/condition.ts';
import { CONFIG_REASON } from '../api/reasons.ts';
import type { Strategy } from '../api/request.ts';
import type { ConfigObject, ConfigRead } from '../kube/config-objects.ts';
import type { Container, ContainerStatus, Pod } from '../kube/resources.ts';
import { quote } from '../kube/text.ts';
import {
  countFiles,
  describeSource,
  expectedFilesOf,
  immutableReplaced,
  isAbsent,
  isImmutableAndNewer,
  objectOf,
  type ExpectedVolume,
  type Sources,
  type SubPath,
} from './config-volumes.ts';
import {
  cleanPath,
  configMountsOf,
  configUsesOf,
  hasTooManyMounts,
  mountedPathOf,
  projectionsOf,
  sourceKeyOf,
  type ConfigUse,
  type SourceName,
} from './config.ts';
import { containerStatusOf, restartableContainers } from './pod.ts';
import { isReload, withFoldersOnly } from './reload.ts';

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
    const files = isRead && !result.isTooLarge ? expectedFilesOf(pod, volume, sources) : undefined;
    // Even of files that cannot be compared, a reload needs to hear when the kubelet writes them.
    if (!files && subPaths.length === 0 && !isReload({ containers: chosen })) continue;
    const type = (volume.projected && 'projected') ?? (volume.secret ? 'secret' : 'configmap');
    const isOptional = projectionsOf(volume).some(({ optional }) => optional);
    result.volumes.push({ name: volume.name, type, skip: [], subPaths, isOptional, ...files });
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

function lackOf(use: ConfigUse, read: ConfigObject | 'NotFound'): string | undefined {
  if (use.optional) return undefined;
  if (read === 'NotFound') return `${describeSource(use)} does not exist`;
  // A variable cannot come from binaryData.
  const key = use.requiredKeys.find((name) => !read.data.has(name) && !(use.volume && read.binaryData.has(name)));
  return key === undefined ? undefined : `${describeSource(use)} has no key ${quote(key)}`;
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
