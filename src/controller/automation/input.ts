import type { Automation, AutomationFailureReason, AutomationProgressReason } from '../../api/automation.ts';
import type { RecreateRequest } from '../../api/request.ts';
import type { RolloutSummary } from '../../api/rollout.ts';
import type { Instant } from '../../kube/clock.ts';
import type { PodSummary } from '../../kube/resources.ts';
import type { Workload } from '../../kube/workloads.ts';
import type { SourceNeed } from './needs.ts';
import type { Reading } from './reading.ts';
import type { FollowedPod } from './references.ts';

export interface AutomationProblem {
  reason: AutomationFailureReason;
  message: string;
}

export interface AutomationProgress {
  reason: AutomationProgressReason;
  message: string;
}

/** All that the planner knows. */
export interface AutomationInput {
  automation: Automation;
  /** Set if the target or the sources cannot be known. The stored sources then stay as they are, and no run starts. */
  problem?: AutomationProblem;
  /** The target's Pods, without those that are finished or terminating. */
  pods: readonly FollowedPod[];
  needs: readonly SourceNeed[];
  /** By source key, for the sources that may have changed. */
  readings: ReadonlyMap<string, Reading>;
  /** The resource version with which a Pod was created, if this leader saw that. */
  creationVersionOf: (pod: PodSummary) => string | undefined;
  /** The automation's own. The one that `status.lastRollout` names is missing only if it is really gone. One that the status has yet to note is whole. */
  rollouts: readonly RolloutSummary[];
  openRequestsOf: (rollout: RolloutSummary) => readonly RecreateRequest[];
  /** The workload, read just now. Undefined until a plan has asked for it. */
  live?: { workload: Workload | undefined };
  /** Why the cluster has no room for this run, which a change caused. */
  whyNoRoomFor: (rolloutName: string) => string | undefined;
  /** Why the API server did not take the last rollout, while it is too early to try again. */
  refusal?: string;
  stallSeconds: number;
  now: Instant;
}
