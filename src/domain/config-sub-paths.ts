// If a subPath's key is missing when a container starts, the kubelet makes an empty folder that hides the key for good.
import type { Cause } from '../api/condition.ts';
import { CONFIG_REASON } from '../api/reasons.ts';
import type { ConfigOrder } from '../api/request.ts';
import type { ConfigObject } from '../kube/config-objects.ts';
import { quote } from '../kube/text.ts';
import { isWithin, mountedKeys, otherPathsOf, projectionsOf, type Projection, type Volume } from './config.ts';

/** One mount with a subPath. */
export type SubPath = NonNullable<ConfigOrder['volumes'][number]['subPaths']>[number];

/** Whether the kubelet would write nothing at this path of the volume. `read` is undefined for a source that is gone. */
export function isAbsent(
  volume: Volume,
  mounted: readonly string[],
  read: (source: Projection) => ConfigObject | undefined,
): boolean {
  const hasFile = projectionsOf(volume).some((projection) => {
    const source = read(projection);
    return mountedKeys(projection.items, mounted)?.some((key) => source?.data.has(key) || source?.binaryData.has(key));
  });
  return !hasFile && !otherPathsOf(volume).some((path) => isWithin(path, mounted));
}

/** Only the node can make it certain: the sources do not show whether a container has always run without the key. */
export function subPathGone(volume: string, { container, path }: SubPath, isCertain: boolean): Cause {
  const effect = 'a restart would put an empty folder there for good';
  // What an expression stands for may come from a Secret, so the node does not tell it.
  const lack =
    path === undefined
      ? `volume ${volume} ${isCertain ? 'has lost' : 'may lack'} the key that container ${container} mounts by subPathExpr`
      : `volume ${volume} has no ${quote(path)}, which container ${container} mounts by subPath`;
  const doubt =
    path === undefined
      ? `if so, which only its node can tell, ${effect}`
      : `unless it has always run without, which only its node can tell, ${effect}; restore that key, or set spec.strategy.forceRecreate`;
  return {
    reason: CONFIG_REASON.volumeSourceMissing,
    message: isCertain
      ? `${lack}, so ${effect}; restore that key, and keep the Pod: a new one from the same template would get that folder too`
      : `${lack}; ${doubt}`,
  };
}
