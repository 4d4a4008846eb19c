import type { RecreateRequest, RequestedContainer } from '../../api/request.ts';
import { isHeldBy } from '../../domain/gate.ts';
import { containerStatusOf, isReady } from '../../domain/pod.ts';
import { containerRecordsOf, isInStage, requestStageOf } from '../../domain/stage.ts';
import { keyOf } from '../../kube/object.ts';
import type { PodView } from '../../kube/resources.ts';
import type { PlanInput } from './input.ts';

/** Whether the cached Pod may be too old to plan this request by, so that it must be read live. */
export function needsLivePod({ request, pod }: Pick<PlanInput, 'request' | 'pod'>): boolean {
  const isBehind =
    !pod?.spec.nodeName ||
    !pod.status?.podIPs ||
    request.spec.containers.some((spec) => mayPredateAdmission(pod, spec));
  switch (requestStageOf(request).name) {
    case 'Pending':
    case 'CheckingConfig':
      return isBehind;
    case 'Draining':
      // A cached Pod from before the drain would make it start again.
      return isBehind || (request.status?.drainStartTime !== undefined && !showsDrain(pod, request));
    case 'Restarting':
      // Success after minStartedSeconds follows from hearing no news of the Pod, and a stalled watch brings none either.
      return isBehind || containerRecordsOf(request).some((container) => isInStage(container, 'Settling', 'Reloading'));
    case 'WaitingForNeighbours':
      return true;
    case 'FinishingStops':
      // A stop is given up if its Pod is gone.
      return !pod;
    case 'Ended':
      return false;
  }
}

function showsDrain(pod: PodView, { metadata }: RecreateRequest): boolean {
  return !isReady(pod) && isHeldBy(pod, keyOf(metadata));
}

function mayPredateAdmission(pod: PodView, { name, statusContext }: RequestedContainer): boolean {
  const status = containerStatusOf(pod, name);
  if (!statusContext?.containerID || status?.containerID === statusContext.containerID) return false;
  return (status?.restartCount ?? 0) <= statusContext.restartCount;
}
