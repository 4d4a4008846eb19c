import { LABEL } from '../../api/names.ts';
import { REQUESTS } from '../../api/resources.ts';
import type { Rollout, RolloutSummary } from '../../api/rollout.ts';
import { countsMissingPods } from '../../domain/peers.ts';
import { isCompleted } from '../../domain/request.ts';
import { isRestored, RESTORED_ROLLOUT } from '../../domain/restored.ts';
import { isAwaitingResume, isUrgentRun, maxUnavailableOf, runSpecOf } from '../../domain/rollout.ts';
import { named } from '../../kube/object.ts';
import { readWantedPods, resolveTarget, type Target } from '../../kube/workloads.ts';
import type { ControllerContext } from '../context.ts';
import { sizeOf, wakeWaiters } from '../disruption/group.ts';
import { specForPodOf } from '../staleness/due-containers.ts';
import { readMinReady, readWantedByOwners } from './owners.ts';
import { listPods, MAX_PODS_PER_NAMESPACE, PodListStore, type StoredPodList } from './pod-list.ts';
import { countedPods, Run } from './run.ts';
import { ended, newRun, type RunStatus } from './status.ts';
import { isUnfinished } from './urgent.ts';

/** A selector's Pods may have a hundred owners, so those are read less often than one workload. */
const OWNERS_POLL_MS = 30_000;

/** The runs that have a stored Pod list. */
export class Runs {
  readonly #context: ControllerContext;
  readonly #onChange: (rollout: RolloutId) => void;
  readonly #podLists: PodListStore;
  /** By the UID of the rollout. `run` is missing until the Pod list has been loaded. */
  readonly #runs = new Map<string, { number: number; run?: Run }>();
  /** Those of them that go ahead of others. */
  readonly #urgent = new Map<string, Run>();

  /** `onChange` is called when a change to one of a run's Pods may let it go on. */
  constructor(context: ControllerContext, onChange: (rollout: RolloutId) => void) {
    this.#context = context;
    this.#onChange = onChange;
    this.#podLists = new PodListStore(context.client, context.ownNamespace);
  }

  /** Deletes the Pod lists that earlier leaders left behind, and notes those in use. Call it before anything else. */
  async recover(): Promise<void> {
    for await (const { rolloutUid, run } of this.#podLists.list()) {
      if (this.#context.caches.rolloutByUid(rolloutUid)?.status?.run === run)
        this.#runs.set(rolloutUid, { number: run });
      else await this.#podLists.remove(rolloutUid, run);
    }
  }

  /** Saves the Pod list of the rollout's next run, and returns that run's first status. */
  async start(rollout: Rollout): Promise<RunStatus> {
    const { client, clock } = this.#context;
    const { namespace = '', uid } = rollout.metadata;
    if (rollout.status?.run === undefined && isRestored(rollout.metadata)) {
      const nowMs = clock.now().wallMs;
      return ended(rollout, newRun(rollout, 0, nowMs), { reason: 'Restored', message: RESTORED_ROLLOUT }, nowMs);
    }
    if (rollout.spec.cause?.replacesPods) return newRun(rollout, 0, clock.now().wallMs);
    await this.end(rollout.metadata);
    const specFor = await specForPodOf(this.#context, rollout);
    const { problem, ...stored } = await listPods(
      client,
      rollout,
      specFor,
      MAX_PODS_PER_NAMESPACE - this.#podsIn(namespace),
    );
    const { wallMs } = clock.now();
    const status = newRun(rollout, stored.podList.length, wallMs);
    if (problem) return ended(rollout, status, { reason: 'InvalidTarget', message: problem }, wallMs);
    const number = status.run ?? 0;
    this.#runs.set(uid, { number });
    await this.#podLists.save(uid, number, stored);
    await this.#track({ ...rollout, status }, stored, await this.#resolveWhole(namespace, rollout));
    return status;
  }

  /** Returns the current run, with its limit in the ledger brought up to date. Undefined if its Pod list is lost. */
  async resume(rollout: Rollout): Promise<Run | undefined> {
    const { client, clock, ledger } = this.#context;
    const { namespace = '', uid } = rollout.metadata;
    const run = this.#runs.get(uid)?.run ?? (await this.#load(rollout));
    if (!run) return undefined;
    const { group } = run;
    const sizes = `${sizeOf(group)} ${run.deletedPods.size}`;
    let wantedPods = group.limit?.wantedPods ?? 0;
    // We do not watch workloads. One is read again when its Pods come or go, and for as long as it may lack some.
    if (
      sizes !== run.replicas?.sizes ||
      (run.mayLackPods && (run.workloadUid || clock.now().monotonicMs > run.replicas.readMs + OWNERS_POLL_MS))
    ) {
      wantedPods = await readWantedPods(client, namespace, rollout.spec, run.workloadUid);
      const needsOwners = wantedPods === 0 && run.deletedPods.size > 0;
      const wanted = needsOwners ? await readWantedByOwners(this.#context, namespace, group.includes) : wantedPods;
      if (wanted !== (run.replicas?.wanted ?? 0)) wakeWaiters(group);
      run.replicas = { wanted: wanted || undefined, sizes, readMs: clock.now().monotonicMs };
    }
    run.maxFailures = rollout.spec.maxFailures ?? 0;
    ledger.setLimit(group, { wantedPods, maxUnavailable: maxUnavailableOf(rollout.spec, run.podList.length) });
    run.prune(rollout.status);
    return run;
  }

  /** Whether an urgent run has the Pod still to do, for some of the same containers. Of two urgent ones the later goes first. */
  isOvertaken(rollout: Rollout, podName: string): boolean {
    const spec = runSpecOf(rollout);
    const startOf = ({ metadata, status }: RolloutSummary): string => `${status?.startTime} ${metadata.uid}`;
    return this.#urgent.entries().some(([uid, run]) => {
      const index = run.namespace === rollout.metadata.namespace ? run.indexOf(podName) : undefined;
      const other = index === undefined ? undefined : this.#context.caches.rolloutByUid(uid);
      if (!other?.status || isCompleted(other) || other.spec.paused || isAwaitingResume(other)) return false;
      if (isUrgentRun(spec) && startOf(rollout) >= startOf(other)) return false;
      const sharesContainers = other.status.containers?.some(({ name }) => named(spec.containers, name));
      return sharesContainers && isUnfinished(other.status, podName, index ?? 0);
    });
  }

  async end({ namespace = '', uid }: RolloutId): Promise<void> {
    const number = this.#runs.get(uid)?.number;
    if (number === undefined) return;
    this.#context.ledger.untrack(namespace, uid);
    this.#urgent.delete(uid);
    this.#runs.set(uid, { number });
    await this.#podLists.remove(uid, number);
    this.#runs.delete(uid);
  }

  #podsIn(namespace: string): number {
    return this.#runs
      .values()
      .reduce((pods, { run }) => pods + (run?.namespace === namespace ? run.podList.length : 0), 0);
  }

  async #load(rollout: Rollout): Promise<Run | undefined> {
    const { namespace = '', uid } = rollout.metadata;
    const stored = await this.#podLists.load(uid, rollout.status?.run ?? 0);
    return stored && this.#track(rollout, stored, await this.#resolveWhole(namespace, rollout));
  }

  /** Resolves the target without `nodeSelector` and `podNames`, because the Pods that those leave out count too. */
  async #resolveWhole(namespace: string, { spec: { targetRef, selector } }: Rollout): Promise<Target | undefined> {
    if (!targetRef && !selector) return undefined;
    return resolveTarget(this.#context.client, namespace, targetRef ? { targetRef } : { selector });
  }

  async #track(rollout: Rollout, stored: StoredPodList, target: Target | undefined): Promise<Run> {
    const { namespace = '', uid } = rollout.metadata;
    const counts = countedPods(rollout, stored, target?.covers);
    const run = new Run(this.#context, rollout, {
      podList: stored.podList,
      counts,
      minReady: await readMinReady(this.#context, namespace, target?.workload, counts),
      workloadUid: countsMissingPods(rollout.spec) ? target?.workload?.metadata.uid : undefined,
      onChange: this.#onChange.bind(undefined, { namespace, uid }),
    });
    // A new leader learns from the run's requests which Pods to watch. Until it has, the run has no limit, and stops nothing.
    const labelSelector = `${LABEL.rolloutUid}=${uid},${LABEL.rolloutRun}=${rollout.status?.run}`;
    if (rollout.status?.succeeded || rollout.status?.inHand?.length) {
      for await (const { items } of this.#context.client.pages(REQUESTS, { namespace, labelSelector }))
        for (const request of items) run.watch.noteRequest(request);
    }
    if (isUrgentRun(runSpecOf(rollout))) this.#urgent.set(uid, run);
    this.#runs.set(uid, { number: rollout.status?.run ?? 0, run });
    return run;
  }
}

export interface RolloutId {
  namespace?: string;
  uid: string;
}
