import type { Registry } from 'prom-client';
import type { Automation } from '../../api/automation.ts';
import { AUTOMATION_LIMIT } from '../../api/limits.ts';
import { ANNOTATION, CONDITION, LABEL } from '../../api/names.ts';
import { AUTOMATIONS, ROLLOUTS } from '../../api/resources.ts';
import type { RolloutSummary, RunCause } from '../../api/rollout.ts';
import { conditionOf } from '../../domain/condition.ts';
import { ignoring, isConflict } from '../../kube/errors.ts';
import { isSameJson, keyOf, parseKey } from '../../kube/object.ts';
import { clip, messageOf } from '../../kube/text.ts';
import { WorkQueue } from '../../kube/work-queue.ts';
import { workloadKindOf, workloadResource } from '../../kube/workloads.ts';
import { exceeds } from '../cache/bounds.ts';
import { isWholeAutomation, isWholeRollout } from '../cache/trim-others.ts';
import { isRefusal, statusPatch, type ControllerContext } from '../context.ts';
import { runNumberOf, type Child } from './child.ts';
import { DigestKeyMissing } from './digest-key.ts';
import type { AutomationInput, AutomationProblem } from './input.ts';
import { registerAutomationMetrics } from './metrics.ts';
import { sourceNeedsOf } from './needs.ts';
import { planAutomation, type AutomationPlan } from './plan.ts';
import { Sources, type Readings } from './sources.ts';
import { Targets } from './targets.ts';
import { isLimited, RunLimiter } from './run-limiter.ts';

/** A workload that scales makes many Pods at once, and one look at them all is enough. */
const POD_DELAY_MS = 250;
/** Nothing tells us when a policy or a right changes, so what was refused is tried again. */
const RETRY_MS = 10_000;

type Survey = Pick<AutomationInput, 'pods' | 'needs' | 'problem'> & Readings;

/** Applies the plans for automations. Its keys are NAMESPACE/NAME. */
export class AutomationReconciler {
  readonly queue: WorkQueue;
  readonly #context: ControllerContext;
  readonly #sources: Sources;
  readonly #targets: Targets;
  readonly #limiter: RunLimiter;
  readonly #countRun: (cause: RunCause) => void;
  /** Why an automation's last rollout was not created. It is dropped when the next attempt is due. */
  readonly #refusals = new Map<string, { message: string; untilMs: number }>();

  constructor(context: ControllerContext, registry: Registry, maxAutomaticRuns: number) {
    const { caches, log } = context;
    this.#context = context;
    this.queue = new WorkQueue({
      concurrency: 4,
      tenantOf: (key) => parseKey(key).namespace ?? '',
      concurrencyPerTenant: 2,
      work: (key) => this.#reconcile(key),
      onError: (err, automation) =>
        log[isConflict(err) ? 'debug' : 'warn']({ err, automation }, 'reconcile failed; retrying'),
    });
    this.#sources = new Sources(context, (key) => this.queue.add(key));
    this.#targets = new Targets(context, (key) => this.queue.addAfter(key, POD_DELAY_MS));
    this.#limiter = new RunLimiter(caches.rollouts, maxAutomaticRuns, (key) => this.queue.add(key));
    this.#countRun = registerAutomationMetrics(context, registry);
    caches.automations.onChange((current, previous) => {
      const key = keyOf((current ?? previous)?.metadata ?? { name: '' });
      // A new object of the same name has stored nothing yet.
      if (!current) this.#sources.invalidate(key);
      if (current?.metadata.generation !== previous?.metadata.generation) this.#refusals.delete(key);
      this.queue.add(key);
    });
    caches.rollouts.onChange((current, previous) => {
      const owner = caches.automationByUid((current ?? previous)?.metadata.labels?.[LABEL.automationUid] ?? '');
      if (owner) this.queue.add(keyOf(owner.metadata));
    });
  }

  async stop(): Promise<void> {
    await this.queue.stop();
    this.#sources.stop();
  }

  async #reconcile(key: string): Promise<number | undefined> {
    const { client, caches } = this.#context;
    const cached = caches.automations.get(parseKey(key));
    const automation = cached && !isWholeAutomation(cached) ? await client.get(AUTOMATIONS, cached.metadata) : cached;
    if (!automation || automation.metadata.deletionTimestamp) {
      this.#sources.forget(key);
      this.#limiter.setWaiting(key, false);
      this.#refusals.delete(key);
      return undefined;
    }
    const survey = await this.#survey(automation);
    const rollouts = await this.#rolloutsOf(automation);
    let plan = await this.#plan(automation, survey, rollouts);
    let written = await this.#write(automation, plan);
    if (!written) return undefined;
    survey.confirm();

    if (plan.toCreate) {
      const created = await this.#create(written, plan.toCreate);
      plan = await this.#plan(written, { ...survey, readings: new Map() }, [
        ...rollouts,
        ...(created ? [created] : []),
      ]);
      written = await this.#write(written, plan);
    }
    for (const { metadata } of plan.toDelete)
      await client.delete(ROLLOUTS, metadata, { uid: metadata.uid }).catch(ignoring(409));
    const needsRetry = survey.needsPoll || this.#refusals.has(key) || plan.toCreate;
    return needsRetry ? Math.min(RETRY_MS, plan.recheckInMs ?? RETRY_MS) : plan.recheckInMs;
  }

  async #survey(automation: Automation): Promise<Survey> {
    const key = keyOf(automation.metadata);
    const failed = (problem: AutomationProblem, needsPoll = false): Survey => {
      this.#sources.forget(key);
      return { pods: [], needs: [], problem, readings: new Map(), confirm: () => {}, needsPoll };
    };
    const excess = this.#excessOf(automation);
    if (excess) return failed({ reason: 'LimitExceeded', message: excess }, true);
    try {
      const { pods, problem } = await this.#targets.podsOf(automation);
      if (problem) return failed(problem);
      const { needs, excess: tooMany } = sourceNeedsOf(automation.spec, pods);
      if (tooMany) return failed({ reason: 'LimitExceeded', message: tooMany });
      return { pods, needs, ...(await this.#sources.read(key, needs)) };
    } catch (error) {
      if (!isRefusal(error) && !(error instanceof DigestKeyMissing)) throw error;
      return failed({ reason: 'CannotRead', message: messageOf(error) }, true);
    }
  }

  #excessOf({ metadata, spec }: Automation): string | undefined {
    const { perNamespace, specLength } = AUTOMATION_LIMIT;
    if (exceeds(spec, specLength))
      return `its spec is longer than ${specLength} characters; choose the Pods by fewer terms`;
    const all = this.#context.caches.automationsIn(metadata.namespace ?? '');
    const rankOf = (other: Automation['metadata']): string => `${other.creationTimestamp}/${other.name}`;
    return all.length > perNamespace &&
      all.filter((other) => rankOf(other.metadata) < rankOf(metadata)).length >= perNamespace
      ? `its namespace has ${perNamespace} older automations, which is the limit; delete some`
      : undefined;
  }

  async #rolloutsOf({ metadata: { namespace, uid }, status }: Automation): Promise<RolloutSummary[]> {
    const cached = this.#context.caches.rolloutsOfAutomation(`${namespace}/${uid}`);
    // The cache may lag behind the last run. Of a run that has yet to be noted, it may lack the changes.
    const unnoted = cached.find((rollout) => runNumberOf(rollout) > (status?.runs ?? 0) && !isWholeRollout(rollout));
    const isLastCached = cached.some(({ metadata }) => metadata.name === status?.lastRollout);
    const name = unnoted?.metadata.name ?? (isLastCached ? undefined : status?.lastRollout);
    const live = name === undefined ? undefined : await this.#context.client.get(ROLLOUTS, { namespace, name });
    const others = cached.filter((rollout) => rollout !== unnoted);
    return live?.metadata.labels?.[LABEL.automationUid] === uid ? [...others, live] : others;
  }

  async #plan(automation: Automation, survey: Survey, rollouts: RolloutSummary[]): Promise<AutomationPlan> {
    const { client, caches, clock, stallSeconds } = this.#context;
    const { namespace = '' } = automation.metadata;
    const key = keyOf(automation.metadata);
    if ((this.#refusals.get(key)?.untilMs ?? Infinity) <= clock.now().monotonicMs) this.#refusals.delete(key);
    const planWith = (live?: AutomationInput['live']): AutomationPlan =>
      planAutomation({
        ...survey,
        automation,
        rollouts,
        live,
        creationVersionOf: this.#targets.creationVersionOf,
        openRequestsOf: ({ metadata }) => caches.openRequestsOfRollout(metadata.uid),
        whyNoRoomFor: (name) => this.#limiter.obstacleFor(keyOf({ namespace, name })),
        refusal: this.#refusals.get(key)?.message,
        stallSeconds,
        now: clock.now(),
      });
    let plan = planWith();
    if (plan.needsWorkload) {
      const { targetRef } = automation.spec.rollout;
      const kind = workloadKindOf(targetRef);
      const workload =
        kind && targetRef && (await client.get(workloadResource(kind), { namespace, name: targetRef.name }));
      plan = planWith({ workload });
    }
    // Nothing may be awaited between the plan and these, or two automations could take the same turn.
    this.#limiter.setWaiting(key, conditionOf(plan, CONDITION.progressing)?.reason === 'WaitingForTurn');
    if (plan.toCreate && isLimited(plan.toCreate)) this.#limiter.reserve(keyOf(plan.toCreate.metadata));
    return plan;
  }

  async #write(automation: Automation, { status, events }: AutomationPlan): Promise<Automation | undefined> {
    const { client, caches, log } = this.#context;
    if (isSameJson(status, automation.status)) return automation;
    const written = await client
      .patch(AUTOMATIONS, automation.metadata, statusPatch(automation, status), { subresource: 'status' })
      .catch(ignoring(404));
    if (!written) return undefined;
    caches.automations.observe(written);
    for (const event of events) {
      this.#context.events.record(AUTOMATIONS, automation.metadata, event);
      log.info(
        { automation: keyOf(automation.metadata), reason: event.reason, detail: event.message },
        'automation progressed',
      );
    }
    return written;
  }

  /** Resolves to undefined if the API server did not take it. */
  async #create({ metadata }: Automation, child: Child): Promise<RolloutSummary | undefined> {
    const { client, clock, events } = this.#context;
    try {
      const created = await client.create(ROLLOUTS, child);
      this.#countRun(child.spec.cause ?? {});
      const message = `created rollout ${child.metadata.name}: ${child.metadata.annotations?.[ANNOTATION.reason]}`;
      events.record(AUTOMATIONS, metadata, { type: 'Normal', reason: 'RunStarted', message });
      return created;
    } catch (error) {
      const existing = isConflict(error) ? await client.get(ROLLOUTS, child.metadata) : undefined;
      if (existing?.metadata.labels?.[LABEL.automationUid] === metadata.uid) return existing;
      if (isRefusal(error) || isConflict(error)) this.#limiter.release(keyOf(child.metadata));
      // The timer may fire a little early, so the refusal must have expired by then.
      const untilMs = clock.now().monotonicMs + RETRY_MS / 2;
      this.#refusals.set(keyOf(metadata), { message: clip(messageOf(error), 800), untilMs });
      return undefined;
    }
  }
}
