import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { COMPONENT } from '../api/names.ts';
import { Election } from '../kube/election.ts';
import { numberSetting, setting } from '../runtime/environment.ts';
import { runProcess } from '../runtime/process.ts';
import { createRegistry, gauge, serveStatus } from '../runtime/status-server.ts';
import { Controller } from './controller.ts';
import { stopServers, untilAtRest } from './uninstall.ts';

/** A handover does not wait longer than this for calls in flight. They are conditional, so they can do no harm. */
const STOP_PATIENCE_MS = 700;

runProcess('controller', async ({ log, clock, connect, onShutdown }) => {
  const ownNamespace = setting('POD_NAMESPACE');
  const isUninstalling = process.argv.includes('--uninstall');
  const election = new Election(connect({ timeoutMs: 3000 }), {
    lease: { namespace: ownNamespace, name: COMPONENT.controller },
    identity: `${setting('POD_NAME')}_${randomUUID()}`,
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
  const controller = new Controller({ client, clock, log, registry, ownNamespace, stallSeconds, isUninstalling });

  async function handOver(): Promise<void> {
    await Promise.race([controller.stop().then(() => controller.flushEvents()), sleep(STOP_PATIENCE_MS)]);
    await election.release().catch((err: unknown) => log.warn({ err }, 'lease not released'));
  }
  onShutdown(handOver);

  let isWarm = false;
  await serveStatus(numberSetting('STATUS_PORT'), registry, () => (isWarm ? undefined : 'still listing Pods'));
  if (isUninstalling) await stopServers(connect(), ownNamespace);
  await controller.warmUp();
  isWarm = true;
  await election.acquire();
  log.info('leading');
  await controller.lead();

  if (isUninstalling) {
    await untilAtRest(controller);
    await handOver();
    log.info('every request has ended and every gate is open');
    process.exit(0);
  }
});
