// A rollout's whole course. A rollout stops nothing itself: it creates one request for each Pod, and counts the results.
//
// A run starts in runs.ts, which stores its Pods in order (pod-list.ts). From then on each plan takes three steps:
//   1. tally.ts counts the Pods whose request has ended, and removes them from `status.inHand`, the list of active Pods.
//      It also fails the Pods in which watch.ts has seen a crash since their restart.
//   2. `advance` below ends the run if it is done, has failed, is superseded or is out of time.
//   3. propose.ts gives the next Pods a request, as far as the ledger, pace.ts and last.ts allow.
// reconciler.ts then makes the reads and the requests that the plan asks for, through snapshot.ts, and writes the status.
//
// A reload takes the same course as a restart. It differs mainly in its request (`requestSpecFor` in src/domain/rollout.ts)
// and in its pace (pace.ts). A run that replaces Pods takes another course, in replacement.ts.
import { succeededConditionOf } from '../../domain/condition.ts';
import { isCompleted } from '../../domain/request.ts';
import { hasNewTrigger, isResumed } from '../../domain/rollout.ts';
import { isSameJson } from '../../kube/object.ts';
import { count } from '../../kube/text.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import type { Blocker } from '../disruption/group.ts';
import { Timers } from '../timers.ts';
import type { Child } from './child.ts';
import type { RolloutInput } from './input.ts';
import { isBeingWatched, pauseOf, waitForRoom } from './pace.ts';
import type { PodList } from './pod-list.ts';
import { proposePods, type Proposal } from './propose.ts';
import {
  ended,
  hasTooManyFailures,
  podsFailure,
  refreshed,
  running,
  type RolloutFailure,
  type RolloutWait,
  type RunStatus,
} from './status.ts';
import { turnedUnready } from './symptom.ts';
import { tallyPods, type Tally } from './tally.ts';

export interface RolloutPlan {
  /** Holds only if the next two are empty. Otherwise read those Pods live, or else create those requests, and plan again. */
  status: RunStatus;
  toRead?: PodList;
  toCreate?: Child[];
  /** What the ledger said against the next Pod. Plan again when its group changes. */
  blocker?: Blocker;
  isExpired: boolean;
  recheckInMs: number | undefined;
}

type RunStep = Pick<RolloutPlan, 'status' | 'toRead' | 'toCreate' | 'blocker'>;

/** Decides the next step of a rollout whose run has started. */
export function planRollout(input: RolloutInput): RolloutPlan {
  const { rollout, now } = input;
  const timers = new Timers(now);
  const stored = { ...(rollout.status as RunStatus), resumed: isResumed(rollout) || undefined };
  const tally = tallyPods(input, stored, timers);
  const { status: tallied, toRead } = tally;
  if (toRead.length > 0) return { status: stored, toRead, isExpired: false, recheckInMs: undefined };
  if (!isCompleted(rollout))
    return { ...advance(input, tally, timers), isExpired: false, recheckInMs: timers.recheckInMs };

  const ttl = rollout.spec.ttlSecondsAfterFinished;
  const hasNothingLeft = tallied.inHand.length === 0 && !hasNewTrigger(rollout);
  const isExpired = hasNothingLeft && ttl !== undefined && timers.isPast(tallied.completionTime ?? '', ttl);
  return { status: refreshed(rollout, tallied, now.wallMs), isExpired, recheckInMs: timers.recheckInMs };
}

function advance(input: RolloutInput, tally: Tally, timers: Timers): RunStep {
  const { status: tallied, unreadyPod, newerChange } = tally;
  const { rollout, run, now } = input;
  const end = (status: RunStatus, failure: RolloutFailure | undefined): RunStep => ({
    status: ended(rollout, status, failure, now.wallMs),
  });
  const isDone = (status: RunStatus): boolean =>
    hasTooManyFailures(rollout, status) ||
    (status.cursor >= status.total && !status.deferred && status.inHand.length === 0 && !(unreadyPod && !newerChange));

  if (isDone(tallied)) return end(tallied, podsFailure(tallied));
  // A request that still waits for room has stopped nothing, and is withdrawn when the run ends.
  const isIdle = (status: RunStatus): boolean =>
    status.inHand.every((entry) => waitForRoom(input.request(entry.request)));
  const superseder = hasNewTrigger(rollout) ? 'a new trigger' : newerChange === 'Supersedes' && 'a newer change';
  // Reloads that have yet to be sent would all read the newer content, which no Pod has tried. So they are withdrawn.
  if (superseder && (isIdle(tallied) || (tallied.reloads && newerChange)))
    return end(tallied, supersession(tallied, superseder));
  if (input.isUninstalling) return end(tallied, { reason: 'Uninstalled', message: 'crr-operator was uninstalled' });
  if (!run)
    return end(tallied, {
      reason: 'RosterLost',
      message: "the run's list of Pods was deleted; change trigger to run again",
    });

  const proposesNothing = rollout.spec.paused || superseder;
  const proposal: Proposal = proposesNothing
    ? { status: tallied, toCreate: [], toRead: [] }
    : proposePods(input, run, tallied, timers);
  const { toCreate, toRead, blocker } = proposal;
  if (toRead.length > 0) return { status: tallied, toRead };
  let { status } = proposal;
  if (!proposesNothing && toCreate.length === 0 && isDone(status)) return end(status, podsFailure(status));

  const wait = runWaitOf(input, status, proposal.wait ?? watchWaitOf(unreadyPod, status));
  const isPaused = wait.reason === 'Paused';
  const hasPauseEnded = succeededConditionOf(rollout)?.reason === 'Paused' && !isPaused;
  // After an edit that shortens the interval, the time that was spent in the longer one must not count as a stall.
  const isEdited = !proposesNothing && status.observedGeneration !== rollout.metadata.generation;
  if (hasPauseEnded || isEdited || status.cursor !== tallied.cursor || !isSameJson(status.deferred, tallied.deferred))
    status = { ...status, lastProgressTime: preciseTimestamp(now.wallMs) };

  const { activeDeadlineSeconds } = rollout.spec;
  if (activeDeadlineSeconds !== undefined && timers.isPast(status.startTime, activeDeadlineSeconds)) {
    return end(tallied, {
      reason: 'DeadlineExceeded',
      message: `not done after ${activeDeadlineSeconds} s: ${succeededConditionOf(rollout)?.message}`,
    });
  }
  const stallSeconds = input.stallSeconds + Math.max(run.minReadySeconds, rollout.spec.intervalSeconds ?? 0);
  if (!proposesNothing && !isPaused && isIdle(status) && timers.isPast(status.lastProgressTime, stallSeconds)) {
    return end(status, {
      reason: 'DeadlineExceeded',
      message: `no Pod could be started for ${stallSeconds} s: ${wait.message}`,
    });
  }
  return { status: running(rollout, status, wait, now.wallMs), toCreate, blocker };
}

function runWaitOf(
  { rollout, request }: RolloutInput,
  status: RunStatus,
  obstacle: RolloutWait | undefined,
): RolloutWait {
  const pause = pauseOf(rollout, status);
  if (pause) return pause;
  if (hasNewTrigger(rollout)) {
    return {
      reason: 'Progressing',
      message: 'the trigger has changed; the next run starts when the Pods that are being restarted are done',
    };
  }
  const waits = status.inHand.map((entry) => waitForRoom(request(entry.request)));
  if (waits[0] && waits.every(Boolean)) return waits[0];
  if (obstacle && status.inHand.length === 0) return obstacle;
  const [canary] = status.inHand;
  if (canary && status.inHand.every((entry) => isBeingWatched(entry, request(entry.request))))
    return { reason: 'WaitingForCanary', message: `watching Pod ${canary.pod} for ${canary.canarySeconds} s` };
  const done = status.succeeded + status.failed + status.skipped;
  return {
    reason: 'Progressing',
    message: `${done} of ${status.total} Pods done${obstacle ? `; ${obstacle.message}` : ''}`,
  };
}

function watchWaitOf(unreadyPod: string | undefined, { reloads }: RunStatus): RolloutWait | undefined {
  return unreadyPod ? { reason: 'WaitingForAvailability', message: turnedUnready(unreadyPod, reloads) } : undefined;
}

/** The next run replaces this one's status, so its event must tell how far it came. */
function supersession(status: RunStatus, superseder: string): RolloutFailure {
  const failures = podsFailure(status);
  const message = `${superseder} ended run ${status.run} after ${status.succeeded} of ${count(status.total, 'Pod')}`;
  return { reason: 'Superseded', message: failures ? `${message}; ${failures.message}` : message };
}
