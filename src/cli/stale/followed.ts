// What an automation knows of its containers, if its status can be trusted.
import type { Automation, SourceStatus } from '../../api/automation.ts';
import { ANNOTATION } from '../../api/names.ts';
import { workloadKeyOf } from '../../domain/automation.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { mayReplace } from '../../domain/replace.ts';
import type { Checks } from '../../domain/staleness/checks.ts';
import { followedPodOf } from '../../domain/staleness/followed-pod.ts';
import { Judge } from '../../domain/staleness/judge.ts';
import { asReplaced, staleReasonOf } from '../../domain/staleness/reason.ts';
import { parseInstances } from '../../domain/staleness/records.ts';
import { workloadOf } from '../../kube/owners.ts';
import type { Pod } from '../../kube/resources.ts';
import type { Sources } from '../fleet/survey.ts';
import { isBlocked, readinessOf } from '../view/automation.ts';

type Stale = NonNullable<NonNullable<Automation['status']>['staleContainers']>[number];

export interface Follower {
  /** The sources whose present content it has compared, by `sourceKeyOf`. */
  compared: ReadonlySet<string>;
  staleIn: (pod: Pod, checks: Checks) => Stale[];
}

/** With these it goes on comparing the other sources. */
const OF_ONE_SOURCE = ['SecretForbidden', 'SourceMissing'];

/** Undefined if the status does not show what the containers run. */
export function followerOf(automation: Automation, sources: Sources, nowMs: number): Follower | undefined {
  const { metadata, spec, status = {} } = automation;
  const ready = readinessOf(automation);
  if (!ready || status.hasNoPods || (isBlocked(ready) && !OF_ONE_SOURCE.includes(ready.reason))) return undefined;
  const isCompared = ({ kind, name, state, digests, resourceVersion }: SourceStatus): boolean => {
    const now = sources.get({ namespace: metadata.namespace ?? '', kind, name });
    const isSeen = typeof now === 'string' || Number(resourceVersion) >= Number(now.resourceVersion);
    return digests !== undefined && state !== 'Forbidden' && state !== 'Missing' && isSeen;
  };
  const { stale = 0, staleContainers = [] } = status;
  const replaces = mayReplace(spec) && !staleContainers.some(({ reason }) => reason === 'NeedsNewPod');
  const judge = new Judge(automation, nowMs);

  function staleIn(pod: Pod, checks: Checks): Stale[] {
    const listed = staleContainers.filter((one) => one.pod === pod.metadata.name);
    if (staleContainers.length >= stale) return listed;
    // The status names only the first. The rest follow from the Pods' records, in the way that the controller finds them.
    const key = workloadKeyOf(spec.rollout.targetRef ?? workloadOf(pod));
    const state = status.workloads?.find(({ workload }) => workloadKeyOf(workload) === key) ?? {};
    const instances = parseInstances(pod.metadata.annotations?.[ANNOTATION.configRecord]);
    const rest = judge.judge(followedPodOf(pod), { ...checks, instances, neighbours: () => [] }).stale.map((one) => ({
      pod: pod.metadata.name,
      container: one.container,
      sources: [...new Map(one.changes).keys()],
      reason: staleReasonOf(replaces ? asReplaced(one) : one, state, status.triggerTime),
    }));
    return [...listed, ...rest.filter(({ container }) => !listed.some((one) => one.container === container))];
  }
  return { compared: new Set(status.sources?.filter(isCompared).map(sourceKeyOf)), staleIn };
}
