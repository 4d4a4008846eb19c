// The spec may belong to a GitOps tool, so `pauseAfter` neither sets spec.paused nor needs an edit of the spec to end.
import { ANNOTATION } from '../api/names.ts';
import type { RolloutSummary } from '../api/rollout.ts';
import { isCompleted } from './request.ts';

/** The status remembers the annotation, because a GitOps tool may remove it again. */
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
