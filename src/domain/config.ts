import { READ_SECRETS_ROLE, COMPONENT } from '../api/names.ts';
import type { SourceName } from '../kube/config-objects.ts';
import { oncePer } from '../kube/look-up.ts';
import { named } from '../kube/object.ts';
import type { Container, Pod } from '../kube/resources.ts';
import { shell } from '../kube/shell.ts';
import { allContainersOf } from './pod.ts';
import { resolveSubPath } from './sub-path-expr.ts';

export type Volume = NonNullable<Pod['spec']['volumes']>[number];
type Mount = NonNullable<Container['volumeMounts']>[number];

export type { SourceName };

/** One way in which a container reads a source. */
export interface ConfigUse extends SourceName {
  via: 'env' | 'envFrom' | 'volume';
  /** Undefined for all keys. `envFrom` leaves out a ConfigMap's `binaryData`. */
  keys?: string[];
  /** Whether the container can do without the source. */
  optional: boolean;
  /** The keys that must exist, unless the source is optional. A volume needs all its `items`, mounted or not. */
  requiredKeys: string[];
  volume?: string;
  /** Whether the kubelet updates its files while the container runs, which it does not for a `subPath`. */
  isInFolder?: boolean;
  /** Whether `subPath` names the key. If that goes, the kubelet mounts an empty folder in its place. */
  isMountedByKey?: boolean;
  /** Whether the volume projects other sources too, from which the same key may come. */
  hasOtherSources?: boolean;
}

/** A source as a volume projects it into files. Without `items`, each key becomes a file of its own name. */
export interface Projection extends SourceName {
  items?: { key: string; path: string }[];
  optional: boolean;
}

export const SERVICE_ACCOUNT_PATH = '/var/run/secrets/kubernetes.io/serviceaccount';
/** Stands for any `subPathExpr` that cannot be resolved, and cannot be resolved itself. */
const UNRESOLVED = '$';
/** Characters of a volume's JSON, counted for each mount of it. 200 mounts of a volume with 200 items take half of it. */
const MAX_MOUNTED_LENGTH = 4_000_000;
/** Each source of each mount counts this much more, which allows a Pod 5,000 of them. */
const USE_LENGTH = 800;

export function sourceKeyOf({ kind, name }: SourceName): string {
  return `${kind} ${name}`;
}

export function projectionsOf({ configMap, secret, projected }: Volume): Projection[] {
  const sources = projected?.sources ?? [{ configMap, secret: secret && { ...secret, name: secret.secretName } }];
  return sources.flatMap((source): Projection[] => {
    const { name, items, optional = false } = source.configMap ?? source.secret ?? {};
    const kind = source.configMap ? 'ConfigMap' : 'Secret';
    return name ? [{ kind, name, items: items?.length ? items : undefined, optional }] : [];
  });
}

/** The container's mounts of ConfigMaps and Secrets. Every Pod has the service account's volume, which does not count. */
export function configMountsOf(pod: Pod, container: Container): { mount: Mount; index: number; volume: Volume }[] {
  return (container.volumeMounts ?? []).flatMap((mount, index) => {
    if (mount.mountPath === SERVICE_ACCOUNT_PATH || mount.name.startsWith('kube-api-access-')) return [];
    const volume = configVolumesOf(pod.spec).get(mount.name);
    const subPath = mount.subPathExpr ? resolveSubPath(mount.subPathExpr, pod, container) : mount.subPath;
    const subPathExpr = mount.subPathExpr && subPath === undefined ? UNRESOLVED : undefined;
    return volume ? [{ mount: { ...mount, subPath, subPathExpr }, index, volume }] : [];
  });
}

/** The volumes that plain init containers can write, if they read a ConfigMap or a Secret. */
export const initVolumesOf = oncePer((pod: Pod): Set<string> => {
  const mounts = (pod.spec.initContainers ?? [])
    .filter((container) => container.restartPolicy !== 'Always' && configUsesOf(pod, container).length > 0)
    .flatMap(({ volumeMounts = [] }) => volumeMounts);
  const isWritable = ({ name, readOnly }: Mount): boolean => {
    const { configMap, secret, projected, downwardAPI, image } = named(pod.spec.volumes, name) ?? {};
    return !readOnly && !(configMap ?? secret ?? projected ?? downwardAPI ?? image);
  };
  return new Set(mounts.filter(isWritable).map(({ name }) => name));
});

/** A Pod can have thousands of containers and of volumes, so these two are worked out once for each Pod. */
const configVolumesOf = oncePer(
  ({ volumes = [] }: Pod['spec']) =>
    new Map(volumes.filter((one) => projectionsOf(one).length > 0).map((one) => [one.name, one])),
);

/** Whether the Pod mounts such large volumes so often that working out its uses could exhaust the process. */
export const hasTooManyMounts = oncePer((spec: Pod['spec']) => {
  const lengths = new Map(
    configVolumesOf(spec)
      .values()
      .map((one) => [one.name, JSON.stringify(one).length + USE_LENGTH * projectionsOf(one).length]),
  );
  const mounts = allContainersOf({ spec }).flatMap(({ volumeMounts = [] }) => volumeMounts);
  return mounts.reduce((sum, { name }) => sum + (lengths.get(name) ?? 0), 0) > MAX_MOUNTED_LENGTH;
});

/**
 * Which keys of which ConfigMaps and Secrets a container reads. It works on a trimmed Pod too.
 * It leaves out the volumes of a Pod that `hasTooManyMounts`.
 */
export function configUsesOf(pod: Pod, container: Container): ConfigUse[] {
  const variables = (container.env ?? []).flatMap(({ valueFrom }): ConfigUse[] => {
    const { name, key, optional = false } = valueFrom?.configMapKeyRef ?? valueFrom?.secretKeyRef ?? {};
    const kind = valueFrom?.configMapKeyRef ? 'ConfigMap' : 'Secret';
    return name && key ? [{ kind, name, via: 'env', keys: [key], optional, requiredKeys: [key] }] : [];
  });
  const environments = (container.envFrom ?? []).flatMap(({ configMapRef, secretRef }): ConfigUse[] => {
    const { name, optional = false } = configMapRef ?? secretRef ?? {};
    const kind = configMapRef ? 'ConfigMap' : 'Secret';
    return name ? [{ kind, name, via: 'envFrom', optional, requiredKeys: [] }] : [];
  });
  const mounts = configMountsOf(pod, container);
  if (mounts.length === 0 || hasTooManyMounts(pod.spec)) return [...variables, ...environments];
  const files = mounts.flatMap(({ mount, volume }) => {
    const mounted = mountedPathOf(mount);
    const projections = projectionsOf(volume);
    return projections.map(({ kind, name, items, optional }): ConfigUse => {
      const requiredKeys = keysOf(items ?? []);
      return {
        kind,
        name,
        via: 'volume',
        keys: mountedKeys(items, mounted),
        optional,
        requiredKeys,
        volume: volume.name,
        isInFolder: isFolderMount(mount),
        isMountedByKey: !items && mounted.length > 0,
        hasOtherSources: projections.length > 1,
      };
    });
  });
  return [...variables, ...environments, ...files];
}

/** The kubelet updates the files of such a mount while the container runs. */
export function isFolderMount({ subPath, subPathExpr }: Mount): boolean {
  return !subPath && !subPathExpr;
}

/**
 * The segments of the path that a mount takes from its volume. The kubelet keeps the files in `..data`, and people mount
 * through it. A `subPathExpr` that cannot be resolved counts as the whole volume.
 */
export function mountedPathOf({ subPath = '' }: Mount): string[] {
  return segmentsOf(subPath).filter((segment, index) => index > 0 || segment !== '..data');
}

function segmentsOf(path: string): string[] {
  return path.split('/').filter((segment) => segment && segment !== '.');
}

/** Whether a file of a volume is the mounted path, or lies under it. */
export function isWithin(path: string, mounted: readonly string[]): boolean {
  const segments = segmentsOf(path);
  return mounted.every((segment, index) => segments[index] === segment);
}

export function mountedKeys(items: Projection['items'], mounted: readonly string[]): string[] | undefined {
  if (!items) return mounted.length > 0 ? mounted.slice(0, 1) : undefined;
  return keysOf(items.filter(({ path }) => isWithin(path, mounted)));
}

/** Many files may hold the same key, and limits count it once. */
function keysOf(items: readonly { key: string }[]): string[] {
  return [...new Set(items.map(({ key }) => key))];
}

/** The files of a projected volume that hold tokens, certificates or facts about the Pod. */
export function otherPathsOf({ projected }: Volume): string[] {
  const sources = projected?.sources ?? [];
  return sources
    .flatMap(({ downwardAPI, serviceAccountToken, clusterTrustBundle, podCertificate }) => [
      ...(downwardAPI?.items ?? []).map(({ path }) => path),
      serviceAccountToken?.path,
      clusterTrustBundle?.path,
      podCertificate?.credentialBundlePath,
      podCertificate?.keyPath,
      podCertificate?.certificateChainPath,
    ])
    .flatMap((path) => (path ? cleanPath(path) : []));
}

export function cleanPath(path: string): string {
  return segmentsOf(path).join('/');
}

/** The command with which a namespace's admin lets the controller read that namespace's Secrets. */
export function grantSecretsCommand(namespace: string, operatorNamespace: string): string {
  return shell`kubectl create rolebinding ${READ_SECRETS_ROLE} --namespace ${namespace} --clusterrole ${READ_SECRETS_ROLE} --serviceaccount ${operatorNamespace}:${COMPONENT.controller}`;
}
