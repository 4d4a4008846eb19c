// The default drain. The plugin and rollouts only mark a request as wanting it. Admission settles it, because it alone
// knows the policies and the install's settings, and may read Services whatever the user's rights.
import { ANNOTATION } from '../api/names.ts';
import type { RequestSpec, Strategy } from '../api/request.ts';
import { DEFAULT_DRAIN_SECONDS } from '../api/strategy.ts';
import type { Metadata } from '../kube/object.ts';
import type { PodSummary, Service } from '../kube/resources.ts';
import { sendsTrafficTo } from '../kube/services.ts';
import { hasGate } from './gate.ts';
import { isReload } from './reload.ts';

/** Who would notice that a Pod turns unready. `Unknown` means that the Services or their Pods could not be read. */
export type Traffic = 'NoService' | 'OnlyReadyPod' | 'Shared' | 'Unknown';

export const DEFAULT_DRAIN_MARK = { [ANNOTATION.defaultDrain]: 'true' };

export function dropsUnreadyPod(service: Service, pod: PodSummary): boolean {
  return !service.spec?.publishNotReadyAddresses && sendsTrafficTo(service, pod);
}

/** Whether a drain would spare any request. With no other Pod to take them, it would only lengthen the outage. */
export function needsDrain(pod: PodSummary, traffic: Traffic): boolean {
  return traffic === 'NoService' ? hasGate(pod) : traffic !== 'OnlyReadyPod';
}

/** `minimums` are those of the policies that bind the request. */
export function defaultDrainSeconds(isUseful: boolean, minimums: readonly number[]): number | undefined {
  const seconds = isUseful ? [DEFAULT_DRAIN_SECONDS, ...minimums] : minimums;
  return seconds.length > 0 ? Math.max(...seconds) : undefined;
}

/** What a marked request carries until admission. An earlier webhook ignores the mark, and must still drain gated Pods. */
export function provisionalDrainOf(pod: PodSummary): number | undefined {
  return defaultDrainSeconds(needsDrain(pod, 'NoService'), []);
}

/** A number that somebody has edited into a marked manifest wins over the mark. */
export function wantsDefaultDrain({ metadata, spec }: { metadata: Partial<Metadata>; spec: RequestSpec }): boolean {
  const seconds = spec.strategy?.unreadyGracePeriodSeconds ?? DEFAULT_DRAIN_SECONDS;
  return (
    metadata.annotations?.[ANNOTATION.defaultDrain] === 'true' && seconds === DEFAULT_DRAIN_SECONDS && !isReload(spec)
  );
}

/** As `--now` asks for it. A rollout turns its default drain off with 0. */
export function skipsDrain(strategy: Strategy = {}): boolean {
  const { forceRecreate, terminationGracePeriodSeconds, unreadyGracePeriodSeconds } = strategy;
  return forceRecreate === true && terminationGracePeriodSeconds === 0 && !unreadyGracePeriodSeconds;
}
