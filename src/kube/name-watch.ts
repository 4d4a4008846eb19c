import { setTimeout as sleep } from 'node:timers/promises';
import { pathOf, withQuery, type KubeClient } from './client.ts';
import { hasStatus } from './errors.ts';
import type { ObjectName } from './object.ts';
import type { Resource } from './resources.ts';
import { backOffMs } from './time.ts';
import { watch } from './watch.ts';

export interface NameWatchOptions {
  namespace?: string;
  signal: AbortSignal;
  /** From now on no change is missed. Any object may have changed before. */
  onStart: () => void;
  onChange: (metadata: ObjectName & { resourceVersion: string }) => void;
  /** Told of each failure. The watch always tries again. */
  onError: (error: unknown) => void;
}

const metadataAs = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1`;

/**
 * Tells which objects of a kind change. Unlike an informer it lists nothing and keeps nothing, and the API server sends
 * it no object's data, so its cost does not depend on how many objects there are.
 */
export async function watchNames(client: KubeClient, resource: Resource, options: NameWatchOptions): Promise<void> {
  const { namespace, signal } = options;
  let resourceVersion: string | undefined;
  let failures = 0;
  while (!signal.aborted) {
    const startMs = performance.now();
    try {
      let isNew = resourceVersion === undefined;
      resourceVersion ??= await readVersion(client, resource, namespace);
      await watch(client, resource, {
        namespace,
        resourceVersion,
        accept: metadataAs('PartialObjectMetadata'),
        signal,
        onOpen: () => {
          if (isNew) options.onStart();
          isNew = false;
        },
        onEvent: ({ type, object: { metadata } }) => {
          ({ resourceVersion } = metadata);
          if (type !== 'BOOKMARK') options.onChange(metadata);
        },
      });
    } catch (error) {
      if (signal.aborted) return;
      resourceVersion = undefined;
      if (!hasStatus(error, 410)) options.onError(error);
    }
    failures = performance.now() - startMs > 1000 ? 0 : failures + 1;
    await sleep(failures && backOffMs(failures, 500, 8000), undefined, { signal }).catch(() => {});
  }
}

async function readVersion(client: KubeClient, resource: Resource, namespace: string | undefined): Promise<string> {
  const path = withQuery(pathOf(resource, { namespace }), { limit: 1 });
  const call = { path, accept: metadataAs('PartialObjectMetadataList') };
  return (await client.transport.json<{ metadata: { resourceVersion: string } }>(call)).metadata.resourceVersion;
}
