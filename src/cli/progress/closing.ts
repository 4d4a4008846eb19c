import { CONDITION } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { conditionOf, verdictOf } from '../../domain/condition.ts';
import { hasStoppedNothing } from '../../domain/request.ts';
import { isAwaitingResume } from '../../domain/resume.ts';
import { clip, count } from '../../kube/text.ts';
import { describeOutage, type Outage } from '../cluster/controller-state.ts';
import type { Kubectl } from '../cluster/session.ts';
import { formatDuration } from '../input/duration.ts';
import { containersOf, isRequest, referenceTo, secondsTaken, subjectOf, type Restart } from '../restart-object.ts';
import type { Line } from '../terminal/printer.ts';
import { nextStep } from './advice.ts';
import type { FailedContainer } from './evidence.ts';
import { isOfLatestRun, tally } from './rollout.ts';

const MAX_LOG_LINE = 500;

export function successLines(restart: Restart, requests: readonly RecreateRequest[] = []): Line[] {
  const seconds = secondsTaken(restart);
  const took = seconds === undefined ? '' : ` in ${formatDuration(seconds)}`;
  const what = isRequest(restart)
    ? `${containersOf(restart).join(', ')} of ${subjectOf(restart)} ready`
    : tally(restart);
  const warnings = warningsOf(restart, requests);
  const but = warnings.length > 0 ? `, but ${warnings.join('; ')}` : '';
  return [
    [{ text: 'Succeeded: ', style: but ? 'yellow' : 'green' }, `${what}${took}${but}.`],
    ...uncheckedConfigLines(restart, requests),
  ];
}

/** A line of its own, without a full stop, because the remedy may be a command to copy. */
function uncheckedConfigLines(restart: Restart, requests: readonly RecreateRequest[]): Line[] {
  const own = isRequest(restart) ? [restart] : requests.filter((request) => isOfLatestRun(request, restart));
  const unknown = own.flatMap((request) => {
    const condition = conditionOf(request, CONDITION.configCurrent);
    return condition?.status === 'Unknown' ? [condition.message] : [];
  });
  return [...Map.groupBy(unknown, String)].map(([message, all]) => [
    { text: 'Note: ', style: 'bold' },
    `${isRequest(restart) ? '' : `in ${count(all.length, 'Pod')} `}the configuration was not verified: ${message}`,
  ]);
}

/** What did not go smoothly. For a rollout, each message comes once, with the number of Pods that had it. */
function warningsOf(restart: Restart, requests: readonly RecreateRequest[]): string[] {
  // `uncheckedConfigLines` prints that one.
  const messagesOf = ({ status }: RecreateRequest): string[] =>
    status?.warnings?.flatMap(({ reason, message }) => (reason === 'ConfigNotChecked' ? [] : message)) ?? [];
  if (isRequest(restart)) return messagesOf(restart);
  const messages = requests.filter((request) => isOfLatestRun(request, restart)).flatMap(messagesOf);
  return [...Map.groupBy(messages, String)].map(([message, all]) => `in ${count(all.length, 'Pod')} ${message}`);
}

export function failureLines(
  restart: Restart,
  evidence: readonly FailedContainer[],
  kubectl: Kubectl,
  requests: readonly RecreateRequest[] = [],
): Line[] {
  const { reason = 'Unknown', message = restart.status?.message ?? '' } = verdictOf(restart) ?? {};
  const [first] = evidence;
  const step = nextStep(reason, {
    reference: referenceTo(restart),
    pod: isRequest(restart) ? restart.spec.podName : (first?.pod ?? restart.status?.failures?.at(-1)?.pod),
    container: first?.state.name,
    hasCrashed: first?.state.replacementExitCode !== undefined,
    kubectl,
  });
  return [
    [{ text: `Failed (${reason}): `, style: 'red' }, message],
    ...warningsOf(restart, requests).map((text): Line => [{ text: 'Warning: ', style: 'yellow' }, text]),
    ...uncheckedConfigLines(restart, requests),
    ...evidence.flatMap((container) => containerLines(container, message)),
    [{ text: 'Next: ', style: 'bold' }, step],
  ];
}

function containerLines({ pod, state, log, logProblem }: FailedContainer, verdict: string): Line[] {
  const exitCode = state.replacementExitCode;
  const subject = `the replacement of ${state.name} in ${pod}${exitCode === undefined ? '' : ` (exit code ${exitCode})`}`;
  const lines: Line[] = state.message && !verdict.includes(state.message) ? [[`${state.name}: ${state.message}`]] : [];
  if (logProblem) return [...lines, [`No log of ${subject}: ${logProblem}`]];
  if (!log) return exitCode === undefined ? lines : [...lines, [`The log of ${subject} is gone.`]];
  if (log.length === 0) return [...lines, [`The log of ${subject} is empty.`]];
  // The bar also keeps a CI runner from taking a line for one of its commands.
  const quoted = log.map((line): Line => [{ text: '  | ', style: 'dim' }, clip(line, MAX_LOG_LINE)]);
  return [...lines, [`Last log lines of ${subject}:`], ...quoted];
}

export function deletedLines(restart: Restart, kubectl: Kubectl): Line[] {
  const stopped = isRequest(restart) && hasStoppedNothing(restart) ? 'it had stopped nothing' : 'a stop had begun';
  const seen = isRequest(restart) ? stopped : tally(restart);
  const look = isRequest(restart) ? kubectl`describe ${subjectOf(restart)}` : kubectl`get pods`;
  return [
    [{ text: 'Failed: ', style: 'red' }, `${referenceTo(restart)} was deleted before a verdict was seen.`],
    [`When last seen: ${seen}.`],
    [{ text: 'Next: ', style: 'bold' }, `see how things stand with ${look}`],
  ];
}

/** `why` ends a sentence that begins "Stopped waiting". */
export function stillRunningLines(restart: Restart, kubectl: Kubectl, why?: string, outage?: Outage): Line[] {
  const reference = referenceTo(restart);
  const isPaused = !isRequest(restart) && (restart.spec.paused === true || isAwaitingResume(restart));
  const state = outage
    ? `${reference} has no verdict, and ${describeOutage(outage)}`
    : `${reference} ${isPaused ? 'is paused' : 'goes on'}.`;
  return [
    [{ text: why ? `Stopped waiting ${why}; ${state}` : state, style: 'yellow' }],
    isPaused
      ? [`  Resume it: ${kubectl`crr resume ${reference}`}`]
      : [`  Follow it: ${kubectl`crr wait ${reference}`}`],
    [`  Cancel it: ${kubectl`crr cancel ${reference}`}`],
  ];
}
