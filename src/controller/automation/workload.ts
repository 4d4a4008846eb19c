import type { V1DaemonSet, V1StatefulSet } from '@kubernetes/client-node';
import { controllerOf } from '../../kube/object.ts';
import type { PodSummary, Stored } from '../../kube/resources.ts';
import { workloadOf } from '../../kube/owners.ts';
import type { Workload } from '../../kube/workloads.ts';

/** Whether the workload is replacing Pods by itself, so that restarting those would be a waste. */
export function isRollingOut(
  kind: string | undefined,
  workload: Workload | undefined,
  pods: readonly PodSummary[],
): boolean {
  if (!workload) {
    // We cannot read other kinds, and a selector names no workload. Pods of more than one revision are the sign there.
    const groups = Map.groupBy(pods, (pod) => kind ?? JSON.stringify(workloadOf(pod) ?? pod.metadata.uid));
    return groups.values().some((group) => new Set(group.map(revisionOf)).size > 1);
  }
  const { metadata, spec, status = {} } = workload;
  if (kind === 'ReplicaSet' || spec?.paused) return false;
  if ((status.observedGeneration ?? 0) < (metadata.generation ?? 0)) return true;
  if (kind === 'Deployment') {
    const isStuck = status.conditions?.some(({ reason }) => reason === 'ProgressDeadlineExceeded');
    return !isStuck && (status.updatedReplicas ?? 0) < (status.replicas ?? 0);
  }
  const strategy = (workload as Stored<V1StatefulSet>).spec?.updateStrategy;
  if (strategy?.type === 'OnDelete') return false;
  if (kind === 'StatefulSet') {
    const { currentRevision, updateRevision } = (workload as Stored<V1StatefulSet>).status ?? {};
    const wanted = (spec?.replicas ?? 0) - (strategy?.rollingUpdate?.partition ?? 0);
    return currentRevision !== updateRevision && (status.updatedReplicas ?? 0) < wanted;
  }
  const { updatedNumberScheduled = 0, desiredNumberScheduled = 0 } = (workload as Stored<V1DaemonSet>).status ?? {};
  return updatedNumberScheduled < desiredNumberScheduled;
}

/** Pods of one revision were made from one template. */
function revisionOf(pod: PodSummary): string {
  return `${controllerOf(pod)?.uid ?? pod.metadata.uid}/${pod.metadata.labels?.['controller-revision-hash']}`;
}
