import type { HookResult, RequestedContainer, StopOrder } from '../api/request.ts';
import { isClaim, isCompletedOrDeleted, isUnclaimed } from '../domain/request.ts';
import type { FairSemaphore } from '../kube/fair-queue.ts';
import { named } from '../kube/object.ts';
import type { Logger } from '../process/log.ts';
import type { Volumes } from './config/volume.ts';
import type { HookCall } from './hooks/run.ts';
import type { Journal } from './journal.ts';
import type { LargeHooks } from './large-hooks.ts';
import type { CachedRequest } from './orders.ts';
import type { Reporter } from './reports.ts';
import type { Runtime } from './runtime.ts';
import type { Claims } from './shared-stop.ts';

/** What all jobs on this node share. */
export interface NodeContext {
  runtime: Runtime;
  reporter: Reporter;
  journal: Journal;
  largeHooks: LargeHooks;
  volumes: Volumes;
  volumeReads: FairSemaphore;
  runHook: (call: HookCall) => Promise<HookResult>;
  /** This node's clock, in ms since the epoch. Only a stop that is resumed after a crash depends on it. */
  nodeTimeMs: () => number;
  claims: Claims;
  /** Aborts when the daemon shuts down: jobs that have claimed nothing then give up. */
  closing: AbortSignal;
}

/** What one open order asks of the daemon. */
export interface Work {
  /** Within a request, only one job with this key runs at a time. */
  key: string;
  run: (log: Logger) => Promise<void>;
  /** Set if the job follows its order's changes itself, so that nothing is left to look for when it ends. */
  followsChanges?: true;
}

/** The work on one stop order. */
export interface Job extends NodeContext {
  request: CachedRequest;
  order: StopOrder;
  log: Logger;
  /** Tells the request's sidecars whether they must wait for this container. */
  setHoldsBackSidecars: (holds: boolean) => void;
  isHeldBack: () => boolean;
}

export type Task = 'stop' | 'resume' | 'remove records';

/** What an order asks of the daemon now, if anything. A claimed stop is finished whatever has become of the request. */
export function taskOf(request: CachedRequest | undefined, container: string): Task | undefined {
  const order = named(request?.status?.stopOrders, container);
  const report = named(request?.status?.stopReports, container);
  if (!request || !order) return undefined;
  if (isClaim(report)) return 'resume';
  if (isCompletedOrDeleted(request)) return undefined;
  if (isUnclaimed(report)) return 'stop';
  const hasExited = report?.phase === 'Stopped' || report?.phase === 'NotRunning';
  if (!hasExited) return undefined;
  const isDue =
    order.removeRecordsUpTo === undefined
      ? order.removeRecords && !report.recordsRemoved
      : order.removeRecordsUpTo !== report.recordsRemovedUpTo;
  return isDue ? 'remove records' : undefined;
}

export function isStillAsked({ reporter, request, order, closing }: Job, task: Task): boolean {
  return !closing.aborted && taskOf(reporter.current(request), order.name) === task;
}

export function hasHook({ request, order }: Job): boolean {
  return request.largeHooks?.containers.includes(order.name) ?? !!named(request.spec.containers, order.name)?.preStop;
}

/** Returns the request's containers with their whole hooks, or undefined while the node has no room for large ones. */
export function loadHooks({ request, order, largeHooks }: Job): Promise<RequestedContainer[]> | undefined {
  return request.largeHooks ? largeHooks.acquire(request, order.name) : Promise.resolve(request.spec.containers ?? []);
}
