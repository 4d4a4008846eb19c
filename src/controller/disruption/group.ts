import { HOLD_CONDITION } from '../../api/names.ts';
import type { RequestSummary } from '../../api/request.ts';
import { allowedByStatus, allowsUnready, budgetProblem } from '../../domain/budget.ts';
import { isFitToServe } from '../../domain/gate.ts';
import { isReady, podConditionOf } from '../../domain/pod.ts';
import type { Budget } from '../../kube/resources.ts';
import { count } from '../../kube/text.ts';
import { isPodView, type CachedPod } from '../cache/pods.ts';

/** Which Pods belong to a budget or a rollout, and what its owner demands of them. */
export interface GroupRules {
  includes: (pod: CachedPod) => boolean;
  /** Whether the Pod is a replica with none of the rollout's containers. It counts as available in any state. */
  isUnaffected?: (pod: CachedPod) => boolean;
  minReadySecondsOf?: (pod: CachedPod) => number;
  /** Why the Pod may not go down yet, whatever room there is. */
  holdBack?: (pod: CachedPod) => string | undefined;
  /** Why no container may be stopped for now, even in a Pod that is down already. */
  doubt?: () => string | undefined;
  /** How many Pods are being deleted that their workload does not need. They do not count against the limit. */
  surplusPods?: () => number;
  /** Told of every change to any request of the namespace, and of its last version when it goes. */
  onRequestEvent?: (request: RequestSummary) => void;
  /** Told of every change to any Pod of the namespace. */
  onPodEvent?: (podName: string) => void;
  /** Told of each Pod whose entry has changed. */
  onChange?: (podName: string, isUnavailable: boolean) => void;
}

/** Why a Pod counts as down. `GateOpening` means that only our own gate or hold keeps it unready, after a drain. */
export type Unavailability = 'BeingDeleted' | 'BeingRestarted' | 'GateOpening' | 'Unready' | 'WithinMinReadySeconds';

/** The Ready condition's time is cut to whole seconds, and we know the control plane's clock only to a second. */
const MIN_READY_SLACK_SECONDS = 2;

/** The one place that says whether a Pod is down, for budgets and maxUnavailable alike. */
export function unavailabilityOf(
  pod: CachedPod,
  rules: Partial<GroupRules>,
  isBeingRestarted: boolean,
  nowMs: number,
): Unavailability | undefined {
  if (rules.isUnaffected?.(pod)) return undefined;
  if (pod.metadata.deletionTimestamp) return 'BeingDeleted';
  if (isBeingRestarted) return 'BeingRestarted';
  if (!isReady(pod)) return isOutOfService(pod) ? 'Unready' : 'GateOpening';
  // Kubernetes computes a workload's availableReplicas from Ready's time. After a hold the kubelet sets that back.
  const minReadySeconds = rules.minReadySecondsOf?.(pod) ?? 0;
  const sinceMs = (type: string): number => Date.parse(podConditionOf(pod, type)?.lastTransitionTime ?? '');
  const readyMs = nowMs - Math.max(sinceMs('Ready'), sinceMs(HOLD_CONDITION) || 0);
  return minReadySeconds > 0 && readyMs < (minReadySeconds + MIN_READY_SLACK_SECONDS) * 1000
    ? 'WithinMinReadySeconds'
    : undefined;
}

/** Whether the Pod is out of service in its own right. Restarting it takes nothing more away, so no limit stands in the way. */
export function isOutOfService(pod: CachedPod): boolean {
  return pod.metadata.deletionTimestamp !== undefined || !(isPodView(pod) ? isFitToServe(pod) : pod.isFitToServe);
}

/** The Pods of one budget or rollout, by name. The ledger keeps it current, so a question costs the same at any size. */
export interface Group extends GroupRules {
  available: Set<string>;
  unavailable: Map<string, Unavailability>;
  /** Only a rollout's group has a limit of its own. The Pods that the workload wants and lacks count as down. */
  limit?: { maxUnavailable: number; wantedPods: number };
  /** Set if counting its Pods would pass the namespace's limit. It then counts none, and has no room. */
  isOverLimit?: boolean;
  /** Runs while some Pod will become available by the mere passing of time. */
  recountTimer?: NodeJS.Timeout;
  /** Whoever waits for room, by queue key. Each is called once, at the next change. */
  waiters: Map<string, () => void>;
}

/** Why one more Pod may not go down, and the group in which something must change first. */
export interface Blocker {
  reason: 'WaitingForBudget' | 'WaitingForAvailability';
  message: string;
  group: Group;
}

/** A namespace's groups may together hold this many Pods. Overlapping groups would otherwise need memory without bound. */
export const MAX_COUNTED_PODS = 200_000;

export function sizeOf({ available, unavailable }: Group): number {
  return available.size + unavailable.size;
}

export function overLimitBlocker(group: Group, reason: Blocker['reason']): Blocker | undefined {
  const message = `this namespace's budgets and rollouts together cover over ${MAX_COUNTED_PODS} Pods, counting each once for each; narrow or delete some`;
  return group.isOverLimit ? { reason, message, group } : undefined;
}

export function missingPods({ limit, available, unavailable }: Group): number {
  return Math.max(0, (limit?.wantedPods ?? 0) - available.size - unavailable.size);
}

export function limitBlocker(group: Group, alsoDown: readonly string[]): Blocker | undefined {
  const { unavailable, limit } = group;
  const missing = missingPods(group);
  const surplus = group.surplusPods?.() ?? 0;
  const down = missing + unavailable.size - surplus + alsoDown.filter((name) => !unavailable.has(name)).length;
  if (!limit || down < limit.maxUnavailable) return undefined;
  const counts = (name: string): boolean => surplus === 0 || unavailable.get(name) !== 'BeingDeleted';
  const example = unavailable.keys().find((name) => counts(name) && !alsoDown.includes(name)) ?? alsoDown[0];
  const note =
    unavailable.get(example ?? '') === 'WithinMinReadySeconds' ? ' (ready for less than minReadySeconds)' : '';
  const which = missing > 0 ? `${missing} of them missing from the workload` : `such as ${example}${note}`;
  const message = `${count(down, 'Pod')} unavailable, ${which}, and maxUnavailable is ${limit.maxUnavailable}`;
  return { reason: 'WaitingForAvailability', message, group };
}

/** A budget's status lags behind our restarts, so our own count of its Pods must leave room too. */
export function budgetBlocker(budget: Budget, group: Group, alsoDown: readonly string[]): Blocker | undefined {
  const leaving = new Set([...alsoDown, ...Object.keys(budget.status?.disruptedPods ?? {})]);
  const staying = group.available.size - leaving.intersection(group.available).size;
  if (allowedByStatus(budget) > 0 && staying > (budget.status?.desiredHealthy ?? 0)) return undefined;
  const message = budgetProblem(budget) ?? `PodDisruptionBudget ${budget.metadata.name} allows no disruption now`;
  return { reason: 'WaitingForBudget', message, group };
}

/** Restarting a Pod that is unready already spends no budget, but a budget can forbid it while it is overdrawn. */
export function unreadyBlocker(budget: Budget, group: Group): Blocker | undefined {
  if (allowsUnready(budget, Math.min(budget.status?.currentHealthy ?? 0, group.available.size))) return undefined;
  const message = `PodDisruptionBudget ${budget.metadata.name} has too few healthy Pods, and its unhealthyPodEvictionPolicy IfHealthyBudget protects the unready ones too`;
  return overLimitBlocker(group, 'WaitingForBudget') ?? { reason: 'WaitingForBudget', message, group };
}

export function wakeWaiters(group: Group | undefined): void {
  for (const wake of group?.waiters.values() ?? []) wake();
  group?.waiters.clear();
}
