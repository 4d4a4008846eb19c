import type { V1DaemonSetStatus, V1Deployment } from '@kubernetes/client-node';
import { controllerOf } from '../api/object.ts';
import { isFinished, workloadOf, type Pod } from '../api/pod.ts';
import { PODS, resource, type Resource, type Stored } from '../api/resources.ts';
import type { RolloutTarget } from '../api/rollout.ts';
import { formatSelector, matchesSelector, type LabelSelector } from '../api/selector.ts';
import { trimPod } from '../api/trim-pod.ts';
import type { KubeClient } from './client.ts';

/** The four kinds agree in all the fields that are read here. */
export type Workload = Stored<V1Deployment>;
export type WorkloadKind = NonNullable<RolloutTarget['targetRef']>['kind'];

/** The Pods that a rollout is about. */
export interface Target {
  selector: LabelSelector;
  /** Undefined for a plain selector. */
  workload?: Workload;
  /** For Pods of the target's namespace. A workload's Pods are those that it owns. */
  includes: (pod: Pod) => boolean;
}

export function workloadResource(kind: WorkloadKind): Resource<Workload> {
  return resource('apps/v1', kind, `${kind.toLowerCase()}s`);
}

export function describeTarget({ targetRef, selector }: RolloutTarget): string {
  return targetRef ? `${targetRef.kind} ${targetRef.name}` : `selector ${formatSelector(selector ?? {})}`;
}

/** How many Pods the workload wants. A plain selector, like a workload that is gone or replaced, wants none. */
export async function readWantedPods(
  client: KubeClient,
  namespace: string,
  { targetRef }: RolloutTarget,
  uid: string | undefined,
): Promise<number> {
  const workload =
    targetRef && (await client.get(workloadResource(targetRef.kind), { namespace, name: targetRef.name }));
  if (!workload || workload.metadata.uid !== uid) return 0;
  const ofDaemonSet = (workload.status as Partial<V1DaemonSetStatus> | undefined)?.desiredNumberScheduled;
  return workload.spec?.replicas ?? ofDaemonSet ?? 0;
}

/** Undefined if the workload does not exist. */
export async function resolveTarget(
  client: KubeClient,
  namespace: string,
  { targetRef, selector = {} }: RolloutTarget,
): Promise<Target | undefined> {
  if (!targetRef) return { selector, includes: (pod) => matchesSelector(selector, pod.metadata.labels) };
  const workload = await client.get(workloadResource(targetRef.kind), { namespace, name: targetRef.name });
  if (!workload?.spec) return undefined;
  const target = { selector: workload.spec.selector, workload };
  const { uid, name } = workload.metadata;
  if (targetRef.kind !== 'Deployment') return { ...target, includes: (pod) => controllerOf(pod)?.uid === uid };

  const query = { namespace, labelSelector: formatSelector(target.selector) };
  const replicaSets = await client.list(workloadResource('ReplicaSet'), query);
  const isOwned = new Map(replicaSets.map((set) => [set.metadata.uid, controllerOf(set)?.uid === uid]));
  // A ReplicaSet that is made after this moment is known by its name.
  const isNamedAfter = (pod: Pod): boolean => workloadOf(pod)?.kind === 'Deployment' && workloadOf(pod)?.name === name;
  return { ...target, includes: (pod) => isOwned.get(controllerOf(pod)?.uid ?? '') ?? isNamedAfter(pod) };
}

/** The target's Pods that are neither finished nor being deleted, read live and trimmed. It stops after `limit` + 1. */
export async function listPodsOf(
  client: KubeClient,
  namespace: string,
  target: Target,
  limit: number = Infinity,
): Promise<Pod[]> {
  const pods: Pod[] = [];
  for await (const { items } of client.pages(PODS, { namespace, labelSelector: formatSelector(target.selector) })) {
    const live = items.filter((pod) => target.includes(pod) && !isFinished(pod) && !pod.metadata.deletionTimestamp);
    pods.push(...live.map(trimPod));
    if (pods.length > limit) break;
  }
  return pods;
}
