// Reads which revision a workload's Pod template is, and when it became that.
import type {
  V1ControllerRevision,
  V1DaemonSetStatus,
  V1PodTemplateSpec,
  V1StatefulSetSpec,
} from '@kubernetes/client-node';
import { canSpareOnlyReplica, guardedContainersOf, obstacleToReplacing, replacedAtOf } from '../../domain/replace.ts';
import type { KubeClient } from '../../kube/client.ts';
import { controllerOf, isSameJson, lastWriteOf, type Wire } from '../../kube/object.ts';
import { REVISION_LABEL, type Owner } from '../../kube/owners.ts';
import { resource, type Stored } from '../../kube/resources.ts';
import { formatSelector } from '../../kube/selector.ts';
import { msOf } from '../../kube/time.ts';
import { wantedPodsOf, workloadKindOf, workloadResource, type Workload } from '../../kube/workloads.ts';
import type { Template } from './input.ts';

const REVISIONS = resource<Stored<V1ControllerRevision>>('apps/v1', 'ControllerRevision', 'controllerrevisions');

/** `ms` is when it became the template, or 0 if that is unknown. */
type Revision = { name: string; ms: number; isOurs?: boolean } | undefined;

export async function readTemplate(client: KubeClient, namespace?: string, owner?: Owner): Promise<Template> {
  const kind = workloadKindOf(owner);
  if (!owner || kind === 'ReplicaSet') return { state: 'Observed' };
  if (!kind) return { state: 'Unreadable' };
  return readTemplateOf(client, kind, await client.get(workloadResource(kind), { namespace, name: owner.name }));
}

export async function readTemplateOf(client: KubeClient, kind: string, workload?: Workload): Promise<Template> {
  const read = kind === 'Deployment' ? readReplicaSet : readControllerRevision;
  return templateOf(workload, workload && (await read(client, workload)));
}

export function templateOf(workload: Workload | undefined, revision?: Revision): Template {
  if (!workload) return { state: 'Missing' };
  const { metadata, spec, status = {} } = workload;
  const replacing = {
    obstacle: obstacleToReplacing(workload),
    labels: spec?.template?.metadata?.labels,
    isOrdered: (spec as Partial<V1StatefulSetSpec> | undefined)?.podManagementPolicy === 'OrderedReady',
    canSpareOnlyReplica: canSpareOnlyReplica(workload),
    guarded: guardedContainersOf(workload, wantedPodsOf(workload)),
  };
  if ((status.observedGeneration ?? 0) < (metadata.generation ?? 0)) return { state: 'Unobserved', replacing };
  const { updatedNumberScheduled, currentNumberScheduled } = status as Partial<V1DaemonSetStatus>;
  const isRolledOut =
    (status.updatedReplicas ?? updatedNumberScheduled ?? 0) >= (status.replicas ?? currentNumberScheduled ?? 0);
  // Any write by the template's manager moves this time, so it counts only if the revision is no older.
  const writeMs = msOf(lastWriteOf(workload, (fields) => 'f:template' in Object(fields['f:spec'])));
  const revisionMs = revision?.ms || writeMs;
  const times = isRolledOut || revision?.isOurs ? [] : [Math.min(writeMs, revisionMs), revisionMs];
  return { state: 'Observed', revision: revision?.name, times, isOurs: revision?.isOurs, replacing };
}

/** Anybody else's edit of the template keeps our annotation, so then two revisions have its value. */
function isOurs(workload: Workload, ofRevisions: readonly (string | undefined)[]): boolean {
  return ofRevisions.filter((time) => time && time === replacedAtOf(workload)).length === 1;
}

const queryOf = ({ metadata, spec }: Workload): { namespace?: string; labelSelector?: string } => ({
  namespace: metadata.namespace,
  labelSelector: formatSelector(spec?.selector ?? {}),
});

/** A paused Deployment has none for its new template. */
async function readReplicaSet(client: KubeClient, deployment: Workload): Promise<Revision> {
  const unhashed = ({ metadata, spec }: Wire<V1PodTemplateSpec> = {}): unknown => [
    { ...metadata, labels: { ...metadata?.labels, 'pod-template-hash': undefined } },
    spec,
  ];
  let found: Revision;
  const replacedAt = [];
  for await (const { items } of client.pages(workloadResource('ReplicaSet'), queryOf(deployment))) {
    for (const set of items.filter((one) => controllerOf(one)?.uid === deployment.metadata.uid)) {
      replacedAt.push(replacedAtOf(set));
      if (!isSameJson(unhashed(set.spec?.template), unhashed(deployment.spec?.template))) continue;
      // A rollback takes up an earlier ReplicaSet again.
      const isReused = set.metadata.annotations?.['deployment.kubernetes.io/revision-history'];
      found ??= { name: set.metadata.name, ms: isReused ? 0 : msOf(set.metadata.creationTimestamp) };
    }
  }
  return found && { ...found, isOurs: isOurs(deployment, replacedAt) };
}

async function readControllerRevision(client: KubeClient, workload: Workload): Promise<Revision> {
  let latest: Stored<V1ControllerRevision> | undefined;
  const replacedAt = [];
  for await (const { items } of client.pages(REVISIONS, queryOf(workload))) {
    for (const one of items.filter((item) => controllerOf(item)?.uid === workload.metadata.uid)) {
      replacedAt.push(replacedAtOf(one.data ?? {}));
      if (one.revision > (latest?.revision ?? -1)) latest = one;
    }
  }
  if (!latest) return undefined;
  // A DaemonSet labels its Pods with the hash, and a StatefulSet with the name. A rollback renumbers an earlier revision.
  const name = latest.metadata.labels?.[REVISION_LABEL] ?? latest.metadata.name;
  return {
    name,
    ms: msOf(lastWriteOf(latest, (fields) => 'f:revision' in fields)),
    isOurs: isOurs(workload, replacedAt),
  };
}
