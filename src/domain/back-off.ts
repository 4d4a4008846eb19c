import { ANNOTATION } from '../api/names.ts';
import type { ContainerState, RequestSpec } from '../api/request.ts';
import type { Metadata } from '../kube/object.ts';
import type { Container, ContainerStatus, Pod } from '../kube/resources.ts';
import { parseGoDuration } from '../kube/time.ts';
import { containerOf, containerStatusOf, restartPolicyOf } from './pod.ts';
import { mayBeResizable } from './resize.ts';

/** The kubelet's waits between restarts, in seconds. */
export const BACK_OFF_STEPS = [10, 20, 40, 80, 160, 300] as const;

/** The kubelet forgets earlier restarts once an instance has run this long. */
export const BACK_OFF_RESET_SECONDS = 600;

/** The wait that the kubelet names while it holds a container back. */
export function announcedBackOffSeconds(status: ContainerStatus | undefined): number | undefined {
  const waiting = status?.state?.waiting;
  if (waiting?.reason !== 'CrashLoopBackOff') return undefined;
  return parseGoDuration(/back-off (\S+) restarting/.exec(waiting.message ?? '')?.[1] ?? '');
}

/** How long the kubelet would likely wait after a stop now. It reads the node's clock, so use it for advice only. */
export function expectedBackOffSeconds(status: ContainerStatus | undefined, nowMs: number): number {
  const startedAt = status?.state?.running?.startedAt;
  if (!status || !startedAt) return announcedBackOffSeconds(status) ?? 0;
  const startedMs = Date.parse(startedAt);
  if (status.restartCount === 0 || nowMs - startedMs > BACK_OFF_RESET_SECONDS * 1000) return 0;

  // The count includes restarts that the kubelet has forgotten; the last wait shows how far it has climbed.
  const exitedAt = status.lastState?.terminated?.finishedAt;
  const lastWaitSeconds = exitedAt ? (startedMs - Date.parse(exitedAt)) / 1000 : Infinity;
  const climbed = BACK_OFF_STEPS.filter((step) => step <= lastWaitSeconds).length;
  return BACK_OFF_STEPS[Math.min(climbed, status.restartCount - 1, BACK_OFF_STEPS.length - 1)] ?? 0;
}

/** Under any other policy, removing a container's records could run a finished container again. */
export function canSkipBackOff(pod: Pod, container: Container): boolean {
  return (pod.spec.restartPolicy ?? 'Always') === 'Always' && restartPolicyOf(pod, container) === 'Always';
}

/** Whether the runtime leaves an instance's log file on the node when its record is removed. cri-dockerd does not. */
export function keepsLog(containerID: string | undefined): boolean {
  return !containerID || /^(containerd|cri-o):/.test(containerID);
}

/** The annotation by which a rollout or the plugin leaves skipBackOff to admission, which knows the policies. */
export function defaultSkipAnnotation({ strategy }: RequestSpec): Record<string, string> {
  return strategy?.skipBackOff === undefined ? { [ANNOTATION.defaultSkipBackOff]: 'true' } : {};
}

export function skipsByDefault({ annotations }: Partial<Metadata>): boolean {
  return annotations?.[ANNOTATION.defaultSkipBackOff] === 'true';
}

/** Fills in the default of a rollout and of the plugin: on, if a back-off could be skipped without the loss of a log. */
export function withDefaultSkip(spec: RequestSpec, pod: Pod): RequestSpec {
  const canSkip = ({ name }: { name: string }): boolean => {
    const container = containerOf(pod, name);
    const isLogSafe = keepsLog(containerStatusOf(pod, name)?.containerID) || mayBeResizable(pod, name);
    return container !== undefined && canSkipBackOff(pod, container) && isLogSafe;
  };
  const skipBackOff = spec.strategy?.skipBackOff ?? spec.containers.some(canSkip);
  return { ...spec, strategy: { ...spec.strategy, skipBackOff } };
}

/** Says where the logs are that `kubectl logs --previous` no longer finds. */
export function lastLogNotes(states: readonly ContainerState[] = []): string[] {
  return states.flatMap(({ name, lastLogPath }) =>
    lastLogPath ? `the previous log of container ${name} is now only on the node, at ${lastLogPath}` : [],
  );
}
