import { ANNOTATION, LABEL } from '../api/names.ts';
import type { RecreateRequest } from '../api/request.ts';
import { REQUESTS } from '../api/resources.ts';
import { nodeLabelValue } from '../domain/request.ts';
import type { KubeClient } from '../kube/client.ts';
import { FairSemaphore } from '../kube/fair-queue.ts';
import { Informer } from '../kube/informer.ts';
import type { Logger } from '../process/log.ts';
import { hasOpenOrders, hooksOf, ordersOf, type CachedRequest } from './orders.ts';
import type { RequestSource } from './reports.ts';

/** Every answer carries a whole request, which may be as large as etcd allows. One namespace gets four of these. */
const MAX_CALLS_AT_ONCE = 6;

/** Watches the requests of one node. The cache holds a request only from its first order on. */
export function watchRequests(
  client: KubeClient,
  nodeName: string,
  log: Logger,
): { informer: Informer<RecreateRequest, CachedRequest>; source: RequestSource } {
  const informer: Informer<RecreateRequest, CachedRequest> = new Informer(client, REQUESTS, {
    labelSelector: `${LABEL.nodeName}=${nodeLabelValue(nodeName)},!${LABEL.finished}`,
    trim(request) {
      if (request.metadata.annotations?.[ANNOTATION.nodeName] !== nodeName) return undefined;
      // A cached request keeps its version there. Without it, a late watch event could bring an old order back.
      const isCached = informer.get(request.metadata)?.metadata.uid === request.metadata.uid;
      return isCached || hasOpenOrders(request) ? ordersOf(request) : undefined;
    },
    onError: (err) => log.warn({ err }, 'watch failed'),
  });
  const calls = new FairSemaphore({ concurrency: MAX_CALLS_AT_ONCE });
  const source: RequestSource = {
    cached: (name) => informer.get(name),
    refresh: (name) =>
      calls.run(name.namespace, async () => {
        const known = informer.get(name)?.metadata.uid;
        const live = await client.get(REQUESTS, name);
        if (live) informer.observe(live);
        if (live?.metadata.uid !== known && informer.get(name)?.metadata.uid === known) informer.remove(name);
      }),
    readHooks: ({ metadata }) =>
      calls.run(metadata.namespace, async () => {
        const live = await client.get(REQUESTS, metadata);
        return live?.metadata.uid === metadata.uid ? hooksOf(live) : [];
      }),
    writeStatus: ({ metadata }, status) =>
      calls.run(metadata.namespace, async () => {
        const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status };
        await informer.patch(metadata, patch, { subresource: 'status' });
      }),
  };
  return { informer, source };
}

/** Longer than a reconnect, or the restart of an API server, usually takes. */
const WATCH_TOLERANCE_MS = 15_000;

/**
 * Returns a check for the readiness probe, which says why the watch of requests makes the daemon unready, if it does.
 * A daemon without its watch sees no orders, and the controller would drain Pods that nobody then stops.
 */
export function watchCheck(isWatching: () => boolean, nowMs = () => performance.now()): () => string | undefined {
  // A watch that has never been seen open gets no tolerance.
  let lostAtMs: number | undefined = -Infinity;
  return () => {
    lostAtMs = isWatching() ? undefined : (lostAtMs ?? nowMs());
    const isLost = lostAtMs !== undefined && nowMs() - lostAtMs >= WATCH_TOLERANCE_MS;
    return isLost ? 'cannot watch requests; the log says why' : undefined;
  };
}
