import { LABEL } from '../api/names.ts';
import type { RecreateRequest, RequestedContainer, RequestStatus } from '../api/request.ts';
import { isClaim, isCompleted, podUidOf } from '../domain/request.ts';
import { identityOf, type KubeObject } from '../kube/object.ts';

/** What the daemon caches of a request. */
export interface CachedRequest extends KubeObject {
  /** `containers` are those with a hook. It is absent if no order is open, or if `largeHooks` is set. */
  spec: { podName: string; containers?: RequestedContainer[] };
  status?: RequestStatus;
  /** Set if the hooks are too large to cache. `LargeHooks` reads them when they are needed. */
  largeHooks?: { bytes: number; containers: string[] };
}

/** For all of a request's hooks together. Usual hooks are far smaller, so usual restarts need no extra read. */
const MAX_CACHED_HOOK_BYTES = 16 * 1024;

/** Whether the request has orders that the daemon may still have to act on. */
export function hasOpenOrders(request: RecreateRequest): boolean {
  const { stopOrders = [], stopReports = [], configOrder, actionOrders } = request.status ?? {};
  const hasOrders = stopOrders.length > 0 || configOrder !== undefined || actionOrders !== undefined;
  return stopReports.some(isClaim) || (hasOrders && !isCompleted(request));
}

/** Keeps only what the orders need. The size of the result does not depend on anything that a tenant writes. */
export function ordersOf(request: RecreateRequest): CachedRequest {
  const metadata = { ...identityOf(request), labels: { [LABEL.podUid]: podUidOf(request) } };
  const { podName } = request.spec;
  const { phase, configOrder, actionOrders, actionReports, stopOrders, stopReports } = request.status ?? {};
  if (!hasOpenOrders(request)) return { metadata, spec: { podName }, status: { phase } };

  const status = { phase, configOrder, actionOrders, actionReports, stopOrders, stopReports };
  const containers = hooksOf(request);
  const bytes = Buffer.byteLength(JSON.stringify(containers));
  if (bytes <= MAX_CACHED_HOOK_BYTES) return { metadata, spec: { podName, containers }, status };
  return { metadata, spec: { podName }, status, largeHooks: { bytes, containers: containers.map(({ name }) => name) } };
}

/** The containers that have a preStop hook, each with the hook and the one port that it names. */
export function hooksOf({ spec }: RecreateRequest): RequestedContainer[] {
  return spec.containers.flatMap(({ name, preStop, ports }) => {
    if (!preStop) return [];
    const portName = (preStop.httpGet ?? preStop.tcpSocket)?.port;
    const port = ports?.find((candidate) => portName !== undefined && candidate.name === portName);
    return { name, preStop, ...(port && { ports: [{ name: port.name, containerPort: port.containerPort }] }) };
  });
}
