import { LIMIT } from '../../api/limits.ts';
import { isLive } from '../../domain/pod.ts';
import type { Owner } from '../../kube/owners.ts';
import type { Pod, Resource } from '../../kube/resources.ts';
import { podsOfTarget, resolveTarget, type TargetSpec } from '../../kube/workloads.ts';
import {
  formatReference,
  formatWorkload,
  kindNamed,
  KINDS,
  OWN_KINDS,
  splitReference,
  type OwnKind,
} from '../input/reference.ts';
import { mustFindKind } from './discovery.ts';
import { lookUp, notFound } from './look-up.ts';
import type { Session } from './session.ts';

/** What a user asks about. Every workload has the kind `Workload`, because Argo's kind is named Rollout too. */
export type Topic = { name: string; reference: string; resource: Resource } & (
  { kind: 'Pod' | OwnKind } | { kind: 'Workload'; owner: Owner }
);

/** A bare name is a Pod's. It does not check that the object exists. */
export async function readTopic(words: readonly string[], { client }: Session): Promise<Topic> {
  const { kind: text = 'pod', name } = splitReference(words);
  const kind = (['Pod', ...OWN_KINDS] as const).find((candidate) => candidate === kindNamed(text));
  if (kind) return { kind, name, reference: formatReference({ kind, name }), resource: KINDS[kind].resource };
  const resource = await mustFindKind(client, text);
  const owner = { apiVersion: resource.apiVersion, kind: resource.kind, name };
  return { kind: 'Workload', name, reference: formatWorkload(owner), resource, owner };
}

/** The Pod, or the workload's Pods, that exist now. */
export async function podsOfTopic(topic: Topic, session: Session, limit?: number): Promise<Pod[]> {
  if (topic.kind === 'Pod') return [(await lookUp(session, { kind: 'Pod', name: topic.name })) ?? []].flat();
  return topic.kind === 'Workload' ? listLivePods(session, { targetRef: topic.owner }, { limit }) : [];
}

/** Throws if the object is known not to exist. It passes if the caller may not read the object. */
export async function checkExists({ name, resource }: Topic, session: Session): Promise<void> {
  const found = await session.client.get(resource, { namespace: session.namespace, name }).catch(() => true);
  if (!found) throw await notFound(session, resource, name);
}

/** By default the list stops at one Pod more than a rollout may have. Only accepted Pods count towards that. */
export async function listLivePods(
  { client, namespace }: Session,
  spec: TargetSpec,
  { accepts = () => true, limit = LIMIT.rolloutPods + 1 }: { accepts?: (pod: Pod) => boolean; limit?: number },
): Promise<Pod[]> {
  const target = await resolveTarget(client, namespace, spec);
  const pods: Pod[] = [];
  for await (const pod of target ? podsOfTarget(client, namespace, target) : []) {
    if (isLive(pod) && accepts(pod)) pods.push(pod);
    if (pods.length === limit) break;
  }
  return pods;
}
