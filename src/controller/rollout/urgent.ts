// An urgent rollout, as `--now` makes, goes ahead of the other runs on its Pods. They wait for each Pod that it has
// still to do, and then pass over the containers that it has restarted.
import { CONDITION } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import type { RolloutStatus } from '../../api/rollout.ts';
import { conditionOf, succeededConditionOf } from '../../domain/condition.ts';
import { isUrgent } from '../../domain/request.ts';
import { isInRanges } from './ranges.ts';

/** Whether a run has yet to finish the Pod at this index of its list. */
export function isUnfinished(status: RolloutStatus, podName: string, index: number): boolean {
  const { cursor = 0, takenEarly, deferred, inHand } = status;
  const isToDo = index >= cursor ? !takenEarly?.includes(index) : isInRanges(deferred, index);
  return isToDo || (inHand?.some(({ pod }) => pod === podName) ?? false);
}

/** Whether an urgent request has done all that a run which started at `startTime` could do for its containers. */
export function hasServed(request: RecreateRequest, startTime: string): boolean {
  return (
    isUrgent(request) &&
    succeededConditionOf(request)?.status === 'True' &&
    conditionOf(request, CONDITION.configCurrent)?.status !== 'False' &&
    Date.parse(request.status?.startTime ?? '') >= Date.parse(startTime)
  );
}
