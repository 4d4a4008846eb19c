import { announcedBackOffSeconds, BACK_OFF_STEPS } from '../../../domain/back-off.ts';
import type { ContainerStatus } from '../../../kube/resources.ts';
import { preciseTimestamp } from '../../../kube/time.ts';
import { Timers, type StopwatchName } from '../../timers.ts';
import type { ContainerStep, StageInput } from '../input.ts';
import { doing, withState } from './state.ts';

const NUDGE_PERIOD_SECONDS = 1;
/** After this long the kubelet has looked again by itself, so something other than the back-off is in the way. */
const NUDGING_SECONDS = 20;

/** Shows the kubelet's wait, and nudges the kubelet when it is over. By itself it checks only every 10 to 15 s. */
export function waitOutBackOff(
  { timers, now }: StageInput,
  container: ContainerStep,
  status: ContainerStatus,
): ContainerStep {
  const exited = `exited ${status.containerID}` as const;
  timers.start(exited);
  const announced = announcedBackOffSeconds(status);
  // A first exit meets no back-off. If its replacement is slow the node is busy, and nudges would add to the load.
  if (announced === undefined && status.restartCount === 0) return doing(container, 'Starting');
  // The kubelet names the wait only when it next looks. Until then assume the longest possible, so that no nudge is early.
  const seconds = announced ?? BACK_OFF_STEPS[Math.min(status.restartCount, BACK_OFF_STEPS.length) - 1] ?? 0;
  const nudge = isNudgeDue(timers, status.name, exited, seconds);
  if (announced === undefined) return { ...doing(container, 'Starting'), nudge };

  const endMs = now.wallMs - timers.elapsedMs(exited) + seconds * 1000;
  const shown = container.state.backOffUntil;
  // The estimate moves a little whenever our clock is corrected, which is not worth a write.
  const backOffUntil = shown && Math.abs(Date.parse(shown) - endMs) < 2000 ? shown : preciseTimestamp(endMs);
  const detail = `the kubelet waits ${seconds} s after an exit before it starts the container again`;
  return { ...withState(container, { activity: 'BackOff', detail, backOffUntil }), nudge };
}

export function isNudgeDue(timers: Timers, container: string, since: StopwatchName, afterSeconds: number): boolean {
  return (
    timers.hasLasted(since, afterSeconds) &&
    !timers.hasLasted(since, afterSeconds + NUDGING_SECONDS) &&
    timers.tick(`nudged ${container}`, NUDGE_PERIOD_SECONDS)
  );
}
