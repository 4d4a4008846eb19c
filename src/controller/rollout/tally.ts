import type { Cause, Condition } from '../../api/condition.ts';
import type { ActivePod } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { isCompleted, hasReleasedPod } from '../../domain/request.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { Timers } from '../timers.ts';
import { judgeCanary, type CanaryState } from './canary.ts';
import { BUSY_POLL_MS, type RolloutInput } from './input.ts';
import { factsOf } from './pod-facts.ts';
import type { PodList } from './pod-list.ts';
import { withFailure, type RunStatus } from './status.ts';

export interface Tally {
  status: RunStatus;
  /** Canaries whose outcome the cache suggests, and a live read must confirm. */
  toRead: PodList;
}

/** Counts the Pods whose restart is over, and takes them off the list of active ones. */
export function tallyPods(input: RolloutInput, stored: RunStatus, timers: Timers): Tally {
  const toRead: PodList[number][] = [];
  let status = stored;
  for (const entry of stored.inHand) {
    const request = input.request(entry.request);
    const verdict = request && succeededConditionOf(request);
    // A failure counts at once, to spare the other Pods. A success waits for the gate to be open.
    if (request && !(verdict?.status === 'False' || hasReleasedPod(request))) continue;
    const canary = verdict?.status === 'True' ? canaryOf(input, entry, timers) : undefined;
    if (canary === 'watching') continue;
    if (canary && !input.isPodLive(entry.podUID)) toRead.push([entry.pod, entry.podUID]);

    const inHand = status.inHand.filter((other) => other !== entry);
    const time = preciseTimestamp(input.now.wallMs);
    status = { ...status, inHand, lastProgressTime: time, lastPodDoneTime: time };
    if (canary === 'failed') status = withPodFailure(status, entry, canaryFailure(input, entry));
    else if (canary) status = { ...status, succeeded: status.succeeded + 1, canaryPassed: true };
    else status = withOutcome(input, status, entry, verdict);
  }
  return { status, toRead };
}

function canaryOf(
  input: RolloutInput,
  { pod: name, podUID, request, canarySeconds }: ActivePod,
  timers: Timers,
): CanaryState | undefined {
  const pod = canarySeconds ? input.pod(name, podUID) : undefined;
  if (!canarySeconds || !input.run || !pod || pod.metadata.deletionTimestamp) return undefined;
  const completionTime = input.request(request)?.status?.completionTime ?? '';
  if (!input.run.isBusy(pod)) return judgeCanary(pod, completionTime, canarySeconds, timers);
  // Another request has taken the Pod down since, so its readiness says nothing about our restart.
  timers.recheckIn(BUSY_POLL_MS);
  return 'watching';
}

function canaryFailure(input: RolloutInput, entry: ActivePod): Cause {
  const pod = input.pod(entry.pod, entry.podUID);
  const unready = pod && factsOf(input.specFor, pod)?.unreadyContainers.join(', ');
  const message = `${unready ? `container ${unready}` : 'the Pod'} turned unready soon after the restart; a preStop hook may have harmed it`;
  return { reason: 'PodNotRecovered', message };
}

function withOutcome(
  input: RolloutInput,
  status: RunStatus,
  entry: ActivePod,
  verdict: Condition | undefined,
): RunStatus {
  if (verdict?.status === 'True') return { ...status, succeeded: status.succeeded + 1 };
  const pod = input.pod(entry.pod, entry.podUID);
  if (!pod || pod.metadata.deletionTimestamp || verdict?.reason === 'PodGone')
    return { ...status, skipped: status.skipped + 1 };
  // The reconciler deletes the unbegun requests of a run that has ended, which is no failure of their Pods.
  if (!verdict && isCompleted(input.rollout)) return status;
  return withPodFailure(
    status,
    entry,
    verdict ?? { reason: 'RequestDeleted', message: 'its request was deleted before it had a verdict' },
  );
}

function withPodFailure(status: RunStatus, { pod, request }: ActivePod, { reason, message }: Cause): RunStatus {
  return withFailure(status, { pod, request, reason, message });
}
