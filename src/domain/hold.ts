// A hold takes a Pod out of service whether or not it has the gate. The controller writes the Pod's readiness False, and
// the webhook keeps it so against the kubelet. Both work from the functions here.
//
// The hold is a condition of the Pod, so a tenant who may edit or copy the Pod cannot make one. The label only selects
// the Pod for the webhook. The condition's lastTransitionTime is the hold's start, and its lastProbeTime the last renewal.
import { HOLD_CONDITION } from '../api/names.ts';
import type { PodCondition, PodSummary } from '../kube/resources.ts';
import { podConditionOf } from './pod.ts';

/** A hold lapses this long after its last renewal. That outlasts a change of leader. */
export const HOLD_SECONDS = 60;

/** AWS's load balancer controller keeps a target while ContainersReady is True, so Ready alone is not enough. */
export const READINESS_CONDITIONS = ['Ready', 'ContainersReady'];

/** The reason of a condition that would be True but for the hold. One that is False in its own right keeps its reason. */
export const HELD = 'HeldForRestart';
/** The reason of the hold's own condition once the Pod may have been ready in spite of it. */
export const BROKEN = 'Broken';

export function holdOf(pod: PodSummary): PodCondition | undefined {
  const hold = podConditionOf(pod, HOLD_CONDITION);
  return hold?.status === 'True' ? hold : undefined;
}

/** A renewal in the future counts no longer than one in the past, so that no wrong clock makes a hold last. */
export function isInForce({ lastProbeTime = '' }: PodCondition, nowMs: number): boolean {
  return Math.abs(nowMs - Date.parse(lastProbeTime)) < HOLD_SECONDS * 1000;
}

/**
 * Whether the Pod may have been ready during its hold. Every write that the webhook sees leaves Ready with the hold's own
 * time, so another time shows a write that got past it, even if nobody watched. Behind a closed gate that does no harm.
 */
export function isBroken(pod: PodSummary, isGated: boolean): boolean {
  const [hold, ready] = [holdOf(pod), podConditionOf(pod, 'Ready')];
  if (!hold || !ready) return false;
  const wasPassed = !isGated && ready.lastTransitionTime !== hold.lastTransitionTime;
  return hold.reason === BROKEN || ready.status === 'True' || wasPassed;
}

/** What a hold makes of one of the Pod's conditions. It never turns one True. */
export function underHold(condition: PodCondition, { lastTransitionTime }: PodCondition): PodCondition {
  if (!READINESS_CONDITIONS.includes(condition.type)) return condition;
  if (condition.status !== 'True') return { ...condition, lastTransitionTime };
  const message = 'crr-operator keeps the Pod out of service while it restarts containers';
  return { ...condition, status: 'False', reason: HELD, message, lastTransitionTime };
}
