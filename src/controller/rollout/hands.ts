/**
 * The Pods that each rollout has in hand. A Pod counts as down only once its request has begun, so without this two
 * rollouts that look at the same moment would each take the last place under maxUnavailable.
 */
export class Hands {
  /** By namespace, then by rollout UID. */
  readonly #held = new Map<string, Map<string, Held>>();
  readonly #onRelease: (namespace: string, rolloutUid: string) => void;

  constructor(onRelease: (namespace: string, rolloutUid: string) => void) {
    this.#onRelease = onRelease;
  }

  set(namespace: string, rolloutUid: string, change: Partial<Held>): void {
    const inNamespace = this.#held.get(namespace) ?? new Map<string, Held>();
    const before = inNamespace.get(rolloutUid) ?? { stored: [], planned: [] };
    const after = { ...before, ...change };
    const names = new Set(namesOf(after));
    if (names.size > 0) inNamespace.set(rolloutUid, after);
    else inNamespace.delete(rolloutUid);
    if (inNamespace.size > 0) this.#held.set(namespace, inNamespace);
    else this.#held.delete(namespace);
    if (namesOf(before).some((name) => !names.has(name))) this.#onRelease(namespace, rolloutUid);
  }

  ofOthers(namespace: string, rolloutUid: string): string[] {
    return [...(this.#held.get(namespace) ?? [])].flatMap(([uid, held]) => (uid === rolloutUid ? [] : namesOf(held)));
  }
}

/** Pod names. */
interface Held {
  /** In the rollout's status. */
  stored: readonly string[];
  /** In a plan that is being applied. */
  planned: readonly string[];
}

function namesOf({ stored, planned }: Held): string[] {
  return [...stored, ...planned];
}
