import type { RequestedContainer, Strategy } from '../api/request.ts';
import { named } from '../kube/object.ts';
import type { Container, ContainerStatus, Pod } from '../kube/resources.ts';
import { configMountsOf, configUsesOf, isFolderMount } from './config.ts';
import { restartableContainers } from './pod.ts';

/** Whether the spec of a request or a rollout asks for a reload. The schema allows no mix. */
export function isReload(spec: object): boolean {
  return (spec as { containers?: Pick<RequestedContainer, 'reload'>[] }).containers?.[0]?.reload !== undefined;
}

/** A run asks for this before it replaces Pods. It takes the course of a reload, and ends before anything is sent. */
export function isCheckOnly(spec: object): boolean {
  const { containers = [] } = spec as { containers?: Pick<RequestedContainer, 'reload'>[] };
  return containers.some(({ reload }) => reload?.checkOnly);
}

/** What applies to a reload, of a strategy that may have been written for restarts. */
export function reloadStrategyOf(strategy: Strategy = {}): Strategy {
  const { minStartedSeconds, failurePolicy, orderedRecreate, forceRecreate } = strategy;
  return { minStartedSeconds, failurePolicy, orderedRecreate, forceRecreate, requireCurrentConfig: true };
}

/** CRI has no call for a signal, and only containerd offers one of its own. */
export function canBeSignalled(status: ContainerStatus | undefined): boolean {
  return status?.containerID?.startsWith('containerd:') ?? true;
}

/** The container with only what the kubelet updates while it runs: no variables, and no mounts with a subPath. */
export function withFoldersOnly(container: Container): Container {
  const volumeMounts = container.volumeMounts?.filter(isFolderMount);
  return { ...container, env: undefined, envFrom: undefined, volumeMounts };
}

/** The container with only what it gets at its start. */
export function withoutFolders(container: Container): Container {
  const volumeMounts = container.volumeMounts?.filter((mount) => !isFolderMount(mount));
  return { ...container, volumeMounts };
}

/**
 * Whether the container gets all its configuration at its start, so that a reload could bring it nothing. A CSI driver
 * or another container, such as Vault's agent, may write files too. It needs a whole Pod, with all its volumes.
 */
export function readsOnlyAtStart(pod: Pod, container: Container): boolean {
  const live = withFoldersOnly(container);
  const others = restartableContainers(pod).filter(({ name }) => name !== container.name);
  const shared = new Set(others.flatMap(({ volumeMounts = [] }) => volumeMounts.map(({ name }) => name)));
  const hasOtherWriter = live.volumeMounts?.some(({ name }) => {
    const { csi, emptyDir } = named(pod.spec.volumes, name) ?? {};
    return csi !== undefined || (emptyDir !== undefined && shared.has(name));
  });
  return configUsesOf(pod, container).length > 0 && configMountsOf(pod, live).length === 0 && !hasOtherWriter;
}
