// The candidates that come from the cluster.
import { LABEL } from '../../api/names.ts';
import { restartableContainers } from '../../domain/pod.ts';
import { pathOf, withQuery, type Page } from '../../kube/client.ts';
import { workloadOf } from '../../kube/owners.ts';
import { PODS, type Pod, type Resource } from '../../kube/resources.ts';
import { findKind } from '../cluster/discovery.ts';
import { listMetadata } from '../cluster/metadata.ts';
import type { Session } from '../cluster/session.ts';
import { podsOfTopic, readTopic } from '../cluster/topic.ts';
import { formatReference, formatWorkload, kindNamed, KINDS, type Kind } from '../input/reference.ts';
import { listActive } from '../list/active.ts';
import type { Takes } from '../verb.ts';
import type { View } from '../view/model.ts';
import type { Line } from './line.ts';

/** The Pods of a workload mostly have the same containers, so a few of them are enough. */
const SAMPLE_PODS = 50;

export async function namesOf({ client }: Session, resource: Resource, namespace?: string): Promise<string[]> {
  // A rollout can leave thousands of requests. They are reached through the rollout.
  const labelSelector = resource === KINDS.Request.resource ? `!${LABEL.rolloutUid}` : undefined;
  return (await listMetadata(client, resource, { namespace, labelSelector })).map(({ name }) => name);
}

/** What can stand where the command takes a name. */
export async function objectNames({ names, partial }: Line, takes: Takes, session: Session): Promise<string[]> {
  const { kinds = [], hasWorkloads } = takes;
  const [, typedKind] = /^([^/]+)\//.exec(partial) ?? [];
  if (typedKind) return (await namesOfKind(typedKind, takes, session)).map((name) => `${typedKind}/${name}`);
  const [first] = names;
  const afterKind = first && !first.includes('/') ? await namesOfKind(first, takes, session) : [];
  if (afterKind.length > 0) return afterKind;

  if (hasWorkloads) return podsAndTheirKinds(session);
  if (takes.isActive) return (await activeViews(kinds, session)).map(({ reference }) => reference);
  const lists = kinds.map(async (kind) => {
    const found = await namesOf(session, KINDS[kind].resource, session.namespace).catch(() => []);
    return found.map((name) => formatReference({ kind, name }));
  });
  return (await Promise.all(lists)).flat();
}

async function namesOfKind(text: string, takes: Takes, session: Session): Promise<string[]> {
  const kind = takes.kinds?.find((candidate) => candidate === kindNamed(text));
  if (kind && takes.isActive) return (await activeViews([kind], session)).map(({ object }) => object.metadata.name);
  const resource = kind ? KINDS[kind].resource : takes.hasWorkloads && (await findKind(session.client, text));
  return resource ? namesOf(session, resource, session.namespace) : [];
}

async function activeViews(kinds: readonly Kind[], { client, namespace }: Session): Promise<View[]> {
  return (await listActive(client, namespace)).views.filter(({ kind }) => kinds.includes(kind));
}

/** Of the kinds that the cluster serves, only those that own a Pod here are worth offering. */
async function podsAndTheirKinds({ client, namespace }: Session): Promise<string[]> {
  const pods = await listMetadata(client, PODS, { namespace });
  const owners = pods.flatMap((metadata) => workloadOf({ metadata } as Pod) ?? []);
  const prefixes = owners.filter(({ kind }) => kind !== 'Node').map((owner) => formatWorkload({ ...owner, name: '' }));
  return [...pods.map(({ name }) => name), ...prefixes];
}

/** The containers of the line's first target, or else of its selector's or its namespace's Pods. */
export async function containerNames({ names, values }: Line, session: Session): Promise<string[]> {
  const pods = (await podsNamed(names, session)) ?? (await podsSelected(values.selector?.at(-1), session));
  return pods.flatMap(restartableContainers).map(({ name }) => name);
}

async function podsNamed([first, second]: readonly string[], session: Session): Promise<Pod[] | undefined> {
  if (!first) return undefined;
  const read = async (...words: string[]): Promise<Pod[]> =>
    podsOfTopic(await readTopic(words, session), session, SAMPLE_PODS);
  const pods = await read(first);
  if (pods.length > 0 || first.includes('/')) return pods;
  // No Pod has that name, so it may be a kind, as in `deploy web`.
  return second ? read(first, second) : undefined;
}

async function podsSelected(labelSelector: string | undefined, { client, namespace }: Session): Promise<Pod[]> {
  const path = withQuery(pathOf(PODS, { namespace }), { labelSelector, limit: SAMPLE_PODS });
  return (await client.transport.json<Page<Pod>>({ path })).items ?? [];
}
