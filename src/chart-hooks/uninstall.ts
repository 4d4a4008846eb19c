// Runs the controller one last time, to end every request and let every drained Pod back. With --helm-hook it is the chart's
// pre-delete hook. Without that flag it is the Job that an admin creates to uninstall without Helm.
import { setTimeout as sleep } from 'node:timers/promises';
import { COMPONENT, componentLabels } from '../api/names.ts';
import type { Controller } from '../controller/controller.ts';
import { startReplica } from '../controller/replica.ts';
import { isReady } from '../domain/pod.ts';
import type { KubeClient } from '../kube/client.ts';
import { ignoring } from '../kube/errors.ts';
import { PODS, resource } from '../kube/resources.ts';
import { formatSelector } from '../kube/selector.ts';
import { shell } from '../kube/shell.ts';
import { workloadResource } from '../kube/workloads.ts';
import { runProcess, setting } from '../process/process.ts';
import { isRunByHelm, isStopped } from './uninstall-guard.ts';

const WEBHOOK_TIMEOUT_MS = 30_000;
const DEPLOYMENTS = workloadResource('Deployment');
const JOBS = resource('batch/v1', 'Job', 'jobs');
/**
 * These must stop first. Without the webhook no request is admitted and no Pod is gated, and without the regular
 * controllers nobody closes a gate again. The daemons stay, to finish their stops.
 */
const SERVERS = [COMPONENT.webhook, COMPONENT.controller];

/** Resolves to false, and changes nothing, unless Helm is uninstalling the release. */
async function stopServersForHelm(client: KubeClient, namespace: string): Promise<boolean> {
  // Helm creates the Role that allows this read before the Job, but the API server may learn of it a little later.
  // A refusal therefore fails this attempt, and the Job tries again.
  const job = await client.get(JOBS, { namespace, name: 'crr-operator-uninstall' });
  const controller = await client.get(DEPLOYMENTS, { namespace, name: COMPONENT.controller });
  if (!isRunByHelm(job, controller)) return false;
  for (const name of SERVERS) {
    await client
      .patch(DEPLOYMENTS, { namespace, name }, { spec: { replicas: 0 } }, { subresource: 'scale' })
      .catch(ignoring(404));
  }
  return true;
}

async function requireStoppedServers(client: KubeClient, namespace: string): Promise<void> {
  for (const name of SERVERS) {
    if (isStopped(await client.get(DEPLOYMENTS, { namespace, name }))) continue;
    const command = shell`kubectl -n ${namespace} scale deployment ${SERVERS} --replicas 0`;
    throw new Error(`${name} still runs, so nothing was changed. To uninstall, first run: ${command}`);
  }
}

async function untilWebhookIsGone(client: KubeClient, namespace: string): Promise<void> {
  const query = { namespace, labelSelector: formatSelector({ matchLabels: componentLabels('webhook') }) };
  // Bounded, because a Pod on a dead node stays for ever.
  const endMs = performance.now() + WEBHOOK_TIMEOUT_MS;
  while (performance.now() < endMs && (await client.list(PODS, query)).some(isReady)) await sleep(250);
}

/** Waits until the controller has had nothing left to do for a second. */
async function untilAtRest(controller: Controller): Promise<void> {
  for (let quiet = 0; quiet < 5; quiet = controller.isAtRest ? quiet + 1 : 0) await sleep(200);
}

runProcess('controller', async (context) => {
  const client = context.connect();
  const namespace = setting('POD_NAMESPACE');
  if (!process.argv.includes('--helm-hook')) await requireStoppedServers(client, namespace);
  else if (!(await stopServersForHelm(client, namespace))) {
    context.log.info('this Job was not started by helm uninstall, so it does nothing');
    process.exit(0);
  }
  await untilWebhookIsGone(client, namespace);

  const replica = await startReplica(context, { isUninstalling: true });
  await replica.lead();
  await untilAtRest(replica.controller);
  await replica.handOver();
  context.log.info('every request has ended and every gate is open');
  process.exit(0);
});
