import type { HookResult, StopReport } from '../api/request.ts';
import { MIN_STOP_SECONDS } from '../domain/pod.ts';
import { isClaim } from '../domain/request.ts';
import { named } from '../kube/object.ts';
import { clip, messageOf } from '../kube/text.ts';
import { hasHook, loadHooks, type Job, type NodeContext } from './job.ts';
import type { JournalEntry } from './journal.ts';
import { hasLabels, labelsOf, RETRY_MS, RuntimeUnreachable, type Instance } from './runtime.ts';
import type { SharedStop } from './shared-stop.ts';
import { sleep } from './sleep.ts';

/** Most containers exit within this time of the signal. We report `Stopping` only after it, to save a write. */
const PROGRESS_REPORT_MS = 500;
const SIDECAR_POLL_MS = 20;
const MAX_REFUSALS = 8;

type Outcome = Pick<StopReport, 'phase' | 'hook' | 'exitCode' | 'ranSeconds' | 'message'>;

const TAKEN_OVER: HookResult = { outcome: 'TimedOut', message: 'a forced request took the stop over' };

/**
 * Stores a claim with `claim`, and takes the stop to its end: the hook, the sidecar's wait, the signal, SIGKILL and the
 * report. It does nothing if `claim` stores none.
 */
export async function finishStop(
  job: Job,
  containerID: string,
  claim: () => Promise<StopReport | undefined>,
): Promise<void> {
  const outcome = await job.claims.hold(containerID, async (stop) => {
    const stored = await claim();
    return stored && carryOut(job, stored, stop, false);
  });
  if (outcome) await update(job, outcome);
}

/** Finishes a stop that an earlier daemon claimed. */
export async function resumeStop(job: Job, claim: StopReport): Promise<void> {
  await update(job, await job.claims.hold(claim.containerID ?? '', (stop) => carryOut(job, claim, stop, true)));
}

/** Finishes a stop whose request is gone. No hook runs, because only the request held it. */
export function finishOrphan(context: NodeContext, entry: JournalEntry): Promise<void> {
  return context.claims.hold(entry.containerID, (stop) => {
    if (entry.tookOver) stop.takeOver();
    stop.begin(entry, remainingGraceMs(entry, context));
    return signalAndKill(context, stop);
  });
}

async function carryOut(job: Job, claim: StopReport, stop: SharedStop, isResumed: boolean): Promise<Outcome> {
  const { containerID } = stop;
  // The journal can be ahead of the request. It may have the result of the hook, which must not run again: CRI-O would
  // refuse it after the signal. And it may have the deadline of a forced request that has since been deleted.
  const journaled = isResumed ? job.journal.entries().find((found) => found.containerID === containerID) : undefined;
  const hook = claim.hook ?? journaled?.hook;
  const entry = { containerID, deadline: claim.deadline ?? '', gracePeriodSeconds: job.order.gracePeriodSeconds, hook };
  // This comes before any wait, so that after a crash the earlier job knows of it before it would start its hook.
  if (claim.tookOver || journaled?.tookOver) stop.takeOver();
  const startMs = performance.now();

  let outcome: Outcome;
  try {
    // Check the instance of a resumed claim, because anyone with a daemon's token could have written that claim.
    // Check before a hook too: if the instance has exited meanwhile, an HTTP hook would reach its replacement.
    const inspectsAgain = isResumed || claim.phase === 'RunningHook';
    const instance = inspectsAgain ? await withRetries(() => job.runtime.inspect(containerID)) : undefined;
    if (instance && !hasLabels(instance, labelsOf(job.request, claim.name)))
      throw new Error('it belongs to another Pod');
    if (journaled?.tookOver) stop.begin(journaled, remainingGraceMs(journaled, job));
    stop.begin(
      entry,
      isResumed ? remainingGraceMs(entry, job) : entry.gracePeriodSeconds * 1000 - (performance.now() - startMs),
    );
    const hasExited = inspectsAgain && (!instance || instance.state === 'exited');
    // The hook belongs to the request whose stop was taken over, and only that one reports it.
    const known = claim.tookOver ? undefined : hook;
    outcome = hasExited
      ? stopped(stop.noteExit(instance), known)
      : await hookAndStop(job, { ...claim, hook: known }, stop);
    job.setHoldsBackSidecars(false);
  } catch (error) {
    outcome = { phase: 'Failed', message: clip(`the runtime did not stop ${containerID}: ${messageOf(error)}`, 500) };
  }
  job.log.info(
    { containerID, outcome: outcome.phase, exitCode: outcome.exitCode, hook: outcome.hook?.outcome },
    'stop ended',
  );
  return outcome;
}

async function hookAndStop(job: Job, claim: StopReport, stop: SharedStop): Promise<Outcome> {
  // As with the kubelet, a hook that overruns is not cancelled. It ends with the container.
  const exited = new AbortController();
  try {
    const hook = claim.tookOver ? undefined : (claim.hook ?? (await runHookWithin(job, stop, exited.signal)));
    if (claim.phase === 'RunningHook') {
      stop.recordHook(hook);
      void sleep(PROGRESS_REPORT_MS, exited.signal).then(
        () => exited.signal.aborted || update(job, { phase: 'Stopping', hook }),
      );
    }
    while (job.isHeldBack() && stop.remainingMs > 0 && !stop.takenOver.aborted) await sleep(SIDECAR_POLL_MS);
    await signalAndKill(job, stop);
    return stopped(stop.noteExit(await job.runtime.inspect(stop.containerID).catch(() => undefined)), hook);
  } finally {
    exited.abort();
  }
}

async function runHookWithin(job: Job, stop: SharedStop, signal: AbortSignal): Promise<HookResult | undefined> {
  const { order } = job;
  if (!hasHook(job)) return undefined;
  if (order.gracePeriodSeconds === 0) return { outcome: 'Skipped' };
  const isTooLate = (): boolean => stop.remainingMs <= 0 || stop.takenOver.aborted;
  const timedOut = (): HookResult =>
    stop.takenOver.aborted
      ? TAKEN_OVER
      : { outcome: 'TimedOut', message: `it outlasted the grace period of ${order.gracePeriodSeconds} s` };
  const run = async (): Promise<HookResult> => {
    // A new stop has loaded its hooks before its claim, but a resumed one may have to wait for room.
    for (; !isTooLate(); await sleep(RETRY_MS)) {
      const hooks = await loadHooks(job);
      if (!hooks || isTooLate()) continue;
      const container = named(hooks, order.name);
      if (!container) return { outcome: 'Failed', message: 'the request was deleted before its hook was read' };
      return job.runHook({ container, order, containerID: stop.containerID, signal });
    }
    return timedOut();
  };
  return Promise.race([run(), sleep(stop.remainingMs, AbortSignal.any([signal, stop.takenOver])).then(timedOut)]);
}

/** containerd forgets its SIGKILL timer if it or the caller dies, so each attempt passes the remaining grace period. */
function signalAndKill({ runtime }: NodeContext, stop: SharedStop): Promise<void> {
  return withRetries(() =>
    runtime.stop(stop.containerID, Math.max(MIN_STOP_SECONDS, Math.ceil(stop.remainingMs / 1000))),
  );
}

/** Retries without limit while the runtime is down, but gives up once it has refused the call several times. */
async function withRetries<T>(call: () => Promise<T>): Promise<T> {
  for (let refusals = 0; ; await sleep(RETRY_MS * (refusals + 1))) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof RuntimeUnreachable) && ++refusals >= MAX_REFUSALS) throw error;
    }
  }
}

function stopped(instance: Instance | undefined, hook: HookResult | undefined): Outcome {
  return { phase: 'Stopped', hook, exitCode: instance?.exitCode, ranSeconds: instance?.ranSeconds };
}

function update({ reporter, request, order, log }: Job, outcome: Outcome): Promise<unknown> {
  return reporter.write(request, order.name, log, (_, stored) =>
    stored && isClaim(stored) ? { ...stored, ...outcome } : undefined,
  );
}

/** The result is capped at the whole grace period, in case the node's clock was set back. */
function remainingGraceMs({ deadline, gracePeriodSeconds }: JournalEntry, { nodeTimeMs }: NodeContext): number {
  return Math.min(Date.parse(deadline) - nodeTimeMs() || 0, gracePeriodSeconds * 1000);
}
