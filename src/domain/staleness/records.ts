// What is known of each container's configuration stands in two annotations of its Pod, so it outlives an automation, a
// leader and a failed run. Anyone who may edit the Pod can write them, which affects only that Pod's own restarts.
import type { PodView } from '../../kube/resources.ts';
import { fieldsOf, isTime, type Checks } from './checks.ts';

/** What one instance of a container has read. */
export interface InstanceRecord {
  /** Empty before the first instance, when the record holds only the Pod's `creationVersion`. */
  id: string;
  creationVersion?: string;
  /** It read its sources as they were at this time or later, and so does every later instance. */
  time: string;
  /** The time of the latest reload that `sources` accounts for. */
  reloadTime?: string;
  /** By the ID of a source: a digest of what it read there. See digests.ts for the marks of doubt. */
  sources: Record<string, string>;
}

/** All that the judge knows of a Pod beyond its spec and status. The maps are by container. */
export interface PodKnowledge extends Checks {
  instances: ReadonlyMap<string, InstanceRecord>;
  /** The resource version with which the Pod was created, if this leader saw that. */
  creationVersion?: string;
  /** The other Pods of its namespace for which its kubelet keeps sources. Terminating ones count. */
  neighbours: () => { pod: PodView; instances: PodKnowledge['instances'] }[];
}

export function parseInstances(json: string | undefined): Map<string, InstanceRecord> {
  const instances = new Map<string, InstanceRecord>();
  for (const [name, value] of Object.entries(fieldsOf(json))) {
    const {
      id,
      time,
      reloadTime,
      sources,
      creationVersion: version,
    } = Object(value) as Partial<Record<string, unknown>>;
    if (typeof id !== 'string' || !isTime(time)) continue;
    const digests = Object.entries(Object(sources) as object).filter(([, digest]) => typeof digest === 'string');
    const creationVersion = typeof version === 'string' ? version : undefined;
    instances.set(name, {
      id,
      time,
      reloadTime: isTime(reloadTime) ? reloadTime : undefined,
      sources: Object.fromEntries(digests),
      creationVersion,
    });
  }
  return instances;
}
