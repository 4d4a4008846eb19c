import type { Automation, AutomationProgressReason, Schedule, SourceStatus } from '../../api/automation.ts';
import { CONDITION } from '../../api/names.ts';
import { conditionOf } from '../../domain/condition.ts';
import { formatDuration } from '../input/duration.ts';
import { formatReference } from '../input/reference.ts';
import { targetText } from '../restart-object.ts';
import type { Line } from '../terminal/printer.ts';
import { table } from '../terminal/table.ts';
import { identityOf, type AutomationView } from './model.ts';
import { joinDetails, type Row } from './row.ts';

const ACTIVITIES: Partial<Record<string, Pick<Row, 'tone' | 'state'>>> = {
  Settling: { tone: 'busy', state: 'saw a change' },
  WaitingForSource: { tone: 'waiting', state: 'waiting for a source' },
  WaitingForWindow: { tone: 'waiting', state: 'waiting for its window' },
  WaitingForWorkload: { tone: 'waiting', state: 'waiting for its workload' },
  RunPaused: { tone: 'waiting', state: 'its run is paused' },
  WaitingForTurn: { tone: 'waiting', state: 'waiting for its turn' },
  WaitingForResume: { tone: 'waiting', state: 'paused' },
  WaitingToRetry: { tone: 'waiting', state: 'waiting to try again' },
  Starting: { tone: 'busy', state: 'starting a run' },
  Running: { tone: 'busy', state: 'running' },
} satisfies Record<Exclude<AutomationProgressReason, 'Idle'>, Pick<Row, 'tone' | 'state'>>;

const SOURCE_STATES: Record<SourceStatus['state'], string> = {
  Followed: 'followed',
  Missing: 'missing',
  Forbidden: 'the controller may not read it',
  InitContainerOnly: 'only an init container reads it',
  NotRestartable: 'its containers might not come back',
};

export function automationView(automation: Automation): AutomationView {
  const { rollout } = automation.spec;
  const subject = targetText(rollout);
  const containers = rollout.containers?.map(({ name }) => name) ?? [];
  const row = automationRow(automation, subject);
  return { ...identityOf('Automation', automation), subject, containers, outcome: 'running', row };
}

export function automationReference({ metadata }: Automation): string {
  return formatReference({ kind: 'Automation', name: metadata.name });
}

/** The Ready condition, unless it describes the automation as it was before an edit. */
export function readinessOf(automation: Automation): ReturnType<typeof conditionOf> {
  const isCurrent = (automation.status?.observedGeneration ?? -1) >= (automation.metadata.generation ?? 0);
  return isCurrent ? conditionOf(automation, CONDITION.ready) : undefined;
}

function automationRow(automation: Automation, name: string): Row {
  const { spec, status } = automation;
  const ready = readinessOf(automation);
  if (!ready || ready.status === 'Unknown') return { name, tone: 'waiting', state: 'waiting for the controller' };
  if (ready.status === 'False') {
    const state = spec.suspend ? 'paused, not ready' : 'not ready';
    return { name, tone: 'bad', state, detail: `${ready.reason}: ${ready.message}` };
  }
  const progress = conditionOf(automation, CONDITION.progressing);
  const activity = progress?.status === 'True' ? progress : undefined;
  if (spec.suspend) return { name, tone: 'waiting', state: 'paused', detail: activity?.message };
  if (activity) {
    const doing = ACTIVITIES[activity.reason] ?? { tone: 'busy', state: activity.reason };
    return { name, ...doing, detail: activity.message };
  }
  const untilMs = status?.nextScheduleTime ? Date.parse(status.nextScheduleTime) : undefined;
  const detail = spec.onConfigChange && 'runs on a config change';
  return { name, tone: 'good', state: 'watching', detail, untilMs, untilEvent: 'next run' };
}

/** What makes the automation run, and which container follows which source. */
export function triggerLines({ spec, status }: Automation): Line[] {
  const { schedule, window, onConfigChange } = spec;
  const times = ({ cron, timeZone = 'UTC' }: Schedule): string => `"${cron}" in ${timeZone}`;
  const next = status?.nextScheduleTime && `next at ${status.nextScheduleTime}`;
  const sources = table(
    (status?.sources ?? []).map(({ kind, name, state, containers = [] }) => [
      `  ${kind.toLowerCase()}/${name}`,
      containers.join(','),
      { text: SOURCE_STATES[state] ?? state, style: state === 'Followed' ? 'green' : 'yellow' },
    ]),
    2,
  );
  const noSources = status?.conditions?.length ? 'none' : 'not known yet';
  return [
    ...(schedule ? [[`Schedule: ${joinDetails(times(schedule), next)}`]] : []),
    ...(window ? [[`Window: opens at ${times(window)}, for ${formatDuration(window.durationSeconds)}`]] : []),
    ...(onConfigChange ? [[sources.length > 0 ? 'Sources:' : `Sources: ${noSources}`], ...sources] : []),
  ];
}
