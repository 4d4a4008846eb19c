import { pathOf, type KubeClient, type Query } from '../../kube/client.ts';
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

/** Lists objects without their specs and statuses. It stops reading once it has `limit` of them. */
export async function listMetadata(
  client: KubeClient,
  resource: Resource,
  { limit = Infinity, ...query }: Query & { limit?: number } = {},
): Promise<Metadata[]> {
  const all: Metadata[] = [];
  const options = { ...query, accept: METADATA_ONLY, pageSize: Math.min(limit, PAGE_SIZE) };
  for await (const { items } of client.pages(resource, options)) {
    all.push(...items.map(({ metadata }) => ({ ...metadata, managedFields: undefined })));
    if (all.length >= limit) break;
  }
  return all;
}
