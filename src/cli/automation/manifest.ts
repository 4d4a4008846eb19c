import { hash } from 'node:crypto';
import type { AutomationSpec } from '../../api/automation.ts';
import { ANNOTATION } from '../../api/names.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import type { RolloutTarget } from '../../api/rollout.ts';
import { scheduleProblem } from '../../domain/schedule.ts';
import { CliError } from '../exit.ts';
import { targetText } from '../restart-object.ts';
import { chooseContainers, rolloutSpecOf, withAutomaticServing } from '../restart/manifest.ts';
import type { Group } from '../restart/target.ts';
import type { AutoFlags } from './flags.ts';

export type NewAutomation = {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; annotations?: Record<string, string> };
  spec: AutomationSpec;
};

export type Triggers = Pick<AutomationSpec, 'onConfigChange' | 'schedule' | 'window'>;

const MAX_STEM_LENGTH = 40;

/** Checks the flags that say when to restart, which needs no cluster. */
export function triggersOf(flags: AutoFlags, nowMs: number): Triggers {
  const { onConfigChange, settle: settleSeconds, ignore, also, timeZone, windowDuration: durationSeconds } = flags;
  if (!onConfigChange && !flags.schedule) {
    throw new CliError('say when to restart', 'Give --on-config-change, --schedule CRON, or both.');
  }
  if (!onConfigChange && (settleSeconds !== undefined || ignore || also)) {
    throw new CliError('--settle, --ignore and --also need --on-config-change');
  }
  if (!onConfigChange && flags.replacePods) throw new CliError('--replace-pods needs --on-config-change');
  if ((flags.window === undefined) !== (durationSeconds === undefined)) {
    throw new CliError(
      '--window and --window-duration go together',
      'Such as --window "0 22 * * *" --window-duration 2h.',
    );
  }
  if (timeZone && !flags.schedule && !flags.window) throw new CliError('--time-zone needs --schedule or --window');

  for (const flag of ['schedule', 'window'] as const) {
    const cron = flags[flag];
    const problem = cron !== undefined && scheduleProblem({ cron, timeZone }, nowMs, 'give that with --time-zone');
    if (problem) throw new CliError(`--${problem.field === 'cron' ? flag : 'time-zone'}: ${problem.message}`);
  }
  return {
    onConfigChange: onConfigChange ? { settleSeconds, ignore, also, replacePods: flags.replacePods } : undefined,
    schedule: flags.schedule ? { cron: flags.schedule, timeZone } : undefined,
    window: flags.window && durationSeconds ? { cron: flags.window, durationSeconds, timeZone } : undefined,
  };
}

/** It has no namespace, and nothing that differs from one call to the next, so it can be kept in Git. */
export function automationOf({ target, pods }: Group, triggers: Triggers, flags: AutoFlags): NewAutomation {
  // Left out, the containers are those that use what changed, which includes a sidecar that is injected later.
  const needsNames = flags.container ?? flags.allContainers ?? flags.schedule ?? flags.also ?? flags.signal;
  const names = needsNames ? chooseContainers(pods, flags, targetText(target)) : [];
  const { containers, ...rollout } = rolloutSpecOf(target, names, withAutomaticServing(flags, pods, names));
  const reason = flags.reason?.trim();
  const manifest: NewAutomation = {
    apiVersion: AUTOMATIONS.apiVersion,
    kind: AUTOMATIONS.kind,
    metadata: { name: flags.name ?? nameOf(target), annotations: reason ? { [ANNOTATION.reason]: reason } : undefined },
    spec: {
      rollout: { ...target, containers: needsNames ? containers : undefined, ...rollout },
      ...triggers,
      suspend: flags.suspend,
      historyLimit: flags.historyLimit,
    },
  };
  // Through JSON, which drops the fields that are undefined.
  return JSON.parse(JSON.stringify(manifest)) as NewAutomation;
}

/** The same target always gives the same name, so that the same command twice makes one object. */
function nameOf({ targetRef, selector, nodeSelector, podNames }: RolloutTarget): string {
  const whole = targetRef?.name ?? (podNames?.length === 1 ? podNames[0] : undefined);
  if (whole && !selector && !nodeSelector) return whole;
  const stem = whole ?? Object.values(selector?.matchLabels ?? {}).sort()[0] ?? '';
  const parts = [
    targetRef && [targetRef.kind, targetRef.name],
    ...[selector?.matchLabels, nodeSelector].map((labels) =>
      Object.entries(labels ?? {})
        .map(String)
        .sort(),
    ),
    selector?.matchExpressions?.map((expression) => JSON.stringify(expression)).sort(),
    podNames?.toSorted(),
  ];
  const suffix = hash('sha256', JSON.stringify(parts)).slice(0, 6);
  const safeStem = stem
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, MAX_STEM_LENGTH)
    .replace(/^-|-$/g, '');
  return `${safeStem || 'pods'}-${suffix}`;
}
