import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import {
  CHECK_SUCCESS_REASON,
  RELOAD_SUCCESS_REASON,
  REQUEST_FAILURE_REASONS,
  SUCCESS_REASON,
} from '../api/reasons.ts';
import type { RecreateRequest } from '../api/request.ts';
import { REQUESTS, ROLLOUTS } from '../api/resources.ts';
import { succeededConditionOf } from '../domain/condition.ts';
import { isCompleted } from '../domain/request.ts';
import { named } from '../kube/object.ts';
import type { Owner, TopOwners } from '../kube/owners.ts';
import type { PodSummary } from '../kube/resources.ts';
import { counter } from '../process/status-server.ts';
import { FailureSeries } from './failure-series.ts';
import { newHookFailures, newlyStopped } from './request/events.ts';

const WORKLOAD_LABELS = ['workload_namespace', 'workload_kind', 'workload', 'workload_container'] as const;
type WorkloadLabels = Record<(typeof WORKLOAD_LABELS)[number], string>;

const SUCCESSES = [SUCCESS_REASON, RELOAD_SUCCESS_REASON];

/** Past this, the series of the container that was restarted longest ago are dropped. */
export const MAX_WORKLOAD_SERIES = 2000;

export class ControllerMetrics {
  readonly #requests: Counter;
  readonly #rollouts: Counter;
  readonly #steps: Histogram;
  readonly #hookFailures: Counter;
  readonly #restarts: Counter;
  readonly #lastRestart: Gauge;
  readonly #failures: FailureSeries;
  readonly #owners: TopOwners;
  readonly #workloads = new Map<string, WorkloadLabels>();

  constructor(registry: Registry, owners: TopOwners) {
    this.#owners = owners;
    this.#requests = counter(registry, 'crr_requests_total', 'Completed requests.', ['result']);
    this.#rollouts = counter(registry, 'crr_rollouts_total', 'Completed runs of rollouts.', ['result']);
    const hookHelp = 'preStop hooks that did not succeed.';
    this.#hookFailures = counter(registry, 'crr_hook_failures_total', hookHelp, ['outcome']);
    this.#restarts = counter(registry, 'crr_planned_restarts_total', 'Containers stopped on request.', WORKLOAD_LABELS);
    this.#lastRestart = new Gauge({
      name: 'crr_last_planned_restart_timestamp_seconds',
      help: 'When a container was last stopped on request.',
      labelNames: WORKLOAD_LABELS,
      aggregator: 'max',
      registers: [registry],
    });
    this.#steps = new Histogram({
      name: 'crr_step_duration_seconds',
      help: 'Time that completed requests spent in each step.',
      labelNames: ['step'],
      buckets: [0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600],
      registers: [registry],
    });
    this.#failures = new FailureSeries(registry);
    // A series that first appears at 1 shows no increase, so an alert would miss the first failure.
    for (const result of [...SUCCESSES, ...REQUEST_FAILURE_REASONS]) this.#requests.inc({ result }, 0);
    for (const outcome of ['Failed', 'TimedOut']) this.#hookFailures.inc({ outcome }, 0);
  }

  /** Counts what one status write changed. */
  recordRequest(before: RecreateRequest, after: RecreateRequest, pod: PodSummary | undefined, nowMs: number): void {
    for (const { hook } of newHookFailures(before, after)) this.#hookFailures.inc({ outcome: hook?.outcome ?? '' });
    const stopped = newlyStopped(before, after);
    const recordStops = (owner?: Owner): void => {
      const { kind: workload_kind, name: workload } = owner ?? { kind: 'Pod', name: after.spec.podName };
      const labels = { workload_namespace: after.metadata.namespace ?? '', workload_kind, workload };
      for (const { name } of stopped) this.#recordRestart({ ...labels, workload_container: name }, nowMs);
    };
    // Finding the owner may take a read, for which a reconcile must not wait.
    if (pod && stopped.length > 0) void this.#owners.of(pod).then(recordStops);
    else recordStops();
    if (isCompleted(before) || !isCompleted(after)) return;
    const result = succeededConditionOf(after)?.reason ?? '';
    if (result === CHECK_SUCCESS_REASON) return;
    this.#requests.inc({ result });
    if (!SUCCESSES.includes(result)) this.#failures.record(after.metadata.namespace ?? '', REQUESTS.kind, result);
    this.#recordSteps(after);
  }

  recordRollout(result: string, namespace = ''): void {
    this.#rollouts.inc({ result });
    if (!SUCCESSES.includes(result)) this.#failures.record(namespace, ROLLOUTS.kind, result);
  }

  #recordRestart(labels: WorkloadLabels, nowMs: number): void {
    const key = Object.values(labels).join('/');
    this.#workloads.delete(key);
    this.#workloads.set(key, labels);
    this.#restarts.inc(labels);
    this.#lastRestart.set(labels, nowMs / 1000);
    const [oldest] = this.#workloads;
    if (!oldest || this.#workloads.size <= MAX_WORKLOAD_SERIES) return;
    this.#workloads.delete(oldest[0]);
    this.#restarts.remove(oldest[1]);
    this.#lastRestart.remove(oldest[1]);
  }

  #recordSteps({ metadata, spec, status = {} }: RecreateRequest): void {
    const observe = (step: string, from: string | undefined, to: string | undefined): void => {
      if (from && to) this.#steps.observe({ step }, Math.max(0, Date.parse(to) - Date.parse(from)) / 1000);
    };
    observe('queue', metadata.creationTimestamp, status.startTime);
    if (spec.strategy?.unreadyGracePeriodSeconds !== undefined) {
      observe('drain', status.startTime, status.stopOrders?.map(({ orderTime }) => orderTime).sort()[0]);
    }
    for (const { name, stopTime, completionTime } of status.containerRecreateStates ?? []) {
      observe('stop', named(status.stopOrders, name)?.orderTime, stopTime);
      observe('replacement', stopTime, completionTime);
    }
    observe('total', metadata.creationTimestamp, status.completionTime);
  }
}
