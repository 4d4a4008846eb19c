import type { Automation } from '../../api/automation.ts';
import { CAUSE } from '../../api/causes.ts';
import { LIMIT } from '../../api/limits.ts';
import { ANNOTATION } from '../../api/names.ts';
import type { RolloutSpec } from '../../api/rollout.ts';
import { Coverage } from '../../domain/advice/automation.ts';
import { isReload } from '../../domain/reload.ts';
import { mayReplace } from '../../domain/replace.ts';
import { isSameJson, type Draft } from '../../kube/object.ts';
import { podsOfTarget, resolveTarget, workloadKindOf } from '../../kube/workloads.ts';
import type { WebhookContext } from '../context.ts';
import { metadataProblem } from '../problem.ts';
import { reasonProblems, requesterOf, stampOf } from '../requester.ts';
import { refuse, type Admission, type Decision } from '../review.ts';
import { judgeRun, templatePodOf } from '../rollout/judge.ts';
import { unknownOwnerProblem } from '../rollout/problems.ts';
import { readSurroundings } from '../rollout/surroundings.ts';
import { rightsProblems, specProblems } from './problems.ts';
import { changesRequester, rawStampOf } from './requester.ts';

export type AutomationAdmission = Admission<Draft<Automation>, Automation>;

/** Records the requester, over whatever the caller has written there. */
export function mutateAutomation(admission: AutomationAdmission): Decision {
  const { object } = admission;
  const annotations = { ...object.metadata.annotations, ...stampFor(admission) };
  return { mutated: { ...object, metadata: { ...object.metadata, annotations } } };
}

function stampFor({ object, oldObject: stored, userInfo }: AutomationAdmission): Record<string, string | undefined> {
  return stored && !changesRequester(object, stored) ? rawStampOf(stored) : stampOf(requesterOf(userInfo));
}

export async function validateAutomation(
  admission: AutomationAdmission,
  context: WebhookContext,
  signal?: AbortSignal,
): Promise<Decision> {
  const { object: automation, oldObject: stored, namespace, userInfo } = admission;
  if (!isSameJson(rawStampOf(automation), stampFor(admission))) {
    const text = 'another webhook changed it, or the spec; exempt automations from that webhook';
    return refuse(400, [metadataProblem(CAUSE.changedDuringAdmission, 'annotation', ANNOTATION.requestedBy, text)]);
  }
  // No missing right and no policy may keep a user from suspending an automation.
  if (!changesRequester(automation, stored)) {
    const problems = reasonProblems(automation.metadata);
    return problems.length > 0 ? refuse(400, problems) : {};
  }

  const forbidden = await rightsProblems(context.client, namespace, automation.spec, userInfo);
  if (forbidden.length > 0) return refuse(403, forbidden);
  const problems = specProblems(automation, context.clock.now().wallMs);
  if (problems.length > 0) return refuse(400, problems);

  const { targetRef } = automation.spec.rollout;
  const coverage = await readCoverage(admission, context, signal);
  if (targetRef && !workloadKindOf(targetRef) && coverage.podCount === 0) {
    const { problem, isMistake } = await unknownOwnerProblem(context.client, targetRef);
    if (isMistake) return refuse(400, [problem]);
  }
  const { rollout } = automation.spec;
  // The controller gives every run a reason.
  const metadata = { annotations: { [ANNOTATION.reason]: 'automation' } };
  const decision = await judgeRuns(rollout, coverage, (containers) => {
    const run = { metadata, spec: { ...rollout, containers } };
    // A GitOps tool may be about to create the workload, so having nothing to restart only warns.
    return judgeRun(
      { ...admission, object: run, oldObject: undefined },
      true,
      context,
      signal,
      mayReplace(automation.spec),
    );
  });
  const ofRuns = decision.warnings?.flatMap((warning) => coverage.revise(warning) ?? []) ?? [];
  return { ...decision, warnings: [...ofRuns, ...coverage.advice()] };
}

async function readCoverage(
  { object: { spec }, namespace }: AutomationAdmission,
  { client }: WebhookContext,
  signal: AbortSignal | undefined,
): Promise<Coverage> {
  const target = await resolveTarget(client, namespace, spec.rollout);
  const around = target && mayReplace(spec) ? await readSurroundings(client, namespace, target.selector) : undefined;
  const coverage = new Coverage(spec, target?.workload, around?.services);
  for await (const pod of target ? podsOfTarget(client, namespace, target) : []) {
    signal?.throwIfAborted();
    coverage.add(pod);
    if (coverage.podCount > LIMIT.rolloutPods) break;
  }
  const template = coverage.podCount === 0 && templatePodOf(target?.workload);
  if (template) coverage.add(template);
  return coverage;
}

/** Judges the widest reload and the widest restart that are possible today. Each real run is judged again. */
export async function judgeRuns(
  rollout: Partial<RolloutSpec>,
  coverage: Coverage,
  judge: (containers: RolloutSpec['containers']) => Promise<Decision>,
): Promise<Decision> {
  const { reloaded } = coverage;
  if (reloaded.length === 0) return judge(coverage.restarted(true));
  const ofReloads = await judge(reloaded);
  if (ofReloads.refusal && isReload(rollout)) return ofReloads;
  const restarted = coverage.restarted(!ofReloads.refusal);
  if (restarted.length === 0) return ofReloads;
  const ofRestarts = await judge(restarted);
  // Only the Pods' annotations ask for that reload, so a policy against it must not refuse the automation.
  const forbidden = { message: 'a policy forbids reloads, so a change will restart the containers that declare one' };
  const warnings = [...(ofReloads.refusal ? [forbidden] : (ofReloads.warnings ?? [])), ...(ofRestarts.warnings ?? [])];
  return { ...ofRestarts, warnings: [...new Map(warnings.map((one) => [JSON.stringify(one), one])).values()] };
}
