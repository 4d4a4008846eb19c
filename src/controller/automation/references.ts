import { hash } from 'node:crypto';
import { readersOf, type Reader } from '../../domain/automation.ts';
import { hasTooManyMounts } from '../../domain/config.ts';
import type { PodView } from '../../kube/resources.ts';
import { isPodView, viewOf, type CachedPod, type LargePod } from '../cache/pods.ts';
import type { ControllerContext } from '../context.ts';

/** All that an automation takes from a Pod's spec. */
export interface References {
  readers: Reader[];
  hasTooManyMounts: boolean;
}

export type FollowedPod = PodView | (LargePod & { references: References });

/** Characters of JSON, for the different references of one automation's large Pods. 250 variables take 30,000. */
const MAX_LENGTH = 4_000_000;
/** The same for all automations together. Past it, Pods are read again. */
const MAX_REMEMBERED_LENGTH = 2 * MAX_LENGTH;

function referencesOf(pod: PodView): References {
  return { readers: readersOf(pod), hasTooManyMounts: hasTooManyMounts(pod.spec) };
}

/** Replicas share their references, or the parts of their cached specs, so one of them stands for all. */
export function* distinctReferences(pods: readonly FollowedPod[]): Generator<References> {
  const latest = new Map<unknown, PodView['spec']>();
  for (const pod of pods.filter(isPodView)) {
    const { containers, volumes, initContainers, restartPolicy } = pod.spec;
    const other = latest.get(containers);
    latest.set(containers, pod.spec);
    const isSame = other && other.volumes === volumes && other.initContainers === initContainers;
    if (!isSame || other.restartPolicy !== restartPolicy) yield referencesOf(pod);
  }
  yield* new Set(pods.flatMap((pod) => (isPodView(pod) ? [] : pod.references)));
}

interface Remembered {
  references: References;
  length: number;
}

/** Reads each Pod that is too large for the cache once, because its references never change. */
export class LargePodReader {
  readonly #context: ControllerContext;
  readonly #byPodUid = new Map<string, Remembered>();
  readonly #byDigest = new Map<string, Remembered>();
  #length = 0;

  constructor(context: ControllerContext) {
    this.#context = context;
    context.caches.pods.onChange((current, previous) => {
      if (!current && previous) this.#byPodUid.delete(previous.metadata.uid);
    });
  }

  /** Leaves out the Pods that are gone. Undefined if the references are too many to hold. */
  async withReferences(cached: readonly CachedPod[]): Promise<FollowedPod[] | undefined> {
    const pods: FollowedPod[] = cached.filter(isPodView);
    const held = new Set<Remembered>();
    let length = 0;
    for (const pod of cached) {
      if (isPodView(pod)) continue;
      const known = this.#byPodUid.get(pod.metadata.uid) ?? (await this.#read(pod));
      if (!known) continue;
      if (!held.has(known)) length += known.length;
      if (length > MAX_LENGTH) return undefined;
      held.add(known);
      pods.push({ ...pod, references: known.references });
    }
    return pods;
  }

  async #read({ metadata }: LargePod): Promise<Remembered | undefined> {
    const view = await viewOf(this.#context, metadata);
    if (!view) return undefined;
    if (this.#length > MAX_REMEMBERED_LENGTH) {
      this.#byPodUid.clear();
      this.#byDigest.clear();
      this.#length = 0;
    }
    const references = referencesOf(view);
    const json = JSON.stringify(references);
    const digest = hash('sha256', json);
    const known = this.#byDigest.get(digest) ?? { references, length: json.length };
    if (!this.#byDigest.has(digest)) this.#length += known.length;
    this.#byDigest.set(digest, known);
    // The Pod may have been deleted during the read, and then nothing would remove its entry.
    if (this.#context.caches.pods.get(metadata)?.metadata.uid === metadata.uid) this.#byPodUid.set(metadata.uid, known);
    return known;
  }
}
