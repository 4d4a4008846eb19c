import { ANNOTATION } from '../../api/names.ts';
import type { LastRestart, RecreateRequest } from '../../api/request.ts';
import { lastRestartOf } from '../../domain/pod.ts';
import { isCompleted, isStopBegun } from '../../domain/request.ts';
import { CLOCK_ERROR_MS } from '../../kube/clock.ts';
import { named } from '../../kube/object.ts';
import type { PodView } from '../../kube/resources.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { QUIET_SECONDS } from '../request/input.ts';
import type { Timers } from '../timers.ts';

const SLOW_RESTART_SECONDS = 15;

/** What the request has stopped. For one that is `deleted`, a claimed stop counts too: no report will follow. */
export function restartOf(request: RecreateRequest, which: 'stored' | 'deleted' = 'stored'): LastRestart | undefined {
  const { metadata, status } = request;
  const stops = (status?.containerRecreateStates ?? []).flatMap(({ name, stopTime }) => {
    const report = named(status?.stopReports, name);
    const isBegun = which === 'deleted' && isStopBegun(report);
    const time = stopTime ?? (isBegun ? named(status?.stopOrders, name)?.orderTime : undefined);
    return time === undefined ? [] : { name, time };
  });
  const time = stops
    .map((stop) => stop.time)
    .sort()
    .at(-1);
  if (time === undefined) return undefined;
  return {
    request: metadata.name,
    containers: stops.map(({ name }) => name),
    requestedBy: metadata.annotations?.[ANNOTATION.requestedBy],
    reason: metadata.annotations?.[ANNOTATION.reason],
    time,
  };
}

/** The Pod's new last-restart annotation, if it needs one. */
export function planLastRestart(
  pod: PodView,
  requests: readonly RecreateRequest[],
  ofDeleted: LastRestart | undefined,
  timers: Timers,
): string | undefined {
  let latest = ofDeleted;
  for (const request of requests) {
    const restart = restartOf(request);
    if (!restart || (latest && latest.time >= restart.time)) continue;
    // The write makes the kubelet sync the Pod. Where a back-off may apply, that makes it name the wait sooner.
    // Elsewhere it would only delay the replacement, so the write waits for the verdict.
    const mayBackOff = request.status?.containerRecreateStates?.some((state) => (state.previousRestartCount ?? 0) > 0);
    const delaySeconds = mayBackOff ? QUIET_SECONDS : SLOW_RESTART_SECONDS;
    if (isCompleted(request) || timers.isPast(restart.time, delaySeconds)) latest = restart;
  }
  return latest && latest.time > recordedTime(pod, timers.now.wallMs) ? JSON.stringify(latest) : undefined;
}

/** Anyone who may edit the Pod can write the annotation, so a time that is malformed or in the future counts as none. */
function recordedTime(pod: PodView, nowMs: number): string {
  const { time } = lastRestartOf(pod);
  return typeof time === 'string' && Date.parse(time) <= nowMs + CLOCK_ERROR_MS
    ? preciseTimestamp(Date.parse(time))
    : '';
}
