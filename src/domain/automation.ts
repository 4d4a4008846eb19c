import type { AutomationSpec } from '../api/automation.ts';
import type { ConfigChange, RunCause } from '../api/rollout.ts';
import { CLOCK_ERROR_MS } from '../kube/clock.ts';
import { oncePer } from '../kube/look-up.ts';
import { named } from '../kube/object.ts';
import type { Container, Pod, PodSummary } from '../kube/resources.ts';
import { configUsesOf, sourceKeyOf, type ConfigUse, type SourceName } from './config.ts';
import { alwaysComesBack, containerStatusOf, restartableContainers } from './pod.ts';

/** These stand for all of a source's keys together. No real key can contain a star. */
export const ALL_DATA = 'data.*';
export const ALL_BINARY_DATA = 'binaryData.*';

/** What one container reads. It never changes during the life of its Pod. */
export interface Reader {
  container: string;
  /** Set if a restart in place cannot serve a change. */
  obstacle?: 'InitContainer' | 'MayNotComeBack';
  uses: ConfigUse[];
}

export type FollowedUse = ConfigUse & Omit<Reader, 'uses'>;

export function readersOf(pod: Pod): Reader[] {
  return [...pod.spec.containers, ...(pod.spec.initContainers ?? [])].map((container) => readerOf(pod, container));
}

function readerOf(pod: Pod, container: Container): Reader {
  const isInit = !named(restartableContainers(pod), container.name);
  const obstacle = isInit ? 'InitContainer' : alwaysComesBack(pod, container) ? undefined : 'MayNotComeBack';
  return { container: container.name, obstacle, uses: configUsesOf(pod, container) };
}

/** The keys whose change matters to a use. */
export function trackedKeysOf({ kind, via, keys }: Pick<ConfigUse, 'kind' | 'via' | 'keys'>): string[] {
  return keys ?? (kind === 'ConfigMap' && via === 'volume' ? [ALL_DATA, ALL_BINARY_DATA] : [ALL_DATA]);
}

/** The uses in one Pod that an automation follows, or would if it could. Its `also` sources are not among them. */
export function followedUsesOf(spec: AutomationSpec, pod: Pod): FollowedUse[] {
  return followedUsesAmong(spec, readersOf(pod));
}

export function followedUsesAmong({ rollout, onConfigChange }: AutomationSpec, readers: Reader[]): FollowedUse[] {
  if (!onConfigChange) return [];
  const ignored = new Set(onConfigChange.ignore?.map(sourceKeyOf));
  return readers.flatMap(({ container, obstacle, uses }) => {
    if (obstacle !== 'InitContainer' && rollout.containers && !named(rollout.containers, container)) return [];
    return uses.filter((use) => !ignored.has(sourceKeyOf(use))).map((use) => ({ ...use, container, obstacle }));
  });
}

/** Whether an automation's run has a reason to restart this container, and may do so. */
export function isCalledFor(cause: RunCause, pod: Pod, container: Container): boolean {
  return !isMadeAfter(cause, pod) && isAffectedBy(cause, readerOf(pod, container));
}

/** The same, for a container of a Pod that is older than the cause. */
export function isAffectedBy({ scheduleTime, changes = [] }: RunCause, { obstacle, uses }: Reader): boolean {
  if (obstacle) return false;
  if (scheduleTime || changes.some(({ everyContainer }) => everyContainer)) return true;
  return uses.some((use) => {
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
export function isMadeAfter({ scheduleTime, changeTime, laterPods = [] }: RunCause, { metadata }: PodSummary): boolean {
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
