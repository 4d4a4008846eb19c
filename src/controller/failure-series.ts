import { Gauge, type Registry } from 'prom-client';
import { REQUEST_FAILURE_REASONS, ROLLOUT_FAILURE_REASONS } from '../api/reasons.ts';

/** Failures in further namespaces are reported without a namespace. */
export const MAX_FAILING_NAMESPACES = 500;
export const FAILURE_RETENTION_MS = 3_600_000;

const KNOWN_REASONS = new Set<string>([...REQUEST_FAILURE_REASONS, ...ROLLOUT_FAILURE_REASONS]);

/** A rollout copies its reason from a request's status, which a namespace's owner may be allowed to write. */
export const resultLabelOf = (reason: string): string => (KNOWN_REASONS.has(reason) ? reason : 'Other');

interface Failure {
  kind: string;
  result: string;
  timeMs: number;
}

/**
 * When each namespace last had each kind of failure. It is a time and not a count, because a counter that first
 * appears at 1 shows no increase, and an alert would miss a namespace's first failure.
 *
 * Only age removes a series, so no namespace can push another out. Tenants choose no label but the namespace.
 */
export class FailureSeries {
  /** By namespace, then by kind and result. */
  readonly #failures = new Map<string, Map<string, Failure>>();

  constructor(registry: Registry) {
    const gauge: Gauge = new Gauge({
      name: 'crr_last_failure_timestamp_seconds',
      help: 'When a request or a run of a rollout last failed. Kept for an hour.',
      labelNames: ['workload_namespace', 'kind', 'result'],
      aggregator: 'max',
      registers: [registry],
      collect: () => {
        gauge.reset();
        for (const [workload_namespace, failures] of this.#failures) {
          for (const [key, { kind, result, timeMs }] of failures) {
            if (timeMs < Date.now() - FAILURE_RETENTION_MS) failures.delete(key);
            else gauge.set({ workload_namespace, kind, result }, timeMs / 1000);
          }
          if (failures.size === 0) this.#failures.delete(workload_namespace);
        }
      },
    });
  }

  record(namespace: string, kind: string, reason: string): void {
    const hasRoom = this.#failures.has(namespace) || this.#failures.size < MAX_FAILING_NAMESPACES;
    const key = hasRoom ? namespace : '';
    const result = resultLabelOf(reason);
    const failures = this.#failures.get(key) ?? new Map<string, Failure>();
    this.#failures.set(key, failures.set(`${kind}/${result}`, { kind, result, timeMs: Date.now() }));
  }
}
