// The stages of a request and of its containers. They are derived from the stored object alone, so the controller, a
// new leader and the plugin all agree on them. `activity` and `detail` only describe a stage to people.
// A request that release 0.1.0 stored must still open.
import type {
  ActionOrder,
  ContainerState,
  RecreateRequest,
  RequestedContainer,
  StopOrder,
  StopReport,
} from '../api/request.ts';
import { named } from '../kube/object.ts';
import { hasBegun, hasStopUnderWay, isClaim, isFinal, isCompletedOrDeleted, hasReleasedPod } from './request.ts';

export type RequestStage =
  /** Waits for the requests ahead, for a daemon, or for room under a budget or a rollout's maxUnavailable. */
  | { name: 'Pending' }
  /** Checks the containers' ConfigMaps and Secrets, and runs their own checks: before the drain, and again after it. */
  | { name: 'CheckingConfig'; isDrained: boolean }
  /** Keeps the Pod out of service before the first stop. */
  | { name: 'Draining'; seconds: number }
  /** Its containers go through their own stages: those of a stop, or that of a reload. */
  | { name: 'Restarting' }
  /** Its containers have succeeded. The Pod's other containers must be as ready as they were. */
  | { name: 'WaitingForNeighbours' }
  /** It is completed or deleted, but a stop that the daemon began has yet to be recorded. */
  | { name: 'FinishingStops' }
  | { name: 'Ended' };

export type ContainerStage =
  | { name: 'WaitingForTurn' }
  /** The daemon has not answered the stop order yet. */
  | { name: 'Ordered'; order: StopOrder }
  /** The daemon has found nothing that it can stop yet. */
  | { name: 'WaitingForInstance'; order: StopOrder; report: StopReport }
  /** The daemon has claimed an instance. It runs the hook, sends the signal and waits for the exit. */
  | { name: 'Stopping'; order: StopOrder; report: StopReport }
  /** The daemon's final report is in, and the controller has not acted on it yet. */
  | { name: 'Reported'; report: StopReport }
  /** The old instance is gone, and no replacement is ready. */
  | { name: 'Replacing' }
  /** A replacement is ready, and must stay so for minStartedSeconds. */
  | { name: 'Settling'; readyTime: string }
  /** The daemon reloads it, and the same instance must then stay ready for minStartedSeconds. */
  | { name: 'Reloading'; order: ActionOrder }
  | { name: 'Succeeded' }
  | { name: 'Failed' };

/** What a request stores about one of its containers. */
export interface ContainerRecord {
  spec: RequestedContainer;
  state: ContainerState;
  order?: StopOrder;
  report?: StopReport;
  reloadOrder?: ActionOrder;
}

export function containerRecordsOf({ spec, status }: Pick<RecreateRequest, 'spec' | 'status'>): ContainerRecord[] {
  return spec.containers.map((container) => {
    const { name } = container;
    const initial: ContainerState = { name, phase: 'Pending', isKilled: false, activity: 'WaitingForTurn' };
    return {
      spec: container,
      state: named(status?.containerRecreateStates, name) ?? initial,
      order: named(status?.stopOrders, name),
      report: named(status?.stopReports, name),
      reloadOrder: status?.actionOrders?.find((order) => order.action === 'Reload' && order.name === name),
    };
  });
}

export function requestStageOf(request: RecreateRequest): RequestStage {
  if (isCompletedOrDeleted(request)) {
    return { name: hasStopUnderWay(request) || hasUnrecordedStop(request) ? 'FinishingStops' : 'Ended' };
  }
  if (!hasBegun(request)) return { name: 'Pending' };
  const containers = containerRecordsOf(request);
  const { configCheckStartTime, configCheckEndTime, drainEndTime } = request.status ?? {};
  if (configCheckStartTime !== undefined && configCheckEndTime === undefined)
    return { name: 'CheckingConfig', isDrained: drainEndTime !== undefined };
  const seconds = request.spec.strategy?.unreadyGracePeriodSeconds;
  if (seconds !== undefined && !isDrained(request, containers)) return { name: 'Draining', seconds };
  return {
    name: containers.every((container) => isInStage(container, 'Succeeded')) ? 'WaitingForNeighbours' : 'Restarting',
  };
}

function isDrained({ status }: RecreateRequest, containers: readonly ContainerRecord[]): boolean {
  // A stop that was taken over is under way already, so it needs no drain.
  const own = containers.filter(({ order }) => !order?.takeOver);
  // Release 0.1.0 stored no drainEndTime. There, a container that has had its turn shows that the drain is over.
  return status?.drainEndTime !== undefined || own.length === 0 || own.some(hasHadTurn);
}

/** Whether a request that has a drain is in a stage that keeps the Pod out. serveWhileSettling ends that sooner. */
export function wantsPodDrained(request: RecreateRequest): boolean {
  const stage = requestStageOf(request);
  switch (stage.name) {
    case 'Pending':
    case 'Ended':
      return false;
    case 'CheckingConfig':
      return stage.isDrained;
    case 'Draining':
    case 'Restarting':
    case 'WaitingForNeighbours':
      return true;
    case 'FinishingStops':
      return hasStopUnderWay(request);
  }
}

/**
 * Whether serveWhileSettling lets the Pod back into service before the verdict: no stop is left to come, and no
 * replacement is awaited. It turns false again while a replacement is not ready.
 */
export function isServingWhileSettling(request: RecreateRequest): boolean {
  if (!request.spec.strategy?.serveWhileSettling || isCompletedOrDeleted(request) || hasStopUnderWay(request))
    return false;
  return containerRecordsOf(request).every((container) => isInStage(container, 'Settling', 'Succeeded'));
}

export function containerStageOf({ state, order, report, reloadOrder }: ContainerRecord): ContainerStage {
  if (state.phase === 'Succeeded' || state.phase === 'Failed') return { name: state.phase };
  if (reloadOrder) return { name: 'Reloading', order: reloadOrder };
  if (state.readyTime !== undefined) return { name: 'Settling', readyTime: state.readyTime };
  if (state.previousContainerID !== undefined) return { name: 'Replacing' };
  if (!order) return { name: 'WaitingForTurn' };
  if (!report) return { name: 'Ordered', order };
  if (isFinal(report)) return { name: 'Reported', report };
  return { name: isClaim(report) ? 'Stopping' : 'WaitingForInstance', order, report };
}

export function isInStage(container: ContainerRecord, ...names: ContainerStage['name'][]): boolean {
  return names.includes(containerStageOf(container).name);
}

export function hasHadTurn(container: ContainerRecord): boolean {
  return !isInStage(container, 'WaitingForTurn');
}

/** Whether the daemon has an order for it that it has not finished. */
export function isBeingStopped(container: ContainerRecord): boolean {
  return isInStage(container, 'Ordered', 'WaitingForInstance', 'Stopping');
}

export function isJudged(container: ContainerRecord): boolean {
  return isInStage(container, 'Succeeded', 'Failed');
}

/** Whether neither the controller nor the daemon has anything left to do. A daemon may still report an abandoned stop. */
export function canBeLabelledFinished(request: RecreateRequest): boolean {
  return hasReleasedPod(request) && !hasUnrecordedStop(request) && !request.status?.stopReports?.some(isClaim);
}

function hasUnrecordedStop({ status }: RecreateRequest): boolean {
  const states = status?.containerRecreateStates;
  return status?.stopReports?.some(({ name, phase }) => phase === 'Stopped' && !named(states, name)?.isKilled) ?? false;
}
