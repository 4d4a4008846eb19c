import { ANNOTATION, LABEL } from '../api/names.ts';
import type { RecreateRequest } from '../api/request.ts';
import { REQUESTS } from '../api/resources.ts';
import { nodeLabelValue } from '../domain/request.ts';
import type { KubeClient } from '../kube/client.ts';
import { Informer } from '../kube/informer.ts';
import { FairSemaphore } from '../kube/semaphore.ts';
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
