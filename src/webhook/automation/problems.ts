import type { Automation, AutomationSpec } from '../../api/automation.ts';
import { CAUSE } from '../../api/causes.ts';
import { LIMIT } from '../../api/limits.ts';
import { REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import { mayReplace } from '../../domain/replace.ts';
import { scheduleProblem } from '../../domain/schedule.ts';
import { isAllowed, type UserInfo } from '../../kube/access.ts';
import type { KubeClient } from '../../kube/client.ts';
import { SOURCES } from '../../kube/config-objects.ts';
import type { Draft } from '../../kube/object.ts';
import { quote } from '../../kube/text.ts';
import { fieldProblem, sizeProblems, type Problem } from '../problem.ts';
import { bareReloadProblems, listProblems } from '../request/problems.ts';
import { bindingRemedy, reasonProblems, replacingProblems } from '../requester.ts';
import { selectorProblems } from '../rollout/problems.ts';

/** What is wrong with the object itself. */
export function specProblems(automation: Draft<Automation>, nowMs: number): Problem[] {
  const { metadata, spec } = automation;
  const timeProblems = (['schedule', 'window'] as const).flatMap((key) => {
    const problem = spec[key] && scheduleProblem(spec[key], nowMs);
    if (!problem) return [];
    const reason = problem.field === 'cron' ? CAUSE.invalidSchedule : CAUSE.invalidTimeZone;
    return fieldProblem(reason, `spec.${key}.${problem.field}`, problem.message);
  });
  const { annotations, labels } = metadata;
  const remedy = 'shorten its lists, labels and annotations';
  return [
    ...timeProblems,
    ...(spec.rollout.containers ? listProblems(spec.rollout.containers) : []),
    ...bareReloadProblems(automation),
    ...selectorProblems(spec.rollout),
    ...reasonProblems(metadata),
    // The status is left out, so that what the controller has written cannot block an edit.
    ...sizeProblems('automation', { annotations, labels, spec }, LIMIT.rolloutBytes, remedy),
  ];
}

/** What the automation would do in the user's name that the user may not do. */
export async function rightsProblems(
  client: KubeClient,
  namespace: string,
  spec: AutomationSpec,
  user: UserInfo,
): Promise<Problem[]> {
  const who = quote(user.username);
  const problems: Problem[] = [];
  for (const kind of [ROLLOUTS, REQUESTS]) {
    const action = { verb: 'create', resource: kind, namespace };
    const lack = `an automation creates rollouts and requests for its user, but ${who} may not create ${kind.plural} in namespace ${namespace}`;
    if (!(await isAllowed(client, action, user))) {
      problems.push({ reason: CAUSE.requestsForbidden, message: `${lack}; ask for that right` });
    } else if (!(await isAllowed(client, action, { username: user.username, groups: user.groups }))) {
      // Each run is judged by what is stored of the user. One binding gives both rights, so it is named once.
      const message = `${lack} unattended; ${bindingRemedy(user.username, namespace)}`;
      return [{ reason: CAUSE.requestsForbidden, message }];
    }
  }
  // A run reveals when a source changes and which keys it has, so the user must be allowed to read the source.
  for (const [index, { kind, name }] of (spec.onConfigChange?.also ?? []).entries()) {
    if (await isAllowed(client, { verb: 'get', resource: SOURCES[kind], namespace, name }, user)) continue;
    const text = `${who} may not read ${kind} ${quote(name)} in namespace ${namespace}; ask for that right, or leave it out`;
    problems.push(fieldProblem(CAUSE.sourceForbidden, `spec.onConfigChange.also[${index}]`, text));
  }
  if (!mayReplace(spec)) return problems;
  const stored = { username: user.username, groups: user.groups };
  return [...problems, ...(await replacingProblems(client, namespace, spec.rollout.targetRef, stored))];
}
