import type { RecreateRequest } from '../../api/request.ts';
import type { Rollout, RolloutSpec, RolloutStatus } from '../../api/rollout.ts';
import { peerGroupOf, WHOLE_TARGET } from '../../domain/peers.ts';
import { restartableContainers } from '../../domain/pod.ts';
import { podUidOf } from '../../domain/request.ts';
import { runSpecOf } from '../../domain/rollout.ts';
import { named } from '../../kube/object.ts';
import type { PodSummary } from '../../kube/resources.ts';
import type { Target } from '../../kube/workloads.ts';
import { ifSamePod } from '../cache/pod-key.ts';
import { isPodView, type CachedPod } from '../cache/pods.ts';
import { isWholeRequest } from '../cache/trim-request.ts';
import { missingPods, sizeOf, wakeWaiters, type Blocker, type Group } from '../disruption/group.ts';
import { LOOK_AHEAD } from './input.ts';
import { goesLast, areOnlyLastPodsLeft, LastIndex } from './last.ts';
import type { MinReady } from './owners.ts';
import { isInRanges } from './ranges.ts';
import type { PodList, StoredPodList } from './pod-list.ts';
import { hasServed } from './urgent.ts';
import { doubtOf, Watch, type WatchContext } from './watch.ts';

/** Which Pods count against a run's maxUnavailable: its own, and their peers. */
export function countedPods(
  rollout: Rollout,
  { podList, peerGroups = [WHOLE_TARGET] }: StoredPodList,
  covers: Target['covers'] | undefined,
): (pod: PodSummary) => boolean {
  const { targetRef, selector, nodeSelector, podNames } = rollout.spec;
  // The result lives as long as the run, so it must not hold on to a long list of names.
  const spec = { targetRef, selector, nodeSelector: Boolean(nodeSelector), podNames: Boolean(podNames) };
  const groups = new Set<string | undefined>(peerGroups);
  if (covers && (spec.targetRef || spec.selector)) return (pod) => covers(pod) && groups.has(peerGroupOf(spec, pod));
  const names = new Set(podList.map(([name]) => name));
  // Without a workload or a selector, WHOLE_TARGET would be every Pod of the namespace.
  groups.delete(WHOLE_TARGET);
  return (pod) => names.has(pod.metadata.name) || groups.has(peerGroupOf(spec, pod));
}

interface RunOptions {
  podList: PodList;
  counts: (pod: CachedPod) => boolean;
  minReady: MinReady;
  workloadUid: string | undefined;
  /** Called when a counted Pod becomes available, unavailable or suspect, or starts or stops matching `last`. */
  onChange: () => void;
}

/** What is kept in memory of a run that has not ended. Making one starts the ledger's count of its Pods. */
export class Run {
  readonly namespace: string;
  readonly podList: PodList;
  readonly group: Group;
  /** The Pod list's indexes of the Pods that are unavailable, so that a plan need not search for them. */
  readonly unavailableIndexes = new Set<number>();
  readonly workloadUid: string | undefined;
  /** The longest among the run's workloads. */
  readonly minReadySeconds: number;
  readonly watch: Watch;
  /** The names of the counted Pods that are being deleted. */
  readonly deletedPods = new Set<string>();
  /** By Pod UID: the containers that an urgent request has restarted since the run started. */
  readonly servedContainers = new Map<string, ReadonlySet<string>>();
  /** How many Pods the counted ones' workloads want, if that is known, with the group's sizes and the time when it was read. */
  replicas: { wanted: number | undefined; sizes: string; readMs: number } | undefined;
  maxFailures = 0;
  readonly #indexes: Map<string, number>;
  readonly #last: LastIndex | undefined;

  constructor(
    context: WatchContext,
    rollout: Rollout,
    { podList, counts, minReady, workloadUid, onChange }: RunOptions,
  ) {
    const { caches, ledger } = context;
    const { namespace = '', uid } = rollout.metadata;
    const startTime = rollout.status?.startTime ?? '';
    const spec = { last: rollout.spec.last, containers: runSpecOf(rollout).containers };
    this.namespace = namespace;
    this.podList = podList;
    this.workloadUid = workloadUid;
    this.minReadySeconds = minReady.longestSeconds;
    this.#indexes = new Map(podList.map(([name], index) => [name, index]));
    this.watch = new Watch(context, rollout, onChange);
    this.#last = spec.last && new LastIndex(podList.length);

    const cached = (name: string, podUid: string): CachedPod | undefined =>
      ifSamePod(caches.pods.get({ namespace, name }), podUid);
    const view = { spec, podList, pod: cached, otherIndexes: () => this.otherIndexes() };
    const noteLabels = (index: number): boolean => {
      const entry = podList[index];
      return entry !== undefined && this.#last?.update(index, goesLast(spec, cached(...entry))) === true;
    };
    if (spec.last) for (const index of podList.keys()) noteLabels(index);

    this.group = ledger.track(namespace, uid, {
      includes: counts,
      isUnaffected: (pod) =>
        isPodView(pod) && !restartableContainers(pod).some(({ name }) => named(spec.containers, name)),
      minReadySecondsOf: minReady.secondsOf,
      holdBack: (pod) => {
        const status = goesLast(spec, pod) ? caches.rolloutByUid(uid)?.status : undefined;
        const isListed = status?.inHand?.some(({ podUID }) => podUID === pod.metadata.uid);
        if (!status || !isListed || areOnlyLastPodsLeft(view, status)) return undefined;
        return `Pod ${pod.metadata.name} now matches spec.last, so the other Pods go first`;
      },
      doubt: () => doubtOf(caches, { namespace, uid }, this.watch, this.maxFailures),
      surplusPods: () =>
        Math.min(this.deletedPods.size, Math.max(0, sizeOf(this.group) - (this.replicas?.wanted ?? Infinity))),
      onRequestEvent: (request) => {
        if (!isWholeRequest(request) || !this.#indexes.has(request.spec.podName)) return;
        this.watch.noteRequest(request);
        if (hasServed(request, startTime) && !this.watch.has(request.spec.podName)) this.#noteServed(request, spec);
      },
      onPodEvent: (name) => {
        this.watch.notePod(name);
        if (!this.#last || !noteLabels(this.indexOf(name) ?? -1)) return;
        wakeWaiters(this.group);
        onChange();
      },
      onChange: (name, isUnavailable) => {
        const isDeleted = isUnavailable && caches.pods.get({ namespace, name })?.metadata.deletionTimestamp;
        this.deletedPods[isDeleted ? 'add' : 'delete'](name);
        const index = this.indexOf(name);
        if (index !== undefined) this.unavailableIndexes[isUnavailable ? 'add' : 'delete'](index);
        onChange();
      },
    });
  }

  /** Whether a Pod is missing or being deleted that would not count if its workload were scaled down. */
  get mayLackPods(): boolean {
    return missingPods(this.group) > 0 || this.deletedPods.size > (this.group.surplusPods?.() ?? 0);
  }

  doubt(): Blocker | undefined {
    const message = this.group.doubt?.();
    return message ? { reason: 'WaitingForAvailability', message, group: this.group } : undefined;
  }

  indexOf(podName: string): number | undefined {
    return this.#indexes.get(podName);
  }

  #noteServed(request: RecreateRequest, { containers }: Pick<RolloutSpec, 'containers'>): void {
    const names = request.spec.containers.flatMap(({ name }) => named(containers, name)?.name ?? []);
    const uid = podUidOf(request);
    this.servedContainers.set(uid, new Set([...(this.servedContainers.get(uid) ?? []), ...names]));
  }

  otherIndexes(): IteratorObject<number> {
    return this.#last?.otherIndexes() ?? [].values();
  }

  /** Forgets the Pods that the run has dealt with, so that a plan's work does not grow with them. */
  prune(status: RolloutStatus = {}): void {
    this.#last?.prune(status);
    for (const name of this.watch.suspects.keys().take(LOOK_AHEAD)) {
      if (isInRanges(status.unwatched, this.indexOf(name) ?? -1)) this.watch.forget(name);
    }
    for (const index of this.unavailableIndexes) {
      if (index < (status.cursor ?? 0) && !isInRanges(status.deferred, index)) this.unavailableIndexes.delete(index);
    }
  }
}
