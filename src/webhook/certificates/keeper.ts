import { TICKET_CONFIGURATION, WEBHOOK_CONFIGURATION } from '../../api/names.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { ClusterClock } from '../../kube/clock.ts';
import { isConflict } from '../../kube/errors.ts';
import { Informer } from '../../kube/informer.ts';
import type { ObjectName } from '../../kube/object.ts';
import {
  MUTATING_CONFIGURATIONS,
  SECRETS,
  VALIDATING_CONFIGURATIONS,
  type Resource,
  type WebhookConfiguration,
} from '../../kube/resources.ts';
import { messageOf } from '../../kube/text.ts';
import { WorkQueue } from '../../kube/work-queue.ts';
import type { Logger } from '../../process/log.ts';
import { issueCertificate } from './issue.ts';
import { expiryOf, planRotation, promoted, replaced, staged, type Material } from './rotation.ts';

const CONFIGURATIONS = [
  { kind: MUTATING_CONFIGURATIONS, name: WEBHOOK_CONFIGURATION },
  { kind: VALIDATING_CONFIGURATIONS, name: WEBHOOK_CONFIGURATION },
  { kind: MUTATING_CONFIGURATIONS, name: TICKET_CONFIGURATION },
];

export interface KeeperOptions {
  client: KubeClient;
  clock: ClusterClock;
  log: Logger;
  secret: ObjectName;
  dnsName: string;
  /** Undefined if someone else fills the Secret. */
  validityMs: number | undefined;
  serve: (tls: { cert: string; key: string }) => void;
}

/**
 * Keeps one Secret, the caBundles and the served certificate in step. Every replica runs it: their writes are
 * conditional, so one wins and the others follow.
 */
export class CertificateKeeper {
  /** Undefined until a certificate is served and its CA is published. */
  expiresAtMs: number | undefined;
  problem = 'no certificate yet';
  readonly #options: KeeperOptions;
  #inUse: { bundle: string | undefined; cert: string; sinceMs: number } | undefined;

  constructor(options: KeeperOptions) {
    this.#options = options;
  }

  start(): void {
    const { client, secret, log } = this.#options;
    const queue = new WorkQueue({
      concurrency: 1,
      work: () => this.#reconcile(),
      onError: (err) => {
        if (isConflict(err)) return;
        this.problem = messageOf(err);
        log.warn({ err }, 'certificate not in order; retrying');
      },
    });
    const follow = (kind: Resource, { namespace, name }: ObjectName): void => {
      const onError = (err: unknown): void => log.warn({ err, kind: kind.kind }, 'watch failed');
      const informer = new Informer(client, kind, { namespace, fieldSelector: `metadata.name=${name}`, onError });
      informer.onChange(() => queue.add('certificate'));
      void informer.start();
    };
    follow(SECRETS, secret);
    for (const { kind, name } of CONFIGURATIONS) follow(kind, { name });
    queue.add('certificate');
    queue.start();
  }

  async #reconcile(): Promise<number | undefined> {
    const { client, clock, dnsName, validityMs, log } = this.#options;
    // Read before the Secret, so that a bundle older than a configuration's is never written over it.
    const configurations = await Promise.all(CONFIGURATIONS.map(({ kind, name }) => client.get(kind, { name })));
    const secret = await client.get(SECRETS, this.#options.secret);
    if (!secret) throw new Error(`Secret ${this.#options.secret.name} does not exist; create it, or run helm upgrade`);
    const material: Material = mapValues(secret.data ?? {}, (value) => Buffer.from(value, 'base64').toString());
    if (validityMs === undefined) {
      await this.#use(material, configurations);
      return undefined;
    }

    const now = clock.now();
    const inUseForMs = now.monotonicMs - (this.#inUseSinceMs(material) ?? now.monotonicMs);
    const step = planRotation({ material, dnsName, validityMs, nowMs: now.wallMs, inUseForMs });
    if (step.action === 'wait') {
      await this.#use(material, configurations);
      return step.forMs;
    }
    const issued = step.action === 'promote' ? undefined : await issueCertificate(dnsName, now.wallMs, validityMs);
    const next = !issued ? promoted(material) : step.action === 'stage' ? staged(material, issued) : replaced(issued);
    await client.replace(SECRETS, {
      ...secret,
      data: mapValues(next, (value) => Buffer.from(value).toString('base64')),
    });
    log.info({ step: step.action }, 'certificate written');
    return 0;
  }

  async #use(material: Material, configurations: (WebhookConfiguration | undefined)[]): Promise<void> {
    const { secret, dnsName, serve, clock } = this.#options;
    const { 'ca.crt': bundle, 'tls.crt': cert = '', 'tls.key': key = '' } = material;
    const expiresAtMs = expiryOf(cert, key, dnsName);
    if (expiresAtMs === undefined)
      throw new Error(`Secret ${secret.name} needs a tls.crt for ${dnsName}, and its tls.key`);

    // Without a bundle in the Secret, an admin sets one in the two main configurations, and the third gets a copy.
    const own = bundle && Buffer.from(bundle).toString('base64');
    const copy = configurations[0]?.webhooks?.[0]?.clientConfig.caBundle;
    const written = await Promise.all(
      CONFIGURATIONS.map((target, index) =>
        this.#publish(target, configurations[index], own || (target.name === TICKET_CONFIGURATION ? copy : undefined)),
      ),
    );
    if (cert !== this.#inUse?.cert) serve({ cert, key });
    if (written.includes(true) || this.#inUseSinceMs(material) === undefined) {
      this.#inUse = { bundle, cert, sinceMs: clock.now().monotonicMs };
    }
    this.expiresAtMs = expiresAtMs;
  }

  #inUseSinceMs(material: Material): number | undefined {
    const { bundle, cert, sinceMs } = this.#inUse ?? {};
    return bundle === material['ca.crt'] && cert === material['tls.crt'] ? sinceMs : undefined;
  }

  /** Returns whether it had to write. */
  async #publish(
    { kind, name }: (typeof CONFIGURATIONS)[number],
    configuration: WebhookConfiguration | undefined,
    caBundle: string | undefined,
  ): Promise<boolean> {
    if (!configuration) throw new Error(`${kind.kind} ${name} does not exist; run helm upgrade`);
    if (!caBundle) return false;
    const stale = configuration.webhooks?.filter(({ clientConfig }) => clientConfig.caBundle !== caBundle) ?? [];
    if (stale.length === 0) return false;
    const patch = {
      metadata: { resourceVersion: configuration.metadata.resourceVersion },
      webhooks: stale.map((webhook) => ({ name: webhook.name, clientConfig: { caBundle } })),
    };
    await this.#options.client.patch(kind, configuration.metadata, patch, { type: 'strategic' });
    return true;
  }
}

function mapValues(record: Record<string, string | undefined>, map: (value: string) => string): Record<string, string> {
  return Object.fromEntries(
    Object.entries(record).flatMap(([key, value]) => (value === undefined ? [] : [[key, map(value)]])),
  );
}
