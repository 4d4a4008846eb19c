import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { COMPONENT, LEADER_SUFFIX } from '../api/names.ts';
import { Election } from '../kube/election.ts';
import { numberSetting, setting, type ProcessContext } from '../process/process.ts';
import { createRegistry, gauge, serveStatus } from '../process/status-server.ts';
import { Controller } from './controller.ts';
import { metricsPage } from './metrics-page.ts';
import { watchForOpenKruise } from './openkruise.ts';

/** A handover does not wait longer than this for calls in flight. They are conditional, so they can do no harm. */
const STOP_TIMEOUT_MS = 700;

/** One process that runs the controller: a regular replica, or the chart's uninstall hook. */
export interface Replica {
  controller: Controller;
  /** Fills the caches, waits for the Lease and starts the reconcilers. */
  lead: () => Promise<void>;
  /** Stops the reconcilers and frees the Lease. */
  handOver: () => Promise<void>;
}

/** Serves health and metrics. Nothing else happens until `lead` is called. */
export async function startReplica(
  { log, clock, connect, onShutdown }: ProcessContext,
  { isUninstalling }: { isUninstalling: boolean },
): Promise<Replica> {
  const ownNamespace = setting('POD_NAMESPACE');
  const election = new Election(connect({ timeoutMs: 3000 }), {
    lease: { namespace: ownNamespace, name: COMPONENT.controller },
    identity: `${setting('POD_NAME')}_${randomUUID()}${LEADER_SUFFIX}`,
    onError: (err) => log.warn({ err }, 'lease not written'),
    onLost: () => {
      log.error('lost the lease; exiting');
      process.exit(1);
    },
  });
  const client = connect({
    beforeWrite: () => {
      if (!election.isLeader) throw new Error('this replica is not the leader');
    },
  });
  const registry = createRegistry();
  gauge(registry, 'crr_leader', 'Whether this replica leads.', () => Number(election.isLeader));
  const stallSeconds = numberSetting('STALL_SECONDS');
  const maxAutomaticRuns = isUninstalling ? 0 : numberSetting('MAX_AUTOMATIC_RUNS');
  const controller = new Controller({
    client,
    clock,
    log,
    registry,
    ownNamespace,
    holdPods: process.env.HOLD_PODS === 'true',
    stallSeconds,
    maxAutomaticRuns,
    isUninstalling,
  });
  if (!isUninstalling) void watchForOpenKruise({ client: connect(), clock, log, registry, ownNamespace });

  async function handOver(): Promise<void> {
    await Promise.race([controller.stop().then(() => controller.flushEvents()), sleep(STOP_TIMEOUT_MS)]);
    await election.release().catch((err: unknown) => log.warn({ err }, 'lease not released'));
  }
  onShutdown(handOver);

  let isWarm = false;
  const page = metricsPage(client, ownNamespace, registry, (err) => log.warn({ err, kind: 'Secret' }, 'watch failed'));
  await serveStatus(numberSetting('STATUS_PORT'), registry, () => (isWarm ? undefined : 'still listing Pods'), page);

  async function lead(): Promise<void> {
    await controller.warmUp();
    isWarm = true;
    await election.acquire();
    log.info('leading');
    await controller.lead();
  }
  return { controller, lead, handOver };
}
