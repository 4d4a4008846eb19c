import { hash } from 'node:crypto';
import { CAUSE } from '../api/causes.ts';
import { LIMIT } from '../api/limits.ts';
import { ANNOTATION, LABEL } from '../api/names.ts';
import { rightsToReplace } from '../domain/replace.ts';
import { isAllowed, type UserInfo } from '../kube/access.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Metadata } from '../kube/object.ts';
import type { Owner } from '../kube/owners.ts';
import { shell } from '../kube/shell.ts';
import { quote } from '../kube/text.ts';
import { metadataProblem, type Problem } from './problem.ts';

/** Who asks for a restart. */
export interface Requester {
  username: string;
  groups: readonly string[];
}

export function requesterOf({ username, groups = [] }: UserInfo): Requester {
  return { username, groups };
}

export function stampOf({ username, groups }: Requester): Record<string, string> {
  return { [ANNOTATION.requestedBy]: username, [ANNOTATION.requesterGroups]: JSON.stringify(groups) };
}

/** The requester that the annotations name. Trust it only on a stored rollout, or from our controller. */
export function stampedRequester({ annotations }: Partial<Metadata>): Requester | undefined {
  const username = annotations?.[ANNOTATION.requestedBy];
  const groups = annotations?.[ANNOTATION.requesterGroups];
  return username === undefined || groups === undefined
    ? undefined
    : { username, groups: JSON.parse(groups) as string[] };
}

/** The creator of the rollout for which our controller makes this request. Undefined for any other caller. */
export function rolloutCreator(
  metadata: Partial<Metadata>,
  caller: UserInfo,
  controllerUser: string,
): Requester | undefined {
  const isFromRollout = caller.username === controllerUser && metadata.labels?.[LABEL.rolloutUid] !== undefined;
  return isFromRollout ? stampedRequester(metadata) : undefined;
}

/** Azure RBAC and GKE's IAM know a user by `extra`. That can hold a credential, so it is not stored with the requester. */
export function bindingRemedy(username: string, namespace: string): string {
  const name = `crr-operator-restart-${hash('sha256', username).slice(0, 8)}`;
  const command = shell`kubectl create rolebinding ${name} --clusterrole=crr-operator-restart --user=${username} -n ${namespace}`;
  return `runs are judged by name and groups alone, so rights from a cloud's IAM do not count; an admin can grant the right with: ${command}`;
}

/** The controller patches the workload for the user, so the user must be allowed to. */
export async function replacingProblems(
  client: KubeClient,
  namespace: string,
  target: Owner | undefined,
  user: UserInfo,
): Promise<Problem[]> {
  for (const action of rightsToReplace(target)) {
    if (await isAllowed(client, { ...action, namespace }, user)) continue;
    const what = [action.resource.plural, action.name].filter(Boolean).join('/');
    const message = `replacing Pods changes their workload, but ${quote(user.username)} may not patch ${what} in namespace ${namespace}; ask for a role with that right, or set replacePods to Never`;
    return [{ reason: CAUSE.workloadForbidden, message }];
  }
  return [];
}

export function reasonProblems({ annotations }: Partial<Metadata>): Problem[] {
  const length = annotations?.[ANNOTATION.reason]?.length ?? 0;
  if (length <= LIMIT.reasonLength) return [];
  const text = `it has ${length} characters; shorten it to ${LIMIT.reasonLength}`;
  return [metadataProblem(CAUSE.reasonTooLong, 'annotation', ANNOTATION.reason, text)];
}
