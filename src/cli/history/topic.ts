import type { Owner } from '../../kube/owners.ts';
import type { Pod, Resource } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { resolveTarget } from '../../kube/workloads.ts';
import { mustFindKind } from '../cluster/discovery.ts';
import { lookUp, notFound } from '../cluster/look-up.ts';
import { listLivePods } from '../cluster/pods.ts';
import type { Session } from '../cluster/session.ts';
import { CliError } from '../exit.ts';
import {
  formatReference,
  formatWorkload,
  kindNamed,
  parseReference,
  splitReference,
  type Reference,
} from '../input/reference.ts';

/** What a user asks about. A workload is kept apart, because Argo's kind is named Rollout too. */
export type Topic = Reference<'Pod' | 'Request' | 'Rollout' | 'Automation'> | WorkloadTopic;

export interface WorkloadTopic {
  kind: 'Workload';
  name: string;
  owner: Owner;
  resource: Resource;
}

const OWN_KINDS = ['Request', 'Rollout', 'Automation'] as const;

/** A bare name is a Pod's. It does not check that the object exists. */
export async function readTopic(words: readonly string[], { client }: Session): Promise<Topic> {
  const { kind: text = 'pod', name } = splitReference(words);
  const known = kindNamed(text);
  if (known === 'Pod') return { kind: known, name };
  if (OWN_KINDS.some((kind) => kind === known)) return parseReference(words, OWN_KINDS);
  const resource = await mustFindKind(client, text);
  return { kind: 'Workload', name, owner: { apiVersion: resource.apiVersion, kind: resource.kind, name }, resource };
}

export function formatTopic(topic: Topic): string {
  return topic.kind === 'Workload' ? formatWorkload(topic.owner) : formatReference(topic);
}

/** The Pod, or the workload's Pods, that exist now. */
export async function podsOfTopic(topic: Topic, session: Session): Promise<Pod[]> {
  if (topic.kind === 'Pod') return [(await lookUp(session, { kind: 'Pod', name: topic.name })) ?? []].flat();
  if (topic.kind !== 'Workload') return [];
  const target = await resolveTarget(session.client, session.namespace, { targetRef: topic.owner });
  return target ? listLivePods(session, target) : [];
}

/** Throws if the object is known not to exist. A caller who may not read it is given the benefit of the doubt. */
export async function checkExists(topic: Topic, session: Session): Promise<void> {
  const { client, namespace } = session;
  const { name } = topic;
  const reading = topic.kind === 'Workload' ? client.get(topic.resource, { namespace, name }) : lookUp(session, topic);
  if (await reading.then(Boolean, () => true)) return;
  if (topic.kind !== 'Workload') throw await notFound(session, topic);
  const builtIn = kindNamed(formatTopic(topic).replace(/\/.*/, ''));
  if (builtIn) throw await notFound(session, { kind: builtIn, name });
  throw new CliError(
    `there is no ${topic.owner.kind} ${quote(name)} in namespace ${quote(namespace)}`,
    `See ${session.kubectl`get ${formatTopic(topic).replace(/\/.*/, '')}`}`,
  );
}
