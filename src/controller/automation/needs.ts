import type { AutomationSpec, SourceStatus } from '../../api/automation.ts';
import { AUTOMATION_LIMIT, LIMIT } from '../../api/limits.ts';
import {
  canBeJudged,
  followedReadersOf,
  trackedKeysOf,
  usesOf,
  workloadKeyOf,
  type FollowedUse,
} from '../../domain/automation.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import type { FollowedPod } from '../../domain/staleness/followed-pod.ts';
import { workloadOf } from '../../kube/owners.ts';

/** What an automation's Pods need of one ConfigMap or Secret. */
export interface SourceNeed extends Pick<SourceStatus, 'kind' | 'name' | 'state' | 'containers'> {
  /** The keys whose change makes a container stale. Without any, the source is never read. */
  keys: string[];
  isRequired: boolean;
  requiredKeys: string[];
  /** The keys that a `subPath` names. Once such a key has existed, it is required. */
  subPathKeys: string[];
  /** How many characters the names of its other keys, and those of its containers, may each take in the status. */
  listedLength: number;
}

/** Uses and their keys, over all the different templates of an automation's Pods. */
const MAX_USES = 100_000;
const MAX_LISTED_LENGTH = 20_000;
export const TOO_MANY_KEYS = 'the Pods mount and name too many keys to follow; choose fewer Pods, or use a schedule';

/** The sources of all the Pods together, by kind and name, or else the limit that they are past. */
export function sourceNeedsOf(
  spec: AutomationSpec,
  pods: readonly FollowedPod[],
): { needs: SourceNeed[]; excess?: string } {
  const uses: FollowedUse[] = [];
  let size = 0;
  for (const readers of new Set(spec.onConfigChange && pods.map((pod) => pod.readers))) {
    for (const use of usesOf(followedReadersOf(spec, readers ?? []))) {
      size += 1 + use.requiredKeys.length;
      uses.push(use);
    }
    if (size > MAX_USES || !readers) return { needs: [], excess: TOO_MANY_KEYS };
  }
  const bySource = [...Map.groupBy(uses, sourceKeyOf)].sort(([a], [b]) => (a < b ? -1 : 1));
  const needs = bySource.flatMap(([, ofSource]) => needOf(ofSource, MAX_LISTED_LENGTH / bySource.length) ?? []);
  const excess = excessOf(
    needs,
    new Set(pods.map((pod) => !spec.rollout.targetRef && workloadKeyOf(workloadOf(pod)))).size,
  );
  return excess ? { needs: [], excess } : { needs };
}

function needOf(uses: readonly FollowedUse[], listedLength: number): SourceNeed | undefined {
  const [first] = uses;
  if (!first) return undefined;
  const served = uses.filter(({ obstacle }) => !obstacle);
  const required = served.filter(({ optional }) => !optional);
  const sorted = (names: string[]): string[] => [...new Set(names)].sort();
  let length = 0;
  const containers = sorted((served.length > 0 ? served : uses).map(({ container }) => container));
  return {
    kind: first.kind,
    name: first.name,
    state: served.length > 0 ? 'Followed' : first.obstacle === 'InitContainer' ? 'InitContainerOnly' : 'NotRestartable',
    containers: containers.slice(0, LIMIT.containers).filter((name) => (length += name.length) <= listedLength),
    keys: sorted(uses.filter(canBeJudged).flatMap(trackedKeysOf)),
    isRequired: required.length > 0,
    requiredKeys: sorted(required.flatMap(({ requiredKeys }) => requiredKeys)),
    subPathKeys: sorted(
      required.flatMap((use) => (use.isMountedByKey && !use.hasOtherSources ? (use.keys ?? []) : [])),
    ),
    listedLength,
  };
}

function excessOf(needs: readonly SourceNeed[], workloads: number): string | undefined {
  const remedy = 'list some sources under onConfigChange.ignore, or name fewer containers';
  if (workloads > AUTOMATION_LIMIT.workloads)
    return `the Pods belong to ${workloads} workloads, and the limit is ${AUTOMATION_LIMIT.workloads}; use several automations`;
  if (needs.length > AUTOMATION_LIMIT.sources)
    return `the Pods use ${needs.length} ConfigMaps and Secrets, and the limit is ${AUTOMATION_LIMIT.sources}; ${remedy}`;
  const keys = needs.reduce((sum, need) => sum + need.keys.length, 0);
  return keys > AUTOMATION_LIMIT.namedKeys
    ? `the Pods name ${keys} keys one by one, and the limit is ${AUTOMATION_LIMIT.namedKeys}; ${remedy}`
    : undefined;
}
