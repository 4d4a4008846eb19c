import { LABEL, READINESS_GATE } from '../api/names.ts';
import { oncePer } from '../kube/look-up.ts';
import type { Pod, PodCondition, PodSummary } from '../kube/resources.ts';
import { isReady, podConditionOf } from './pod.ts';

/** One entry of the gate condition's message, in OpenKruise's format. */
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

const holdersIn = oncePer(({ message = '' }: PodCondition): Holder[] => {
  try {
    const holders: unknown = JSON.parse(message);
    return Array.isArray(holders) ? holders.filter(isHolder) : [];
  } catch {
    return [];
  }
});

function isHolder(entry: unknown): entry is Holder {
  return typeof (entry as Partial<Holder> | null)?.userAgent === 'string';
}

export function isHeldBy(pod: Pod, requestKey: string): boolean {
  return (
    podConditionOf(pod, READINESS_GATE)?.status === 'False' &&
    holdersOf(pod).some(({ userAgent, key }) => userAgent === OUR_AGENT && key === requestKey)
  );
}

/** Ready, or kept from it by nothing but our own drain, which the kubelet reports the end of a moment late. */
export function isFitToServe(pod: Pod): boolean {
  if (isReady(pod)) return true;
  const isOursAlone = holdersOf(pod).every(({ userAgent }) => userAgent === OUR_AGENT);
  const isGateOpen = ({ conditionType }: { conditionType: string }): boolean =>
    conditionType === READINESS_GATE ? isOursAlone : podConditionOf(pod, conditionType)?.status === 'True';
  return (
    // The kubelet gives this reason only if all containers are ready. A Pod on a lost node has none.
    podConditionOf(pod, 'Ready')?.reason === 'ReadinessGatesNotReady' &&
    hasGate(pod) &&
    (pod.spec.readinessGates ?? []).every(isGateOpen)
  );
}
