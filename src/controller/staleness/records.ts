// What is known of each container's configuration stands in two annotations of its Pod, so it outlives an automation, a
// leader and a failed run. Anyone who may edit the Pod can write them, which affects only that Pod's own restarts.
import { ANNOTATION } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoring, isRefusal } from '../../kube/errors.ts';
import { PODS, type PodSummary, type PodView } from '../../kube/resources.ts';
import { WorkQueue } from '../../kube/work-queue.ts';
import type { Logger } from '../../process/log.ts';
import { MAX_CACHED } from '../cache/bounds.ts';
import type { Caches } from '../cache/caches.ts';
import { parsePodKey, podKey } from '../cache/pod-key.ts';
import { isPodView } from '../cache/pods.ts';
import { checksOf, fieldsOf, formatChecks, isTime, type Checks } from './checks.ts';

/** What one instance of a container has read. */
export interface InstanceRecord {
  /** Empty before the first instance, when the record holds only the Pod's `creationVersion`. */
  id: string;
  creationVersion?: string;
  /** It read its sources as they were at this time or later, and so does every later instance. */
  time: string;
  /** The time of the latest reload that `sources` accounts for. */
  reloadTime?: string;
  /** By the ID of a source: a digest of what it read there. See digests.ts for the marks of doubt. */
  sources: Record<string, string>;
}

/** All that the judge knows of a Pod beyond its spec and status. The maps are by container. */
export interface PodKnowledge extends Checks {
  instances: ReadonlyMap<string, InstanceRecord>;
  /** The resource version with which the Pod was created, if this leader saw that. */
  creationVersion?: string;
  /** The other Pods of its namespace for which its kubelet keeps sources. Terminating ones count. */
  neighbours: () => { pod: PodView; instances: PodKnowledge['instances'] }[];
}

/** Each write makes a kubelet sync the Pod, so a thousand new automations must not write all at once. */
const WRITE_INTERVAL_MS = 40;

export class PodRecords {
  readonly queue: WorkQueue;
  readonly #caches: Caches;
  /** By Pod key: annotations that wait for their write, or that the API server has refused. They count already. */
  readonly #unwritten = new Map<string, Record<string, string>>();
  /** By Pod key, in the namespaces that have automations. */
  readonly #creationVersions = new Map<string, string>();

  constructor(client: KubeClient, caches: Caches, log: Logger) {
    this.#caches = caches;
    this.queue = new WorkQueue({
      concurrency: 1,
      tenantOf: (key) => parsePodKey(key).namespace ?? '',
      onError: (err, pod) => log.warn({ err, pod }, 'Pod not annotated; retrying'),
      work: async (key) => {
        const [pod, annotations] = [parsePodKey(key), this.#unwritten.get(key)];
        if (!annotations) return undefined;
        try {
          const patch = { metadata: { uid: pod.uid, annotations } };
          const written = await client.patch(PODS, pod, patch, { subresource: 'status' }).catch(ignoring(404, 409));
          if (written) caches.pods.observe(written);
          if (this.#unwritten.get(key) === annotations) this.#unwritten.delete(key);
        } catch (err) {
          if (!isRefusal(err)) throw err;
          log.warn({ err, pod: key }, 'Pod not annotated');
        }
        await new Promise((resolve) => setTimeout(resolve, WRITE_INTERVAL_MS));
        return undefined;
      },
    });
    caches.pods.onChange((current, previous, { metadata }) => {
      if (!current) for (const map of [this.#unwritten, this.#creationVersions]) map.delete(podKey(metadata));
      // A list shows a Pod's latest version. Only a watch shows its first.
      else if (!previous && caches.pods.isWatching && caches.automationsIn(metadata.namespace ?? '').length > 0)
        this.#creationVersions.set(podKey(metadata), metadata.resourceVersion);
    });
  }

  of(pod: PodSummary): PodKnowledge {
    const key = podKey(pod.metadata);
    const annotations = this.#annotationsOf(pod);
    return {
      instances: parseInstances(annotations[ANNOTATION.configRecord]),
      ...checksOf(annotations, this.#caches.requestsOfPod(key)),
      creationVersion: this.#creationVersions.get(key),
      neighbours: () =>
        this.#caches
          .podsIn(pod.metadata.namespace ?? '')
          .filter(
            ({ spec, metadata }) => spec.nodeName === (pod.spec.nodeName ?? '') && metadata.uid !== pod.metadata.uid,
          )
          .filter(isPodView)
          .filter(({ status }) => status?.phase !== 'Succeeded' && status?.phase !== 'Failed')
          .map((other) => ({ pod: other, instances: this.of(other).instances })),
    };
  }

  /** The value of the Pod's annotation `config-checked` with these requests' checks in it, if that differs. */
  checksWith(pod: PodSummary, requests: readonly RecreateRequest[]): string | undefined {
    const annotations = this.#annotationsOf(pod);
    const value = formatChecks(checksOf(annotations, requests));
    return value === annotations[ANNOTATION.configChecked] ? undefined : value;
  }

  /** The value counts from now on, and is written soon. */
  save(pod: PodSummary, annotation: string, value: string | undefined): void {
    const key = podKey(pod.metadata);
    const isPresent = this.#caches.pods.get(pod.metadata)?.metadata.uid === pod.metadata.uid;
    if (!isPresent || !value || value.length > MAX_CACHED.object || value === this.#annotationsOf(pod)[annotation])
      return;
    this.#unwritten.set(key, { ...this.#unwritten.get(key), [annotation]: value });
    this.queue.add(key);
  }

  #annotationsOf({ metadata }: PodSummary): Record<string, string> {
    return { ...metadata.annotations, ...this.#unwritten.get(podKey(metadata)) };
  }
}

function parseInstances(json: string | undefined): Map<string, InstanceRecord> {
  const instances = new Map<string, InstanceRecord>();
  for (const [name, value] of Object.entries(fieldsOf(json))) {
    const {
      id,
      time,
      reloadTime,
      sources,
      creationVersion: version,
    } = Object(value) as Partial<Record<string, unknown>>;
    if (typeof id !== 'string' || !isTime(time)) continue;
    const digests = Object.entries(Object(sources) as object).filter(([, digest]) => typeof digest === 'string');
    const creationVersion = typeof version === 'string' ? version : undefined;
    instances.set(name, {
      id,
      time,
      reloadTime: isTime(reloadTime) ? reloadTime : undefined,
      sources: Object.fromEntries(digests),
      creationVersion,
    });
  }
  return instances;
}
