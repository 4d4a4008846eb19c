import type { KubeClient } from './client.ts';
import { controllerOf, type Metadata } from './object.ts';
import { groupOf, resource, type PodSummary } from './resources.ts';

/** An object that owns Pods, directly or through ReplicaSets. */
export interface Owner {
  /** By default apps/v1. Only its group counts, because an object is the same in every version. */
  apiVersion?: string;
  kind: string;
  name: string;
}

const APPS = 'apps/v1';
export const REPLICA_SETS = resource(APPS, 'ReplicaSet', 'replicasets');

/** These owners name each ReplicaSet after themselves and a hash, which they also put in this label of its Pods. */
const HASH_LABELS = [
  { label: 'rollouts-pod-template-hash', apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' },
  { label: 'pod-template-hash', apiVersion: APPS, kind: 'Deployment' },
];

export const REVISION_LABEL = 'controller-revision-hash';

const MAX_REMEMBERED = 2000;

export function apiGroupOf({ apiVersion = APPS }: Pick<Owner, 'apiVersion'>): string {
  return groupOf({ apiVersion });
}

export function isSameOwner(a: Owner | undefined, b: Owner): boolean {
  return a?.kind === b.kind && a.name === b.name && apiGroupOf(a) === apiGroupOf(b);
}

export function replicaSetOf(pod: PodSummary): ReturnType<typeof controllerOf> {
  const owner = controllerOf(pod);
  return owner?.kind === 'ReplicaSet' && apiGroupOf(owner) === 'apps' ? owner : undefined;
}

/** Names the template that the Pod was made from, among those of its workload. */
export function revisionOf(pod: PodSummary): string | undefined {
  return replicaSetOf(pod)?.name ?? pod.metadata.labels?.[REVISION_LABEL];
}

/** The workload that a Pod belongs to, going by its owner's name alone. `TopOwners` is exact, but needs a read. */
export function workloadOf(pod: PodSummary): Owner | undefined {
  const setName = replicaSetOf(pod)?.name;
  for (const { label, apiVersion, kind } of HASH_LABELS) {
    const hash = pod.metadata.labels?.[label];
    if (hash && setName?.endsWith(`-${hash}`)) return { apiVersion, kind, name: setName.slice(0, -hash.length - 1) };
  }
  return ownerOf(pod);
}

function ownerOf(object: { metadata: Metadata }): Owner | undefined {
  const owner = controllerOf(object);
  return owner && { apiVersion: owner.apiVersion, kind: owner.kind, name: owner.name };
}

/** Finds the owner of a Pod's ReplicaSet, whatever its kind, with one read for each ReplicaSet. */
export class TopOwners {
  readonly #client: KubeClient;
  /** By the UID of the ReplicaSet. */
  readonly #owners = new Map<string, Promise<Owner | undefined>>();

  constructor(client: KubeClient) {
    this.#client = client;
  }

  /** Never rejects. If the ReplicaSet is gone or cannot be read, the answer is that of `workloadOf`. */
  async of(pod: PodSummary): Promise<Owner | undefined> {
    const set = replicaSetOf(pod);
    if (!set) return ownerOf(pod);
    if (!this.#owners.has(set.uid)) {
      if (this.#owners.size >= MAX_REMEMBERED) this.#owners.clear();
      this.#owners.set(set.uid, this.#read(pod, set));
    }
    return (await this.#owners.get(set.uid)) ?? workloadOf(pod);
  }

  async #read(pod: PodSummary, { name, uid }: { name: string; uid: string }): Promise<Owner | undefined> {
    try {
      const set = await this.#client.get(REPLICA_SETS, { namespace: pod.metadata.namespace, name });
      if (set?.metadata.uid !== uid) return undefined;
      const owner = ownerOf(set) ?? ownerOf(pod);
      // The API server does not limit the length of an owner reference's fields.
      return JSON.stringify(owner).length <= 1024 ? owner : undefined;
    } catch {
      this.#owners.delete(uid);
      return undefined;
    }
  }
}
