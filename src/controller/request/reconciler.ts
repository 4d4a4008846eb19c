import type { RecreateRequest } from '../../api/request.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { sourcesOf } from '../../domain/config-assessment.ts';
import { DigestKey } from '../../domain/config-digest.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { hasGate, holdersOf } from '../../domain/gate.ts';
import { holdOf } from '../../domain/hold.ts';
import { hasOrderedChange, isCompletedOrDeleted, occupiesPod } from '../../domain/request.ts';
import { isResized } from '../../domain/resize.ts';
import { requestStageOf } from '../../domain/stage.ts';
import { readConfigObjects } from '../../kube/config-objects.ts';
import { isConflict, isRefusal } from '../../kube/errors.ts';
import { isSameJson, keyOf, type Metadata } from '../../kube/object.ts';
import type { PodSummary, PodView } from '../../kube/resources.ts';
import { WorkQueue } from '../../kube/work-queue.ts';
import { ifSamePod, parsePodKey, podKey, podKeyOf } from '../cache/pod-key.ts';
import { isWholeRequest } from '../cache/trim-request.ts';
import type { ConfigInput } from '../config/files.ts';
import type { ControllerContext } from '../context.ts';
import { needsRelease } from '../pod/hold.ts';
import { Resizer } from '../pod/resizer.ts';
import { PodWriter } from '../pod/writer.ts';
import type { Stopwatches } from '../timers.ts';
import { mayPreempt } from './container/take-over.ts';
import { planRequest, type RequestPlan } from './machine.ts';
import { planMetadata } from './metadata.ts';
import { hasOpenOrder, inQueueOrder, keepsItsPlace, waitToBegin, waitToStop, type BeginWait } from './queue.ts';
import { attempt, mayWrite, startSync, type Sync } from './sync.ts';
import { announceUnrecordedStops, writeMetadata, writeStatus } from './writer.ts';

/** Nothing requeues a request when a daemon turns ready or a new leader has loaded a rollout, so those waits are polled. */
const POLL_MS = 250;

/** A request's place in its Pod's queue. */
interface Place {
  /** The request that it has to wait for. */
  ahead: RecreateRequest | undefined;
  runningAhead: readonly RecreateRequest[];
  behind: readonly RecreateRequest[];
}

interface Planned {
  request: RecreateRequest;
  pod: PodView | undefined;
  blocker: BeginWait | undefined;
  plan: RequestPlan;
  transitions: object[];
}

/** Applies the plans for requests. It works Pod by Pod, so that one Pod's requests and its gate never race each other. */
export class RequestReconciler {
  readonly queue: WorkQueue;
  readonly #context: ControllerContext;
  readonly #pods: PodWriter;
  readonly #resizer: Resizer;
  /** A new leader has another key, so it repeats the orders of the last one. */
  readonly #digestKey = new DigestKey();
  /** By request UID. */
  readonly #stopwatches = new Map<string, Stopwatches>();
  #areRequestsListed = false;

  constructor(context: ControllerContext) {
    this.#context = context;
    this.#pods = new PodWriter(context);
    this.#resizer = new Resizer(context);
    this.queue = new WorkQueue({
      concurrency: 16,
      tenantOf: (key) => parsePodKey(key).namespace ?? '',
      work: (key) => this.#reconcile(key),
      onError: (err, key) =>
        context.log[isConflict(err) ? 'debug' : 'warn'](
          { err, pod: keyOf(parsePodKey(key)) },
          'reconcile failed; retrying',
        ),
    });
  }

  /** Starts opening the gates of new Pods. Only the leader listens: a standby would collect the key of every Pod. */
  start(): void {
    const { caches } = this.#context;
    const add = (pod: PodSummary): void => {
      if (hasGate(pod) || needsRelease(pod) || isResized(pod) || caches.requestsOfPod(podKey(pod.metadata)).length > 0)
        this.queue.add(podKey(pod.metadata));
    };
    caches.pods.onChange((_current, _previous, pod) => add(pod));
    for (const pod of caches.pods.values()) add(pod);
    this.queue.start();
  }

  /** Call it once all requests are in the cache. */
  serveRequests(): void {
    const { caches } = this.#context;
    this.#areRequestsListed = true;
    caches.requests.onChange((current, _previous, request) => {
      if (!isWholeRequest(current)) this.#stopwatches.delete(request.metadata.uid);
      if (!isWholeRequest(request)) return;
      if (!current) {
        this.#pods.noteDeleted(request);
        const pod = parsePodKey(podKeyOf(request));
        announceUnrecordedStops(this.#context, request, ifSamePod(caches.pods.get(pod), pod.uid));
      }
      this.queue.add(podKeyOf(request));
    });
    caches.rollouts.onChange((rollout) => {
      for (const request of caches.openRequestsOfRollout(rollout?.metadata.uid ?? '')) {
        if (!hasOrderedChange(request)) this.queue.add(podKeyOf(request));
      }
    });
    for (const request of caches.requests.values()) if (isWholeRequest(request)) this.queue.add(podKeyOf(request));
    for (const pod of caches.pods.values())
      if (hasGate(pod) || holdOf(pod) || isResized(pod)) this.queue.add(podKey(pod.metadata));
  }

  /** A write that fails skips nothing else. Its error is thrown at the end, so that the Pod is tried again. */
  async #reconcile(key: string): Promise<number | undefined> {
    const { caches, ledger } = this.#context;
    // List the requests before reading the Pod, so that the Pod is no older than what admission saw for any of them.
    const wereListed = this.#areRequestsListed;
    const queued = wereListed ? inQueueOrder(caches.requestsOfPod(key), ledger) : [];
    const sync = await startSync(this.#context, key, queued);
    // Until the requests are known, nobody can tell whether a closed gate or a hold is still needed.
    const pod = sync.pod();
    if (!wereListed && pod && (holdersOf(pod).length > 0 || holdOf(pod))) return undefined;
    const requests = (): RecreateRequest[] =>
      (wereListed ? caches.requestsOfPod(key) : []).map((request) => ({
        ...request,
        status: sync.unstored.get(request.metadata.uid) ?? request.status,
      }));

    await this.#syncStatuses(sync, queued);
    const update = this.#pods.update(key, sync.pod(), requests(), sync.nudge, sync.timers);
    const isPodUpdated = await attempt(sync, update);
    await attempt(sync, this.#resizer.update(key, sync.pod(), requests(), sync.timers));
    // Reset the write limit, so that status updates cannot delay the removal of a finalizer.
    sync.writes = 0;
    for (const request of requests()) {
      const patch = planMetadata(request, sync.pod(), isPodUpdated);
      if (patch && mayWrite(sync)) await attempt(sync, writeMetadata(this.#context, request, patch));
    }
    if (sync.errors.length === 0) return sync.timers.recheckInMs;
    if (sync.timers.recheckInMs !== undefined) this.queue.addAfter(key, sync.timers.recheckInMs);
    throw sync.errors.find((error) => !isConflict(error)) ?? sync.errors[0];
  }

  async #syncStatuses(sync: Sync, requests: readonly RecreateRequest[]): Promise<void> {
    const { ledger, log } = this.#context;
    const runningAhead: RecreateRequest[] = [];
    let ahead: RecreateRequest | undefined;
    for (const [index, { metadata }] of requests.entries()) {
      const place = { ahead, runningAhead, behind: requests.slice(index + 1) };
      let latest = this.#plan(sync, metadata, place, undefined);
      // Anything may change during the read, the room in a budget too, so the second plan starts afresh.
      if (latest?.plan.needsSources && latest.pod)
        latest = this.#plan(sync, metadata, place, await this.#readConfig(latest.request, latest.pod));
      if (!latest) continue;
      const { request, pod, blocker, plan, transitions } = latest;
      for (const transition of transitions) log.debug({ request: keyOf(metadata), ...transition }, 'stage changed');

      this.#stopwatches.set(metadata.uid, plan.stopwatches);
      sync.nudge ||= plan.nudge;
      sync.timers.recheckIn(plan.recheckInMs);
      blocker?.group?.waiters.set(sync.key, () => this.queue.add(sync.key));
      if (blocker?.needsPolling || succeededConditionOf(plan)?.reason === 'WaitingForDaemon')
        sync.timers.recheckIn(POLL_MS);

      // A reservation that still stands means that the answer to a write was lost. Writing again, even the same status,
      // shows whether that write has landed: if it has, this one conflicts.
      const needsWrite = !isSameJson(plan.status, request.status ?? {}) || ledger.isReserved(request);
      if (needsWrite && !mayWrite(sync)) return;
      const isStored = !needsWrite || (await attempt(sync, writeStatus(this.#context, request, plan.status, pod)));
      const isRefused = !isStored && isRefusal(sync.errors.at(-1));
      const planned = { ...request, status: plan.status };
      if (isRefused && !occupiesPod(planned) && isCompletedOrDeleted(planned) && !hasOpenOrder(request))
        sync.unstored.set(metadata.uid, plan.status);

      const outcome = isStored || sync.unstored.has(metadata.uid) ? planned : request;
      const isRunning = occupiesPod(outcome) || ledger.isReserved(request);
      if (isRunning) runningAhead.push(outcome);
      if (isRunning || keepsItsPlace(outcome, blocker, isRefused)) ahead = request;
    }
  }

  /** Reads the sources live, because a cache could miss the change that a restart follows at once. */
  async #readConfig({ metadata: { namespace = '' }, spec }: RecreateRequest, pod: PodView): Promise<ConfigInput> {
    const { client, ownNamespace } = this.#context;
    const sources = await readConfigObjects(client, namespace, sourcesOf(pod, spec.containers), sourceKeyOf);
    return { sources, key: this.#digestKey, ownNamespace };
  }

  /** Plans one request by the present caches. Undefined if it needs no plan any more. */
  #plan(sync: Sync, metadata: Metadata, place: Place, config: ConfigInput | undefined): Planned | undefined {
    const { caches, clock, isUninstalling, stallSeconds } = this.#context;
    const [request, pod] = [caches.requests.get(metadata), sync.pod()];
    if (!isWholeRequest(request) || request.metadata.uid !== metadata.uid) return undefined;
    const isPending = requestStageOf(request).name === 'Pending';
    const blocker =
      pod && isPending ? waitToBegin(this.#context, request, pod, place.ahead) : waitToStop(this.#context, request);
    const input = {
      request,
      pod,
      isPodLive: sync.isPodLive,
      blocker,
      runningAhead: place.runningAhead,
      forcedBehind: occupiesPod(request) ? place.behind.filter((other) => mayPreempt(other, request)) : [],
      config,
      resizeProblems: this.#resizer.problemsOf(sync.key),
      hasDaemon: caches.hasReadyDaemon(pod?.spec.nodeName ?? ''),
      canDrain: pod !== undefined && (hasGate(pod) || this.#pods.canHold(pod)),
      isUninstalling,
      stallSeconds,
      stopwatches: this.#stopwatches.get(metadata.uid) ?? {},
      now: clock.now(),
    };
    const transitions: object[] = [];
    const plan = planRequest(input, (from, to, container) => transitions.push({ container, from, to }));
    return { request, pod, blocker, plan, transitions };
  }
}
