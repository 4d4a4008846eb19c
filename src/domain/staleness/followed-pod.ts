import type { ContainerStatus, PodSummary, PodView } from '../../kube/resources.ts';
import { readersOf, type Reader } from '../automation.ts';
import { hasTooManyMounts } from '../config.ts';

/** All that an automation takes from a Pod. Replicas share their `readers`. */
export interface FollowedPod extends PodSummary {
  /** Undefined if the Pod mounts too much to work them out. */
  readers: Reader[] | undefined;
  statuses: ContainerStatus[];
}

const latestByContainers = new WeakMap<object, { spec: PodView['spec']; readers: FollowedPod['readers'] }>();

export function followedPodOf(pod: PodView): FollowedPod {
  const { metadata, spec, status } = pod;
  const other = latestByContainers.get(spec.containers);
  const isSame = (['volumes', 'initContainers', 'restartPolicy'] as const).every(
    (part) => other?.spec[part] === spec[part],
  );
  const readers = other && isSame ? other.readers : hasTooManyMounts(spec) ? undefined : readersOf(pod);
  latestByContainers.set(spec.containers, { spec, readers });
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  return { metadata, spec, status, readers, statuses };
}
