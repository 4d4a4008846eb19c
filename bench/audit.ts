import { createReadStream, existsSync, statSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { CLUSTER_DIR, OPERATOR_NAMESPACE } from '../test/support/cluster.ts';

const LOG = `${CLUSTER_DIR}/log/audit.log`;
const OPERATOR = `system:serviceaccount:${OPERATOR_NAMESPACE}:`;

/** Returns a function that reads the calls that the operator has finished since now, from the API server's audit log. */
export function recordOperatorCalls() {
  if (!existsSync(LOG)) throw new Error('the cluster has no audit log; start it with CLUSTER_AUDIT=1');
  const start = statSync(LOG).size;
  return async () => {
    const calls = [];
    for await (const line of createInterface({ input: createReadStream(LOG, { start }) })) {
      const event = line.includes(OPERATOR) ? parseWhole(line) : undefined;
      if (event?.stage !== 'ResponseComplete' || !event.user.username?.startsWith(OPERATOR)) continue;
      const atMs = Date.parse(event.requestReceivedTimestamp);
      calls.push({ ...event.objectRef, verb: event.verb, code: event.responseStatus?.code, atMs });
    }
    return calls;
  };
}

/** The log is being written, so the first and the last line may be cut. */
function parseWhole(line) {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** As "3 get pods, 1 create events". */
export function summarise(calls) {
  const groups = Map.groupBy(calls, ({ verb, resource }) => `${verb} ${resource}`);
  return [...groups].map(([what, group]) => `${group.length} ${what}`).join(', ');
}
