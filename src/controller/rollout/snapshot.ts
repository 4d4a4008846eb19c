import { LABEL } from '../../api/names.ts';
import type { RequestSummary } from '../../api/request.ts';
import { REQUESTS } from '../../api/resources.ts';
import type { Rollout } from '../../api/rollout.ts';
import { isCompletedOrDeleted } from '../../domain/request.ts';
import { isConflict, isRefusal } from '../../kube/errors.ts';
import { messageOf } from '../../kube/text.ts';
import { ifSamePod, podKey } from '../cache/pod-key.ts';
import { isTooLarge, summaryOf, viewOf } from '../cache/pods.ts';
import type { ControllerContext } from '../context.ts';
import type { SpecForPod } from '../staleness/due-containers.ts';
import type { Child } from './child.ts';
import type { Attempt, RolloutInput, RunInput } from './input.ts';
import { factsOf, type RunPod } from './pod-facts.ts';
import type { Run } from './run.ts';

/** What one reconcile knows: the caches, plus the objects that it has read live or created, which the caches may lack. */
export class Snapshot {
  readonly #context: ControllerContext;
  readonly #rollout: Rollout;
  readonly #run: Run | undefined;
  readonly #specFor: SpecForPod;
  readonly #isOvertaken: RunInput['isOvertaken'];
  /** By UID: what live reads have shown. Undefined stands for a Pod that is gone. */
  readonly #pods = new Map<string, RunPod | undefined>();
  /** By name. */
  readonly #requests = new Map<string, RequestSummary>();
  /** By Pod UID. */
  readonly #attempts = new Map<string, Attempt>();

  constructor(
    context: ControllerContext,
    rollout: Rollout,
    run: Run | undefined,
    specFor: SpecForPod,
    isOvertaken: RunInput['isOvertaken'],
  ) {
    this.#specFor = (pod) => {
      const spec = specFor(pod);
      // A run for a change goes by what each container has read.
      const served = spec.strategy?.requireCurrentConfig ? undefined : run?.servedContainers.get(pod.metadata.uid);
      return served ? { ...spec, containers: spec.containers.filter(({ name }) => !served.has(name)) } : spec;
    };
    this.#isOvertaken = isOvertaken;
    this.#context = context;
    this.#rollout = rollout;
    this.#run = run;
  }

  /** Why a request could not be created, if that may pass. */
  createError: unknown;

  /** A listed request or Pod that the cache lacks may be gone, or only too new for the cache. */
  async confirmMissing(): Promise<void> {
    const { client, caches } = this.#context;
    const { namespace } = this.#rollout.metadata;
    for (const { request: name, pod, podUID } of this.#rollout.status?.inHand ?? []) {
      const request = caches.requests.get({ namespace, name }) ?? (await client.get(REQUESTS, { namespace, name }));
      if (request) this.#requests.set(name, request);
      if (!this.#pod(pod, podUID)) await this.readPod(pod, podUID);
    }
  }

  input(): RolloutInput {
    const { caches, ledger, clock, isUninstalling, stallSeconds } = this.#context;
    const [rollout, run] = [this.#rollout, this.#run];
    const isOthersProposal = (request: RequestSummary): boolean =>
      request.metadata.labels?.[LABEL.rolloutUid] !== undefined &&
      !this.#ifOurs(request) &&
      !isCompletedOrDeleted(request);
    return {
      rollout,
      specFor: this.#specFor,
      isUninstalling,
      stallSeconds,
      now: clock.now(),
      pod: (name, uid) => this.#pod(name, uid),
      isPodLive: (uid) => this.#pods.has(uid),
      request: (name) =>
        this.#ifOurs(caches.requests.get({ namespace: rollout.metadata.namespace, name }) ?? this.#requests.get(name)),
      run: run && {
        podList: run.podList,
        minReadySeconds: run.minReadySeconds,
        indexOf: (name) => run.indexOf(name),
        otherIndexes: () => run.otherIndexes(),
        unavailableIndexes: run.unavailableIndexes,
        isBusy: (pod) =>
          ledger.isBeingRestarted(pod) || caches.requestsOfPod(podKey(pod.metadata)).some(isOthersProposal),
        isBeingRestarted: (pod) => ledger.isBeingRestarted(pod) && !ledger.isBackInService(pod),
        isOvertaken: this.#isOvertaken,
        watch: run.watch,
        isBackInService: (pod) => ledger.isBackInService(pod),
        blockerOf: (pod, alsoDown) => ledger.blockerOf(pod, run.group, alsoDown),
        doubt: () => run.doubt(),
        attempts: this.#attempts,
      },
    };
  }

  /** Creates the request, or finds that an earlier reconcile has. The next input tells how it went. */
  async create(child: Child): Promise<void> {
    const { client } = this.#context;
    const { metadata } = child;
    const podUid = metadata.labels?.[LABEL.podUid] ?? '';
    try {
      const request = await client.create(REQUESTS, child).catch(async (error: unknown) => {
        const existing = isConflict(error) ? this.#ifOurs(await client.get(REQUESTS, metadata)) : undefined;
        if (!existing) throw error;
        return existing;
      });
      this.#requests.set(metadata.name, request);
      this.#attempts.set(podUid, { outcome: 'created' });
    } catch (error) {
      const isRefused = isRefusal(error);
      if (!isRefused) this.createError = error;
      const message = messageOf(error).replace(/^admission webhook "[^"]*" denied the request: /, '');
      this.#attempts.set(podUid, { outcome: isRefused ? 'refused' : 'unanswered', message });
      // The cause may be that the Pod has just gone, which is no failure.
      if (isRefused) await this.readPod(child.spec.podName, podUid);
    }
  }

  async readPod(name: string, uid: string): Promise<void> {
    const { namespace } = this.#rollout.metadata;
    const view = await viewOf(this.#context, { namespace, name, uid }, { isLive: true });
    if (view) this.#run?.watch.notePod(name, view);
    this.#pods.set(uid, view && isTooLarge(view) ? { ...summaryOf(view), facts: factsOf(this.#specFor, view) } : view);
  }

  #pod(name: string, uid: string): RunPod | undefined {
    const { namespace } = this.#rollout.metadata;
    return this.#pods.has(uid)
      ? this.#pods.get(uid)
      : ifSamePod(this.#context.caches.pods.get({ namespace, name }), uid);
  }

  #ifOurs(request: RequestSummary | undefined): RequestSummary | undefined {
    return request?.metadata.labels?.[LABEL.rolloutUid] === this.#rollout.metadata.uid ? request : undefined;
  }
}
