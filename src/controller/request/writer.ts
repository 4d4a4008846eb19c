import { DRAIN_FINALIZER } from '../../api/names.ts';
import type { RecreateRequest, RequestStatus } from '../../api/request.ts';
import { REQUESTS } from '../../api/resources.ts';
import { hasBegun } from '../../domain/request.ts';
import { containerRecordsOf, requestStageOf } from '../../domain/stage.ts';
import { ignoring, isRefusal } from '../../kube/errors.ts';
import { keyOf } from '../../kube/object.ts';
import { PODS, type PodSummary } from '../../kube/resources.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { parsePodKey, podKeyOf } from '../cache/pod-key.ts';
import { statusPatch, type ControllerContext } from '../context.ts';
import { withStop } from './container/stopping.ts';
import { eventsOf } from './events.ts';
import type { MetadataPatch } from './metadata.ts';

/** Stores a plan's status, and then tells of what has changed. */
export async function writeStatus(
  context: ControllerContext,
  request: RecreateRequest,
  status: RequestStatus,
  pod: PodSummary | undefined,
): Promise<void> {
  const { caches, ledger } = context;
  // This comes before the first await, so that no other Pod's request can be given the same place.
  if (status.startTime && !hasBegun(request)) ledger.reserve(request);
  const written = await caches.requests
    .patch(request.metadata, statusPatch(request, status), { subresource: 'status' })
    .catch(ignoring(404))
    .catch((error: unknown) => {
      if (isRefusal(error)) ledger.release(request);
      throw error;
    });
  ledger.release(request);
  if (written) announce(context, request, written, pod);
}

/** A request can be deleted after the daemon's report and before our own write. Its stops are told all the same. */
export function announceUnrecordedStops(
  context: ControllerContext,
  request: RecreateRequest,
  pod: PodSummary | undefined,
): void {
  if (requestStageOf(request).name === 'Ended') return;
  const time = preciseTimestamp(context.clock.now().wallMs);
  const containerRecreateStates = containerRecordsOf(request).map(({ state, report }) =>
    report?.phase === 'Stopped' && !state.isKilled ? withStop(state, report, time) : state,
  );
  announce(context, request, { ...request, status: { ...request.status, containerRecreateStates } }, pod);
}

function announce(
  { events, metrics, clock, log }: ControllerContext,
  request: RecreateRequest,
  written: RecreateRequest,
  pod: PodSummary | undefined,
): void {
  metrics.recordRequest(request, written, pod, clock.now().wallMs);
  const fields = { request: keyOf(request.metadata), pod: keyOf(parsePodKey(podKeyOf(request))) };
  for (const event of eventsOf(request, written)) {
    log.info({ ...fields, reason: event.reason, detail: event.message }, 'request progressed');
    events.record(REQUESTS, request.metadata, event);
    if (pod)
      events.record(PODS, pod.metadata, { ...event, message: `request ${request.metadata.name}: ${event.message}` });
  }
}

export async function writeMetadata(
  context: ControllerContext,
  { metadata }: RecreateRequest,
  { needsFinalizer, labels }: MetadataPatch,
): Promise<void> {
  const { client, caches } = context;
  const isForeign = (name: string): boolean => name !== DRAIN_FINALIZER;
  let finalizers: string[] | undefined;
  if (needsFinalizer !== undefined) {
    // The cache does not keep the whole list, and a merge patch replaces it.
    const live = metadata.finalizers?.some(isForeign) ? await client.get(REQUESTS, metadata) : undefined;
    finalizers = [
      ...(live?.metadata.finalizers?.filter(isForeign) ?? []),
      ...(needsFinalizer ? [DRAIN_FINALIZER] : []),
    ];
  }
  const patch = { metadata: { finalizers, labels, resourceVersion: metadata.resourceVersion } };
  await caches.requests.patch(metadata, patch).catch(ignoring(404));
}
