// What one reconcile of a Pod keeps while it goes through the Pod's requests: its view of the Pod, and its writes.
import type { RecreateRequest, RequestedContainer, RequestStatus } from '../../api/request.ts';
import { isHeldBy } from '../../domain/gate.ts';
import { containerStatusOf, isReady } from '../../domain/pod.ts';
import { containerRecordsOf, isInStage, requestStageOf } from '../../domain/stage.ts';
import { keyOf } from '../../kube/object.ts';
import type { PodView } from '../../kube/resources.ts';
import { ifSamePod, parsePodKey } from '../cache/pod-key.ts';
import { isPodView, viewOf } from '../cache/pods.ts';
import type { ControllerContext } from '../context.ts';
import { Timers } from '../timers.ts';
import type { PlanInput } from './input.ts';

/** After this many writes a Pod goes to the back of the work queue, so that a long line of requests holds up no other Pod. */
const MAX_WRITES = 20;

/** One reconcile of one Pod. */
export interface Sync {
  key: string;
  /** A function, because the cache can change during any await. */
  pod: () => PodView | undefined;
  isPodLive: boolean;
  timers: Timers;
  writes: number;
  errors: unknown[];
  nudge: boolean;
  /** By request UID: final statuses that the API server has refused. They still release the gate and the queue. */
  unstored: Map<string, RequestStatus>;
}

/** Reads the Pod live if the cached one is too large, or may be too old for one of the requests. */
export async function startSync(
  context: ControllerContext,
  key: string,
  requests: readonly RecreateRequest[],
): Promise<Sync> {
  const { caches, clock } = context;
  const identity = parsePodKey(key);
  const cached = ifSamePod(caches.pods.get(identity), identity.uid);
  const isLarge = cached !== undefined && !isPodView(cached);
  const known = isLarge ? undefined : cached;
  const isPodLive = isLarge || requests.some((request) => needsLivePod({ request, pod: known }));
  const first = isPodLive ? await viewOf(context, identity, { isLive: true }) : known;
  const pod = (): PodView | undefined => {
    const latest = ifSamePod(caches.pods.get(identity), identity.uid);
    // If it has just grown too large for the cache, the next reconcile reads it live.
    return isPodLive || (latest && !isPodView(latest)) ? first : latest;
  };
  return {
    key,
    pod,
    isPodLive,
    timers: new Timers(clock.now()),
    writes: 0,
    errors: [],
    nudge: false,
    unstored: new Map(),
  };
}

export function mayWrite(sync: Sync): boolean {
  // After a failure, the queue's back-off decides when to go on.
  if (sync.writes >= MAX_WRITES && sync.errors.length === 0) sync.timers.recheckIn(0);
  return sync.writes < MAX_WRITES;
}

/** Resolves to whether the write went through. */
export async function attempt(sync: Sync, write: Promise<void>): Promise<boolean> {
  sync.writes++;
  try {
    await write;
    return true;
  } catch (error) {
    sync.errors.push(error);
    return false;
  }
}

/** Whether the cached Pod may be too old to plan this request by, so that it must be read live. */
export function needsLivePod({ request, pod }: Pick<PlanInput, 'request' | 'pod'>): boolean {
  const isBehind =
    !pod?.spec.nodeName ||
    !pod.status?.podIPs ||
    request.spec.containers.some((spec) => mayPredateAdmission(pod, spec));
  switch (requestStageOf(request).name) {
    case 'Pending':
    case 'CheckingConfig':
      return isBehind;
    case 'Draining':
      // A cached Pod from before the drain would make it start again.
      return isBehind || (request.status?.drainStartTime !== undefined && !showsDrain(pod, request));
    case 'Restarting':
      // Success after minStartedSeconds follows from hearing no news of the Pod, and a stalled watch brings none either.
      return isBehind || containerRecordsOf(request).some((container) => isInStage(container, 'Settling', 'Reloading'));
    case 'WaitingForNeighbours':
      return true;
    case 'FinishingStops':
      // A stop is given up if its Pod is gone.
      return !pod;
    case 'Ended':
      return false;
  }
}

function showsDrain(pod: PodView, { metadata }: RecreateRequest): boolean {
  return !isReady(pod) && isHeldBy(pod, keyOf(metadata));
}

function mayPredateAdmission(pod: PodView, { name, statusContext }: RequestedContainer): boolean {
  const status = containerStatusOf(pod, name);
  if (!statusContext?.containerID || status?.containerID === statusContext.containerID) return false;
  return (status?.restartCount ?? 0) <= statusContext.restartCount;
}
