import type { HoldSettings } from '../domain/gate.ts';
import type { KubeClient } from '../kube/client.ts';
import type { ClusterClock } from '../kube/clock.ts';
import type { EventRecorder } from '../kube/events.ts';
import type { KubeObject } from '../kube/object.ts';
import type { Logger } from '../process/log.ts';
import type { Caches } from './cache/caches.ts';
import { Ledger } from './disruption/ledger.ts';
import type { ControllerMetrics } from './metrics.ts';
import type { PodRecords } from './staleness/records.ts';

/** What the reconcilers work with. */
export interface ControllerContext extends HoldSettings {
  client: KubeClient;
  clock: ClusterClock;
  log: Logger;
  events: EventRecorder;
  metrics: ControllerMetrics;
  caches: Caches;
  ledger: Ledger;
  records: PodRecords;
  /** The UIDs of the automations whose status this leader has compared with their sources. */
  plannedAutomations: Set<string>;
  stallSeconds: number;
  /** Set in the pre-delete hook, which ends everything that is active. */
  isUninstalling: boolean;
}

/**
 * A merge patch that turns the object's status into `status`, on condition that the object is unchanged.
 * Unlike a PUT, it keeps status fields that a later release has added.
 */
export function statusPatch(object: KubeObject & { status?: object }, status: object): object {
  const given = Object.entries(status).map(([field, value]: [string, unknown]) => [field, value ?? null]);
  const dropped = Object.keys(object.status ?? {}).map((field) => [field, null]);
  return {
    metadata: { resourceVersion: object.metadata.resourceVersion },
    status: Object.fromEntries([...dropped, ...given]) as object,
  };
}
