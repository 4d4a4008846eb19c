import type { Budget, PodSummary } from '../kube/resources.ts';
import { matchesSelector } from '../kube/selector.ts';
import { isReady } from './pod.ts';

/** For a Pod of the budget's namespace. A budget with no selector covers nothing; one with an empty selector, all. */
export function covers({ spec }: Budget, pod: PodSummary): boolean {
  return spec?.selector !== undefined && matchesSelector(spec.selector, pod.metadata.labels);
}

/** The disruptions that the budget's status allows. One that has not been computed yet allows none. */
export function allowedByStatus({ metadata, status }: Budget): number {
  const isCurrent = (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  return isCurrent ? (status?.disruptionsAllowed ?? 0) : 0;
}

/**
 * Whether the budget lets a Pod go that is unready already. Only an explicit `IfHealthyBudget` ever forbids that: it does
 * so while fewer Pods are healthy than it wants.
 */
export function allowsUnready({ spec, status }: Budget, healthy: number = status?.currentHealthy ?? 0): boolean {
  return spec?.unhealthyPodEvictionPolicy !== 'IfHealthyBudget' || healthy >= (status?.desiredHealthy ?? 0);
}

/** A budget whose status forbids restarting the Pod now. */
export function spentBudget(budgets: readonly Budget[], pod: PodSummary): Budget | undefined {
  return budgets.find(
    (budget) => covers(budget, pod) && (isReady(pod) ? allowedByStatus(budget) <= 0 : !allowsUnready(budget)),
  );
}

/** For a budget that covers some Pod: why it will never allow a disruption however healthy the Pods are, with the remedy. */
export function budgetProblem({ metadata, spec, status }: Budget): string | undefined {
  const condition = status?.conditions?.find(({ type }) => type === 'DisruptionAllowed');
  const needsScale = spec?.maxUnavailable !== undefined || typeof spec?.minAvailable === 'string';
  const hasNoScale = needsScale && status?.observedGeneration === metadata.generation && status?.expectedPods === 0;
  if (condition?.reason !== 'SyncFailed' && !hasNoScale) return undefined;
  const cause =
    condition?.reason === 'SyncFailed' ? condition.message : 'its Pods belong to no workload that can be scaled';
  const remedy = needsScale ? 'give it minAvailable as a whole number instead' : 'correct or delete it';
  return `PodDisruptionBudget ${metadata.name} cannot be computed (${cause}), so it never allows a disruption; ${remedy}`;
}
