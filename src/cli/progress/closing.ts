import type { RolloutFailureReason } from '../../api/reasons.ts';
import { lastLogNotes } from '../../domain/back-off.ts';
import { clip } from '../../kube/text.ts';
import { describeOutage, type Outage } from '../cluster/controller-state.ts';
import type { Kubectl, Session } from '../cluster/session.ts';
import { formatDuration } from '../input/duration.ts';
import type { Line } from '../terminal/printer.ts';
import { ACTIONS, type RestartView } from '../view/model.ts';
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

export interface Failure {
  /** `crr/NAME` or `crro/NAME`. */
  reference: string;
  /** The Pod and the container that failed, as far as they are known. */
  pod?: string;
  container?: string;
  /** Whether the log to read is that of an instance before the present one. */
  hasCrashed?: boolean;
  isReload?: boolean;
  kubectl: Session['kubectl'];
}

const doctor = ({ pod, kubectl }: Failure): string => kubectl`crr doctor ${pod ?? []}`;
const describe = ({ pod, reference, kubectl }: Failure): string => kubectl`describe ${pod ? `pod/${pod}` : reference}`;
const history = ({ pod, kubectl }: Failure): string => kubectl`crr history ${pod ?? []}`;

function logs(failure: Failure): string {
  const { pod, container, hasCrashed, kubectl } = failure;
  if (!pod || !container) return describe(failure);
  return hasCrashed ? kubectl`logs ${pod} -c ${container} --previous` : kubectl`logs ${pod} -c ${container}`;
}

const NEXT_STEPS: Record<RolloutFailureReason, (failure: Failure) => string> = {
  ReplacementFailed: (failure) => `fix what stops it from starting; the kubelet keeps trying. See ${logs(failure)}`,
  DeadlineExceeded: (failure) => `find what it waited for, or allow a longer --deadline. See ${describe(failure)}`,
  PodGone: ({ kubectl }) => `a new Pod starts with new containers, so see whether one exists: ${kubectl`get pods`}`,
  ContainerNotRestartable: () => 'replace the Pod, or add --force-recreate to stop the container anyway',
  ConfigMissing: ({ kubectl }) =>
    `restore what is named above, then run this command again. See what exists with ${kubectl`get configmaps,secrets`}`,
  ConfigNotDelivered: (failure) =>
    `do what is said above${failure.isReload ? '' : ', or restart on the old files without --require-current-config'}. See ${describe(failure)}`,
  ConfigRejected: () => 'fix the configuration, then run this command again. To skip the check, add --force-recreate',
  ReloadFailed: (failure) => `fix what is named above, or restart the container. See ${describe(failure)}`,
  ReloadUnsupported: () => 'declare a reload command in the Pod template, or restart the container',
  DaemonUnavailable: (failure) => `check the node's daemon with ${doctor(failure)}`,
  StopFailed: (failure) => `check the node's container runtime with ${doctor(failure)}`,
  NotRestarted: (failure) => `the kubelet will not start it again, so replace the Pod. See ${describe(failure)}`,
  PodNotRecovered: (failure) =>
    `${failure.isReload ? 'fix the configuration, and reload again' : 'a preStop hook may have harmed the unready container; restart that one too'}. See ${describe(failure)}`,
  Restored: () => 'it came from a backup or a copy; run the restart command again, if you want one',
  Superseded: (failure) =>
    `${failure.reference.startsWith('crro/') ? 'a later restart or run takes its place' : 'a forced restart took over'}; see its result with ${history(failure)}`,
  Uninstalled: () => 'install crr-operator again, then run this command again',
  Refused: (failure) =>
    `meet the rule that is named above. To try first, add --dry-run=server, or run ${doctor(failure)}`,
  RequestDeleted: (failure) => `somebody deleted one of its requests; see what was restarted with ${history(failure)}`,
  InvalidTarget: ({ kubectl }) => `check that the workload exists and has Pods: ${kubectl`get pods`}`,
  Undone: () => 'take the change back too, or trigger the automation to go on with it',
  RosterLost: (failure) => `start a new rollout; see what was restarted already with ${history(failure)}`,
};

/** A later operator may have reasons that this plugin has never heard of. */
export function nextStep(reason: string, failure: Failure): string {
  const step = Object.hasOwn(NEXT_STEPS, reason) ? NEXT_STEPS[reason as RolloutFailureReason] : undefined;
  return step?.(failure) ?? `see ${failure.kubectl`describe ${failure.reference}`}`;
}
