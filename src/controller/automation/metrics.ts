import { Counter, type Registry } from 'prom-client';
import { CONDITION } from '../../api/names.ts';
import type { RunCause } from '../../api/rollout.ts';
import { conditionOf } from '../../domain/condition.ts';
import { gauge, labelledGauge } from '../../process/status-server.ts';
import type { ControllerContext } from '../context.ts';

/** A change that waits for one of these waits because somebody wants it to. */
const INTENDED_WAITS = new Set(['WaitingForResume', 'WaitingForWindow']);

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
  const runs = new Counter({
    name: 'crr_automation_runs_total',
    help: 'Rollouts that automations have made.',
    labelNames: ['cause'],
    registers: [registry],
  });
  for (const cause of ['ConfigChange', 'Schedule', 'Manual']) runs.inc({ cause }, 0);
  return ({ type }) => runs.inc({ cause: type });
}
