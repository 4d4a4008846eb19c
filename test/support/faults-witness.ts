// What the fault tests read from containers and Pods, and calls that outlast an outage.
import { READINESS_GATE } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { isReady, podConditionOf } from '../../src/domain/pod.ts';
import { ignoring } from '../../src/kube/errors.ts';
import { PODS } from '../../src/kube/resources.ts';
import { until } from './cluster.ts';
import { isReleased } from './holds.ts';

/** Declared, so that it does not depend on a webhook that may be down. */
export const GATED = { readinessGates: [{ conditionType: READINESS_GATE }] };

export const gateOf = (pod) => podConditionOf(pod, READINESS_GATE)?.status;

/** Waits until the Pod is Ready and not held, with its gate, if it has one, open. */
export function inService(box, name) {
  return box.until(PODS, name, 'in service', (pod) => isReady(pod) && isReleased(pod) && gateOf(pod) !== 'False');
}

/**
 * Each instance of a container, by its own account: when it started, got hooks and SIGTERMs, was ready and exited, what
 * configuration it read, and whether it ran a forged hook.
 */
export function instancesOf(box, pod, container = 'app') {
  const instances = [];
  for (const { at, text } of box.witness({ pod, container })) {
    const instance = instances.at(-1) ?? {};
    if (text === 'start') instances.push({ startedAt: at, hook: [], term: [] });
    else if (text === 'hook' || text === 'term') instance[text]?.push(at);
    else if (text === 'ready') instance.readyAt = at;
    else if (text === 'exit') instance.exitedAt = at;
    else if (text === 'forged') instance.forged = true;
    else if (text.startsWith('read')) instance.read = text.slice('read '.length);
  }
  return instances;
}

export const wasStopped = ({ hook, term }) => hook.length + term.length > 0;

/** Creates a request, trying until it is admitted. Its name keeps a lost answer from making two. */
export async function submit(box, name, podName, containers, spec) {
  await until(`request ${name} to be admitted`, async () => {
    await box.request(podName, containers, { name, ...spec }).catch(ignoring(409));
    return true;
  });
}

export const verdictOn = (box, name, options) => box.settled({ metadata: { name } }, options);

export function untilRequest(box, name, what, check) {
  return box.until(REQUESTS, name, what, ({ status }) => status && check(status));
}
