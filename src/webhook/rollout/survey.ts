import { LIMIT } from '../../api/limits.ts';
import { READINESS_GATE } from '../../api/names.ts';
import type { RequestSpec } from '../../api/request.ts';
import type { RolloutSpec } from '../../api/rollout.ts';
import { isFinished, isStaticPod, restartableContainers } from '../../domain/pod.ts';
import { requestSpecFor } from '../../domain/rollout.ts';
import { refusedStopsOf } from '../../domain/stop-hazard.ts';
import type { Pod } from '../../kube/resources.ts';
import type { Workload } from '../../kube/workloads.ts';
import { MAX_NAMES_SHOWN } from '../problem.ts';
import { warningsOf } from '../request/warnings.ts';

/** What admission remembers of a rollout's Pods. Its size does not depend on them. */
export interface Survey {
  /** It stops one past the limit. */
  podCount: number;
  /** Of the Pods that have one of the containers, those that a run skips as static, and the others. */
  staticCount: number;
  regularCount: number;
  /** The rollout's containers that some Pod has. */
  foundContainers: Set<string>;
  /** Those that the run may stop in some Pod. */
  stoppableContainers: Set<string>;
  /** Those that it skips in some Pod unless it is forced, each with the first such Pod and its hazard. */
  skippedContainers: Map<string, { pod: string; hazard: string }>;
  /** Some of the Pods' containers, to suggest after a typo. */
  suggestions: Set<string>;
  warnings: Set<string>;
}

const MAX_WARNINGS = 10;

/** Looks at each Pod once, and passes the request that it would get to `judge`. */
export async function surveyPods(
  spec: RolloutSpec,
  pods: AsyncIterable<Pod> | Iterable<Pod>,
  nowMs: number,
  judge: (request: RequestSpec, pod: Pod) => Promise<void>,
): Promise<Survey> {
  const survey: Survey = {
    podCount: 0,
    staticCount: 0,
    regularCount: 0,
    foundContainers: new Set(),
    stoppableContainers: new Set(),
    skippedContainers: new Map(),
    suggestions: new Set(),
    warnings: new Set(),
  };
  for await (const pod of pods) {
    if (isFinished(pod) || pod.metadata.deletionTimestamp) continue;
    if (++survey.podCount > LIMIT.rolloutPods) break;
    const request = requestSpecFor(spec, pod);
    const names = restartableContainers(pod).map(({ name }) => name);
    for (const { name } of request.containers) survey.foundContainers.add(name);
    addUpTo(MAX_NAMES_SHOWN + 1, survey.suggestions, names);
    if (request.containers.length === 0) continue;
    if (isStaticPod(pod)) {
      survey.staticCount++;
      continue;
    }
    survey.regularCount++;
    const refused = refusedStopsOf(pod, request);
    for (const [name, hazard] of refused)
      if (!survey.skippedContainers.has(name)) survey.skippedContainers.set(name, { pod: pod.metadata.name, hazard });
    const allowed = { ...request, containers: request.containers.filter(({ name }) => !refused.has(name)) };
    if (allowed.containers.length === 0) continue;
    for (const { name } of allowed.containers) survey.stoppableContainers.add(name);
    addUpTo(MAX_WARNINGS, survey.warnings, warningsOf(allowed, pod, nowMs));
    await judge(allowed, pod);
  }
  return survey;
}

function addUpTo(size: number, set: Set<string>, values: readonly string[]): void {
  for (const value of values) if (set.size < size) set.add(value);
}

/** Helm creates a workload and its rollout together, before there is any Pod. Then the template stands in for them. */
export function templatePodOf(workload: Workload | undefined): Pod | undefined {
  const { metadata, spec } = workload?.spec?.template ?? {};
  if (!workload || !spec || !wantsPods(workload)) return undefined;
  // The gate may be added when the Pods are made. If it is not, their requests are refused.
  const readinessGates = [{ conditionType: READINESS_GATE }];
  const { name, uid, resourceVersion, creationTimestamp } = workload.metadata;
  return {
    metadata: { name, uid, resourceVersion, creationTimestamp, labels: metadata?.labels },
    spec: { ...spec, readinessGates },
  };
}

function wantsPods({ spec, status }: Workload): boolean {
  const { observedGeneration, desiredNumberScheduled } = (status ?? {}) as {
    observedGeneration?: number;
    desiredNumberScheduled?: number;
  };
  return spec?.replicas === undefined ? !observedGeneration || desiredNumberScheduled !== 0 : spec.replicas > 0;
}
