import { setTimeout as sleep } from 'node:timers/promises';
import { Gauge, type Registry } from 'prom-client';
import { COMPONENT } from '../api/names.ts';
import {
  CONFLICT_REASONS,
  CRDS,
  findConflicts,
  OPENKRUISE_CONFIGURATION,
  REQUEST_CRD,
  type Conflict,
} from '../domain/openkruise.ts';
import type { KubeClient } from '../kube/client.ts';
import type { ClusterClock } from '../kube/clock.ts';
import { EventRecorder } from '../kube/events.ts';
import { Informer } from '../kube/informer.ts';
import type { ObjectName } from '../kube/object.ts';
import { MUTATING_CONFIGURATIONS } from '../kube/resources.ts';
import { workloadResource } from '../kube/workloads.ts';
import type { Logger } from '../process/log.ts';

interface Options {
  client: KubeClient;
  clock: ClusterClock;
  log: Logger;
  registry: Registry;
  ownNamespace: string;
}

const CHECK_EVERY_MS = 30_000;
/** Events expire after an hour, so a conflict that lasts is reported again. */
const REPEAT_EVERY_MS = 30 * 60_000;
const DEPLOYMENTS = workloadResource('Deployment');

/**
 * Reports OpenKruise in the log, in a metric and in an event on the controller's Deployment. It never returns or throws.
 * Every replica runs it, because with a foreign CRD none of them may get as far as leading.
 */
export async function watchForOpenKruise({ client, clock, log, registry, ownNamespace }: Options): Promise<never> {
  const gauge = new Gauge({
    name: 'crr_install_conflict',
    help: 'Whether OpenKruise, or its CRD, is in the cluster.',
    labelNames: ['reason'],
    registers: [registry],
  });
  const events = new EventRecorder(client, clock, COMPONENT.controller, (err) => log.warn({ err }, 'event not sent'));
  const reportedAtMs = new Map<Conflict['reason'], number>();

  const onError = (err: unknown): void => log.warn({ err }, 'could not check for OpenKruise');
  // Watches, so that an idle operator makes no calls.
  const only = ({ name }: ObjectName) => ({ fieldSelector: `metadata.name=${name}`, onError });
  const crds = new Informer(client, CRDS, only(REQUEST_CRD));
  const configurations = new Informer(client, MUTATING_CONFIGURATIONS, only(OPENKRUISE_CONFIGURATION));

  async function report({ reason, problem, remedy }: Conflict): Promise<void> {
    log.error({ reason, problem, remedy }, 'conflict with OpenKruise');
    const deployment = await client.get(DEPLOYMENTS, { namespace: ownNamespace, name: COMPONENT.controller });
    const message = `${problem}; ${remedy}`;
    if (deployment) events.record(DEPLOYMENTS, deployment.metadata, { type: 'Warning', reason, message });
    reportedAtMs.set(reason, performance.now());
  }

  async function check(): Promise<void> {
    const conflicts = findConflicts(crds.get(REQUEST_CRD), configurations.get(OPENKRUISE_CONFIGURATION));
    for (const reason of CONFLICT_REASONS) {
      const conflict = conflicts.find((found) => found.reason === reason);
      gauge.set({ reason }, conflict ? 1 : 0);
      if (!conflict) reportedAtMs.delete(reason);
      else if (performance.now() - (reportedAtMs.get(reason) ?? -Infinity) > REPEAT_EVERY_MS) await report(conflict);
    }
  }

  await Promise.all([crds.start(), configurations.start()]);
  for (;;) {
    await check().catch(onError);
    await sleep(CHECK_EVERY_MS);
  }
}
