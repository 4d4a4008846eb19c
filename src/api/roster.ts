import { controllerOf } from './object.ts';
import { isReady, type Pod } from './pod.ts';

/** The order in which a rollout takes Pods: unready ones first, then StatefulSets from the highest ordinal. */
export function rolloutOrder(pods: readonly Pod[]): Pod[] {
  return pods.toSorted(
    (a, b) =>
      Number(isReady(a)) - Number(isReady(b)) ||
      ordinalOf(b) - ordinalOf(a) ||
      (a.metadata.name < b.metadata.name ? -1 : 1),
  );
}

function ordinalOf(pod: Pod): number {
  if (controllerOf(pod)?.kind !== 'StatefulSet') return -1;
  return Number(/\d+$/.exec(pod.metadata.name)?.[0] ?? -1);
}
