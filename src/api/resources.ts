import type { V1Namespace, V1PodDisruptionBudget, V1Secret } from '@kubernetes/client-node';
import type { KubeObject, Wire } from './object.ts';
import type { Pod } from './pod.ts';
import type { Policy } from './policy.ts';
import type { RecreateRequest } from './request.ts';
import type { Rollout } from './rollout.ts';

/** Where a kind is served. */
export interface Resource<T extends KubeObject = KubeObject> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Never set: it carries the type of the objects. */
  readonly type?: T;
}

/** A client-node model that the API server has stored. */
export type Stored<Model> = Omit<Wire<Model>, 'metadata'> & KubeObject;

export function resource<T extends KubeObject>(apiVersion: string, kind: string, plural: string): Resource<T> {
  return { apiVersion, kind, plural };
}

export const REQUESTS = resource<RecreateRequest>(
  'apps.kruise.io/v1beta1',
  'ContainerRecreateRequest',
  'containerrecreaterequests',
);
export const ROLLOUTS = resource<Rollout>(
  'crr-operator.dev/v1alpha1',
  'ContainerRecreateRollout',
  'containerrecreaterollouts',
);
export const POLICIES = resource<Policy>(
  'crr-operator.dev/v1alpha1',
  'ContainerRecreatePolicy',
  'containerrecreatepolicies',
);

export const PODS = resource<Pod>('v1', 'Pod', 'pods');
export const NAMESPACES = resource<Stored<V1Namespace>>('v1', 'Namespace', 'namespaces');
export const SECRETS = resource<Stored<V1Secret>>('v1', 'Secret', 'secrets');
export const BUDGETS = resource<Stored<V1PodDisruptionBudget>>(
  'policy/v1',
  'PodDisruptionBudget',
  'poddisruptionbudgets',
);

export function groupOf({ apiVersion }: { apiVersion: string }): string {
  return apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '';
}
