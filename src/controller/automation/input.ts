import type {
  Automation,
  AutomationFailureReason,
  AutomationProgressReason,
  AutomationStatus,
  SourceStatus,
  StaleReason,
  WorkloadStatus,
} from '../../api/automation.ts';
import type { RecreateRequest } from '../../api/request.ts';
import type { RolloutSummary, RunCause } from '../../api/rollout.ts';
import type { Cause } from '../../api/condition.ts';
import type { FollowedPod } from '../../domain/staleness/followed-pod.ts';
import type { StaleContainer } from '../../domain/staleness/judge.ts';
import type { PodKnowledge } from '../../domain/staleness/records.ts';
import type { Instant } from '../../kube/clock.ts';
import type { EventSpec } from '../../kube/events.ts';
import type { Timers } from '../timers.ts';
import type { SourceNeed } from './needs.ts';

export type AutomationProblem = Cause<AutomationFailureReason> & Pick<AutomationStatus, 'failing'>;
export type AutomationProgress = Cause<AutomationProgressReason>;

/** All that is kept of a source once it has been read. */
export type Reading =
  | ({
      state: 'Followed';
      digests: Map<string, string>;
      isEmpty: boolean;
      /** Whether every key has a digest of its own. */
      isListedWhole: boolean;
      /** Whether this is certainly the only write since the last reading. */
      isNext?: boolean;
      creationTime?: string;
      /** The last write to any field that the API server has dated. */
      anyWriteTime?: string;
    } & Pick<SourceStatus, 'resourceVersion' | 'writeTime' | 'isOriginal' | 'immutableTime'>)
  | { state: 'Missing' | 'Forbidden'; message: string; resourceVersion?: string };

export interface Template {
  /** `Unreadable` is for the kinds that we know only by their Pods. */
  state: 'Unreadable' | 'Missing' | 'Unobserved' | 'Observed';
  /** What `revisionOf` gives for the Pods that have it. */
  revision?: string;
  /** When it may have become the template, if some Pods lack it. */
  times?: number[];
  /** A run has made this revision, to replace the Pods. So no change came with it. */
  isOurs?: boolean;
  /** Only for the kinds whose Pods a run can replace. */
  replacing?: {
    obstacle?: string;
    labels?: Record<string, string>;
    isOrdered?: boolean;
    canSpareOnlyReplica?: boolean;
    /** See `guardedContainersOf`. */
    guarded?: string[];
  };
}

export interface Refusal {
  message: string;
  /** A policy has refused a reload for a change, so a restart is tried in its place. */
  isReloadForbidden?: boolean;
}

/** All that the planner knows. Maps about workloads are by the key that `workloadKeyOf` gives. */
export interface AutomationInput {
  automation: Automation;
  /** Set if the target or the sources cannot be known. What is stored of them then stays as it is, and no run starts. */
  problem?: AutomationProblem;
  /** The target's Pods, without those that are finished or terminating. */
  pods: readonly FollowedPod[];
  needs: readonly SourceNeed[];
  /** By source key, for the sources that may have changed. They were read after the Pods. */
  readings: ReadonlyMap<string, Reading>;
  /** The automation's own. One that the status names is missing only if it is really gone. */
  rollouts: readonly RolloutSummary[];
  /** Only those that a plan has asked for. */
  templates: ReadonlyMap<string, Template>;
  /** Why the API server did not take a workload's rollout, while it is too early to try again. */
  refusals: ReadonlyMap<string, Refusal>;
  knowledgeOf: (pod: FollowedPod) => PodKnowledge;
  requestsOf: (pod: FollowedPod) => readonly RecreateRequest[];
  /** Why the cluster has no room for another run that a change caused. */
  obstacleToRun: () => string | undefined;
  now: Instant;
}

/** The input, and the plan so far. The functions whose names start with `note` add to `status`. */
export interface Planning extends AutomationInput {
  status: AutomationStatus;
  events: EventSpec[];
  /** Each Pod's new record of what its containers have read. */
  records: Map<FollowedPod, string | undefined>;
  timers: Timers;
  settleMs: number;
}

/** The Pods that one run covers: those of one workload, or those without an owner. */
export interface Workload {
  key: string;
  pods: readonly FollowedPod[];
  state: WorkloadStatus;
  /** The rollout that `state` names. */
  last: RolloutSummary | undefined;
  active: RolloutSummary | undefined;
  /** Why its Pods are not replaced, although the automation allows it. */
  obstacle: string | undefined;
  missingSource: SourceStatus | undefined;
  /** Only Pods that the workload's rollout will replace lack a source. */
  isMissedByOldPods: boolean;
  stale: (StaleContainer & { reason: StaleReason })[];
  /** The stale containers that a run may restart, and the time of the latest change or trigger that it would serve. */
  due: StaleContainer[];
  dueMs: number;
  /** The time of the latest change that is neither held back nor has failed, or 0. */
  changeMs: number;
}

export interface Run {
  cause: RunCause;
  containers: ReadonlySet<string>;
  wait?: AutomationProgress;
}
