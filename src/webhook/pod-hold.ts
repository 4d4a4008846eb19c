import { hasGate } from '../domain/gate.ts';
import { BROKEN, holdOf, isBroken, isInForce, underHold } from '../domain/hold.ts';
import type { Pod } from '../kube/resources.ts';
import type { WebhookContext } from './context.ts';
import type { Admission, Decision } from './review.ts';

/** Keeps a held Pod unready through a write to its status. It reads nothing but the review, and refuses nothing. */
export function keepHold(
  { object: pod, oldObject, userInfo }: Admission<Pod>,
  { clock, controllerUser }: Pick<WebhookContext, 'clock' | 'controllerUser'>,
): Decision {
  const hold = holdOf(pod);
  // The controller's own write is right as it is. It still comes here, which opens the connection for the kubelet's.
  if (!hold || !isInForce(hold, clock.now().wallMs) || userInfo.username === controllerUser) return {};
  // This write wipes out the traces of an earlier one that got past us.
  const kept = oldObject && isBroken(oldObject, hasGate(pod)) ? { ...hold, reason: BROKEN } : hold;
  const conditions = pod.status?.conditions?.map((one) => (one === hold ? kept : underHold(one, hold)));
  return { mutated: { ...pod, status: { ...pod.status, conditions } } };
}
