import type { Cause, Condition } from '../../api/condition.ts';
import { CONDITION } from '../../api/names.ts';
import {
  CHECK_SUCCESS_REASON,
  CONFIG_REASON,
  RELOAD_SUCCESS_REASON,
  SUCCESS_REASON,
  type RequestFailureReason,
} from '../../api/reasons.ts';
import type { ContainerState, RecreateRequest, RequestSpec, RequestStatus } from '../../api/request.ts';
import { lastLogNotes } from '../../domain/back-off.ts';
import { conditionOf, succeededConditionOf, withSucceededCondition } from '../../domain/condition.ts';
import { containerStatusOf, SIGKILL_EXIT_CODE } from '../../domain/pod.ts';
import { isCheckOnly, isReload } from '../../domain/reload.ts';
import { isObserved, isUnclaimed } from '../../domain/request.ts';
import { containerRecordsOf, isInStage, isJudged, type ContainerRecord } from '../../domain/stage.ts';
import { named } from '../../kube/object.ts';
import type { PodView } from '../../kube/resources.ts';
import { clip } from '../../kube/text.ts';
import { preciseTimestamp, timestamp } from '../../kube/time.ts';
import { afterVerdict, cutShort, withoutActivity } from './container/state.ts';
import type { Failure, PlanInput, Step, Wait } from './input.ts';

export function waiting(input: PlanInput, status: RequestStatus, wait: Wait): RequestStatus {
  return judged(input, status, 'Unknown', wait);
}

/** Ends the request: with success if there is no `failure`. Orders that the daemon has not claimed are withdrawn. */
export function completed(input: PlanInput, status: RequestStatus, failure: Failure | undefined): Step {
  const { request, now } = input;
  const containers = containerRecordsOf({ ...request, status });
  const states = containers.map((container) => {
    const { state } = container;
    if (!failure || isJudged(container)) return state;
    return state.isKilled || state.reloadTime
      ? cutShort(state, failure, preciseTimestamp(now.wallMs))
      : withoutActivity(state);
  });
  const warnings = warningsOf(request.spec, status, input.pod);
  const ended: RequestStatus = {
    ...status,
    warnings: warnings.length > 0 ? warnings : undefined,
    phase: 'Completed',
    completionTime: timestamp(now.wallMs),
    message: failure && clip(failure.message),
    containerRecreateStates: states,
    configOrder: undefined,
    configReport: undefined,
    stopOrders: status.stopOrders?.filter(({ name }) => !isUnclaimed(named(status.stopReports, name))),
  };
  const [reason, summary] = isCheckOnly(request.spec)
    ? [CHECK_SUCCESS_REASON, `checked ${states.map(({ name }) => name).join(', ')}`]
    : [isReload(request.spec) ? RELOAD_SUCCESS_REASON : SUCCESS_REASON, summaryOf(states)];
  const cause = failure ?? {
    reason,
    message: [summary, ...warnings.map(({ message }) => message), ...lastLogNotes(states)].join('; '),
  };
  return { status: judged(input, ended, failure ? 'False' : 'True', cause) };
}

export function nothingDone(spec: RequestSpec): string {
  return `nothing was ${isReload(spec) && !isCheckOnly(spec) ? 'reloaded' : 'stopped'}`;
}

export function superseded(input: PlanInput, status: RequestStatus, by: RecreateRequest): Step {
  return completed(input, status, {
    reason: 'Superseded',
    message: `the forced request ${by.metadata.name} took over`,
  });
}

/** The containers' failures, under the first one's reason. */
export function failureOf(containers: readonly ContainerRecord[]): Failure | undefined {
  const failures = containers.map(({ state }) => state).filter(({ phase }) => phase === 'Failed');
  if (!failures[0]) return undefined;
  const message = failures.map((state) => `container ${state.name}: ${state.message}`).join('; ');
  return { reason: failures[0].reason as RequestFailureReason, message };
}

export function queuedBehind({ metadata }: RecreateRequest): Wait {
  return { reason: 'Queued', message: `waiting behind request ${metadata.name}`, isBounded: true };
}

export function daemonWait({ spec }: PodView): Wait {
  const message = `node ${spec.nodeName} has no ready crr-operator daemon; check its Pod and its runtime socket`;
  return { reason: 'WaitingForDaemon', message };
}

/** Sums up the containers' activities for people, by the container that has got least far. */
export function waitOf(containers: readonly ContainerRecord[]): Wait {
  const find = (...activities: ContainerState['activity'][]): ContainerState | undefined =>
    containers.find(({ state }) => activities.includes(state.activity))?.state;
  const describe = (what: string, state?: ContainerState): string =>
    `waiting for the ${what} of container ${state?.name}${state?.detail ? ` (${state.detail})` : ''}`;

  const reloading = containers.find((container) => isInStage(container, 'Reloading'))?.state;
  if (reloading?.reloadTime)
    return { reason: 'Reloading', message: `waiting for container ${reloading.name} to stay ready` };
  if (reloading) return { reason: 'Reloading', message: describe('reload', reloading) };
  const stopping = find('RunningHook', 'Stopping', 'WaitingForInstance');
  if (stopping) return { reason: 'Stopping', message: describe('stop', stopping) };
  const backingOff = find('BackOff');
  const awaited = backingOff ?? find('Starting', 'CannotStart', 'Settling');
  const resized = !awaited && containers.find(({ state }) => state.resize)?.state;
  if (resized) return { reason: 'Stopping', message: describe('resize', resized) };
  return { reason: backingOff ? 'BackOff' : 'WaitingForReplacement', message: describe('replacement', awaited) };
}

function summaryOf(states: readonly ContainerState[]): string {
  if (states[0]?.reloadTime) return `reloaded ${states.map(({ name }) => name).join(', ')}`;
  const list = (what: string, isKilled: boolean): string[] => {
    const names = states.filter((state) => state.isKilled === isKilled).map(({ name }) => name);
    return names.length > 0 ? [`${what} ${names.join(', ')}`] : [];
  };
  return [...list('restarted', true), ...list('replaced without a stop by this request:', false)].join('; ');
}

/**
 * Release 0.1.0 stored neither observedGeneration nor the conditions for GitOps tools, which would wait for ever. Its
 * status may also show a container as Recreating whose stop ended after the verdict.
 */
export function migrated(input: PlanInput): RequestStatus {
  const { status = {} } = input.request;
  const verdict = succeededConditionOf(input.request);
  if (!verdict || isObserved(input.request)) return status;
  const containerRecreateStates = status.containerRecreateStates?.map((state) =>
    afterVerdict(state, verdict, state.stopTime ?? verdict.lastTransitionTime),
  );
  return judged(input, { ...status, containerRecreateStates }, verdict.status, verdict);
}

function judged(
  { request, now }: PlanInput,
  status: RequestStatus,
  verdict: Condition['status'],
  { reason, message }: Cause,
): RequestStatus {
  const observedGeneration = request.metadata.generation;
  const conditions = withSucceededCondition(
    status.conditions,
    { status: verdict, reason, message, observedGeneration },
    now.wallMs,
  );
  return { ...status, observedGeneration, conditions };
}

/** What did not go smoothly, even if the request succeeds. */
export function warningsOf({ strategy }: RequestSpec, status: RequestStatus, pod: PodView | undefined): Cause[] {
  const warnings: Cause[] = [...(status.warnings ?? [])];
  const config = conditionOf({ status }, CONDITION.configCurrent);
  // Where the check itself ended the request, the verdict says the same.
  const wentOn = status.configCheckEndTime !== undefined || config?.reason === CONFIG_REASON.tookOver;
  if (config?.status === 'False' && wentOn)
    warnings.push({ reason: 'ConfigNotCurrent', message: `its configuration was not current: ${config.message}` });
  // By default the operator may read no Secret. That is worth a warning only to somebody who asked for the check.
  const isUsual = config?.reason === CONFIG_REASON.forbidden && !strategy?.requireCurrentConfig;
  if (config?.status === 'Unknown' && wentOn && !isUsual)
    warnings.push({ reason: 'ConfigNotChecked', message: `its configuration was not verified: ${config.message}` });
  const drain = conditionOf({ status }, CONDITION.drain);
  if (drain && drain.reason !== 'Draining') warnings.push({ reason: 'NotDrained', message: drain.message });
  for (const state of status.containerRecreateStates ?? []) {
    const { name, previousRestartCount = 0, replacementExitCode } = state;
    if (state.isKilled && state.exitCode === SIGKILL_EXIT_CODE) {
      warnings.push({
        reason: 'ContainerKilled',
        message: `container ${name} did not exit within its grace period, and got SIGKILL`,
      });
    }
    const restartCount = named(status.containerStatusSnapshot, name)?.restartCount ?? 0;
    if (state.phase === 'Succeeded' && !state.reloadTime && restartCount > previousRestartCount + 1) {
      const cause = state.postStartFailed
        ? 'its postStart hook failed'
        : `exit code ${replacementExitCode ?? 'unknown'}`;
      warnings.push({
        reason: 'ReplacementRestarted',
        message: `the first replacement of container ${name} failed (${cause})`,
      });
    }
  }
  for (const { name, restartCount } of status.neighbours ?? []) {
    if (!pod || (containerStatusOf(pod, name)?.restartCount ?? 0) <= restartCount) continue;
    warnings.push({
      reason: 'NeighbourRestarted',
      message: `container ${name} was restarted meanwhile, though not by this request`,
    });
  }
  return warnings;
}
