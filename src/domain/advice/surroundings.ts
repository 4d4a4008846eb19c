import type { RecreateRequest, RequestSpec } from '../../api/request.ts';
import type { Budget, Pod, Service } from '../../kube/resources.ts';
import { sendsTrafficTo } from '../../kube/services.ts';
import { allowedByStatus, allowsUnready, budgetProblem, covers } from '../budget.ts';
import { isFitToServe } from '../gate.ts';
import { isCompleted, occupiesPod, podUidOf } from '../request.ts';
import { advise, type Advice } from './advice.ts';
import { listNames } from './message.ts';
import { ADD_A_REPLICA, adviseOnTraffic } from './traffic.ts';

export interface Surroundings {
  budgets: Budget[];
  services: Service[];
  /** How many other Pods of a budget or Service are ready and not being restarted, where that is known. */
  othersReady?: ReadonlyMap<Budget | Service, number>;
  /** Set for an automation. */
  isUnattended?: boolean;
}

/** Who waits for a budget, as the subject of a sentence. Without one, the restart overdraws the budget. */
type Waiter = 'the restart' | 'the run' | 'a rollout';

const MAX_BUDGETS = 5;

export function* adviseOnSurroundings(
  spec: RequestSpec,
  pod: Pod,
  { budgets, services, othersReady, isUnattended }: Surroundings,
  waiter?: Waiter,
): Generator<Advice> {
  const ofBudgets: Advice[] = [];
  for (const budget of budgets) {
    if (ofBudgets.length < MAX_BUDGETS)
      ofBudgets.push(...adviseOnBudget(budget, pod, waiter, othersReady?.get(budget)));
  }
  yield* ofBudgets;
  const routing = services.filter((service) => sendsTrafficTo(service, pod));
  const left = isFitToServe(pod) ? routing.filter((service) => othersReady?.get(service) === 0) : [];
  if (left.length > 0) {
    const names = listNames(left.map(({ metadata }) => metadata.name));
    yield advise(
      'LastReadyPod',
      `this is the last ready Pod of Service ${names}, which will have none during the restart`,
      ADD_A_REPLICA,
    );
  }
  yield* adviseOnTraffic(spec, pod, routing, isUnattended);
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

/** The requests that a new one for the Pod would queue behind. */
export function requestsAhead(requests: readonly RecreateRequest[], pod: Pod): RecreateRequest[] {
  return requests.filter((one) => podUidOf(one) === pod.metadata.uid && (!isCompleted(one) || occupiesPod(one)));
}
