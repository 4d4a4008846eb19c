// skipBackOff first asks for a small resize, which ../../pod/resizer.ts makes and undoes. If that does not serve, it has the
// daemon remove the container's exited records. Each function here skips one back-off at most, so none can loop.
import {
  BACK_OFF_RESET_SECONDS,
  BACK_OFF_STEPS,
  canSkipBackOff,
  expectedBackOffSeconds,
  keepsLog,
  skipsByDefault,
} from '../../../domain/back-off.ts';
import { containerOf, containerStatusOf, podConditionOf } from '../../../domain/pod.ts';
import { isUrgent } from '../../../domain/request.ts';
import { hasRaisedLimit, mayBeResizable, raisesLimit, RESIZE_PENDING } from '../../../domain/resize.ts';
import { hasHadTurn } from '../../../domain/stage.ts';
import type { ContainerStatus } from '../../../kube/resources.ts';
import type { ContainerStep, StageInput } from '../input.ts';
import { isNudgeDue, waitOutBackOff } from './back-off.ts';
import { exitCodeOf } from './instance.ts';
import { doing, withState } from './state.ts';

/** A resize takes effect within two seconds or so, unless the node is very busy. */
const RESIZE_TIMEOUT_SECONDS = 10;
const RESIZE_QUIET_SECONDS = 2;

const LIMIT_IS_FIXED = 'its CPU limit would have to rise, which is safe only before the stop';

/** A resize that raises the limit is made before the stop. Returns the container if its stop must wait for that. */
export function resizingAhead(input: StageInput, stored: ContainerStep): ContainerStep | undefined {
  const { request, pod, timers } = input;
  const status = containerStatusOf(pod, stored.spec.name);
  if (hasHadTurn(stored) || stored.state.resize?.problem || !status?.state?.running) return undefined;
  if (!maySkip(input, stored) || isUrgent(request) || !mayBeResizable(pod, status.name)) return undefined;
  if (hasRaisedLimit(pod, status)) {
    // The replacement gets its own time to start.
    timers.runWhile(`resized ${status.name} ${status.restartCount}`, false);
    return undefined;
  }
  if (!raisesLimit(pod, status) || expectedBackOffSeconds(status, timers.now.wallMs) === 0) return undefined;
  // A problem that is found now lets the stop go ahead in the next plan.
  const container = withResize(input, stored, status.restartCount);
  if (!isResizing(container, status.restartCount)) timers.recheckIn(0);
  return container;
}

/** Waits for the first replacement. `exited` is the stopped instance's status, once the Pod shows its exit. */
export function awaitStart(input: StageInput, stored: ContainerStep, exited?: ContainerStatus): ContainerStep {
  const { order, report, state } = stored;
  const { restartCount = 0, ranSeconds = 0 } = report ?? {};
  if (order?.removeRecordsUpTo !== undefined) return awaitRemoval(input, stored, report?.recordsRemovedUpTo);
  const meetsBackOff = restartCount > 0 && ranSeconds < BACK_OFF_RESET_SECONDS;
  if (!meetsBackOff || !maySkip(input, stored) || state.containerID) return wait(input, stored, exited);
  const container = order?.removeRecords ? stored : withResize(input, stored, restartCount);
  if (isResizing(container, restartCount)) return doing(container, 'Starting');
  if (!order || !mayRemove(input, container) || !(exited || order.removeRecords)) return wait(input, container, exited);
  const ordered = { ...container, order: { ...order, removeRecords: true } };
  return awaitRemoval(input, ordered, report?.recordsRemoved ? restartCount : undefined);
}

/**
 * Waits for the second try after a replacement has exited. It gets the kubelet's shortest wait, in place of one that
 * earlier restarts may have raised to five minutes. The verdict would wait that long too, and so would a fix behind it.
 */
export function awaitSecondTry(input: StageInput, stored: ContainerStep, exited: ContainerStatus): ContainerStep {
  const { restartCount, containerID } = exited;
  const { order, report } = stored;
  if (restartCount < 2 || !maySkip(input, stored)) return wait(input, stored, exited);
  input.timers.start(`exited ${containerID}`);
  if (!input.timers.hasLasted(`exited ${containerID}`, BACK_OFF_STEPS[0]))
    return doing(stored, 'Starting', `a replacement has exited, and gets a second try after ${BACK_OFF_STEPS[0]} s`);
  const container = order?.removeRecordsUpTo === undefined ? withResize(input, stored, restartCount) : stored;
  if (isResizing(container, restartCount)) return doing(container, 'Starting');
  // A runtime that loses the log loses the restart count too, by which the exits are counted.
  if (!order || !keepsLog(containerID)) return wait(input, container, exited);
  const ordered = { ...container, order: { ...order, removeRecordsUpTo: restartCount } };
  // An earlier daemon does not act on this order, so the kubelet's wait is shown until there is an answer.
  return report?.recordsRemovedUpTo === restartCount
    ? awaitRemoval(input, ordered, restartCount)
    : wait(input, ordered, exited);
}

/** A forced stop waits for the next instance, which a crash's back-off may hold back. Call it as the order is given. */
export function skipCrash(input: StageInput, container: ContainerStep): ContainerStep {
  const status = containerStatusOf(input.pod, container.spec.name);
  const hasCrashed = status !== undefined && status.restartCount > 0 && exitCodeOf(status) !== undefined;
  return hasCrashed && maySkip(input, container) ? pastCrash(input, container, status.restartCount) : container;
}

/** Carries on what `skipCrash` began. */
export function followCrash(input: StageInput, container: ContainerStep): ContainerStep {
  const { spec, state, order } = container;
  const stopwatch = `crash skipped ${spec.name}` as const;
  input.timers.runWhile(stopwatch, order?.crashedRestartCount !== undefined);
  if (order?.crashedRestartCount !== undefined)
    return { ...container, nudge: isNudgeDue(input.timers, spec.name, stopwatch, 0) };
  const restartCount = containerStatusOf(input.pod, spec.name)?.restartCount ?? 0;
  return state.resize?.restartCount === restartCount ? pastCrash(input, container, restartCount) : container;
}

function pastCrash(input: StageInput, stored: ContainerStep, crashedRestartCount: number): ContainerStep {
  const container = withResize(input, stored, crashedRestartCount);
  if (isResizing(container, crashedRestartCount) || !container.order || !mayRemove(input, container)) return container;
  return { ...container, order: { ...container.order, crashedRestartCount } };
}

/** Asks for a resize if one may serve, and notes when it turns out not to. After that, none is asked for again. */
function withResize(input: StageInput, container: ContainerStep, restartCount: number): ContainerStep {
  const { pod, timers, resizeProblems = [] } = input;
  const { name, resize } = container.state;
  if (resize?.problem || (!resize && !mayBeResizable(pod, name))) return container;
  const stopwatch = `resized ${name} ${restartCount}` as const;
  timers.start(stopwatch);
  const pending = podConditionOf(pod, RESIZE_PENDING);
  const isTooLate =
    hasHadTurn(container) && !isResizing(container, restartCount) && raisesLimit(pod, { name, restartCount });
  const problem =
    resizeProblems.find((one) => one.name === name && one.restartCount === restartCount)?.message ??
    (isTooLate ? LIMIT_IS_FIXED : undefined) ??
    (pending && `the kubelet reports a resize as ${pending.reason}`) ??
    (timers.hasLasted(stopwatch, RESIZE_TIMEOUT_SECONDS)
      ? `it had no effect within ${RESIZE_TIMEOUT_SECONDS} s`
      : undefined);
  const nudge = !problem && isNudgeDue(timers, name, stopwatch, RESIZE_QUIET_SECONDS);
  return { ...withState(container, { resize: { restartCount, problem } }), nudge };
}

function isResizing({ state: { resize } }: ContainerStep, restartCount: number): boolean {
  return resize?.restartCount === restartCount && !resize.problem;
}

/** The kubelet does not notice removed records by itself. A nudge before its next poll of the runtime is lost, so it is repeated. */
function awaitRemoval(
  { timers }: StageInput,
  container: ContainerStep,
  removedUpTo: number | undefined,
): ContainerStep {
  const { name } = container.spec;
  const stopwatch = `records removed ${name} ${removedUpTo}` as const;
  timers.runWhile(stopwatch, removedUpTo !== undefined);
  return { ...doing(container, 'Starting'), nudge: isNudgeDue(timers, name, stopwatch, 0) };
}

function wait(input: StageInput, container: ContainerStep, exited: ContainerStatus | undefined): ContainerStep {
  return exited ? waitOutBackOff(input, container, exited) : doing(container, 'Starting');
}

function maySkip({ request, pod }: StageInput, { spec }: ContainerStep): boolean {
  const container = containerOf(pod, spec.name);
  return request.spec.strategy?.skipBackOff === true && container !== undefined && canSkipBackOff(pod, container);
}

/** Only a user who has asked for skipBackOff has agreed to lose a log. */
function mayRemove({ request, pod }: StageInput, { spec, state }: ContainerStep): boolean {
  const containerID = state.previousContainerID ?? containerStatusOf(pod, spec.name)?.containerID;
  return !skipsByDefault(request.metadata) || keepsLog(containerID);
}
