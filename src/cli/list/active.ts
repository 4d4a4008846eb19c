import { LABEL } from '../../api/names.ts';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import type { KubeClient, Query } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { Resource } from '../../kube/resources.ts';
import type { OwnObject, View } from '../view/model.ts';
import { isRunning, viewOf } from '../view/view.ts';

export interface Listing {
  /** Restarts that have no verdict yet, and every automation. */
  views: View[];
  /** The kinds that were read. Each query also matches the restarts that have ended. */
  sources: { resource: Resource<OwnObject>; query: Query }[];
  /** The kinds that the caller may not list. */
  forbidden: Resource[];
}

/** A rollout stands for its requests, unless the caller may not list rollouts. No namespace means all of them. */
export async function listActive(client: KubeClient, namespace: string | undefined): Promise<Listing> {
  const listing: Listing = { views: [], sources: [], forbidden: [] };
  const refusals: unknown[] = [];
  async function read(resource: Resource<OwnObject>, labelSelector?: string, narrowing?: string): Promise<void> {
    const query = { namespace, labelSelector: [labelSelector, narrowing].filter(Boolean).join(',') };
    try {
      for await (const { items } of client.pages(resource, query)) {
        listing.views.push(...items.map((item) => viewOf(item)).filter(isRunning));
      }
      listing.sources.push({ resource, query: { namespace, labelSelector } });
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      listing.forbidden.push(resource);
      refusals.push(error);
    }
  }

  await Promise.all([read(ROLLOUTS), read(AUTOMATIONS)]);
  await read(REQUESTS, listing.forbidden.includes(ROLLOUTS) ? undefined : `!${LABEL.rolloutUid}`, LABEL.active);
  if (listing.sources.length === 0) throw refusals.at(-1);
  return listing;
}
