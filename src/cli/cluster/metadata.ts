import { pathOf, withQuery, type KubeClient, type Page, type Query } from '../../kube/client.ts';
import { ignoring } from '../../kube/errors.ts';
import type { KubeObject, Metadata } from '../../kube/object.ts';
import type { Resource } from '../../kube/resources.ts';

export const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json';
const PAGE_SIZE = 500;

/** It never fetches the content, which may be a Secret's. */
export async function getMetadata(
  client: KubeClient,
  resource: Resource,
  key: { namespace: string; name: string },
): Promise<Metadata | undefined> {
  const accept = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';
  const found = await client.transport.json<KubeObject>({ path: pathOf(resource, key), accept }).catch(ignoring(404));
  return found?.metadata;
}

/** Lists objects without their specs and statuses. With a limit it makes one call, and leaves out the rest. */
export async function listMetadata(
  client: KubeClient,
  resource: Resource,
  { namespace, limit, ...selectors }: Query & { limit?: number } = {},
): Promise<Metadata[]> {
  const all: Metadata[] = [];
  let token: string | undefined;
  do {
    const query = { ...selectors, limit: limit ?? PAGE_SIZE, continue: token };
    const path = withQuery(pathOf(resource, { namespace }), query);
    const page = await client.transport.json<Partial<Page<KubeObject>>>({ path, accept: METADATA_ONLY });
    for (const { metadata } of page.items ?? []) all.push({ ...metadata, managedFields: undefined });
    token = page.metadata?.continue;
  } while (token && !limit);
  return all;
}
