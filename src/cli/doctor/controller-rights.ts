import { COMPONENT } from '../../api/names.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import { configUsesOf, grantSecretsCommand } from '../../domain/config.ts';
import { restartableContainers } from '../../domain/pod.ts';
import { mayReplace, rightsToReplace } from '../../domain/replace.ts';
import type { Action } from '../../kube/access.ts';
import { ignoring } from '../../kube/errors.ts';
import type { KubeObject } from '../../kube/object.ts';
import { groupOf, resource, SECRETS, type Pod } from '../../kube/resources.ts';
import { REINSTALL } from '../cluster/controller-state.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import type { Session } from '../cluster/session.ts';
import { listSome } from '../input/suggest.ts';
import { about, type Finding } from './finding.ts';
import type { Install } from './install.ts';

/** Unlike the cluster-wide review, this one is open to a namespace's admin, who is the one to grant the right. */
const LOCAL_REVIEWS = resource<KubeObject & { status?: { allowed?: boolean } }>(
  'authorization.k8s.io/v1',
  'LocalSubjectAccessReview',
  'localsubjectaccessreviews',
);

/** One answer for each action. Undefined if the caller may not ask. */
export function controllerMay(
  { client, namespace }: Session,
  install: Pick<Install, 'namespace'>,
  actions: readonly Action[],
): Promise<boolean[] | undefined> {
  const account = {
    user: `system:serviceaccount:${install.namespace}:${COMPONENT.controller}`,
    groups: ['system:serviceaccounts', `system:serviceaccounts:${install.namespace}`, 'system:authenticated'],
  };
  return inParallel(actions, async ({ resource: kind, ...action }) => {
    const spec = {
      ...account,
      resourceAttributes: { ...action, namespace, group: groupOf(kind), resource: kind.plural },
    };
    return (await client.create(LOCAL_REVIEWS, { metadata: { namespace }, spec })).status?.allowed === true;
  }).catch(ignoring(403));
}

/** A namespace in which no automation replaces Pods gets no finding. */
export async function checkReplacing(session: Session, install: Install): Promise<Finding[]> {
  const { client, namespace } = session;
  const automations = await client.list(AUTOMATIONS, { namespace }).catch(ignoring(403, 404));
  const isUsed = automations?.some(({ spec }) => mayReplace(spec));
  const answers = isUsed ? await controllerMay(session, install, rightsToReplace(undefined)) : undefined;
  if (!answers) return [];
  const { ok, fail } = about('replacePods');
  if (answers.every(Boolean)) return [ok('the controller may patch workloads')];
  return [fail('the controller may not patch Deployments, StatefulSets and DaemonSets', REINSTALL)];
}

/** Whether the controller may read the Secrets that the Pod's containers use. A Pod without any gets no finding. */
export async function checkSecrets(session: Session, install: Install, pod: Pod): Promise<Finding[]> {
  const { namespace } = session;
  const uses = restartableContainers(pod).flatMap((container) => configUsesOf(pod, container));
  const names = [...new Set(uses.filter(({ kind }) => kind === 'Secret').map(({ name }) => name))];
  if (names.length === 0) return [];

  const answers = await controllerMay(
    session,
    install,
    names.map((name) => ({ verb: 'get', resource: SECRETS, name })),
  );
  const { ok, warn, skip } = about('Secrets');
  if (!answers) {
    return [skip('you may not ask what the controller may read', "have the namespace's admin run kubectl crr doctor")];
  }
  const denied = names.filter((_, index) => !answers[index]);
  if (denied.length === 0) return [ok(`the controller may read ${listSome(names)}`)];
  const effect = 'a restart cannot check that they are current, and no automation can follow them';
  return [
    warn(
      `the controller may not read ${listSome(denied)}, so ${effect}`,
      grantSecretsCommand(namespace, install.namespace),
    ),
  ];
}
