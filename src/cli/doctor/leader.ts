import { setTimeout as sleep } from 'node:timers/promises';
import { COMPONENT } from '../../api/names.ts';
import { LEASES, type Lease } from '../../kube/election.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { Session } from '../cluster/session.ts';
import { about, type Finding } from './finding.ts';
import { ASK_AN_ADMIN, type Install } from './install.ts';

/** This is longer than the time between two renewals of the Lease. */
const RECHECK_MS = 4000;
const FRESH_MS = 5000;

export async function checkLeader({ client, nowMs, kubectl }: Session, { namespace }: Install): Promise<Finding[]> {
  const { ok, fail, skip } = about('controller');
  const read = (): Promise<Lease | undefined> => client.get(LEASES, { namespace, name: COMPONENT.controller });
  try {
    let lease = await read();
    let isAlive = isFresh(lease, nowMs());
    if (!isAlive && lease) {
      // The holder's clock may be wrong, so an old renewTime proves nothing. See whether the Lease changes.
      const { resourceVersion } = lease.metadata;
      await sleep(RECHECK_MS);
      lease = await read();
      isAlive = lease?.metadata.resourceVersion !== resourceVersion;
    }
    // The identity is the Pod's name, and an ID of the process.
    const holder = lease?.spec?.holderIdentity?.split('_')[0];
    if (holder && isAlive) return [ok(`${holder} is the leader`)];
    const cause = holder ? `the leader ${holder} has stopped renewing its Lease` : 'there is no leader';
    const remedy = `see ${kubectl.in(namespace)`describe deploy/${COMPONENT.controller}`}, and its logs`;
    return [fail(`${cause}, so no restart makes progress`, remedy)];
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return [skip(`you may not read Leases in namespace ${namespace}`, ASK_AN_ADMIN)];
  }
}

function isFresh(lease: Lease | undefined, nowMs: number): boolean {
  return Boolean(lease?.spec?.holderIdentity) && Math.abs(nowMs - Date.parse(lease?.spec?.renewTime ?? '')) < FRESH_MS;
}
