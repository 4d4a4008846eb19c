import type { RecreateRequest, RequestStatus } from '../../api/request.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { containerStatusOf } from '../../domain/pod.ts';
import { hasBegun, isCompletedOrDeleted } from '../../domain/request.ts';
import {
  containerRecordsOf,
  hasHadTurn,
  isBeingStopped,
  isInStage,
  isJudged,
  type ContainerRecord,
} from '../../domain/stage.ts';
import { named } from '../../kube/object.ts';
import { resizingAhead } from './container/skip-back-off.ts';
import { nextInTurn } from './container/turn.ts';
import type { ContainerStep, StageInput, Step } from './input.ts';
import { completed, daemonWait, failureOf, queuedBehind, superseded, waitOf } from './status.ts';

/** How long the other replacements get to succeed before a forced request ends this one. */
const SUPERSEDE_DELAY_SECONDS = 10;

/** Takes each container as far as it can go now, and fails the request if they do not all succeed. */
export function restartContainers(
  input: StageInput,
  plan: (container: ContainerStep, isItsTurn: boolean) => ContainerStep,
): Step {
  const { request, pod } = input;
  const before = containerRecordsOf(request);
  // No container gets its turn until all have been looked at, because a failure calls the remaining stops off.
  const planned = before.map((container) => plan(container, false));
  const resizing = planned.map((container) => resizingAhead(input, container));
  const containers = planned.map((container, index) => resizing[index] ?? container);
  const ahead = input.runningAhead.findLast(hasStopsLeft);
  const mayStop = !ahead && !resizing.some(Boolean);
  for (let next; mayStop && !isCalledOff(request, containers) && (next = nextInTurn(input, containers));) {
    containers[containers.indexOf(next)] = plan(next, true);
  }

  const hasMoved = containers.some(({ state }, index) => state.phase !== before[index]?.state.phase);
  const isResumed = !ahead && succeededConditionOf(request)?.reason === 'Queued';
  const status: RequestStatus = {
    ...input.status,
    lastProgressTime: hasMoved || isResumed ? input.time : input.status.lastProgressTime,
    containerRecreateStates: containers.map(({ state }) => state),
    containerStatusSnapshot: unlessEmpty(
      containers.flatMap((container, index) => snapshotOf(input, container, before[index])),
    ),
    stopOrders: unlessEmpty(containers.flatMap(({ order }) => order ?? [])),
    actionOrders: unlessEmpty([
      ...(input.status.actionOrders?.filter(({ action }) => action === 'Check') ?? []),
      ...containers.flatMap(({ reloadOrder }) => reloadOrder ?? []),
    ]),
  };
  const failure = failureOf(containers);
  if (containers.every(isJudged) || isCalledOff(request, containers))
    return failure ? completed(input, status, failure) : { status };
  const superseder = supersederOf({ ...input, status }, containers);
  if (superseder) return superseded(input, status, superseder);
  if (ahead && containers.every((container) => isJudged(container) || !hasHadTurn(container))) {
    return { status, wait: queuedBehind(ahead) };
  }
  const needsDaemon = containers.some((container) => isInStage(container, 'Ordered', 'WaitingForInstance'));
  const wait = needsDaemon && !input.hasDaemon ? daemonWait(pod) : waitOf(containers);
  return { status, wait, nudge: containers.some(({ nudge }) => nudge) };
}

/** A request that has taken a stop over makes its other stops once the request ahead has made all of its own. */
function hasStopsLeft(request: RecreateRequest): boolean {
  return containerRecordsOf(request).some(
    (container) => isBeingStopped(container) || !(isCompletedOrDeleted(request) || hasHadTurn(container)),
  );
}

function isCalledOff({ spec }: RecreateRequest, containers: readonly ContainerRecord[]): boolean {
  return spec.strategy?.failurePolicy !== 'Ignore' && containers.some((container) => isInStage(container, 'Failed'));
}

/**
 * A forced request ends this one if it names a container whose replacement is awaited, and this one has no stop left
 * to make without that replacement. For example, it ends [app, b] only after b has been stopped too, unless the
 * request is ordered, so that b waits for app.
 */
function supersederOf(
  { forcedBehind, status, timers, time }: StageInput,
  containers: readonly ContainerRecord[],
): RecreateRequest | undefined {
  if (containers.some(isBeingStopped)) return undefined;
  const awaited = containers.filter((container) => isInStage(container, 'Replacing', 'Settling', 'Reloading'));
  return forcedBehind.find((forced) => {
    const own = containerRecordsOf(forced);
    const left = own.filter((container) => !hasHadTurn(container));
    // One that has taken a stop over runs beside this request, unless its other stops would have to wait for ours.
    if (left.length === 0 || (hasBegun(forced) && containers.every(hasHadTurn))) return false;
    const wanted = own.map(({ spec }) => spec);
    const others = awaited.filter(({ spec }) => !named(wanted, spec.name));
    if (others.length === awaited.length) return false;
    return others.length === 0 || timers.isPast(status.lastProgressTime ?? time, SUPERSEDE_DELAY_SECONDS);
  });
}

/** Once a container is judged, its snapshot stays the one that the verdict rests on. */
function snapshotOf(
  { pod, status }: StageInput,
  { state }: ContainerRecord,
  before: ContainerRecord | undefined,
): NonNullable<RequestStatus['containerStatusSnapshot']> {
  const { name, containerID } = state;
  const current = containerStatusOf(pod, name);
  if (containerID && current?.containerID === containerID && !(before && isJudged(before))) {
    return [{ name, containerID, ready: current.ready, restartCount: current.restartCount }];
  }
  return status.containerStatusSnapshot?.filter((snapshot) => snapshot.name === name) ?? [];
}

function unlessEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}
