import type { StopOrder } from '../../../api/request.ts';
import { containerStatusOf, gracePeriodOf, sidecarsOf, signalOrder } from '../../../domain/pod.ts';
import { isReload } from '../../../domain/reload.ts';
import { isUrgent } from '../../../domain/request.ts';
import { hasHadTurn, isInStage, isJudged, type ContainerRecord } from '../../../domain/stage.ts';
import { named } from '../../../kube/object.ts';
import type { PodView } from '../../../kube/resources.ts';
import type { ContainerStep, StageInput } from '../input.ts';
import { chosenBaseline, isLater } from './instance.ts';
import { skipCrash } from './skip-back-off.ts';
import { doing, withState } from './state.ts';

/** The next container that may be stopped or reloaded, given how far the others have got. */
export function nextInTurn(input: StageInput, containers: readonly ContainerStep[]): ContainerStep | undefined {
  const { request, pod } = input;
  if (request.spec.strategy?.orderedRecreate) {
    const first = containers.find((container) => !isJudged(container));
    return first && !hasHadTurn(first) ? first : undefined;
  }
  if (request.spec.strategy?.stopTogether || isReload(request.spec))
    return containers.find((container) => !hasHadTurn(container));
  const sidecars = containers.filter(({ spec }) => named(sidecarsOf(pod), spec.name));
  const regular = containers.filter((container) => !sidecars.includes(container));
  const current = regular.find((container) => !isJudged(container) && !isInStage(container, 'Replacing', 'Settling'));
  // Sidecars start their hooks together with the last regular container. The daemon holds their signals back.
  const areSidecarsDue = !current || current === regular.at(-1) || waitForSidecars(regular, pod);
  return containers.find(
    (container) =>
      !hasHadTurn(container) && (container === current || (areSidecarsDue && sidecars.includes(container))),
  );
}

/** In a Pod that is still initialising, regular containers may not start until a sidecar has been restarted. */
function waitForSidecars(regular: readonly ContainerRecord[], pod: PodView): boolean {
  return (
    regular.some((container) => isInStage(container, 'WaitingForInstance')) &&
    regular.every(({ spec }) => containerStatusOf(pod, spec.name)?.state?.waiting?.reason === 'PodInitializing')
  );
}

/** Orders the stop, or skips it if the container has been replaced since admission. */
export function orderStop(input: StageInput, container: ContainerStep): ContainerStep {
  const { request, pod } = input;
  const { strategy } = request.spec;
  const { name, preStop } = container.spec;
  const status = containerStatusOf(pod, name);
  const baseline = chosenBaseline(container);
  if (!strategy?.forceRecreate && isLater(status, baseline, container.spec, input.isPodLive)) {
    // Exits are counted from now on, because the requests ahead may have caused the earlier ones.
    return doing(withState(container, { ...baseline, previousRestartCount: status.restartCount - 1 }), 'Starting');
  }
  // The order goes out even if the Pod shows the instance as not running. The Pod may lag, and the runtime knows better.
  const order = strategy?.forceRecreate
    ? { ...newOrder(input, name, undefined), urgent: isUrgent(request) || undefined }
    : newOrder(input, name, baseline.previousContainerID);
  const ordered = doing({ ...container, order }, preStop && order.gracePeriodSeconds > 0 ? 'RunningHook' : 'Stopping');
  return strategy?.forceRecreate ? skipCrash(input, ordered) : ordered;
}

/** Without a `containerID`, the order is for whichever instance is running. */
export function newOrder(input: StageInput, name: string, containerID: string | undefined): StopOrder {
  const { request, pod, time } = input;
  return {
    name,
    containerID,
    gracePeriodSeconds: gracePeriodOf(request.spec.strategy, pod),
    signalAfter: signalledBefore(name, input),
    podIPs: pod.status?.podIPs?.map(({ ip }) => ip),
    hostNetwork: pod.spec.hostNetwork,
    orderTime: time,
  };
}

function signalledBefore(name: string, { request: { spec }, pod }: StageInput): string[] | undefined {
  if (spec.strategy?.orderedRecreate || !named(sidecarsOf(pod), name)) return undefined;
  const names = spec.containers.map((container) => container.name);
  const order = signalOrder(pod, names);
  return order.slice(0, order.indexOf(name));
}
