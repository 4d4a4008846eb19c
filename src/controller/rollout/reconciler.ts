import { LABEL } from '../../api/names.ts';
import { REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import type { Rollout, RolloutStatus, RolloutSummary } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { hasStoppedNothing, isCompleted } from '../../domain/request.ts';
import { ignoring, isConflict } from '../../kube/errors.ts';
import { isSameJson, keyOf, parseKey } from '../../kube/object.ts';
import { WorkQueue } from '../../kube/work-queue.ts';
import { isWholeRollout } from '../cache/trim-others.ts';
import { statusPatch, type ControllerContext } from '../context.ts';
import { specForPodOf } from '../staleness/due-containers.ts';
import { planRollout } from './machine.ts';
import { advanceReplacement } from './replacement.ts';
import { Runs, type RolloutId } from './runs.ts';
import { Snapshot } from './snapshot.ts';
import { isRunDue } from './status.ts';
import { reportToWorkload } from './workload-event.ts';

/** Nothing reports that a workload which lacks Pods was scaled down, so it is polled. */
const POLL_MS = 1000;

/** Applies the plans for rollouts. Its keys are NAMESPACE/UID. */
export class RolloutReconciler {
  readonly queue: WorkQueue;
  readonly #context: ControllerContext;
  readonly #runs: Runs;

  constructor(context: ControllerContext) {
    const { caches, log } = context;
    this.#context = context;
    this.#runs = new Runs(context, (rollout) => this.#add(rollout));
    this.queue = new WorkQueue({
      concurrency: 8,
      tenantOf: (key) => parseKey(key).namespace ?? '',
      // Each rollout then sees what the one before has proposed, so two of them seldom choose the same Pod.
      concurrencyPerTenant: 1,
      work: (key) => this.#reconcile({ namespace: parseKey(key).namespace, uid: parseKey(key).name }),
      onError: (err, key) => {
        const rollout = keyOf(caches.rolloutByUid(parseKey(key).name)?.metadata ?? { name: key });
        log[isConflict(err) ? 'debug' : 'warn']({ err, rollout }, 'reconcile failed; retrying');
      },
    });
    caches.rollouts.onChange((_current, _previous, { metadata }) => this.#add(metadata));
    // A newer change may end a run.
    caches.automations.onChange((_current, _previous, { metadata: { namespace, uid } }) => {
      for (const rollout of caches.rolloutsOfAutomation(`${namespace}/${uid}`))
        if (!isCompleted(rollout)) this.#add(rollout.metadata);
    });
    caches.requests.onChange((_current, _previous, { metadata: { namespace, labels } }) => {
      const uid = labels?.[LABEL.rolloutUid];
      if (uid !== undefined) this.#add({ namespace, uid });
    });
  }

  /** Call it once all rollouts and requests are in the cache. */
  async start(): Promise<void> {
    try {
      await this.#runs.recover();
      this.queue.start();
    } catch (err) {
      this.#context.log.warn({ err }, 'cannot list the Pod lists of rollouts; retrying');
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      return this.start();
    }
  }

  #add(rollout: RolloutId): void {
    this.queue.add(keyOf({ namespace: rollout.namespace, name: rollout.uid }));
  }

  async #reconcile(id: RolloutId): Promise<number | undefined> {
    const rollout = this.#context.caches.rolloutByUid(id.uid);
    if (!rollout || rollout.metadata.deletionTimestamp) await this.#cleanUp(id, undefined);
    else if (isRunDue(rollout)) await this.#startRun(rollout);
    else {
      const whole = isWholeRollout(rollout) ? rollout : await this.#readLive(rollout);
      if (!whole?.spec.cause?.replacesPods || isCompleted(whole)) return whole && this.#advance(whole);
      const status = await advanceReplacement(this.#context, whole);
      if (!isSameJson(status, whole.status)) await this.#writeStatus(whole, status);
      return 2 * POLL_MS;
    }
    return undefined;
  }

  async #startRun(cached: RolloutSummary): Promise<void> {
    // If the answer to our last start was lost, that run's Pod list must not be replaced.
    const rollout = await this.#readLive(cached);
    if (rollout && isRunDue(rollout)) await this.#writeStatus(rollout, await this.#runs.start(rollout));
  }

  async #advance(rollout: Rollout): Promise<number | undefined> {
    const { namespace, uid } = rollout.metadata;
    const run = isCompleted(rollout) ? undefined : await this.#runs.resume(rollout);
    const snapshot = new Snapshot(this.#context, rollout, run, await specForPodOf(this.#context, rollout), (podName) =>
      this.#runs.isOvertaken(rollout, podName),
    );
    await snapshot.confirmMissing();
    let plan = planRollout(snapshot.input());
    while (plan.toRead?.length || plan.toCreate?.length) {
      for (const entry of plan.toRead ?? []) await snapshot.readPod(...entry);
      await Promise.all(plan.toCreate?.map((child) => snapshot.create(child)) ?? []);
      plan = planRollout(snapshot.input());
    }
    plan.blocker?.group.waiters.set(uid, () => this.#add({ namespace, uid }));

    const written = isSameJson(plan.status, rollout.status) ? rollout : await this.#writeStatus(rollout, plan.status);
    await this.#cleanUp(rollout.metadata, written);
    if (written && plan.isExpired) {
      const { resourceVersion } = written.metadata;
      await this.#context.client.delete(ROLLOUTS, rollout.metadata, { uid, resourceVersion });
    }
    // The queue logs it, and retries with back-off.
    if (snapshot.createError) throw snapshot.createError;
    return run?.mayLackPods && !rollout.spec.paused ? Math.min(POLL_MS, plan.recheckInMs ?? POLL_MS) : plan.recheckInMs;
  }

  async #readLive({ metadata }: RolloutSummary): Promise<Rollout | undefined> {
    const live = await this.#context.client.get(ROLLOUTS, metadata);
    if (live?.metadata.uid !== metadata.uid) return undefined;
    this.#context.caches.rollouts.observe(live);
    return live;
  }

  async #writeStatus(rollout: Rollout, status: RolloutStatus): Promise<Rollout | undefined> {
    const { caches, events, metrics, log } = this.#context;
    // A merge patch would keep the fields of the last run's strategy that this run's lacks.
    const cleared = Object.keys(rollout.status?.strategy ?? {}).map((field) => [field, null] as const);
    const strategy = status.strategy && { ...Object.fromEntries(cleared), ...status.strategy };
    const patch = statusPatch(rollout, { ...status, strategy });
    const written = await caches.rollouts
      .patch(rollout.metadata, patch, { subresource: 'status' })
      .catch(ignoring(404));
    if (!written) return undefined;

    const verdict = succeededConditionOf(written);
    const isNewRun = status.run !== rollout.status?.run;
    const hasEnded = isCompleted(written) && (isNewRun || !isCompleted(rollout));
    if (verdict && (hasEnded || isNewRun)) {
      const { reason, message } = verdict;
      events.record(ROLLOUTS, rollout.metadata, {
        type: verdict.status === 'False' ? 'Warning' : 'Normal',
        reason,
        message,
      });
      log.info({ rollout: keyOf(rollout.metadata), run: status.run, reason, detail: message }, 'rollout progressed');
      if (!hasEnded) return written;
      metrics.recordRollout(reason, rollout.metadata.namespace);
      reportToWorkload(this.#context, written).catch((err: unknown) => log.warn({ err }, 'event not recorded'));
    }
    return written;
  }

  /** Withdraws the requests that have stopped nothing and are no longer wanted, and forgets a run that is over. */
  async #cleanUp(id: RolloutId, rollout: Rollout | undefined): Promise<void> {
    const { client, caches } = this.#context;
    const isRunning = rollout !== undefined && !isCompleted(rollout);
    const wanted = new Set(isRunning ? rollout.status?.inHand?.map(({ request }) => request) : []);
    const unwanted = caches
      .openRequestsOfRollout(id.uid)
      .filter((request) => !wanted.has(request.metadata.name) && !isCompleted(request) && hasStoppedNothing(request))
      .filter(({ metadata }) => !metadata.deletionTimestamp);
    // After a write whose answer was lost, the rollout may list requests that our copy does not.
    if (rollout && unwanted.length > 0) {
      const live = await this.#readLive(rollout);
      if (live && live.metadata.resourceVersion !== rollout.metadata.resourceVersion) return;
    }
    // Conditional on the version, so that a request whose stop has just been claimed is left to finish.
    await Promise.all(
      unwanted.map(({ metadata }) => client.delete(REQUESTS, metadata, { resourceVersion: metadata.resourceVersion })),
    );
    if (!isRunning) await this.#runs.end(id);
  }
}
