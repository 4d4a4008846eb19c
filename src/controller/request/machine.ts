// A request's whole course. src/domain/stage.ts derives the stages from the stored object, and each case below names
// the one file that handles a stage. The diagram in docs/architecture.md is tested against the transitions made here.
//
// Around the stages, reconciler.ts applies three things: queue.ts says when a pending request may begin, metadata.ts
// keeps its finalizer and labels, and ../pod/drainers.ts keeps the Pod out of service while a request wants that.
//
// A new step is a new stage. Add it to the union and the derivation in stage.ts, with a status field that shows when it
// is over, and the compiler asks for its case below. A step on the whole Pod is a case of `advanceRequest`, and one on
// a container of `advanceContainer`. If the node must act on a running container, that is one more action beside the
// check and the reload: action.ts orders it, and src/daemon/actions.ts carries it out.
import type { RequestStatus } from '../../api/request.ts';
import { isCheckOnly } from '../../domain/reload.ts';
import { containerStageOf, requestStageOf, type ContainerStage, type RequestStage } from '../../domain/stage.ts';
import { Timers, type Stopwatches } from '../timers.ts';
import { whileActive } from './active.ts';
import { checkConfig, repeatForLateFiles } from './checking-config.ts';
import { followReload, orderReload } from './container/reloading.ts';
import { awaitReplacement, settle } from './container/replacing.ts';
import { awaitClaim, awaitInstance, awaitReport, recordReport } from './container/stopping.ts';
import { takeOver } from './container/take-over.ts';
import { orderStop } from './container/turn.ts';
import { drain } from './draining.ts';
import { finishStops } from './finishing-stops.ts';
import type { ContainerStep, PlanInput, StageInput, Step } from './input.ts';
import { awaitNeighbours } from './neighbours.ts';
import { begin } from './pending.ts';
import { restartContainers } from './restarting.ts';
import { endAfterChecks } from './running-checks.ts';
import { migrated } from './status.ts';

export interface RequestPlan {
  /** Write it only on condition that the request is unchanged, or a withdrawn order could have been claimed. */
  status: RequestStatus;
  nudge: boolean;
  /** If set, drop this plan, and plan again with `config`. */
  needsSources: boolean;
  stopwatches: Stopwatches;
  recheckInMs: number | undefined;
}

/** Told of each change of stage, with the container's name for that of a container. */
export type OnTransition = (from: string, to: string, container?: string) => void;

/** Decides a request's next status, by running stage after stage until one has to wait. */
export function planRequest(input: PlanInput, onTransition: OnTransition = () => {}): RequestPlan {
  const timers = new Timers(input.now, input.stopwatches);
  for (let { request } = input; ;) {
    const stage = requestStageOf(request);
    const {
      status,
      nudge = false,
      needsSources = false,
    } = advanceRequest(stage, { ...input, request }, timers, onTransition);
    request = { ...request, status };
    const next = requestStageOf(request);
    if (next.name === stage.name)
      return { status, nudge, needsSources, stopwatches: timers.stopwatches, recheckInMs: timers.recheckInMs };
    onTransition(stage.name, next.name);
  }
}

/** `whileActive` ends the request in any stage if its Pod goes, its deadline passes or the operator is uninstalled. */
function advanceRequest(stage: RequestStage, input: PlanInput, timers: Timers, onTransition: OnTransition): Step {
  switch (stage.name) {
    case 'Pending':
      return whileActive(input, timers, begin);
    case 'CheckingConfig':
      return whileActive(input, timers, (active) => checkConfig(active, stage.isDrained));
    case 'Draining':
      return whileActive(input, timers, (active) => drain(active, stage.seconds));
    case 'Restarting':
      if (isCheckOnly(input.request.spec)) return whileActive(input, timers, endAfterChecks);
      return whileActive(
        input,
        timers,
        (active) =>
          repeatForLateFiles(active) ??
          restartContainers(active, (container, isItsTurn) =>
            planContainer(active, container, isItsTurn, onTransition),
          ),
      );
    case 'WaitingForNeighbours':
      return whileActive(input, timers, awaitNeighbours);
    case 'FinishingStops':
      return finishStops(input, timers);
    case 'Ended':
      return { status: migrated(input) };
  }
}

function planContainer(
  input: StageInput,
  container: ContainerStep,
  isItsTurn: boolean,
  onTransition: OnTransition,
): ContainerStep {
  const stage = containerStageOf(container);
  const step = advanceContainer(stage, input, container, isItsTurn);
  const next = containerStageOf(step);
  if (next.name === stage.name) return step;
  onTransition(stage.name, next.name, container.spec.name);
  return planContainer(input, step, isItsTurn, onTransition);
}

/** The daemon's reports move a container from Ordered to Reported. All other transitions are made here. */
function advanceContainer(
  stage: ContainerStage,
  input: StageInput,
  container: ContainerStep,
  isItsTurn: boolean,
): ContainerStep {
  switch (stage.name) {
    case 'WaitingForTurn':
      if (!isItsTurn) return takeOver(input, container) ?? container;
      return container.spec.reload ? orderReload(input, container) : orderStop(input, container);
    case 'Reloading':
      return followReload(input, container, stage.order);
    case 'Ordered':
      return awaitClaim(input, container, stage.order);
    case 'WaitingForInstance':
      return awaitInstance(input, container, stage.order, stage.report);
    case 'Stopping':
      return awaitReport(input, container, stage.order, stage.report);
    case 'Reported':
      return recordReport(input, container, stage.report);
    case 'Replacing':
      return awaitReplacement(input, container);
    case 'Settling':
      return settle(input, container, stage.readyTime);
    case 'Succeeded':
    case 'Failed':
      return container;
  }
}
