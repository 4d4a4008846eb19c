// A stale container is reloaded where that serves, and restarted otherwise.
import type { RolloutSpec, RunCause } from '../../api/rollout.ts';
import { named } from '../../kube/object.ts';
import type { ContainerStatus } from '../../kube/resources.ts';
import { expectedBackOffSeconds } from '../back-off.ts';
import { reloadWayOf } from '../declared.ts';
import { hasNeverBeenReady } from '../pod.ts';
import { canBeSignalled } from '../reload.ts';
import type { FollowedPod } from './followed-pod.ts';

/**
 * Undefined if a reload serves. A malformed annotation counts as a way: its owner wanted no restart, so the run had
 * better fail and name the mistake.
 */
export function whyRestart(
  pod: FollowedPod,
  requested: RolloutSpec['containers'][number],
  areAllInFolders: boolean,
  nowMs: number,
): RunCause['whyRestart'] {
  const status = named(pod.statuses, requested.name);
  if (!status || !isUp(pod, status, nowMs)) return 'NotRunning';
  const way = reloadWayOf(pod.metadata.annotations, requested);
  if (!way) return 'NotDeclared';
  if (!areAllInFolders) return 'NotInFolder';
  return 'signal' in way && !canBeSignalled(status) ? 'NoSignals' : undefined;
}

/** A program that is still starting may have read its files and not yet listen for signals. One that keeps crashing is about to go. */
function isUp(pod: FollowedPod, status: ContainerStatus, nowMs: number): boolean {
  const { running } = status.state ?? {};
  if (!running || status.ready) return running !== undefined;
  return !hasNeverBeenReady(pod, status) && expectedBackOffSeconds(status, nowMs) === 0;
}
