import type { RecreateRequest } from '../../api/request.ts';
import { isOver } from '../../domain/request.ts';
import { containerRecordsOf, isInStage, isWorkOver } from '../../domain/stage.ts';
import type { Store } from '../../kube/store.ts';
import type { Timers } from '../timers.ts';

/** The longest that an event, a finished request's labels or its Pod's annotation wait for a rush to end. */
export const YIELD_SECONDS = 5;
const RUSH_REQUESTS = 10;

/**
 * Returns whether many containers are down at once. Each write to the API server then delays their return, so writes
 * that only keep the record wait. A rush lasts until its last container is back.
 */
export function watchForRush(requests: Store<RecreateRequest>): () => boolean {
  let count = 0;
  let isRush = false;
  requests.onChange((current, previous) => {
    count += Number(hasContainerDown(current)) - Number(hasContainerDown(previous));
    isRush = count >= RUSH_REQUESTS || (isRush && count > 0);
  });
  return () => isRush;
}

/** Whether only the record is left to keep of a Pod's requests, and it can still wait. */
export function mayYield(requests: readonly RecreateRequest[], timers: Timers): boolean {
  return requests.every(
    (request) => isWorkOver(request) && !timers.isPast(request.status?.completionTime ?? '', YIELD_SECONDS),
  );
}

/** One that waits out a back-off can do so for minutes, and no write delays it. */
function hasContainerDown(request: RecreateRequest | undefined): boolean {
  if (!request?.status?.stopOrders || isOver(request)) return false;
  return containerRecordsOf(request).some(
    (container) =>
      isInStage(container, 'Ordered', 'Stopping', 'Reported', 'Replacing') && container.state.activity !== 'BackOff',
  );
}
