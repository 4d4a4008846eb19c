// What `kubectl rollout restart` would do to a workload, for automations that may replace Pods.
import type { V1DeploymentStrategy, V1StatefulSetUpdateStrategy } from '@kubernetes/client-node';
import type { AutomationSpec } from '../api/automation.ts';
import { ANNOTATION } from '../api/names.ts';
import { apiGroupOf, type Owner } from '../kube/owners.ts';
import { resource, type Resource, type Workload } from '../kube/resources.ts';
import { maxUnavailableOf } from './rollout.ts';

const KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'];

export const mayReplace = ({ onConfigChange }: AutomationSpec): boolean =>
  (onConfigChange?.replacePods ?? 'Never') !== 'Never';

export const isReplaceable = (owner: Owner | undefined): boolean =>
  owner !== undefined && apiGroupOf(owner) === 'apps' && KINDS.includes(owner.kind);

export const NOT_REPLACEABLE = 'only the Pods of a Deployment, a StatefulSet or a DaemonSet are replaced';

/** What the requester must be allowed. A selector may meet any workload of its namespace. */
export function rightsToReplace(target: Owner | undefined): { verb: string; resource: Resource; name?: string }[] {
  const kinds = KINDS.filter((kind) => !target || (isReplaceable(target) && kind === target.kind));
  return kinds.map((kind) => ({
    verb: 'patch',
    resource: resource('apps/v1', kind, `${kind.toLowerCase()}s`),
    name: target?.name,
  }));
}

/** When a run last replaced the Pods, by a workload's or a revision's Pod template. */
export const replacedAtOf = ({ spec }: Pick<Workload, 'spec'>): string | undefined =>
  spec?.template?.metadata?.annotations?.[ANNOTATION.replacedAt];

function strategyOf({ spec }: Workload): V1DeploymentStrategy & V1StatefulSetUpdateStrategy {
  return spec?.strategy ?? (spec as { updateStrategy?: object } | undefined)?.updateStrategy ?? {};
}

export const isOnDelete = (workload: Workload): boolean => strategyOf(workload).type === 'OnDelete';

/** Why a new template would not replace all the Pods. */
export function obstacleToReplacing(workload: Workload): string | undefined {
  if (workload.spec?.paused) return 'the Deployment is paused';
  if (isOnDelete(workload)) return "the workload's update strategy is OnDelete";
  return strategyOf(workload).rollingUpdate?.partition ? 'the StatefulSet has a partition' : undefined;
}

/** How many Pods the workload takes down at once. */
export function maxUnavailableOfWorkload(workload: Workload): number | string {
  const { type, rollingUpdate } = strategyOf(workload);
  return type === 'Recreate' ? '100%' : (rollingUpdate?.maxUnavailable ?? 1);
}

/**
 * Whether it is a Deployment of one replica that keeps the old Pod until a new one is ready. A claim may be
 * ReadWriteOnce, and a host port has one user. A second Pod would then hang, or write to the files of the first.
 */
export function canSpareOnlyReplica(workload: Workload): boolean {
  const { replicas, strategy, template } = workload.spec ?? {};
  const { maxSurge = 0, maxUnavailable = 1 } = strategy?.rollingUpdate ?? {};
  // A Deployment rounds its surge up, and its maxUnavailable down.
  const staysUp = typeof maxUnavailable === 'number' ? maxUnavailable === 0 : Number.parseInt(maxUnavailable, 10) < 100;
  const { volumes = [], containers = [], initContainers = [], hostNetwork } = template?.spec ?? {};
  const all = [...containers, ...initContainers];
  const isExclusive =
    volumes.some(({ persistentVolumeClaim }) => persistentVolumeClaim) ||
    all.some(({ ports }) => ports?.some(({ hostPort }) => hostPort));
  const canSurge = Number.parseInt(String(maxSurge), 10) > 0 && !hostNetwork && !isExclusive;
  return replicas === 1 && canSurge && staysUp;
}

/** The containers whose probe would halt a replacement with a bad configuration while some old Pod still serves. */
export function guardedContainersOf(workload: Workload, wantedPods: number): string[] {
  const hasSpare = maxUnavailableOf({ maxUnavailable: maxUnavailableOfWorkload(workload) }, wantedPods) < wantedPods;
  if (!(hasSpare && wantedPods > 1) && !canSpareOnlyReplica(workload)) return [];
  const { containers = [], initContainers = [] } = workload.spec?.template?.spec ?? {};
  return [...containers, ...initContainers].flatMap((one) =>
    (one.readinessProbe ?? one.startupProbe) ? one.name : [],
  );
}
