import type {
  V1ConfigMap,
  V1Container,
  V1ContainerStatus,
  V1Deployment,
  V1MutatingWebhookConfiguration,
  V1Namespace,
  V1PodCondition,
  V1PodDisruptionBudget,
  V1PodSpec,
  V1PodStatus,
  V1Secret,
  V1Service,
} from '@kubernetes/client-node';
import type { KubeObject, Wire } from './object.ts';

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

export type Container = Wire<V1Container>;
export type ContainerStatus = Omit<Wire<V1ContainerStatus>, 'image' | 'imageID'>;
export type PodCondition = Wire<V1PodCondition>;

type PodStatus = Omit<Wire<V1PodStatus>, 'containerStatuses' | 'initContainerStatuses'> & {
  containerStatuses?: ContainerStatus[];
  initContainerStatuses?: ContainerStatus[];
};

export interface Pod extends KubeObject {
  spec: Wire<V1PodSpec>;
  status?: PodStatus;
}

/** All that a decision reads of a Pod. */
export interface PodView extends KubeObject {
  spec: PodSummary['spec'] &
    Pick<
      Pod['spec'],
      'containers' | 'initContainers' | 'volumes' | 'restartPolicy' | 'terminationGracePeriodSeconds' | 'hostNetwork'
    >;
  status?: PodSummary['status'] & Pick<PodStatus, 'podIPs' | 'containerStatuses' | 'initContainerStatuses'>;
}

/** What it takes to find and count a Pod. It has no containers, so a decision does not accept it. */
export interface PodSummary extends KubeObject {
  spec: Pick<Pod['spec'], 'nodeName' | 'readinessGates'>;
  status?: Pick<PodStatus, 'phase' | 'conditions'>;
}

/** Deployments, StatefulSets, DaemonSets and ReplicaSets agree in most of the fields that we read. */
export type Workload = Stored<V1Deployment>;
export type Service = Stored<V1Service>;
export type Budget = Stored<V1PodDisruptionBudget>;
/** The two kinds agree in the fields that we use. */
export type WebhookConfiguration = Stored<V1MutatingWebhookConfiguration>;

export const PODS = resource<Pod>('v1', 'Pod', 'pods');
export const NAMESPACES = resource<Stored<V1Namespace>>('v1', 'Namespace', 'namespaces');
export const CONFIG_MAPS = resource<Stored<V1ConfigMap>>('v1', 'ConfigMap', 'configmaps');
export const SECRETS = resource<Stored<V1Secret>>('v1', 'Secret', 'secrets');
export const SERVICES = resource<Service>('v1', 'Service', 'services');
export const BUDGETS = resource<Budget>('policy/v1', 'PodDisruptionBudget', 'poddisruptionbudgets');
export const MUTATING_CONFIGURATIONS = webhookConfigurations('MutatingWebhookConfiguration');
export const VALIDATING_CONFIGURATIONS = webhookConfigurations('ValidatingWebhookConfiguration');

function webhookConfigurations(kind: string): Resource<WebhookConfiguration> {
  return resource('admissionregistration.k8s.io/v1', kind, `${kind.toLowerCase()}s`);
}

export function groupOf({ apiVersion }: { apiVersion: string }): string {
  return apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '';
}
