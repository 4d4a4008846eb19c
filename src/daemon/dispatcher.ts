// A new kind of order is one function that lists a request's open orders as `Work`, and its line in `dispatch`.
import type { StopOrder } from '../api/request.ts';
import { isClaim } from '../domain/request.ts';
import { FairSemaphore } from '../kube/fair-queue.ts';
import { keyOf, named } from '../kube/object.ts';
import type { Logger } from '../process/log.ts';
import { actionsOf } from './actions.ts';
import { claimAndStop } from './claim.ts';
import { digestsOf } from './config/digests.ts';
import { taskOf, type Job, type NodeContext, type Task, type Work } from './job.ts';
import { LargeHooks } from './large-hooks.ts';
import type { CachedRequest } from './orders.ts';
import { removeRecords } from './records.ts';
import { Claims } from './shared-stop.ts';
import { finishOrphan, resumeStop } from './stop.ts';

/** Gives every order a job of its own, so that a hook or a command that waits holds up nothing else. */
export class Dispatcher {
  readonly #context: NodeContext;
  readonly #log: Logger;
  readonly #closing = new AbortController();
  /** By request UID and the key of the work. */
  readonly #jobs = new Map<string, Promise<void>>();
  /** By request UID and container name, while a job stops that container: whether its sidecars must wait for it. */
  readonly #holdsBackSidecars = new Map<string, boolean>();

  constructor(dependencies: Omit<NodeContext, 'claims' | 'closing' | 'largeHooks' | 'volumeReads'>, log: Logger) {
    this.#context = {
      ...dependencies,
      largeHooks: new LargeHooks((request) => dependencies.reporter.readHooks(request, log)),
      volumeReads: new FairSemaphore({ concurrency: 3 }),
      claims: new Claims(dependencies.journal),
      closing: this.#closing.signal,
    };
    this.#log = log;
  }

  get jobCount(): number {
    return this.#jobs.size;
  }

  /** Call it once with all of the node's requests, before `dispatch`. It resumes the stops that a crash interrupted. */
  recover(requests: readonly CachedRequest[]): void {
    const claims = requests.flatMap(({ status }) => status?.stopReports?.filter(isClaim) ?? []);
    const claimed = new Set(claims.map(({ containerID }) => containerID));
    for (const entry of this.#context.journal.entries()) {
      if (claimed.has(entry.containerID)) continue;
      const log = this.#log.child({ containerID: entry.containerID });
      log.info('finishing the stop of a deleted request');
      void this.#start(entry.containerID, () =>
        finishOrphan(this.#context, entry).catch((err: unknown) => log.error({ err }, 'stop failed')),
      );
    }
    for (const request of requests) this.dispatch(request);
  }

  dispatch(request: CachedRequest | undefined): void {
    if (!request || this.#closing.signal.aborted) return;
    const context = this.#context;
    const { metadata, spec } = request;
    for (const work of [...digestsOf(context, request), ...actionsOf(context, request), ...this.#stopsOf(request)]) {
      const key = jobKey(request, work.key);
      if (this.#jobs.has(key)) continue;
      const log = this.#log.child({ request: keyOf(metadata), pod: keyOf({ ...metadata, name: spec.podName }) });
      const done = this.#start(key, () => work.run(log));
      // The controller may have changed the order while the job ran, as it does to have records removed.
      if (!work.followsChanges) void done.then(() => this.dispatch(context.reporter.current(request)));
    }
  }

  /** Claims nothing more, and waits for the jobs under way. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#jobs.values());
  }

  #start(key: string, run: () => Promise<void>): Promise<void> {
    const done = Promise.resolve()
      .then(run)
      .finally(() => [this.#jobs, this.#holdsBackSidecars].forEach((map) => map.delete(key)));
    this.#jobs.set(key, done);
    return done;
  }

  #stopsOf(request: CachedRequest): Work[] {
    return (request.status?.stopOrders ?? []).flatMap((order) => {
      const task = taskOf(request, order.name);
      return task ? { key: stopKey(order.name), run: (log) => perform(this.#jobFor(request, order, log), task) } : [];
    });
  }

  #jobFor(request: CachedRequest, order: StopOrder, log: Logger): Job {
    const holdsBack = (name: string): boolean => {
      const latest = this.#context.reporter.current(request);
      const phase = named(latest?.status?.stopReports, name)?.phase;
      const key = jobKey(request, stopKey(name));
      // During shutdown an unclaimed order has no job. Its container still runs, so its sidecars must wait.
      const runsOn = this.#jobs.has(key) || phase === 'Failed' || taskOf(latest, name) === 'stop';
      return phase !== 'Stopped' && (this.#holdsBackSidecars.get(key) ?? runsOn);
    };
    return {
      ...this.#context,
      request,
      order,
      log: log.child({ container: order.name }),
      setHoldsBackSidecars: (holds) => this.#holdsBackSidecars.set(jobKey(request, stopKey(order.name)), holds),
      isHeldBack: () => order.signalAfter?.some(holdsBack) ?? false,
    };
  }
}

const stopKey = (container: string): string => `Stop ${container}`;

function jobKey({ metadata }: CachedRequest, work: string): string {
  return `${metadata.uid}/${work}`;
}

async function perform(job: Job, task: Task): Promise<void> {
  if (task === 'remove records') return removeRecords(job);
  try {
    const claim = named(job.request.status?.stopReports, job.order.name);
    // After a crash, every resumed job holds its instance before any new job has an answer from the runtime.
    await (task === 'resume' && claim ? resumeStop(job, claim) : claimAndStop(job));
  } finally {
    job.largeHooks.release(job.request, job.order.name);
  }
}
