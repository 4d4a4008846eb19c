// Finds the workloads that `auto` makes automations for, whether or not they have Pods.
import { alwaysComesBack, isLive, isStaticPod } from '../../domain/pod.ts';
import { isOnDelete } from '../../domain/replace.ts';
import { ignoring } from '../../kube/errors.ts';
import { servedKinds } from '../../kube/kinds.ts';
import type { Metadata } from '../../kube/object.ts';
import type { Owner } from '../../kube/owners.ts';
import { PODS, resource, type Pod, type Resource } from '../../kube/resources.ts';
import { workloadResource, type Workload } from '../../kube/workloads.ts';
import { isOfOperator } from '../restart/search.ts';
import { placeOf, placesOf } from './followers.ts';
import type { Survey } from './survey.ts';

export interface Member {
  namespace: string;
  owner: Required<Owner>;
  annotations?: Metadata['annotations'];
  /** Whether a new template replaces no Pod until someone deletes it. */
  isOnDelete?: boolean;
  /** A Pod as its template describes it, if its kind has one. */
  template?: Pod;
  /** Its live Pods, which may have injected containers, and the template. */
  pods: Pod[];
}

/** Without `kinds`, every workload that can be restarted. */
export interface Choice {
  kinds?: readonly Resource[];
  labelSelector?: string;
}

const ARGO_ROLLOUTS = resource('argoproj.io/v1alpha1', 'Rollout', 'rollouts');
const USUAL_KINDS = (['Deployment', 'StatefulSet', 'DaemonSet'] as const).map(workloadResource);

/** Those of these kinds that the cluster serves. To ask for another would give a user without rights a refusal. */
export async function served({ session }: Survey, kinds: readonly Resource[]): Promise<Resource[]> {
  const all = await servedKinds(session.client);
  return kinds.filter(({ apiVersion, kind }) => all.some((one) => one.apiVersion === apiVersion && one.kind === kind));
}

/** They come in the order of their namespaces, kinds and names. */
export async function readMembers(survey: Survey, choice: Choice): Promise<{ members: Member[]; gaps: string[] }> {
  const { labelSelector } = choice;
  const kinds = choice.kinds ?? [...USUAL_KINDS, ...(await served(survey, [ARGO_ROLLOUTS]))];
  const listed = await survey.list(PODS);
  const pods = listed.items.filter(isLive);
  await survey.readOwners(pods);
  const byPlace = Map.groupBy(
    pods.flatMap((pod) => placesOf(pod, survey).map((place) => ({ place, pod }))),
    ({ place }) => place,
  );
  const gaps = [listed.gap];
  const members = new Map<string, Member>();
  function add(member: Omit<Member, 'pods'>): void {
    const place = placeOf(member.namespace, member.owner);
    const own = (byPlace.get(place) ?? []).map(({ pod }) => pod).concat(member.template ?? []);
    if (!members.has(place) && !own.some(isOfOperator)) members.set(place, { ...member, pods: own });
  }

  for (const kind of kinds) {
    const { items, gap } = await survey.list(kind as Resource<Workload>, { labelSelector });
    gaps.push(gap);
    const whole = await survey.each('Reading templates', items, (item) => withReferredTemplate(item, survey));
    for (const item of whole) add(memberOf(kind, item));
  }
  // Other kinds, such as a database operator's, are known only by their Pods.
  for (const pod of choice.kinds || labelSelector ? [] : pods) {
    const { apiVersion = '', kind = '', name } = survey.ownerOf(pod) ?? {};
    const isListed = kinds.some((one) => one.kind === kind && one.apiVersion === apiVersion);
    // A Job or a pipeline's run soon goes, and would leave an automation that is never ready again.
    const isLasting = pod.spec.containers.some((container) => alwaysComesBack(pod, container));
    if (name && !isListed && isLasting && !isStaticPod(pod))
      add({ namespace: pod.metadata.namespace ?? '', owner: { apiVersion, kind, name } });
  }
  const sorted = [...members].sort(([a], [b]) => (a < b ? -1 : 1));
  return { members: sorted.map(([, member]) => member), gaps: gaps.filter((gap) => gap !== undefined) };
}

function memberOf({ apiVersion, kind }: Resource, workload: Workload): Omit<Member, 'pods'> {
  const { metadata, spec } = workload;
  const { namespace = '', name, uid, annotations } = metadata;
  const owner = { apiVersion, kind, name };
  const { metadata: own, spec: podSpec } = spec?.template ?? {};
  const { labels, annotations: podAnnotations } = own ?? {};
  const ownerReferences = [{ ...owner, uid, controller: true }];
  const template = podSpec?.containers && {
    metadata: { ...metadata, labels, annotations: podAnnotations, ownerReferences },
    spec: podSpec,
  };
  return { namespace, owner, annotations, template, isOnDelete: isOnDelete(workload) };
}

/** An Argo Rollout may take its template from a Deployment. Reloader's annotations are then on that, too. */
async function withReferredTemplate(item: Workload, { session }: Survey): Promise<Workload> {
  const { metadata, spec } = item as Workload & { spec?: { workloadRef?: Owner } };
  if (spec?.workloadRef?.kind !== 'Deployment') return item;
  const key = { namespace: metadata.namespace, name: spec.workloadRef.name };
  const referred = await session.client.get(workloadResource('Deployment'), key).catch(ignoring(403));
  const annotations = { ...referred?.metadata.annotations, ...metadata.annotations };
  return { metadata: { ...metadata, annotations }, spec: referred?.spec };
}
