import { textOf } from '../../domain/advice/message.ts';
import { gracePeriodOf, isFinished } from '../../domain/pod.ts';
import { hasBegun } from '../../domain/request.ts';
import { containerRecordsOf, hasHadTurn, isInStage } from '../../domain/stage.ts';
import { HOW_TO_FORCE, refusedStopsOf } from '../../domain/stop-hazard.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { Timers } from '../timers.ts';
import { withBreakReported } from './draining.ts';
import type { Failure, PlanInput, StageInput, Step, Wait } from './input.ts';
import { completed, waiting } from './status.ts';

/** Runs a stage of a request that has no verdict yet, and applies what can end the request in any such stage. */
export function whileActive(input: PlanInput, timers: Timers, stage: (input: StageInput) => Step): Step {
  const { request, pod, now } = input;
  const status = request.status ?? {};
  if (!pod || pod.metadata.deletionTimestamp) {
    const message = `Pod ${request.spec.podName} ${pod ? 'is being deleted' : 'is gone'}`;
    return completed(input, status, { reason: 'PodGone', message });
  }
  const active = { ...input, pod, status, timers, time: preciseTimestamp(now.wallMs) };
  const refusal = refusalOf(active);
  if (refusal) return completed(input, status, refusal);
  const current = { ...active, status: withBreakReported(active) };
  const mustWait = input.blocker && hasBegun(request) && !containerRecordsOf(request).some(hasHadTurn);
  const step: Step = mustWait ? { status: current.status, wait: input.blocker } : stage(current);
  if (!step.wait) return step;
  // Only a request that still has to wait is ended, so one that succeeds at the last moment keeps its success.
  const failure = interruptionOf({ ...active, status: step.status }, step.wait);
  return failure ? completed(input, step.status, failure) : { ...step, status: waiting(input, step.status, step.wait) };
}

/** Admission refuses these too, but a stored request may have passed other rules, or none. A claimed stop is finished. */
function refusalOf({ request, pod }: StageInput): Failure | undefined {
  const hazards = refusedStopsOf(pod, request.spec);
  if (hazards.size === 0) return undefined;
  const name = containerRecordsOf(request).find(
    (container) =>
      hazards.has(container.spec.name) && isInStage(container, 'WaitingForTurn', 'Ordered', 'WaitingForInstance'),
  )?.spec.name;
  if (!name) return undefined;
  const message = `container ${name} was not stopped: it ${hazards.get(name)}; ${textOf(HOW_TO_FORCE)}`;
  return { reason: 'ContainerNotRestartable', message };
}

function interruptionOf(
  { request, pod, status, timers, stallSeconds, isUninstalling }: StageInput,
  wait: Wait,
): Failure | undefined {
  if (isFinished(pod))
    return { reason: 'PodGone', message: `Pod ${pod.metadata.name} has finished (${pod.status?.phase})` };
  if (isUninstalling) return { reason: 'Uninstalled', message: 'crr-operator was uninstalled' };

  const { activeDeadlineSeconds, strategy = {} } = request.spec;
  if (activeDeadlineSeconds !== undefined) {
    if (!timers.isPast(request.metadata.creationTimestamp, activeDeadlineSeconds)) return undefined;
    return { reason: 'DeadlineExceeded', message: `not done after ${activeDeadlineSeconds} s: ${wait.message}` };
  }
  const { unreadyGracePeriodSeconds = 0, minStartedSeconds = 0 } = strategy;
  const expected = status.startTime ? unreadyGracePeriodSeconds + gracePeriodOf(strategy, pod) + minStartedSeconds : 0;
  const seconds = stallSeconds + expected;
  if (wait.isBounded || !status.lastProgressTime || !timers.isPast(status.lastProgressTime, seconds)) return undefined;
  return { reason: 'DeadlineExceeded', message: `no progress for ${seconds} s: ${wait.message}` };
}
