import { CAUSE, type CauseReason } from '../../api/causes.ts';
import { LIMIT } from '../../api/limits.ts';
import type { RequestSpec } from '../../api/request.ts';
import type { RolloutSpec } from '../../api/rollout.ts';
import { listNames, say } from '../../domain/advice/message.ts';
import type { RunForecast } from '../../domain/advice/run.ts';
import { isReload } from '../../domain/reload.ts';
import { HOW_TO_FORCE } from '../../domain/stop-hazard.ts';
import type { KubeClient } from '../../kube/client.ts';
import { whyNoPods } from '../../kube/kinds.ts';
import type { Owner } from '../../kube/owners.ts';
import type { Pod } from '../../kube/resources.ts';
import { clip, quote } from '../../kube/text.ts';
import { describeTarget, type TargetSpec } from '../../kube/workloads.ts';
import { fieldProblem, type Problem } from '../problem.ts';
import { actionProblem, STATIC_POD_REMEDY } from '../request/problems.ts';

export function missingTargetProblem(spec: RolloutSpec, namespace: string): Problem {
  const text = `was not found in namespace ${namespace}; check the kind, the name and the namespace`;
  return targetProblem(CAUSE.targetNotFound, spec, text);
}

/** For a kind that we may not read, only its Pods can show that it exists. */
export async function unknownOwnerProblem(
  client: KubeClient,
  targetRef: Owner,
): Promise<{ problem: Problem; isMistake: boolean }> {
  const { text, isMistake } = await whyNoPods(client, targetRef);
  return { problem: targetProblem(CAUSE.noPods, { targetRef }, text), isMistake };
}

export function missingPodProblems(spec: RolloutSpec, namespace: string, missing: ReadonlySet<string>): Problem[] {
  const { targetRef, selector, podNames = [] } = spec;
  const whole = targetRef ? { targetRef } : selector && { selector };
  const place = whole ? `among those of ${shortTarget(whole)}` : `in namespace ${namespace}`;
  return podNames.flatMap((name, index) => {
    const text = `there is no Pod ${quote(name)} ${place}; check the name`;
    return missing.has(name) ? fieldProblem(CAUSE.podNotFound, `spec.podNames[${index}]`, text) : [];
  });
}

export function selectorProblems(spec: Pick<RolloutSpec, 'selector' | 'last'>): Problem[] {
  const text = `it has over ${LIMIT.selectorLength} characters; use fewer labels`;
  return (['selector', 'last'] as const)
    .filter((field) => JSON.stringify(spec[field] ?? {}).length > LIMIT.selectorLength)
    .map((field) => fieldProblem(CAUSE.objectTooLarge, `spec.${field}`, text));
}

/** Why a run could do nothing with these Pods. */
export function runProblems(spec: RolloutSpec, namespace: string, forecast: RunForecast): Problem[] {
  if (forecast.podCount > LIMIT.rolloutPods) {
    const text = `has over ${LIMIT.rolloutPods} Pods; split it into several rollouts with selectors`;
    return [targetProblem(CAUSE.tooManyPods, spec, text)];
  }
  if (forecast.podCount === 0) {
    return [
      targetProblem(
        CAUSE.noPods,
        spec,
        `matches no Pod in namespace ${namespace}; there is nothing to ${isReload(spec) ? 'reload' : 'restart'}`,
      ),
    ];
  }
  if (forecast.staticCount > 0 && forecast.regularCount === 0) {
    return [targetProblem(CAUSE.staticPod, spec, `has only static Pods to restart; for each, ${STATIC_POD_REMEDY}`)];
  }
  return spec.containers.flatMap(({ name }, index) => {
    const field = `spec.containers[${index}].name`;
    const found = forecast.containers.get(name);
    if (found?.skipped && !found.isStoppable)
      return fieldProblem(CAUSE.containerNotRestartable, field, say`${name} ${found.skipped.hazard}; ${HOW_TO_FORCE}`);
    if (found) return [];
    const text = `no Pod of ${shortTarget(spec)} has a container ${quote(name)}; choose from: ${listNames(forecast.suggestions)}`;
    return fieldProblem(CAUSE.containerNotFound, field, text);
  });
}

/** Why the Pod's checks or reloads could not work. A run skips a container that is not running. */
export function actionProblems(spec: RolloutSpec, request: RequestSpec, pod: Pod): Problem[] {
  return request.containers.flatMap(({ name }) => {
    const problem = actionProblem(name, request, pod);
    if (!problem || problem.reason === CAUSE.containerNotStarted) return [];
    const field = `spec.containers[${spec.containers.findIndex((one) => one.name === name)}].name`;
    return fieldProblem(problem.reason, field, say`in Pod ${pod.metadata.name}, ${problem.message}`);
  });
}

function targetProblem(reason: CauseReason, spec: TargetSpec, text: string): Problem {
  const field = (['targetRef', 'selector'] as const).find((name) => spec[name]) ?? 'podNames';
  return fieldProblem(reason, `spec.${field}`, `${shortTarget(spec)} ${text}`);
}

/** A long selector must not push the remedy out of the message. */
function shortTarget(spec: TargetSpec): string {
  return clip(describeTarget(spec), 300);
}
