import type { ActivePod } from '../../api/rollout.ts';
import { causeTypeOf } from '../../domain/automation.ts';
import { hasStoppedNothing, isCompleted } from '../../domain/request.ts';
import { named } from '../../kube/object.ts';
import { isPodView } from '../cache/pods.ts';
import type { RolloutInput } from './input.ts';
import type { PodList } from './pod-list.ts';
import type { RunStatus } from './status.ts';

/** A source that keeps changing must not keep the other Pods waiting for ever. */
const MAX_SUPERSEDED_RUNS = 2;

/** Either way, the run stops watching. With `Supersedes` it also leaves its other Pods to the next run. */
export type NewerChange = 'EndsWatch' | 'Supersedes';

/**
 * What it means if the run's first restarted Pod is stale again. That change may be the fix for this run's, and it needs
 * a canary of its own.
 */
export function newerChangeOf(input: RolloutInput, status: RunStatus, first: PodList[number]): NewerChange | undefined {
  const { cause, paused, canarySeconds } = input.rollout.spec;
  const changedAgain = !paused && (canarySeconds !== 0 || status.reloads) ? changedAgainIn(input, first) : [];
  if (!cause || changedAgain.length === 0) return undefined;
  const isUnsent = ({ request: name }: ActivePod): boolean => {
    const request = input.request(name);
    return request !== undefined && !isCompleted(request) && hasStoppedNothing(request);
  };
  if (status.cursor >= status.total && !status.deferred && !(status.reloads && status.inHand.some(isUnsent)))
    return 'EndsWatch';
  const mayEnd = causeTypeOf(cause) !== 'Schedule' && (cause.supersededRuns ?? 0) < MAX_SUPERSEDED_RUNS;
  return mayEnd && changedAgain.some(({ isOfRun }) => isOfRun) ? 'Supersedes' : undefined;
}

/** The Pod's containers that are due for a later change than the run was made for. */
export function changedAgainIn(input: RolloutInput, entry: PodList[number]): { isOfRun: boolean }[] {
  const pod = input.rollout.spec.cause && input.pod(...entry);
  const { containers = [], changedAgain = [] } = pod && isPodView(pod) ? input.specFor(pod) : {};
  return changedAgain.map((name) => ({ isOfRun: named(containers, name) !== undefined }));
}
