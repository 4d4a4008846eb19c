// Turns the arguments of `auto` into one target, or into workloads that each get an automation.
import { workloadKeyOf } from '../../domain/automation.ts';
import type { Owner } from '../../kube/owners.ts';
import { mustFindKind } from '../cluster/discovery.ts';
import { checkNamespace, missingWorkload } from '../cluster/look-up.ts';
import type { ClusterFlags } from '../cluster/session.ts';
import { CliError } from '../exit.ts';
import type { Survey } from '../fleet/survey.ts';
import { readMembers, type Member } from '../fleet/workloads.ts';
import { formatWorkload } from '../input/reference.ts';
import { readNarrowing, type Narrowing } from '../restart/narrowing.ts';
import { isPodKind, parseSelection, type Selection } from '../restart/selection.ts';
import { readGroup, readTargets, type Group } from '../restart/target.ts';
import type { AutoFlags } from './flags.ts';

export interface Fleet {
  members: Member[];
  /** What the user may not list. */
  gaps: string[];
  /** Whether the user named each workload. */
  isNamed: boolean;
  /** The workloads that were named and not found. */
  missing: { label: string; text: string }[];
  fields: Narrowing['fields'];
}

const FORMS = 'Give KIND/NAME, such as deploy/web, KIND -l SELECTOR, or --all.';

export function selectionOf(words: readonly string[], flags: AutoFlags & ClusterFlags): Selection {
  const { selector, node, nodeSelector, allNamespaces, namespace, context, kubeconfig } = flags;
  const all = flags.all ?? (flags.fromReloader && words.length <= 1 && !words[0]?.includes('/'));
  if (words.length === 0 && selector === undefined && !all) throw new CliError('say what to restart', FORMS);
  // With --all, a selector is for workloads. Taken for the Pods', it would widen or narrow the choice unasked.
  const isForPods = words.length === 0 ? !all : words.length === 1 && isPodKind(words[0] ?? '');
  if (isForPods && (all || allNamespaces)) throw new CliError('--all and -A choose workloads, not Pods', FORMS);
  const given = { selector, node, nodeSelector, all, allNamespaces, namespace, context, kubeconfig };
  // An automation needs no container named, since it finds those that use what changed.
  return parseSelection(words, { ...given, allContainers: true });
}

/** An automation outlives today's Pods, so no flag may turn its target into a list of their names. */
export async function readChosen(selection: Selection, flags: AutoFlags, survey: Survey): Promise<Group | Fleet> {
  const { session } = survey;
  const { selector, node, nodeSelector } = flags;
  const isSearch = selection.by === 'search';
  const ofPods = { selector: isSearch ? undefined : selector, node, nodeSelector };
  const narrowing = await readNarrowing(ofPods, session, survey.namespace);
  const { fields } = narrowing;
  if (narrowing.needsPodNames) {
    throw new CliError('--node cannot be turned into a label of one node', 'Give --node-selector instead.');
  }
  const kindsOf = (texts: string[]) =>
    Promise.all([...new Set(texts)].map((text) => mustFindKind(session.client, text)));
  async function readNamed(owners: Owner[]): Promise<Pick<Fleet, 'members' | 'gaps'>> {
    const keys = new Set(owners.map(workloadKeyOf));
    const kinds = await kindsOf(owners.map((owner) => formatWorkload(owner).split('/')[0] ?? ''));
    const { members, gaps } = await readMembers(survey, { kinds });
    return { members: members.filter(({ owner }) => keys.has(workloadKeyOf(owner))), gaps };
  }

  const targets = isSearch ? [] : await readTargets(selection, flags, session);
  const [only, second] = targets;
  if (only && !second && !flags.fromReloader) {
    return readGroup(only, narrowing, session).catch(async (error: unknown) => {
      // A workload without Pods is known by its template. If a flag has left none, that is more likely a mistake.
      const isWhole = error instanceof CliError && Object.keys(fields).length === 0;
      const [member] = isWhole && only.targetRef ? (await readNamed([only.targetRef])).members : [];
      if (!member?.template) throw error;
      return { target: only, pods: member.pods };
    });
  }
  const owners = targets.flatMap(({ targetRef }) => targetRef ?? []);
  if (owners.length < targets.length) throw new CliError('give only workloads here, not Pods', FORMS);
  if (flags.name && owners.length !== 1) throw new CliError('--name is for one automation', 'Leave it out.');
  const kinds = isSearch && selection.kinds.length > 0 ? await kindsOf(selection.kinds) : undefined;
  const found = await (isSearch ? readMembers(survey, { kinds, labelSelector: selector }) : readNamed(owners));
  const keys = new Set(found.members.map(({ owner }) => workloadKeyOf(owner)));
  const missing = await survey.each(
    'Looking',
    owners.filter((owner) => !keys.has(workloadKeyOf(owner))),
    async (owner) => {
      const error = await missingWorkload(session, owner);
      return {
        label: formatWorkload(owner),
        text: error?.message ?? 'you may not list it, or it is part of crr-operator',
      };
    },
  );
  if (found.members.length === 0 && survey.namespace) await checkNamespace(session);
  return { ...found, isNamed: !isSearch, missing, fields };
}
