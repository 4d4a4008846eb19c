import { hash } from 'node:crypto';
import { grantSecretsCommand, sourceKeyOf, type SourceName } from '../../domain/config.ts';
import { SOURCES } from '../../kube/config-objects.ts';
import { hasStatus } from '../../kube/errors.ts';
import { watchNames } from '../../kube/name-watch.ts';
import { keyOf, parseKey } from '../../kube/object.ts';
import type { ControllerContext } from '../context.ts';
import { readingOf } from './content.ts';
import { readDigestKey } from './digest-key.ts';
import type { SourceNeed } from './needs.ts';
import type { Reading } from './input.ts';

/** One watch serves all ConfigMaps. The right to Secrets is given namespace by namespace, so each has its own. */
interface Scope {
  stop: AbortController;
  isForbidden: boolean;
  /** By NAMESPACE/NAME of the source, then by the automation's key. */
  interests: Map<string, Map<string, Interest>>;
}

/** One automation's interest in one source. */
interface Interest extends SourceName {
  /** Counts the signs that the source may have changed. */
  signs: number;
  /** Counts the writes that the watch has told of, and has the version of the last. A gap in the watch counts as two. */
  writes: number;
  version?: string;
  /** What the automation's status is known to reflect. `need` is a digest of what was needed of the source. */
  stored?: { signs: number; writes: number; need: string };
}

export interface Readings {
  /** By the key that `sourceKeyOf` gives. */
  readings: Map<string, Reading>;
  /** Call it once the status reflects the readings. Until then, the same sources are read again. */
  confirm: () => void;
  /** No watch will tell when a read that was refused is allowed. */
  needsPoll: boolean;
}

/** Reads the sources that may have changed. It keeps nothing of them: their digests live in the automations' status. */
export class Sources {
  readonly #context: ControllerContext;
  readonly #requeue: (automationKey: string) => void;
  readonly #scopes = new Map<string, Scope>();
  /** By the automation's key, then by the source's. */
  readonly #interests = new Map<string, Map<string, Interest>>();
  #digestKey: string | undefined;

  constructor(context: ControllerContext, requeue: (automationKey: string) => void) {
    this.#context = context;
    this.#requeue = requeue;
  }

  /** Follows exactly these sources for the automation from now on. */
  async read(automationKey: string, needs: readonly SourceNeed[]): Promise<Readings> {
    const { namespace = '' } = parseKey(automationKey);
    const followed = needs.filter(({ keys }) => keys.length > 0);
    const interests = this.#follow(automationKey, followed);
    const readings = new Map<string, Reading>();
    const read: [Interest, Interest['stored']][] = [];
    let needsPoll = false;
    for (const need of followed) {
      const interest = interests.get(sourceKeyOf(need));
      const digest = hash('sha256', JSON.stringify(need));
      if (!interest || (interest.stored?.signs === interest.signs && interest.stored.need === digest)) continue;
      const state = { signs: interest.signs, writes: interest.writes, need: digest };
      const { isForbidden } = this.#scopeOf(need.kind, namespace);
      const reading = isForbidden ? this.#forbidden(namespace) : await this.#readOne(need, namespace);
      const isNext = interest.writes - 1 === interest.stored?.writes && interest.version === reading.resourceVersion;
      readings.set(sourceKeyOf(need), reading.state === 'Followed' ? { ...reading, isNext } : reading);
      if (reading.state === 'Forbidden' && !isForbidden) needsPoll = true;
      else read.push([interest, state]);
    }
    const confirm = (): void => read.forEach(([interest, state]) => (interest.stored = state));
    return { readings, confirm, needsPoll };
  }

  forget(automationKey: string): void {
    this.#follow(automationKey, []);
    this.#interests.delete(automationKey);
  }

  /** Makes the next `read` read every source again. */
  invalidate(automationKey: string): void {
    this.#interests.get(automationKey)?.forEach((interest) => interest.signs++);
  }

  stop(): void {
    for (const { stop } of this.#scopes.values()) stop.abort();
  }

  async #readOne(need: SourceNeed, namespace: string): Promise<Reading> {
    const { client, ownNamespace } = this.#context;
    // A ConfigMap is no secret, so its digests need no key, and they outlive a reinstall.
    const key = need.kind === 'Secret' ? (this.#digestKey ??= await readDigestKey(client, ownNamespace)) : '';
    try {
      return readingOf(need, namespace, await client.get(SOURCES[need.kind], { namespace, name: need.name }), key);
    } catch (error) {
      if (need.kind === 'Secret' && hasStatus(error, 403)) return this.#forbidden(namespace);
      throw error;
    }
  }

  #forbidden(namespace: string): Reading {
    const command = grantSecretsCommand(namespace, this.#context.ownNamespace);
    return { state: 'Forbidden', message: `may not be read by the controller; to allow it, run: ${command}` };
  }

  #follow(automationKey: string, sources: readonly SourceName[]): Map<string, Interest> {
    const { namespace = '' } = parseKey(automationKey);
    const before = this.#interests.get(automationKey) ?? new Map<string, Interest>();
    const after = new Map<string, Interest>();
    for (const { kind, name } of sources) {
      const interest = before.get(sourceKeyOf({ kind, name })) ?? { kind, name, signs: 0, writes: 0 };
      after.set(sourceKeyOf(interest), interest);
      const { interests } = this.#scopeOf(kind, namespace);
      const key = keyOf({ namespace, name });
      interests.set(key, (interests.get(key) ?? new Map<string, Interest>()).set(automationKey, interest));
    }
    for (const [sourceKey, { kind, name }] of before) {
      if (after.has(sourceKey)) continue;
      const { interests, stop } = this.#scopeOf(kind, namespace);
      const key = keyOf({ namespace, name });
      interests.get(key)?.delete(automationKey);
      if (interests.get(key)?.size === 0) interests.delete(key);
      if (interests.size > 0) continue;
      stop.abort();
      this.#scopes.delete(scopeKeyOf(kind, namespace));
    }
    this.#interests.set(automationKey, after);
    return after;
  }

  #scopeOf(kind: SourceName['kind'], namespace: string): Scope {
    const key = scopeKeyOf(kind, namespace);
    const scope = this.#scopes.get(key) ?? this.#watch(kind, key || undefined);
    this.#scopes.set(key, scope);
    return scope;
  }

  #watch(kind: SourceName['kind'], namespace: string | undefined): Scope {
    const scope: Scope = { stop: new AbortController(), isForbidden: false, interests: new Map() };
    const notify = (interests: Map<string, Interest> | undefined, resourceVersion?: string): void =>
      interests?.forEach((interest, automationKey) => {
        interest.signs++;
        interest.writes += resourceVersion ? 1 : 2;
        interest.version = resourceVersion;
        this.#requeue(automationKey);
      });
    const notifyAll = (isForbidden: boolean): void => {
      scope.isForbidden = isForbidden;
      scope.interests.forEach((interests) => notify(interests));
    };
    void watchNames(this.#context.client, SOURCES[kind], {
      namespace,
      signal: scope.stop.signal,
      onStart: () => notifyAll(false),
      onChange: (metadata) => notify(scope.interests.get(keyOf(metadata)), metadata.resourceVersion),
      onError: (err) => {
        if (kind !== 'Secret' || !hasStatus(err, 403)) this.#context.log.warn({ err, kind, namespace }, 'watch failed');
        else if (!scope.isForbidden) notifyAll(true);
      },
    });
    return scope;
  }
}

function scopeKeyOf(kind: SourceName['kind'], namespace: string): string {
  return kind === 'Secret' ? namespace : '';
}
