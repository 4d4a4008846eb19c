import type { Signal } from '../api/request.ts';
import { podUidOf } from '../domain/request.ts';
import { quote } from '../kube/text.ts';
import type { CachedRequest } from './orders.ts';
import { sleep } from './sleep.ts';

/** One run of a container, as the runtime knows it. */
export interface Instance {
  /** As RUNTIME://ID, the form in a Pod's status. */
  id: string;
  state: 'created' | 'running' | 'exited' | 'unknown';
  restartCount: number;
  labels: Labels;
  exitCode?: number;
  ranSeconds?: number;
  logPath?: string;
}

export type Labels = Readonly<Record<string, string>>;

/** What the daemon needs of the container runtime. */
export interface Runtime {
  find(labels: Labels): Promise<Instance[]>;
  /** Undefined if the runtime does not know the ID. `isExact` costs another call, to see an exit that CRI does not show yet. */
  inspect(id: string, options?: { isExact: boolean }): Promise<Instance | undefined>;
  /** Resolves to the exit code, or throws `ExitCodeLost`. */
  exec(id: string, command: string[], signal: AbortSignal, timeoutSeconds?: number): Promise<number>;
  /** Signals the container's main process, or throws `SignalUnsupported`. */
  signal(id: string, signal: Signal): Promise<void>;
  /** The annotations that the container's Pod had when the kubelet made its sandbox. */
  podAnnotations(id: string): Promise<Labels>;
  /** Signals the container, kills it after the timeout, and resolves when it has exited. */
  stop(id: string, timeoutSeconds: number): Promise<void>;
  remove(id: string): Promise<void>;
  /** Call it before `remove`. It arranges that the kubelet deletes the instance's log file once there is a newer one. */
  handOverLog?(id: string): Promise<void>;
}

/** The pause before the runtime is asked again. */
export const RETRY_MS = 250;
const EXIT_POLL_MS = 50;

/** The runtime is down or starting. It has not refused anything, so trying again is right. */
export class RuntimeUnreachable extends Error {}

/** A command has run, but the runtime gave no exit code. The message says why, and holds none of the output. */
export class ExitCodeLost extends Error {}

/** The container has no program of the command's name. */
export class CommandNotFound extends Error {}

export class SignalUnsupported extends Error {}

export const POD_UID_LABEL = 'io.kubernetes.pod.uid';
export const POD_NAME_LABEL = 'io.kubernetes.pod.name';
export const POD_NAMESPACE_LABEL = 'io.kubernetes.pod.namespace';
export const CONTAINER_NAME_LABEL = 'io.kubernetes.container.name';

/** The labels that the kubelet puts on every instance of this container. */
export function labelsOf(request: CachedRequest, container: string): Labels {
  return {
    [POD_NAMESPACE_LABEL]: request.metadata.namespace ?? '',
    [POD_NAME_LABEL]: request.spec.podName,
    [POD_UID_LABEL]: podUidOf(request),
    [CONTAINER_NAME_LABEL]: container,
  };
}

/** The container's instances, the latest first. A runtime may ignore a filter, so the labels are checked again. */
export async function instancesOf(runtime: Runtime, request: CachedRequest, container: string): Promise<Instance[]> {
  const labels = labelsOf(request, container);
  const found = await runtime.find(labels);
  return found.filter((instance) => hasLabels(instance, labels)).sort((a, b) => b.restartCount - a.restartCount);
}

/** The instance, if it exits within this time. The runtime shows an exit a little later than a command in it feels it. */
export async function exitWithin(
  runtime: Runtime,
  id: string,
  waitMs: number,
  signal?: AbortSignal,
): Promise<Instance | undefined> {
  const endMs = performance.now() + waitMs;
  for (; performance.now() < endMs && !signal?.aborted; await sleep(EXIT_POLL_MS, signal)) {
    const instance = await runtime.inspect(id).catch(() => undefined);
    if (instance?.state === 'exited') return instance;
  }
  return undefined;
}

export function hasLabels(instance: Instance, labels: Labels): boolean {
  return Object.entries(labels).every(([key, value]) => instance.labels[key] === value);
}

/** Why a command gave no exit code, in words that hold none of its output. Undefined for any other error. */
export function execProblemOf(error: unknown, [program = '']: readonly string[]): string | undefined {
  if (error instanceof CommandNotFound) return `the command ${quote(program)} does not exist in the container`;
  return error instanceof ExitCodeLost ? `${error.message}, so its exit code is unknown` : undefined;
}
