// A reload succeeds if the daemon has carried it out, and that same instance then stays ready for minStartedSeconds.
import type { ActionOrder, ActionReport } from '../../../api/request.ts';
import { reloadWayOf, undeclaredReload } from '../../../domain/declared.ts';
import { containerStatusOf, showsRunning } from '../../../domain/pod.ts';
import { actionOrderFor, answerTo } from '../action.ts';
import type { ContainerStep, Failure, StageInput } from '../input.ts';
import { doing, failed, succeeded, withState } from './state.ts';

/** How long a container that was unready gets to turn ready, as when the reload brings the fix. */
const READY_TIMEOUT_SECONDS = 60;

const reloadFailed = (message: string): Failure => ({ reason: 'ReloadFailed', message });

export function orderReload(input: StageInput, container: ContainerStep): ContainerStep {
  const { name } = container.spec;
  const way = reloadWayOf(input.pod.metadata.annotations, container.spec) ?? { problem: undeclaredReload(name) };
  if ('problem' in way) return failed(container, reloadFailed(way.problem), input.time);
  const reloadOrder = actionOrderFor(
    input,
    { action: 'Reload', name, id: input.status.configReport?.revision ?? 'reload' },
    way,
  );
  return doing({ ...container, reloadOrder }, 'Reloading');
}

export function followReload(input: StageInput, container: ContainerStep, order: ActionOrder): ContainerStep {
  const { request, pod, timers, time } = input;
  const answer = answerTo(input, order);
  if (!answer) return container;
  if ('reason' in answer) return failed(container, answer, time);
  if (answer.phase !== 'Succeeded') return failed(container, failureOf(answer), time);

  const { containerID, restartCount = 0 } = answer;
  const { reloadTime = time, readyTime } = container.state;
  const reloaded = withState(container, { phase: 'Recreating', containerID, reloadTime });
  const status = containerStatusOf(pod, order.name);
  const isRunning = showsRunning(pod, order.name, containerID);
  // The Pod may still show an earlier instance than the one that the daemon found.
  if (!isRunning && (status?.containerID === containerID || (status?.restartCount ?? 0) > restartCount)) {
    const { exitCode = 'unknown' } = status?.state?.terminated ?? status?.lastState?.terminated ?? {};
    return failed(reloaded, reloadFailed(`it exited with code ${exitCode} after the reload`), time);
  }
  if (isRunning && status?.ready) {
    const settling = doing(withState(reloaded, { readyTime: readyTime ?? time }), 'Settling');
    const hasSettled = timers.isPast(readyTime ?? time, request.spec.strategy?.minStartedSeconds ?? 0);
    return hasSettled ? succeeded(settling, time) : settling;
  }
  if (readyTime) return failed(reloaded, reloadFailed('it turned unready after the reload'), time);
  return timers.isPast(reloadTime, READY_TIMEOUT_SECONDS)
    ? failed(reloaded, reloadFailed(`it was not ready within ${READY_TIMEOUT_SECONDS} s after the reload`), time)
    : doing(reloaded, 'Reloading', 'not ready');
}

function failureOf({ phase, message = '' }: ActionReport): Failure {
  if (phase === 'NotRunning') return reloadFailed('it is not running, so there is nothing to reload; restart it');
  return phase === 'Unsupported' ? { reason: 'ReloadUnsupported', message } : reloadFailed(message);
}
