import { createWriteStream } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { containerStatusOf } from '../../domain/pod.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoring } from '../../kube/errors.ts';
import type { Pod } from '../../kube/resources.ts';
import { explain } from '../cluster/failure.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { isGoneNotice, logPath } from '../cluster/logs.ts';
import { CliError } from '../exit.ts';
import type { Draft, Step } from './draft.ts';
import type { RestartFlags } from './selection.ts';

interface Log {
  pod: Pod;
  container: string;
  previous: boolean;
}

const LOG_TIMEOUT_MS = 120_000;
const MAX_NOTICE_BYTES = 1024;

/** The default leaves each log on its node, so it saves none unless the user has named a directory. */
export function savesLogs({ skipBackOff, logDir, discardLogs }: RestartFlags): boolean {
  return (skipBackOff ?? logDir !== undefined) && !discardLogs;
}

/** The logs that skipBackOff may remove: those of the stopped instance and of the one before it. */
export function logsAtRisk(steps: readonly Step[]): Log[] {
  return steps.flatMap(({ pod, spec }) =>
    (spec?.containers ?? []).flatMap(({ name: container }) => {
      const { state, lastState } = containerStatusOf(pod, container) ?? {};
      const current = state?.running || state?.terminated ? [{ pod, container, previous: false }] : [];
      return lastState?.terminated ? [...current, { pod, container, previous: true }] : current;
    }),
  );
}

/** Saves into a new directory that only the user can read, since logs may hold secrets. */
export async function saveLogs(
  client: KubeClient,
  { manifest, steps }: Draft,
  parent: string = tmpdir(),
): Promise<{ directory: string; saved: number }> {
  let directory: string | undefined;
  try {
    await mkdir(parent, { recursive: true });
    const created = (directory = await mkdtemp(resolve(parent, `crr-logs-${manifest.metadata.name}-`)));
    const results = await inParallel(logsAtRisk(steps), (log) => saveLog(client, log, created));
    return { directory, saved: results.filter(Boolean).length };
  } catch (error) {
    if (directory) await rm(directory, { recursive: true, force: true }).catch(() => {});
    throw new CliError(
      `cannot save the logs that --skip-back-off would remove: ${explain(error).message}`,
      'Nothing was restarted. To go on without them, add --discard-logs.',
    );
  }
}

async function saveLog(client: KubeClient, { pod, container, previous }: Log, directory: string): Promise<boolean> {
  const signal = AbortSignal.timeout(LOG_TIMEOUT_MS);
  // In a back-off the kubelet answers both queries with the last instance. If another has crashed since we read the
  // Pod, only the plain query finds that one.
  const isWaiting = containerStatusOf(pod, container)?.state?.waiting !== undefined;
  const path = logPath(pod, { container, previous: previous && !isWaiting, timestamps: true });
  // An instance or a Pod that is gone has no log to lose.
  const response = await client.transport.stream({ path }, signal).catch(ignoring(400, 404));
  if (!response) return false;
  const name = encodeURIComponent(`${pod.metadata.name}_${container}${previous ? '_previous' : ''}.log`);
  const file = createWriteStream(join(directory, name), { mode: 0o600 });
  await pipeline(response, file);
  if (file.bytesWritten < MAX_NOTICE_BYTES && isGoneNotice(await readFile(file.path, 'utf8'))) {
    await rm(file.path);
    return false;
  }
  return true;
}
