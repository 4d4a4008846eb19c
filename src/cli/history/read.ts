import { LABEL } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoring } from '../../kube/errors.ts';
import { keyOf } from '../../kube/object.ts';
import { TopOwners } from '../../kube/owners.ts';
import { PODS, type Pod } from '../../kube/resources.ts';
import { workloadKindOf } from '../../kube/workloads.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { listMetadata } from '../cluster/metadata.ts';
import type { Session } from '../cluster/session.ts';
import { podsOfTopic, type Topic } from '../cluster/topic.ts';
import { formatWorkload } from '../input/reference.ts';
import type { Records } from './select.ts';

/** No namespace means all of them. */
export async function readRecords(
  topic: Topic | undefined,
  namespace: string | undefined,
  session: Session,
): Promise<Records> {
  const { client } = session;
  const needsRollouts = topic?.kind === 'Rollout' || topic?.kind === 'Automation';
  const [requests, rollouts = [], pods = []] = await Promise.all([
    client.list(REQUESTS, { namespace }),
    // A user who may not list rollouts sees their requests one by one instead.
    client.list(ROLLOUTS, { namespace }).catch(needsRollouts ? undefined : ignoring(403)),
    topic && podsOfTopic(topic, session).catch(ignoring(403)),
  ]);
  return { requests, rollouts, pods };
}

/** The top owner of each request's Pod, as `deploy/web`, by the request's UID. */
export async function readOwners(
  client: KubeClient,
  requests: readonly RecreateRequest[],
): Promise<Map<string, string | undefined>> {
  const namespaces = [...new Set(requests.map(({ metadata }) => metadata.namespace))];
  const lists = await inParallel(namespaces, (namespace) => listMetadata(client, PODS, { namespace }).catch(() => []));
  const pods = new Map(lists.flat().map((metadata) => [keyOf(metadata), { metadata } as Pod]));
  const topOwners = new TopOwners(client);
  const found = await inParallel(requests, async (request) => {
    const { namespace, uid } = request.metadata;
    const pod = pods.get(keyOf({ namespace, name: request.spec.podName }));
    const owner = pod && (await topOwners.of(pod));
    return [uid, owner ? formatWorkload(owner) : ownerByLabels(request)] as const;
  });
  return new Map(found);
}

/** For a Pod that is gone. The labels of a rollout's request name the workload, but not its API group. */
function ownerByLabels({ metadata }: RecreateRequest): string | undefined {
  const { [LABEL.workloadKind]: kind, [LABEL.workloadName]: name } = metadata.labels ?? {};
  if (!kind || !name) return undefined;
  return workloadKindOf({ kind, name }) ? formatWorkload({ kind, name }) : `${kind.toLowerCase()}/${name}`;
}
