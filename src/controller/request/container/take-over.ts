import type { RecreateRequest } from '../../../api/request.ts';
import { gracePeriodOf } from '../../../domain/pod.ts';
import { isClaim, isCompletedOrDeleted, isUrgent } from '../../../domain/request.ts';
import { named } from '../../../kube/object.ts';
import type { ContainerStep, StageInput } from '../input.ts';
import { doing } from './state.ts';
import { newOrder } from './turn.ts';

/** Whether a request may take over or supersede one that is running. It may not if that one has overtaken it. */
export function mayPreempt(request: RecreateRequest, running: RecreateRequest): boolean {
  return (
    isUrgent(request) &&
    !isCompletedOrDeleted(request) &&
    request.metadata.creationTimestamp >= running.metadata.creationTimestamp
  );
}

/**
 * If a request ahead is stopping this container with a longer grace period, orders the stop of that same instance. The
 * daemon then applies the earlier deadline, and one restart serves both requests.
 */
export function takeOver(input: StageInput, container: ContainerStep): ContainerStep | undefined {
  const { request, pod, runningAhead } = input;
  const { name, statusContext } = container.spec;
  for (const { status } of runningAhead.filter((running) => mayPreempt(request, running))) {
    const [order, report] = [named(status?.stopOrders, name), named(status?.stopReports, name)];
    if (!order || !report || !isClaim(report)) continue;
    const { containerID, restartCount = 0 } = report;
    // If admission has seen a later instance, the claim is out of date, and the user means that later one.
    const isCurrent = (statusContext?.restartCount ?? 0) <= restartCount;
    if (isCurrent && gracePeriodOf(request.spec.strategy, pod) < order.gracePeriodSeconds) {
      const takingOver = { ...newOrder(input, name, containerID), signalAfter: undefined, takeOver: { restartCount } };
      return doing({ ...container, order: takingOver }, 'Stopping');
    }
  }
  return undefined;
}
