import type { StopOrder, StopReport } from '../api/request.ts';
import { isClaim } from '../domain/request.ts';
import { named } from '../kube/object.ts';
import { preciseTimestamp } from '../kube/time.ts';
import { hasHook, isStillAsked, loadHooks, taskOf, type Job } from './job.ts';
import { removeRecordsUpTo } from './records.ts';
import { hasLabels, instancesOf, labelsOf, RETRY_MS, type Instance } from './runtime.ts';
import { sleep } from './sleep.ts';
import { finishStop } from './stop.ts';

type Unclaimed = Pick<StopReport, 'phase' | 'message' | 'containerID' | 'restartCount'>;
/** `runs` is set if the container is running, although it cannot be claimed yet. */
type Lookup = { instance: Instance } | (Unclaimed & { runs?: true });

/**
 * Finds the instance that an order means, claims it and stops it. The claim saves the instance's ID in the request
 * before anything is done to it. So a daemon that comes back from a crash finishes that stop, and never picks the
 * replacement.
 */
export async function claimAndStop(job: Job): Promise<void> {
  let hasWarned = false;
  let isCrashRemoved = false;
  while (isStillAsked(job, 'stop')) {
    const lookup = await findClaimable(job).catch((err: unknown) => {
      if (!hasWarned) job.log.warn({ err }, 'cannot look the container up; retrying');
      hasWarned = true;
    });
    if (lookup && 'instance' in lookup) {
      const earlier = job.claims.get(lookup.instance.id);
      if (!earlier || mayTakeOver(job.order, earlier.remainingMs)) {
        // The earlier stop may have failed or been lost meanwhile, but its hook has run.
        const takesOver = earlier !== undefined || job.order.takeOver !== undefined;
        return finishStop(job, lookup.instance.id, () => claim(job, lookup.instance, takesOver));
      }
      // Another request is stopping this instance. Wait, so that the hook does not run twice.
      await reportUnclaimed(job, { phase: 'Waiting', message: 'an earlier stop of this container is still under way' });
    } else if (lookup) {
      const { runs = false, ...report } = lookup;
      job.setHoldsBackSidecars(runs || report.phase === 'Failed');
      await reportUnclaimed(job, report);
      if (lookup.phase !== 'Waiting') return;
      // With skipBackOff, the instance that a forced order waits for does not have to wait out a crash's back-off.
      // The controller may ask for that only now, after a resize has not served.
      const crash = named(job.reporter.current(job.request)?.status?.stopOrders, job.order.name)?.crashedRestartCount;
      if (crash !== undefined && !isCrashRemoved) isCrashRemoved = (await removeRecordsUpTo(job, crash)) !== undefined;
    }
    await sleep(RETRY_MS);
  }
}

/** Only an urgent request takes a stop over, and only a stop that has begun and that it would shorten. */
function mayTakeOver({ takeOver, urgent, gracePeriodSeconds }: StopOrder, remainingMs: number): boolean {
  return (
    (takeOver !== undefined || urgent === true) &&
    Number.isFinite(remainingMs) &&
    gracePeriodSeconds * 1000 < remainingMs
  );
}

/**
 * Large hooks are read before the claim, so that waiting for them uses none of the grace period. Containers without a
 * hook wait too, so that the request's containers still stop together.
 */
async function findClaimable(job: Job): Promise<Lookup> {
  const lookup = await findInstance(job);
  const runsHooks = 'instance' in lookup && !job.claims.get(lookup.instance.id) && job.order.gracePeriodSeconds > 0;
  if (!runsHooks || (await loadHooks(job))) return lookup;
  return {
    phase: 'Waiting',
    runs: true,
    message: 'its preStop hooks are large, and wait for other large hooks on the node to end',
  };
}

async function findInstance({ runtime, request, order }: Job): Promise<Lookup> {
  if (order.containerID === undefined) {
    const instance = (await instancesOf(runtime, request, order.name)).find(({ state }) => state === 'running');
    return instance
      ? { instance }
      : { phase: 'Waiting', message: 'no instance is running; the next to start is stopped' };
  }
  const instance = await runtime.inspect(order.containerID);
  if (instance && !hasLabels(instance, labelsOf(request, order.name))) {
    return {
      phase: 'Failed',
      message: `${order.containerID} is not this Pod's container ${order.name}; nothing was stopped`,
    };
  }
  if (!instance) return { phase: 'NotRunning' };
  if (instance.state === 'exited')
    return { phase: 'NotRunning', containerID: instance.id, restartCount: instance.restartCount };
  return instance.state === 'created'
    ? { phase: 'Waiting', message: 'the instance has not started yet' }
    : { instance };
}

async function reportUnclaimed({ reporter, request, order: { name }, log }: Job, report: Unclaimed): Promise<void> {
  await reporter.write(request, name, log, (latest, stored) => {
    const isNews = stored?.phase !== report.phase || stored.message !== report.message;
    return isNews && taskOf(latest, name) === 'stop' ? { name, ...report } : undefined;
  });
}

async function claim(job: Job, instance: Instance, takesOver: boolean): Promise<StopReport | undefined> {
  const { request, order } = job;
  const runsHook = hasHook(job) && order.gracePeriodSeconds > 0 && !takesOver;
  job.setHoldsBackSidecars(true);
  const stored = await job.reporter.write(request, order.name, job.log, (latest) => {
    if (taskOf(latest, order.name) !== 'stop') return undefined;
    return {
      name: order.name,
      phase: runsHook ? 'RunningHook' : 'Stopping',
      containerID: instance.id,
      restartCount: instance.restartCount,
      deadline: preciseTimestamp(job.nodeTimeMs() + order.gracePeriodSeconds * 1000),
      ...(takesOver && { tookOver: true }),
    };
  });
  return isClaim(stored) && stored?.containerID === instance.id ? stored : undefined;
}
