import { hash } from 'node:crypto';
import { followedPodOf, type FollowedPod } from '../../domain/staleness/followed-pod.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { MAX_CACHED } from '../cache/bounds.ts';
import { isPodView, summaryOf, viewOf, type CachedPod } from '../cache/pods.ts';
import type { ControllerContext } from '../context.ts';

/** Characters of JSON, for what one automation holds of its large Pods. 250 variables take 30,000. */
const MAX_LENGTH = 4_000_000;
/** The same for all automations together. Past it, Pods are read again. */
const MAX_REMEMBERED_LENGTH = 2 * MAX_LENGTH;

interface Remembered {
  pod: FollowedPod;
  shared: { readers: FollowedPod['readers']; length: number };
  /** How much more the rest takes than a cached Pod may. */
  excess: number;
}

/** Reads a Pod that is too large for the cache only when it has changed. */
export class FollowedPods {
  readonly #context: ControllerContext;
  readonly #byUid = new Map<string, Remembered>();
  readonly #readersByDigest = new Map<string, Remembered['shared']>();
  #length = 0;

  constructor(context: ControllerContext) {
    this.#context = context;
    context.caches.pods.onChange((current, _previous, { metadata }) => {
      if (!current) this.#byUid.delete(metadata.uid);
    });
  }

  /** Leaves out the Pods that are gone. Undefined if the rest are too large to hold. */
  async of(cached: readonly CachedPod[]): Promise<FollowedPod[] | undefined> {
    const pods = cached.filter(isPodView).map(followedPodOf);
    const held = new Set<Remembered['shared']>();
    let length = 0;
    for (const { metadata } of cached.filter((pod) => !isPodView(pod))) {
      const last = this.#byUid.get(metadata.uid);
      const known = last?.pod.metadata.resourceVersion === metadata.resourceVersion ? last : await this.#read(metadata);
      if (!known) continue;
      length += known.excess + (held.has(known.shared) ? 0 : known.shared.length);
      if (length > MAX_LENGTH) return undefined;
      held.add(known.shared);
      pods.push(known.pod);
    }
    return pods;
  }

  async #read(metadata: PodSummary['metadata']): Promise<Remembered | undefined> {
    const view = await viewOf(this.#context, metadata);
    if (!view) return undefined;
    if (this.#length > MAX_REMEMBERED_LENGTH) {
      this.#byUid.clear();
      this.#readersByDigest.clear();
      this.#length = 0;
    }
    const { readers, statuses } = followedPodOf(view);
    const json = JSON.stringify(readers ?? null);
    const digest = hash('sha256', json);
    const shared = this.#readersByDigest.get(digest) ?? { readers, length: json.length };
    const summary = summaryOf(view);
    const rest = { ...summary, metadata: { ...summary.metadata, annotations: view.metadata.annotations }, statuses };
    const excess = Math.max(0, JSON.stringify(rest).length - MAX_CACHED.object);
    this.#length += excess + (this.#readersByDigest.has(digest) ? 0 : shared.length);
    this.#readersByDigest.set(digest, shared);
    const known = { pod: { ...rest, readers: shared.readers }, shared, excess };
    // The Pod may have been deleted during the read, and then nothing would remove its entry.
    if (this.#context.caches.pods.get(metadata)?.metadata.uid === metadata.uid) this.#byUid.set(metadata.uid, known);
    return known;
  }
}
