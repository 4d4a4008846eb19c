// The cache holds a view of each Pod, or only a summary if the view is too large. `viewOf` gives a view of either.
import { HOLD_CONDITION, READINESS_GATE, RESIZE_CONDITION } from '../../api/names.ts';
import { hasGate, isFitToServe } from '../../domain/gate.ts';
import { podConditionOf } from '../../domain/pod.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Informer } from '../../kube/informer.ts';
import { controllerOf, identityOf } from '../../kube/object.ts';
import { PODS, type Pod, type PodSummary, type PodView } from '../../kube/resources.ts';
import { exceeds, MAX_CACHED } from './bounds.ts';
import { ifSamePod, type PodIdentity } from './pod-key.ts';
import { trimCondition, trimPod } from './trim-pod.ts';

export interface LargePod extends PodSummary {
  /** Worked out from the view, because the summary lacks other people's gates. */
  isFitToServe: boolean;
  /** If set, the labels are left out, so nobody can tell which selectors match. */
  hasTooManyLabels: boolean;
}

export type CachedPod = PodView | LargePod;

export function isPodView(pod: CachedPod): pod is PodView {
  return 'containers' in pod.spec;
}

export function hasUnknownLabels(pod: CachedPod): boolean {
  return !isPodView(pod) && pod.hasTooManyLabels;
}

/** Undefined if the Pod is gone. A view that was read live may take megabytes, so do not keep it. */
export async function viewOf(
  { client, caches: { pods } }: { client: KubeClient; caches: { pods: Informer<Pod, CachedPod> } },
  identity: PodIdentity,
  { isLive = false } = {},
): Promise<PodView | undefined> {
  const cached = ifSamePod(pods.get(identity), identity.uid);
  if (cached && isPodView(cached) && !isLive) return cached;
  const live = ifSamePod(await client.get(PODS, identity), identity.uid);
  if (live) pods.observe(live);
  return live && trimPod(live);
}

export function isTooLarge(view: PodView): boolean {
  return exceeds(view, MAX_CACHED.object);
}

export function summaryOf(view: PodView): LargePod {
  const { metadata, spec, status } = view;
  const owner = controllerOf(view);
  const conditions = ['Ready', HOLD_CONDITION, RESIZE_CONDITION]
    .flatMap((type) => podConditionOf(view, type) ?? [])
    .map(trimCondition);
  const hasTooManyLabels = exceeds(metadata.labels, MAX_CACHED.labels);
  return {
    metadata: {
      ...identityOf(view),
      labels: hasTooManyLabels ? undefined : metadata.labels,
      ownerReferences: owner && !exceeds(owner, MAX_CACHED.text) ? [owner] : undefined,
    },
    spec: { nodeName: spec.nodeName, readinessGates: hasGate(view) ? [{ conditionType: READINESS_GATE }] : undefined },
    status: { phase: status?.phase, conditions },
    isFitToServe: isFitToServe(view),
    hasTooManyLabels,
  };
}

/** Replicas are listed side by side, so a short memory finds most of them. */
const MAX_REMEMBERED = 2000;

/**
 * Returns the function that makes Pods fit for the cache, which holds every Pod of the cluster. Replicas share the parts
 * that they have in common, which is safe because cached Pods are never changed.
 */
export function podCompactor(): (pod: Pod) => CachedPod {
  const remembered = new Map<string, unknown>();
  function shared<T>(part: T): T {
    if (part === undefined) return part;
    const json = JSON.stringify(part);
    if (!remembered.has(json)) {
      if (remembered.size >= MAX_REMEMBERED) remembered.clear();
      remembered.set(json, part);
    }
    return remembered.get(json) as T;
  }
  return (full) => {
    const pod = trimPod(full);
    if (isTooLarge(pod)) return summaryOf(pod);
    const { metadata, spec, status } = pod;
    metadata.namespace = shared(metadata.namespace);
    metadata.labels = shared(metadata.labels);
    metadata.ownerReferences = shared(metadata.ownerReferences);
    spec.containers = shared(spec.containers);
    spec.initContainers = shared(spec.initContainers);
    spec.volumes = shared(spec.volumes);
    spec.readinessGates = shared(spec.readinessGates);
    if (status) status.conditions = shared(status.conditions);
    return pod;
  };
}
