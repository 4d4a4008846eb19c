import type { Cause, Condition } from '../../../api/condition.ts';
import type { ContainerState } from '../../../api/request.ts';
import { clip } from '../../../kube/text.ts';
import type { ContainerStep, Failure } from '../input.ts';

/** Tells people what the container is doing. Only the request's message and its waiting reason are made from it. */
export function doing(container: ContainerStep, activity: ContainerState['activity'], detail?: string): ContainerStep {
  return withState(container, { activity, detail, backOffUntil: undefined });
}

export function withState(container: ContainerStep, change: Partial<ContainerState>): ContainerStep {
  return { ...container, state: { ...container.state, ...change } };
}

export function succeeded(container: ContainerStep, time: string): ContainerStep {
  return { ...container, state: { ...withoutActivity(container.state), phase: 'Succeeded', completionTime: time } };
}

export function failed(container: ContainerStep, failure: Failure, time: string): ContainerStep {
  return { ...container, state: failedState(container.state, failure, time) };
}

/** Fails a stopped or reloaded container because its request has ended. */
export function cutShort(state: ContainerState, { reason, message }: Cause, time: string): ContainerState {
  const awaited = state.reloadTime ? 'it had stayed ready' : 'a replacement succeeded';
  return failedState(state, { reason, message: `the request ended before ${awaited}: ${message}` }, time);
}

/** A completed request shows no container as Recreating. */
export function afterVerdict(state: ContainerState, verdict: Condition | undefined, time: string): ContainerState {
  return verdict?.status === 'False' && state.phase === 'Recreating' ? cutShort(state, verdict, time) : state;
}

export function withoutActivity(state: ContainerState): ContainerState {
  const { activity: _, detail: _detail, backOffUntil: _until, readyTime: _ready, startError: _error, ...rest } = state;
  return rest;
}

function failedState(state: ContainerState, { reason, message }: Cause, time: string): ContainerState {
  return { ...withoutActivity(state), phase: 'Failed', reason, message: clip(message), completionTime: time };
}
