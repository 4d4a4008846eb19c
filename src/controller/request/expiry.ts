import { REQUESTS } from '../../api/resources.ts';
import { hasReleasedPod } from '../../domain/request.ts';
import { keyOf, parseKey } from '../../kube/object.ts';
import { WorkQueue } from '../../kube/work-queue.ts';
import type { ControllerContext } from '../context.ts';
import { Timers } from '../timers.ts';

/** Returns a queue that deletes each request once its ttlSecondsAfterFinished is over. */
export function expireRequests({ client, caches, clock, log }: ControllerContext): WorkQueue {
  const queue = new WorkQueue({
    concurrency: 4,
    tenantOf: (key) => parseKey(key).namespace ?? '',
    onError: (err, request) => log.warn({ err, request }, 'expired request not deleted; retrying'),
    async work(key) {
      const request = caches.requests.get(parseKey(key));
      const ttl = request?.spec.ttlSecondsAfterFinished;
      if (!request || ttl === undefined || !hasReleasedPod(request) || request.metadata.deletionTimestamp)
        return undefined;
      const timers = new Timers(clock.now());
      if (!timers.isPast(request.status?.completionTime ?? '', ttl)) return timers.recheckInMs;
      await client.delete(REQUESTS, request.metadata, { uid: request.metadata.uid });
      return undefined;
    },
  });
  caches.requests.onChange((_current, _previous, request) => {
    if (request.spec.ttlSecondsAfterFinished !== undefined && hasReleasedPod(request))
      queue.add(keyOf(request.metadata));
  });
  return queue;
}
