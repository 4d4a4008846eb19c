import type { ContainerState, RecreateRequest } from '../../api/request.ts';
import { isHeldBy, OUR_AGENT, type Holder } from '../../domain/gate.ts';
import { containerStatusOf, isFinished, showsRunning } from '../../domain/pod.ts';
import { hasDrainFinalizer, hasStopUnderWay, isCompletedOrDeleted } from '../../domain/request.ts';
import { containerRecordsOf, isInStage, wantsPodDrained, type ContainerRecord } from '../../domain/stage.ts';
import { keyOf } from '../../kube/object.ts';
import type { PodView } from '../../kube/resources.ts';
import { hasUnreportedBreak } from '../request/draining.ts';
import type { Timers } from '../timers.ts';

/** The kubelet sees an exit within a second or two, unless it is blocked or down. */
const EXIT_TIMEOUT_SECONDS = 10;

/**
 * The requests that want the Pod out of service now. gate.ts and hold.ts are the two ways to keep it out for them. Only a
 * request whose finalizer is saved counts, so there is always something left that will let the Pod back.
 */
export function drainersOf(pod: PodView, requests: readonly RecreateRequest[], timers: Timers): Holder[] {
  if (isFinished(pod)) return [];
  return (
    requests
      .filter((request) => hasDrainFinalizer(request) && (wantsPodDrained(request) || awaitsExit(request, pod, timers)))
      // Such a request keeps its finalizer, because it may drain the Pod again, as when one of its containers fails.
      .filter((request) => !leavesItToReadiness(request, pod) || hasUnreportedBreak(request, pod))
      .map(({ metadata }) => ({ userAgent: OUR_AGENT, key: keyOf(metadata) }))
  );
}

/**
 * With serveWhileSettling the drain ends once the Pod shows every stop. From then on the containers' own readiness keeps
 * the Pod out of service. If a gate opened only when they are ready, the kubelet would take up to 2 s more to notice.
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

/** Ending the drain while the Pod still shows a stopped instance as running would put it back in service without it. */
function awaitsExit({ metadata, status }: RecreateRequest, pod: PodView, timers: Timers): boolean {
  const isUnseen = ({ name, previousContainerID, stopTime }: ContainerState): boolean =>
    stopTime !== undefined &&
    showsRunning(pod, name, previousContainerID) &&
    !timers.isPast(stopTime, EXIT_TIMEOUT_SECONDS);
  return isHeldBy(pod, keyOf(metadata)) && (status?.containerRecreateStates?.some(isUnseen) ?? false);
}
