// Says which containers of a Pod are behind. An automation's word counts for each source that it has compared. For any
// other source, the time at which the container read it is compared with the time of its last write.
import type { Automation, StaleReason } from '../../api/automation.ts';
import { followedReadersOf, readersOf, usesOf, type FollowedUse, type Reader } from '../../domain/automation.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { containerStatusOf } from '../../domain/pod.ts';
import type { Checks } from '../../domain/staleness/checks.ts';
import type { Owner } from '../../kube/owners.ts';
import type { Pod } from '../../kube/resources.ts';
import type { SourceMetadata, Sources } from '../fleet/survey.ts';
import { formatWorkload } from '../input/reference.ts';
import type { Follower } from './followed.ts';

export interface StaleContainer {
  namespace: string;
  /** `deploy/web`, or the Pod if it has no owner. */
  workload: string;
  pod: string;
  container: string;
  sources: string[];
  reason: StaleReason | 'SourceMissing';
  /** The automation that says so. Without one, only times were compared. */
  automation?: string;
}

export interface Knowledge {
  owner: Owner | undefined;
  /** Those that take the Pod, each with what it knows. */
  automations: (readonly [Automation, Follower | undefined])[];
  sources: Sources;
  checks: Checks;
}

/** A source that reaches a container: directly, or through what an init container has written. */
interface Dependency {
  container: string;
  reader: string;
  use: FollowedUse;
}

const idOf = ({ container, reader, use }: Dependency): string => `${container} ${reader} ${sourceKeyOf(use)}`;

/** `unknown` are the sources of which nothing can be said, each with the reason. */
export function judgePod(pod: Pod, knowledge: Knowledge): { stale: StaleContainer[]; unknown: [string, string][] } {
  const { owner, automations, sources, checks } = knowledge;
  const { namespace = '', name, creationTimestamp } = pod.metadata;
  const place = { namespace, workload: owner ? formatWorkload(owner) : `pod/${name}`, pod: name };
  const readers = readersOf(pod);
  const stale: StaleContainer[] = [];
  const open = dependenciesOf(readers);
  const [compared, ignored] = [new Set<string>(), new Set<string>()];
  for (const [{ metadata, spec }, follower] of automations) {
    const followed = dependenciesOf(
      followedReadersOf(spec, readers).filter((one) => one.obstacle !== 'MayNotComeBack'),
    );
    // These include the sources under `also`.
    open.push(...followed);
    for (const one of followed) if (follower?.compared.has(sourceKeyOf(one.use))) compared.add(idOf(one));
    for (const source of spec.onConfigChange?.ignore ?? []) ignored.add(sourceKeyOf(source));
    stale.push(
      ...(follower?.staleIn(pod, checks) ?? []).map((one) => ({ ...place, ...one, automation: metadata.name })),
    );
  }

  const unknown: [string, string][] = [];
  const behind = open.flatMap(
    (dependency): { container: string; source: string; reason: StaleContainer['reason'] }[] => {
      const { container, reader, use } = dependency;
      const { state, restartCount } = containerStatusOf(pod, reader) ?? {};
      const startedAt = reader === container ? state?.running?.startedAt : state?.terminated?.startedAt;
      const isLive = reader === container && use.isInFolder;
      const source = sourceKeyOf(use);
      const isTold = stale.some((one) => one.container === container && one.sources.includes(source));
      // One that has not started will read what is there then. To ignore a folder is to say that the program rereads it.
      if (!startedAt || isTold || compared.has(idOf(dependency)) || (isLive && ignored.has(source))) return [];
      const metadata = sources.get({ namespace, ...use });
      if (metadata === 'Missing') return use.optional ? [] : [{ container, source, reason: 'SourceMissing' }];
      if (metadata === 'Forbidden') {
        unknown.push([source, 'you may not read it']);
        return [];
      }

      const reload = checks.reloads.get(container);
      const reloadMs = isLive && reload?.isDone ? Date.parse(reload.time) : 0;
      const check = checks.checks.get(reader);
      // The request that started this instance saw that its files were still the old ones.
      const startMs =
        use.volume && check?.isOutdated && restartCount === check.restartCount + 1 ? 0 : Date.parse(startedAt);
      // A node's clock may be behind, but no container is older than its Pod.
      const readMs = Math.max(startMs, Date.parse(creationTimestamp), reloadMs);
      const [createdMs, writeMs] = [Date.parse(metadata.creationTimestamp), lastWriteMs(metadata, use.keys)];
      // Times count whole seconds. In a tie, only a source that the container had to wait for is sure to have come first.
      if (writeMs > readMs || (writeMs === readMs && (use.optional || writeMs > createdMs)))
        return [{ container, source, reason: use.obstacle ? 'NeedsNewPod' : 'OlderThanSource' }];
      if (!metadata.managedFields) unknown.push([source, 'it has no managedFields, which date its writes']);
      return [];
    },
  );
  for (const same of Map.groupBy(behind, ({ container, reason }) => `${container} ${reason}`).values()) {
    const [{ container, reason }] = same as [(typeof same)[number]];
    stale.push({ ...place, container, sources: [...new Set(same.map(({ source }) => source))].sort(), reason });
  }
  return { stale, unknown };
}

function dependenciesOf(readers: readonly Reader[]): Dependency[] {
  const initial = readers.filter(({ obstacle }) => obstacle === 'InitContainer');
  return readers
    .filter(({ obstacle }) => obstacle !== 'InitContainer')
    .flatMap((own) =>
      usesOf([
        own,
        ...initial.filter(({ sharedVolumes }) => sharedVolumes.some((volume) => own.sharedVolumes.includes(volume))),
      ]).map((use) => ({ container: own.container, reader: use.container, use })),
    );
}

/**
 * The latest time at which one of these keys, or any key, can have changed. The API server dates each manager's last
 * write. Whoever changes a value takes it from its other managers, so the earliest of a key's managers bounds its change.
 * An applied `stringData` is apart from that: it changes a value without taking it from the managers of `data`.
 */
function lastWriteMs({ creationTimestamp, managedFields = [] }: SourceMetadata, keys?: readonly string[]): number {
  const byField = new Map<string, number>();
  const note = (sections: string[], choose: (a: number, b: number) => number): void => {
    for (const { fieldsV1 = {}, time = creationTimestamp } of managedFields) {
      const ms = Date.parse(time);
      for (const field of sections.flatMap((name) => Object.keys((fieldsV1 as Record<string, object>)[name] ?? {})))
        byField.set(field, choose(ms, byField.get(field) ?? ms));
    }
  };
  note(['f:data', 'f:binaryData'], Math.min);
  note(['f:stringData'], Math.max);
  // A key that is absent may have been removed by any of those writes.
  const own = keys?.every((key) => byField.has(`f:${key}`))
    ? keys.map((key) => byField.get(`f:${key}`) ?? 0)
    : byField.values();
  return [...own].reduce((a, b) => Math.max(a, b), Date.parse(creationTimestamp));
}
