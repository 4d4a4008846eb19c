import { configUsesOf, grantSecretsCommand } from '../../domain/config.ts';
import { restartableContainers } from '../../domain/pod.ts';
import { SECRETS, type Pod } from '../../kube/resources.ts';
import type { Session } from '../cluster/session.ts';
import { listSome } from '../input/suggest.ts';
import { controllerMay } from './controller-rights.ts';
import { about, type Finding } from './finding.ts';
import type { Install } from './install.ts';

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
