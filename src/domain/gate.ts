import { LABEL, READINESS_GATE } from '../api/names.ts';
import { oncePer } from '../kube/look-up.ts';
import { parseJson } from '../kube/object.ts';
import type { Pod, PodCondition, PodSummary } from '../kube/resources.ts';
import { HELD, holdOf } from './hold.ts';
import { isReady, podConditionOf } from './pod.ts';

/** One entry of the gate's or the hold's message, in OpenKruise's format. */
export interface Holder {
  userAgent: string;
  key: string;
}

export const OUR_AGENT = 'ContainerRecreateRequest';

export const HOW_TO_GET_THE_GATE =
  `label the Pod template or its namespace ${LABEL.readinessGate}=enabled, ` +
  `or declare ${READINESS_GATE} in spec.readinessGates, and recreate the Pod`;

export function hasGate({ spec }: Pick<PodSummary, 'spec'>): boolean {
  return spec.readinessGates?.some(({ conditionType }) => conditionType === READINESS_GATE) ?? false;
}

/** What an install says about holds. The webhook's and the controller's contexts both have these fields. */
export interface HoldSettings {
  /** The chart's `webhook.holdPods`. */
  holdPods: boolean;
  ownNamespace: string;
}

/** Whether the webhook can keep this namespace's Pods unready. It mirrors the webhook's selector in the chart. */
export function canHoldIn(namespace: string | undefined, { holdPods, ownNamespace }: HoldSettings): boolean {
  return holdPods && namespace !== 'kube-system' && namespace !== ownNamespace;
}

/** Whether a drain takes the Pod out of service, by its gate or by a hold. */
export function canDrain(
  pod: Pick<PodSummary, 'spec'> & { metadata: { namespace?: string } },
  settings: HoldSettings,
): boolean {
  return hasGate(pod) || canHoldIn(pod.metadata.namespace, settings);
}

/** Who keeps the gate closed. A message that is no list of holders names nobody. */
export function holdersOf(pod: Pod): readonly Holder[] {
  const condition = podConditionOf(pod, READINESS_GATE);
  return condition?.message ? holdersIn(condition) : [];
}

export const holdersIn = oncePer(({ message }: PodCondition): Holder[] => {
  const holders = parseJson(message);
  return Array.isArray(holders) ? holders.filter(isHolder) : [];
});

function isHolder(entry: unknown): entry is Holder {
  return typeof (entry as Partial<Holder> | null)?.userAgent === 'string';
}

/** Whether the request keeps the Pod out of service, by the gate or by a hold. */
export function isHeldBy(pod: Pod, requestKey: string): boolean {
  const gate = podConditionOf(pod, READINESS_GATE);
  return [gate?.status === 'False' ? gate : undefined, holdOf(pod)].some(
    (condition) =>
      condition && holdersIn(condition).some(({ userAgent, key }) => userAgent === OUR_AGENT && key === requestKey),
  );
}

/** Whether every readiness gate is open, or closed by nobody but us. */
export function areOtherGatesOpen(pod: Pod): boolean {
  const isOursAlone = holdersOf(pod).every(({ userAgent }) => userAgent === OUR_AGENT);
  return (pod.spec.readinessGates ?? []).every(({ conditionType }) =>
    conditionType === READINESS_GATE ? isOursAlone : podConditionOf(pod, conditionType)?.status === 'True',
  );
}

/** Whether the containers are ready, and only a gate or a hold keeps the Pod unready. */
function isOnlyKeptOut(pod: PodSummary): boolean {
  // Either reason is given only if all containers are ready. A Pod that was ready when its node was lost has none.
  const reason = podConditionOf(pod, 'Ready')?.reason;
  return reason === 'ReadinessGatesNotReady' || reason === HELD;
}

/** Ready, or kept from it by nothing but our own drain, which the kubelet reports the end of a moment late. */
export function isFitToServe(pod: Pod): boolean {
  return isReady(pod) || (isOnlyKeptOut(pod) && (hasGate(pod) || holdOf(pod) !== undefined) && areOtherGatesOpen(pod));
}
