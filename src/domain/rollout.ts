import { ANNOTATION } from '../api/names.ts';
import type { RequestSpec } from '../api/request.ts';
import type { Rollout, RolloutSpec, RolloutSummary } from '../api/rollout.ts';
import { controllerOf, defined } from '../kube/object.ts';
import type { Pod, PodSummary } from '../kube/resources.ts';
import { provisionalDrainOf, skipsDrain } from './drain.ts';
import { alwaysComesBack, containerOf, containerStatusOf, isLive, isReady, isStaticPod } from './pod.ts';
import { isReload, reloadStrategyOf } from './reload.ts';
import { isCompleted } from './request.ts';
import { refusedStopsOf } from './stop-hazard.ts';

/** The spec that the latest run goes by. An edit of `containers` or `strategy` counts only from the next run. */
export function runSpecOf({ spec, status }: Pick<Rollout, 'spec' | 'status'>): RolloutSpec {
  return status?.containers ? { ...spec, containers: status.containers, strategy: status.strategy } : spec;
}

/** Whether somebody has asked for this run with `--now`, so that it goes ahead of other runs. */
export function isUrgentRun(spec: Pick<RolloutSpec, 'strategy' | 'cause'>): boolean {
  const { strategy, cause } = spec;
  return !cause && !isReload(spec) && strategy?.forceRecreate === true && strategy.terminationGracePeriodSeconds === 0;
}

export function maxUnavailableOf({ maxUnavailable = 1 }: Pick<RolloutSpec, 'maxUnavailable'>, total: number): number {
  if (typeof maxUnavailable === 'number') return maxUnavailable;
  return Math.max(1, Math.floor((total * Number.parseInt(maxUnavailable, 10)) / 100));
}

/** What a rollout asks of one Pod: those of its containers that the Pod has, and the run's strategy. */
export function requestSpecFor(spec: RolloutSpec, pod: Pod): RequestSpec {
  const containers = spec.containers.flatMap((requested) => {
    const container = containerOf(pod, requested.name);
    return container && (!spec.cause || alwaysComesBack(pod, container)) ? requested : [];
  });
  if (isReload(spec)) return { podName: pod.metadata.name, containers, strategy: reloadStrategyOf(spec.strategy) };
  const { unreadyGracePeriodSeconds: drain, ...others } = spec.strategy ?? {};
  const seconds = drain === 0 && skipsDrain(spec.strategy) ? undefined : (drain ?? provisionalDrainOf(pod));
  return {
    podName: pod.metadata.name,
    containers,
    strategy: { ...defined({ unreadyGracePeriodSeconds: seconds }), ...others },
  };
}

export function hasDefaultDrain({ strategy }: Pick<RolloutSpec, 'strategy'>): boolean {
  return strategy?.unreadyGracePeriodSeconds === undefined;
}

/** The part of `requestSpecFor` that can be done now, or undefined for a Pod that a rollout skips. */
export function restartSpecFor(spec: RolloutSpec, pod: Pod): RequestSpec | undefined {
  if (!isLive(pod) || isStaticPod(pod) || !pod.spec.nodeName) return undefined;
  const wanted = requestSpecFor(spec, pod);
  const refused = refusedStopsOf(pod, wanted);
  // A container that has never started, or that has no process to reload, will start afresh anyway.
  const containers = wanted.containers.filter(({ name, reload }) => {
    const status = containerStatusOf(pod, name);
    return (
      !refused.has(name) && (reload ? status?.state?.running : spec.strategy?.forceRecreate || status?.containerID)
    );
  });
  return containers.length > 0 ? { ...wanted, containers } : undefined;
}

/** The order in which a rollout takes Pods: unready ones first, then StatefulSets from the highest ordinal. */
export function rolloutOrder<T extends PodSummary>(pods: readonly T[]): T[] {
  return pods.toSorted(
    (a, b) =>
      Number(isReady(a)) - Number(isReady(b)) ||
      ordinalOf(b) - ordinalOf(a) ||
      (a.metadata.name < b.metadata.name ? -1 : 1),
  );
}

function ordinalOf(pod: PodSummary): number {
  if (controllerOf(pod)?.kind !== 'StatefulSet') return -1;
  return Number(/\d+$/.exec(pod.metadata.name)?.[0] ?? -1);
}

export function hasNewTrigger({ spec, status }: RolloutSummary): boolean {
  return (spec.trigger ?? '') !== (status?.trigger ?? '');
}

/**
 * The spec may belong to a GitOps tool, so an annotation ends the pause of `pauseAfter`, which never sets spec.paused.
 * The status remembers the annotation, because that tool may remove it again.
 */
export function isResumed({ metadata, status }: RolloutSummary): boolean {
  const run = metadata.annotations?.[ANNOTATION.resumedRun];
  return status?.resumed === true || (run !== undefined && run === String(status?.run));
}

/** How many more Pods the run may finish before it pauses by itself. */
export function podsUntilPause(rollout: RolloutSummary): number {
  const { pauseAfter } = rollout.spec;
  const { succeeded = 0, failed = 0 } = rollout.status ?? {};
  return pauseAfter === undefined || isResumed(rollout) ? Infinity : pauseAfter - succeeded - failed;
}

/** Whether the run has done `pauseAfter` Pods, and waits to be resumed. */
export function isAwaitingResume(rollout: RolloutSummary): boolean {
  return !isCompleted(rollout) && podsUntilPause(rollout) <= 0;
}

/** The merge patch that lets a rollout go on, whichever way it is paused. Undefined if it is not. */
export function resumePatch(rollout: RolloutSummary): object | undefined {
  const { metadata, spec, status } = rollout;
  const annotations = isAwaitingResume(rollout) ? { [ANNOTATION.resumedRun]: String(status?.run) } : undefined;
  if (!annotations && !spec.paused) return undefined;
  return { metadata: { uid: metadata.uid, annotations }, spec: spec.paused ? { paused: false } : undefined };
}
