import type { AutomationStatus } from '../../api/automation.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import type { Owner } from '../../kube/owners.ts';

/**
 * Release 0.2.0 stored the keys whose change waited, and those that its last run had not brought to every Pod. They
 * become changes of those times, and that run becomes each workload's last. All other keys count as unchanged.
 */
export function migrated(status: AutomationStatus, owners: readonly (Owner | undefined)[]): AutomationStatus {
  if (status.workloads) return status;
  const { unfinishedChanges, unfinishedSince, lastChangeTime, lastRollout, lastScheduleTime } = status;
  const sources = status.sources?.map(({ changedFrom = {}, ...source }) => {
    const unfinished = unfinishedChanges?.find((change) => sourceKeyOf(change) === sourceKeyOf(source))?.keys ?? [];
    const times = [
      ...unfinished.map((key) => [key, unfinishedSince]),
      ...Object.keys(changedFrom).map((key) => [key, lastChangeTime]),
    ];
    return {
      ...source,
      changeTimes: times.length > 0 ? (Object.fromEntries(times) as Record<string, string>) : undefined,
    };
  });
  const run = {
    rollout: lastRollout ?? 'of release 0.2.0',
    isRunning: true,
    changeTime: unfinishedSince,
    scheduleTime: lastScheduleTime,
  };
  const workloads = lastRollout || unfinishedChanges ? owners.map((workload) => ({ workload, ...run })) : [];
  return { ...status, sources, workloads, unfinishedSince: undefined };
}
