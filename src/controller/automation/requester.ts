import type { Automation } from '../../api/automation.ts';
import { ANNOTATION } from '../../api/names.ts';
import { REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import { mayReplace, rightsToReplace } from '../../domain/replace.ts';
import { isAllowed, type Action } from '../../kube/access.ts';
import type { KubeClient } from '../../kube/client.ts';
import { SOURCES } from '../../kube/config-objects.ts';
import { shell } from '../../kube/shell.ts';
import { quote } from '../../kube/text.ts';

/** Why the automation may no longer act in its requester's name. Admission would say so only at the next change. */
export async function requesterRefusalOf(
  client: KubeClient,
  { metadata, spec }: Automation,
): Promise<string | undefined> {
  const { namespace = '', name, annotations = {} } = metadata;
  const { [ANNOTATION.requestedBy]: username, [ANNOTATION.requesterGroups]: groups = '[]' } = annotations;
  const remedy = `to run it in your name: ${shell`kubectl annotate --overwrite --namespace ${namespace} crra/${name} ${ANNOTATION.requestedBy}=me`}`;
  if (!username) return `it was stored without admission, so it has no requester; ${remedy}`;
  const user = { username, groups: JSON.parse(groups) as string[] };
  const actions: Action[] = [
    ...[ROLLOUTS, REQUESTS].map((resource) => ({ verb: 'create', resource })),
    ...(spec.onConfigChange?.also ?? []).map((source) => ({
      verb: 'get',
      resource: SOURCES[source.kind],
      name: source.name,
    })),
    ...(mayReplace(spec) ? rightsToReplace(spec.rollout.targetRef) : []),
  ];
  for (const action of actions) {
    if (await isAllowed(client, { ...action, namespace }, user)) continue;
    return `its requester ${quote(username)} may not ${[action.verb, action.resource.plural, action.name].join(' ').trim()}; grant that again, or ${remedy}`;
  }
  return undefined;
}
