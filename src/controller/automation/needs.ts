import type { AutomationSpec } from '../../api/automation.ts';
import { AUTOMATION_LIMIT, LIMIT } from '../../api/limits.ts';
import { followedUsesAmong, trackedKeysOf, type FollowedUse } from '../../domain/automation.ts';
import { sourceKeyOf, type SourceName } from '../../domain/config.ts';
import { distinctReferences, type FollowedPod } from './references.ts';

/** What an automation's Pods need of one ConfigMap or Secret. */
export interface SourceNeed extends SourceName {
  /** The keys whose change restarts a container. Empty if a restart in place cannot serve this source. */
  keys: string[];
  isRequired: boolean;
  requiredKeys: string[];
  /** The keys that a `subPath` names. Once such a key has existed, it is required. */
  subPathKeys: string[];
  containers: string[];
  /** It is listed under `also`, so no container's spec says who reads it. */
  isAlso: boolean;
  /** Set if the source is not followed, and so is never read. */
  obstacle?: FollowedUse['obstacle'];
}

/** Uses and their keys, over all the different templates of an automation's Pods. */
const MAX_USES = 100_000;
export const TOO_MANY_KEYS = 'the Pods mount and name too many keys to follow; choose fewer Pods, or use a schedule';

/** The sources of all the Pods together, by kind and name, or else the limit that they are past. */
export function sourceNeedsOf(
  spec: AutomationSpec,
  pods: readonly FollowedPod[],
): { needs: SourceNeed[]; excess?: string } {
  if (!spec.onConfigChange || pods.length === 0) return { needs: [] };
  const uses: FollowedUse[] = [];
  let size = 0;
  for (const { readers, hasTooManyMounts } of distinctReferences(pods)) {
    for (const use of followedUsesAmong(spec, readers)) {
      size += 1 + use.requiredKeys.length;
      uses.push(use);
    }
    if (size > MAX_USES || hasTooManyMounts) return { needs: [], excess: TOO_MANY_KEYS };
  }
  const needs = mergedNeeds(spec, uses);
  const excess = excessOf(needs);
  return excess ? { needs: [], excess } : { needs };
}

function mergedNeeds(spec: AutomationSpec, uses: readonly FollowedUse[]): SourceNeed[] {
  const also = new Map(spec.onConfigChange?.also?.map((source) => [sourceKeyOf(source), source]));
  const alsoUses = [...also.values()].flatMap((source) =>
    (spec.rollout.containers ?? []).map(({ name }): FollowedUse => ({
      ...source,
      via: 'volume',
      optional: false,
      requiredKeys: [],
      container: name,
    })),
  );
  return [...Map.groupBy([...uses, ...alsoUses], sourceKeyOf)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([key, ofSource]) => needOf(ofSource, also.has(key)) ?? []);
}

function needOf(uses: readonly FollowedUse[], isAlso: boolean): SourceNeed | undefined {
  const [first] = uses;
  if (!first) return undefined;
  const served = uses.filter(({ obstacle }) => !obstacle);
  const required = served.filter(({ optional }) => !optional);
  const sorted = (names: string[]): string[] => [...new Set(names)].sort();
  return {
    kind: first.kind,
    name: first.name,
    keys: sorted(served.flatMap(trackedKeysOf)),
    isRequired: required.length > 0,
    requiredKeys: sorted(required.flatMap(({ requiredKeys }) => requiredKeys)),
    containers: sorted((served.length > 0 ? served : uses).map(({ container }) => container)).slice(
      0,
      LIMIT.containers,
    ),
    subPathKeys: sorted(required.flatMap(({ isMountedByKey, keys = [] }) => (isMountedByKey ? keys : []))),
    isAlso,
    obstacle: served.length > 0 ? undefined : first.obstacle,
  };
}

function excessOf(needs: readonly SourceNeed[]): string | undefined {
  const remedy = 'list some sources under onConfigChange.ignore, or name fewer containers';
  if (needs.length > AUTOMATION_LIMIT.sources)
    return `the Pods use ${needs.length} ConfigMaps and Secrets, and the limit is ${AUTOMATION_LIMIT.sources}; ${remedy}`;
  const keys = needs.reduce((sum, need) => sum + need.keys.length, 0);
  return keys > AUTOMATION_LIMIT.namedKeys
    ? `the Pods name ${keys} keys one by one, and the limit is ${AUTOMATION_LIMIT.namedKeys}; ${remedy}`
    : undefined;
}
