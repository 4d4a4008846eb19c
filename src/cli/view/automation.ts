import type {
  Automation,
  AutomationFailureReason,
  AutomationProgressReason,
  Schedule,
  SourceStatus,
} from '../../api/automation.ts';
import type { Condition } from '../../api/condition.ts';
import { ANNOTATION, CONDITION } from '../../api/names.ts';
import { staleAdviceOf } from '../../domain/advice/stale.ts';
import { conditionOf } from '../../domain/condition.ts';
import { count } from '../../kube/text.ts';
import type { Kubectl } from '../cluster/session.ts';
import { CliError } from '../exit.ts';
import { formatDuration } from '../input/duration.ts';
import { formatReference } from '../input/reference.ts';
import { listSome } from '../input/suggest.ts';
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

/** These are about containers, and a run that is due or under way may end them. The others keep runs from starting. */
const OF_CONTAINERS: readonly string[] = [
  'RunFailed',
  'RunCancelled',
  'ContainersFailing',
  'NeedsNewPod',
  'RestartLoop',
] satisfies AutomationFailureReason[];

/** The status keeps only the start of a long trigger. */
const TRIGGER_LENGTH = 1000;

/** `unseen` are the sources whose latest change the status is known not to reflect. */
export function automationView(automation: Automation, unseen: readonly string[] = []): AutomationView {
  const { rollout } = automation.spec;
  const subject = targetText(rollout);
  const containers = rollout.containers?.map(({ name }) => name) ?? [];
  const row = automationRow(automation, subject, unseen);
  return { ...identityOf('Automation', automation), subject, containers, outcome: 'running', row };
}

export function automationReference({ metadata }: Automation): string {
  return formatReference({ kind: 'Automation', name: metadata.name });
}

/** The Ready condition, unless it describes the automation as it was before an edit or a trigger. */
export function readinessOf(automation: Automation): ReturnType<typeof conditionOf> {
  const { metadata, status } = automation;
  const ready = conditionOf(automation, CONDITION.ready);
  const trigger = metadata.annotations?.[ANNOTATION.trigger]?.slice(0, TRIGGER_LENGTH);
  const isTriggered = trigger && trigger !== status?.trigger?.slice(0, TRIGGER_LENGTH) && !isBlocked(ready);
  const isCurrent = (status?.observedGeneration ?? -1) >= (metadata.generation ?? 0) && !isTriggered;
  return isCurrent ? ready : undefined;
}

/** While it is blocked, the controller may take no note of its sources or of a trigger. */
export function isBlocked(ready: Condition | undefined): boolean {
  return ready?.status === 'False' && !OF_CONTAINERS.includes(ready.reason);
}

/** Only an automation that follows configuration has stale containers. */
export function requireFollowing(automation: Automation, kubectl: Kubectl): void {
  if (automation.spec.onConfigChange) return;
  const reference = automationReference(automation);
  throw new CliError(
    `${reference} has no onConfigChange, so no container of it is ever stale`,
    `Restart its containers with kubectl crr restart, or name one of its runs: ${kubectl`crr history ${reference}`}`,
  );
}

/** How many containers are stale, and the weightiest reason. Undefined if none is. */
export function staleTextOf(automation: Automation): string | undefined {
  const { stale, staleContainers: [first] = [] } = automation.status ?? {};
  return stale && first
    ? `${count(stale, 'container')} stale (${first.reason}): ${staleAdviceOf(automation, first).why}`
    : undefined;
}

function automationRow(automation: Automation, name: string, unseen: readonly string[]): Row {
  const { spec, status } = automation;
  const ready = readinessOf(automation);
  if (!ready || ready.status === 'Unknown') return { name, tone: 'waiting', state: 'waiting for the controller' };
  if (unseen.length > 0 && !isBlocked(ready)) {
    const detail = `it has not read the latest ${listSome(unseen)}`;
    return { name, tone: 'waiting', state: 'waiting for the controller', detail };
  }
  if (ready.status === 'False') {
    const state = spec.suspend ? 'paused, not ready' : 'not ready';
    return { name, tone: 'bad', state, detail: `${ready.reason}: ${ready.message}` };
  }
  const progress = conditionOf(automation, CONDITION.progressing);
  const activity = progress?.status === 'True' ? progress : undefined;
  const stale = staleTextOf(automation);
  if (spec.suspend) return { name, tone: 'waiting', state: 'paused', detail: activity?.message ?? stale };
  if (activity) {
    const doing = ACTIVITIES[activity.reason] ?? { tone: 'busy', state: activity.reason };
    return { name, ...doing, detail: activity.message };
  }
  if (stale) return { name, tone: 'waiting', state: 'not current', detail: stale };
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
