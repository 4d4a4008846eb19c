import { componentLabels } from '../api/names.ts';
import { isReady } from '../domain/pod.ts';
import type { KubeClient } from '../kube/client.ts';
import { Informer } from '../kube/informer.ts';
import { identityOf } from '../kube/object.ts';
import { PODS, type Pod } from '../kube/resources.ts';
import { formatSelector } from '../kube/selector.ts';

/** Knows which nodes have a ready daemon, from a watch on the daemon's Pods. */
export class Daemons {
  readonly #cache: Informer<Pod>;
  readonly #readyOn: (nodeName: string) => Pod[];

  constructor(client: KubeClient, namespace: string, onError: (error: unknown) => void) {
    const labelSelector = formatSelector({ matchLabels: componentLabels('daemon') });
    this.#cache = new Informer(client, PODS, { namespace, labelSelector, onError, trim: trimIfReady });
    this.#readyOn = this.#cache.index(({ spec }) => spec.nodeName);
  }

  start(): void {
    void this.#cache.start();
  }

  /** False also while the watch is down, because then we cannot tell. */
  isMissingOn(nodeName: string | undefined): boolean {
    return nodeName !== undefined && this.#cache.isWatching && this.#readyOn(nodeName).length === 0;
  }
}

function trimIfReady(pod: Pod): Pod | undefined {
  return isReady(pod)
    ? { metadata: identityOf(pod), spec: { nodeName: pod.spec.nodeName, containers: [] } }
    : undefined;
}
