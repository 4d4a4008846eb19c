// Which of a rollout's listed Pods take a place of maxUnavailable, although they may be ready.
import type { RecreateRequest } from '../../api/request.ts';
import type { ActivePod, Rollout } from '../../api/rollout.ts';
import { runSpecOf } from '../../domain/rollout.ts';
import { requestStageOf } from '../../domain/stage.ts';

/**
 * Whether the Pod frees its place as soon as it is back in service. The first success shows that the restart is sound,
 * so until then each Pod keeps its place.
 */
export function mayLeaveEarly(rollout: Pick<Rollout, 'spec' | 'status'>, { canarySeconds }: ActivePod): boolean {
  const { strategy, intervalSeconds } = runSpecOf(rollout);
  // An interval counts from a Pod's verdict, so the next Pod must not start before that.
  return Boolean(strategy?.serveWhileSettling && rollout.status?.succeeded) && !canarySeconds && !intervalSeconds;
}

/** The Pods that have had their turn and keep their place. The ledger takes one that is ready again for up. */
export function podsKeepingTheirPlace(
  rollout: Rollout,
  requestNamed: (name: string) => RecreateRequest | undefined,
): string[] {
  return (rollout.status?.inHand ?? []).flatMap((entry) => {
    const request = mayLeaveEarly(rollout, entry) ? undefined : requestNamed(entry.request);
    return request && requestStageOf(request).name !== 'Pending' ? entry.pod : [];
  });
}
