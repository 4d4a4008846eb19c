import type { ConfigOrder, ConfigReport } from '../../api/request.ts';
import { DigestKey } from '../../domain/config-digest.ts';
import { isCompletedOrDeleted, podUidOf } from '../../domain/request.ts';
import { backOffMs } from '../../kube/back-off.ts';
import { isConflict } from '../../kube/errors.ts';
import { keyOf } from '../../kube/object.ts';
import { FairSemaphore } from '../../kube/semaphore.ts';
import type { Logger } from '../../process/log.ts';
import type { CachedRequest } from '../orders.ts';
import type { RequestSource } from '../reports.ts';
import { instancesOf, type Runtime } from '../runtime.ts';
import { sleep } from '../sleep.ts';
import type { Volumes } from './volume.ts';

const POLL_MS = 100;
/** Longer than a controller waits for one order. It ends the polling if no controller is left to withdraw the order. */
const MAX_FOLLOW_MS = 180_000;

export interface CheckerContext {
  source: RequestSource;
  runtime: Runtime;
  volumes: Volumes;
  log: Logger;
}

/** Answers each configOrder, and answers it again whenever the kubelet refreshes one of its volumes. It changes nothing. */
export class ConfigChecker {
  readonly #context: CheckerContext;
  /** The UIDs of the requests that are being followed. */
  readonly #following = new Set<string>();
  readonly #reads = new FairSemaphore({ concurrency: 3 });

  constructor(context: CheckerContext) {
    this.#context = context;
  }

  dispatch(request: CachedRequest | undefined): void {
    if (!request?.status?.configOrder || this.#following.has(request.metadata.uid)) return;
    void this.#follow(request);
  }

  /** The latest version of the request, as long as it has an order. */
  #open({ metadata }: CachedRequest): { request: CachedRequest; order: ConfigOrder } | undefined {
    const request = this.#context.source.cached(metadata);
    const order = request?.status?.configOrder;
    return order && request.metadata.uid === metadata.uid && !isCompletedOrDeleted(request)
      ? { request, order }
      : undefined;
  }

  async #follow(first: CachedRequest): Promise<void> {
    const { source, log } = this.#context;
    const { metadata } = first;
    let reported: string | undefined;
    let failures = 0;
    let endMs = performance.now() + MAX_FOLLOW_MS;
    this.#following.add(metadata.uid);
    for (let open; performance.now() < endMs && (open = this.#open(first));) {
      const { request, order } = open;
      try {
        if (failures > 0) await source.refresh(metadata);
        const revision = await this.#revisionOf(request, order);
        if (revision === reported) await sleep(POLL_MS);
        else if (await this.#report(request, order, revision)) {
          reported = revision;
          endMs = performance.now() + MAX_FOLLOW_MS;
        }
        failures = 0;
      } catch (err) {
        if (++failures <= 3 && isConflict(err)) continue;
        log.warn({ err, request: keyOf(metadata) }, 'files not reported; retrying');
        await sleep(backOffMs(failures, 50, 2000));
      }
    }
    this.#following.delete(metadata.uid);
  }

  async #revisionOf(request: CachedRequest, { id, volumes }: ConfigOrder): Promise<string> {
    const revisions = [];
    for (const volume of volumes) revisions.push(await this.#context.volumes.revisionOf(podUidOf(request), volume));
    return JSON.stringify([id, revisions]);
  }

  /** Resolves to false if the files or the order changed while they were read. */
  async #report(request: CachedRequest, order: ConfigOrder, revision: string): Promise<boolean> {
    const { source, volumes } = this.#context;
    const key = new DigestKey();
    const seal = key.sealWith(order.publicKey);
    if (!seal) throw new Error('the order has no usable public key');
    const readings = await this.#reads.run(request.metadata.namespace ?? '', () =>
      volumes.read(podUidOf(request), order.volumes),
    );
    if ((await this.#revisionOf(request, order)) !== revision) return false;
    const report: ConfigReport = {
      id: order.id,
      publicKey: key.publicKey,
      volumes: order.volumes.map(({ name }, index) => {
        const reading = readings[index];
        return { name, ...reading, digest: reading?.digest && seal(name, reading.digest) };
      }),
      // This comes after the files, so that every instance that it does not show starts with them.
      instances: await this.#latestInstances(request, order),
    };
    const latest = this.#open(request);
    if (latest?.order.id !== order.id) return false;
    await source.writeStatus(latest.request, { configReport: report });
    return true;
  }

  async #latestInstances(request: CachedRequest, { containers }: ConfigOrder): Promise<ConfigReport['instances']> {
    const instances: ConfigReport['instances'] = [];
    for (const name of containers) {
      const [latest] = await instancesOf(this.#context.runtime, request, name);
      if (!latest) continue;
      const { id: containerID, restartCount, state } = latest;
      instances.push({ name, containerID, restartCount, hasExited: state === 'exited' });
    }
    return instances;
  }
}
