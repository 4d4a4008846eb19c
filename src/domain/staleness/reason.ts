// Why a container that judge.ts has found stale is still so, and whether a run may act on it.
import type { StaleReason, WorkloadStatus } from '../../api/automation.ts';
import { revisionOf } from '../../kube/owners.ts';
import { msOf } from '../../kube/time.ts';
import { shortIdOf } from './digests.ts';
import type { StaleContainer } from './judge.ts';

/** The container as a run sees it that may replace its Pod. That also serves what comes through init containers. */
export function asReplaced(stale: StaleContainer): StaleContainer {
  const { servedMs, initMs } = stale;
  if (servedMs !== undefined && initMs === 0) return stale;
  return { ...stale, servedMs: Math.max(servedMs ?? 0, initMs), needsNewPod: true };
}

/** A Pod that a run has yet to replace may be the last that works, so nothing is done to it in place. */
export function isOutgoing({ pod }: StaleContainer, { newRevision }: Pick<WorkloadStatus, 'newRevision'>): boolean {
  return newRevision !== undefined && revisionOf(pod) !== newRevision;
}

/** When the latest change that a restart would serve was made. A trigger counts as a change. 0 if there is none. */
export function changeMsOf({ servedMs }: StaleContainer, triggerTime: string | undefined): number {
  return servedMs === undefined ? 0 : Math.max(servedMs, msOf(triggerTime));
}

export function staleReasonOf(
  stale: StaleContainer,
  { heldBack, failure }: Pick<WorkloadStatus, 'heldBack' | 'failure'>,
  triggerTime: string | undefined,
): StaleReason {
  const { pod, changes, initMs } = stale;
  // A restart would bring it every source as it is now, so one that is held back holds back the container.
  const isOfHold = ([source, ms]: [string, number]): boolean =>
    ms > 0 && (heldBack?.sources?.includes(shortIdOf(source)) ?? true);
  const changeMs = changeMsOf(stale, triggerTime);
  if (heldBack && msOf(pod.metadata.creationTimestamp) < msOf(heldBack.templateTime) && changes.some(isOfHold)) {
    if (!heldBack.revision || revisionOf(pod) !== heldBack.revision) return 'HeldBack';
    // Its template is the workload's again. The content was meant for another, so only a later change or a trigger brings it.
    if (changeMs > 0 && changeMs <= msOf(heldBack.changeTime)) return 'RolledBack';
  }
  if (stale.isKept) return 'ImmutableReplaced';
  if (changeMs > 0) return failure && changeMs <= msOf(failure.changeTime) ? failure.reason : 'Pending';
  return triggerTime || initMs > 0 ? 'NeedsNewPod' : 'OlderThanSource';
}

/** Whether the container lacks content that was meant for another template. Not even a schedule restarts it then. */
export const isHeld = (reason: StaleReason | undefined): boolean => reason === 'HeldBack' || reason === 'RolledBack';

/** Whether a run may restart a container that is stale for this reason. */
export function isDue(reason: StaleReason | undefined, { failure }: Pick<WorkloadStatus, 'failure'>): boolean {
  return reason === 'Pending' || (reason === 'RunFailed' && failure?.isRetried === true);
}
