// The stages after the old instance has gone. Each verdict rests on one snapshot of the Pod.
import type { ContainerState } from '../../../api/request.ts';
import { containerOf, containerStatusOf, isFinished, restartPolicyOf, restartsAfter } from '../../../domain/pod.ts';
import type { ContainerStatus, PodView } from '../../../kube/resources.ts';
import { clip } from '../../../kube/text.ts';
import { QUIET_SECONDS, type ContainerStep, type Failure, type StageInput } from '../input.ts';
import { exitCodeOf, isLater } from './instance.ts';
import { awaitSecondTry, awaitStart } from './skip-back-off.ts';
import { doing, failed, succeeded, withState } from './state.ts';

const MAX_EXITS = 2;
const START_TIMEOUT_SECONDS = 60;
/** The kubelet's reasons for a container that it cannot pull or create. */
export const CANNOT_START =
  /^(Err\w*Image\w*|Image\w+|InvalidImageName|\w*CreateContainer\w*|RegistryUnavailable|SignatureValidationFailed|PreCreateHookError)$/;

export function awaitReplacement(input: StageInput, record: ContainerStep): ContainerStep {
  const stored = withState(record, { lastLogPath: record.report?.lastLogPath });
  const { pod, timers, time } = input;
  const { name, previousContainerID, previousRestartCount = 0, stopTime } = stored.state;
  const status = containerStatusOf(pod, name);
  const isNew: boolean = isLater(status, stored.state, stored.spec, input.isPodLive);
  const isCurrent = isNew || status?.containerID === previousContainerID;
  const exitCode = status && isCurrent ? exitCodeOf(status) : undefined;
  const container = status && isNew ? withReplacement(stored, status) : stored;
  // The back-off counts from the exit. The daemon reports it about a second before the Pod shows it.
  timers.start(`exited ${previousContainerID}`);

  const finalExit = finalExitOf(pod, name, exitCode);
  if (finalExit) return failed(container, finalExit, time);
  if (isFinished(pod)) {
    return failed(
      container,
      { reason: 'NotRestarted', message: `the Pod has finished (${pod.status?.phase}); recreate it` },
      time,
    );
  }
  if (!status) return stored;

  const exits = isNew ? status.restartCount - previousRestartCount - (exitCode === undefined ? 1 : 0) : 0;
  if (exits >= MAX_EXITS) {
    const { replacementExitCode = 'unknown', postStartFailed } = container.state;
    const message = `${postStartFailed ? 'its postStart hook failed, and ' : ''}replacements exited ${exits} times, last with exit code ${replacementExitCode}`;
    return failed(container, { reason: 'ReplacementFailed', message }, time);
  }
  if (isNew && status.state?.running) {
    if (status.ready) return withState(container, { readyTime: time });
    const isQuiet = stopTime !== undefined && !stored.state.startError && !timers.isPast(stopTime, QUIET_SECONDS);
    return isQuiet ? doing(stored, 'Starting') : doing(container, 'Starting', 'running, but not ready');
  }

  // The kubelet alternates between such an error and CrashLoopBackOff, so the first one stands until an instance starts.
  const startError = container.state.startError ?? (isCurrent ? startErrorOf(status, time) : undefined);
  if (startError) {
    const message = `no replacement could be started for a minute: ${startError.message}`;
    return timers.isPast(startError.time, START_TIMEOUT_SECONDS)
      ? failed(container, { reason: 'ReplacementFailed', message }, time)
      : doing(withState(container, { startError }), 'CannotStart', startError.message);
  }
  if (!isNew) return awaitStart(input, container, exitCode === undefined ? undefined : status);
  return exitCode === undefined ? doing(container, 'Starting') : awaitSecondTry(input, container, status);
}

export function settle(
  { request, pod, timers, time }: StageInput,
  container: ContainerStep,
  readyTime: string,
): ContainerStep {
  const status = containerStatusOf(pod, container.spec.name);
  const isStillReady = status?.containerID === container.state.containerID && status?.state?.running && status.ready;
  if (!isStillReady || isFinished(pod)) return withState(container, { readyTime: undefined });
  const seconds = request.spec.strategy?.minStartedSeconds ?? 0;
  return timers.isPast(readyTime, seconds)
    ? succeeded(container, time)
    : doing(container, 'Settling', `ready; it must stay so for ${seconds} s`);
}

export function finalExitOf(pod: PodView, name: string, exitCode: number | undefined): Failure | undefined {
  const container = containerOf(pod, name);
  if (!container || exitCode === undefined || restartsAfter(pod, container, exitCode)) return undefined;
  const policy = restartPolicyOf(pod, container);
  const message = `it exited with code ${exitCode}, after which restartPolicy ${policy} does not start it again; recreate the Pod`;
  return { reason: 'NotRestarted', message };
}

function withReplacement(container: ContainerStep, status: ContainerStatus): ContainerStep {
  const { containerID, previousRestartCount = 0, replacementExitCode, startError } = container.state;
  const lastExitCode =
    status.restartCount > previousRestartCount + 1 ? status.lastState?.terminated?.exitCode : undefined;
  return withState(container, {
    containerID: status.containerID,
    // The kubelet's message is left out, because it may hold the hook's output.
    postStartFailed: status.state?.waiting?.reason === 'PostStartHookError' || container.state.postStartFailed,
    replacementExitCode: exitCodeOf(status) ?? lastExitCode ?? replacementExitCode,
    startError: containerID === status.containerID && !status.state?.running ? startError : undefined,
  });
}

function startErrorOf({ state }: ContainerStatus, time: string): ContainerState['startError'] {
  const { reason = '', message } = state?.waiting ?? {};
  return CANNOT_START.test(reason)
    ? { message: clip(message ? `${reason}: ${message}` : reason, 400), time }
    : undefined;
}
