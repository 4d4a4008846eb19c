import { LABEL } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { isCheckOnly, isReload } from '../../domain/reload.ts';
import {
  hasOrderedChange,
  isCompleted,
  isCompletedOrDeleted,
  isUnclaimed,
  occupiesPod,
  reportOn,
  respectsBudgets,
} from '../../domain/request.ts';
import { containerRecordsOf, requestStageOf } from '../../domain/stage.ts';
import type { PodView } from '../../kube/resources.ts';
import type { ControllerContext } from '../context.ts';
import type { Group } from '../disruption/group.ts';
import { Ledger } from '../disruption/ledger.ts';
import { podsKeepingTheirPlace } from '../rollout/pace.ts';
import type { Wait } from './input.ts';
import { queuedBehind } from './status.ts';

/** Sorts after every time. */
const NOT_BEGUN = '~';

/** One Pod's requests in the order in which they go: those that have begun, then the oldest, then by name. */
export function inQueueOrder(requests: readonly RecreateRequest[], ledger: Ledger): RecreateRequest[] {
  const isFirst = (request: RecreateRequest): number => Number(occupiesPod(request) || ledger.isReserved(request));
  const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);
  return requests.toSorted(
    (a, b) =>
      isFirst(b) - isFirst(a) ||
      compare(a.status?.startTime ?? NOT_BEGUN, b.status?.startTime ?? NOT_BEGUN) ||
      compare(a.metadata.creationTimestamp, b.metadata.creationTimestamp) ||
      compare(a.metadata.name, b.metadata.name),
  );
}

/** A wait with a `group` may end when that group changes. One with `needsPolling` ends without any event. */
export type BeginWait = Wait & { group?: Group; needsPolling?: boolean };

/** Why a pending request may not begin: its rollout, the request ahead of it, or the ledger. */
export function waitToBegin(
  context: ControllerContext,
  request: RecreateRequest,
  pod: PodView,
  ahead: RecreateRequest | undefined,
): BeginWait | undefined {
  const { caches, ledger } = context;
  const { namespace = '', labels } = request.metadata;
  const rolloutUid = labels?.[LABEL.rolloutUid] ?? '';
  const rollout = caches.rolloutByUid(rolloutUid);
  const wait = waitToStop(context, request);
  if (wait) return wait;
  if (!rollout) {
    const blocker = !ahead && respectsBudgets(request) && !isReload(request.spec) ? ledger.blockerOf(pod) : undefined;
    return ahead ? queuedBehind(ahead) : blocker && { ...blocker, reason: 'WaitingForBudget' };
  }
  if (rollout.spec.paused) return { reason: 'WaitingForRollout', message: 'its rollout is paused', isBounded: true };
  if (ahead) return queuedBehind(ahead);
  if (isReload(request.spec)) return undefined;
  const alsoDown = podsKeepingTheirPlace(rollout, (other) => caches.requests.get({ namespace, name: other }));
  const blocker = ledger.blockerOf(pod, ledger.groupOf(namespace, rolloutUid), alsoDown);
  return (
    blocker && {
      ...blocker,
      reason: blocker.reason === 'WaitingForBudget' ? blocker.reason : 'WaitingForRollout',
      isBounded: true,
    }
  );
}

/**
 * Why a rollout's request may not begin, or make its first stop. It must be listed in the rollout's status, so a rollout
 * that crashes after creating a request finds that it has stopped nothing. And no failure may be about to end the run.
 */
export function waitToStop({ caches, ledger }: ControllerContext, request: RecreateRequest): BeginWait | undefined {
  const { namespace = '', name, labels } = request.metadata;
  const rolloutUid = labels?.[LABEL.rolloutUid];
  if (rolloutUid === undefined || isCompleted(request) || hasOrderedChange(request)) return undefined;
  if (isCheckOnly(request.spec)) return undefined;
  const rollout = caches.rolloutByUid(rolloutUid);
  const group = ledger.groupOf(namespace, rolloutUid);
  const isListed = rollout?.status?.inHand?.some((entry) => entry.request === name);
  if (!rollout || !isListed || isCompleted(rollout) || rollout.metadata.deletionTimestamp || !group?.limit) {
    // A new leader may not have loaded the run yet.
    return { reason: 'WaitingForRollout', message: 'its rollout has not let it begin', needsPolling: isListed };
  }
  const message = group.doubt?.();
  return message ? { reason: 'WaitingForRollout', message, isBounded: true, needsPolling: true } : undefined;
}

/** A pending request keeps its place in the line, unless it waits for a budget or its rollout, or cannot be written. */
export function keepsItsPlace(request: RecreateRequest, wait: Wait | undefined, isRefused: boolean): boolean {
  return requestStageOf(request).name === 'Pending' && !isRefused && (!wait || wait.reason === 'Queued');
}

/** Whether the daemon could still claim an order, because its withdrawal is not stored. */
export function hasOpenOrder(request: RecreateRequest): boolean {
  return (
    !isCompletedOrDeleted(request) &&
    containerRecordsOf(request).some(({ order, report, reloadOrder }) =>
      reloadOrder ? !reportOn(request.status, reloadOrder) : order && isUnclaimed(report),
    )
  );
}
