import { keepsLog } from '../domain/back-off.ts';
import { named } from '../kube/object.ts';
import { isStillAsked, type Job } from './job.ts';
import { instancesOf, RETRY_MS, type Instance } from './runtime.ts';
import { sleep } from './sleep.ts';

/**
 * Returns the records to remove so that the kubelet sees no crash to back off from. All must go, because any one of them
 * keeps the back-off. The oldest goes first, because the kubelet counts restarts from the newest. Once a replacement
 * exists nothing is removed, because removing a running container kills it.
 */
export function recordsToRemove(instances: readonly Instance[], stoppedRestartCount: number): Instance[] {
  const isSafe = instances.every(
    ({ state, restartCount }) => state === 'exited' && restartCount <= stoppedRestartCount,
  );
  return isSafe ? instances.toSorted((a, b) => a.restartCount - b.restartCount) : [];
}

export async function removeRecords(job: Job): Promise<void> {
  const { reporter, request, order, log } = job;
  const recordsRemovedUpTo = order.removeRecordsUpTo;
  const restartCount = recordsRemovedUpTo ?? named(request.status?.stopReports, order.name)?.restartCount ?? 0;
  while (isStillAsked(job, 'remove records')) {
    const removal = await removeRecordsUpTo(job, restartCount);
    if (!removal) continue;
    const done = { ...removal, recordsRemoved: true, recordsRemovedUpTo };
    await reporter.write(request, order.name, log, (_, stored) => stored && { ...stored, ...done });
    return;
  }
}

/** Makes one attempt. After a failure it pauses, and resolves to undefined. */
export async function removeRecordsUpTo(
  { runtime, request, order, log }: Job,
  restartCount: number,
): Promise<{ lastLogPath?: string } | undefined> {
  try {
    const records = recordsToRemove(await instancesOf(runtime, request, order.name), restartCount);
    const last = records.at(-1);
    const lastLogPath = last && keepsLog(last.id) ? (await runtime.inspect(last.id))?.logPath : undefined;
    for (const { id } of records) {
      await runtime
        .handOverLog?.(id)
        .catch((err: unknown) => log.warn({ err }, 'a log file may stay until the Pod is deleted'));
      await runtime.remove(id);
    }
    return lastLogPath ? { lastLogPath } : {};
  } catch (err) {
    log.warn({ err }, 'records not removed; retrying');
    await sleep(4 * RETRY_MS);
    return undefined;
  }
}
