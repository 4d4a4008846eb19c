// Answers each configOrder, and answers it again whenever the kubelet refreshes one of its volumes. It changes nothing.
import { hash } from 'node:crypto';
import type { ConfigOrder, ConfigReport } from '../../api/request.ts';
import { DigestKey } from '../../domain/config-digest.ts';
import { isCompletedOrDeleted, podUidOf } from '../../domain/request.ts';
import { backOffMs } from '../../kube/time.ts';
import type { Logger } from '../../process/log.ts';
import type { NodeContext, Work } from '../job.ts';
import type { CachedRequest } from '../orders.ts';
import { instancesOf } from '../runtime.ts';
import { sleep } from '../sleep.ts';

const POLL_MS = 100;
/** Longer than a controller waits for one order. It ends the polling if no controller is left to withdraw the order. */
const MAX_FOLLOW_MS = 180_000;

export function digestsOf(context: NodeContext, request: CachedRequest): Work[] {
  return openOrderOf(request)
    ? [{ key: 'files', run: (log) => follow(context, request, log), followsChanges: true }]
    : [];
}

function openOrderOf(request: CachedRequest | undefined): ConfigOrder | undefined {
  return request && !isCompletedOrDeleted(request) ? request.status?.configOrder : undefined;
}

async function follow(context: NodeContext, request: CachedRequest, log: Logger): Promise<void> {
  const { reporter, closing } = context;
  let reported: string | undefined;
  let failures = 0;
  let endMs = performance.now() + MAX_FOLLOW_MS;
  for (let order; !closing.aborted && performance.now() < endMs && (order = openOrderOf(reporter.current(request)));) {
    try {
      const revision = await revisionOf(context, request, order);
      if (revision === reported) await sleep(POLL_MS);
      else if (await report(context, request, order, revision, log)) {
        reported = revision;
        endMs = performance.now() + MAX_FOLLOW_MS;
      }
      failures = 0;
    } catch (err) {
      log.warn({ err }, 'files not reported; retrying');
      await sleep(backOffMs(++failures, 50, 2000));
    }
  }
}

async function revisionOf({ volumes }: NodeContext, request: CachedRequest, order: ConfigOrder): Promise<string> {
  const revisions = [];
  for (const volume of order.volumes) revisions.push(await volumes.revisionOf(podUidOf(request), volume));
  return JSON.stringify([order.id, revisions]);
}

/** Resolves to false if the files or the order changed while they were read. */
async function report(
  context: NodeContext,
  request: CachedRequest,
  order: ConfigOrder,
  revision: string,
  log: Logger,
): Promise<boolean> {
  const { reporter, runtime, volumes, volumeReads } = context;
  const key = new DigestKey();
  const seal = key.sealWith(order.publicKey);
  if (!seal) throw new Error('the order has no usable public key');
  const readings = await volumeReads.run(request.metadata.namespace ?? '', () =>
    volumes.read(podUidOf(request), order.volumes),
  );
  if ((await revisionOf(context, request, order)) !== revision) return false;
  const configReport: ConfigReport = {
    id: order.id,
    revision: hash('sha256', revision).slice(0, 16),
    publicKey: key.publicKey,
    volumes: order.volumes.map(({ name }, index) => {
      const reading = readings[index];
      return { name, ...reading, digest: reading?.digest && seal(name, reading.digest) };
    }),
    instances: [],
  };
  // This comes after the files, so that every instance that it does not show starts with them.
  for (const name of order.containers) {
    const [latest] = await instancesOf(runtime, request, name);
    if (!latest) continue;
    const { id: containerID, restartCount, state } = latest;
    configReport.instances.push({ name, containerID, restartCount, hasExited: state === 'exited' });
  }
  return reporter.update(request, log, (latest) =>
    openOrderOf(latest)?.id === order.id ? { configReport } : undefined,
  );
}
