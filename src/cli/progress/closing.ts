import { lastLogNotes } from '../../domain/back-off.ts';
import { clip } from '../../kube/text.ts';
import { describeOutage, type Outage } from '../cluster/controller-state.ts';
import type { Kubectl } from '../cluster/session.ts';
import { formatDuration } from '../input/duration.ts';
import type { Line } from '../terminal/printer.ts';
import { ACTIONS, type RestartView } from '../view/model.ts';
import { nextStep } from './advice.ts';
import type { FailedContainer } from './evidence.ts';

const MAX_LOG_LINE = 500;

export function successLines(view: RestartView): Line[] {
  const { result, tookSeconds, warnings } = view;
  const took = tookSeconds === undefined ? '' : ` in ${formatDuration(tookSeconds)}`;
  const but = warnings.length > 0 ? `, but ${warnings.join('; ')}` : '';
  return [[{ text: 'Succeeded: ', style: but ? 'yellow' : 'green' }, `${result}${took}${but}.`], ...noteLines(view)];
}

/** Each note gets a line of its own, without a full stop, because it may end with a command to copy. */
function noteLines(view: RestartView): Line[] {
  const logNotes = view.kind === 'Request' ? lastLogNotes(view.object.status?.containerRecreateStates) : [];
  return [...view.configNotes, ...logNotes].map((text) => [{ text: 'Note: ', style: 'bold' }, text]);
}

export function failureLines(view: RestartView, evidence: readonly FailedContainer[], kubectl: Kubectl): Line[] {
  const { reference, reason = 'Unknown', message = '' } = view;
  const [first] = evidence;
  const step = nextStep(reason, {
    reference,
    pod: first?.pod ?? view.failure.pod,
    container: first?.state.name,
    hasCrashed: first?.state.replacementExitCode !== undefined,
    isReload: view.action === ACTIONS.reload,
    kubectl,
  });
  return [
    [{ text: `Failed (${reason}): `, style: 'red' }, message],
    ...view.warnings.map((text): Line => [{ text: 'Warning: ', style: 'yellow' }, text]),
    ...noteLines(view),
    ...evidence.flatMap((container) => containerLines(container, message)),
    [{ text: 'Next: ', style: 'bold' }, step],
  ];
}

export function containerLines(failed: FailedContainer, verdict: string): Line[] {
  const { pod, state, log, logProblem, isReload, exec } = failed;
  const exitCode = state.replacementExitCode;
  const subject = `${isReload ? '' : 'the replacement of '}${state.name} in ${pod}${exitCode === undefined ? '' : ` (exit code ${exitCode})`}`;
  const lines: Line[] = state.message && !verdict.includes(state.message) ? [[`${state.name}: ${state.message}`]] : [];
  if (exec) lines.push([`See what it prints: ${exec}`]);
  if (logProblem) return [...lines, [`No log of ${subject}: ${logProblem}`]];
  if (!log) return exitCode === undefined ? lines : [...lines, [`The log of ${subject} is gone.`]];
  if (log.length === 0) return [...lines, [`The log of ${subject} is empty.`]];
  // The prefix also keeps a CI runner from reading a log line, such as `::error::`, as one of its commands.
  const quoted = log.map((line): Line => [{ text: '  | ', style: 'dim' }, clip(line, MAX_LOG_LINE)]);
  return [...lines, [`Last log lines of ${subject}:`], ...quoted];
}

export function deletedLines({ reference, lastSeen }: RestartView, kubectl: Kubectl): Line[] {
  return [
    [{ text: 'Failed: ', style: 'red' }, `${reference} was deleted before a verdict was seen.`],
    [`When last seen: ${lastSeen.text}.`],
    [{ text: 'Next: ', style: 'bold' }, `see how things stand with ${kubectl`${lastSeen.command}`}`],
  ];
}

/** `why` ends a sentence that begins "Stopped waiting". */
export function stillRunningLines(view: RestartView, kubectl: Kubectl, why?: string, outage?: Outage): Line[] {
  const { reference, isPaused } = view;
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
