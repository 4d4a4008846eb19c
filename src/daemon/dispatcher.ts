import type { StopOrder } from '../api/request.ts';
import { isClaim } from '../domain/request.ts';
import { keyOf, named } from '../kube/object.ts';
import type { Logger } from '../process/log.ts';
import { claimAndStop } from './claim.ts';
import { taskOf, type Job, type Task, type NodeContext } from './job.ts';
import { LargeHooks } from './large-hooks.ts';
import type { CachedRequest } from './orders.ts';
import { removeRecords } from './records.ts';
import { Claims } from './shared-stop.ts';
import { finishOrphan, resumeStop } from './stop.ts';

interface RunningJob {
  done: Promise<void>;
  holdsBackSidecars: boolean;
}

/** Gives every order a job of its own, so that a hook that waits holds up nothing else. */
export class Dispatcher {
  readonly #context: NodeContext;
  readonly #log: Logger;
  readonly #closing = new AbortController();
  /** By request UID and container name. */
  readonly #jobs = new Map<string, RunningJob>();

  constructor(dependencies: Omit<NodeContext, 'claims' | 'closing' | 'largeHooks'>, log: Logger) {
    const largeHooks = new LargeHooks((request) => dependencies.reporter.readHooks(request, log));
    this.#context = {
      ...dependencies,
      largeHooks,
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
      this.#start(entry.containerID, () =>
        finishOrphan(this.#context, entry).catch((err: unknown) => log.error({ err }, 'stop failed')),
      );
    }
    for (const request of requests) this.dispatch(request);
  }

  dispatch(request: CachedRequest | undefined): void {
    if (!request || this.#closing.signal.aborted) return;
    for (const order of request.status?.stopOrders ?? []) {
      const key = jobKey(request, order.name);
      const task = taskOf(request, order.name);
      if (!task || this.#jobs.has(key)) continue;
      const running = this.#start(key, (own) => perform(this.#jobFor(request, order, own), task));
      // The controller may have changed the order while the job ran, as it does to have records removed.
      void running.done.then(() => this.dispatch(this.#context.reporter.current(request)));
    }
  }

  /** Claims nothing more, and waits for the stops under way. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#jobs.values().map(({ done }) => done));
  }

  #start(key: string, work: (own: RunningJob) => Promise<void>): RunningJob {
    const running: RunningJob = {
      holdsBackSidecars: true,
      done: Promise.resolve()
        .then(() => work(running))
        .finally(() => this.#jobs.delete(key)),
    };
    this.#jobs.set(key, running);
    return running;
  }

  #jobFor(request: CachedRequest, order: StopOrder, own: RunningJob): Job {
    const { namespace } = request.metadata;
    const holdsBack = (name: string): boolean => {
      const latest = this.#context.reporter.current(request);
      const phase = named(latest?.status?.stopReports, name)?.phase;
      // During shutdown an unclaimed order has no job. Its container still runs, so its sidecars must wait.
      const runsOn = phase === 'Failed' || taskOf(latest, name) === 'stop';
      return phase !== 'Stopped' && (this.#jobs.get(jobKey(request, name))?.holdsBackSidecars ?? runsOn);
    };
    return {
      ...this.#context,
      request,
      order,
      log: this.#log.child({
        request: keyOf(request.metadata),
        pod: keyOf({ namespace, name: request.spec.podName }),
        container: order.name,
      }),
      setHoldsBackSidecars: (holds) => (own.holdsBackSidecars = holds),
      isHeldBack: () => order.signalAfter?.some(holdsBack) ?? false,
    };
  }
}

function jobKey({ metadata }: CachedRequest, container: string): string {
  return `${metadata.uid}/${container}`;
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
