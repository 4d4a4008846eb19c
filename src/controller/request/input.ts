import type { Cause } from '../../api/condition.ts';
import type { RequestFailureReason, RequestWaitReason } from '../../api/reasons.ts';
import type { RecreateRequest, RequestStatus } from '../../api/request.ts';
import type { ResizeProblem } from '../../domain/resize.ts';
import type { ContainerRecord } from '../../domain/stage.ts';
import type { Instant } from '../../kube/clock.ts';
import type { PodView } from '../../kube/resources.ts';
import type { ConfigInput } from '../config/files.ts';
import { Timers, type Stopwatches } from '../timers.ts';

export interface Wait extends Cause<RequestWaitReason> {
  /** Set if something else bounds the wait, so that it does not count as a stall: the requests ahead, or a rollout. */
  isBounded?: boolean;
}

export type Failure = Cause<RequestFailureReason>;

/** All that the planner knows. */
export interface PlanInput {
  request: RecreateRequest;
  /** The Pod with the request's UID. A cached one may be older even than the one that admission saw. */
  pod: PodView | undefined;
  /** Whether `pod` was read from the API server just now. */
  isPodLive: boolean;
  /** Why a pending request may not begin: a request ahead of it, its rollout, or a budget. Later, why it may not make its first stop. */
  blocker?: Wait;
  /** The requests ahead of this one that are restarting the Pod. It may run beside them only to take a stop over. */
  runningAhead: readonly RecreateRequest[];
  /** The forced requests that are queued behind this one. */
  forcedBehind: readonly RecreateRequest[];
  /** The containers' ConfigMaps and Secrets. They are read only for a plan that has asked for them. */
  config?: ConfigInput;
  /** The resizes that the Pod's requests ask for, and that cannot be made. */
  resizeProblems?: readonly ResizeProblem[];
  hasDaemon: boolean;
  /** Whether the Pod can be taken out of service, by its gate or by a hold. */
  canDrain: boolean;
  isUninstalling: boolean;
  stallSeconds: number;
  now: Instant;
  stopwatches: Stopwatches;
}

/** What the stages of an active request work with. `status` includes what earlier stages of this plan have done. */
export interface StageInput extends PlanInput {
  pod: PodView;
  status: RequestStatus;
  timers: Timers;
  /** The time of this plan, as it is stored. */
  time: string;
}

/** How a stage leaves the request. Without a `wait`, the status is in a later stage, which runs next. */
export interface Step {
  status: RequestStatus;
  wait?: Wait;
  /** Whether to prompt the kubelet to look at the Pod. */
  nudge?: boolean;
  /** Whether the stage cannot decide without `config`. */
  needsSources?: boolean;
}

/** How a stage leaves one container. */
export type ContainerStep = ContainerRecord & Pick<Step, 'nudge'>;

/** Most steps end within this time. Progress is written only after it, to save status updates. */
export const QUIET_SECONDS = 3;

/** How long the daemon has to claim an order, and to report once the grace period is over. */
export const DAEMON_TIMEOUT_SECONDS = 60;

/** What was down may have been the API server, so a new leader first gives the daemon this long to reconnect. */
export const RECONNECT_SECONDS = 15;
