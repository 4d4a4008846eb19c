import { LABEL } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import type { Rollout } from '../../api/rollout.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoring } from '../../kube/errors.ts';
import { controllerOf, keyOf } from '../../kube/object.ts';
import { isSameOwner, TopOwners, type Owner } from '../../kube/owners.ts';
import { PODS, type Pod } from '../../kube/resources.ts';
import { matchesSelector } from '../../kube/selector.ts';
import { workloadKindOf, type TargetSpec, type WorkloadKind } from '../../kube/workloads.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { listMetadata } from '../cluster/metadata.ts';
import type { Session } from '../cluster/session.ts';
import { podsOfTopic, type Topic } from '../cluster/topic.ts';
import { formatWorkload } from '../input/reference.ts';
import type { RestartView } from '../view/model.ts';
import { requestView } from '../view/request.ts';
import { isOfLatestRun } from '../view/rollout.ts';
import { viewOf } from '../view/view.ts';
import type { Related } from './entries.ts';

export interface Records {
  requests: readonly RecreateRequest[];
  rollouts: readonly Rollout[];
  /** The topic's Pods that exist now. */
  pods: readonly Pod[];
}

/** Generated parts of names have no vowels, so Deployment `web` is not taken for the owner of `web-cache-x7k2p`. */
const RANDOM = '[bcdfghjklmnpqrstvwxz2456789]';
const POD_NAME_ENDINGS: Record<WorkloadKind, RegExp> = {
  Deployment: new RegExp(`^${RANDOM}{6,10}-${RANDOM}{5}$`),
  StatefulSet: /^\d+$/,
  DaemonSet: new RegExp(`^${RANDOM}{5}$`),
  ReplicaSet: new RegExp(`^${RANDOM}{5}$`),
};

/** A rollout is listed in place of its latest run's requests, unless the user asked about one Pod or that rollout. */
export function selectHistory({ requests, rollouts, pods }: Records, topic: Topic | undefined): RestartView[] {
  if (topic?.kind === 'Pod') return requests.filter(({ spec }) => spec.podName === topic.name).map(requestView);
  if (topic?.kind === 'Request') return requests.filter((one) => one.metadata.name === topic.name).map(requestView);
  if (topic?.kind === 'Automation')
    return rollouts.filter((run) => automationOf(run) === topic.name).map((run) => viewOf(run));

  const chosen = rollouts.filter(({ metadata, spec }) =>
    topic?.kind === 'Rollout' ? metadata.name === topic.name : !topic || restartsTopic(spec, topic, pods),
  );
  const byUid = new Map(chosen.map((rollout) => [rollout.metadata.uid, rollout]));
  const podNames = new Set(pods.map(({ metadata }) => metadata.name));
  const isShown = (request: RecreateRequest): boolean => {
    const owner = byUid.get(request.metadata.labels?.[LABEL.rolloutUid] ?? '');
    if (topic?.kind === 'Rollout') return owner !== undefined;
    if (owner && isOfLatestRun(request, owner)) return false;
    const { podName } = request.spec;
    if (topic?.kind !== 'Workload') return true;
    return owner?.spec.targetRef !== undefined || podNames.has(podName) || isNamedAfter(podName, topic.owner);
  };
  return [...chosen, ...requests.filter(isShown)].map((restart) => viewOf(restart));
}

/** Whether a rollout with this target restarts the workload, or some of its Pods. */
export function restartsTopic(target: TargetSpec, topic: Topic, pods: readonly Pod[]): boolean {
  const { targetRef, selector, podNames } = target;
  if (topic.kind !== 'Workload') return false;
  if (targetRef) return isSameOwner(targetRef, topic.owner);
  const isChosen = ({ metadata }: Pod): boolean =>
    (podNames?.includes(metadata.name) ?? true) && matchesSelector(selector ?? {}, metadata.labels);
  return pods.some(isChosen) || (podNames?.some((name) => isNamedAfter(name, topic.owner)) ?? false);
}

export function indexRelated({ requests, rollouts }: Records): (view: RestartView) => Related {
  const rolloutUidOf = ({ metadata }: RecreateRequest): string | undefined => metadata.labels?.[LABEL.rolloutUid];
  const byRollout = Map.groupBy(requests, rolloutUidOf);
  const automations = new Map(rollouts.map((rollout) => [rollout.metadata.uid, automationOf(rollout)]));
  return ({ kind, object, uid }) =>
    kind === 'Request'
      ? { requests: [object], automation: automations.get(rolloutUidOf(object) ?? '') }
      : {
          requests: byRollout.get(uid)?.filter((one) => isOfLatestRun(one, object)) ?? [],
          automation: automations.get(uid),
        };
}

function automationOf(rollout: Rollout): string | undefined {
  const owner = controllerOf(rollout);
  return owner?.kind === AUTOMATIONS.kind ? owner.name : undefined;
}

/** A request does not record its Pod's workload. If the Pod is gone, only its name can show the workload. */
function isNamedAfter(podName: string, owner: Owner): boolean {
  const kind = workloadKindOf(owner);
  if (!kind || !podName.startsWith(`${owner.name}-`)) return false;
  return POD_NAME_ENDINGS[kind].test(podName.slice(owner.name.length + 1));
}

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
