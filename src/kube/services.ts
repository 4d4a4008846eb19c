import type { KubeClient, Query } from './client.ts';
import { oncePer } from './look-up.ts';
import { PODS, type Pod, type PodSummary, type Service } from './resources.ts';
import { formatSelector, matchesSelector } from './selector.ts';

/** One Pod is often enough, and a rollout asks again for each of its Pods. */
const PAGE_SIZE = 20;

export function sendsTrafficTo({ spec }: Service, pod: PodSummary): boolean {
  const { type, selector } = spec ?? {};
  if (type === 'ExternalName' || !selector || isEmpty(selector)) return false;
  return matchesSelector({ matchLabels: selector }, pod.metadata.labels);
}

const isEmpty = oncePer((selector: Record<string, string>) => Object.keys(selector).length === 0);

/** The Pods that could take this one's share of the Service's traffic. A node-local Service has none on other nodes. */
export function endpointsBeside({ spec = {} }: Service, pod: PodSummary): Query {
  const isNodeLocal = spec.internalTrafficPolicy === 'Local' && spec.type === 'ClusterIP';
  return {
    labelSelector: formatSelector({ matchLabels: spec.selector }),
    fieldSelector: isNodeLocal ? `spec.nodeName=${pod.spec.nodeName}` : undefined,
  };
}

/** Leaves out Pods that are being deleted. It stops reading once it has found `enough`, as there may be thousands. */
export async function countPods(
  client: KubeClient,
  query: Query,
  counts: (pod: Pod) => boolean,
  { enough = 1, signal }: { enough?: number; signal?: AbortSignal } = {},
): Promise<number> {
  let found = 0;
  for await (const { items } of client.pages(PODS, { ...query, pageSize: Math.max(PAGE_SIZE, enough) })) {
    signal?.throwIfAborted();
    found += items.filter((pod) => !pod.metadata.deletionTimestamp && counts(pod)).length;
    if (found >= enough) break;
  }
  return found;
}
