import type { AutomationSpec } from '../api/automation.ts';
import type { ConfigChange, RunCause } from '../api/rollout.ts';
import { oncePer } from '../kube/look-up.ts';
import { named } from '../kube/object.ts';
import type { Container, Pod } from '../kube/resources.ts';
import { configUsesOf, sourceKeyOf, type ConfigUse, type SourceName } from './config.ts';
import { alwaysComesBack, containerStatusOf, restartableContainers } from './pod.ts';

/** These stand for all of a source's keys together. No real key can contain a star. */
export const ALL_DATA = 'data.*';
export const ALL_BINARY_DATA = 'binaryData.*';

/** Our estimate of the API server's clock can be this far behind. */
export const CLOCK_ERROR_MS = 1000;

/** What one container of a Pod reads, and what an automation can do about a change to it. */
export interface FollowedUse extends ConfigUse {
  container: string;
  /** Set if a restart in place cannot serve a change. */
  obstacle?: 'InitContainer' | 'MayNotComeBack';
}

/** The keys whose change matters to a use. */
export function trackedKeysOf({ kind, via, keys }: Pick<ConfigUse, 'kind' | 'via' | 'keys'>): string[] {
  return keys ?? (kind === 'ConfigMap' && via === 'volume' ? [ALL_DATA, ALL_BINARY_DATA] : [ALL_DATA]);
}

/** The uses in one Pod that an automation follows, or would if it could. Its `also` sources are not among them. */
export function followedUsesOf({ rollout, onConfigChange }: AutomationSpec, pod: Pod): FollowedUse[] {
  if (!onConfigChange) return [];
  const ignored = new Set(onConfigChange.ignore?.map(sourceKeyOf));
  const restartable = restartableContainers(pod);
  return [...pod.spec.containers, ...(pod.spec.initContainers ?? [])].flatMap((container) => {
    const isInit = !named(restartable, container.name);
    if (!isInit && rollout.containers && !named(rollout.containers, container.name)) return [];
    const obstacle = isInit ? 'InitContainer' : alwaysComesBack(pod, container) ? undefined : 'MayNotComeBack';
    return configUsesOf(pod, container)
      .filter((use) => !ignored.has(sourceKeyOf(use)))
      .map((use): FollowedUse => ({ ...use, container: container.name, obstacle }));
  });
}

/** Whether an automation's run has a reason to restart this container, and may do so. */
export function isCalledFor(cause: RunCause, pod: Pod, container: Container): boolean {
  if (!alwaysComesBack(pod, container)) return false;
  const { scheduleTime, changes } = cause;
  if (scheduleTime) return true;
  if (!changes || isMadeAfter(cause, pod)) return false;
  if (changes.some(({ everyContainer }) => everyContainer)) return true;
  return configUsesOf(pod, container).some((use) => {
    const changed = changedKeysOf(changes).get(sourceKeyOf(use));
    return changed && trackedKeysOf(use).some((key) => changed.has(key));
  });
}

/** By source. A stored cause may list one source several times. */
const changedKeysOf = oncePer((changes: readonly ConfigChange[]) => {
  const bySource = Map.groupBy(changes, sourceKeyOf).entries();
  return new Map(bySource.map(([source, all]) => [source, new Set(all.flatMap(({ keys }) => keys))]));
});

/** Whether a Pod was surely made after the change, and so has started on it. A scheduled run leaves out no Pod. */
export function isMadeAfter({ scheduleTime, changeTime, laterPods = [] }: RunCause, { metadata }: Pod): boolean {
  if (scheduleTime) return false;
  return (
    Date.parse(metadata.creationTimestamp) > Date.parse(changeTime ?? '') + CLOCK_ERROR_MS ||
    laterPods.includes(metadata.uid)
  );
}

export function isSameSource(a: SourceName, b: SourceName): boolean {
  return a.kind === b.kind && a.name === b.name;
}

/** When the longest-running of these containers started. The earlier, the older the configuration that it has read. */
export function oldestStartMs(pod: Pod, containers: readonly { name: string }[]): number {
  const starts = containers.map(({ name }) => containerStatusOf(pod, name)?.state?.running?.startedAt);
  return Math.min(Number.MAX_SAFE_INTEGER, ...starts.map((time) => (time ? Date.parse(time) : 0)));
}
