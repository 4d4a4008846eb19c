import { causeTypeOf } from '../../domain/automation.ts';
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
  const pod = cause && !paused && canarySeconds !== 0 ? input.pod(...first) : undefined;
  const { containers = [], changedAgain = [] } = pod && isPodView(pod) ? input.specFor(pod) : {};
  if (!cause || changedAgain.length === 0) return undefined;
  if (status.cursor >= status.total && !status.deferred) return 'EndsWatch';
  const mayEnd = causeTypeOf(cause) !== 'Schedule' && (cause.supersededRuns ?? 0) < MAX_SUPERSEDED_RUNS;
  return mayEnd && changedAgain.some((name) => named(containers, name)) ? 'Supersedes' : undefined;
}
