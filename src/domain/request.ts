import { hash } from 'node:crypto';
import { ANNOTATION, DRAIN_FINALIZER, LABEL } from '../api/names.ts';
import type {
  ActionOrder,
  ActionReport,
  RecreateRequest,
  RequestStatus,
  RequestSummary,
  StopReport,
} from '../api/request.ts';
import { named, type Draft, type Metadata } from '../kube/object.ts';
import { isReload } from './reload.ts';

/** The node-name label's value: the name, or for one too long for a label, its start and a hash. */
export function nodeLabelValue(nodeName: string): string {
  if (nodeName.length <= 63) return nodeName;
  return `${nodeName.slice(0, 46)}-${hash('sha256', nodeName).slice(0, 16)}`;
}

export function podUidOf(request: RequestSummary): string {
  return request.metadata.labels?.[LABEL.podUid] ?? '';
}

export function isCompleted(object: { status?: { phase?: string } }): boolean {
  return object.status?.phase === 'Completed';
}

/** Whether the request is completed or being deleted, so that it orders no more stops. */
export function isCompletedOrDeleted(request: RequestSummary): boolean {
  return isCompleted(request) || request.metadata.deletionTimestamp !== undefined;
}

/** A rollout's forced request waits for its turn, unless it has no grace period either, as with `--now`. */
export function isUrgent({ metadata, spec }: Draft<RecreateRequest>): boolean {
  const { forceRecreate, terminationGracePeriodSeconds } = spec.strategy ?? {};
  if (isReload(spec)) return false;
  return forceRecreate === true && (terminationGracePeriodSeconds === 0 || !isOfRollout({ metadata }));
}

export function isOfRollout({ metadata }: { metadata: Partial<Metadata> }): boolean {
  return metadata.labels?.[LABEL.rolloutUid] !== undefined;
}

export function respectsBudgets({ metadata }: { metadata: Partial<Metadata> }): boolean {
  return metadata.annotations?.[ANNOTATION.respectBudgets] === 'true';
}

export function hasBegun(request: RequestSummary): boolean {
  return request.status?.startTime !== undefined;
}

export function isClaim(report: StopReport | undefined): boolean {
  return report?.phase === 'RunningHook' || report?.phase === 'Stopping';
}

export function isUnclaimed(report: StopReport | undefined): boolean {
  return !report || report.phase === 'Waiting';
}

/** Whether the daemon is stopping the instance, or has stopped it. */
export function isStopBegun(report: StopReport | undefined): boolean {
  return isClaim(report) || report?.phase === 'Stopped';
}

export function isFinal(report: StopReport | undefined): boolean {
  return report?.phase === 'Stopped' || report?.phase === 'NotRunning' || report?.phase === 'Failed';
}

/** Whether the daemon has claimed a stop that the controller still waits for. */
export function hasStopUnderWay({ status }: Pick<RequestSummary, 'status'>): boolean {
  return (
    status?.stopOrders?.some((order) => !order.abandoned && isClaim(named(status.stopReports, order.name))) ?? false
  );
}

export function reportOn(
  status: RequestStatus | undefined,
  { name, action, id }: ActionOrder,
): ActionReport | undefined {
  return status?.actionReports?.find((report) => report.name === name && report.action === action && report.id === id);
}

/** The reloads that the daemon has claimed. Each may have reached its container, whatever its outcome. */
export function claimedReloadsOf(status: RequestStatus | undefined): ActionReport[] {
  return status?.actionReports?.filter(({ action, containerID }) => action === 'Reload' && containerID) ?? [];
}

/** Whether no container has been touched: no stop has begun, and no reload. */
export function hasStoppedNothing({ status }: RequestSummary): boolean {
  return claimedReloadsOf(status).length === 0 && !status?.stopReports?.some(isStopBegun);
}

/** Whether the controller has ordered a stop or a reload. */
export function hasOrderedChange({ status }: RequestSummary): boolean {
  return status?.stopOrders !== undefined || (status?.actionOrders?.some(({ action }) => action === 'Reload') ?? false);
}

/** Whether the request makes its Pod count as unavailable. A reload does not. */
export function takesPodDown(request: RequestSummary): boolean {
  return occupiesPod(request) && !isReload(request.spec);
}

/** Whether the request is at work on its Pod, so that the Pod's other requests wait for it. */
export function occupiesPod(request: RequestSummary): boolean {
  if (hasStopUnderWay(request)) return true;
  return hasBegun(request) && !isCompletedOrDeleted(request);
}

export function hasDrainFinalizer(request: RequestSummary): boolean {
  return request.metadata.finalizers?.includes(DRAIN_FINALIZER) ?? false;
}

/** Whether the request is completed, waits for no stop, and no longer holds the gate. */
export function hasReleasedPod(request: RequestSummary): boolean {
  return isCompleted(request) && !hasStopUnderWay(request) && !hasDrainFinalizer(request);
}

/** False until the controller has written a status. One of release 0.1.0 does not count. */
export function isObserved({ status }: RequestSummary): boolean {
  return (status?.observedGeneration ?? -1) > 0;
}
