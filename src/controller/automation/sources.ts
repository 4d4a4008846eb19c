import { hash, randomBytes } from 'node:crypto';
import { DIGEST_KEY_SECRET } from '../../api/names.ts';
import { grantSecretsCommand, sourceKeyOf, type SourceName } from '../../domain/config.ts';
import type { KubeClient } from '../../kube/client.ts';
import { SOURCES } from '../../kube/config-objects.ts';
import { hasStatus } from '../../kube/errors.ts';
import { watchNames } from '../../kube/name-watch.ts';
import { keyOf, parseKey } from '../../kube/object.ts';
import { SECRETS } from '../../kube/resources.ts';
import type { ControllerContext } from '../context.ts';
import type { Reading } from './input.ts';
import type { SourceNeed } from './needs.ts';
import { readingOf } from './reading.ts';

type Kind = SourceName['kind'];

/** One watch serves all ConfigMaps. The right to Secrets is given namespace by namespace, so each has its own. */
interface Watch {
  stop: AbortController;
  isForbidden: boolean;
  /** By the automation's key, then by the source's name. */
  interests: Map<string, Map<string, Interest>>;
}

/** One automation's interest in one source. */
interface Interest {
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

const KINDS = ['ConfigMap', 'Secret'] as const;
const scopeOf = (kind: Kind, namespace = ''): string => (kind === 'Secret' ? namespace : '');

/** Reads the sources that may have changed. It keeps nothing of them: their digests live in the automations' status. */
export class Sources {
  readonly #context: ControllerContext;
  readonly #requeue: (automationKey: string) => void;
  /** By the namespace that `scopeOf` gives. */
  readonly #watches = new Map<string, Watch>();
  #digestKey: string | undefined;

  constructor(context: ControllerContext, requeue: (automationKey: string) => void) {
    this.#context = context;
    this.#requeue = requeue;
  }

  /** Follows exactly these sources for the automation from now on. */
  async read(automationKey: string, needs: readonly SourceNeed[]): Promise<Readings> {
    const { namespace = '' } = parseKey(automationKey);
    const followed = needs.filter(({ keys }) => keys.length > 0);
    this.follow(automationKey, followed);
    const readings = new Map<string, Reading>();
    const read: [Interest, Interest['stored']][] = [];
    let needsPoll = false;
    for (const need of followed) {
      const { interests, isForbidden } = this.#watches.get(scopeOf(need.kind, namespace)) ?? {};
      const interest = interests?.get(automationKey)?.get(need.name);
      const digest = hash('sha256', JSON.stringify(need));
      if (!interest || (interest.stored?.signs === interest.signs && interest.stored.need === digest)) continue;
      const state = { signs: interest.signs, writes: interest.writes, need: digest };
      const reading = isForbidden ? this.#forbidden(namespace) : await this.#readOne(need, namespace);
      const isNext = interest.writes - 1 === interest.stored?.writes && interest.version === reading.resourceVersion;
      readings.set(sourceKeyOf(need), reading.state === 'Followed' ? { ...reading, isNext } : reading);
      if (reading.state === 'Forbidden' && !isForbidden) needsPoll = true;
      else read.push([interest, state]);
    }
    const confirm = (): void => read.forEach(([interest, state]) => (interest.stored = state));
    return { readings, confirm, needsPoll };
  }

  /** A watch runs for as long as any automation needs it. */
  follow(automationKey: string, sources: readonly SourceName[]): void {
    for (const kind of KINDS) {
      const scope = scopeOf(kind, parseKey(automationKey).namespace);
      const watch = this.#watches.get(scope);
      const before = watch?.interests.get(automationKey);
      const after = new Map<string, Interest>();
      for (const { name } of sources.filter((source) => source.kind === kind))
        after.set(name, before?.get(name) ?? { signs: 0, writes: 0 });
      if (after.size > 0) (watch ?? this.#watch(kind, scope)).interests.set(automationKey, after);
      else if (watch?.interests.delete(automationKey) && watch.interests.size === 0) {
        watch.stop.abort();
        this.#watches.delete(scope);
      }
    }
  }

  /** Makes the next `read` read every source again. */
  invalidate(automationKey: string): void {
    for (const kind of KINDS) {
      const watch = this.#watches.get(scopeOf(kind, parseKey(automationKey).namespace));
      watch?.interests.get(automationKey)?.forEach((interest) => interest.signs++);
    }
  }

  stop(): void {
    for (const { stop } of this.#watches.values()) stop.abort();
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

  #watch(kind: Kind, scope: string): Watch {
    const { client, caches, log } = this.#context;
    const watch: Watch = { stop: new AbortController(), isForbidden: false, interests: new Map() };
    this.#watches.set(scope, watch);
    const notify = (automationKey: string, interest: Interest | undefined, version?: string): void => {
      if (!interest) return;
      interest.signs++;
      interest.writes += version ? 1 : 2;
      interest.version = version;
      this.#requeue(automationKey);
    };
    const notifyAll = (isForbidden: boolean): void => {
      watch.isForbidden = isForbidden;
      for (const [key, interests] of watch.interests) interests.forEach((interest) => notify(key, interest));
    };
    void watchNames(client, SOURCES[kind], {
      namespace: scope || undefined,
      signal: watch.stop.signal,
      onStart: () => notifyAll(false),
      onChange: ({ namespace = '', name, resourceVersion }) => {
        for (const key of caches.automationsIn(namespace).map(({ metadata }) => keyOf(metadata)))
          notify(key, watch.interests.get(key)?.get(name), resourceVersion);
      },
      onError: (err) => {
        if (kind !== 'Secret' || !hasStatus(err, 403)) log.warn({ err, kind, namespace: scope }, 'watch failed');
        else if (!watch.isForbidden) notifyAll(true);
      },
    });
    return watch;
  }
}

export class DigestKeyMissing extends Error {}

/** The key under which Secrets are digested. The chart makes its Secret empty, and the first leader to need it fills it in. */
export async function readDigestKey(client: KubeClient, namespace: string): Promise<string> {
  const name = { namespace, name: DIGEST_KEY_SECRET };
  const secret = await client.get(SECRETS, name);
  if (!secret)
    throw new DigestKeyMissing(`Secret ${namespace}/${name.name} is missing; upgrade the chart to restore it`);
  if (secret.data?.key) return secret.data.key;
  const key = randomBytes(32).toString('base64');
  await client.patch(SECRETS, name, { metadata: { resourceVersion: secret.metadata.resourceVersion }, data: { key } });
  return key;
}
