// A bad configuration may take a while to crash a container, and a preStop hook to fail another container's probe. So a
// run watches its first Pods before it goes on.
import type { RequestSpec } from '../../api/request.ts';
import type { RolloutSpec } from '../../api/rollout.ts';
import { causeTypeOf } from '../../domain/automation.ts';
import { restartableContainers } from '../../domain/pod.ts';
import { isReload } from '../../domain/reload.ts';
import { named } from '../../kube/object.ts';
import type { Container, PodView } from '../../kube/resources.ts';
import { isOutOfService } from '../disruption/group.ts';

/** For a change. It is also the most that a probe gets by default. */
const DEFAULT_SECONDS = 60;
/** For the kubelet to report the failed probe, and because a request's completionTime is cut to whole seconds. */
const REPORT_SECONDS = 3;

/** How long to watch the Pod after its request has succeeded, if at all. */
export function canarySecondsFor(spec: RolloutSpec, pod: PodView, request: RequestSpec): number | undefined {
  if (spec.canarySeconds !== undefined) return spec.canarySeconds || undefined;
  if (isReload(request)) return secondsAfterReload(pod, request);
  if (spec.cause && (spec.cause.changes || causeTypeOf(spec.cause) !== 'Schedule')) return DEFAULT_SECONDS;
  // An unready Pod cannot show what a hook has done, and without a grace period none runs.
  if (isOutOfService(pod) || request.strategy?.terminationGracePeriodSeconds === 0) return undefined;
  const containers = restartableContainers(pod);
  const hooked = containers.filter(({ name, lifecycle }) => lifecycle?.preStop && named(request.containers, name));
  const exposed = containers.filter(
    (container) => container.readinessProbe && hooked.some((other) => other !== container),
  );
  if (exposed.length === 0) return undefined;
  const needed = Math.min(DEFAULT_SECONDS, Math.max(...exposed.map(secondsToTurnUnready)) + REPORT_SECONDS);
  // The request itself has watched the other containers during minStartedSeconds.
  const seconds = needed - (request.strategy?.minStartedSeconds ?? 0);
  if (seconds > 0) return seconds;
  // A Pod that serves while it settles would let the next one begin during that time, unless it counts as a canary.
  return request.strategy?.serveWhileSettling ? 1 : undefined;
}

/**
 * A reloaded container stays ready until its probe has failed often enough, and then all the other Pods follow at once.
 * The probe's timeout is left out, because a generous one would slow down every reload.
 */
function secondsAfterReload(pod: PodView, { strategy }: RequestSpec): number | undefined {
  const periods = restartableContainers(pod).flatMap(({ readinessProbe: probe }) =>
    probe ? (probe.periodSeconds ?? 10) * (probe.failureThreshold ?? 3) : [],
  );
  if (!strategy?.minStartedSeconds || periods.length === 0) return undefined;
  const seconds = Math.min(DEFAULT_SECONDS, Math.max(...periods) + REPORT_SECONDS) - strategy.minStartedSeconds;
  return seconds > 0 ? seconds : undefined;
}

function secondsToTurnUnready({ readinessProbe }: Container): number {
  if (!readinessProbe) return 0;
  const { periodSeconds = 10, timeoutSeconds = 1, failureThreshold = 3 } = readinessProbe;
  return Math.max(periodSeconds, timeoutSeconds) * failureThreshold + timeoutSeconds;
}
