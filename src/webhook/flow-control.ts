import { on } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { ANNOTATION } from '../api/names.ts';
import { FairSemaphore, type Release } from '../kube/fair-queue.ts';

/** Reviews that call the API server wait in the lane of their kind. Others are answered without waiting. */
export type Lane = 'requests' | 'rollouts';

/** What the first bytes of a review say. Any caller can claim a namespace: only the ticket proves it. */
export interface ReviewHead {
  uid: string;
  namespace: string;
  ticket: string | undefined;
}

/** The API server writes the UID and the namespace before the user, and the annotations first in the object. */
const HEAD_BYTES = 8192;
const TICKET = new RegExp(`"${ANNOTATION.ticket}":"([^"]*)"`);
const LARGE_REVIEW_BYTES = 128 * 1024;
/** Each costs a connection and its buffers. */
export const MAX_REVIEWS_PER_NAMESPACE = 256;

/**
 * Bounds the reviews that are in memory, and shares that room among namespaces.
 * A review waits before its body is read, so one that waits costs little whatever its size.
 */
export class FlowControl {
  readonly #lanes: Record<Lane, FairSemaphore> = {
    requests: new FairSemaphore({ concurrency: 16, concurrencyPerTenant: 8 }),
    rollouts: new FairSemaphore({ concurrency: 6, concurrencyPerTenant: 2 }),
  };
  readonly #largeReviews: FairSemaphore;
  readonly #countByNamespace = new Map<string, number>();

  constructor({ largeReviews }: { largeReviews: number }) {
    this.#largeReviews = new FairSemaphore({ concurrency: largeReviews, concurrencyPerTenant: 1 });
  }

  /** Waits for a slot for the review. Undefined if its namespace has too many reviews here already. */
  async enter(
    namespace: string,
    lane: Lane | undefined,
    bytes: number,
    signal: AbortSignal,
  ): Promise<Release | undefined> {
    const semaphores = [lane && this.#lanes[lane], bytes > LARGE_REVIEW_BYTES ? this.#largeReviews : undefined].filter(
      (semaphore) => semaphore !== undefined,
    );
    if (semaphores.length === 0) return () => {};
    if ((this.#countByNamespace.get(namespace) ?? 0) >= MAX_REVIEWS_PER_NAMESPACE) return undefined;
    this.#adjust(namespace, 1);
    const releases = [(): void => this.#adjust(namespace, -1)];
    const releaseAll = (): void => releases.splice(0).forEach((release) => release());
    try {
      for (const semaphore of semaphores) releases.push(await semaphore.acquire(namespace, signal));
      return releaseAll;
    } catch (error) {
      releaseAll();
      throw error;
    }
  }

  #adjust(namespace: string, change: number): void {
    const count = (this.#countByNamespace.get(namespace) ?? 0) + change;
    if (count > 0) this.#countByNamespace.set(namespace, count);
    else this.#countByNamespace.delete(namespace);
  }
}

/** Reads the start of the body and puts it back. A user's text cannot pass for a key, because JSON escapes quotes. */
export async function peekAtReview(body: IncomingMessage, signal: AbortSignal): Promise<ReviewHead> {
  // One listener throughout: each new one would be told of the same bytes at once, and the loop would spin.
  for await (const _ of on(body, 'readable', { signal })) {
    if (body.complete || body.readableLength >= HEAD_BYTES) break;
    // Takes nothing, as there are too few bytes. It asks for the next event.
    body.read(HEAD_BYTES);
  }
  const head = body.readableLength > 0 ? (body.read() as Buffer) : undefined;
  if (head) body.unshift(head);
  const text = head?.toString('latin1', 0, HEAD_BYTES) ?? '';
  return {
    uid: /"uid":"([-\w]*)"/.exec(text)?.[1] ?? '',
    namespace: /"namespace":"([-a-z0-9]*)"/.exec(text)?.[1] ?? '',
    ticket: TICKET.exec(text)?.[1],
  };
}
