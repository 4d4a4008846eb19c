// What -l, --field-selector, --node and --node-selector leave of a target's Pods.
import type { RolloutSpec } from '../../api/rollout.ts';
import { ignoring } from '../../kube/errors.ts';
import type { Metadata } from '../../kube/object.ts';
import { PODS, type Pod } from '../../kube/resources.ts';
import { matchesSelector } from '../../kube/selector.ts';
import { quote } from '../../kube/text.ts';
import { NODES } from '../../kube/workloads.ts';
import { listMetadata } from '../cluster/metadata.ts';
import type { Session } from '../cluster/session.ts';
import { CliError } from '../exit.ts';
import { parseNodeLabels, parseSelector } from '../input/selector.ts';
import { listNames } from '../input/suggest.ts';

export interface NarrowingFlags {
  selector?: string;
  fieldSelector?: string;
  node?: string[];
  nodeSelector?: string;
}

export interface Narrowing {
  /** The part of the narrowing that a rollout's spec can express. */
  fields: Pick<RolloutSpec, 'selector' | 'nodeSelector'>;
  /** Whether `fields` would take more Pods than were asked for, so that the rollout must name its Pods. */
  needsPodNames: boolean;
  /** Whether `includes` lets too many Pods through, because the user may not read the nodes' labels. */
  lacksNodeLabels: boolean;
  includes: (pod: Pod) => boolean;
}

interface NodeChoice extends Pick<Narrowing, 'needsPodNames' | 'lacksNodeLabels'> {
  names?: ReadonlySet<string>;
  nodeSelector?: Record<string, string>;
}

const HOSTNAME = 'kubernetes.io/hostname';

/** `namespace` is where the field selector is tried. Undefined means all. */
export async function readNarrowing(
  flags: NarrowingFlags,
  { client }: Session,
  namespace: string | undefined,
): Promise<Narrowing> {
  const { fieldSelector } = flags;
  const selector = flags.selector === undefined ? undefined : parseSelector(flags.selector);
  const needsNodes = flags.node !== undefined || flags.nodeSelector !== undefined;
  const [nodes, matches] = await Promise.all([
    needsNodes ? listMetadata(client, NODES).catch(ignoring(403)) : [],
    fieldSelector === undefined ? undefined : listMetadata(client, PODS, { namespace, fieldSelector }),
  ]);
  const { names, nodeSelector, needsPodNames, lacksNodeLabels } = chooseNodes(flags, nodes);
  const uids = matches && new Set(matches.map(({ uid }) => uid));
  return {
    fields: { ...(selector && { selector }), ...(nodeSelector && { nodeSelector }) },
    needsPodNames: needsPodNames || uids !== undefined,
    lacksNodeLabels,
    includes: ({ metadata, spec }) =>
      matchesSelector(selector, metadata.labels) &&
      (uids?.has(metadata.uid) ?? true) &&
      (names?.has(spec.nodeName ?? '') ?? true),
  };
}

/** `nodes` is undefined if the user may not list them. */
export function chooseNodes(flags: NarrowingFlags, nodes: readonly Metadata[] | undefined): NodeChoice {
  if (flags.nodeSelector !== undefined) {
    const nodeSelector = parseNodeLabels(flags.nodeSelector);
    const matching = nodes?.filter(({ labels }) => matchesSelector({ matchLabels: nodeSelector }, labels));
    const names = matching && new Set(matching.map(({ name }) => name));
    if (names?.size === 0) {
      throw new CliError(`no node has the labels ${quote(flags.nodeSelector)}`, 'See kubectl get nodes --show-labels');
    }
    return { names, nodeSelector, needsPodNames: false, lacksNodeLabels: !names };
  }
  if (!flags.node) return { needsPodNames: false, lacksNodeLabels: false };

  const known = nodes?.map(({ name }) => name);
  const unknown = flags.node.find((name) => known && !known.includes(name));
  if (known && unknown !== undefined) {
    throw new CliError(`there is no node ${quote(unknown)}`, `The cluster has: ${listNames(unknown, known)}.`);
  }
  // A rollout selects nodes by label. The hostname label may differ from the name, be missing, or be shared.
  const [only, second] = flags.node;
  const hostname = nodes?.find(({ name }) => name === only)?.labels?.[HOSTNAME];
  const isUnique = !second && hostname && nodes?.filter(({ labels }) => labels?.[HOSTNAME] === hostname).length === 1;
  const nodeSelector = isUnique ? { [HOSTNAME]: hostname } : undefined;
  return { names: new Set(flags.node), nodeSelector, needsPodNames: !nodeSelector, lacksNodeLabels: false };
}

/** For commands that must know exactly which Pods a rollout will take. */
export function assertExact({ lacksNodeLabels }: Narrowing): void {
  if (!lacksNodeLabels) return;
  throw new CliError(
    'you may not list nodes, so the Pods that --node-selector takes cannot be shown',
    'Name the nodes with --node, or ask for the right to list nodes.',
  );
}
