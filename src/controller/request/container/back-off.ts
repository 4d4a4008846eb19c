import {
  announcedBackOffSeconds,
  BACK_OFF_RESET_SECONDS,
  BACK_OFF_STEPS,
  canSkipBackOff,
} from '../../../domain/back-off.ts';
import { containerStatusOf, restartableContainers } from '../../../domain/pod.ts';
import type { ContainerRecord } from '../../../domain/stage.ts';
import { named } from '../../../kube/object.ts';
import type { ContainerStatus } from '../../../kube/resources.ts';
import { preciseTimestamp } from '../../../kube/time.ts';
import { Timers, type StopwatchName } from '../../timers.ts';
import type { ContainerStep, StageInput } from '../input.ts';
import { exitCodeOf } from './instance.ts';
import { doing, withState } from './state.ts';

const NUDGE_PERIOD_SECONDS = 1;
/** After this long the kubelet has looked again by itself, so something other than the back-off is in the way. */
const NUDGING_SECONDS = 20;

/** The exited records are removed only where a back-off may apply, and where removing them is safe. */
export function shouldSkipBackOff(input: StageInput, { spec, report }: ContainerRecord): boolean {
  return (
    maySkipBackOff(input, spec.name) &&
    (report?.restartCount ?? 0) > 0 &&
    (report?.ranSeconds ?? 0) < BACK_OFF_RESET_SECONDS
  );
}

/** A forced stop waits for the next instance. This is the restart count of the crash that holds that instance back. */
export function crashToSkip(input: StageInput, name: string): number | undefined {
  const status = containerStatusOf(input.pod, name);
  const hasCrashed = status !== undefined && status.restartCount > 0 && exitCodeOf(status) !== undefined;
  return hasCrashed && maySkipBackOff(input, name) ? status.restartCount : undefined;
}

function maySkipBackOff({ request, pod }: StageInput, name: string): boolean {
  const container = named(restartableContainers(pod), name);
  return request.spec.strategy?.skipBackOff === true && container !== undefined && canSkipBackOff(pod, container);
}

/** The kubelet does not notice removed records by itself. A nudge before its next poll of the runtime is lost, so it is repeated. */
export function skipBackOff({ timers }: StageInput, container: ContainerStep): ContainerStep {
  const { spec, order, report } = container;
  timers.runWhile(`records removed ${spec.name}`, report?.recordsRemoved === true);
  const nudge = isNudgeDue(timers, spec.name, `records removed ${spec.name}`, 0);
  return { ...doing(container, 'Starting'), order: order && { ...order, removeRecords: true }, nudge };
}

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
