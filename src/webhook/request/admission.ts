import { Compile } from 'typebox/compile';
import { CAUSE } from '../../api/causes.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import type { RecreateRequest, RequestSpec } from '../../api/request.ts';
import { requestSpec } from '../../api/schema/request-spec.ts';
import { matchesPod } from '../../domain/admitted.ts';
import { adviseOnPod } from '../../domain/advice/pod.ts';
import { skipsByDefault } from '../../domain/back-off.ts';
import { spentBudget } from '../../domain/budget.ts';
import { canHoldIn } from '../../domain/gate.ts';
import { isReload } from '../../domain/reload.ts';
import { respectsBudgets } from '../../domain/request.ts';
import { isRestored, RESTORED_REQUEST } from '../../domain/restored.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Draft } from '../../kube/object.ts';
import { BUDGETS, PODS, type Budget, type Pod } from '../../kube/resources.ts';
import type { WebhookContext } from '../context.ts';
import { Evaluation } from '../policy/evaluation.ts';
import { demandsBudgets, forbidsSkipBackOff } from '../policy/rules.ts';
import { binds } from '../policy/scope.ts';
import type { Problem } from '../problem.ts';
import { reasonProblems, requesterOf, rolloutCreator } from '../requester.ts';
import { refuse, type Admission, type Decision } from '../review.ts';
import { settleDrain } from './drain.ts';
import { fillIn, putBack, withoutEmptyFailurePolicy } from './mutation.ts';
import {
  bareReloadProblems,
  isStampedFor,
  listProblems,
  missingPodProblem,
  podMismatches,
  requestSizeProblems,
  restartProblems,
} from './problems.ts';

export type RequestAdmission = Admission<Draft<RecreateRequest>, RecreateRequest>;

const specSchema = Compile(requestSpec);
const TAMPERED: Problem = {
  reason: CAUSE.changedDuringAdmission,
  message:
    'the request is not as admission filled it in: the Pod was replaced, or another webhook changed it; try again',
};
const POD_NAME = /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/;

/** The mutating pass. It comes before the schema is checked, so the spec may be anything. */
export async function mutateRequest(admission: RequestAdmission, context: WebhookContext): Promise<Decision> {
  const { object: request, oldObject: stored, namespace, userInfo } = admission;
  const bare = bareReloadProblems(request);
  if (bare.length > 0) return refuse(400, bare);
  const spec = request.spec as RequestSpec | undefined;
  if (!spec || !specSchema.Check(withoutEmptyFailurePolicy(spec))) {
    // The API server's schema check comes next and names the field. What slips through that fails the validating pass.
    const containers = spec?.containers ?? [];
    const isListWrong =
      Array.isArray(containers) && !stored && containers.every((entry) => typeof entry?.name === 'string');
    const problems = isListWrong ? listProblems(containers) : [];
    return problems.length > 0 ? refuse(400, problems) : {};
  }
  if (stored) return { mutated: putBack(request, stored) };
  if (isRestored(request.metadata)) return refuse(400, [{ reason: CAUSE.alreadyFinished, message: RESTORED_REQUEST }]);

  const { pod, problems } = await readAndCheckPod(admission, context);
  if (!pod || problems.length > 0) return refuse(400, problems);
  const mismatches = podMismatches(request, pod);
  if (mismatches.length > 0) return refuse(400, mismatches);

  const creator = rolloutCreator(request.metadata, userInfo, context.controllerUser);
  const requester = creator ?? requesterOf(userInfo);
  const policies = (await context.policies.forNamespace(namespace)).filter((policy) => binds(policy, requester, pod));
  const mustRespectBudgets = policies.some((policy) => demandsBudgets(policy) && policy.spec.action !== 'Warn');
  const waitsForOthers = async (): Promise<boolean> =>
    respectsBudgets(request) && (await findSpentBudget(context.client, namespace, pod)) !== undefined;
  const drain = await settleDrain(request, { pod, policies, waitsForOthers }, context);
  const drained = {
    ...request,
    spec: { ...spec, strategy: { ...spec.strategy, unreadyGracePeriodSeconds: drain.seconds } },
  };
  const isSkipForbidden = policies.some(forbidsSkipBackOff);
  const stamp = { requester, isFromRollout: creator !== undefined, mustRespectBudgets, isSkipForbidden };
  const mutated = fillIn(drained, pod, stamp);
  const oversize = requestSizeProblems(mutated);
  if (oversize.length > 0) return refuse(400, oversize);
  const lacksDaemon = context.daemons.isMissingOn(pod.spec.nodeName);
  return {
    mutated,
    warnings: [...drain.advice, ...adviseOnPod(mutated.spec, pod, context.clock.now().wallMs, lacksDaemon)],
  };
}

/** The validating pass, on the request as it will be stored. */
export async function validateRequest(admission: RequestAdmission, context: WebhookContext): Promise<Decision> {
  const { object: request, namespace, userInfo } = admission;
  const { labels, annotations } = request.metadata;
  const creator = rolloutCreator(request.metadata, userInfo, context.controllerUser);
  const requester = creator ?? requesterOf(userInfo);
  const claimsRollout = labels?.[LABEL.rolloutUid] !== undefined;
  if (!specSchema.Check(request.spec) || !isStampedFor(request, requester.username) || (claimsRollout && !creator)) {
    return refuse(400, [TAMPERED]);
  }
  const oversize = requestSizeProblems(request);
  if (oversize.length > 0) return refuse(400, oversize);
  const backlog = context.backlog.problems(request, namespace);
  // 403, as for a ResourceQuota. Clients would repeat a 429 in silence, and so would a rollout, for ever.
  if (backlog.length > 0) return refuse(403, backlog);

  // Without policies, skip the second read of the Pod. If another webhook changes the request, the mutating pass runs
  // again, and the controller also compares the hooks with the Pod's.
  if (context.policies.areNone) return {};

  const { pod, problems } = await readAndCheckPod(admission, context);
  if (!pod || problems.length > 0) return refuse(400, problems);
  if (!matchesPod(request, pod)) return refuse(400, [TAMPERED]);

  const policies = (await context.policies.forNamespace(namespace)).filter((policy) => binds(policy, requester, pod));
  const budgetPolicies = policies.filter(demandsBudgets);
  const skips = skipsByDefault(request.metadata) && request.spec.strategy?.skipBackOff;
  const ignoresBudgets = budgetPolicies.some(({ spec }) => spec.action !== 'Warn') && !respectsBudgets(request);
  if (ignoresBudgets || (skips && policies.some(forbidsSkipBackOff))) {
    const message = 'a policy changed while the request was being admitted; try again';
    return refuse(503, [{ reason: CAUSE.changedDuringAdmission, message }]);
  }
  // A rollout's request waits for the budget instead.
  const spent =
    budgetPolicies.length > 0 && !creator && !isReload(request.spec)
      ? await findSpentBudget(context.client, namespace, pod)
      : undefined;
  const evaluation = new Evaluation(policies);
  const [reason, canHold] = [annotations?.[ANNOTATION.reason], canHoldIn(namespace, context)];
  await evaluation.add({ spec: request.spec, pod, reason, canHold, spentBudget: spent });
  return context.policies.decide(evaluation, admission);
}

async function findSpentBudget(client: KubeClient, namespace: string, pod: Pod): Promise<Budget | undefined> {
  for await (const { items } of client.pages(BUDGETS, { namespace })) {
    const spent = spentBudget(items, pod);
    if (spent) return spent;
  }
  return undefined;
}

async function readAndCheckPod(
  { object: { metadata, spec }, namespace }: RequestAdmission,
  { client }: WebhookContext,
): Promise<{ pod?: Pod; problems: Problem[] }> {
  const problems = [...listProblems(spec.containers), ...reasonProblems(metadata)];
  if (problems.length > 0) return { problems };
  const pod = POD_NAME.test(spec.podName) ? await client.get(PODS, { namespace, name: spec.podName }) : undefined;
  return { pod, problems: pod ? restartProblems(spec, pod) : [missingPodProblem(spec.podName, namespace)] };
}
