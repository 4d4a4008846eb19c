import { LIMIT } from '../../api/limits.ts';
import type { Rollout } from '../../api/rollout.ts';
import { oldestStartMs } from '../../domain/automation.ts';
import { peerGroupOf } from '../../domain/peers.ts';
import { isFinished } from '../../domain/pod.ts';
import { requestSpecFor, rolloutOrder } from '../../domain/rollout.ts';
import { KubeClient } from '../../kube/client.ts';
import { whyNoPods } from '../../kube/kinds.ts';
import type { Pod } from '../../kube/resources.ts';
import { clip } from '../../kube/text.ts';
import { describeTarget, podsOfTarget, resolveTarget } from '../../kube/workloads.ts';
import { exceeds, MAX_CACHED } from '../cache/bounds.ts';
import { outlineOf } from '../cache/trim-pod.ts';
import { goesLast } from './last.ts';
import type { StoredRoster } from './roster.ts';

/** The runs of one namespace may together hold this many Pods, so that they cannot fill the controller's memory. */
export const MAX_PODS_PER_NAMESPACE = 50_000;

interface Listing extends StoredRoster {
  /** Why no run can start. */
  problem?: string;
}

/** Reads the Pods of a new run live. `room` is what the namespace's other runs have left of its limit. */
export async function listRoster(client: KubeClient, { metadata, spec }: Rollout, room: number): Promise<Listing> {
  const { namespace = '' } = metadata;
  const invalid = (problem: string): Listing => ({
    roster: [],
    problem: `${clip(describeTarget(spec), 300)} ${problem}`,
  });
  const target = await resolveTarget(client, namespace, spec);
  if (!target) return invalid('does not exist');
  if ([target.selector, spec.selector, spec.last].some((selector) => exceeds(selector, MAX_CACHED.selector)))
    return invalid(`selects Pods by over ${MAX_CACHED.selector} characters; use fewer labels`);

  const pods: Pod[] = [];
  const startsMs = new Map<string, number>();
  const lastUids = new Set<string>();
  const peerGroups = new Set<string | undefined>();
  for await (const pod of podsOfTarget(client, namespace, target)) {
    if (isFinished(pod) || pod.metadata.deletionTimestamp) continue;
    const { containers } = requestSpecFor(spec, pod);
    if (spec.cause && containers.length === 0) continue;
    if (spec.cause?.stalestFirst) startsMs.set(pod.metadata.uid, oldestStartMs(pod, containers));
    if (goesLast(spec, pod)) lastUids.add(pod.metadata.uid);
    peerGroups.add(peerGroupOf(spec, pod));
    const outline = outlineOf(pod);
    pods.push({ ...outline, metadata: { ...outline.metadata, labels: undefined } });
    if (pods.length > LIMIT.rolloutPods) return invalid(`has over ${LIMIT.rolloutPods} Pods`);
    if (pods.length > room) {
      return invalid(
        `would bring this namespace's running rollouts to over ${MAX_PODS_PER_NAMESPACE} Pods; run it again when others have ended`,
      );
    }
  }
  if (pods.length === 0 && target.isUnproven && spec.targetRef) {
    const { text, isMistake } = await whyNoPods(client, spec.targetRef);
    if (isMistake) return invalid(text);
  }
  const ordered = rolloutOrder(pods, ({ metadata }) => startsMs.get(metadata.uid) ?? 0);
  // The run judges `last` again at each Pod's turn. Side by side, the Pods that it defers take one range in its status.
  const roster = ordered
    .map(({ metadata: { name, uid } }) => [name, uid] as const)
    .sort(([, a], [, b]) => Number(lastUids.has(a)) - Number(lastUids.has(b)));
  return { roster, peerGroups: [...peerGroups].filter((group) => group !== undefined) };
}
