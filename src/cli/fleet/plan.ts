// Decides which automation each workload gets, and which it has already.
import type { Automation, AutomationSpec } from '../../api/automation.ts';
import { ANNOTATION, PLUGIN_MANAGER } from '../../api/names.ts';
import { canBeJudged, followedReadersOf, readersOf, usesOf } from '../../domain/automation.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { containerOf } from '../../domain/pod.ts';
import { defined, keyOf } from '../../kube/object.ts';
import { isSameOwner } from '../../kube/owners.ts';
import type { Pod, PodSummary } from '../../kube/resources.ts';
import { shell } from '../../kube/shell.ts';
import type { Fleet } from '../automation/choice.ts';
import type { AutoFlags } from '../automation/flags.ts';
import { automationOf, triggersOf, type NewAutomation } from '../automation/manifest.ts';
import { CliError } from '../exit.ts';
import { formatWorkload } from '../input/reference.ts';
import { listSome } from '../input/suggest.ts';
import { translate, type Translation } from './reloader.ts';
import type { Sources } from './survey.ts';
import type { Member } from './workloads.ts';

export interface Item {
  member: Member;
  /** `deploy/web`, after its namespace if there are several. */
  label: string;
  manifest?: NewAutomation;
  /** What the same kind of command made for this workload before. */
  earlier?: Automation;
  /** An automation that does the job already, and is not ours to change. */
  kept?: Automation;
  refusal?: string;
  notes: string[];
}

export interface Surroundings {
  automations: readonly Automation[];
  automationsOf: (pod: PodSummary) => Automation[];
  /** Whether the namespace's automations are known. */
  covers: (namespace: string) => boolean;
  /** Only for --from-reloader. */
  sources?: Sources;
  nowMs: number;
}

export function labelOf({ namespace, owner }: Pick<Member, 'namespace' | 'owner'>, flags: AutoFlags): string {
  return [flags.allNamespaces && namespace, formatWorkload(owner)].filter(Boolean).join(' ');
}

export function planFleet({ members, isNamed, fields }: Fleet, flags: AutoFlags, around: Surroundings): Item[] {
  const { automations, automationsOf, covers, sources, nowMs } = around;
  const origin = sources ? 'Reloader' : isNamed ? undefined : 'Search';
  const stored = new Map(automations.map((automation) => [keyOf(automation.metadata), automation]));
  const taken = new Set<string>();
  const triggers = triggersOf(flags, nowMs);

  function plan(member: Member): Omit<Item, 'member' | 'label'> {
    const { namespace, owner, pods } = member;
    const { flags: derived, notes }: Translation = sources ? translate(member, sources) : { flags: {}, notes: [] };
    const has = (name: string): boolean => pods.some((pod) => containerOf(pod, name));
    const container = isNamed ? flags.container : flags.container?.filter(has);
    const present = [...new Set(pods.flatMap(automationsOf))];
    const isFor = ({ spec }: Automation): boolean => isSameOwner(spec.rollout.targetRef, owner);
    const earlier = present.find(
      (one) => origin && isFor(one) && one.metadata.annotations?.[ANNOTATION.origin] === origin,
    );
    if (container?.length === 0) notes.push('it has none of these containers, so it gets no automation');
    if (container?.length === 0 || !derived) return { notes: [...notes, ...(earlier ? [leftOverText(earlier)] : [])] };
    if (origin && !covers(namespace) && flags.dryRun !== 'client')
      throw new CliError('you may not list automations there, so it might get a second one');

    const isAlike = ({ spec }: Automation) =>
      (spec.onConfigChange && flags.onConfigChange) ?? (spec.schedule && flags.schedule);
    const other = origin && present.find((one) => one !== earlier && isAlike(one));
    if (other && !earlier) return { kept: other, notes: sources ? lossesOf(member, derived, automationsOf) : [] };

    // A Deployment and a StatefulSet can have one name, and an automation with another job may have it too.
    const isFree = (name: string): boolean => {
      const holder = stored.get(keyOf({ namespace, name }));
      return !taken.has(keyOf({ namespace, name })) && (!holder || (!origin && isFor(holder)));
    };
    const own = { ...flags, ...derived, ...defined({ ...flags, container }) };
    const { settle: settleSeconds, ignore, also, replacePods } = own;
    const onConfigChange = triggers.onConfigChange && { settleSeconds, ignore, also, replacePods };
    const group = { target: { targetRef: owner, ...fields }, pods };
    const draft = automationOf(group, { ...triggers, onConfigChange }, own);
    const { metadata } = draft;
    const names = flags.name ? [flags.name] : [metadata.name, `${metadata.name}-${owner.kind.toLowerCase()}`];
    const name = earlier?.metadata.name ?? names.find(isFree);
    if (!name) throw new CliError(`other automations have the names ${names.join(' and ')}; make this one with --name`);
    taken.add(keyOf({ namespace, name }));
    const annotations = origin ? { ...metadata.annotations, [ANNOTATION.origin]: origin } : metadata.annotations;
    const kept = earlier && isEditedElsewhere(earlier) ? earlier : undefined;
    return { manifest: { ...draft, metadata: { name, namespace, annotations } }, earlier, kept, notes };
  }

  return members.map((member) => {
    const label = labelOf(member, flags);
    try {
      return { member, label, ...plan(member) };
    } catch (error) {
      if (!(error instanceof CliError)) throw error;
      return { member, label, refusal: [error.message, error.hint].filter(Boolean).join('. '), notes: [] };
    }
  });
}

function leftOverText({ metadata: { name, namespace = '' } }: Automation): string {
  return `its earlier automation still acts; to remove that: ${shell`kubectl delete crra/${name} -n ${namespace}`}`;
}

/** What Reloader follows, and the automations that the workload has already do not. */
function lossesOf(
  { pods }: Member,
  { ignore, also = [] }: Pick<AutoFlags, 'ignore' | 'also'>,
  automationsOf: Surroundings['automationsOf'],
): string[] {
  const followed = (spec: AutomationSpec, pod: Pod): string[] =>
    usesOf(followedReadersOf(spec, readersOf(pod)).filter(canBeJudged)).map(
      (use) => `${sourceKeyOf(use)} for ${use.container}`,
    );
  const lost = pods.flatMap((pod) => {
    const kept = new Set(automationsOf(pod).flatMap(({ spec }) => followed(spec, pod)));
    return followed({ rollout: {}, onConfigChange: { ignore, also } }, pod).filter((one) => !kept.has(one));
  });
  const text = `its automation does not follow ${listSome([...new Set(lost)])}, as Reloader does; edit it, or delete it and run this again`;
  return lost.length > 0 ? [text] : [];
}

/** By a person with kubectl, or by a GitOps tool. */
function isEditedElsewhere({ metadata }: Automation): boolean {
  return (metadata.managedFields ?? []).some(
    ({ manager, fieldsV1 = {} }) => manager !== PLUGIN_MANAGER && 'f:spec' in fieldsV1,
  );
}
