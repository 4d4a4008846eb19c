import type { RequestSummary } from '../../api/request.ts';
import type { Rollout } from '../../api/rollout.ts';
import type { Instant } from '../../kube/clock.ts';
import type { Blocker } from '../disruption/group.ts';
import type { SpecForPod } from '../staleness/due-containers.ts';
import type { RunPod } from './pod-facts.ts';
import type { PodList } from './pod-list.ts';
import type { Watch } from './watch.ts';

/** How the creation of a Pod's request went. */
export type Attempt = { outcome: 'created' } | { outcome: 'refused' | 'unanswered'; message: string };

/** What only a run that has not ended needs. */
export interface RunInput {
  podList: PodList;
  /** A wait of this length between Pods is no stall. */
  minReadySeconds: number;
  indexOf: (podName: string) => number | undefined;
  /** Holds at least the deferred indexes whose cached Pod does not match `last`. */
  otherIndexes: () => IteratorObject<number>;
  /** Holds at least the Pod list's indexes of the unavailable Pods that are still to do. */
  unavailableIndexes: Iterable<number>;
  /** Whether a request is restarting the Pod, or another rollout has proposed it. */
  isBusy: (pod: RunPod) => boolean;
  isBeingRestarted: (pod: RunPod) => boolean;
  /** Whether an urgent rollout that goes ahead of this one has the Pod still to do. */
  isOvertaken: (podName: string) => boolean;
  watch: Pick<Watch, 'suspects' | 'first' | 'has'>;
  /** Whether the Pod serves again while its request waits for minStartedSeconds. */
  isBackInService: (pod: RunPod) => boolean;
  /** The ledger's answer, given that the named Pods go down too. */
  blockerOf: (pod: RunPod, alsoDown: readonly string[]) => Blocker | undefined;
  /** Set while a failure may be about to end the run. Nothing else stands in the way of a reload. */
  doubt: () => Blocker | undefined;
  /** By Pod UID. */
  attempts: ReadonlyMap<string, Attempt>;
}

/** All that the planner knows. An object that `status.inHand` names is missing only if it is really gone. */
export interface RolloutInput {
  rollout: Rollout;
  specFor: SpecForPod;
  /** Undefined once the run has ended, or if its Pod list is lost. */
  run: RunInput | undefined;
  /** Asked for the Pods that are being restarted, and for at most LOOK_AHEAD Pods from the cursor and as many deferred ones. */
  pod: (name: string, uid: string) => RunPod | undefined;
  /** Whether the answer for this Pod is from the API server, not from the cache. */
  isPodLive: (uid: string) => boolean;
  request: (name: string) => RequestSummary | undefined;
  isUninstalling: boolean;
  stallSeconds: number;
  now: Instant;
}

/** Bounds the work of one plan. */
export const LOOK_AHEAD = 128;

/** The ledger does not tell when another rollout withdraws a proposal, so a busy Pod is polled. */
export const BUSY_POLL_MS = 1000;
