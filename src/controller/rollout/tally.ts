import type { Cause } from '../../api/condition.ts';
import type { ActivePod } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { isCompleted, hasReleasedPod } from '../../domain/request.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { Timers } from '../timers.ts';
import { BUSY_POLL_MS, LOOK_AHEAD, type RolloutInput, type RunInput } from './input.ts';
import { newerChangeOf, type NewerChange } from './newer-change.ts';
import type { PodList } from './pod-list.ts';
import { isInRanges, withValue } from './ranges.ts';
import { hasTooManyFailures, withFailure, type RunStatus } from './status.ts';
import { UNREADY_SECONDS } from './symptom.ts';

export interface Tally {
  status: RunStatus;
  /** Pods whose outcome the cache suggests, and a live read must confirm. */
  toRead: PodList[number][];
  /** A restarted Pod that is unready, and has not yet failed by that. */
  unreadyPod?: string;
  newerChange?: NewerChange;
}

/** Counts the restarted Pods that have failed since, and then those whose restart is over. */
export function tallyPods(input: RolloutInput, stored: RunStatus, timers: Timers): Tally {
  const { run } = input;
  const tally = run ? tallySuspects(input, run, stored, timers) : { status: stored, toRead: [] };
  const first = run?.watch.first;
  tally.newerChange = first && newerChangeOf(input, tally.status, first);
  if (first && tally.newerChange && !input.isPodLive(first[1])) tally.toRead.push(first);

  for (const entry of tally.status.inHand) {
    const request = input.request(entry.request);
    const verdict = request && succeededConditionOf(request);
    // A failure counts at once, to spare the other Pods. A success waits for the gate to be open.
    if (request && !(verdict?.status === 'False' || hasReleasedPod(request))) continue;
    const completionTime = request?.status?.completionTime;
    const isCanary = verdict?.status === 'True' && !tally.newerChange && isWatchedCanary(input, entry);
    if (isCanary && !hasPassed(input, entry, completionTime ?? '', timers)) continue;
    if (isCanary && !input.isPodLive(entry.podUID)) tally.toRead.push([entry.pod, entry.podUID]);

    const status = withoutPod(input, tally.status, entry.pod);
    if (verdict?.status === 'True') {
      const canaryPassed = status.canaryPassed ?? (isCanary || undefined);
      tally.status = { ...status, succeeded: status.succeeded + 1, lastRestartTime: completionTime, canaryPassed };
    } else tally.status = withoutSuccess(input, status, entry, verdict);
  }
  return tally;
}

function tallySuspects(input: RolloutInput, run: RunInput, stored: RunStatus, timers: Timers): Tally {
  const tally: Tally = { status: stored, toRead: [] };
  for (const [name, { podUID, request, symptom, sinceMs }] of run.watch.suspects.entries().take(LOOK_AHEAD)) {
    const { status } = tally;
    if (hasTooManyFailures(input.rollout, status)) break;
    if (isInRanges(status.unwatched, run.indexOf(name) ?? -1) || !input.pod(name, podUID)) continue;
    const leftMs = symptom?.reason === 'PodNotRecovered' ? sinceMs + UNREADY_SECONDS * 1000 - input.now.monotonicMs : 0;
    if (leftMs <= 0 && !input.isPodLive(podUID)) tally.toRead.push([name, podUID]);
    if (leftMs > 0) timers.recheckIn(leftMs);
    if (leftMs > 0 || !symptom) tally.unreadyPod ??= name;
    else {
      const isCounted = !status.inHand.some(({ pod }) => pod === name);
      const rest = isCounted ? { ...status, succeeded: status.succeeded - 1 } : withoutPod(input, status, name);
      tally.status = unwatched(input, withFailure(rest, { pod: name, request, ...symptom }), name);
    }
  }
  return tally;
}

/** A canary that is deleted shows nothing, so the next Pod becomes one. */
function isWatchedCanary(input: RolloutInput, { pod: name, podUID, canarySeconds }: ActivePod): boolean {
  const pod = canarySeconds && input.run ? input.pod(name, podUID) : undefined;
  return pod !== undefined && !pod.metadata.deletionTimestamp;
}

function hasPassed(input: RolloutInput, entry: ActivePod, completionTime: string, timers: Timers): boolean {
  const pod = input.pod(entry.pod, entry.podUID);
  if (!timers.isPast(completionTime, entry.canarySeconds ?? 0) || input.run?.watch.suspects.has(entry.pod))
    return false;
  if (!pod || !input.run?.isBusy(pod)) return true;
  // Another request has taken the Pod down since, so it cannot show how it is.
  timers.recheckIn(BUSY_POLL_MS);
  return false;
}

function withoutPod({ now }: RolloutInput, status: RunStatus, name: string): RunStatus {
  const time = preciseTimestamp(now.wallMs);
  const inHand = status.inHand.filter(({ pod }) => pod !== name);
  return { ...status, inHand, lastProgressTime: time, lastPodDoneTime: time };
}

/** The request may have succeeded before it was deleted, and its Pod must not count twice. */
function withoutSuccess(
  input: RolloutInput,
  stored: RunStatus,
  entry: ActivePod,
  verdict: Cause | undefined,
): RunStatus {
  const status = input.run?.watch.has(entry.pod) ? unwatched(input, stored, entry.pod) : stored;
  const pod = input.pod(entry.pod, entry.podUID);
  if (!pod || pod.metadata.deletionTimestamp || verdict?.reason === 'PodGone')
    return { ...status, skipped: status.skipped + 1 };
  // The reconciler deletes the unbegun requests of a run that has ended, which is no failure of their Pods.
  if (!verdict && isCompleted(input.rollout)) return status;
  const { reason, message } = verdict ?? {
    reason: 'RequestDeleted',
    message: 'its request was deleted before it had a verdict',
  };
  const states = input.request(entry.request)?.status?.containerRecreateStates;
  const container = states?.find(({ phase }) => phase === 'Failed')?.name;
  return withFailure(status, { pod: entry.pod, request: entry.request, container, reason, message });
}

function unwatched({ run }: RolloutInput, status: RunStatus, name: string): RunStatus {
  return { ...status, unwatched: withValue(status.unwatched, run?.indexOf(name) ?? -1) };
}
