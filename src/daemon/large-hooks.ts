import type { RequestedContainer } from '../api/request.ts';
import type { CachedRequest } from './orders.ts';

/** A hook stays in memory while it runs. One namespace can fill only half of the room that the node has for that. */
const NAMESPACE_BYTES = 3 * 1024 * 1024;
const NODE_BYTES = 2 * NAMESPACE_BYTES;

type ReadHooks = (request: CachedRequest) => Promise<RequestedContainer[]>;

interface Loaded {
  namespace: string | undefined;
  bytes: number;
  /** The containers whose jobs use the hooks. */
  users: Set<string>;
  hooks: Promise<RequestedContainer[]>;
}

/**
 * Holds the hooks that are too large for the cache, while jobs need them. All hooks of a request are loaded together,
 * because they must be able to run at the same time.
 */
export class LargeHooks {
  readonly #read: ReadHooks;
  /** By request UID. */
  readonly #loaded = new Map<string, Loaded>();

  constructor(read: ReadHooks) {
    this.#read = read;
  }

  /** Returns the request's hooks and keeps them until `release`. Returns undefined while there is no room for them. */
  acquire(request: CachedRequest, container: string): Promise<RequestedContainer[]> | undefined {
    const { uid, namespace } = request.metadata;
    const bytes = request.largeHooks?.bytes ?? 0;
    if (!this.#loaded.has(uid) && this.#hasRoom(namespace, bytes)) {
      this.#loaded.set(uid, { namespace, bytes, users: new Set(), hooks: this.#read(request) });
    }
    const loaded = this.#loaded.get(uid);
    loaded?.users.add(container);
    return loaded?.hooks;
  }

  release({ metadata: { uid } }: CachedRequest, container: string): void {
    const users = this.#loaded.get(uid)?.users;
    users?.delete(container);
    if (users?.size === 0) this.#loaded.delete(uid);
  }

  #hasRoom(namespace: string | undefined, bytes: number): boolean {
    const all = [...this.#loaded.values()];
    // A request that is larger than the limit by itself runs alone. Otherwise it would never run.
    const fits = (others: Loaded[], limit: number): boolean =>
      others.length === 0 || others.reduce((sum, other) => sum + other.bytes, bytes) <= limit;
    const sameNamespace = all.filter((other) => other.namespace === namespace);
    return fits(all, NODE_BYTES) && fits(sameNamespace, NAMESPACE_BYTES);
  }
}
