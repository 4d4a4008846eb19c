import { succeededConditionOf } from '../../domain/condition.ts';
import { isClaim } from '../../domain/request.ts';
import { named } from '../../kube/object.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { Timers } from '../timers.ts';
import { afterVerdict } from './container/state.ts';
import { isOverdue, withStop } from './container/stopping.ts';
import type { PlanInput, Step } from './input.ts';

/** Records the stops that were under way when the request ended, or gives up on them. The verdict stands. */
export function finishStops({ request, pod, now }: PlanInput, timers: Timers): Step {
  const status = request.status ?? {};
  const time = preciseTimestamp(now.wallMs);
  const verdict = succeededConditionOf(request);
  const containerRecreateStates = status.containerRecreateStates?.map((state) => {
    const report = named(status.stopReports, state.name);
    if (report?.phase !== 'Stopped' || state.isKilled) return state;
    return afterVerdict(withStop(state, report, time), verdict, time);
  });
  const stopOrders = status.stopOrders?.map((order) => {
    if (order.abandoned || !isClaim(named(status.stopReports, order.name))) return order;
    // Once the Pod is gone there is no gate to keep closed, and its node may never report again.
    return !pod || isOverdue(order, timers) ? { ...order, abandoned: true } : order;
  });
  return { status: { ...status, containerRecreateStates, stopOrders } };
}
