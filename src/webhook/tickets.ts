// Tells the API server from any other caller, with no setting.
//
// The caller's address proves nothing, because calls arrive through tunnels, agents and NAT. A secret in the URL leaks,
// because the API server shows the URL to a user whose call has failed, unless it ignores that webhook's failures.
// So one such webhook has the secret in its path, is called first, and puts a ticket on the object. The webhooks that
// must not be skipped have public paths, and answer only a review whose object has a ticket for its namespace.
// The webhook for held Pods may be skipped too, so it needs no ticket: it has the same secret in its own path.
import { randomBytes } from 'node:crypto';
import { ANNOTATION, componentLabels, LABEL, TICKET_CONFIGURATION } from '../api/names.ts';
import { ROLLOUTS } from '../api/resources.ts';
import { isFinished } from '../domain/pod.ts';
import { isCopyOfStored } from '../domain/restored.ts';
import { DRY_RUN_SUFFIX, isSameSecret, isValidTicket, signTicket } from '../domain/ticket.ts';
import type { KubeClient } from '../kube/client.ts';
import type { ClusterClock } from '../kube/clock.ts';
import { isConflict } from '../kube/errors.ts';
import { Informer } from '../kube/informer.ts';
import type { Draft, KubeObject } from '../kube/object.ts';
import { MUTATING_CONFIGURATIONS, PODS, type Pod } from '../kube/resources.ts';
import { formatSelector } from '../kube/selector.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import type { Logger } from '../process/log.ts';
import type { Admission, Decision } from './review.ts';

export const TICKET_ROUTE = '/tickets';
export const HOLD_ROUTE = '/holds';
const HOLD_WEBHOOK = 'holds.crr-operator.dev';
const SECRET_PATH = new RegExp(`^${TICKET_ROUTE}/[0-9a-f]{64}$`);

export function addTicket(
  { object, oldObject, namespace, userInfo, dryRun }: Admission<Draft<KubeObject>>,
  { tickets, controllerUser }: { tickets: Tickets; controllerUser: string },
): Decision {
  // Only this call sees the object as it was sent. A later one may be repeated, and then finds its own annotations.
  const isNewOfUser = !oldObject && object.kind === ROLLOUTS.kind && userInfo.username !== controllerUser;
  const annotations = {
    ...object.metadata.annotations,
    ...(isNewOfUser && isCopyOfStored(object.metadata) && { [ANNOTATION.restored]: 'true' }),
    [ANNOTATION.ticket]: tickets.issue(namespace) + (dryRun ? DRY_RUN_SUFFIX : ''),
  };
  return { mutated: { ...object, metadata: { ...object.metadata, annotations } } };
}

/** The secret is the path in the webhook configuration. The chart declares none, so no installer undoes it. */
export class Tickets {
  readonly #client: KubeClient;
  readonly #clock: ClusterClock;
  readonly #log: Logger;
  readonly #replicas: Informer<Pod>;
  /** Until the path is known, this is one that no caller has. */
  #path = newPath();

  constructor(client: KubeClient, clock: ClusterClock, log: Logger, ownNamespace: string) {
    this.#client = client;
    this.#clock = clock;
    this.#log = log;
    this.#replicas = new Informer(client, PODS, {
      namespace: ownNamespace,
      labelSelector: `${formatSelector({ matchLabels: componentLabels('webhook') })},!${LABEL.issuesTickets}`,
      onError: (err) => log.warn({ err, kind: PODS.kind }, 'watch failed'),
    });
  }

  /** Resolves once this replica has the path that the API server calls. */
  async start(): Promise<void> {
    const configurations = new Informer(this.#client, MUTATING_CONFIGURATIONS, {
      fieldSelector: `metadata.name=${TICKET_CONFIGURATION}`,
      onError: (err) => this.#log.warn({ err, kind: MUTATING_CONFIGURATIONS.kind }, 'watch failed'),
    });
    const known = Promise.withResolvers<void>();
    const queue = new WorkQueue({
      concurrency: 1,
      work: async (name) => {
        const { metadata, webhooks = [] } = configurations.get({ name }) ?? {};
        if (!metadata) return undefined;
        const paths = webhooks.map(({ clientConfig }) => clientConfig.service?.path ?? '');
        const path = paths.find((one) => SECRET_PATH.test(one)) ?? newPath();
        const pathOf = (webhook: { name: string }): string => (webhook.name === HOLD_WEBHOOK ? forHolds(path) : path);
        if (webhooks.some((webhook, index) => paths[index] !== pathOf(webhook))) {
          // Replicas write conditionally, so one of them chooses the path.
          const patch = {
            metadata: { resourceVersion: metadata.resourceVersion },
            webhooks: webhooks.map((webhook) => ({
              name: webhook.name,
              clientConfig: { service: { path: pathOf(webhook) } },
            })),
          };
          await this.#client.patch(MUTATING_CONFIGURATIONS, metadata, patch, { type: 'strategic' });
        }
        this.#path = path;
        known.resolve();
        return undefined;
      },
      onError: (err) => this.#log[isConflict(err) ? 'debug' : 'warn']({ err }, 'path not published; retrying'),
    });
    configurations.onChange(() => queue.add(TICKET_CONFIGURATION));
    queue.start();
    await Promise.all([configurations.start(), this.#replicas.start(), known.promise]);
  }

  isSecretPath(url: string): boolean {
    return [this.#path, forHolds(this.#path)].some((path) => isSameSecret(url.split('?')[0] ?? '', path));
  }

  issue(namespace: string): string {
    return signTicket(this.#path, namespace, this.#clock.now().wallMs);
  }

  /**
   * During an upgrade or a rollback, the API server may ask a replica that issues no tickets. None is demanded while
   * such a replica can still run, since that one answers every caller in any case.
   */
  accepts(namespace: string, ticket: string | undefined): boolean {
    const { wallMs } = this.#clock.now();
    // A Pod on a dead node outlasts its deletion time.
    const mayRun = (pod: Pod): boolean =>
      !isFinished(pod) && !(Date.parse(pod.metadata.deletionTimestamp ?? '') < wallMs);
    return isValidTicket(ticket, this.#path, namespace, wallMs) || [...this.#replicas.values()].some(mayRun);
  }
}

function forHolds(ticketPath: string): string {
  return ticketPath.replace(TICKET_ROUTE, HOLD_ROUTE);
}

function newPath(): string {
  return `${TICKET_ROUTE}/${randomBytes(32).toString('hex')}`;
}
