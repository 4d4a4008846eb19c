// Holds, as a user sees them on a Pod.
import { HOLD_CONDITION, LABEL } from '../../src/api/names.ts';
import { isReady, podConditionOf } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';

export const statusOf = (pod, type) => podConditionOf(pod, type)?.status;
export const isHeld = (pod) => statusOf(pod, HOLD_CONDITION) === 'True';
export const isReleased = (pod) => !isHeld(pod) && pod.metadata.labels?.[LABEL.held] === undefined;

/** Starts a request, named after the Pod, whose drain outlasts the test. Resolves to the Pod once it is held. */
export async function holdPod(box, name, strategy) {
  await box.request(name, ['app'], { name, strategy: { unreadyGracePeriodSeconds: 3600, ...strategy } });
  return box.until(PODS, name, 'held', isHeld);
}

export function untilBack(box, name, options) {
  return box.until(PODS, name, 'back in service', (pod) => isReleased(pod) && isReady(pod), options);
}
