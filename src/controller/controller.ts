import { once } from 'node:events';
import type { Registry } from 'prom-client';
import { COMPONENT } from '../api/names.ts';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../api/resources.ts';
import { succeededConditionOf } from '../domain/condition.ts';
import { hasDrainFinalizer, hasReleasedPod, isCompleted } from '../domain/request.ts';
import { isNotFound } from '../kube/errors.ts';
import { EventRecorder } from '../kube/events.ts';
import { TopOwners } from '../kube/owners.ts';
import { BUDGETS, PODS } from '../kube/resources.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import { gauge, labelledGauge } from '../process/status-server.ts';
import { AutomationReconciler } from './automation/reconciler.ts';
import { createCaches, type Caches } from './cache/caches.ts';
import type { ControllerContext } from './context.ts';
import { Ledger } from './disruption/ledger.ts';
import { ControllerMetrics } from './metrics.ts';
import { expireRequests } from './request/expiry.ts';
import { RequestReconciler } from './request/reconciler.ts';
import { RolloutReconciler } from './rollout/reconciler.ts';
import { PodRecords } from './staleness/records.ts';

export type ControllerOptions = Pick<
  ControllerContext,
  'client' | 'clock' | 'log' | 'ownNamespace' | 'holdPods' | 'stallSeconds' | 'isUninstalling'
> & {
  registry: Registry;
  /** How many runs that a change caused may be active in the cluster. */
  maxAutomaticRuns: number;
};

/** Puts the caches and the reconcilers together. */
export class Controller {
  readonly caches: Caches;
  readonly #context: ControllerContext;
  readonly #requests: RequestReconciler;
  readonly #rollouts: RolloutReconciler;
  readonly #automations: AutomationReconciler;
  readonly #expiry: WorkQueue;
  /** Has an event, named after the kind, whenever the API server says that it does not serve one. */
  readonly #notServed = new EventTarget();
  #isLeading = false;

  constructor(options: ControllerOptions) {
    const { client, clock, log, registry } = options;
    this.caches = createCaches(client, options.ownNamespace, (resource, err) => {
      const isMissing = isNotFound(err);
      log.warn(
        { err, kind: resource.kind },
        isMissing ? 'the CRD is missing; upgrade the chart to restore it' : 'watch failed',
      );
      if (isMissing) this.#notServed.dispatchEvent(new Event(resource.kind));
    });
    this.#context = {
      ...options,
      caches: this.caches,
      ledger: new Ledger(this.caches, clock),
      records: new PodRecords(this.caches, log),
      plannedAutomations: new Set(),
      metrics: new ControllerMetrics(registry, new TopOwners(client)),
      events: new EventRecorder(client, clock, COMPONENT.controller, (err) => log.warn({ err }, 'event not recorded')),
    };
    this.#requests = new RequestReconciler(this.#context);
    this.#rollouts = new RolloutReconciler(this.#context);
    this.#automations = new AutomationReconciler(this.#context, registry, options.maxAutomaticRuns);
    this.#expiry = expireRequests(this.#context);
    this.#registerGauges(registry);
  }

  /** Whether every request and rollout is over, and every write for them is made. */
  get isAtRest(): boolean {
    const { requests, rollouts } = this.caches;
    return (
      this.#requests.queue.isIdle &&
      this.#rollouts.queue.isIdle &&
      requests
        .values()
        .every(
          (request) =>
            hasReleasedPod(request) ||
            (request.metadata.deletionTimestamp !== undefined && !hasDrainFinalizer(request)),
        ) &&
      rollouts.values().every((rollout) => isCompleted(rollout) || rollout.metadata.deletionTimestamp !== undefined)
    );
  }

  /** Fills the large caches, which a standby keeps too, so that it can take over at once. */
  async warmUp(): Promise<void> {
    await Promise.all([this.caches.pods.start(), this.caches.budgets.start()]);
  }

  /**
   * Our own kinds are listed only now, so that they show everything that the last leader wrote. Each is served as soon as
   * it is listed. This resolves when each is either served or known to lack its CRD.
   */
  async lead(): Promise<void> {
    const { requests, rollouts, automations } = this.caches;
    this.#isLeading = true;
    this.#requests.start();
    this.#expiry.start();
    this.#context.records.queue.start();
    const listed = requests.start().then(() => this.#requests.serveRequests());
    const bothListed = Promise.all([listed, rollouts.start()]);
    // No run may start during an uninstall, which waits for every run to end.
    if (!this.#context.isUninstalling)
      void Promise.all([bothListed, automations.start()]).then(() => this.#automations.queue.start());
    await Promise.all([
      Promise.race([listed, once(this.#notServed, REQUESTS.kind)]),
      Promise.race([
        bothListed.then(() => this.#rollouts.start()),
        once(this.#notServed, ROLLOUTS.kind),
        once(this.#notServed, REQUESTS.kind),
      ]),
    ]);
  }

  async stop(): Promise<void> {
    await Promise.all(
      [this.#requests.queue, this.#rollouts.queue, this.#automations, this.#expiry, this.#context.records.queue].map(
        (part) => part.stop(),
      ),
    );
  }

  flushEvents(): Promise<void> {
    return this.#context.events.flush();
  }

  #registerGauges(registry: Registry): void {
    const queues = [this.#requests.queue, this.#rollouts.queue, this.#automations.queue];
    gauge(registry, 'crr_work_queue_depth', 'Pods, rollouts and automations that wait for a reconcile.', () =>
      queues.reduce((depth, queue) => depth + queue.depth, 0),
    );
    const { pods, budgets, requests, rollouts, automations } = this.caches;
    const watchHelp = 'Whether the watch of a kind is open. Only the leader watches our own kinds.';
    labelledGauge(registry, 'crr_watch_up', watchHelp, ['kind'], (add) => {
      const ofLeader = { [REQUESTS.kind]: requests, [ROLLOUTS.kind]: rollouts, [AUTOMATIONS.kind]: automations };
      const watched = { [PODS.kind]: pods, [BUDGETS.kind]: budgets, ...(this.#isLeading && ofLeader) };
      for (const [kind, { isWatching }] of Object.entries(watched)) add({ kind }, Number(isWatching));
    });
    const activeHelp = 'Requests without a verdict, by what they wait for.';
    labelledGauge(registry, 'crr_active_requests', activeHelp, ['reason'], (add) => {
      for (const request of requests.values()) {
        if (!isCompleted(request)) add({ reason: succeededConditionOf(request)?.reason ?? 'Queued' }, 1);
      }
    });
  }
}
