// Finds the workloads of --all, -A and `KIND -l`, and decides which of their Pods are left out.
import { COMPONENT, componentLabels, type Component } from '../../api/names.ts';
import { isLive, isOfJob, isStaticPod, restartableContainers, restartPolicyOf } from '../../domain/pod.ts';
import { controllerOf, type Metadata } from '../../kube/object.ts';
import { REPLICA_SETS, replicaSetOf } from '../../kube/owners.ts';
import { PODS, type Container, type Pod } from '../../kube/resources.ts';
import { formatSelector, matchesSelector } from '../../kube/selector.ts';
import { quote } from '../../kube/text.ts';
import { mustFindKind } from '../cluster/discovery.ts';
import { checkNamespace } from '../cluster/look-up.ts';
import { listMetadata } from '../cluster/metadata.ts';
import type { Session } from '../cluster/session.ts';
import { CliError } from '../exit.ts';
import { formatWorkload } from '../input/reference.ts';
import { listNames } from '../input/suggest.ts';
import { withoutManagedFields } from '../terminal/format.ts';
import { actionOf } from '../view/model.ts';
import { draftRollout, type Draft } from './draft.ts';
import { assertExact, readNarrowing, type Narrowing } from './narrowing.ts';
import type { RestartFlags } from './selection.ts';
import { withPodNames } from './target.ts';

/** The rollouts of a command that spans workloads, in the order in which they start. */
export interface Plan {
  drafts: Draft[];
  leftOut: LeftOut[];
}

export interface LeftOut {
  pod: Pod;
  why: string;
}

export interface Found {
  pods: Pod[];
  /** The controller of each ReplicaSet, by the ReplicaSet's UID. */
  replicaSetOwners: ReadonlyMap<string, OwnerReference | undefined>;
  /** The UIDs of the workloads that a kind and the selectors chose. Undefined if no kind was given. */
  chosen?: ReadonlySet<string>;
}

type OwnerReference = NonNullable<ReturnType<typeof controllerOf>>;

export async function search(kinds: readonly string[], flags: RestartFlags, session: Session): Promise<Plan> {
  const { client } = session;
  const namespace = flags.allNamespaces ? undefined : session.namespace;
  const { selector: labelSelector, fieldSelector, node, nodeSelector } = flags;
  // As in kubectl, the selectors apply to the kind that is named.
  const workloads: Metadata[] = [];
  for (const text of kinds) {
    const resource = await mustFindKind(client, text);
    workloads.push(...(await listMetadata(client, resource, { namespace, labelSelector, fieldSelector })));
  }
  const chosen = kinds.length > 0 ? new Set(workloads.map(({ uid }) => uid)) : undefined;
  const narrowing = await readNarrowing(chosen ? { node, nodeSelector } : flags, session, namespace);
  assertExact(narrowing);

  const pods: Pod[] = [];
  const query = { namespace, labelSelector: formatSelector(narrowing.fields.selector ?? {}) };
  for await (const { items } of client.pages(PODS, query)) {
    // Managed fields are about half of a Pod's size, and with -A every Pod of the cluster is in memory.
    pods.push(...items.filter((pod) => isLive(pod) && narrowing.includes(pod)).map(withoutManagedFields));
  }
  const sets = pods.some(replicaSetOf) ? await listMetadata(client, REPLICA_SETS, { namespace }) : [];
  const replicaSetOwners = new Map(sets.map((metadata) => [metadata.uid, controllerOf({ metadata })]));

  const plan = planSearch({ pods, replicaSetOwners, chosen }, narrowing, flags);
  if (plan.drafts.length + plan.leftOut.length > 0) return plan;
  const where = namespace ? `namespace ${quote(namespace)}` : 'any namespace';
  const what = chosen ? `${kinds.join(' or ')} with live Pods` : 'live Pod';
  if (namespace) await checkNamespace(session);
  throw new CliError(`no ${what} matches in ${where}`);
}

/** One rollout for each workload that has a chosen container, and one for each namespace's Pods without an owner. */
export function planSearch(found: Found, narrowing: Narrowing, flags: RestartFlags): Plan {
  const members = found.pods.flatMap((pod) => {
    const owner = ownerToRestart(pod, found);
    const key = `${pod.metadata.namespace} ${owner ? formatWorkload(owner) : '~'}`;
    return owner || !found.chosen ? { pod, owner, key } : [];
  });
  const candidates = members.map(({ pod }) => pod);
  checkContainers(candidates, flags);

  const plan: Plan = { drafts: [], leftOut: [] };
  const affected = members.filter(({ pod }) => chosenContainers(pod, flags).length > 0);
  const groups = Map.groupBy(affected, ({ key }) => key);
  for (const [, group] of [...groups].toSorted(([a], [b]) => (a < b ? -1 : 1))) {
    const pods: Pod[] = [];
    for (const { pod } of group) {
      const why = flags.all || flags.allNamespaces ? whyLeftOut(pod, flags) : undefined;
      if (why) plan.leftOut.push({ pod, why });
      else pods.push(pod);
    }
    if (pods.length === 0) continue;
    const { owner } = group[0] ?? {};
    const targetRef = owner && { apiVersion: owner.apiVersion, kind: owner.kind, name: owner.name };
    const whole = { ...(targetRef && { targetRef }), ...narrowing.fields };
    const isWhole = owner && pods.length === group.length && !narrowing.needsPodNames;
    const present = new Set(pods.flatMap((pod) => chosenContainers(pod, flags)).map(({ name }) => name));
    const container = flags.container?.filter((name) => present.has(name));
    const target = isWhole ? whole : withPodNames(whole, pods);
    const draft = draftRollout({ target, pods }, { ...flags, container }, pods[0]?.metadata.namespace ?? '');
    if (draft.steps.some(({ spec }) => spec)) plan.drafts.push(draft);
    else plan.leftOut.push(...pods.map((pod) => ({ pod, why: 'the container has not started' })));
  }
  return plan;
}

/** The rollout's `targetRef`: the Pod's top owner or, if a kind was given, the owner that was chosen. */
function ownerToRestart(pod: Pod, { replicaSetOwners, chosen }: Found): OwnerReference | undefined {
  const direct = controllerOf(pod);
  const owners = [direct && replicaSetOwners.get(direct.uid), direct];
  return owners.find((owner) => owner && (chosen?.has(owner.uid) ?? true));
}

function chosenContainers(pod: Pod, { container }: RestartFlags): Container[] {
  return restartableContainers(pod).filter(({ name }) => container?.includes(name) ?? true);
}

/** A workload may lack a container, but a name that no Pod has is a mistake. */
function checkContainers(pods: readonly Pod[], { container = [] }: RestartFlags): void {
  const present = new Set(pods.flatMap(restartableContainers).map(({ name }) => name));
  const unknown = container.find((name) => !present.has(name));
  if (unknown === undefined || pods.length === 0) return;
  throw new CliError(
    `no Pod that matches has a container ${quote(unknown)}`,
    `Choose from: ${listNames(unknown, [...present])}.`,
  );
}

function whyLeftOut(pod: Pod, flags: RestartFlags): string | undefined {
  if (isStaticPod(pod)) return `a static Pod cannot be ${actionOf(flags).done} in place`;
  // Even a native sidecar is gone for good if the Job ends meanwhile.
  if (isOfJob(pod)) return "a Job's container might not come back";
  const policy = chosenContainers(pod, flags)
    .map((container) => restartPolicyOf(pod, container))
    .find((name) => name !== 'Always');
  if (policy) return `with restartPolicy ${policy} the container might not come back`;
  return isOfOperator(pod) ? 'crr-operator itself carries out the restarts' : undefined;
}

export function isOfOperator({ metadata }: Pod): boolean {
  return (Object.keys(COMPONENT) as Component[]).some((component) =>
    matchesSelector({ matchLabels: componentLabels(component) }, metadata.labels),
  );
}
