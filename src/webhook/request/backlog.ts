import { CAUSE } from '../../api/causes.ts';
import { LIMIT } from '../../api/limits.ts';
import { LABEL } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { REQUESTS } from '../../api/resources.ts';
import { isUrgent } from '../../domain/request.ts';
import type { KubeClient } from '../../kube/client.ts';
import { Informer } from '../../kube/informer.ts';
import { identityOf, type Draft, type KubeObject, type Metadata } from '../../kube/object.ts';
import { fieldProblem, type Problem } from '../problem.ts';

/** Watches the unfinished requests, and keeps of each only its name and its Pod's UID. */
export function unfinishedRequests(client: KubeClient, onError: (error: unknown) => void): Informer<KubeObject> {
  return new Informer<KubeObject>(client, REQUESTS, {
    labelSelector: LABEL.active,
    onError,
    trim: (request) => ({
      metadata: { ...identityOf(request), labels: { [LABEL.podUid]: request.metadata.labels?.[LABEL.podUid] ?? '' } },
    }),
  });
}

/** Enforces the limit on a Pod's unfinished requests from a cache, so that it costs an admission no API call. */
export class Backlog {
  readonly #cache: Informer<KubeObject>;
  readonly #requestsOf: (podKey: string) => KubeObject[];

  constructor(cache: Informer<KubeObject>) {
    this.#cache = cache;
    this.#requestsOf = cache.index(({ metadata }) => podKeyOf(metadata));
  }

  problems({ metadata, spec }: Draft<RecreateRequest>, namespace: string): Problem[] {
    // A stale count could refuse an urgent restart of a Pod whose queue has long been empty.
    if (!this.#cache.isWatching) return [];
    // A client that repeats a create must get AlreadyExists, which tells it that the first one worked.
    if (this.#cache.get({ namespace, name: metadata.name ?? '' })) return [];
    const count = this.#requestsOf(podKeyOf({ ...metadata, namespace })).length;
    const limit = LIMIT.unfinishedRequestsPerPod + (isUrgent({ metadata, spec }) ? LIMIT.extraForcedRequestsPerPod : 0);
    if (count < limit) return [];
    const text = `Pod ${spec.podName} has ${count} unfinished requests, and the limit is ${limit}; wait for them to finish, or delete some`;
    return [fieldProblem(CAUSE.tooManyRequests, 'spec.podName', text)];
  }
}

function podKeyOf({ namespace, labels }: Partial<Metadata>): string {
  return `${namespace}/${labels?.[LABEL.podUid]}`;
}
