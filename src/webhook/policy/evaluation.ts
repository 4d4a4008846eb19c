import { hash } from 'node:crypto';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { READINESS_GATE } from '../../api/names.ts';
import type { Policy } from '../../api/policy.ts';
import type { RolloutSpec } from '../../api/rollout.ts';
import { textOf } from '../../domain/advice/message.ts';
import { hasGate } from '../../domain/gate.ts';
import { sidecarsOf } from '../../domain/pod.ts';
import { controllerOf } from '../../kube/object.ts';
import type { Container, Pod } from '../../kube/resources.ts';
import { runViolationsOf, violationsOf, type Restart, type Violation } from './rules.ts';
import { coversPod } from './scope.ts';

/** After working this long, an evaluation lets other admissions run. */
const TIME_SLICE_MS = 5;
/** Pods may break one rule in different ways. */
const MAX_MESSAGES_PER_RULE = 3;

/** Judges Pods one at a time by the policies that bind a user. What it keeps does not grow with the Pods' size. */
export class Evaluation {
  readonly #policies: readonly Policy[];
  readonly #selectedLabels: Set<string>;
  readonly #judgedDigests = new Set<string>();
  readonly #applied = new Set<Policy>();
  readonly #violationsByRule = new Map<string, Violation[]>();
  #sliceEndMs = performance.now() + TIME_SLICE_MS;

  constructor(policies: readonly Policy[]) {
    this.#policies = policies;
    this.#selectedLabels = new Set(
      policies.flatMap(({ spec: { podSelector } }) => [
        ...Object.keys(podSelector?.matchLabels ?? {}),
        ...(podSelector?.matchExpressions ?? []).map(({ key }) => key),
      ]),
    );
  }

  /** The policies that covered at least one Pod. */
  get applied(): Policy[] {
    return this.#policies.filter((policy) => this.#applied.has(policy));
  }

  get violations(): Violation[] {
    return [...this.#violationsByRule.values()].flat();
  }

  async add({ pod, spec, ...rest }: Restart): Promise<void> {
    if (this.#policies.length === 0) return;
    const restart = { ...rest, spec: { ...spec, podName: '' }, pod: policyViewOf(pod, this.#selectedLabels) };
    // A workload's Pods look the same to policies, so the cost is Pods plus policies, and not Pods times policies.
    const digest = hash('sha256', JSON.stringify(restart), 'base64');
    if (this.#judgedDigests.has(digest)) return;
    this.#judgedDigests.add(digest);

    for (const policy of this.#policies) {
      if (coversPod(policy, restart.pod)) this.#record(policy, violationsOf(policy, restart));
      if (performance.now() < this.#sliceEndMs) continue;
      await yieldToOthers();
      this.#sliceEndMs = performance.now() + TIME_SLICE_MS;
    }
  }

  /** Judges by these policies whatever their podSelector, because the Pods that it will meet are not known yet. */
  addForAnyPod(policies: readonly Policy[], restart: Restart): void {
    for (const policy of policies) this.#record(policy, violationsOf(policy, restart));
  }

  /** Judges a rollout's pace by the policies that have applied so far, so call it last. */
  addRun(spec: RolloutSpec, podCount: number, setting?: string): void {
    for (const policy of this.applied) this.#record(policy, runViolationsOf(policy, spec, podCount, setting));
  }

  #record(policy: Policy, violations: readonly Violation[]): void {
    this.#applied.add(policy);
    for (const violation of violations) {
      const key = `${violation.policy}/${violation.rule}`;
      const kept = this.#violationsByRule.get(key) ?? [];
      if (kept.length >= MAX_MESSAGES_PER_RULE) continue;
      const isNew = kept.every(({ message }) => textOf(message) !== textOf(violation.message));
      if (isNew) this.#violationsByRule.set(key, [...kept, violation]);
    }
  }
}

/** All that selectors and rules see of a Pod. A rule that needs another field must add it here. */
function policyViewOf(pod: Pod, selectedLabels: ReadonlySet<string>): Pod {
  const labels = Object.entries(pod.metadata.labels ?? {}).filter(([key]) => selectedLabels.has(key));
  const owner = controllerOf(pod);
  const viewOf = ({ name, restartPolicy, restartPolicyRules }: Container): Container => ({
    name,
    restartPolicy,
    restartPolicyRules,
  });
  return {
    metadata: {
      name: '',
      uid: '',
      resourceVersion: '',
      creationTimestamp: '',
      labels: Object.fromEntries(labels),
      ownerReferences: owner && [{ ...owner, name: '', uid: '' }],
    },
    spec: {
      containers: pod.spec.containers.map(viewOf),
      initContainers: sidecarsOf(pod).map(viewOf),
      restartPolicy: pod.spec.restartPolicy,
      terminationGracePeriodSeconds: pod.spec.terminationGracePeriodSeconds,
      readinessGates: hasGate(pod) ? [{ conditionType: READINESS_GATE }] : undefined,
    },
  };
}
