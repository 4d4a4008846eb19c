// Finds the kind that a word such as `rollout` or `clonesets.apps.kruise.io` means in this cluster.
import type { KubeClient } from './client.ts';
import { apiGroupOf, type Owner } from './owners.ts';
import { groupOf, type Resource } from './resources.ts';
import { workloadKindOf } from './workloads.ts';

export interface ServedKind extends Resource {
  shortNames: string[];
}

interface AggregatedGroups {
  items: {
    metadata: { name?: string };
    versions?: {
      version: string;
      resources?: { resource: string; responseKind?: { kind: string }; scope: string; shortNames?: string[] }[];
    }[];
  }[];
}

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
const REMEMBERED_MS = 10_000;

/** Of the core group, which `/apis` does not list, only this kind owns Pods in a namespace. */
const REPLICATION_CONTROLLERS: ServedKind = {
  apiVersion: 'v1',
  kind: 'ReplicationController',
  plural: 'replicationcontrollers',
  shortNames: ['rc'],
};

const discovered = new WeakMap<KubeClient, { kinds: Promise<ServedKind[]>; untilMs: number }>();

/** The namespaced kinds, once for each version. A group's preferred version comes first. */
export function servedKinds(client: KubeClient): Promise<ServedKind[]> {
  const known = discovered.get(client);
  if (known && performance.now() < known.untilMs) return known.kinds;
  const kinds = client.transport.json<AggregatedGroups>({ path: '/apis', accept: AGGREGATED }).then(kindsIn);
  discovered.set(client, { kinds, untilMs: performance.now() + REMEMBERED_MS });
  kinds.catch(() => discovered.delete(client));
  return kinds;
}

function kindsIn({ items }: AggregatedGroups): ServedKind[] {
  const kinds = items.flatMap(({ metadata, versions = [] }) =>
    versions.flatMap(({ version, resources = [] }) =>
      resources
        .filter(({ scope }) => scope === 'Namespaced')
        .map(({ resource, responseKind, shortNames = [] }) => ({
          apiVersion: `${metadata.name}/${version}`,
          kind: responseKind?.kind ?? '',
          plural: resource,
          shortNames,
        })),
    ),
  );
  return [REPLICATION_CONTROLLERS, ...kinds];
}

/** The parts of `KIND`, `KIND.GROUP` or `KIND.VERSION.GROUP`. */
export function splitKind(text: string): { name: string; version?: string; group?: string } {
  const [, name = '', version, group] = /^([^.]*)(?:\.(v\d\w*))?(?:\.(.+))?$/.exec(text.toLowerCase()) ?? [];
  return { name, version, group };
}

/** Only Kubernetes' own groups, such as batch, have no dot in their name. No CRD can add a kind to those. */
function isBuiltIn(group: string): boolean {
  return !group.includes('.');
}

/** What the text may mean, one kind for each group. As in kubectl, a full name wins over a short one. */
export function matchKinds(kinds: readonly ServedKind[], text: string): ServedKind[] {
  const { name, version, group } = splitKind(text);
  const candidates = kinds.filter(
    (kind) =>
      (group === undefined || groupOf(kind) === group || groupOf(kind).startsWith(`${group}.`)) &&
      (version === undefined || kind.apiVersion.endsWith(`/${version}`)),
  );
  const byFullName = candidates.filter(({ kind, plural }) => name === plural || name === kind.toLowerCase());
  const matches = byFullName.length > 0 ? byFullName : candidates.filter(({ shortNames }) => shortNames.includes(name));
  const certain = matches.find((kind) => groupOf(kind) === group || isBuiltIn(groupOf(kind)));
  return certain ? [certain] : [...Map.groupBy(matches, groupOf).values()].flatMap((same) => same.slice(0, 1));
}

/** Other groups reuse these names, as the metrics API does for Pods, but nobody means those. */
const CORE_NAMES = /^(pods?|po|services?|svc|configmaps?|cm|secrets?)$/i;
const WORKLOAD_REMEDY = 'name the workload, such as a Deployment, or choose the Pods with selector or podNames';

/**
 * Explains an owner that controls no Pod. The text follows the owner's kind and name. `isMistake` means that waiting
 * will not help. Without it, a GitOps tool may be about to create the workload, or its CRD.
 */
export async function whyNoPods(client: KubeClient, owner: Owner): Promise<{ text: string; isMistake: boolean }> {
  const group = apiGroupOf(owner);
  const mistake = (text: string) => ({ text: `can have no Pods: ${text}`, isMistake: true });
  const awaited = (text: string) => ({ text: `of ${owner.apiVersion} controls no Pod: ${text}`, isMistake: false });
  if (isBuiltIn(group) && CORE_NAMES.test(owner.kind)) return mistake(`it is no workload; ${WORKLOAD_REMEDY}`);
  const kinds = await servedKinds(client);
  const inGroup = kinds.filter((kind) => groupOf(kind) === group);
  const canOwnPods = ({ apiVersion, kind }: Resource): boolean =>
    !isBuiltIn(groupOf({ apiVersion })) ||
    ['Job', REPLICATION_CONTROLLERS.kind].includes(kind) ||
    workloadKindOf({ apiVersion, kind, name: '' }) !== undefined;

  const [ofGroup] = matchKinds(inGroup, owner.kind);
  const matches = ofGroup ? [ofGroup] : matchKinds(kinds, owner.kind);
  const meant = matches.filter(canOwnPods);
  const spelling = meant
    .slice(0, 3)
    .map(({ apiVersion, kind }) => `apiVersion: ${apiVersion} and kind: ${kind}`)
    .join(', or ');
  if (ofGroup?.kind === owner.kind && spelling) {
    return awaited('it does not exist, is scaled to zero, or makes a StatefulSet or the like; if so, name that');
  }
  if (!ofGroup && !isBuiltIn(group) && !owner.kind.includes('.')) {
    return awaited(`the cluster had no such kind; install its CRD${spelling && `, or write ${spelling}`}`);
  }
  if (spelling) return mistake(`write ${spelling}`);
  if (matches[0]?.kind === 'CronJob') return mistake("a CronJob's Pods belong to its Jobs; choose them with selector");
  return mistake(`${owner.apiVersion} has no such kind of workload; correct apiVersion, or ${WORKLOAD_REMEDY}`);
}
