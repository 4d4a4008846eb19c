import type { V1PodDisruptionBudget } from '@kubernetes/client-node';
import { isReady, type Pod } from './pod.ts';
import type { Stored } from './resources.ts';
import { matchesSelector } from './selector.ts';

export type Budget = Stored<V1PodDisruptionBudget>;

/** For a Pod of the budget's namespace. A budget with no selector covers nothing; one with an empty selector, all. */
export function covers({ spec }: Budget, pod: Pod): boolean {
  return spec?.selector !== undefined && matchesSelector(spec.selector, pod.metadata.labels);
}

/** The disruptions that the budget's status allows. One that has not been computed yet allows none. */
export function allowedByStatus({ metadata, status }: Budget): number {
  const isCurrent = (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  return isCurrent ? (status?.disruptionsAllowed ?? 0) : 0;
}

/** A budget whose status forbids restarting the Pod now. An unready Pod spends none. */
export function spentBudget(budgets: readonly Budget[], pod: Pod): Budget | undefined {
  return isReady(pod) ? budgets.find((budget) => covers(budget, pod) && allowedByStatus(budget) <= 0) : undefined;
}
