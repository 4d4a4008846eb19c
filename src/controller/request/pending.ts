import type { RequestStatus } from '../../api/request.ts';
import { matchesPod } from '../../domain/admitted.ts';
import { usesConfig } from '../../domain/config-assessment.ts';
import { checksOf } from '../../domain/declared.ts';
import { isReload } from '../../domain/reload.ts';
import { isRestored, RESTORED_REQUEST } from '../../domain/restored.ts';
import { containerRecordsOf, type ContainerRecord } from '../../domain/stage.ts';
import { TOOK_OVER } from '../config/outcome.ts';
import { withOutcome } from './checking-config.ts';
import { takeOver } from './container/take-over.ts';
import { DAEMON_TIMEOUT_SECONDS, QUIET_SECONDS, type StageInput, type Step } from './input.ts';
import { readyNeighbours } from './neighbours.ts';
import { completed, daemonWait } from './status.ts';

/** Begins the request unless something is in its way. Nothing is in the way of one that takes a stop over. */
export function begin(input: StageInput): Step {
  const { request, pod, status, timers, time, blocker } = input;
  if (isRestored(request.metadata)) return completed(input, status, { reason: 'Restored', message: RESTORED_REQUEST });
  // A request that was created while no webhook was installed may carry any hook, and must never reach a daemon.
  if (!matchesPod(request, pod)) {
    const message = 'the request does not match its Pod, so it has not passed admission; create it again';
    return completed(input, status, { reason: 'StopFailed', message });
  }
  // Without a daemon nothing can be stopped, so the Pod would leave its Services for nothing.
  const drains = request.spec.strategy?.unreadyGracePeriodSeconds !== undefined && input.canDrain;
  const lacksDaemon = drains && !input.hasDaemon && blocker?.reason !== 'Queued';
  const wait = lacksDaemon ? daemonWait(pod) : blocker;
  timers.runWhile('no daemon', lacksDaemon);
  const containers = withStopsTakenOver(input);
  const takenOver = containers.flatMap(({ order }) => order ?? []);
  if (!wait || takenOver.length > 0) {
    const begun: RequestStatus = {
      ...status,
      phase: 'Recreating',
      startTime: time,
      lastProgressTime: time,
      neighbours: isReload(request.spec) ? undefined : readyNeighbours(input),
    };
    const hasConfig = usesConfig(pod, request.spec.containers) || checksOf(request.spec, pod).length > 0;
    if (takenOver.length === 0) return { status: hasConfig ? { ...begun, configCheckStartTime: time } : begun };
    const stopping = { ...begun, stopOrders: takenOver, containerRecreateStates: containers.map(({ state }) => state) };
    return { status: hasConfig ? withOutcome(input, stopping, TOOK_OVER) : stopping };
  }
  if (timers.hasLasted('no daemon', DAEMON_TIMEOUT_SECONDS)) {
    return completed(input, status, { ...wait, reason: 'DaemonUnavailable' });
  }
  // A rollout lists a request within milliseconds of creating it, so that wait is not worth a write.
  const isBrief =
    wait.reason === 'WaitingForRollout' && !timers.isPast(request.metadata.creationTimestamp, QUIET_SECONDS);
  if (isBrief && !input.isUninstalling) return { status };
  const lastProgressTime = wait.isBounded ? undefined : (status.lastProgressTime ?? time);
  return { status: { ...status, phase: 'Pending', lastProgressTime }, wait };
}

/** Taking a stop over skips the check of configuration, so it must not cost other containers a check that is required. */
function withStopsTakenOver(input: StageInput): ContainerRecord[] {
  const { request, pod } = input;
  const waiting = containerRecordsOf(request);
  if (input.blocker?.reason === 'WaitingForRollout') return waiting;
  const containers = waiting.map((container) => takeOver(input, container) ?? container);
  const others = containers.flatMap(({ spec, order }) => (order ? [] : spec));
  return request.spec.strategy?.requireCurrentConfig && usesConfig(pod, others) ? waiting : containers;
}
