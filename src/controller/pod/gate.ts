import { READINESS_GATE } from '../../api/names.ts';
import type { ContainerState, RecreateRequest } from '../../api/request.ts';
import { hasGate, holdersOf, isHeldBy, OUR_AGENT } from '../../domain/gate.ts';
import { containerStatusOf, isFinished, podConditionOf, showsRunning } from '../../domain/pod.ts';
import { hasDrainFinalizer, hasStopUnderWay, isCompletedOrDeleted } from '../../domain/request.ts';
import { containerRecordsOf, isInStage, wantsGateClosed, type ContainerRecord } from '../../domain/stage.ts';
import { isSameJson, keyOf } from '../../kube/object.ts';
import type { PodView, PodCondition } from '../../kube/resources.ts';
import { timestamp } from '../../kube/time.ts';
import type { Timers } from '../timers.ts';

/** The kubelet sees an exit within a second or two, unless it is blocked or down. */
const EXIT_TIMEOUT_SECONDS = 10;

/**
 * The gate condition that the Pod should get, or undefined if it is right as it is. Only a request whose finalizer is
 * saved holds the gate, so there is always something left that will open it.
 */
export function planGate(pod: PodView, requests: readonly RecreateRequest[], timers: Timers): PodCondition | undefined {
  if (!hasGate(pod) || isFinished(pod)) return undefined;
  const current = podConditionOf(pod, READINESS_GATE);
  const holders = holdersOf(pod);
  const wanted = requests
    .filter((request) => hasDrainFinalizer(request) && (wantsGateClosed(request) || awaitsExit(request, pod, timers)))
    // Such a request keeps its finalizer, because it may close the gate again, as when one of its containers fails.
    .filter((request) => !leavesItToReadiness(request, pod))
    .map(({ metadata }) => ({ userAgent: OUR_AGENT, key: keyOf(metadata) }));
  const next = [...holders.filter(({ userAgent }) => userAgent !== OUR_AGENT), ...wanted];
  const status = next.length > 0 ? 'False' : 'True';

  const ours = holders.filter(({ userAgent }) => userAgent === OUR_AGENT);
  const isOnlyHeldByOthers = ours.length + wanted.length === 0 && next.length > 0;
  if (isOnlyHeldByOthers || (isSameJson(ours, wanted) && current?.status === status)) return undefined;
  const lastTransitionTime = current?.status === status ? current.lastTransitionTime : timestamp(timers.now.wallMs);
  return { type: READINESS_GATE, status, message: JSON.stringify(next), lastTransitionTime };
}

/**
 * With serveWhileSettling the gate opens once the Pod shows every stop. From then on the containers' own readiness keeps
 * the Pod out of service. If the gate opened only when they are ready, the kubelet would take up to 2 s more to notice.
 */
function leavesItToReadiness(request: RecreateRequest, pod: PodView): boolean {
  if (!request.spec.strategy?.serveWhileSettling || isCompletedOrDeleted(request) || hasStopUnderWay(request))
    return false;
  return containerRecordsOf(request).every(
    (container) =>
      isInStage(container, 'Settling', 'Succeeded') ||
      (isInStage(container, 'Reported', 'Replacing') && showsStop(pod, container)),
  );
}

/** A Pod that still shows an earlier instance could yet show the stopped one as ready. */
function showsStop(pod: PodView, { spec, report }: ContainerRecord): boolean {
  const status = containerStatusOf(pod, spec.name);
  if (!status || report?.phase !== 'Stopped') return false;
  return status.containerID === report.containerID
    ? !status.state?.running
    : status.restartCount > (report.restartCount ?? Infinity);
}

/** Opening the gate while the Pod still shows a stopped instance as running would put it back in service without it. */
function awaitsExit({ metadata, status }: RecreateRequest, pod: PodView, timers: Timers): boolean {
  const isUnseen = ({ name, previousContainerID, stopTime }: ContainerState): boolean =>
    stopTime !== undefined &&
    showsRunning(pod, name, previousContainerID) &&
    !timers.isPast(stopTime, EXIT_TIMEOUT_SECONDS);
  return isHeldBy(pod, keyOf(metadata)) && (status?.containerRecreateStates?.some(isUnseen) ?? false);
}
