// A run's Pods are listed once, when it starts, and stored. So a Pod that is made later is never restarted.
import { gunzipSync, gzipSync } from 'node:zlib';
import { LIMIT } from '../../api/limits.ts';
import { LABEL } from '../../api/names.ts';
import type { Rollout } from '../../api/rollout.ts';
import { peerGroupOf } from '../../domain/peers.ts';
import { isLive } from '../../domain/pod.ts';
import { requestSpecFor, rolloutOrder } from '../../domain/rollout.ts';
import type { KubeClient } from '../../kube/client.ts';
import { isConflict } from '../../kube/errors.ts';
import { whyNoPods } from '../../kube/kinds.ts';
import type { KubeObject } from '../../kube/object.ts';
import { resource, type PodSummary } from '../../kube/resources.ts';
import { clip } from '../../kube/text.ts';
import { describeTarget, podsOfTarget, resolveTarget } from '../../kube/workloads.ts';
import { exceeds } from '../cache/bounds.ts';
import { summaryOf } from '../cache/pods.ts';
import { trimPod } from '../cache/trim-pod.ts';
import type { SpecForPod } from '../staleness/due-containers.ts';
import { goesLast } from './last.ts';

/** The Pods of one run, in the order in which they are taken. */
export type PodList = readonly (readonly [name: string, uid: string])[];

export interface StoredPodList {
  podList: PodList;
  /** The groups whose Pods count against maxUnavailable. An earlier release stored none, and counted the whole target. */
  peerGroups?: string[];
}

/** The runs of one namespace may together hold this many Pods, so that they cannot fill the controller's memory. */
export const MAX_PODS_PER_NAMESPACE = 50_000;

interface Listing extends StoredPodList {
  /** Why no run can start. */
  problem?: string;
}

/** Reads the Pods of a new run live. `room` is what the namespace's other runs have left of its limit. */
export async function listPods(
  client: KubeClient,
  { metadata, spec }: Rollout,
  specFor: SpecForPod,
  room: number,
): Promise<Listing> {
  const { namespace = '' } = metadata;
  const invalid = (problem: string): Listing => ({
    podList: [],
    problem: `${clip(describeTarget(spec), 300)} ${problem}`,
  });
  const target = await resolveTarget(client, namespace, spec);
  if (!target) return invalid('does not exist');
  if ([target.selector, spec.selector, spec.last].some((selector) => exceeds(selector, LIMIT.selectorLength)))
    return invalid(`selects Pods by over ${LIMIT.selectorLength} characters; use fewer labels`);

  const pods: PodSummary[] = [];
  const lastUids = new Set<string>();
  const peerGroups = new Set<string | undefined>();
  for await (const pod of podsOfTarget(client, namespace, target)) {
    if (!isLive(pod)) continue;
    const view = trimPod(pod);
    if (spec.cause && requestSpecFor(specFor(view), view).containers.length === 0) continue;
    if (goesLast(spec, pod)) lastUids.add(pod.metadata.uid);
    peerGroups.add(peerGroupOf(spec, pod));
    const summary = summaryOf(view);
    pods.push({ ...summary, metadata: { ...summary.metadata, labels: undefined } });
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
  // The run judges `last` again at each Pod's turn. Side by side, the Pods that it defers take one range in its status.
  const podList = rolloutOrder(pods)
    .map(({ metadata: { name, uid } }) => [name, uid] as const)
    .sort(([, a], [, b]) => Number(lastUids.has(a)) - Number(lastUids.has(b)));
  return { podList, peerGroups: [...peerGroups].filter((group) => group !== undefined) };
}

type Revision = KubeObject & { revision: number; data: { pods: string; peerGroups?: string } };

const pack = (value: unknown): string => gzipSync(JSON.stringify(value)).toString('base64');
const unpack = (text: string): unknown => JSON.parse(gunzipSync(Buffer.from(text, 'base64')).toString());

/**
 * Part of each Pod list's name. After a rollback, an earlier controller would go on with a run and ignore the fields that
 * it does not know, such as a pause. It finds no Pod list instead, and ends the run. Raise this when runs gain a field.
 */
const FORMAT = 'v3';

const REVISIONS = resource<Revision>('apps/v1', 'ControllerRevision', 'controllerrevisions');

/**
 * Keeps each running rollout's Pod list in a ControllerRevision, so that the rollout itself needs only a cursor.
 * They lie in the operator's namespace, where the rollout's user cannot add Pods to them.
 */
export class PodListStore {
  readonly #client: KubeClient;
  readonly #namespace: string;

  constructor(client: KubeClient, namespace: string) {
    this.#client = client;
    this.#namespace = namespace;
  }

  /** Also moves each Pod list of an earlier format to its present name. */
  async *list(): AsyncGenerator<{ rolloutUid: string; run: number }> {
    const query = { namespace: this.#namespace, labelSelector: LABEL.rolloutUid };
    for await (const { items } of this.#client.pages(REVISIONS, query)) {
      for (const { metadata, revision: run, data } of items) {
        const rolloutUid = metadata.labels?.[LABEL.rolloutUid] ?? '';
        if (metadata.name !== this.#nameOf(rolloutUid, run).name) {
          await this.#write(rolloutUid, run, data);
          await this.#client.delete(REVISIONS, metadata);
        }
        yield { rolloutUid, run };
      }
    }
  }

  save(rolloutUid: string, run: number, { podList, peerGroups }: StoredPodList): Promise<void> {
    return this.#write(rolloutUid, run, { pods: pack(podList), peerGroups: peerGroups && pack(peerGroups) });
  }

  async load(rolloutUid: string, run: number): Promise<StoredPodList | undefined> {
    const stored = await this.#client.get(REVISIONS, this.#nameOf(rolloutUid, run));
    if (!stored) return undefined;
    const { pods, peerGroups } = stored.data;
    return { podList: unpack(pods) as PodList, peerGroups: peerGroups ? (unpack(peerGroups) as string[]) : undefined };
  }

  remove(rolloutUid: string, run: number): Promise<void> {
    return this.#client.delete(REVISIONS, this.#nameOf(rolloutUid, run));
  }

  async #write(rolloutUid: string, run: number, data: Revision['data']): Promise<void> {
    const metadata = { ...this.#nameOf(rolloutUid, run), labels: { [LABEL.rolloutUid]: rolloutUid } };
    await this.#client.create(REVISIONS, { metadata, revision: run, data }).catch(async (error: unknown) => {
      if (!isConflict(error)) throw error;
      await this.#client.delete(REVISIONS, metadata);
      await this.#client.create(REVISIONS, { metadata, revision: run, data });
    });
  }

  #nameOf(rolloutUid: string, run: number): { namespace: string; name: string } {
    return { namespace: this.#namespace, name: `rollout-${rolloutUid}-${run}-${FORMAT}` };
  }
}
