import { setTimeout as sleep } from 'node:timers/promises';
import { isConflict } from '../../kube/errors.ts';
import { createStrictly } from '../cluster/admission.ts';
import { explain, mayHaveBeenStored } from '../cluster/failure.ts';
import type { Session } from '../cluster/session.ts';
import { CliError } from '../exit.ts';
import type { Invocation } from '../invocation.ts';
import { referenceTo, resourceOf, type Restart } from '../restart-object.ts';
import type { NewRestart } from './manifest.ts';

const MAX_READS = 3;
const READ_INTERVAL_MS = 1000;

/**
 * Creates the object, once. If the answer is lost it looks for the object instead of sending it again:
 * with a short TTL the first could be gone by then, and the containers would be restarted twice.
 */
export async function submit(
  manifest: NewRestart,
  { client, kubectl }: Session,
  io: Pick<Invocation, 'setUnderWay' | 'warn' | 'signal'>,
): Promise<Restart> {
  const resource = resourceOf(manifest);
  io.setUnderWay(true);
  try {
    return await createStrictly(client, manifest, { onWarning: (text) => io.warn(text) });
  } catch (error) {
    if (!mayHaveBeenStored(error)) {
      io.setUnderWay(false);
      throw isConflict(error) ? new CliError(explain(error).message, 'Try again.') : error;
    }
    for (let read = 0; read < MAX_READS && !io.signal.aborted; read++) {
      if (read > 0) await sleep(READ_INTERVAL_MS);
      const stored = await client.get(resource, manifest.metadata).catch(() => undefined);
      if (stored) return stored;
    }
    const reference = referenceTo(manifest);
    throw new CliError(
      `cannot tell whether ${reference} was created: ${explain(error).message}`,
      `Before you try again, run ${kubectl`crr status ${reference}`}`,
    );
  }
}
