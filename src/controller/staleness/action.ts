// A stale container is reloaded where that serves, and restarted otherwise.
import type { RolloutSpec, RunCause } from '../../api/rollout.ts';
import { expectedBackOffSeconds } from '../../domain/back-off.ts';
import { reloadWayOf } from '../../domain/declared.ts';
import { canBeSignalled } from '../../domain/reload.ts';
import { named } from '../../kube/object.ts';
import type { FollowedPod } from './followed-pod.ts';

/**
 * Undefined if a reload serves. A malformed annotation counts as a way: its owner wanted no restart, so the run had
 * better fail and name the mistake.
 */
export function whyRestart(
  { metadata, statuses }: FollowedPod,
  requested: RolloutSpec['containers'][number],
  areAllInFolders: boolean,
  nowMs: number,
): RunCause['whyRestart'] {
  const status = named(statuses, requested.name);
  // A container that keeps crashing runs for a moment each time.
  if (!status?.state?.running || (!status.ready && expectedBackOffSeconds(status, nowMs) > 0)) return 'NotRunning';
  const way = reloadWayOf(metadata.annotations, requested);
  if (!way) return 'NotDeclared';
  if (!areAllInFolders) return 'NotInFolder';
  return 'signal' in way && !canBeSignalled(status) ? 'NoSignals' : undefined;
}
