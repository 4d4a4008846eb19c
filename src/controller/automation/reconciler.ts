import type { Registry } from 'prom-client';
import type { Automation } from '../../api/automation.ts';
import { CAUSE } from '../../api/causes.ts';
import { AUTOMATION_LIMIT } from '../../api/limits.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { AUTOMATIONS, ROLLOUTS } from '../../api/resources.ts';
import type { RolloutSummary, RunCause } from '../../api/rollout.ts';
import { workloadKeyOf } from '../../domain/automation.ts';
import { isReload } from '../../domain/reload.ts';
import type { FollowedPod } from '../../domain/staleness/followed-pod.ts';
import { hasCause, ignoring, isConflict, isRefusal } from '../../kube/errors.ts';
import { oncePer } from '../../kube/look-up.ts';
import { isSameJson, keyOf, parseKey } from '../../kube/object.ts';
import { clip, messageOf } from '../../kube/text.ts';
import { WorkQueue } from '../../kube/work-queue.ts';
import { exceeds } from '../cache/bounds.ts';
import { podKey } from '../cache/pod-key.ts';
import { isWholeAutomation } from '../cache/trim-others.ts';
import { statusPatch, type ControllerContext } from '../context.ts';
import type { Child } from './child.ts';
import type { AutomationInput, AutomationProblem, Refusal, Template } from './input.ts';
import { registerAutomationMetrics } from './metrics.ts';
import { sourceNeedsOf } from './needs.ts';
import { planAutomation, type AutomationPlan } from './plan.ts';
import { requesterRefusalOf } from './requester.ts';
import { readTemplate } from './revisions.ts';
import { RunLimiter } from './run-limiter.ts';
import { DigestKeyMissing, Sources, type Readings } from './sources.ts';
import { Targets } from './targets.ts';

/** A workload that scales makes many Pods at once, and one look at them all is enough. */
const POD_DELAY_MS = 250;
/** Nothing tells us when a policy or a right changes, so what was refused is tried again. */
const RETRY_MS = 10_000;
/** A little under an hour, so that a lost right shows within one. */
const RIGHTS_MS = 3_540_000;

type Survey = Pick<AutomationInput, 'pods' | 'knowledgeOf' | 'needs' | 'problem'> & Readings;

/** What is remembered of an automation until it is edited. The times are monotonic. */
interface Memory {
  /** When the requester's rights must be checked again. */
  rightsUntilMs: number;
  /** By workload: why its rollout was not created. */
  refusals: Map<string, Refusal & { untilMs: number }>;
}

/** Applies the plans for automations. Its keys are NAMESPACE/NAME. */
export class AutomationReconciler {
  readonly queue: WorkQueue;
  readonly #context: ControllerContext;
  readonly #sources: Sources;
  readonly #targets: Targets;
  readonly #limiter: RunLimiter;
  readonly #countRun: (cause: RunCause) => void;
  readonly #memories = new Map<string, Memory>();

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
    this.#targets = new Targets(context, (key, hasNewInstance) => {
      // A new container may have started on content that we have not read yet, so read it before recording any.
      if (hasNewInstance) this.#sources.invalidate(key);
      this.queue.addAfter(key, POD_DELAY_MS);
    });
    this.#limiter = new RunLimiter(caches.rollouts, maxAutomaticRuns, (key) => this.queue.add(key));
    this.#countRun = registerAutomationMetrics(context, registry);
    caches.automations.onChange((current, previous, { metadata }) => {
      const key = keyOf(metadata);
      if (!current) context.plannedAutomations.delete(metadata.uid);
      // A new object of the same name has stored nothing yet.
      if (!current) this.#sources.invalidate(key);
      if (current?.metadata.generation !== previous?.metadata.generation) this.#memories.delete(key);
      this.queue.add(key);
    });
    caches.rollouts.onChange((_current, _previous, { metadata }) => {
      const owner = caches.automationByUid(metadata.labels?.[LABEL.automationUid] ?? '');
      if (owner) this.queue.add(keyOf(owner.metadata));
    });
  }

  async stop(): Promise<void> {
    await this.queue.stop();
    this.#sources.stop();
  }

  async #reconcile(key: string): Promise<number | undefined> {
    const { client, caches, clock, records } = this.#context;
    const cached = caches.automations.get(parseKey(key));
    const automation = cached && !isWholeAutomation(cached) ? await client.get(AUTOMATIONS, cached.metadata) : cached;
    if (!automation || automation.metadata.deletionTimestamp) {
      this.#sources.follow(key, []);
      this.#limiter.waiting.delete(key);
      this.#memories.delete(key);
      return undefined;
    }
    const memory = this.#memories.get(key) ?? { rightsUntilMs: 0, refusals: new Map() };
    this.#memories.set(key, memory);
    // The Pods are taken after the rollouts, so that they show all that a finished run has done.
    const rollouts = await this.#rolloutsOf(automation);
    const survey = await this.#survey(automation, memory);
    const plan = await this.#plan({ ...survey, automation, rollouts }, memory);
    if (!(await this.#write(automation, plan))) return undefined;
    survey.confirm();
    this.#context.plannedAutomations.add(automation.metadata.uid);
    for (const [pod, record] of plan.records) records.save(pod, ANNOTATION.configRecord, record);
    if (plan.toCreate) await this.#create(automation, plan.toCreate, memory);
    for (const { metadata } of plan.toDelete)
      await client.delete(ROLLOUTS, metadata, { uid: metadata.uid }).catch(ignoring(409));
    const needsRetry = survey.needsPoll || memory.refusals.size > 0 || plan.toCreate;
    return Math.min(
      needsRetry ? RETRY_MS : memory.rightsUntilMs - clock.now().monotonicMs,
      plan.recheckInMs ?? Infinity,
    );
  }

  async #survey(automation: Automation, memory: Memory): Promise<Survey> {
    const key = keyOf(automation.metadata);
    const { client, clock, records } = this.#context;
    const knowledgeOf = oncePer((pod: FollowedPod) => records.of(pod));
    const failed = (problem: AutomationProblem, needsPoll = false): Survey => {
      this.#sources.follow(key, []);
      return { pods: [], knowledgeOf, needs: [], problem, readings: new Map(), confirm: () => {}, needsPoll };
    };
    const excess = this.#excessOf(automation);
    if (excess) return failed({ reason: 'LimitExceeded', message: excess }, true);
    try {
      const { pods, problem } = await this.#targets.podsOf(automation);
      if (problem) return failed(problem);
      // Ask now. While we read, a request may move its check to the Pod's annotation, which these copies would lack.
      for (const pod of pods) knowledgeOf(pod);
      if (memory.rightsUntilMs <= clock.now().monotonicMs) {
        const refusal = await requesterRefusalOf(client, automation);
        if (refusal) return failed({ reason: 'RunRefused', message: refusal }, true);
        memory.rightsUntilMs = clock.now().monotonicMs + RIGHTS_MS;
      }
      const { needs, excess: tooMany } = sourceNeedsOf(automation.spec, pods);
      if (tooMany) return failed({ reason: 'LimitExceeded', message: tooMany });
      return { pods, knowledgeOf, needs, ...(await this.#sources.read(key, needs)) };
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

  /** The cache may lag behind a run that has just been noted, which must not be taken for a cancelled one. */
  async #rolloutsOf({ metadata: { namespace, uid }, status }: Automation): Promise<RolloutSummary[]> {
    const { client, caches } = this.#context;
    const rollouts = new Map(caches.rolloutsOfAutomation(`${namespace}/${uid}`).map((one) => [one.metadata.name, one]));
    for (const { rollout: name, isRunning } of status?.workloads ?? []) {
      const live =
        name && isRunning && !rollouts.has(name) ? await client.get(ROLLOUTS, { namespace, name }) : undefined;
      if (live?.metadata.labels?.[LABEL.automationUid] === uid) rollouts.set(live.metadata.name, live);
    }
    return [...rollouts.values()];
  }

  async #plan(
    facts: Survey & Pick<AutomationInput, 'automation' | 'rollouts'>,
    { refusals }: Memory,
  ): Promise<AutomationPlan> {
    const { client, caches, clock } = this.#context;
    const { metadata } = facts.automation;
    const { namespace } = metadata;
    for (const [key, { untilMs }] of refusals) if (untilMs <= clock.now().monotonicMs) refusals.delete(key);
    const templates = new Map<string, Template>();
    for (;;) {
      const plan = planAutomation({
        ...facts,
        templates,
        refusals,
        requestsOf: (pod) => caches.requestsOfPod(podKey(pod.metadata)),
        obstacleToRun: () => this.#limiter.obstacleIn(namespace),
        now: clock.now(),
      });
      for (const owner of plan.toRead)
        templates.set(workloadKeyOf(owner), await readTemplate(client, namespace, owner));
      if (plan.toRead.length > 0) continue;
      // Nothing may be awaited between the plan and these, or two automations could take the same place.
      this.#limiter.waiting[plan.isWaitingForPlace ? 'add' : 'delete'](keyOf(metadata));
      if (plan.toCreate && plan.toCreate.spec.cause?.type !== 'Schedule') this.#limiter.reserve(plan.toCreate.metadata);
      return plan;
    }
  }

  /** False if the automation is gone. */
  async #write(automation: Automation, { status, events }: AutomationPlan): Promise<boolean> {
    const { caches, log } = this.#context;
    if (isSameJson(status, automation.status)) return true;
    const written = await caches.automations
      .patch(automation.metadata, statusPatch(automation, status), { subresource: 'status' })
      .catch(ignoring(404));
    if (!written) return false;
    for (const event of events) {
      const { reason, message: detail } = event;
      this.#context.events.record(AUTOMATIONS, automation.metadata, event);
      log.info({ automation: keyOf(automation.metadata), reason, detail }, 'automation progressed');
    }
    return true;
  }

  /** The next plan notes the run in the status, once the cache shows its rollout. */
  async #create({ metadata }: Automation, child: Child, { refusals }: Memory): Promise<void> {
    const { client, clock, events } = this.#context;
    try {
      await client.create(ROLLOUTS, child);
      this.#countRun(child.spec.cause ?? {});
      const message = `created rollout ${child.metadata.name}: ${child.metadata.annotations?.[ANNOTATION.reason]}`;
      events.record(AUTOMATIONS, metadata, { type: 'Normal', reason: 'RunStarted', message });
    } catch (error) {
      const existing = isConflict(error) ? await client.get(ROLLOUTS, child.metadata) : undefined;
      if (existing?.metadata.labels?.[LABEL.automationUid] === metadata.uid) return;
      if (isRefusal(error) || isConflict(error)) this.#limiter.release(child.metadata);
      // The timer may fire a little early, so the refusal must have expired by then.
      const untilMs = clock.now().monotonicMs + RETRY_MS / 2;
      const { workload, type } = child.spec.cause ?? {};
      const isReloadForbidden = isReload(child.spec) && type !== 'Schedule' && hasCause(error, CAUSE.policyViolation);
      refusals.set(workloadKeyOf(workload), { message: clip(messageOf(error), 800), untilMs, isReloadForbidden });
      this.queue.add(keyOf(metadata));
    }
  }
}
