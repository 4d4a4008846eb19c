// The stages between the stop order and the daemon's final report.
import type { ContainerState, StopOrder, StopReport } from '../../../api/request.ts';
import { announcedBackOffSeconds } from '../../../domain/back-off.ts';
import { containerStatusOf } from '../../../domain/pod.ts';
import { Timers } from '../../timers.ts';
import {
  DAEMON_TIMEOUT_SECONDS,
  QUIET_SECONDS,
  RECONNECT_SECONDS,
  type ContainerStep,
  type StageInput,
} from '../input.ts';
import { waitOutBackOff } from './back-off.ts';
import { chosenBaseline, exitCodeOf } from './instance.ts';
import { finalExitOf } from './replacing.ts';
import { followCrash } from './skip-back-off.ts';
import { doing, failed, withState } from './state.ts';

const DAEMON_POLL_MS = 5000;

export function awaitClaim(input: StageInput, container: ContainerStep, { name, orderTime }: StopOrder): ContainerStep {
  const { timers } = input;
  timers.start(`order unclaimed ${name}`);
  const hasWaited = timers.hasLasted(`order unclaimed ${name}`, RECONNECT_SECONDS);
  return timers.isPast(orderTime, DAEMON_TIMEOUT_SECONDS) && hasWaited ? withdrawn(input, container) : container;
}

/** Follows a stop that has found nothing running, and will take the next instance that starts. */
export function awaitInstance(
  input: StageInput,
  stored: ContainerStep,
  order: StopOrder,
  report: StopReport,
): ContainerStep {
  const { pod, timers, hasDaemon, time } = input;
  // A daemon that waits for an instance writes nothing, so only its own Pod can show that it is gone.
  timers.recheckIn(DAEMON_POLL_MS);
  timers.runWhile(`no daemon for ${order.name}`, !hasDaemon);
  if (timers.hasLasted(`no daemon for ${order.name}`, DAEMON_TIMEOUT_SECONDS)) return withdrawn(input, stored);
  const container = followCrash(input, stored);
  if (container.nudge || !timers.isPast(order.orderTime, QUIET_SECONDS)) return container;

  const status = containerStatusOf(pod, order.name);
  const exitCode = status && exitCodeOf(status);
  const finalExit = finalExitOf(pod, order.name, exitCode);
  if (finalExit) return failed({ ...container, order: undefined }, finalExit, time);
  return status && exitCode !== undefined && announcedBackOffSeconds(status) !== undefined
    ? waitOutBackOff(input, container, status)
    : doing(container, 'WaitingForInstance', report.message);
}

export function awaitReport(
  input: StageInput,
  container: ContainerStep,
  order: StopOrder,
  report: StopReport,
): ContainerStep {
  if (isOverdue(order, input.timers)) {
    const abandoned = { ...container, order: { ...order, abandoned: true } };
    return daemonFailed(input, abandoned, 'report the stop, past the grace period, for');
  }
  if (!input.timers.isPast(order.orderTime, QUIET_SECONDS)) return container;
  return doing(
    withState(container, { hook: report.hook }),
    report.phase === 'RunningHook' ? 'RunningHook' : 'Stopping',
  );
}

export function recordReport({ time }: StageInput, container: ContainerStep, report: StopReport): ContainerStep {
  if (report.phase === 'Stopped') {
    return doing({ ...container, state: withStop(container.state, report, time) }, 'Starting');
  }
  if (report.phase === 'NotRunning') {
    const { order } = container;
    const baseline = order?.takeOver
      ? { previousContainerID: order.containerID, previousRestartCount: order.takeOver.restartCount }
      : chosenBaseline(container);
    return doing(withState(container, baseline), 'Starting', 'it was not running');
  }
  const message = report.message ?? 'the runtime did not stop it';
  return failed(withState(container, { hook: report.hook }), { reason: 'StopFailed', message }, time);
}

/** Counts from when this leader first saw the claim, because the claim's own deadline is by the node's clock. */
export function isOverdue({ name, gracePeriodSeconds }: StopOrder, timers: Timers): boolean {
  timers.start(`stop claimed ${name}`);
  return timers.hasLasted(`stop claimed ${name}`, gracePeriodSeconds + DAEMON_TIMEOUT_SECONDS);
}

export function withStop(state: ContainerState, report: StopReport, time: string): ContainerState {
  return {
    ...state,
    phase: state.phase === 'Pending' ? 'Recreating' : state.phase,
    isKilled: true,
    previousContainerID: report.containerID,
    previousRestartCount: report.restartCount,
    exitCode: report.exitCode,
    hook: report.hook,
    stopTime: time,
  };
}

function withdrawn(input: StageInput, container: ContainerStep): ContainerStep {
  return daemonFailed(input, { ...container, order: undefined }, 'take up the stop within');
}

function daemonFailed({ pod, time }: StageInput, container: ContainerStep, what: string): ContainerStep {
  const message = `the daemon on node ${pod.spec.nodeName} did not ${what} ${DAEMON_TIMEOUT_SECONDS} s; check its Pod and its runtime socket`;
  return failed(container, { reason: 'DaemonUnavailable', message }, time);
}
