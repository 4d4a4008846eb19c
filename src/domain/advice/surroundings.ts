import type { RecreateRequest, RequestSpec } from '../../api/request.ts';
import type { Budget, Pod, Service } from '../../kube/resources.ts';
import { matchesSelector } from '../../kube/selector.ts';
import { allowedByStatus, allowsUnready, budgetProblem, covers } from '../budget.ts';
import { hasGate, isFitToServe } from '../gate.ts';
import { isCompleted, occupiesPod, podUidOf } from '../request.ts';
import { advise, type Advice } from './advice.ts';
import { noGateAdvice } from './pod.ts';

export interface Surroundings {
  budgets: Budget[];
  services: Service[];
  /** How many other Pods of a budget or Service are ready and not being restarted, where that is known. */
  othersReady?: ReadonlyMap<Budget | Service, number>;
}

/** Who waits for a budget, as the subject of a sentence. Without one, the restart overdraws the budget. */
type Waiter = 'the restart' | 'the run' | 'a rollout';

const MAX_BUDGETS = 5;

export function* adviseOnSurroundings(
  { strategy = {} }: RequestSpec,
  pod: Pod,
  { budgets, services, othersReady }: Surroundings,
  waiter?: Waiter,
): Generator<Advice> {
  const ofBudgets: Advice[] = [];
  for (const budget of budgets) {
    if (ofBudgets.length < MAX_BUDGETS)
      ofBudgets.push(...adviseOnBudget(budget, pod, waiter, othersReady?.get(budget)));
  }
  yield* ofBudgets;
  if (!isFitToServe(pod)) return;
  const routing = services.filter((service) => sendsTrafficTo(service, pod));
  for (const { metadata } of routing.filter((service) => othersReady?.get(service) === 0)) {
    const message = `this is the last ready Pod of Service ${metadata.name}, which will have none during the restart`;
    yield advise('LastReadyPod', message);
  }
  // An urgent restart wants no drain. If the request asks for one, `adviseOnPod` warns of the gate.
  const isUrgent = strategy.forceRecreate && strategy.terminationGracePeriodSeconds === 0;
  if (hasGate(pod) || isUrgent || strategy.unreadyGracePeriodSeconds !== undefined) return;
  // The gate would not help with a Service that also routes to unready Pods.
  const undrained = routing.find(({ spec }) => !spec?.publishNotReadyAddresses);
  if (undrained) yield noGateAdvice(undrained.metadata.name);
}

export function adviseOnBudget(budget: Budget, pod: Pod, waiter?: Waiter, othersReady = Infinity): Advice[] {
  if (!covers(budget, pod)) return [];
  const isServing = isFitToServe(pod);
  // A budget's status does not count a restart until its Pod has turned unready.
  const hasRoom = allowedByStatus(budget) > 0 && othersReady >= (budget.status?.desiredHealthy ?? 0);
  const problem = budgetProblem(budget);
  if (isServing ? hasRoom : allowsUnready(budget)) return problem ? [advise('BrokenBudget', problem)] : [];

  const code = waiter ? 'WaitsForBudget' : 'OverdrawsBudget';
  if (problem) return [advise(code, problem)];
  const [state, remedy] = isServing
    ? ['allows no disruption now', 'add a ready Pod, or relax the budget']
    : ['protects unready Pods too (IfHealthyBudget)', 'set its unhealthyPodEvictionPolicy to AlwaysAllow'];
  const cause = `PodDisruptionBudget ${budget.metadata.name} ${state}`;
  if (waiter) return [advise(code, `${cause}, so ${waiter} will wait`, remedy)];
  return [advise(code, `${cause}, so this restart overdraws it`, '--respect-budgets would wait')];
}

export function sendsTrafficTo({ spec }: Service, pod: Pod): boolean {
  const { type, selector = {} } = spec ?? {};
  if (type === 'ExternalName' || Object.keys(selector).length === 0) return false;
  return matchesSelector({ matchLabels: selector }, pod.metadata.labels);
}

/** The requests that a new one for the Pod would queue behind. */
export function requestsAhead(requests: readonly RecreateRequest[], pod: Pod): RecreateRequest[] {
  return requests.filter((one) => podUidOf(one) === pod.metadata.uid && (!isCompleted(one) || occupiesPod(one)));
}
