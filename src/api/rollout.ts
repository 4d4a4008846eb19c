import type { Static } from 'typebox';
import { hasGate } from './gate.ts';
import type { KubeObject } from './object.ts';
import { containerStatusOf, isFinished, restartableContainers, type Pod } from './pod.ts';
import type { RequestSpec } from './request.ts';
import type { podFailure, podInHand, rolloutSpec, rolloutStatus } from './schema/rollout.ts';

export type RolloutSpec = Static<typeof rolloutSpec>;
export type RolloutStatus = Static<typeof rolloutStatus>;
export type PodInHand = Static<typeof podInHand>;
export type PodFailure = Static<typeof podFailure>;
export type RolloutTarget = Pick<RolloutSpec, 'targetRef' | 'selector'>;

export interface Rollout extends KubeObject {
  spec: RolloutSpec;
  status?: RolloutStatus;
}

export const DEFAULT_DRAIN_SECONDS = 5;

export function maxUnavailableOf({ maxUnavailable = 1 }: RolloutSpec, total: number): number {
  if (typeof maxUnavailable === 'number') return maxUnavailable;
  return Math.max(1, Math.floor((total * Number.parseInt(maxUnavailable, 10)) / 100));
}

/** What a rollout asks of one Pod: those of its containers that the Pod has, and a drain where there is a gate. */
export function requestSpecFor(spec: RolloutSpec, pod: Pod): RequestSpec {
  const present = restartableContainers(pod).map(({ name }) => name);
  return {
    podName: pod.metadata.name,
    containers: spec.containers.filter(({ name }) => present.includes(name)).map(({ name }) => ({ name })),
    strategy: { ...(hasGate(pod) && { unreadyGracePeriodSeconds: DEFAULT_DRAIN_SECONDS }), ...spec.strategy },
  };
}

/** The part of `requestSpecFor` that can be restarted now, or undefined for a Pod that a rollout skips. */
export function restartSpecFor(spec: RolloutSpec, pod: Pod): RequestSpec | undefined {
  if (pod.metadata.deletionTimestamp || isFinished(pod) || !pod.spec.nodeName) return undefined;
  const wanted = requestSpecFor(spec, pod);
  // A container that has never started will start afresh anyway.
  const containers = wanted.containers.filter(
    ({ name }) => spec.strategy?.forceRecreate || containerStatusOf(pod, name)?.containerID,
  );
  return containers.length > 0 ? { ...wanted, containers } : undefined;
}
