import type { Automation } from '../../api/automation.ts';
import { CAUSE } from '../../api/causes.ts';
import { LIMIT } from '../../api/limits.ts';
import { ANNOTATION } from '../../api/names.ts';
import type { Rollout } from '../../api/rollout.ts';
import { isSameJson, type Draft } from '../../kube/object.ts';
import { podsOfTarget, resolveTarget, workloadKindOf } from '../../kube/workloads.ts';
import type { WebhookContext } from '../context.ts';
import { metadataProblem } from '../problem.ts';
import { reasonProblems, requesterOf, stampOf } from '../requester.ts';
import { refuse, type Admission, type Verdict } from '../review.ts';
import { judgeFutureRollout } from '../rollout/admission.ts';
import { missingTargetProblem, unknownOwnerProblem } from '../rollout/problems.ts';
import { templatePodOf } from '../rollout/survey.ts';
import { Coverage } from './coverage.ts';
import { problemUnderRollout, rightsProblems, specProblems, underRollout } from './problems.ts';
import { rawStampOf, takesOver } from './requester.ts';

export type AutomationAdmission = Admission<Draft<Automation>, Automation>;

/** Records the requester, over whatever the caller has written there. */
export function mutateAutomation(admission: AutomationAdmission): Verdict {
  const { object } = admission;
  const annotations = { ...object.metadata.annotations, ...stampFor(admission) };
  return { mutated: { ...object, metadata: { ...object.metadata, annotations } } };
}

function stampFor({ object, oldObject: stored, userInfo }: AutomationAdmission): Record<string, string | undefined> {
  return stored && !takesOver(object, stored) ? rawStampOf(stored) : stampOf(requesterOf(userInfo));
}

export async function validateAutomation(
  admission: AutomationAdmission,
  context: WebhookContext,
  signal?: AbortSignal,
): Promise<Verdict> {
  const { object: automation, oldObject: stored, namespace, userInfo } = admission;
  if (!isSameJson(rawStampOf(automation), stampFor(admission))) {
    const text = 'another webhook changed it, or the spec; exempt automations from that webhook';
    return refuse(400, [metadataProblem(CAUSE.changedDuringAdmission, 'annotation', ANNOTATION.requestedBy, text)]);
  }
  // No missing right and no policy may keep a user from suspending an automation.
  if (!takesOver(automation, stored)) {
    const problems = reasonProblems(automation.metadata);
    return problems.length > 0 ? refuse(400, problems) : {};
  }

  const forbidden = await rightsProblems(context.client, namespace, automation.spec, userInfo);
  if (forbidden.length > 0) return refuse(403, forbidden);
  const problems = specProblems(automation, context.clock.now().wallMs);
  if (problems.length > 0) return refuse(400, problems);

  const coverage = await readCoverage(admission, context, signal);
  // A GitOps tool may be about to create the workload, and each run is judged in any case.
  if (!coverage) {
    const { message } = missingTargetProblem({ containers: [], ...automation.spec.rollout }, namespace);
    return { warnings: [underRollout(message)] };
  }
  const { targetRef } = automation.spec.rollout;
  if (targetRef && !workloadKindOf(targetRef) && coverage.podCount === 0) {
    const { problem, isMistake } = await unknownOwnerProblem(context.client, targetRef);
    if (isMistake) return refuse(400, [problemUnderRollout(problem)]);
    // A run of named containers is still put to the policies, and has the same warning.
    if (coverage.containers.length === 0) return { warnings: [underRollout(problem.message)] };
  }
  if (coverage.containers.length === 0) return { warnings: coverage.warnings() };
  const { refusal, warnings = [], auditAnnotations } = await judgeRun(admission, coverage.containers, context, signal);
  return {
    ...(refusal && refuse(refusal.code, refusal.details.causes.map(problemUnderRollout))),
    warnings: [...warnings.map(underRollout), ...coverage.warnings()],
    auditAnnotations,
  };
}

/** Undefined if the workload does not exist. */
async function readCoverage(
  { object: { spec }, namespace }: AutomationAdmission,
  { client }: WebhookContext,
  signal: AbortSignal | undefined,
): Promise<Coverage | undefined> {
  const target = await resolveTarget(client, namespace, spec.rollout);
  if (!target) return undefined;
  const coverage = new Coverage(spec);
  for await (const pod of podsOfTarget(client, namespace, target)) {
    signal?.throwIfAborted();
    coverage.add(pod);
    if (coverage.podCount > LIMIT.rolloutPods) break;
  }
  const template = coverage.podCount === 0 && templatePodOf(target.workload);
  if (template) coverage.add(template);
  return coverage;
}

/** Judges the widest run that is possible today. Each real run is judged again, so a later policy holds too. */
function judgeRun(
  admission: AutomationAdmission,
  containers: { name: string }[],
  context: WebhookContext,
  signal: AbortSignal | undefined,
): Promise<Verdict> {
  const { metadata, spec } = admission.object;
  // The controller gives every run a reason.
  const annotations = { ...metadata.annotations, [ANNOTATION.reason]: 'automation' };
  const object: Draft<Rollout> = { metadata: { annotations }, spec: { ...spec.rollout, containers } };
  return judgeFutureRollout({ ...admission, object, oldObject: undefined }, context, signal);
}
