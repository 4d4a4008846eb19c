// Nothing corrects a status when its controller has gone, so the plugin checks whether a controller runs.
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1ClusterRole, V1ClusterRoleBinding } from '@kubernetes/client-node';
import { COMPONENT, LEADER_SUFFIX } from '../../api/names.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import { LEASES, type Lease } from '../../kube/election.ts';
import { hasStatus } from '../../kube/errors.ts';
import { resource, type Stored } from '../../kube/resources.ts';
import { CliError } from '../exit.ts';
import type { View } from '../view/model.ts';
import { hasEnded, type Progress, type Row } from '../view/row.ts';
import { explain } from './failure.ts';
import type { Session } from './session.ts';

/** Why a status cannot be trusted. */
export interface Outage {
  /** False if the plugin could not find out whether a controller runs. */
  isCertain: boolean;
  text: string;
  remedy: string;
}

export interface ControllerState {
  /** The leader's Pod. */
  leader?: string;
  canReload?: boolean;
  restarts?: Outage;
  automations?: Outage;
}

export const REINSTALL = 'install the chart: helm upgrade --install crr-operator charts/crr-operator -n crr-system';
export const ASK_AN_ADMIN = 'have a cluster administrator run kubectl crr doctor';

const RBAC = 'rbac.authorization.k8s.io/v1';
const ROLES = resource<Stored<V1ClusterRole>>(RBAC, 'ClusterRole', 'clusterroles');
const BINDINGS = resource<Stored<V1ClusterRoleBinding>>(RBAC, 'ClusterRoleBinding', 'clusterrolebindings');

/** This is longer than the time between two renewals of the Lease. */
const RECHECK_MS = 4000;
const FRESH_MS = 5000;
const POLL_MS = 10_000;

/** Never rejects. The chart lets every user read the three objects that this needs. */
export async function readControllerState(session: Session): Promise<ControllerState> {
  const { client, kubectl } = session;
  const name = COMPONENT.controller;
  const outageOfAll = (text: string, remedy: string, isCertain = true): ControllerState => {
    const outage = { isCertain, text, remedy };
    return { restarts: outage, automations: outage };
  };
  try {
    // The role tells which kinds the installed release serves.
    const [namespace, role] = await Promise.all([readOperatorNamespace(session), client.get(ROLES, { name })]);
    if (!namespace) return outageOfAll('crr-operator is not installed', REINSTALL);
    const { identity, isAlive } = await readLeader(session, namespace);
    // The identity is the Pod's name, and an ID of the process.
    const holder = identity?.split('_')[0];
    if (!holder || !isAlive) {
      const text = holder ? `the leader ${holder} has stopped renewing its Lease` : 'no controller is the leader';
      return outageOfAll(text, `read the controller's logs, and see ${kubectl.in(namespace)`describe deploy/${name}`}`);
    }
    if (role?.rules?.some(({ resources }) => resources?.includes(AUTOMATIONS.plural)))
      return { leader: holder, canReload: identity?.endsWith(LEADER_SUFFIX) };
    const text = 'the installed release of crr-operator has no automations';
    return { leader: holder, automations: { isCertain: true, text, remedy: 'upgrade the chart' } };
  } catch (error) {
    const cause = hasStatus(error, 403)
      ? 'crr-operator is not installed, or is older than this plugin'
      : explain(error).message;
    return outageOfAll(`cannot tell whether a controller runs: ${cause}`, ASK_AN_ADMIN, false);
  }
}

/** An upgrade brings the CRDs first, so the API server would store a reload that the old controller then restarts for. */
export async function requireReloads(session: Session): Promise<void> {
  const { canReload, leader, restarts } = await readControllerState(session);
  if (restarts) throw new CliError(`no reload was asked for: ${restarts.text}`, `Next: ${restarts.remedy}`);
  if (canReload) return;
  throw new CliError(
    `the controller ${leader} is of a release that cannot reload, and would restart instead`,
    `Upgrade crr-operator, or let its upgrade finish. See ${session.kubectl`crr version`}`,
  );
}

export async function readOperatorNamespace({ client }: Session): Promise<string | undefined> {
  return (await client.get(BINDINGS, { name: COMPONENT.controller }))?.subjects?.[0]?.namespace;
}

async function readLeader(
  { client, nowMs }: Session,
  namespace: string,
): Promise<{ identity?: string; isAlive: boolean }> {
  const read = (): Promise<Lease | undefined> => client.get(LEASES, { namespace, name: COMPONENT.controller });
  const holderOf = (lease?: Lease): string | undefined => lease?.spec?.holderIdentity;
  const first = await read();
  const isFresh = Math.abs(nowMs() - Date.parse(first?.spec?.renewTime ?? '')) < FRESH_MS;
  if (!first || (holderOf(first) && isFresh)) return { identity: holderOf(first), isAlive: isFresh };
  // The holder's clock may be wrong, so an old renewTime proves nothing. See whether the Lease changes.
  await sleep(RECHECK_MS);
  const second = await read();
  return { identity: holderOf(second), isAlive: second?.metadata.resourceVersion !== first.metadata.resourceVersion };
}

/** Reads the state again and again, until `signal` aborts. It keeps no process alive between its reads. */
export async function pollControllerState(
  session: Session,
  signal: AbortSignal,
  onState: (state: ControllerState) => void,
): Promise<void> {
  while (await sleep(POLL_MS, true, { signal, ref: false }).catch(() => false)) {
    const state = await readControllerState(session);
    if (!signal.aborted) onState(state);
  }
}

/** The outage that makes the object's status doubtful. A verdict stands, whatever becomes of the controller. */
export function outageOf({ kind, outcome }: View, { restarts, automations }: ControllerState): Outage | undefined {
  if (outcome !== 'running') return undefined;
  return kind === 'Automation' ? automations : restarts;
}

/** During an outage, the row says so in place of what the controller last wrote. */
export function trustedRow(row: Row, outage: Outage | undefined): Row {
  if (!outage) return row;
  const { name } = row;
  return outage.isCertain
    ? { name, tone: 'bad', state: 'not served', detail: outage.text }
    : { name, tone: 'waiting', state: 'unknown', detail: outage.text };
}

/** During an outage, only the rows that have a verdict are kept. */
export function trustedProgress(progress: Progress, outage: Outage | undefined): Progress {
  if (!outage || hasEnded(progress.whole)) return progress;
  return { whole: trustedRow(progress.whole, outage), parts: progress.parts.filter(hasEnded) };
}

export function describeOutage({ text, remedy }: Outage): string {
  return `${text}; ${remedy}`;
}
