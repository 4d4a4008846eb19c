// Reads and writes the Pods' records, which domain/staleness/records.ts describes.
import { ANNOTATION } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { isFinished } from '../../domain/pod.ts';
import { checksOf, formatChecks, MAX_RECORD_LENGTH } from '../../domain/staleness/checks.ts';
import { parseInstances, type PodKnowledge } from '../../domain/staleness/records.ts';
import { ignoring, isRefusal } from '../../kube/errors.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { WorkQueue } from '../../kube/work-queue.ts';
import type { Logger } from '../../process/log.ts';
import type { Caches } from '../cache/caches.ts';
import { parsePodKey, podKey } from '../cache/pod-key.ts';
import { isPodView } from '../cache/pods.ts';

/** Each write makes a kubelet sync the Pod, so a thousand new automations must not write all at once. */
const WRITE_INTERVAL_MS = 40;

export class PodRecords {
  readonly queue: WorkQueue;
  readonly #caches: Caches;
  /** By Pod key: annotations that wait for their write, or that the API server has refused. They count already. */
  readonly #unwritten = new Map<string, Record<string, string>>();
  /** By Pod key, in the namespaces that have automations. */
  readonly #creationVersions = new Map<string, string>();

  constructor(caches: Caches, log: Logger) {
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
          await caches.pods.patch(pod, patch, { subresource: 'status' }).catch(ignoring(404, 409));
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
          .filter((other) => !isFinished(other))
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
    if (!isPresent || !value || value.length > MAX_RECORD_LENGTH || value === this.#annotationsOf(pod)[annotation])
      return;
    this.#unwritten.set(key, { ...this.#unwritten.get(key), [annotation]: value });
    this.queue.add(key);
  }

  #annotationsOf({ metadata }: PodSummary): Record<string, string> {
    return { ...metadata.annotations, ...this.#unwritten.get(podKey(metadata)) };
  }
}
