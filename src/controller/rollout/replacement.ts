// The course of a run that replaces Pods. After the checks it changes one annotation of the workload's Pod template, once,
// and then only watches: the workload's own controller does the rest, at its own pace.
import { ANNOTATION } from '../../api/names.ts';
import type { Rollout } from '../../api/rollout.ts';
import { isLive, isReady, lastRestartOf, podConditionOf } from '../../domain/pod.ts';
import { isCheckOnly } from '../../domain/reload.ts';
import { replacedAtOf } from '../../domain/replace.ts';
import { hasNewTrigger } from '../../domain/rollout.ts';
import { CLOCK_ERROR_MS, type Instant } from '../../kube/clock.ts';
import { isRefusal } from '../../kube/errors.ts';
import { isSameOwner, revisionOf, workloadOf } from '../../kube/owners.ts';
import type { ContainerStatus, PodSummary, PodView } from '../../kube/resources.ts';
import { count, messageOf } from '../../kube/text.ts';
import { msOf, preciseTimestamp } from '../../kube/time.ts';
import { wantedPodsOf, workloadKindOf, workloadResource, type Workload } from '../../kube/workloads.ts';
import type { Template } from '../automation/input.ts';
import { readTemplateOf } from '../automation/revisions.ts';
import { podKey } from '../cache/pod-key.ts';
import { isPodView, viewOf } from '../cache/pods.ts';
import type { ControllerContext } from '../context.ts';
import { exitCodeOf } from '../request/container/instance.ts';
import { CANNOT_START } from '../request/container/replacing.ts';
import { specForPodOf, type SpecForPod } from '../staleness/due-containers.ts';
import { Timers } from '../timers.ts';
import type { Child } from './child.ts';
import { checkRequestOf, runCheck, type CheckOutcome } from './replacement-check.ts';
import {
  ended,
  podsFailure,
  running,
  withFailure,
  type RolloutFailure,
  type RolloutWait,
  type RunStatus,
} from './status.ts';

export interface ReplacementInput {
  rollout: Rollout;
  workload: Workload | undefined;
  template: Template;
  /** The workload's live Pods, and views of those that have its present template. */
  pods: readonly PodSummary[];
  views: readonly PodView[];
  specFor: SpecForPod;
  /** A Pod that a request or another run has in hand. */
  busyPod: string | undefined;
  /** How the request stands that the last plan gave as `toCheck`. */
  check?: CheckOutcome;
  isUninstalling: boolean;
  stallSeconds: number;
  now: Instant;
}

/** How long a container may fail to start, or an unready Pod hold a StatefulSet up. Also the default for the watch. */
const PATIENCE_SECONDS = 60;
/** Each poll reads this many of the Pods that are too large for the cache. */
const MAX_LARGE_PODS = 3;

/**
 * With `toCheck`, plan again with that request's outcome. With `shouldPatch`, write the run's start time to the template,
 * and then store it in the status as `replacedAt`.
 */
export function planReplacement(input: ReplacementInput): {
  status: RunStatus;
  toCheck?: Child;
  shouldPatch?: boolean;
} {
  const { rollout, workload, template, pods, views, specFor, busyPod, check, now } = input;
  const { cause, paused, canarySeconds = PATIENCE_SECONDS, activeDeadlineSeconds = Infinity } = rollout.spec;
  const timers = new Timers(now);
  let status = rollout.status as RunStatus;
  const end = (failure?: RolloutFailure) => ({ status: ended(rollout, status, failure, now.wallMs) });
  const wait = (reason: RolloutWait['reason'], message: string) => ({
    status: running(rollout, status, { reason, message }, now.wallMs),
  });
  const stallSeconds = workload?.spec?.progressDeadlineSeconds ?? input.stallSeconds;
  const waitInTime = (reason: RolloutWait['reason'], message: string, pod?: PodSummary) => {
    if (
      !timers.isPast(status.lastProgressTime, stallSeconds) &&
      !timers.isPast(status.startTime, activeDeadlineSeconds)
    )
      return wait(reason, message);
    const failure = { reason: 'DeadlineExceeded', message: `not done in time: ${message}` } as const;
    if (pod) status = withFailure(status, { pod: pod.metadata.name, ...failure });
    return end(failure);
  };

  if (input.isUninstalling) return end({ reason: 'Uninstalled', message: 'crr-operator was uninstalled' });
  if (!workload) return end({ reason: 'InvalidTarget', message: 'the workload does not exist' });
  const superseder = hasNewTrigger(rollout) ? 'the trigger has changed' : template.replacing?.obstacle;
  if (superseder) return end({ reason: 'Superseded', message: superseder });
  if (!template.revision) return waitInTime('Progressing', "the workload's controller has yet to see its template");

  const replacedAt = replacedAtOf(workload) ?? '';
  const { fresh = [], old = [] } = Object.groupBy(pods, (pod) =>
    revisionOf(pod) === template.revision ? 'fresh' : 'old',
  );
  if (status.replacedAt === undefined && replacedAt !== status.startTime) {
    if (paused) return wait('Paused', 'paused before the Pod template was changed');
    // Pods of an earlier template are on their way out already, as after another automation's run for this change.
    const isAskedFor = cause?.type === 'Manual' || status.run !== 1;
    if (isAskedFor || views.some((pod) => specFor(pod).containers.length > 0)) {
      if (busyPod) return waitInTime('WaitingForAvailability', `Pod ${busyPod} is being restarted in place`);
      const toCheck = checkRequestOf(rollout, views, specFor);
      if (toCheck && !check) return { status, toCheck };
      if (check === 'Running') return waitInTime('Progressing', `running the check in Pod ${toCheck?.spec.podName}`);
      if (typeof check === 'object') {
        status = withFailure({ ...status, total: wantedPodsOf(workload) }, check);
        return end(podsFailure(status));
      }
      // Any later leader must be able to tell by a new Pod's creation time, in whole seconds, that it has read the change.
      if (cause?.changeTime && !timers.isPast(cause.changeTime, CLOCK_ERROR_MS / 1000 + 1.5))
        return wait('Progressing', 'about to change the Pod template');
      status = { ...status, total: wantedPodsOf(workload), lastProgressTime: preciseTimestamp(now.wallMs) };
      return { ...wait('Progressing', 'changed the Pod template'), shouldPatch: true };
    }
    if (old.length === 0) return end();
  }
  const isUndone = fresh.some(({ metadata }) => msOf(metadata.creationTimestamp) < msOf(status.startTime) - 2000);
  if (isUndone && replacedAt !== (status.replacedAt ?? replacedAt))
    return end({ reason: 'Undone', message: 'the Pod template was taken back' });

  const ready = fresh.filter(isReady);
  const total = wantedPodsOf(workload);
  const wasDone = status.succeeded > 0 && status.succeeded >= total;
  if (ready.length > status.succeeded)
    status = { ...status, succeeded: ready.length, lastProgressTime: preciseTimestamp(now.wallMs) };
  status = { ...status, total, succeeded: Math.min(status.succeeded, total), replacedAt };
  const isDone = old.length === 0 && ready.length >= total;

  // The change may be the fix. The patience grows, so that a source which keeps changing lets some run finish.
  const isStaleAgain = views.some((pod) => specFor(pod).changedAgain?.length);
  if (isStaleAgain && isDone) return end();
  if (isStaleAgain && timers.isPast(status.startTime, 15 * (4 ** (cause?.supersededRuns ?? 0) - 1)))
    return end({ reason: 'Superseded', message: 'a newer change came while the Pods were being replaced' });

  for (const pod of views) {
    // What a request has stopped has not crashed.
    const sinceMs = wasDone && !busyPod && !lastRestartOf(pod).time ? msOf(status.lastProgressTime) : Infinity;
    const statuses = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
    const isLate = timers.isPast(pod.metadata.creationTimestamp, PATIENCE_SECONDS);
    const message = statuses.map((one) => faultOf(one, sinceMs, isLate)).find(Boolean);
    if (message) status = withFailure(status, { pod: pod.metadata.name, reason: 'ReplacementFailed', message });
  }
  const blocking = template.replacing?.isOrdered && old.find((pod) => !isReady(pod));
  if (blocking && timers.isPast(status.lastProgressTime, PATIENCE_SECONDS)) {
    const message = 'it is not ready, and the StatefulSet replaces no Pod until it is';
    status = withFailure(status, { pod: blocking.metadata.name, reason: 'NotRestarted', message });
  }
  if (status.failed > 0) return end(podsFailure(status));

  if (!isDone) {
    const unready = fresh.find((pod) => !isReady(pod));
    const note = unready ? `; Pod ${unready.metadata.name} is not ready` : '';
    return waitInTime('Progressing', `${ready.length} of ${count(total, 'Pod')} replaced${note}`, unready);
  }
  const readyTimes = ready.map((pod) => podConditionOf(pod, 'Ready')?.lastTransitionTime ?? status.startTime);
  const isProven = timers.isPast(readyTimes.sort()[0] ?? status.startTime, total > 0 ? canarySeconds : 0);
  return isProven ? end() : wait('WaitingForCanary', `watching the new Pods for ${canarySeconds} s`);
}

/** A program may exit once while it waits for its sidecar. After `sinceMs`, when all Pods were ready, any exit counts. */
function faultOf(status: ContainerStatus, sinceMs: number, isLate: boolean): string | undefined {
  const { name, restartCount, ready, state, lastState } = status;
  // An init container has done its work.
  if (state?.terminated?.exitCode === 0 && ready) return undefined;
  const { exitCode, finishedAt } = state?.terminated ?? lastState?.terminated ?? {};
  const exits = restartCount + Number(exitCodeOf(status) !== undefined);
  if ((exits >= 2 && !ready) || msOf(finishedAt) > sinceMs)
    return `container ${name} exited ${count(exits, 'time')}, last with exit code ${exitCode}`;
  const { reason = '', message = '' } = state?.waiting ?? {};
  return isLate && CANNOT_START.test(reason) ? `container ${name} cannot start: ${message}` : undefined;
}

/** Takes one step, and returns the status to store. We do not watch workloads, so the caller polls. */
export async function advanceReplacement(context: ControllerContext, rollout: Rollout): Promise<RunStatus> {
  const { client, caches, clock, isUninstalling, stallSeconds } = context;
  const { namespace = '' } = rollout.metadata;
  const { targetRef } = rollout.spec;
  const [resource, name] = [workloadResource(workloadKindOf(targetRef) ?? 'Deployment'), targetRef?.name ?? ''];
  const workload = await client.get(resource, { namespace, name });
  const template = await readTemplateOf(client, resource.kind, workload);
  const pods = caches
    .podsIn(namespace)
    .filter((pod) => isLive(pod) && isSameOwner(workloadOf(pod), { ...resource, name }));
  const fresh = pods.filter((pod) => revisionOf(pod) === template.revision);
  const large = fresh.filter((pod) => !isPodView(pod)).sort((a, b) => Number(isReady(a)) - Number(isReady(b)));
  const read = await Promise.all(large.slice(0, MAX_LARGE_PODS).map(({ metadata }) => viewOf(context, metadata)));
  const views = [...fresh.filter(isPodView), ...read.filter((view) => view !== undefined)];
  const inHand = new Set(
    caches.rollouts.values().flatMap(({ status }) => status?.inHand?.map((one) => one.podUID) ?? []),
  );
  const busy = pods.find(
    ({ metadata }) =>
      inHand.has(metadata.uid) || caches.requestsOfPod(podKey(metadata)).some(({ spec }) => !isCheckOnly(spec)),
  );
  const specFor = await specForPodOf(context, rollout);
  const facts = { rollout, workload, template, pods, views, specFor, isUninstalling, stallSeconds };
  const plan = (check?: CheckOutcome) =>
    planReplacement({ ...facts, busyPod: busy?.metadata.name, check, now: clock.now() });
  const first = plan();
  const { status, shouldPatch } = first.toCheck ? plan(await runCheck(client, first.toCheck)) : first;
  if (!shouldPatch) return status;
  try {
    const spec = { template: { metadata: { annotations: { [ANNOTATION.replacedAt]: status.startTime } } } };
    const metadata = { resourceVersion: workload?.metadata.resourceVersion };
    await client.patch(resource, { namespace, name }, { metadata, spec });
    return { ...status, replacedAt: status.startTime };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return ended(rollout, status, { reason: 'Refused', message: messageOf(error) }, clock.now().wallMs);
  }
}
