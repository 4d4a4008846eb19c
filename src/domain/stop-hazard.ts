// Containers that only a forced request may stop. Admission, the controller, rollouts and the plugin all ask here.
import type { RequestSpec } from '../api/request.ts';
import type { Pod } from '../kube/resources.ts';
import { say } from './advice/message.ts';
import { isOfJob, restartableContainers, restartPolicyOf, restartRuleFor, restartsAfter } from './pod.ts';

/** A clean exit, death by SIGTERM and death by SIGKILL. */
const STOP_EXIT_CODES = [0, 143, 137];

export const HOW_TO_FORCE = say`recreate the Pod, or set ${{ field: 'spec.strategy.forceRecreate' }} to accept that`;

/**
 * By name, the containers whose stop may be their last or may take the Pod's others down, each with the rest of a
 * sentence that says so. The spec alone decides, so a crash loop cannot change the answer from one moment to the next.
 */
export function stopHazardsOf(pod: Pod, chosen: readonly { name: string }[]): Map<string, string> {
  const names = new Set(chosen.map(({ name }) => name));
  const hazards = new Map<string, string>();
  for (const container of restartableContainers(pod).filter(({ name }) => names.has(name))) {
    const last = STOP_EXIT_CODES.find((code) => !restartsAfter(pod, container, code));
    const forAll = STOP_EXIT_CODES.find((code) => restartRuleFor(container, code)?.action === 'RestartAllContainers');
    const rules = container.restartPolicyRules?.length ? ' with restartPolicyRules' : '';
    const hazard =
      (last === 0 &&
        isOfJob(pod) &&
        'belongs to a Job, and a clean exit on SIGTERM completes the Job with its work unfinished') ||
      (last !== undefined &&
        `has restartPolicy ${restartPolicyOf(pod, container)}${rules}, so it stays stopped if it exits with code ${last}`) ||
      (forAll !== undefined &&
        `has a RestartAllContainers rule, so every container of the Pod is killed if it exits with code ${forAll}`);
    if (hazard) hazards.set(container.name, hazard);
  }
  return hazards;
}

/** The hazards that keep a request from stopping its containers. */
export function refusedStopsOf(pod: Pod, { containers, strategy }: RequestSpec): Map<string, string> {
  return stopHazardsOf(pod, strategy?.forceRecreate ? [] : containers);
}
