import { CAUSE } from '../../api/causes.ts';
import { LIMIT } from '../../api/limits.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import { isRestored, RESTORED_ROLLOUT } from '../../domain/restored.ts';
import { isAllowed, type UserInfo } from '../../kube/access.ts';
import { isSameJson } from '../../kube/object.ts';
import { quote } from '../../kube/text.ts';
import type { WebhookContext } from '../context.ts';
import { fieldProblem, metadataProblem, sizeProblems, type Problem } from '../problem.ts';
import { bareReloadProblems, listProblems } from '../request/problems.ts';
import {
  bindingRemedy,
  reasonProblems,
  replacingProblems,
  requesterOf,
  stampedRequester,
  stampOf,
} from '../requester.ts';
import { refuse, type Decision } from '../review.ts';
import { onlyPauses } from './edits.ts';
import { judgeRun, type RolloutAdmission } from './judge.ts';
import { selectorProblems } from './problems.ts';

/** Records who created the rollout. Its requests are judged as that user's. */
export function mutateRollout(admission: RolloutAdmission, { controllerUser }: WebhookContext): Decision {
  const { object, oldObject: stored, userInfo } = admission;
  const creator =
    (stored && stampedRequester(stored.metadata)) ?? requesterOf(principalOf(admission, controllerUser) ?? userInfo);
  const annotations = {
    ...object.metadata.annotations,
    ...stampOf(creator),
    // A copy of a resumed rollout must still pause in its own first run.
    ...(!stored && { [ANNOTATION.resumedRun]: undefined }),
  };
  // An automation finds its runs by these labels, so it would take a copy of one for its own.
  const isNewOfUser = !stored && userInfo.username !== controllerUser;
  const labels = object.metadata.labels && {
    ...object.metadata.labels,
    ...(isNewOfUser && { [LABEL.automationUid]: undefined, [LABEL.automationRun]: undefined }),
  };
  return { mutated: { ...object, metadata: { ...object.metadata, labels, annotations } } };
}

/** The user in whose name our controller writes an automation's rollout. Undefined for any other caller. */
function principalOf({ object, userInfo }: RolloutAdmission, controllerUser: string): UserInfo | undefined {
  const stamped = userInfo.username === controllerUser ? stampedRequester(object.metadata) : undefined;
  return stamped && { username: stamped.username, groups: [...stamped.groups] };
}

export async function validateRollout(
  admission: RolloutAdmission,
  context: WebhookContext,
  signal?: AbortSignal,
): Promise<Decision> {
  const { object: rollout, oldObject: stored, namespace } = admission;
  const { metadata, spec } = rollout;
  if (!stored && spec.cause && admission.userInfo.username !== context.controllerUser) {
    const text =
      "only the controller sets it, for an automation's run; leave it out, and leave such runs out of a restore";
    return refuse(403, [fieldProblem(CAUSE.causeForbidden, 'spec.cause', text)]);
  }
  const principal = principalOf(admission, context.controllerUser);
  const user = principal ?? admission.userInfo;
  const forbidden = await rightsProblems(context, namespace, user, principal !== undefined);
  if (forbidden.length > 0) return refuse(403, forbidden);
  // No policy, and nothing about its size or its Pods, may keep a user from pausing a rollout.
  if (stored && onlyPauses(rollout, stored) && reasonProblems(metadata).length === 0) return {};
  const unpatchable =
    spec.cause?.replacesPods && (await replacingProblems(context.client, namespace, spec.targetRef, user));
  if (unpatchable && unpatchable.length > 0) return refuse(403, unpatchable);
  if (!stored && !isSameJson(stampedRequester(metadata), requesterOf(user))) {
    const text = 'another webhook changed it; exempt rollouts from that webhook';
    return refuse(400, [metadataProblem(CAUSE.changedDuringAdmission, 'annotation', ANNOTATION.requestedBy, text)]);
  }
  const remedy = 'shorten its selector, labels and annotations';
  const problems = [
    ...listProblems(spec.containers),
    ...bareReloadProblems(rollout),
    ...reasonProblems(metadata),
    ...(stored ? [] : sizeProblems('rollout', rollout, LIMIT.rolloutBytes, remedy)),
    ...(stored ? [] : selectorProblems(spec)),
  ];
  if (problems.length > 0) return refuse(400, problems);

  // A workload that is scaled to zero must neither break its chart's upgrade nor fail an automation.
  // A restore may bring the workload after its rollout.
  const isCopy = !stored && isRestored(metadata);
  const mayBeEmpty = Boolean(stored ?? principal) || isCopy;
  const decision = await judgeRun({ ...admission, userInfo: user }, mayBeEmpty, context, signal);
  return isCopy ? { ...decision, warnings: [{ message: RESTORED_ROLLOUT }] } : decision;
}

/** The API server has checked the caller's right to the rollout itself, but not that of a user whom the caller stands for. */
async function rightsProblems(
  { client }: WebhookContext,
  namespace: string,
  user: UserInfo,
  isOnBehalf: boolean,
): Promise<Problem[]> {
  const cause = isOnBehalf ? 'an automation creates rollouts and requests' : 'a rollout creates requests';
  for (const resource of isOnBehalf ? [ROLLOUTS, REQUESTS] : [REQUESTS]) {
    if (await isAllowed(client, { verb: 'create', resource, namespace }, user)) continue;
    const remedy = isOnBehalf ? bindingRemedy(user.username, namespace) : 'ask for that right';
    const message = `${cause} for its user, but ${quote(user.username)} may not create ${resource.plural} in namespace ${namespace}; ${remedy}`;
    return [{ reason: CAUSE.requestsForbidden, message }];
  }
  return [];
}
