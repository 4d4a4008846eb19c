import type { AutomationSpec, StaleReason } from '../api/automation.ts';
import type { RunCause } from '../api/rollout.ts';
import { named } from '../kube/object.ts';
import { apiGroupOf, type Owner } from '../kube/owners.ts';
import type { Pod } from '../kube/resources.ts';
import { configUsesOf, initVolumesOf, sourceKeyOf, type ConfigUse } from './config.ts';
import { allContainersOf, alwaysComesBack, containerOf } from './pod.ts';

/** These stand for all of a source's keys together. No real key can contain a star. */
export const ALL_DATA = 'data.*';
export const ALL_BINARY_DATA = 'binaryData.*';

/** What one container reads. It never changes during the life of its Pod. */
export interface Reader {
  container: string;
  /** Set if a restart in place cannot serve a change. */
  obstacle?: 'InitContainer' | 'MayNotComeBack';
  uses: ConfigUse[];
  /** The volumes through which an init container may pass on what it has read: it writes them, and the others mount them. */
  sharedVolumes: string[];
}

export type FollowedUse = ConfigUse & Omit<Reader, 'uses'>;

export function readersOf(pod: Pod): Reader[] {
  return allContainersOf(pod).map((container) => {
    const isInit = !containerOf(pod, container.name);
    const shared = container.volumeMounts?.filter(
      ({ name, readOnly }) => initVolumesOf(pod).has(name) && !(isInit && readOnly),
    );
    return {
      container: container.name,
      obstacle: isInit ? 'InitContainer' : alwaysComesBack(pod, container) ? undefined : 'MayNotComeBack',
      uses: configUsesOf(pod, container),
      sharedVolumes: [...new Set(shared?.map(({ name }) => name))],
    };
  });
}

/** The keys whose change matters to a use. */
export function trackedKeysOf({ kind, via, keys }: Pick<ConfigUse, 'kind' | 'via' | 'keys'>): string[] {
  return keys ?? (kind === 'ConfigMap' && via === 'volume' ? [ALL_DATA, ALL_BINARY_DATA] : [ALL_DATA]);
}

/** What an automation follows of these containers, or would if it could. */
export function followedReadersOf({ rollout, onConfigChange }: AutomationSpec, readers: readonly Reader[]): Reader[] {
  if (!onConfigChange) return [];
  const ignored = new Set(onConfigChange.ignore?.map(sourceKeyOf));
  const also = (onConfigChange.also ?? []).map((source): ConfigUse => ({
    ...source,
    via: 'volume',
    optional: false,
    requiredKeys: [],
  }));
  const chosen = readers.filter(
    ({ container, obstacle }) =>
      obstacle === 'InitContainer' || !rollout.containers || named(rollout.containers, container),
  );
  const mounted = new Set(chosen.flatMap(({ obstacle, sharedVolumes }) => (obstacle ? [] : sharedVolumes)));
  return chosen.map((reader) => ({
    ...reader,
    uses: [...reader.uses.filter((use) => !ignored.has(sourceKeyOf(use))), ...(reader.obstacle ? [] : also)],
    sharedVolumes: reader.sharedVolumes.filter((volume) => mounted.has(volume)),
  }));
}

/** Whether a change to what this container reads can make a container stale. */
export function canBeJudged({ obstacle, sharedVolumes }: Omit<Reader, 'uses'>): boolean {
  return !obstacle || (obstacle === 'InitContainer' && sharedVolumes.length > 0);
}

export function usesOf(readers: readonly Reader[]): FollowedUse[] {
  return readers.flatMap(({ uses, ...reader }) => uses.map((use) => ({ ...use, ...reader })));
}

/** The uses in one Pod that an automation follows, or would if it could. Its `also` sources are not among them. */
export function followedUsesOf({ onConfigChange, ...spec }: AutomationSpec, pod: Pod): FollowedUse[] {
  return usesOf(
    followedReadersOf({ ...spec, onConfigChange: onConfigChange && { ...onConfigChange, also: [] } }, readersOf(pod)),
  );
}

/** Whether no restart can serve a container that is stale for this reason. */
export const needsNewPod = (reason: StaleReason): boolean => reason === 'NeedsNewPod' || reason === 'ImmutableReplaced';

/** Release 0.2.0 stored no type. */
export function causeTypeOf({
  type,
  scheduleTime,
}: Pick<RunCause, 'type' | 'scheduleTime'>): NonNullable<RunCause['type']> {
  return type ?? (scheduleTime ? 'Schedule' : 'ConfigChange');
}

/** Such as "Deployment.apps web". It is empty for the Pods without an owner. */
export function workloadKeyOf(owner: Owner | undefined): string {
  return owner ? `${owner.kind}.${apiGroupOf(owner)} ${owner.name}` : '';
}
