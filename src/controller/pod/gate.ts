import { READINESS_GATE } from '../../api/names.ts';
import { hasGate, holdersOf, OUR_AGENT, type Holder } from '../../domain/gate.ts';
import { isFinished, podConditionOf } from '../../domain/pod.ts';
import { isSameJson } from '../../kube/object.ts';
import type { PodView, PodCondition } from '../../kube/resources.ts';
import { timestamp } from '../../kube/time.ts';
import type { Timers } from '../timers.ts';

/** The gate condition that the Pod should get, or undefined if it is right as it is. */
export function planGate(pod: PodView, wanted: readonly Holder[], timers: Timers): PodCondition | undefined {
  if (!hasGate(pod) || isFinished(pod)) return undefined;
  const current = podConditionOf(pod, READINESS_GATE);
  const holders = holdersOf(pod);
  const next = [...holders.filter(({ userAgent }) => userAgent !== OUR_AGENT), ...wanted];
  const status = next.length > 0 ? 'False' : 'True';

  const ours = holders.filter(({ userAgent }) => userAgent === OUR_AGENT);
  const isOnlyHeldByOthers = ours.length + wanted.length === 0 && next.length > 0;
  if (isOnlyHeldByOthers || (isSameJson(ours, wanted) && current?.status === status)) return undefined;
  const lastTransitionTime = current?.status === status ? current.lastTransitionTime : timestamp(timers.now.wallMs);
  return { type: READINESS_GATE, status, message: JSON.stringify(next), lastTransitionTime };
}
