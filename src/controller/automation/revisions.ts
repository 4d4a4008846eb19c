// Reads which revision a workload's Pod template is, and when it became that.
import type { V1ControllerRevision, V1DaemonSetStatus, V1PodTemplateSpec } from '@kubernetes/client-node';
import type { KubeClient } from '../../kube/client.ts';
import { controllerOf, isSameJson, lastWriteOf, type Wire } from '../../kube/object.ts';
import { REVISION_LABEL, type Owner } from '../../kube/owners.ts';
import { resource, type Stored } from '../../kube/resources.ts';
import { formatSelector } from '../../kube/selector.ts';
import { workloadKindOf, workloadResource, type Workload } from '../../kube/workloads.ts';
import { msOf } from '../staleness/judge.ts';
import type { Template } from './input.ts';

const REVISIONS = resource<Stored<V1ControllerRevision>>('apps/v1', 'ControllerRevision', 'controllerrevisions');

/** `ms` is when it became the template, or 0 if that is unknown. */
type Revision = { name: string; ms: number } | undefined;

export async function readTemplate(client: KubeClient, namespace?: string, owner?: Owner): Promise<Template> {
  const kind = workloadKindOf(owner);
  if (!owner || kind === 'ReplicaSet') return { state: 'Observed' };
  if (!kind) return { state: 'Unreadable' };
  const workload = await client.get(workloadResource(kind), { namespace, name: owner.name });
  const read = kind === 'Deployment' ? readReplicaSet : readControllerRevision;
  return templateOf(workload, workload && (await read(client, workload)));
}

export function templateOf(workload: Workload | undefined, revision?: Revision): Template {
  if (!workload) return { state: 'Missing' };
  const { metadata, status = {} } = workload;
  if ((status.observedGeneration ?? 0) < (metadata.generation ?? 0)) return { state: 'Unobserved' };
  const { updatedNumberScheduled, currentNumberScheduled } = status as Partial<V1DaemonSetStatus>;
  const isRolledOut =
    (status.updatedReplicas ?? updatedNumberScheduled ?? 0) >= (status.replicas ?? currentNumberScheduled ?? 0);
  // Any write by the template's manager moves this time, so it counts only if the revision is no older.
  const writeMs = msOf(lastWriteOf(workload, (fields) => 'f:template' in Object(fields['f:spec'])));
  const revisionMs = revision?.ms || writeMs;
  const times = isRolledOut ? [] : [Math.min(writeMs, revisionMs), revisionMs];
  return { state: 'Observed', revision: revision?.name, times };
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
  for await (const { items } of client.pages(workloadResource('ReplicaSet'), queryOf(deployment))) {
    for (const set of items.filter((one) => controllerOf(one)?.uid === deployment.metadata.uid)) {
      if (!isSameJson(unhashed(set.spec?.template), unhashed(deployment.spec?.template))) continue;
      // A rollback takes up an earlier ReplicaSet again.
      const isReused = set.metadata.annotations?.['deployment.kubernetes.io/revision-history'];
      return { name: set.metadata.name, ms: isReused ? 0 : msOf(set.metadata.creationTimestamp) };
    }
  }
  return undefined;
}

async function readControllerRevision(client: KubeClient, workload: Workload): Promise<Revision> {
  let latest: Stored<V1ControllerRevision> | undefined;
  for await (const { items } of client.pages(REVISIONS, queryOf(workload))) {
    for (const one of items)
      if (controllerOf(one)?.uid === workload.metadata.uid && one.revision > (latest?.revision ?? -1)) latest = one;
  }
  if (!latest) return undefined;
  // A DaemonSet labels its Pods with the hash, and a StatefulSet with the name. A rollback renumbers an earlier revision.
  const name = latest.metadata.labels?.[REVISION_LABEL] ?? latest.metadata.name;
  return { name, ms: msOf(lastWriteOf(latest, (fields) => 'f:revision' in fields)) };
}
