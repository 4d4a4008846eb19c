// A preStop hook can harm another container, whose readiness probe then takes a while to fail. So a run watches its first
// Pods for that long before it trusts its own success.
import type { RequestSpec } from '../../api/request.ts';
import type { RolloutSpec } from '../../api/rollout.ts';
import { isOnlyKeptOut } from '../../domain/gate.ts';
import { isReady, restartableContainers } from '../../domain/pod.ts';
import { named } from '../../kube/object.ts';
import type { Container, PodSummary, PodView } from '../../kube/resources.ts';
import { isOutOfService } from '../disruption/group.ts';
import { Timers } from '../timers.ts';

const MAX_DEFAULT_SECONDS = 60;
/** For the kubelet to report the failed probe, and because a request's completionTime is cut to whole seconds. */
const REPORT_SECONDS = 3;

/** How long to watch the Pod after its request has succeeded, if at all. An unready Pod cannot show any harm. */
export function canarySecondsFor(spec: RolloutSpec, pod: PodView, request: RequestSpec): number | undefined {
  if (isOutOfService(pod)) return undefined;
  if (spec.canarySeconds !== undefined) return spec.canarySeconds || undefined;
  const containers = restartableContainers(pod);
  const hooked = containers.filter(({ name, lifecycle }) => lifecycle?.preStop && named(request.containers, name));
  const exposed = containers.filter(
    (container) => container.readinessProbe && hooked.some((other) => other !== container),
  );
  if (exposed.length === 0) return undefined;
  const needed = Math.min(MAX_DEFAULT_SECONDS, Math.max(...exposed.map(secondsToTurnUnready)) + REPORT_SECONDS);
  // The request itself has watched the other containers during minStartedSeconds.
  const seconds = needed - (request.strategy?.minStartedSeconds ?? 0);
  if (seconds > 0) return seconds;
  // A Pod that serves while it settles would let the next one begin during that time, unless it counts as a canary.
  return request.strategy?.serveWhileSettling ? 1 : undefined;
}

function secondsToTurnUnready({ readinessProbe }: Container): number {
  if (!readinessProbe) return 0;
  const { periodSeconds = 10, timeoutSeconds = 1, failureThreshold = 3 } = readinessProbe;
  return Math.max(periodSeconds, timeoutSeconds) * failureThreshold + timeoutSeconds;
}

export type CanaryState = 'watching' | 'passed' | 'failed';

/** Judges a canary whose request has succeeded. */
export function judgeCanary(pod: PodSummary, completionTime: string, seconds: number, timers: Timers): CanaryState {
  // Somebody else's readiness gate, such as a load balancer's, may take a while to open after a drain. That is no harm.
  if (isReady(pod) || isOnlyKeptOut(pod)) return timers.isPast(completionTime, seconds) ? 'passed' : 'watching';
  return 'failed';
}
