import { HOLD_CONDITION, LABEL } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { areOtherGatesOpen, hasGate, holdersIn, type Holder } from '../../domain/gate.ts';
import { BROKEN, HELD, HOLD_SECONDS, holdOf, isBroken, READINESS_CONDITIONS, underHold } from '../../domain/hold.ts';
import { containerStatusOf, isLive, podConditionOf, restartableContainers, showsRunning } from '../../domain/pod.ts';
import { isStopBegun } from '../../domain/request.ts';
import type { PodCondition, PodSummary, PodView } from '../../kube/resources.ts';
import { timestamp } from '../../kube/time.ts';
import type { Timers } from '../timers.ts';

const RENEWAL_SECONDS = HOLD_SECONDS / 4;

/** Part of a strategic merge patch, in which null removes a field. It is right only for the Pod's present version. */
export interface HoldPatch {
  labels?: Record<string, string | null>;
  conditions: (Omit<PodCondition, 'reason' | 'message'> & { reason?: string | null; message?: string | null })[];
}

/** Begins or renews the hold, and puts back what has been undone. Undefined if the Pod is right as it is. */
export function planHold(pod: PodView, wanted: readonly Holder[], timers: Timers): HoldPatch | undefined {
  const now = timestamp(timers.now.wallMs);
  const held = holdOf(pod);
  // A request that follows another gets a hold of its own, and so is not blamed for an earlier break.
  const current = held && holdersIn(held).some(({ key }) => wanted.some((one) => one.key === key)) ? held : undefined;
  const isBreached = current !== undefined && isBroken(pod, hasGate(pod));
  const hold = {
    type: HOLD_CONDITION,
    status: 'True',
    reason: isBreached ? BROKEN : 'Draining',
    message: JSON.stringify(wanted),
    lastTransitionTime: current?.lastTransitionTime ?? now,
    lastProbeTime: now,
  };
  const readiness = readinessOf(pod);
  const isRight =
    current?.message === hold.message &&
    current.reason === hold.reason &&
    pod.metadata.labels?.[LABEL.held] !== undefined &&
    readiness.every(({ status }) => status !== 'True') &&
    !timers.isPast(current.lastProbeTime ?? timestamp(0), RENEWAL_SECONDS);
  if (isRight) return undefined;
  timers.recheckIn(RENEWAL_SECONDS * 1000);
  return { labels: { [LABEL.held]: 'true' }, conditions: [hold, ...readiness.map((one) => underHold(one, hold))] };
}

/** Whether ending the hold could make the Pod ready, so that `planRelease` must be told about its node. */
export function mayReturn(pod: PodView): boolean {
  return holdOf(pod) !== undefined && readinessOf(pod).some(({ reason }) => reason === HELD);
}

/**
 * Ends the hold. The kubelet would take up to 10 s to put its own word back, so this does it: but only for a condition
 * that the kubelet last called True, and only if nothing has spoken against it since.
 */
export function planRelease(
  pod: PodView,
  requests: readonly RecreateRequest[],
  isNodeReady: boolean,
  timers: Timers,
): HoldPatch | undefined {
  const lastTransitionTime = timestamp(timers.now.wallMs);
  if (!holdOf(pod)) {
    const conditions = tornConditionsOf(pod).map(({ type }) => ({ type, status: 'False', lastTransitionTime }));
    return conditions.length > 0 ? { conditions } : undefined;
  }
  // The node controller leaves a Pod alone that is unready already, and a kubelet that is down reports no stop.
  const obstacle = isNodeReady ? (areContainersFit(pod, requests) ? null : 'ContainersNotReady') : 'NodeNotReady';
  const released = readinessOf(pod)
    .filter(({ reason }) => reason === HELD)
    .map(({ type }) => {
      const reason = obstacle ?? (type === 'Ready' && !areOtherGatesOpen(pod) ? 'ReadinessGatesNotReady' : null);
      return { type, status: reason ? 'False' : 'True', reason, message: null, lastTransitionTime };
    });
  const ended = { type: HOLD_CONDITION, status: 'False', reason: null, message: null, lastTransitionTime };
  return { labels: { [LABEL.held]: null }, conditions: [ended, ...released] };
}

/** Whether a Pod that has no request may still need `planRelease`. */
export function needsRelease(pod: PodSummary): boolean {
  return holdOf(pod) !== undefined || tornConditionsOf(pod).length > 0;
}

/**
 * The kubelet patches only the fields that differ from what it has just read. If a release lands between its read and its
 * patch, a condition that it means to be False gets its reason and stays True.
 */
function tornConditionsOf(pod: PodSummary): PodCondition[] {
  if (!podConditionOf(pod, HOLD_CONDITION)) return [];
  return readinessOf(pod).filter(
    ({ status, reason }) =>
      status === 'True' && (reason === 'ContainersNotReady' || reason === 'ReadinessGatesNotReady'),
  );
}

function readinessOf(pod: PodSummary): PodCondition[] {
  return READINESS_CONDITIONS.flatMap((type) => podConditionOf(pod, type) ?? []);
}

function areContainersFit(pod: PodView, requests: readonly RecreateRequest[]): boolean {
  const showsStoppedInstance = ({ status }: RecreateRequest): boolean =>
    (status?.stopReports ?? []).some(
      (report) => isStopBegun(report) && showsRunning(pod, report.name, report.containerID),
    );
  return (
    isLive(pod) &&
    restartableContainers(pod).every(({ name }) => containerStatusOf(pod, name)?.ready) &&
    !requests.some(showsStoppedInstance)
  );
}
