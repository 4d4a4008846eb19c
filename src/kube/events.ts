import type { KubeClient } from './client.ts';
import type { ClusterClock } from './clock.ts';
import { ignoring } from './errors.ts';
import { FairSemaphore } from './fair-queue.ts';
import type { KubeObject, Metadata } from './object.ts';
import { resource, type Resource } from './resources.ts';
import { clip } from './text.ts';
import { preciseTimestamp } from './time.ts';

export interface EventSpec {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

const EVENTS = resource<KubeObject>('v1', 'Event', 'events');
const MAX_BACKLOG = 2000;
/** A namespace may always have this many events waiting, however full the others have made the backlog. */
const GUARANTEED_BACKLOG = 50;

/** Sends events in the background, in order within each namespace. Past a backlog it drops the busy namespaces' events. */
export class EventRecorder {
  readonly #client: KubeClient;
  readonly #clock: ClusterClock;
  readonly #component: string;
  readonly #onError: (error: unknown) => void;
  readonly #slots = new FairSemaphore({ concurrency: 4, concurrencyPerTenant: 1 });
  readonly #backlog = new Set<Promise<unknown>>();

  constructor(client: KubeClient, clock: ClusterClock, component: string, onError: (error: unknown) => void) {
    this.#client = client;
    this.#clock = clock;
    this.#component = component;
    this.#onError = onError;
  }

  record(
    { apiVersion, kind }: Pick<Resource, 'apiVersion' | 'kind'>,
    { namespace, name, uid }: Pick<Metadata, 'namespace' | 'name' | 'uid'>,
    spec: EventSpec,
  ): void {
    const time = preciseTimestamp(this.#clock.now().wallMs);
    const event = {
      metadata: { namespace, generateName: `${name.slice(0, 40)}-` },
      involvedObject: { apiVersion, kind, namespace, name, uid },
      ...spec,
      message: clip(spec.message),
      source: { component: this.#component },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    };
    const tenant = namespace ?? '';
    if (this.#backlog.size >= MAX_BACKLOG && this.#slots.countOf(tenant) >= GUARANTEED_BACKLOG) return;
    const sent = this.#slots
      .run(tenant, () => this.#client.create(EVENTS, event))
      // A namespace that is being deleted answers 403, then 404.
      .catch(ignoring(403, 404))
      .catch(this.#onError)
      .finally(() => this.#backlog.delete(sent));
    this.#backlog.add(sent);
  }

  /** Waits until no event is left to send. */
  async flush(): Promise<void> {
    while (this.#backlog.size > 0) await Promise.all(this.#backlog);
  }
}
