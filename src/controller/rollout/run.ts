import type { Rollout, RolloutStatus } from '../../api/rollout.ts';
import { peerGroupOf, WHOLE_TARGET } from '../../domain/peers.ts';
import { restartableContainers } from '../../domain/pod.ts';
import { runSpecOf } from '../../domain/rollout.ts';
import { named } from '../../kube/object.ts';
import type { PodSummary } from '../../kube/resources.ts';
import type { Target } from '../../kube/workloads.ts';
import { ifSamePod } from '../cache/pod-key.ts';
import { isPodView, type CachedPod } from '../cache/pods.ts';
import type { ControllerContext } from '../context.ts';
import { wakeWaiters, type Group } from '../disruption/group.ts';
import { goesLast, areOnlyLastPodsLeft, LastIndex } from './last.ts';
import type { MinReady } from './min-ready.ts';
import { isInRanges } from './ranges.ts';
import type { PodList, StoredPodList } from './pod-list.ts';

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
  /** Called when a counted Pod becomes available or unavailable, and when one starts or stops matching `last`. */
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
  /** How many Pods the group had when the workload was last read. */
  presentPods: number | undefined;
  readonly #indexes: Map<string, number>;
  readonly #last: LastIndex | undefined;

  constructor(
    { caches, ledger }: Pick<ControllerContext, 'caches' | 'ledger'>,
    rollout: Rollout,
    { podList, counts, minReady, workloadUid, onChange }: RunOptions,
  ) {
    const { namespace = '', uid } = rollout.metadata;
    const spec = { last: rollout.spec.last, containers: runSpecOf(rollout).containers };
    this.namespace = namespace;
    this.podList = podList;
    this.workloadUid = workloadUid;
    this.minReadySeconds = minReady.longestSeconds;
    this.#indexes = new Map(podList.map(([name], index) => [name, index]));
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
      onPodEvent: (name) => {
        if (!this.#last || !noteLabels(this.indexOf(name) ?? -1)) return;
        wakeWaiters(this.group);
        onChange();
      },
      onChange: (name, isUnavailable) => {
        const index = this.indexOf(name);
        if (index !== undefined) this.unavailableIndexes[isUnavailable ? 'add' : 'delete'](index);
        onChange();
      },
    });
  }

  indexOf(podName: string): number | undefined {
    return this.#indexes.get(podName);
  }

  otherIndexes(): IteratorObject<number> {
    return this.#last?.otherIndexes() ?? [].values();
  }

  /** Forgets the Pods that the run has dealt with, so that a plan's work does not grow with them. */
  prune(status: RolloutStatus = {}): void {
    this.#last?.prune(status);
    for (const index of this.unavailableIndexes) {
      if (index < (status.cursor ?? 0) && !isInRanges(status.deferred, index)) this.unavailableIndexes.delete(index);
    }
  }
}
