import { LIMIT } from '../../api/limits.ts';
import type { RecreateRequest, RequestSummary, StopReport } from '../../api/request.ts';
import { covers } from '../../domain/budget.ts';
import { containerStatusOf, isFinished, isReady, showsRunning } from '../../domain/pod.ts';
import { isReload } from '../../domain/reload.ts';
import { isClaim, isStopBegun, occupiesPod, takesPodDown } from '../../domain/request.ts';
import { isServingWhileSettling } from '../../domain/stage.ts';
import { ClusterClock } from '../../kube/clock.ts';
import { isSameJson, type ObjectName } from '../../kube/object.ts';
import { MAX_TIMER_MS } from '../../kube/time.ts';
import { MAX_CACHED } from '../cache/bounds.ts';
import type { Caches } from '../cache/caches.ts';
import { parsePodKey, podKey, podKeyOf } from '../cache/pod-key.ts';
import { hasUnknownLabels, isPodView, type CachedPod } from '../cache/pods.ts';
import { DAEMON_TIMEOUT_SECONDS } from '../request/input.ts';
import {
  budgetBlocker,
  isOutOfService,
  limitBlocker,
  MAX_COUNTED_PODS,
  overLimitBlocker,
  sizeOf,
  unavailabilityOf,
  unreadyBlocker,
  wakeWaiters,
  type Blocker,
  type Group,
  type GroupRules,
} from './group.ts';

const RECOUNT_MS = 500;
const TOO_MANY_LABELS = `the Pod's labels are longer than ${MAX_CACHED.labels} characters, so it cannot be counted against budgets; remove some`;

/** A restart that the cached requests do not show. */
type Reservation =
  /** The write that begins the request is on its way, or its answer was lost. */
  | { kind: 'Beginning'; takesPodDown: boolean }
  /** The request has ended or is gone, but the daemon finishes its stops, and the kubelet reports them late. */
  | { kind: 'Stopping'; reports: StopReport[] };

/** Knows which Pods are down, and answers whether one more may be. Every restart that respects a limit asks here. */
export class Ledger {
  readonly #caches: Caches;
  readonly #clock: Pick<ClusterClock, 'now'>;
  /** By namespace, then by the UID of the budget or rollout. */
  readonly #groups = new Map<string, Map<string, Group>>();
  /** By Pod key, then by request UID. */
  readonly #reservations = new Map<string, Map<string, Reservation>>();

  constructor(caches: Caches, clock: Pick<ClusterClock, 'now'>) {
    this.#clock = clock;
    this.#caches = caches;
    caches.pods.onChange((_current, _previous, { metadata: { namespace = '', name } }) => {
      this.#recount({ namespace, name });
      for (const group of this.#groups.get(namespace)?.values() ?? []) group.onPodEvent?.(name);
    });
    caches.requests.onChange((current, previous, request) => {
      if (previous && occupiesPod(previous) && !(current && occupiesPod(current))) this.#reserveForStops(previous);
      // A write that begins the request is conditional on an earlier version, so it has either landed or never will.
      if (this.isReserved(request)) this.release(request);
      else this.#recount(parsePodKey(podKeyOf(request)));
      for (const group of this.#groups.get(request.metadata.namespace ?? '')?.values() ?? [])
        group.onRequestEvent?.(request);
    });
    caches.budgets.onChange((current, previous, { metadata: { namespace = '', uid } }) => {
      const group = this.groupOf(namespace, uid);
      // A group that is dropped is counted afresh at the next question.
      if (current?.metadata.generation === previous?.metadata.generation && !group?.isOverLimit) wakeWaiters(group);
      else this.untrack(namespace, uid);
    });
  }

  /**
   * What forbids taking the Pod down now: one of its budgets, or the limit of the rollout that asks. `alsoDown` names the
   * Pods to which the rollout has given a place. A Pod that is unready in its own right counts against no limit.
   */
  blockerOf(pod: CachedPod, rollout?: Group, alsoDown: readonly string[] = []): Blocker | undefined {
    const { namespace = '' } = pod.metadata;
    const message = rollout?.doubt?.() ?? rollout?.holdBack?.(pod);
    if (rollout && message) return { reason: 'WaitingForAvailability', message, group: rollout };
    const isFit = !isOutOfService(pod);
    const hasTooManyLabels = isFit && hasUnknownLabels(this.#caches.pods.get(pod.metadata) ?? pod);
    let blocker =
      rollout && isFit
        ? (overLimitBlocker(rollout, 'WaitingForAvailability') ?? limitBlocker(rollout, alsoDown))
        : undefined;
    for (const budget of this.#caches.budgetsIn(namespace)) {
      const mayCover = (other: CachedPod): boolean => budget.hasTooLargeSelector || covers(budget, other);
      if (blocker || !(hasTooManyLabels || mayCover(pod))) continue;
      const { uid, name } = budget.metadata;
      const group = this.groupOf(namespace, uid) ?? this.track(namespace, uid, { includes: mayCover });
      if (hasTooManyLabels) return { reason: 'WaitingForBudget', message: TOO_MANY_LABELS, group };
      if (isFit && budget.hasTooLargeSelector) {
        const message = `PodDisruptionBudget ${name} never allows a disruption, because its selector is longer than crr-operator's limit of ${LIMIT.selectorLength} characters; shorten it`;
        return { reason: 'WaitingForBudget', message, group };
      }
      blocker = isFit
        ? (overLimitBlocker(group, 'WaitingForBudget') ?? budgetBlocker(budget, group, alsoDown))
        : unreadyBlocker(budget, group);
    }
    return blocker;
  }

  isBeingRestarted(pod: CachedPod): boolean {
    return this.#hasReservation(pod) || this.#caches.requestsOfPod(podKey(pod.metadata)).some(takesPodDown);
  }

  /** Whether the Pod serves again, although a request with serveWhileSettling still watches it. It then counts as up. */
  isBackInService(pod: CachedPod): boolean {
    if (!isPodView(pod)) return false;
    const requests = this.#caches.requestsOfPod(podKey(pod.metadata)).filter(takesPodDown);
    // The cached Pod may be from before the stop, and ready for that reason.
    const showsReplacements = ({ status }: RecreateRequest): boolean =>
      (status?.containerRecreateStates ?? []).every(
        ({ name, containerID }) =>
          containerID !== undefined && containerStatusOf(pod, name)?.containerID === containerID,
      );
    return (
      requests.length > 0 &&
      requests.every((request) => isServingWhileSettling(request) && showsReplacements(request)) &&
      isReady(pod) &&
      !this.#hasReservation(pod)
    );
  }

  #hasReservation(pod: CachedPod): boolean {
    const isInForce = (reservation: Reservation): boolean =>
      reservation.kind === 'Beginning'
        ? reservation.takesPodDown
        : reservation.reports.some((report) => mayStillRun(pod, report));
    return this.#reservations.get(podKey(pod.metadata))?.values().some(isInForce) ?? false;
  }

  /** Counts the request's Pod as down from the decision to begin, so that no other Pod can take the same place. */
  reserve(request: RequestSummary): void {
    this.#setReservation(podKeyOf(request), request.metadata.uid, {
      kind: 'Beginning',
      takesPodDown: !isReload(request.spec),
    });
  }

  isReserved(request: RequestSummary): boolean {
    return this.#reservations.get(podKeyOf(request))?.get(request.metadata.uid)?.kind === 'Beginning';
  }

  release(request: RequestSummary): void {
    if (this.isReserved(request)) this.#setReservation(podKeyOf(request), request.metadata.uid, undefined);
  }

  groupOf(namespace: string, uid: string): Group | undefined {
    return this.#groups.get(namespace)?.get(uid);
  }

  /** Starts counting the Pods of a budget or a rollout. */
  track(namespace: string, uid: string, rules: GroupRules): Group {
    const group: Group = { ...rules, available: new Set(), unavailable: new Map(), waiters: new Map() };
    this.#groups.set(namespace, (this.#groups.get(namespace) ?? new Map<string, Group>()).set(uid, group));
    const pods = this.#caches.podsIn(namespace).filter(rules.includes);
    group.isOverLimit = this.#enforceLimit(namespace) + pods.length > MAX_COUNTED_PODS;
    for (const pod of pods) this.#count(pod.metadata.name, pod, [group]);
    return group;
  }

  setLimit(group: Group, limit: Group['limit']): void {
    if (isSameJson(group.limit, limit)) return;
    group.limit = limit;
    wakeWaiters(group);
  }

  untrack(namespace: string, uid: string): void {
    const groups = this.#groups.get(namespace);
    wakeWaiters(groups?.get(uid));
    clearTimeout(groups?.get(uid)?.recountTimer);
    if (groups?.delete(uid) && groups.size === 0) this.#groups.delete(namespace);
  }

  #reserveForStops(request: RequestSummary): void {
    const { stopOrders = [], stopReports = [] } = request.status ?? {};
    const [key, { uid }] = [podKeyOf(request), request.metadata];
    const pod = this.#caches.pods.get(parsePodKey(key));
    const reports = stopReports.filter((report) => isStopBegun(report) && pod && mayStillRun(pod, report));
    if (reports.length === 0) return;
    this.#setReservation(key, uid, { kind: 'Stopping', reports });
    const seconds = Math.max(0, ...stopOrders.map((order) => order.gracePeriodSeconds)) + DAEMON_TIMEOUT_SECONDS;
    setTimeout(() => this.#setReservation(key, uid, undefined), Math.min(seconds * 1000, MAX_TIMER_MS));
  }

  #setReservation(key: string, requestUid: string, reservation: Reservation | undefined): void {
    const ofPod = this.#reservations.get(key) ?? new Map<string, Reservation>();
    if (reservation) this.#reservations.set(key, ofPod.set(requestUid, reservation));
    else if (ofPod.delete(requestUid) && ofPod.size === 0) this.#reservations.delete(key);
    this.#recount(parsePodKey(key));
  }

  #recount(name: ObjectName): void {
    const { namespace = '' } = name;
    const groups = this.#groups.get(namespace);
    if (!groups) return;
    this.#count(name.name, this.#caches.pods.get(name), groups.values());
    this.#enforceLimit(namespace);
  }

  /** Empties the groups that take the namespace past its limit, and returns how many Pods the others hold. */
  #enforceLimit(namespace: string): number {
    let counted = 0;
    for (const group of this.#groups.get(namespace)?.values() ?? []) {
      if (counted + sizeOf(group) > MAX_COUNTED_PODS)
        Object.assign(group, { isOverLimit: true, available: new Set(), unavailable: new Map() });
      counted += sizeOf(group);
    }
    return counted;
  }

  #recountLater(namespace: string | undefined, group: Group): void {
    group.recountTimer ??= setTimeout(() => {
      group.recountTimer = undefined;
      const names = [...group.unavailable].flatMap(([name, cause]) => (cause === 'WithinMinReadySeconds' ? name : []));
      for (const name of names) this.#count(name, this.#caches.pods.get({ namespace, name }), [group]);
    }, RECOUNT_MS);
  }

  #count(name: string, pod: CachedPod | undefined, groups: Iterable<Group>): void {
    const isBeingRestarted = pod !== undefined && this.isBeingRestarted(pod) && !this.isBackInService(pod);
    const { wallMs } = this.#clock.now();
    for (const group of groups) {
      if (group.isOverLimit) continue;
      const { available, unavailable } = group;
      const isMember = pod !== undefined && !isFinished(pod) && group.includes(pod);
      const cause = isMember ? unavailabilityOf(pod, group, isBeingRestarted, wallMs) : undefined;
      if (pod && cause === 'WithinMinReadySeconds') this.#recountLater(pod.metadata.namespace, group);
      const before = available.has(name) ? 'Available' : unavailable.get(name);
      if (before === (isMember ? (cause ?? 'Available') : undefined)) continue;
      available.delete(name);
      unavailable.delete(name);
      if (cause) unavailable.set(name, cause);
      else if (isMember) available.add(name);
      group.onChange?.(name, unavailable.has(name));
      wakeWaiters(group);
    }
  }
}

/** A summary does not show the containers, so there the daemon's report has to do. */
function mayStillRun(pod: CachedPod, report: StopReport): boolean {
  return isPodView(pod) ? showsRunning(pod, report.name, report.containerID) : isClaim(report);
}
