import type { HoldSettings } from '../domain/gate.ts';
import type { KubeClient } from '../kube/client.ts';
import type { ClusterClock } from '../kube/clock.ts';
import type { Daemons } from './daemons.ts';
import type { Policies } from './policy/policies.ts';
import type { Backlog } from './request/backlog.ts';
import type { Tickets } from './tickets.ts';

/** What the admission handlers work with. */
export interface WebhookContext extends HoldSettings {
  client: KubeClient;
  clock: ClusterClock;
  policies: Policies;
  backlog: Backlog;
  daemons: Daemons;
  tickets: Tickets;
  /** The one user who may act on another's behalf. */
  controllerUser: string;
}
