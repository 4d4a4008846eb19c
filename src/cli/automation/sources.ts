// A status reflects a change to a source only once the controller has read it, and nothing in the status says so.
import type { Automation, SourceStatus } from '../../api/automation.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { SOURCES } from '../../kube/config-objects.ts';
import { hasStatus } from '../../kube/errors.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { getMetadata } from '../cluster/metadata.ts';
import type { Session } from '../cluster/session.ts';

/** Each list has names such as "ConfigMap web". */
export interface SourceCheck {
  /** The status is older than what they held when the command began. */
  unseen: string[];
  /** The caller may not read them, so nobody can tell. */
  forbidden: string[];
}

export type SourceChecker = (automation: Automation) => Promise<SourceCheck>;

/** Each call compares the status with the versions that the first call found. */
export function sourceChecker({ client, namespace }: Session): SourceChecker {
  const firstVersions = new Map<string, string | undefined>();
  const settled = new Map<string, 'seen' | 'forbidden'>();

  async function check(source: SourceStatus): Promise<void> {
    const { kind, name, resourceVersion } = source;
    const key = sourceKeyOf(source);
    if (settled.has(key)) return;
    try {
      const version = (await getMetadata(client, SOURCES[kind], { namespace, name }))?.resourceVersion;
      if (!firstVersions.has(key)) firstVersions.set(key, version);
      // A source that is deleted has no version, and one that keeps changing may never be caught at the same one.
      if (resourceVersion === version || Number(resourceVersion) >= Number(firstVersions.get(key)))
        settled.set(key, 'seen');
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      settled.set(key, 'forbidden');
    }
  }

  return async (automation) => {
    const sources = sourcesReadBy(automation);
    await inParallel(sources, check);
    const keys = sources.map(sourceKeyOf);
    return {
      unseen: keys.filter((key) => !settled.has(key)),
      forbidden: keys.filter((key) => settled.get(key) === 'forbidden'),
    };
  };
}

/** Without Pods the controller reads no source, and the versions in the status stand still. */
function sourcesReadBy(automation: Automation): SourceStatus[] {
  const { sources = [], hasNoPods } = automation.status ?? {};
  if (hasNoPods) return [];
  return sources.filter(({ state, digests }) => state === 'Missing' || (state !== 'Forbidden' && digests));
}
