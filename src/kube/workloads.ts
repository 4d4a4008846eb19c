import type { V1DaemonSetStatus, V1Node } from '@kubernetes/client-node';
import type { KubeClient } from './client.ts';
import { controllerOf } from './object.ts';
import { apiGroupOf, isSameOwner, REPLICA_SETS, replicaSetOf, workloadOf, type Owner } from './owners.ts';
import { PODS, resource, type Pod, type PodSummary, type Resource, type Stored, type Workload } from './resources.ts';
import { formatSelector, matchesSelector, type LabelSelector } from './selector.ts';

export type { Workload };
export const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

export const NODES = resource<Stored<V1Node>>('v1', 'Node', 'nodes');
const MAX_NAMES_DESCRIBED = 3;

/** Names a group of Pods. Each field that is set narrows the others. */
export interface TargetSpec {
  targetRef?: Owner;
  selector?: LabelSelector;
  nodeSelector?: Record<string, string>;
  podNames?: readonly string[];
}

/** The group of Pods that a TargetSpec names. Its functions take Pods of its namespace, and do not keep `workload` alive. */
export interface Target {
  /** Matches at least the Pods that `covers` accepts. */
  selector: LabelSelector;
  /** Only for the four kinds that we may read. */
  workload?: Workload;
  /** Set for an owner that we may not read, if no ReplicaSet shows that it exists. Then only a Pod can. */
  isUnproven?: boolean;
  /** Whether the Pod is the workload's or, without a workload, the selector's. Nothing narrows this. */
  covers: (pod: PodSummary) => boolean;
  /** Whether the Pod is chosen. Nodes are judged by the labels that they had when the target was resolved. */
  includes: (pod: PodSummary) => boolean;
}

export function isNodeReady(node: Stored<V1Node> | undefined): boolean {
  return node?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

export function workloadResource(kind: WorkloadKind): Resource<Workload> {
  return resource('apps/v1', kind, `${kind.toLowerCase()}s`);
}

/** Undefined for any other kind, such as OpenKruise's own StatefulSet. Those are known only by owner references. */
export function workloadKindOf(owner: Owner | undefined): WorkloadKind | undefined {
  return owner && apiGroupOf(owner) === 'apps' ? WORKLOAD_KINDS.find((kind) => kind === owner.kind) : undefined;
}

export function describeTarget({ targetRef, selector, nodeSelector, podNames }: TargetSpec): string {
  const [subject = 'no Pod', ...narrowing] = [
    targetRef && `${targetRef.kind} ${targetRef.name}`,
    selector && `selector ${formatSelector(selector)}`,
    podNames && describeNames(podNames),
    nodeSelector && `nodes ${formatSelector({ matchLabels: nodeSelector })}`,
  ].filter((part) => part !== undefined);
  return narrowing.length > 0 ? `${subject} (${narrowing.join('; ')})` : subject;
}

function describeNames(names: readonly string[]): string {
  const more = names.length > MAX_NAMES_DESCRIBED ? ` and ${names.length - MAX_NAMES_DESCRIBED} more` : '';
  return `${names.length === 1 ? 'Pod' : 'Pods'} ${names.slice(0, MAX_NAMES_DESCRIBED).join(', ')}${more}`;
}

/** How many Pods the workload wants. One that we may not read wants none, like one that is gone or replaced. */
export async function readWantedPods(
  client: KubeClient,
  namespace: string,
  { targetRef }: TargetSpec,
  uid: string | undefined,
): Promise<number> {
  const kind = uid === undefined ? undefined : workloadKindOf(targetRef);
  const workload = kind && targetRef && (await client.get(workloadResource(kind), { namespace, name: targetRef.name }));
  return workload && workload.metadata.uid === uid ? wantedPodsOf(workload) : 0;
}

export function wantedPodsOf(workload: Workload): number {
  const ofDaemonSet = (workload.status as Partial<V1DaemonSetStatus> | undefined)?.desiredNumberScheduled;
  return workload.spec?.replicas ?? ofDaemonSet ?? 0;
}

/** Undefined if the workload is of a kind that we may read, and does not exist. */
export async function resolveTarget(
  client: KubeClient,
  namespace: string,
  { targetRef, selector = {}, nodeSelector, podNames }: TargetSpec,
): Promise<Target | undefined> {
  const isSelected = (pod: PodSummary): boolean => matchesSelector(selector, pod.metadata.labels);
  const whole = targetRef ? await resolveOwner(client, namespace, targetRef) : { selector, covers: isSelected };
  if (!whole) return undefined;
  const { covers } = whole;
  const names = podNames && new Set(podNames);
  const nodes = nodeSelector && (await listNodeNames(client, nodeSelector));
  const includes = (pod: PodSummary): boolean =>
    (names?.has(pod.metadata.name) ?? true) &&
    (nodes?.has(pod.spec.nodeName ?? '') ?? true) &&
    isSelected(pod) &&
    covers(pod);
  return { ...whole, includes };
}

async function resolveOwner(
  client: KubeClient,
  namespace: string,
  owner: Owner,
): Promise<Omit<Target, 'includes'> | undefined> {
  const kind = workloadKindOf(owner);
  if (!kind) {
    const { covers, hasSets } = await ownedThroughReplicaSets(client, namespace, owner, {});
    return { selector: {}, covers, isUnproven: !hasSets };
  }
  const workload = await client.get(workloadResource(kind), { namespace, name: owner.name });
  if (!workload?.spec) return undefined;
  const { selector } = workload.spec;
  const { uid } = workload.metadata;
  const covers =
    kind === 'Deployment'
      ? (await ownedThroughReplicaSets(client, namespace, { ...owner, uid }, selector)).covers
      : (pod: PodSummary): boolean => controllerOf(pod)?.uid === uid;
  return { selector, workload, covers };
}

/** Accepts the Pods that the owner controls itself, and those of the ReplicaSets that it controls. */
async function ownedThroughReplicaSets(
  client: KubeClient,
  namespace: string,
  owner: Owner & { uid?: string },
  selector: LabelSelector,
): Promise<{ covers: Target['covers']; hasSets: boolean }> {
  const isOwner = (reference: ReturnType<typeof controllerOf>): boolean =>
    owner.uid === undefined ? isSameOwner(reference, owner) : reference?.uid === owner.uid;
  // A ReplicaSet that is made after this moment is known by its name.
  const isNamedAfter = (name: string): boolean => name.startsWith(`${owner.name}-`);
  const isOwned = new Map<string, boolean>();
  for await (const { items } of client.pages(REPLICA_SETS, { namespace, labelSelector: formatSelector(selector) })) {
    for (const set of items) {
      const isOurs = isOwner(controllerOf(set));
      if (isOurs || isNamedAfter(set.metadata.name)) isOwned.set(set.metadata.uid, isOurs);
    }
  }
  const covers = (pod: PodSummary): boolean => {
    const set = replicaSetOf(pod);
    return set ? (isOwned.get(set.uid) ?? isSameOwner(workloadOf(pod), owner)) : isOwner(controllerOf(pod));
  };
  return { covers, hasSets: [...isOwned.values()].includes(true) };
}

async function listNodeNames(client: KubeClient, matchLabels: Record<string, string>): Promise<Set<string>> {
  const names = new Set<string>();
  for await (const { items } of client.pages(NODES, { labelSelector: formatSelector({ matchLabels }) })) {
    for (const { metadata } of items) if (matchesSelector({ matchLabels }, metadata.labels)) names.add(metadata.name);
  }
  return names;
}

/** The chosen Pods, or those that `accepts` does. They are read live page by page, so the caller need not hold them all. */
export async function* podsOfTarget(
  client: KubeClient,
  namespace: string,
  target: Target,
  accepts: (pod: Pod) => boolean = target.includes,
): AsyncGenerator<Pod> {
  for await (const { items } of client.pages(PODS, { namespace, labelSelector: formatSelector(target.selector) })) {
    yield* items.filter(accepts);
  }
}
