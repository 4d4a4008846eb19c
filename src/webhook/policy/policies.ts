import { Counter, type Registry } from 'prom-client';
import { CAUSE } from '../../api/causes.ts';
import type { Policy } from '../../api/policy.ts';
import { POLICIES } from '../../api/resources.ts';
import { say, textOf } from '../../domain/advice/message.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Informer } from '../../kube/informer.ts';
import { NAMESPACES } from '../../kube/resources.ts';
import { isEmptySelector, matchesSelector } from '../../kube/selector.ts';
import { clip } from '../../kube/text.ts';
import { counter } from '../../process/status-server.ts';
import type { Problem } from '../problem.ts';
import { refuse, type Decision } from '../review.ts';
import { FIELD_OF_RULE, type Violation } from './rules.ts';

const MAX_AUDIT_LENGTH = 4096;

export function trimPolicy({ metadata: { name, uid, resourceVersion, creationTimestamp }, spec }: Policy): Policy {
  return { metadata: { name, uid, resourceVersion, creationTimestamp }, spec };
}

/** Finds the policies that apply, and turns what they say into a decision. */
export class Policies {
  readonly #client: KubeClient;
  readonly #cache: Informer<Policy>;
  readonly #verdicts: Counter;

  constructor(client: KubeClient, cache: Informer<Policy>, registry: Registry) {
    this.#client = client;
    this.#cache = cache;
    const help = 'Verdicts of each policy on requests and rollouts, without dry runs.';
    this.#verdicts = counter(registry, 'crr_policy_verdicts_total', help, ['policy', 'verdict']);
    cache.onChange((current, previous) => {
      if (current) return;
      for (const verdict of ['allowed', 'warned', 'denied'])
        this.#verdicts.remove({ policy: previous?.metadata.name ?? '', verdict });
    });
  }

  /** Whether the cluster is known to have no policy at all. */
  get areNone(): boolean {
    return this.#cache.isWatching && this.#cache.size === 0;
  }

  /** While the watch is not up, this reads the policies live. If that fails it throws, and nothing is admitted. */
  async forNamespace(name: string): Promise<Policy[]> {
    const all = this.#cache.isWatching ? [...this.#cache.values()] : await this.#listLive();
    const needsLabels = all.some(({ spec }) => !isEmptySelector(spec.namespaceSelector));
    const namespace = needsLabels ? await this.#client.get(NAMESPACES, { name }) : undefined;
    return all
      .filter(({ spec }) => matchesSelector(spec.namespaceSelector, namespace?.metadata.labels))
      .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  }

  async #listLive(): Promise<Policy[]> {
    const policies: Policy[] = [];
    for await (const { items } of this.#client.pages(POLICIES)) policies.push(...items.map(trimPolicy));
    return policies;
  }

  decide(
    { applied, violations }: { applied: readonly Policy[]; violations: readonly Violation[] },
    { dryRun }: { dryRun?: boolean },
    warnings: Decision['warnings'] = [],
  ): Decision {
    if (applied.length === 0) return { warnings };
    const names = applied.map(({ metadata }) => metadata.name);
    const byPolicy = Map.groupBy(violations, ({ policy }) => policy);
    for (const policy of dryRun ? [] : names) {
      this.#verdicts.inc({ policy, verdict: outcomeOf(byPolicy.get(policy) ?? []) });
    }
    const denials = problemsOf(violations, 'Deny');
    const broken = [...new Set(violations.map(({ policy, rule }) => `${policy}/${rule}`))];
    return {
      ...(denials.length > 0 && refuse(403, denials)),
      warnings: [...problemsOf(violations, 'Warn'), ...warnings],
      auditAnnotations: {
        'policy-verdict': outcomeOf(violations),
        policies: clip(names.join(','), MAX_AUDIT_LENGTH),
        ...(broken.length > 0 && { 'broken-rules': clip(broken.join(','), MAX_AUDIT_LENGTH) }),
      },
    };
  }
}

function outcomeOf(violations: readonly Violation[]): string {
  if (violations.some(({ action }) => action === 'Deny')) return 'denied';
  return violations.length > 0 ? 'warned' : 'allowed';
}

function problemsOf(violations: readonly Violation[], wanted: Violation['action']): Problem[] {
  const byMessage = new Map<string, Problem>();
  for (const { policy, action, rule, message: text } of violations) {
    const message = say`policy ${policy}, rule ${rule}: ${text}`;
    // A spent budget has its own reason, because it recovers without any change and a client may want to wait.
    const reason = rule === 'respectDisruptionBudgets' ? CAUSE.disruptionBudget : CAUSE.policyViolation;
    if (action === wanted) byMessage.set(textOf(message), { reason, field: FIELD_OF_RULE[rule], message });
  }
  return [...byMessage.values()];
}
