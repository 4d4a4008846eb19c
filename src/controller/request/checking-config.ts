// Before the first stop, the containers' ConfigMaps and Secrets must exist, and the node's files should match them.
import type { Cause } from '../../api/condition.ts';
import { CONDITION } from '../../api/names.ts';
import { CONFIG_REASON } from '../../api/reasons.ts';
import type { RequestStatus } from '../../api/request.ts';
import { conditionOf, withCondition } from '../../domain/condition.ts';
import { assessConfig, configRefusalOf } from '../../domain/config-assessment.ts';
import { checksOf } from '../../domain/declared.ts';
import { containerStatusOf } from '../../domain/pod.ts';
import { isReload } from '../../domain/reload.ts';
import { hasBegun, isCompleted, isOfRollout, isUrgent, reportOn } from '../../domain/request.ts';
import { containerRecordsOf } from '../../domain/stage.ts';
import { named } from '../../kube/object.ts';
import { compareFiles, orderFor } from '../config/files.ts';
import { NO_ANSWER, outcomeOf, replacedCause, staleCause, unreadCause, type Outcome } from '../config/outcome.ts';
import { DAEMON_TIMEOUT_SECONDS, type StageInput, type Step, type Wait } from './input.ts';
import { runChecks } from './running-checks.ts';
import { completed, daemonWait, nothingDone, superseded } from './status.ts';

/** How long the kubelet and the daemon get. Both need a fraction of a second, unless something is wrong. */
const WAIT_SECONDS = 5;
/** The same for an urgent request without a grace period, as `--now` makes. */
const HURRIED_WAIT_SECONDS = 1;
/** With requireCurrentConfig. A kubelet that caches sources keeps them for a minute by default. */
const REQUIRED_WAIT_SECONDS = 120;
/** How often a failed read, or a prompt to the kubelet, is repeated at first. */
const REPEAT_SECONDS = 1;
/** How long the kubelet gets for files that we cannot see. */
const UNSEEN_FILES_WAIT_SECONDS = 2;

const CHECKING: Wait = { reason: 'CheckingConfig', message: 'reading its ConfigMaps and Secrets', isBounded: true };
const DELIVERING: Wait = { ...CHECKING, message: 'waiting for the kubelet to update its ConfigMap and Secret files' };

/** What one look at the sources and the daemon's report has shown. */
interface Findings {
  /** Whether the daemon has reported on the present order, if there is one. */
  isAnswered: boolean;
  /** Going on now could cost a container its subPath's file, or start it on files that its check has not seen. */
  mustWait: boolean;
  /** What may pass if the request waits: stale files, or a source that the API server did not return. */
  obstacle: Cause | undefined;
  cannotCompareFiles: boolean;
}

/** Runs before the drain and, because a source can change meanwhile, once more after it. */
export function checkConfig(input: StageInput, isDrained: boolean): Step {
  const { request, pod, config, time } = input;
  if (!config) return { status: input.status, wait: CHECKING, needsSources: true };
  const assessment = assessConfig(pod, request.spec.containers, config.sources);
  const refusal = configRefusalOf(assessment, request.spec.strategy);
  if (refusal) return refuse(input, refusal.reason, refusal.cause);

  const { configReport } = input.status;
  const configOrder = orderFor(request, pod, assessment.volumes, config);
  const files = compareFiles(assessment, configOrder, configReport, config);
  const { gone, isGoneForGood, undeliverable } = files;
  const ofNode = configRefusalOf({ missing: gone, undeliverable }, request.spec.strategy);
  if (ofNode && (isGoneForGood || undeliverable)) return refuse(input, ofNode.reason, ofNode.cause);
  const unread = unreadCause(assessment, request.metadata.namespace ?? '', config.ownNamespace);
  const stale = files.stale.length > 0 ? staleCause(files.stale) : undefined;
  const isUndecided = files.isAnswered ? files.awaitsRefresh === true : (gone ?? files.doubt) !== undefined;
  const isChecked = checksOf(request.spec, pod).some(({ name }) => containerStatusOf(pod, name)?.state?.running);
  const isUndelivered = !files.isAnswered || files.stale.some(({ frozen }) => !frozen);
  const findings = {
    isAnswered: files.isAnswered,
    mustWait: (!request.spec.strategy?.forceRecreate && isUndecided) || (isChecked && isUndelivered),
    obstacle: stale ?? (unread?.reason === CONFIG_REASON.readFailed ? unread : undefined),
    cannotCompareFiles: files.unknown !== undefined || assessment.unread.some(({ volume }) => volume),
  };
  const held = awaitFiles({ ...input, status: { ...input.status, configOrder } }, findings, isDrained);
  if (held) return held;
  if (ofNode) return refuse(input, ofNode.reason, ofNode.cause);
  const checked = runChecks(
    { ...input, status: { ...input.status, configOrder } },
    config.sources,
    findings.cannotCompareFiles,
  );
  if (checked.wait) return supersededOr(input, checked);
  if (isCompleted(checked)) return checked;

  const { states, replaced } = judgeInstances(input, configOrder !== undefined && files.isAnswered && !stale);
  const outcome = outcomeOf(
    assessment.missing ?? gone ?? assessment.undeliverable ?? undeliverable ?? stale,
    files.doubt ??
      unread ??
      files.unknown ??
      (files.isAnswered ? undefined : NO_ANSWER) ??
      assessment.doubt ??
      replaced,
    assessment.volumes.length > 0,
  );
  // The daemon goes on following files that may still be on their way to a reload.
  const withdrawn =
    isReload(request.spec) && findings.cannotCompareFiles ? {} : { configOrder: undefined, configReport: undefined };
  const ended = { ...withdrawn, configCheckEndTime: time, lastProgressTime: time };
  return { status: withOutcome(input, { ...checked.status, ...ended, containerRecreateStates: states }, outcome) };
}

/**
 * Files that we may not compare can arrive after their reload. The request then begins again, with the check. That ends
 * after a time, because a volume that always changes would keep it from its verdict.
 */
export function repeatForLateFiles({ request, status, timers, time }: StageInput): Step | undefined {
  const revision = status.configReport?.revision;
  const reloads = status.actionOrders?.filter(({ action }) => action === 'Reload') ?? [];
  const isLate = revision !== undefined && reloads.some(({ id }) => id !== revision);
  const areDone = reloads.every((order) => reportOn(request.status, order)?.phase === 'Succeeded');
  if (!isLate || !areDone || timers.isPast(status.startTime ?? time, REQUIRED_WAIT_SECONDS)) return undefined;
  const undone = { actionOrders: undefined, containerRecreateStates: undefined, configCheckEndTime: undefined };
  return { status: { ...status, ...undone, configCheckStartTime: time } };
}

/** Waits, or ends the request. Undefined means that the request may go on. */
function awaitFiles(input: StageInput, findings: Findings, isDrained: boolean): Step | undefined {
  const { request, status, timers } = input;
  const { isAnswered, mustWait, obstacle, cannotCompareFiles } = findings;
  const { requireCurrentConfig, terminationGracePeriodSeconds } = request.spec.strategy ?? {};
  const stopwatch = `config check ${status.configCheckStartTime}` as const;
  const lacksDaemon = !isAnswered && !input.hasDaemon;
  timers.runWhile('no daemon', lacksDaemon);
  timers.runWhile(stopwatch, !lacksDaemon);
  if (lacksDaemon) return awaitDaemon(input);

  // A rollout waits for the files, or an automation would have to restart every Pod again.
  const isHurried =
    isUrgent(request) && !isOfRollout(request) && terminationGracePeriodSeconds === 0 && !requireCurrentConfig;
  if (timers.hasLasted(stopwatch, isHurried ? HURRIED_WAIT_SECONDS : WAIT_SECONDS)) {
    if (!requireCurrentConfig && !mustWait) return undefined;
    if (obstacle || !isAnswered) return awaitDelivery(input, obstacle ?? NO_ANSWER);
  }

  // If waiting did not help before the drain, do not wait for the same thing while the Pod is out of service.
  const reasonBeforeDrain = isDrained ? conditionOf(request, CONDITION.configCurrent)?.reason : undefined;
  if (obstacle && (requireCurrentConfig || mustWait || !isAnswered || reasonBeforeDrain !== obstacle.reason)) {
    if (obstacle.reason === CONFIG_REASON.readFailed) {
      timers.recheckIn(REPEAT_SECONDS * 1000);
      return { status, wait: CHECKING };
    }
    // A kubelet that is prompted before it has heard of the change writes the old files again, so this is repeated.
    return { status, wait: DELIVERING, nudge: timers.tick('config nudge', REPEAT_SECONDS) };
  }
  if (!isAnswered) {
    // The request may go on without an answer, so the kubelet is prompted just in case.
    const nudge = timers.hasLasted(stopwatch, 1) && timers.tick('config nudge', WAIT_SECONDS);
    return { status, wait: CHECKING, nudge };
  }
  if (!cannotCompareFiles || isHurried || isDrained) return undefined;
  timers.start('config nudged for unseen files');
  return timers.hasLasted('config nudged for unseen files', UNSEEN_FILES_WAIT_SECONDS)
    ? undefined
    : { status, wait: DELIVERING, nudge: timers.tick('config nudge', WAIT_SECONDS) };
}

/**
 * An instance that started between admission and the check may have read older files, so it must not pass for the
 * replacement. One that has exited is simply passed over. One that runs is stopped only with requireCurrentConfig.
 */
function judgeInstances(
  { request, status }: StageInput,
  isReportValid: boolean,
): { states: RequestStatus['containerRecreateStates']; replaced: Cause | undefined } {
  let replaced: Cause | undefined;
  const states = containerRecordsOf(request).map(({ spec, state }) => {
    const latest = isReportValid ? named(status.configReport?.instances, spec.name) : undefined;
    if (!latest || latest.containerID === spec.statusContext?.containerID) return state;
    const { containerID, restartCount, hasExited } = latest;
    // Where the node has lost its counts, we could not tell this instance's replacement from an earlier instance.
    const isCounted = restartCount > (spec.statusContext?.restartCount ?? 0);
    if (isCounted && (hasExited || request.spec.strategy?.requireCurrentConfig))
      return { ...state, checkedInstance: { containerID, restartCount } };
    if (!hasExited) replaced ??= replacedCause(spec.name);
    return state;
  });
  return { states, replaced };
}

/** Without a daemon nothing could be stopped either, so the check waits as long as a stop would. */
function awaitDaemon(input: StageInput): Step {
  const { status } = input;
  const wait = daemonWait(input.pod);
  return input.timers.hasLasted('no daemon', DAEMON_TIMEOUT_SECONDS)
    ? completed(input, status, { ...wait, reason: 'DaemonUnavailable' })
    : { status, wait };
}

/** The long wait, for files or an answer that the request needs. */
function awaitDelivery(input: StageInput, cause: Cause): Step {
  const { status, timers, time } = input;
  const isHopeless = cause.reason === CONFIG_REASON.immutableReplaced;
  if (isHopeless || timers.isPast(status.configCheckStartTime ?? time, REQUIRED_WAIT_SECONDS))
    return refuse(input, 'ConfigNotDelivered', cause);
  const waiting = withOutcome(input, status, outcomeOfObstacle(cause));
  return supersededOr(input, {
    status: waiting,
    wait: cause === NO_ANSWER ? CHECKING : DELIVERING,
    nudge: timers.tick('config nudge', WAIT_SECONDS),
  });
}

/** A forced request for the same containers ends a wait that can be long. */
function supersededOr(input: StageInput, step: Step): Step {
  const superseder = input.forcedBehind.find(
    (forced) =>
      !hasBegun(forced) && input.request.spec.containers.every(({ name }) => named(forced.spec.containers, name)),
  );
  return superseder ? superseded(input, step.status, superseder) : step;
}

function refuse(input: StageInput, reason: 'ConfigMissing' | 'ConfigNotDelivered', cause: Cause): Step {
  const status = withOutcome(input, input.status, outcomeOfObstacle(cause));
  return completed(input, status, {
    reason,
    message: `${nothingDone(input.request.spec)}: ${cause.message}`,
  });
}

function outcomeOfObstacle(cause: Cause): Outcome {
  return { ...cause, status: cause === NO_ANSWER ? 'Unknown' : 'False' };
}

export function withOutcome({ now }: StageInput, status: RequestStatus, outcome: Outcome): RequestStatus {
  const conditions = withCondition(status.conditions, { type: CONDITION.configCurrent, ...outcome }, now.wallMs);
  return { ...status, conditions };
}
