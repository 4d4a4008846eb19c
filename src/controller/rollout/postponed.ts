import { hasBegun, isCompletedOrDeleted } from '../../domain/request.ts';
import type { RolloutInput, RunInput } from './input.ts';
import { areOnlyLastPodsLeft, goesLast, type LastView } from './last.ts';
import { withValue } from './ranges.ts';
import type { RunStatus } from './status.ts';

/**
 * While its request waits to begin, a Pod may come to match `last`, or an urgent rollout may want it. It then goes back
 * among those still to do. The reconciler deletes a request that is not listed.
 */
export function withoutPostponed(input: RolloutInput, run: RunInput, view: LastView, start: RunStatus): RunStatus {
  return start.inHand.reduce((status, entry) => {
    const [request, pod] = [input.request(entry.request), input.pod(entry.pod, entry.podUID)];
    if (!request || !pod || hasBegun(request) || isCompletedOrDeleted(request)) return status;
    const isPromoted = goesLast(view.spec, pod) && !run.isBusy(pod) && !areOnlyLastPodsLeft(view, status);
    if (!isPromoted && !run.isOvertaken(entry.pod)) return status;
    const index = run.indexOf(entry.pod);
    const wasPassed = index !== undefined && !status.takenEarly?.includes(index);
    return {
      ...status,
      inHand: status.inHand.filter((other) => other !== entry),
      takenEarly: status.takenEarly?.filter((other) => other !== index),
      deferred: wasPassed ? withValue(status.deferred, index) : status.deferred,
    };
  }, start);
}
