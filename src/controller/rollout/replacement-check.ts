// New Pods start on the current files. So before a run replaces any, one running Pod tries those with its declared checks.
import { LABEL } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { REQUESTS } from '../../api/resources.ts';
import type { PodFailure, Rollout } from '../../api/rollout.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { checksOf } from '../../domain/declared.ts';
import { containerStatusOf, isReady } from '../../domain/pod.ts';
import { reloadStrategyOf } from '../../domain/reload.ts';
import type { KubeClient } from '../../kube/client.ts';
import { isRefusal } from '../../kube/errors.ts';
import type { PodView } from '../../kube/resources.ts';
import { messageOf } from '../../kube/text.ts';
import type { SpecForPod } from '../staleness/due-containers.ts';
import { childOf, type Child } from './child.ts';

export type CheckOutcome = 'Passed' | 'Running' | PodFailure;

/**
 * The request that must succeed first, if any. Its name follows from the run, the Pod and the content, so only a newer
 * change repeats it. The name also chooses among equal Pods, so that one broken node does not fail every run.
 */
export function checkRequestOf(rollout: Rollout, pods: readonly PodView[], specFor: SpecForPod): Child | undefined {
  const strategy = reloadStrategyOf(rollout.spec.strategy);
  const candidates = pods.flatMap((pod) => {
    const { inSight = [], contentMs } = specFor(pod);
    const running = inSight.filter((name) => containerStatusOf(pod, name)?.state?.running).map((name) => ({ name }));
    const checks = checksOf({ containers: running, strategy }, pod);
    const containers = checks.map(({ name }) => ({ name, reload: { checkOnly: true } }));
    if (containers.length === 0) return [];
    const child = childOf(rollout, pod, { podName: pod.metadata.name, containers, strategy }, `/${contentMs}`);
    return { child, rank: 2 * containers.length + Number(isReady(pod)) };
  });
  return candidates.sort((a, b) => b.rank - a.rank || (a.child.metadata.name < b.child.metadata.name ? -1 : 1))[0]
    ?.child;
}

/** Creates the request unless it exists, and tells how it stands. */
export async function runCheck(client: KubeClient, child: Child): Promise<CheckOutcome> {
  const pod = child.spec.podName;
  let request: RecreateRequest;
  try {
    request = (await client.get(REQUESTS, child.metadata)) ?? (await client.create(REQUESTS, child));
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return { pod, reason: 'Refused', message: messageOf(error) };
  }
  const { metadata, status } = request;
  // Only the controller can set this label.
  if (metadata.labels?.[LABEL.rolloutUid] !== child.metadata.labels?.[LABEL.rolloutUid])
    return { pod, reason: 'Refused', message: `another request has the name ${metadata.name}` };
  const verdict = succeededConditionOf(request);
  if (verdict?.status === 'True') return 'Passed';
  // Another Pod takes the place of one that is gone.
  if (verdict?.status !== 'False' || verdict.reason === 'PodGone') return 'Running';
  const container = status?.containerRecreateStates?.find(({ phase }) => phase === 'Failed')?.name;
  return { pod, request: metadata.name, container, reason: verdict.reason, message: verdict.message };
}
