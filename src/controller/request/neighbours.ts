// Neighbours are the Pod's containers that a request does not name. A restart must leave them as ready as they were.
import type { RequestStatus } from '../../api/request.ts';
import { containerStatusOf, restartableContainers } from '../../domain/pod.ts';
import { hasBegun } from '../../domain/request.ts';
import { named } from '../../kube/object.ts';
import type { PodView } from '../../kube/resources.ts';
import { exitCodeOf } from './container/instance.ts';
import { finalExitOf } from './container/replacing.ts';
import type { StageInput, Step } from './input.ts';
import { completed, superseded } from './status.ts';

const RECOVERY_TIMEOUT_SECONDS = 60;
/** Keeps the status small in a Pod with thousands of containers. */
const MAX_NEIGHBOURS = 256;

/** The neighbours that are ready now, except those that a request ahead is about to restart. */
export function readyNeighbours({ request, pod, runningAhead }: StageInput): RequestStatus['neighbours'] {
  const isChosen = (name: string): boolean =>
    [request, ...runningAhead].some(({ spec }) => named(spec.containers, name));
  const neighbours = restartableContainers(pod)
    .slice(0, MAX_NEIGHBOURS)
    .flatMap(({ name }) => {
      const status = containerStatusOf(pod, name);
      return status?.ready && !isChosen(name) ? { name, restartCount: status.restartCount } : [];
    });
  return neighbours.length > 0 ? neighbours : undefined;
}

/** Completes a request whose own containers have all succeeded, once they and the neighbours are ready together. */
export function awaitNeighbours(input: StageInput): Step {
  const { request, pod, status, timers, time } = input;
  // Its own containers count too, because a later one's hook can harm one that has succeeded already.
  const names = [...request.spec.containers, ...(status.neighbours ?? [])].map(({ name }) => name);
  const unready = names.filter((name) => !containerStatusOf(pod, name)?.ready && !hasFinishedItsWork(pod, name));
  if (unready.length === 0) return completed(input, status, undefined);
  const superseder = input.forcedBehind.find(
    (forced) => !hasBegun(forced) && unready.some((name) => named(forced.spec.containers, name)),
  );
  if (superseder) return superseded(input, status, superseder);
  const subject = `${unready.length > 1 ? 'containers' : 'container'} ${unready.join(', ')}`;
  if (!timers.isPast(status.lastProgressTime ?? time, RECOVERY_TIMEOUT_SECONDS)) {
    return { status, wait: { reason: 'WaitingForNeighbours', message: `waiting for ${subject} to be ready again` } };
  }
  const message = `${subject} had been ready, but not within ${RECOVERY_TIMEOUT_SECONDS} s after the restart; a preStop hook or a probe may tie the containers together, so try stopTogether with all of them`;
  return completed(input, status, { reason: 'PodNotRecovered', message });
}

export function hasFinishedItsWork(pod: PodView, name: string): boolean {
  const status = containerStatusOf(pod, name);
  return status !== undefined && exitCodeOf(status) === 0 && finalExitOf(pod, name, 0) !== undefined;
}
