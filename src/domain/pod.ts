import { LIMIT } from '../api/limits.ts';
import { ANNOTATION } from '../api/names.ts';
import type { LastRestart, RequestedContainer, Strategy } from '../api/request.ts';
import { lookUpBy, oncePer } from '../kube/look-up.ts';
import { controllerOf, named, parseJson } from '../kube/object.ts';
import type { Container, ContainerStatus, Pod, PodCondition, PodSummary } from '../kube/resources.ts';

type HasPodSpec = Pick<Pod, 'spec'>;

/** 128 plus the signal's number. */
export const SIGKILL_EXIT_CODE = 137;
/** As with the kubelet, this much is left between the signal and SIGKILL, however long the hook took. */
export const MIN_STOP_SECONDS = 2;

// A Pod gets the same lists each time, so that `named` can use its index.
const sidecarsAmong = oncePer((all: Container[]) => all.filter(({ restartPolicy }) => restartPolicy === 'Always'));
const withSidecars = oncePer((spec: Pod['spec']) => [...spec.containers, ...sidecarsOf({ spec })]);
const ofType = lookUpBy('type');

/** Native sidecars, in the order of their declaration. */
export function sidecarsOf({ spec }: HasPodSpec): readonly Container[] {
  return spec.initContainers ? sidecarsAmong(spec.initContainers) : [];
}

export function restartableContainers(pod: HasPodSpec): readonly Container[] {
  return sidecarsOf(pod).length > 0 ? withSidecars(pod.spec) : pod.spec.containers;
}

/** A container or a native sidecar. A plain init container is not found. */
export function containerOf(pod: HasPodSpec, name: string): Container | undefined {
  return named(restartableContainers(pod), name);
}

/** These include the plain init containers. */
export function allContainersOf({ spec }: HasPodSpec): Container[] {
  return [...spec.containers, ...(spec.initContainers ?? [])];
}

export function containerStatusOf({ status }: Pod, name: string): ContainerStatus | undefined {
  return named(status?.containerStatuses, name) ?? named(status?.initContainerStatuses, name);
}

export function showsRunning(pod: Pod, name: string, containerID: string | undefined): boolean {
  const status = containerStatusOf(pod, name);
  return status?.state?.running !== undefined && status.containerID === containerID;
}

export function podConditionOf(pod: PodSummary, type: string): PodCondition | undefined {
  return ofType(pod.status?.conditions, type);
}

export function isReady(pod: PodSummary): boolean {
  return podConditionOf(pod, 'Ready')?.status === 'True';
}

/** Whether the running instance has yet to be ready for the first time. */
export function hasNeverBeenReady(pod: PodSummary, { ready, state }: Partial<ContainerStatus> = {}): boolean {
  const unreadySince = podConditionOf(pod, 'Ready')?.lastTransitionTime ?? '';
  return !ready && !(Date.parse(unreadySince) > Date.parse(state?.running?.startedAt ?? ''));
}

export function isFinished({ status }: PodSummary): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

export function isLive(pod: PodSummary): boolean {
  return !isFinished(pod) && !pod.metadata.deletionTimestamp;
}

export function gracePeriodOf(strategy: Strategy | undefined, { spec }: HasPodSpec): number {
  const seconds = strategy?.terminationGracePeriodSeconds ?? spec.terminationGracePeriodSeconds ?? 30;
  return Math.min(seconds, LIMIT.deadlineSeconds);
}

export function restartPolicyOf({ spec }: HasPodSpec, container: Container): string {
  return container.restartPolicy ?? spec.restartPolicy ?? 'Always';
}

export function mayRestartAllContainers({ restartPolicyRules }: Container): boolean {
  return restartPolicyRules?.some(({ action }) => action === 'RestartAllContainers') ?? false;
}

/** Whether the kubelet starts the container again whatever its exit code, and leaves the Pod's others alone. */
export function alwaysComesBack(pod: HasPodSpec, container: Container): boolean {
  return restartPolicyOf(pod, container) === 'Always' && !mayRestartAllContainers(container);
}

type RestartRule = NonNullable<Container['restartPolicyRules']>[number];

/** The kubelet follows the first rule that matches. */
export function restartRuleFor({ restartPolicyRules }: Container, exitCode: number): RestartRule | undefined {
  return restartPolicyRules?.find(
    ({ exitCodes }) => exitCodes && (exitCodes.values ?? []).includes(exitCode) === (exitCodes.operator === 'In'),
  );
}

/** Whether the kubelet starts the container again after this exit code. */
export function restartsAfter(pod: HasPodSpec, container: Container, exitCode: number): boolean {
  const policy = restartPolicyOf(pod, container);
  const hasRule = restartRuleFor(container, exitCode) !== undefined;
  return hasRule || policy === 'Always' || (policy === 'OnFailure' && exitCode !== 0);
}

/**
 * The container's hook as a request carries it, with the ports that a network hook may name.
 * It picks the fields of our schema: the API server would prune any that a later Kubernetes adds.
 */
export function hookOf(container: Container): Pick<RequestedContainer, 'preStop' | 'ports'> {
  const { exec, httpGet, tcpSocket, sleep } = container.lifecycle?.preStop ?? {};
  if (exec) return { preStop: { exec: { command: exec.command } } };
  if (sleep) return { preStop: { sleep: { seconds: sleep.seconds } } };
  const ports = portsOf(container);
  if (tcpSocket) return { preStop: { tcpSocket: { host: tcpSocket.host, port: tcpSocket.port } }, ports };
  if (!httpGet) return {};
  const { host, port, path, scheme, httpHeaders } = httpGet;
  return { preStop: { httpGet: { host, port, path, scheme, httpHeaders } }, ports };
}

export function portsOf({ ports }: Container): RequestedContainer['ports'] {
  if (!ports?.length) return undefined;
  return ports.map(({ containerPort, name, protocol, hostIP, hostPort }) => ({
    containerPort,
    name,
    protocol,
    hostIP,
    hostPort,
  }));
}

/** Sidecars stop after the other containers, and the last one first. */
const ranksOf = oncePer(
  (sidecars: readonly Container[]) => new Map(sidecars.map(({ name }, index) => [name, sidecars.length - index])),
);

/** The order in which the named containers get their stop signal. */
export function signalOrder(pod: HasPodSpec, names: readonly string[], isOrdered = false): string[] {
  if (isOrdered) return [...names];
  const ranks = ranksOf(sidecarsOf(pod));
  return names.toSorted((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
}

/** The runtime knows a static Pod under another UID than the API server does, so its containers cannot be told for sure. */
export function isStaticPod({ metadata }: Pick<Pod, 'metadata'>): boolean {
  return metadata.annotations?.[ANNOTATION.mirrorPod] !== undefined || controllerOf({ metadata })?.kind === 'Node';
}

export function isOfJob(pod: Pick<Pod, 'metadata'>): boolean {
  const owner = controllerOf(pod);
  return owner?.kind === 'Job' && owner.apiVersion.startsWith('batch/');
}

/** Anyone who may edit the Pod can write the annotation, so its fields may hold anything. */
export function lastRestartOf({ metadata }: Pick<Pod, 'metadata'>): { [K in keyof LastRestart]?: unknown } {
  return Object(parseJson(metadata.annotations?.[ANNOTATION.lastRestart])) as Partial<LastRestart>;
}
