import type { Static } from 'typebox';
import type { KubeObject } from '../kube/object.ts';
import type { podFailure, activePod, rolloutSpec, rolloutStatus } from './schema/rollout.ts';
import type { configChange, runCause } from './schema/run-cause.ts';

export type RolloutSpec = Static<typeof rolloutSpec>;
export type RolloutStatus = Static<typeof rolloutStatus>;
export type ActivePod = Static<typeof activePod>;
export type PodFailure = Static<typeof podFailure>;
export type RunCause = Static<typeof runCause>;
export type ConfigChange = Static<typeof configChange>;
export type RolloutTarget = Pick<RolloutSpec, 'targetRef' | 'selector' | 'nodeSelector' | 'podNames'>;

export interface Rollout extends KubeObject {
  spec: RolloutSpec;
  status?: RolloutStatus;
}

/** How a rollout stands, without its choice of Pods and containers. A plan does not accept it. */
export interface RolloutSummary extends KubeObject {
  spec: Pick<RolloutSpec, 'paused' | 'pauseAfter' | 'intervalSeconds' | 'trigger' | 'strategy'> & {
    cause?: Pick<RunCause, 'type' | 'workload' | 'replacesPods' | 'scheduleTime' | 'changeTime' | 'supersededRuns'>;
  };
  status?: RolloutStatus;
}
