import { CONDITION, READINESS_GATE } from '../../api/names.ts';
import type { RecreateRequest, RequestStatus } from '../../api/request.ts';
import { conditionOf, withCondition } from '../../domain/condition.ts';
import { hasGate, HOW_TO_GET_THE_GATE, isHeldBy } from '../../domain/gate.ts';
import { isBroken } from '../../domain/hold.ts';
import { containerStatusOf, isReady } from '../../domain/pod.ts';
import { containerRecordsOf } from '../../domain/stage.ts';
import { keyOf } from '../../kube/object.ts';
import type { PodView } from '../../kube/resources.ts';
import type { StageInput, Step } from './input.ts';

/** A postStart hook can block the kubelet, which then does not act on a closed gate. */
const UNREADY_TIMEOUT_SECONDS = 15;

const HOLD_BROKEN = {
  reason: 'HoldBroken',
  message:
    "the Pod may have got traffic during the restart, because crr-operator's webhook did not keep it unready throughout; run `kubectl crr doctor`",
};

/** Whether the request still says that the Pod is kept out of service, although its hold has failed. */
export function hasUnreportedBreak(request: RecreateRequest, pod: PodView): boolean {
  return isSaidToDrain(request) && isHeldBy(pod, keyOf(request.metadata)) && isBroken(pod, hasGate(pod));
}

function isSaidToDrain(request: Pick<RecreateRequest, 'status'>): boolean {
  return conditionOf(request, CONDITION.drain)?.reason === 'Draining';
}

/**
 * Records a hold that has failed, in any stage. A drain that is under way then starts again, but only this once: the
 * kubelet undoes an unguarded hold every 10 s, so a short drain fits in between, and a long one would never end.
 */
export function withBreakReported({ request, pod, status, canDrain, now }: StageInput): RequestStatus {
  const isLost = !canDrain && isSaidToDrain(request) && status.drainStartTime !== undefined;
  if (!isLost && !hasUnreportedBreak(request, pod)) return status;
  const condition = { type: CONDITION.drain, status: 'True', ...HOLD_BROKEN } as const;
  const drainStartTime = status.drainEndTime && status.drainStartTime;
  return { ...status, drainStartTime, conditions: withCondition(status.conditions, condition, now.wallMs) };
}

/** Waits out the drain. The Pod itself is taken out of service by pod/writer.ts, once the request's finalizer is saved. */
export function drain(input: StageInput, seconds: number): Step {
  const { request, pod, timers, time, now } = input;
  // Containers that are all down get no traffic that a wait could spare.
  const isIdle = request.spec.containers.every(({ name }) => !containerStatusOf(pod, name)?.state?.running);
  if (isIdle) return drained(input.status, time);
  const { isCounting, reason, message } = drainProgress(input, seconds);
  const drainStartTime = isCounting ? (input.status.drainStartTime ?? time) : undefined;
  const condition = { type: CONDITION.drain, status: 'True', reason, message } as const;
  const status: RequestStatus = {
    ...input.status,
    drainStartTime,
    containerRecreateStates: containerRecordsOf(request).map(({ state }) => state),
    conditions: withCondition(input.status.conditions, condition, now.wallMs),
  };
  return drainStartTime && timers.isPast(drainStartTime, seconds)
    ? drained(status, time)
    : { status, wait: { reason: 'Draining', message } };
}

/** A source may have changed or gone during the drain, so a check from before it is repeated. */
function drained(status: RequestStatus, time: string): Step {
  const isCheckOld = status.configCheckEndTime !== undefined && status.configCheckEndTime !== time;
  const recheck = isCheckOld && { configCheckStartTime: time, configCheckEndTime: undefined };
  return { status: { ...status, ...recheck, drainEndTime: time } };
}

/** The period counts from when one snapshot of the Pod shows both our gate or hold, and `Ready: False`. */
function drainProgress(
  { request, pod, status, canDrain, timers }: StageInput,
  seconds: number,
): { isCounting: boolean; reason: string; message: string } {
  if (conditionOf({ status }, CONDITION.drain)?.reason === HOLD_BROKEN.reason)
    return { isCounting: true, ...HOLD_BROKEN };
  if (!canDrain) {
    const message = `the Pod has no ${READINESS_GATE} gate and may not be held, so it stays in service during the ${seconds} s wait; ${HOW_TO_GET_THE_GATE}`;
    return { isCounting: true, reason: 'NoReadinessGate', message };
  }
  const isHeld = isHeldBy(pod, keyOf(request.metadata));
  timers.runWhile('gate closed', isHeld);
  if (isReady(pod) && timers.hasLasted('gate closed', UNREADY_TIMEOUT_SECONDS)) {
    const message = `the kubelet has not marked the Pod unready after ${UNREADY_TIMEOUT_SECONDS} s; going on with the ${seconds} s wait`;
    return { isCounting: true, reason: 'StillReady', message };
  }
  const message = `the Pod is kept unready for ${seconds} s before the first stop`;
  return { isCounting: isHeld && !isReady(pod), reason: 'Draining', message };
}
