import type { Registry } from 'prom-client';
import { CONDITION } from '../../api/names.ts';
import type { RunCause } from '../../api/rollout.ts';
import { conditionOf } from '../../domain/condition.ts';
import { counter, gauge, labelledGauge } from '../../process/status-server.ts';
import type { AutomationSummary } from '../cache/trim-others.ts';
import type { ControllerContext } from '../context.ts';
import { MAX_FAILING_NAMESPACES, resultLabelOf } from '../failure-series.ts';

/** A change that waits for one of these waits because somebody wants it to. */
const INTENDED_WAITS = new Set(['WaitingForResume', 'WaitingForWindow']);

/** Further automations are counted without their name. One namespace cannot use up all the names. */
export const MAX_NAMED = { inAll: 2000, perNamespace: 100 };

const TROUBLE_LABELS = ['workload_namespace', 'automation', 'reason', 'result', 'current', 'progressing'] as const;
type Trouble = Record<(typeof TROUBLE_LABELS)[number], string>;

/** The automations that are not ready or have stale containers. It is all in their status, so any leader says the same. */
export function troublesOf(automations: Iterable<AutomationSummary>): Trouble[] {
  const troubles = [...automations].flatMap((automation) => {
    const ready = conditionOf(automation, CONDITION.ready);
    const current = conditionOf(automation, CONDITION.current);
    if (ready?.status !== 'False' && current?.status !== 'False') return [];
    const result = automation.status?.failing?.result;
    return {
      workload_namespace: automation.metadata.namespace ?? '',
      automation: automation.metadata.name,
      reason: ready?.status === 'False' ? ready.reason : '',
      result: result ? resultLabelOf(result) : '',
      current: current?.reason ?? '',
      progressing: conditionOf(automation, CONDITION.progressing)?.reason ?? '',
    };
  });
  const counts = new Map<string, number>();
  let named = 0;
  // A change to a whole fleet makes thousands stale at once, which must not take the names of those that have failed.
  troubles.sort((a, b) => Number(!a.reason) - Number(!b.reason));
  return troubles.map((one) => {
    const count = counts.get(one.workload_namespace) ?? 0;
    if (count === 0 && counts.size >= MAX_FAILING_NAMESPACES) return { ...one, workload_namespace: '', automation: '' };
    counts.set(one.workload_namespace, count + 1);
    return count < MAX_NAMED.perNamespace && named++ < MAX_NAMED.inAll ? one : { ...one, automation: '' };
  });
}

/** Returns the function that counts a run. */
export function registerAutomationMetrics(
  { caches: { automations }, clock }: ControllerContext,
  registry: Registry,
): (cause: RunCause) => void {
  const readyHelp = 'Automations, by the status and reason of their Ready condition.';
  labelledGauge(registry, 'crr_automations', readyHelp, ['ready', 'reason'], (add) => {
    for (const automation of automations.values()) {
      const ready = conditionOf(automation, CONDITION.ready);
      if (ready) add({ ready: ready.status, reason: ready.reason }, 1);
    }
  });
  const troubleHelp = 'Automations that are not ready or have stale containers, by the reasons of their conditions.';
  labelledGauge(registry, 'crr_automation_trouble', troubleHelp, [...TROUBLE_LABELS], (add) => {
    for (const labels of troublesOf(automations.values())) add(labels, 1);
  });
  const staleHelp = "Stale containers, by the reason of their automation's Current condition.";
  labelledGauge(registry, 'crr_automation_stale_containers', staleHelp, ['reason'], (add) => {
    for (const automation of automations.values()) {
      const [stale, current] = [automation.status?.stale, conditionOf(automation, CONDITION.current)];
      if (stale && current) add({ reason: current.reason }, stale);
    }
  });
  const help = 'How long the oldest change has waited for its run, unless a window or suspend holds it.';
  gauge(registry, 'crr_automation_oldest_pending_seconds', help, () => {
    const { wallMs } = clock.now();
    return [...automations.values()].reduce((longest, automation) => {
      const since = automation.status?.pendingSince;
      const isIntended = INTENDED_WAITS.has(conditionOf(automation, CONDITION.progressing)?.reason ?? '');
      return since && !isIntended ? Math.max(longest, (wallMs - Date.parse(since)) / 1000) : longest;
    }, 0);
  });
  const runs = counter(registry, 'crr_automation_runs_total', 'Rollouts that automations have made.', ['cause']);
  for (const cause of ['ConfigChange', 'Schedule', 'Manual']) runs.inc({ cause }, 0);
  return ({ type }) => runs.inc({ cause: type });
}
