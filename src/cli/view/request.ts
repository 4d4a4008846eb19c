import { CONDITION } from '../../api/names.ts';
import type { RequestWaitReason } from '../../api/reasons.ts';
import type { ContainerState, HookResult, RecreateRequest, StopOrder } from '../../api/request.ts';
import { conditionOf, succeededConditionOf } from '../../domain/condition.ts';
import { MIN_STOP_SECONDS } from '../../domain/pod.ts';
import { hasStoppedNothing, isCompleted } from '../../domain/request.ts';
import { containerRecordsOf, containerStageOf, type ContainerRecord } from '../../domain/stage.ts';
import { named } from '../../kube/object.ts';
import { containersOf, subjectOf } from '../restart-object.ts';
import { actionOf, ACTIONS, identityOf, outcomeOf, secondsBetween, type Action, type RequestView } from './model.ts';
import { hasEnded, joinDetails, type Row } from './row.ts';

type Doing = Omit<Row, 'name'>;

/** The waits that hold up the whole Pod. The other reasons only repeat what a container's row says. */
const POD_WAITS: Partial<Record<string, Doing>> = {
  Queued: { tone: 'waiting', state: 'queued' },
  WaitingForRollout: { tone: 'waiting', state: 'waiting for its rollout' },
  WaitingForBudget: { tone: 'waiting', state: 'waiting for a budget' },
  WaitingForDaemon: { tone: 'waiting', state: 'waiting for the daemon' },
  CheckingConfig: { tone: 'busy', state: 'checking its configuration' },
  Draining: { tone: 'busy', state: 'draining' },
  WaitingForNeighbours: { tone: 'waiting', state: 'waiting for its other containers' },
} satisfies Partial<Record<RequestWaitReason, Doing>>;

const ACTIVITIES: Record<NonNullable<ContainerState['activity']>, Doing> = {
  WaitingForTurn: { tone: 'waiting', state: 'waiting' },
  WaitingForInstance: { tone: 'waiting', state: 'not running' },
  RunningHook: { tone: 'busy', state: 'running preStop hook' },
  Stopping: { tone: 'busy', state: 'stopping' },
  Reloading: { tone: 'busy', state: 'reloading' },
  BackOff: { tone: 'waiting', state: 'in back-off' },
  Starting: { tone: 'busy', state: 'starting' },
  CannotStart: { tone: 'waiting', state: 'cannot start' },
  Settling: { tone: 'busy', state: 'settling' },
};

export function requestView(request: RecreateRequest): RequestView {
  const { metadata, spec, status } = request;
  const action = actionOf(spec);
  const subject = subjectOf(request);
  const containers = containersOf(request);
  const tookSeconds = secondsBetween(metadata.creationTimestamp, status?.completionTime);
  const podState = podDoing(request, action);
  const whole: Row = { name: subject, tookSeconds, ...(podState ?? { tone: 'busy', state: action.doing }) };
  const records = containerRecordsOf(request);
  const parts = records.map((record) => ({ name: record.spec.name, ...containerDoing(request, record, action) }));
  const stopsText = hasStoppedNothing(request) ? 'it had stopped nothing' : 'a stop had begun';
  const config = conditionOf(request, CONDITION.configCurrent);
  return {
    ...identityOf('Request', request),
    action,
    subject,
    containers,
    tookSeconds,
    outcome: outcomeOf(request),
    reason: succeededConditionOf(request)?.reason,
    message: succeededConditionOf(request)?.message ?? status?.message,
    progress: { whole, parts },
    row: { ...(podState ? withMessage(whole, request) : (busiestOf(parts) ?? whole)), name: spec.podName },
    result: `${containers.join(', ')} of ${subject} ${action.outcome}`,
    // `configNotes` has the warning ConfigNotChecked.
    warnings: status?.warnings?.flatMap(({ reason, message }) => (reason === 'ConfigNotChecked' ? [] : message)) ?? [],
    configNotes: config?.status === 'Unknown' ? [`the configuration was not verified: ${config.message}`] : [],
    failure: { pod: spec.podName, request },
    lastSeen: {
      text: action === ACTIONS.reload ? reloadsText(request) : stopsText,
      command: ['describe', subject],
    },
  };
}

/** How far a reload has got. The daemon claims one by writing to the request, so it begins none after a deletion. */
function reloadsText({ spec, status }: RecreateRequest): string {
  const hasBegun = (name: string): boolean =>
    named(status?.containerRecreateStates, name)?.reloadTime !== undefined ||
    (status?.actionReports ?? []).some((report) => report.name === name && report.action === 'Reload');
  const begun = containersOf({ spec }).filter(hasBegun);
  return begun.length > 0 ? `the reload of ${begun.join(', ')} had begun` : 'it had reloaded nothing';
}

/** In a single row, no closing line explains a failure, so the row has the verdict's message. */
function withMessage(doing: Doing, request: RecreateRequest): Doing {
  const { reason, message } = succeededConditionOf(request) ?? {};
  if (reason === 'PodGone') return { tone: 'good', state: 'skipped', detail: message };
  return doing.tone === 'bad' ? { ...doing, detail: message } : doing;
}

/** The container that says most about the request's progress. */
function busiestOf(parts: readonly Row[]): Row | undefined {
  const row =
    parts.find(({ tone, state }) => tone === 'busy' && state !== ACTIVITIES.Settling.state) ??
    parts.find((part) => !hasEnded(part) && part.state !== ACTIVITIES.WaitingForTurn.state);
  return row && parts.length > 1 ? { ...row, state: `${row.name}: ${row.state}` } : row;
}

/** Undefined while the request is at work on its containers. */
function podDoing(request: RecreateRequest, action: Action): Doing | undefined {
  const verdict = succeededConditionOf(request);
  const outcome = outcomeOf(request);
  if (outcome === 'succeeded') return { tone: 'good', state: action.done };
  if (outcome === 'failed') return { tone: 'bad', state: 'failed', detail: verdict?.reason };
  if (request.metadata.deletionTimestamp) return { tone: 'waiting', state: 'being deleted' };
  if (!verdict) return { tone: 'waiting', state: 'waiting for the controller' };
  const wait = POD_WAITS[verdict.reason];
  return wait && { ...wait, detail: verdict.message };
}

function containerDoing(request: RecreateRequest, container: ContainerRecord, action: Action): Doing {
  const { state, order, report } = container;
  const stage = containerStageOf(container).name;
  const hook = hookTrouble(state.hook ?? report?.hook);
  const tookSeconds = secondsBetween(request.status?.startTime, state.completionTime);
  if (stage === 'Failed') return { tone: 'bad', state: 'failed', detail: state.reason, tookSeconds };
  if (stage === 'Succeeded') {
    if (action === ACTIONS.check) return { tone: 'good', state: action.done, tookSeconds };
    const detail =
      state.isKilled || state.reloadTime ? hook : `it had been replaced already, so it was not ${action.actedOn}`;
    return { tone: 'good', state: state.reloadTime ? action.done : 'ready', detail, tookSeconds };
  }

  // Go by the daemon's report, because the controller updates `activity` only later.
  if (stage === 'Stopping') {
    return report?.phase === 'RunningHook'
      ? { ...ACTIVITIES.RunningHook, ...sigkillCountdown(order) }
      : { ...ACTIVITIES.Stopping, ...sigkillCountdown(order), detail: joinDetails(hook, report?.message) };
  }
  const isStopped = report?.phase === 'Stopped';
  if (isCompleted(request))
    return { tone: 'waiting', state: isStopped || state.reloadTime ? action.actedOn : `not ${action.actedOn}` };
  if (stage === 'Reported' && isStopped) return ACTIVITIES.Starting;

  const { activity = 'WaitingForTurn', backOffUntil, detail } = state;
  const doing = ACTIVITIES[activity] ?? { tone: 'busy', state: activity };
  if (stage === 'Ordered' && doing.tone === 'busy') return { ...doing, ...sigkillCountdown(order), detail };
  const untilMs = activity === 'BackOff' && backOffUntil ? Date.parse(backOffUntil) : undefined;
  return { ...doing, untilMs, detail: stage === 'WaitingForInstance' ? (report?.message ?? detail) : detail };
}

/** Counts from the time of the stop order, which is by the control plane's clock. The node's clock may be far off. */
function sigkillCountdown(order: StopOrder | undefined): Pick<Row, 'untilMs' | 'untilEvent'> {
  if (!order) return {};
  const seconds = Math.max(MIN_STOP_SECONDS, order.gracePeriodSeconds);
  return { untilMs: Date.parse(order.orderTime) + seconds * 1000, untilEvent: 'SIGKILL' };
}

function hookTrouble(hook: HookResult | undefined): string | undefined {
  if (hook?.outcome === 'TimedOut') return 'its preStop hook outlasted the grace period';
  if (hook?.outcome !== 'Failed') return undefined;
  return `its preStop hook failed${hook.message ? `: ${hook.message}` : ''}`;
}
