import type { Automation, WorkloadStatus } from '../../api/automation.ts';
import { LABEL } from '../../api/names.ts';
import { ROLLOUTS } from '../../api/resources.ts';
import { KubeClient } from '../../kube/client.ts';
import { ignoring, isNotFound } from '../../kube/errors.ts';
import type { KubeObject } from '../../kube/object.ts';
import type { Owner } from '../../kube/owners.ts';
import { groupOf, NAMESPACES, type Resource } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { WORKLOAD_KINDS } from '../../kube/workloads.ts';
import { CliError } from '../exit.ts';
import {
  formatReference,
  isBareName,
  KINDS,
  parseReference,
  type Kind,
  type ObjectOf,
  type OwnKind,
  type Reference,
} from '../input/reference.ts';
import { listNames } from '../input/suggest.ts';
import type { AutomationView, RestartView } from '../view/model.ts';
import { latestFirst, viewOf } from '../view/view.ts';
import { findKind } from './discovery.ts';
import { inParallel } from './in-parallel.ts';
import { listMetadata } from './metadata.ts';
import type { Session } from './session.ts';

const MAX_CANDIDATES = 2000;

export function lookUp<K extends Kind>(
  { client, namespace }: Session,
  { kind, name }: Reference<K>,
): Promise<ObjectOf<K> | undefined> {
  return client.get<KubeObject>(KINDS[kind].resource, { namespace, name }) as Promise<ObjectOf<K> | undefined>;
}

export async function mustLookUp<K extends Kind>(session: Session, reference: Reference<K>): Promise<ObjectOf<K>> {
  const object = await lookUp(session, reference);
  if (!object) throw await notFound(session, KINDS[reference.kind].resource, reference.name);
  return object;
}

/** The error for a missing workload of any kind. Undefined if it exists, or the caller may not know. */
export async function missingWorkload(session: Session, workload: Owner): Promise<CliError | undefined> {
  const { client, namespace } = session;
  const { apiVersion = 'apps/v1', kind, name } = workload;
  const resource = await findKind(client, `${kind}.${groupOf({ apiVersion })}`);
  if (!resource) return undefined;
  const isMissing = await client.get(resource, { namespace, name }).then((found) => !found, ignoring(403));
  return isMissing ? notFound(session, resource, name) : undefined;
}

/** The error for a missing object, with the names that do exist as far as the caller may list them. */
export async function notFound(session: Session, resource: Resource, name: string): Promise<CliError> {
  const { namespace } = session;
  const message = `there is no ${resource.kind} ${quote(name)} in namespace ${quote(namespace)}`;
  const sameName = resource.kind === 'Pod' ? await workloadNamed(session, name) : undefined;
  if (sameName) return new CliError(message, `Did you mean ${formatReference(sameName)}?`);

  const names = await namesIn(session.client, resource, namespace);
  if (names?.length) return new CliError(message, `It has: ${listNames(name, names)}.`);
  await checkNamespace(session);
  return new CliError(message, names && 'It has none. Is -n right?');
}

/** Throws if the namespace is known not to exist, which explains an empty result better than anything else. */
export async function checkNamespace({ client, namespace }: Session): Promise<void> {
  if (await client.get(NAMESPACES, { name: namespace }).catch(() => true)) return;
  const names = await namesIn(client, NAMESPACES);
  const hint = names && `The cluster has: ${listNames(namespace, names)}.`;
  throw new CliError(`there is no namespace ${quote(namespace)}`, hint);
}

async function workloadNamed(session: Session, name: string): Promise<Reference | undefined> {
  const found = await Promise.all(WORKLOAD_KINDS.map((kind) => lookUp(session, { kind, name }).catch(() => undefined)));
  const kind = WORKLOAD_KINDS.find((_, index) => found[index]);
  return kind && { kind, name };
}

async function namesIn(client: KubeClient, resource: Resource, namespace?: string): Promise<string[] | undefined> {
  try {
    return (await listMetadata(client, resource, { namespace, limit: MAX_CANDIDATES })).map(({ name }) => name);
  } catch (error) {
    // A 404 for a list means that the CRD is missing, which is the more useful error.
    if (isNotFound(error)) throw error;
    return undefined;
  }
}

/** Reads one of our objects. A bare name is tried as each kind in turn. */
export async function findObject<K extends OwnKind>(
  words: readonly string[],
  kinds: readonly [K, ...K[]],
  session: Session,
): Promise<ObjectOf<K>> {
  const reference = parseReference(words, kinds);
  const found = isBareName(words) ? await findByName(reference.name, kinds, session) : undefined;
  return found ?? mustLookUp(session, reference);
}

/** Only the first kind's errors count, because the user may not have meant the others. */
export async function findByName<K extends OwnKind>(
  name: string,
  kinds: readonly K[],
  session: Session,
): Promise<ObjectOf<K> | undefined> {
  for (const kind of kinds) {
    const found = await lookUp(session, { kind, name }).catch(kind === kinds[0] ? undefined : () => undefined);
    if (found) return found;
  }
  return undefined;
}

/** The run that `choose` names for each workload. Runs only add detail, so one that cannot be read is left out. */
export async function getRuns(
  session: Session,
  { status }: Automation,
  choose: (workload: WorkloadStatus) => string | false | undefined,
): Promise<RestartView[]> {
  const names = status?.workloads?.flatMap((workload) => choose(workload) || []) ?? [];
  const runs = await inParallel(names, (name) => lookUp(session, { kind: 'Rollout', name }).catch(() => undefined));
  return runs.flatMap((run) => (run ? viewOf(run) : []));
}

/** The latest comes first. */
export async function listRuns({ client }: Session, { namespace, uid }: AutomationView): Promise<RestartView[]> {
  const runs = await client.list(ROLLOUTS, { namespace, labelSelector: `${LABEL.automationUid}=${uid}` });
  return runs.map((run) => viewOf(run)).sort(latestFirst);
}
