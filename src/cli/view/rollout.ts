import { LABEL } from '../../api/names.ts';
import type { RolloutWaitReason } from '../../api/reasons.ts';
import type { RecreateRequest } from '../../api/request.ts';
import type { Rollout } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { isCompleted } from '../../domain/request.ts';
import { hasNewTrigger, isAwaitingResume, runSpecOf } from '../../domain/rollout.ts';
import { count } from '../../kube/text.ts';
import { subjectOf } from '../restart-object.ts';
import {
  actionOf,
  ACTIONS,
  identityOf,
  outcomeOf,
  secondsBetween,
  type Action,
  type Outcome,
  type RequestView,
  type RolloutView,
} from './model.ts';
import { requestView } from './request.ts';
import { joinDetails, type Row } from './row.ts';

const WAITS: Partial<Record<string, string>> = {
  Paused: 'paused',
  WaitingForBudget: 'waiting for a budget',
  WaitingForAvailability: 'waiting for ready Pods',
  WaitingForCanary: 'watching a canary',
} satisfies Partial<Record<RolloutWaitReason, string>>;

/** Creation times are cut to whole seconds, and the controller knows the API server's clock only to a second. */
const CLOCK_SLACK_MS = 2000;

/** `requests` may hold those of earlier runs, or none at all if the caller may not list them. */
export function rolloutView(rollout: Rollout, requests: readonly RecreateRequest[]): RolloutView {
  const { metadata, spec, status } = rollout;
  const action = spec.cause?.replacesPods ? ACTIONS.replace : actionOf(runSpecOf(rollout));
  const subject = subjectOf(rollout);
  const verdict = isOutdated(rollout) ? undefined : succeededConditionOf(rollout);
  const outcome = isOutdated(rollout) ? 'running' : outcomeOf(rollout);
  const tookSeconds = secondsBetween(status?.startTime ?? metadata.creationTimestamp, status?.completionTime);
  const result = tally(rollout, action);
  const row = { name: subject, tookSeconds, ...rolloutDoing(rollout, outcome, action) };
  const ofRun = requests.filter((request) => isOfLatestRun(request, rollout));
  const pods = ofRun.map(requestView).sort((a, b) => a.startMs - b.startMs || a.row.name.localeCompare(b.row.name));
  const failures = status?.failures ?? [];
  const isBetweenRuns = isCompleted(rollout) && outcome === 'running';
  return {
    ...identityOf('Rollout', rollout, status?.startTime),
    action,
    subject,
    outcome,
    tookSeconds,
    result,
    row,
    // An edit of the containers counts from the next run, so show those of the run that the status describes.
    containers: (status?.containers ?? spec.containers).map(({ name }) => name),
    reason: verdict?.reason,
    message: verdict?.message ?? status?.message,
    progress: { whole: row, parts: isBetweenRuns ? [] : podRows(rollout, pods) },
    isPaused: spec.paused === true || isAwaitingResume(rollout),
    warnings: withPodCounts(pods.flatMap(({ warnings }) => warnings)),
    configNotes: withPodCounts(pods.flatMap(({ configNotes }) => configNotes)),
    failure: { pod: failures.at(-1)?.pod, request: failures.findLast(({ request }) => request)?.request },
    lastSeen: { text: result, command: ['get', 'pods'] },
    requestsQuery: { namespace: metadata.namespace, labelSelector: `${LABEL.rolloutUid}=${metadata.uid}` },
  };
}

/** After an edit, the status still describes the run before, until the controller has seen the edit. */
function isOutdated(rollout: Rollout): boolean {
  const { metadata, status } = rollout;
  return (
    (status?.observedGeneration ?? 0) < (metadata.generation ?? 0) || (isCompleted(rollout) && hasNewTrigger(rollout))
  );
}

function withPodCounts(texts: readonly string[]): string[] {
  return [...Map.groupBy(texts, String)].map(([text, all]) => `in ${count(all.length, 'Pod')} ${text}`);
}

function podRows(rollout: Rollout, pods: readonly RequestView[]): Row[] {
  const rows = new Map(pods.map(({ row }) => [row.name, row]));
  for (const { pod: name, canarySeconds } of rollout.status?.inHand ?? []) {
    const request = pods.find(({ row }) => row.name === name);
    if (canarySeconds && request?.outcome === 'succeeded' && !isCompleted(rollout)) {
      const untilMs = Date.parse(request.object.status?.completionTime ?? '') + canarySeconds * 1000;
      rows.set(name, { name, tone: 'busy', state: 'being watched', detail: 'a canary must stay ready', untilMs });
    }
    if (!rows.has(name)) rows.set(name, { name, tone: 'waiting', state: 'waiting for the controller' });
  }
  for (const { pod: name, message } of rollout.status?.failures ?? []) {
    if (rows.get(name)?.tone !== 'bad') rows.set(name, { name, tone: 'bad', state: 'failed', detail: message });
  }
  return [...rows.values()];
}

export function isOfLatestRun({ metadata }: RecreateRequest, rollout: Rollout): boolean {
  const startTime = rollout.status?.startTime;
  if (metadata.labels?.[LABEL.rolloutUid] !== rollout.metadata.uid || !startTime) return false;
  const run = metadata.labels[LABEL.rolloutRun];
  if (run !== undefined) return run === String(rollout.status?.run);
  // The requests that release 0.1.0 stored have no label for their run.
  return Date.parse(metadata.creationTimestamp) > Date.parse(startTime) - CLOCK_SLACK_MS;
}

function tally({ status = {} }: Rollout, { done }: Action): string {
  const { succeeded = 0, total = 0, failed, skipped } = status;
  const others = [failed && `${failed} failed`, skipped && `${skipped} skipped`].filter(Boolean);
  return [`${succeeded} of ${count(total, 'Pod')} ${done}`, ...others].join(', ');
}

function rolloutDoing(rollout: Rollout, outcome: Outcome, action: Action): Omit<Row, 'name'> {
  const verdict = succeededConditionOf(rollout);
  const detail = tally(rollout, action);
  if (outcome === 'succeeded') return { tone: 'good', state: 'done', detail };
  if (outcome === 'failed') return { tone: 'bad', state: 'failed', detail };
  if (rollout.metadata.deletionTimestamp) return { tone: 'waiting', state: 'being deleted' };
  if (!verdict || isCompleted(rollout)) return { tone: 'waiting', state: 'waiting for the controller' };
  const state = WAITS[verdict.reason];
  const toCome = podsToCome(rollout);
  const counts = toCome > 0 ? `${detail}, ${toCome} to come` : detail;
  if (!state) return { tone: 'busy', state: action.doing, detail: counts, ...intervalOf(rollout) };
  const isPaused = verdict.reason === 'Paused';
  return { tone: 'waiting', state, isPaused, detail: joinDetails(counts, !isPaused && verdict.message) };
}

/** Without a countdown, a long `intervalSeconds` would look like a hang. */
function intervalOf(rollout: Rollout): Pick<Row, 'untilMs' | 'untilEvent'> {
  const { spec, status } = rollout;
  if (!spec.intervalSeconds || !status?.lastPodDoneTime || podsToCome(rollout) === 0) return {};
  return { untilMs: Date.parse(status.lastPodDoneTime) + spec.intervalSeconds * 1000, untilEvent: 'next Pod' };
}

function podsToCome({ status = {} }: Rollout): number {
  const { total = 0, succeeded = 0, failed = 0, skipped = 0, active = 0 } = status;
  return total - succeeded - failed - skipped - active;
}
