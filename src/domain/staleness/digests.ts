// What a Pod's record holds for one source: a digest of what the container has read, or a mark of doubt.
import { hash } from 'node:crypto';
import type { SourceStatus } from '../../api/automation.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { latestOf, msOf } from '../../kube/time.ts';
import { trackedKeysOf, type Reader } from '../automation.ts';
import { sourceKeyOf } from '../config.ts';
import { followedPodOf, type FollowedPod } from './followed-pod.ts';
import type { PodKnowledge } from './records.ts';

/** This stands for unknown content. */
export const UNKNOWN = '?';
/** This comes before the digest that the source had when the automation was made, for an instance that is older. */
export const OLDER = '~';
/** This comes before what the kubelet keeps of an immutable object that is gone. It holds for the life of the Pod. */
export const KEPT = '!';

/** What one container reads of one source, as that is now. */
export interface Content {
  source: SourceStatus;
  id: string;
  digest: string;
  /** 0 if none of these keys has changed since the automation was made. */
  changeMs: number;
  /** The container reads it through the API, and not from its kubelet. */
  isDirect: boolean;
  /** It reads these keys from a mounted folder, so a reload brings them. */
  isInFolder: boolean;
}

export const shortIdOf = (text: string): string => hash('sha256', text, 'base64url').slice(0, 10);

/**
 * A source that the container reads both from a folder and at its start gives two contents, because a reload renews only
 * the first. Leaves out a source that has not been read yet. The digest is as secret as those of its keys.
 */
export function contentsOf({ uses }: Reader, sources: ReadonlyMap<string, SourceStatus>): Content[] {
  return [...Map.groupBy(uses, sourceKeyOf)].flatMap(([sourceKey, ofSource]) => {
    const source = sources.get(sourceKey);
    const { digests = {}, changeTimes = {} } = source ?? {};
    const parts = Map.groupBy(ofSource, (use) => use.isInFolder === true);
    return [...parts].flatMap(([isInFolder, ofPart]) => {
      const keys = [...new Set(ofPart.flatMap(trackedKeysOf))].sort();
      if (!source || !keys.every((key) => Object.hasOwn(digests, key))) return [];
      const times = keys.map((key) => (Object.hasOwn(changeTimes, key) ? msOf(changeTimes[key]) : 0));
      return {
        source,
        id: shortIdOf(isInFolder && parts.size > 1 ? `${sourceKey} folder` : sourceKey),
        digest: shortIdOf(JSON.stringify(keys.map((key) => digests[key]))),
        isDirect: ofPart.every(({ via, volume }) => via === 'volume' && !volume),
        isInFolder,
        changeMs: latestOf(times),
      };
    });
  });
}

/**
 * A kubelet stops watching an immutable object, and keeps it until no Pod on its node uses it. So the Pods that were
 * there when it was replaced stay on it, and pass it on to each Pod that joins them. Undefined if this Pod is not one.
 */
export function keptDigestOf(
  pod: FollowedPod,
  recorded: string | undefined,
  { source, id, digest, changeMs, isDirect }: Content,
  neighbours: PodKnowledge['neighbours'],
): string | undefined {
  if (recorded?.startsWith(KEPT)) return recorded.slice(1);
  if (!source.replacedTime || isDirect) return undefined;
  const wasThere = ({ metadata, spec }: PodSummary): boolean =>
    spec.nodeName !== undefined && Date.parse(metadata.creationTimestamp) < Date.parse(source.replacedTime ?? '');
  const presumed = changeMs > 0 ? UNKNOWN : source.isOriginal ? OLDER + digest : digest;
  if (wasThere(pod)) return recorded ?? presumed;
  if (recorded) return undefined;
  for (const { pod: other, instances } of neighbours()) {
    const marked = [...instances.values()].map(({ sources }) => sources[id]).find((one) => one?.startsWith(KEPT));
    if (marked) return changeMs > 0 ? marked.slice(1) : presumed;
    const uses = followedPodOf(other).readers?.flatMap((reader) => reader.uses) ?? [];
    if (wasThere(other) && uses.some((use) => sourceKeyOf(use) === sourceKeyOf(source))) return presumed;
  }
  return undefined;
}
