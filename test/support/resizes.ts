// Pods whose back-off is skipped by a resize.
import { RESIZE_CONDITION } from '../../src/api/names.ts';
import { announcedBackOffSeconds } from '../../src/domain/back-off.ts';
import { containerStatusOf, podConditionOf, restartableContainers } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { KUBERNETES_MINOR } from './cluster.ts';
import { container, pod, shell } from './pods.ts';
import { awaitSignal } from './sandbox.ts';

export const CAN_RESIZE = KUBERNETES_MINOR >= 33;
export const SKIP = { strategy: { skipBackOff: true } };
export const SOME_CPU = { resources: { requests: { cpu: '10m' } } };

export const resourcesOf = (found, name = 'app') =>
  restartableContainers(found).find((one) => one.name === name).resources;

export const resizeTo = (box, name, resources, options?) =>
  box.patch(
    PODS,
    name,
    { spec: { containers: [{ name: 'app', resources }] } },
    { type: 'strategic', subresource: 'resize', ...options },
  );

/** Resolves to the Pod once it has no record of a resize, and the kubelet has put none off. */
export function untilUndone(box, name) {
  const isUndone = (found) => !podConditionOf(found, RESIZE_CONDITION) && !podConditionOf(found, 'PodResizePending');
  return box.until(PODS, name, 'no resize', isUndone);
}

export function untilBackOff(box, name, seconds) {
  const isThere = (found) => announcedBackOffSeconds(containerStatusOf(found, 'app')) >= seconds;
  return box.until(PODS, name, `a back-off of ${seconds} s`, isThere, { timeoutMs: 120_000 + seconds * 1000 });
}

/**
 * Starts a Pod whose next restart would meet a back-off. The replacement's postStart hook then keeps the kubelet from
 * showing it until `box.signal(name)`. So the Pod stays resized for as long as the controller allows, which is 10 s.
 */
export async function startSlowToShow(box, name, spec?) {
  const lifecycle = { postStart: shell(`[ $(grep -c "$POD app term" /witness/log) -lt 2 ] || ${awaitSignal(name)}`) };
  await box.start(pod(name, [container('app', { ...SOME_CPU, lifecycle })], spec));
  await box.restart(name, ['app']);
  await box.saw('app', 'start', { pod: name, nth: 2 });
}

/** Creates a request that is named after its Pod, and resolves once the Pod is resized. */
export async function beginResize(box, name) {
  await box.request(name, ['app'], { name, ...SKIP });
  await box.until(PODS, name, 'resized', (found) => resourcesOf(found).requests.cpu === '11m');
}
