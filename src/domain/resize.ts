// The kubelet keeps a back-off for each size of a container. So a few millicores more let an exited container start at
// once, with its records and logs in place. These functions choose that step, and say how to take it back.
import { RESIZE_CONDITION } from '../api/names.ts';
import { named } from '../kube/object.ts';
import type { Container, Pod, PodSummary } from '../kube/resources.ts';
import { containerOf, containerStatusOf, podConditionOf } from './pod.ts';

/** The chart's admission policy crr-operator-pod-resizes has the same number. */
export const MAX_STEP_MILLICORES = 50;
/** The kubelet sets it while it has put a resize off, or has refused one. */
export const RESIZE_PENDING = 'PodResizePending';

/** In millicores. A limit that is left out stays as it is. */
export interface Cpu {
  requests?: number;
  limits?: number;
}

/** The exited instance whose back-off is to be skipped. */
export interface Exit {
  name: string;
  restartCount: number;
}

export type ResizeProblem = Exit & { message: string };

export interface Resize extends Exit {
  from: Cpu;
  to: Cpu;
}

/** A kubelet that cannot resize reports no allocation, and would restart a container whose resources change. */
export function mayBeResizable(pod: Pod, name: string): boolean {
  return containerStatusOf(pod, name)?.allocatedResources?.cpu !== undefined;
}

/** The kubelet remembers a size for ten minutes, so each instance gets another. */
function stepFor(restartCount: number): number {
  return 1 + ((restartCount + MAX_STEP_MILLICORES - 1) % MAX_STEP_MILLICORES);
}

/** Whether the step takes the request to its limit. The limit then rises too, so that the Pod keeps its QoS class. */
function reachesLimit({ requests = 0, limits = Infinity }: Cpu, restartCount: number): boolean {
  return requests + stepFor(restartCount) >= limits;
}

/**
 * A limit may rise only while its container runs. The kubelet raises the limit of the Pod's own cgroup only then, and under
 * cgroup v1 a container whose limit is above that one cannot start.
 */
export function raisesLimit(pod: Pod, { name, restartCount }: Exit): boolean {
  const { allocatedResources, resources } = containerStatusOf(pod, name) ?? {};
  const [requests, limits] = [allocatedResources?.cpu, resources?.limits?.cpu].map(millicoresOf);
  return reachesLimit({ requests, limits }, restartCount);
}

/** Whether the runtime has the limit that the resize for this exit asks for. */
export function hasRaisedLimit(pod: Pod, { name, restartCount }: Exit): boolean {
  const resize = named(resizesOf(pod), name);
  const limits = millicoresOf(containerStatusOf(pod, name)?.resources?.limits?.cpu);
  return resize?.restartCount === restartCount && limits === resize.to.limits;
}

/** The resize that skips this back-off, or why none would be harmless. It needs the whole Pod. */
export function resizeFor(pod: Pod, { name, restartCount }: Exit): Resize | string {
  const container = containerOf(pod, name);
  const { requests, limits } = cpuOf(pod, name);
  if (!container || !requests) return 'it has no CPU request';
  if (podConditionOf(pod, RESIZE_PENDING)) return 'another resize of the Pod is pending';
  if (container.resizePolicy?.some((one) => one.resourceName === 'cpu' && one.restartPolicy === 'RestartContainer'))
    return 'its resizePolicy for CPU is RestartContainer';

  const step = stepFor(restartCount);
  if (limits === undefined || !reachesLimit({ requests, limits }, restartCount)) {
    const resize = { name, restartCount, from: { requests }, to: { requests: requests + step } };
    return variableProblem(container, resize.to) ?? resize;
  }
  // Runtimes size their thread pools by the limit in whole cores, and the static CPU manager pins whole cores.
  if (Math.ceil(limits / 1000) <= Math.floor((limits + step) / 1000))
    return 'its CPU limit would leave or reach a whole number of cores';
  const to = { requests: requests + step, limits: limits + step };
  return variableProblem(container, to) ?? { name, restartCount, from: { requests, limits }, to };
}

/** A variable would keep the raised value for as long as the replacement runs. */
function variableProblem({ name, env }: Container, to: Cpu): string | undefined {
  const fields = Object.keys(to).map((field) => `${field}.cpu`);
  const reader = env?.find(({ valueFrom }) => {
    const { resource = '', containerName } = valueFrom?.resourceFieldRef ?? {};
    return fields.includes(resource) && (containerName || name) === name;
  });
  return reader && `it has a variable that reads ${reader.valueFrom?.resourceFieldRef?.resource}`;
}

/** What takes the resize back. A value that somebody else has changed meanwhile is theirs, and stays. */
export function undoOf(pod: Pod, { name, from, to }: Resize): Cpu | undefined {
  const now = cpuOf(pod, name);
  const isRequestOurs = now.requests === to.requests;
  const isLimitOurs =
    from.limits !== undefined && now.limits === to.limits && (isRequestOurs || (now.requests ?? 0) < from.limits);
  if (!isRequestOurs && !isLimitOurs) return undefined;
  return { ...(isRequestOurs && { requests: from.requests }), ...(isLimitOurs && { limits: from.limits }) };
}

export function hasCpu(pod: Pod, name: string, { requests, limits }: Cpu): boolean {
  const now = cpuOf(pod, name);
  return now.requests === requests && (limits === undefined || now.limits === limits);
}

function cpuOf(pod: Pod, name: string): Cpu {
  const { requests, limits } = containerOf(pod, name)?.resources ?? {};
  return { requests: millicoresOf(requests?.cpu), limits: millicoresOf(limits?.cpu) };
}

/** The API server stores an amount of CPU in one of these two forms, unless it is a thousand cores or more. */
function millicoresOf(quantity: string | undefined): number | undefined {
  const [, digits, milli] = /^(\d{1,9})(m?)$/.exec(quantity ?? '') ?? [];
  return digits === undefined ? undefined : Number(digits) * (milli ? 1 : 1000);
}

export function isResized(pod: PodSummary): boolean {
  return podConditionOf(pod, RESIZE_CONDITION) !== undefined;
}

/**
 * The resizes that may be in force. They are recorded in a condition, because those who may edit a Pod can neither forge
 * nor remove that. Even so, an entry counts only if it is one small step up.
 */
export function resizesOf(pod: PodSummary): Resize[] {
  try {
    return (JSON.parse(podConditionOf(pod, RESIZE_CONDITION)?.message ?? '[]') as Resize[]).filter(
      ({ from, to }) =>
        isStep(from.requests, to.requests) &&
        ((from.limits ?? to.limits) === undefined || isStep(from.limits, to.limits)),
    );
  } catch {
    return [];
  }
}

function isStep(from: number = 0, to: number = 0): boolean {
  return Number.isInteger(from) && from > 0 && to > from && to - from <= MAX_STEP_MILLICORES;
}
