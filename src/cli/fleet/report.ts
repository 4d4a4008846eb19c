// What `auto` tells of many workloads.
import type { Condition } from '../../api/condition.ts';
import { followedUsesOf } from '../../domain/automation.ts';
import { grantSecretsCommand, type SourceName } from '../../domain/config.ts';
import { SECRETS } from '../../kube/resources.ts';
import type { Applied } from '../automation/apply.ts';
import type { AutoFlags } from '../automation/flags.ts';
import { readOperatorNamespace } from '../cluster/controller-state.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { inNamespace, type Session } from '../cluster/session.ts';
import { controllerMay } from '../doctor/controller-rights.ts';
import { formatWorkload } from '../input/reference.ts';
import type { Line, Span } from '../terminal/printer.ts';
import { headings, paragraph, table } from '../terminal/table.ts';
import type { Item } from './plan.ts';

export interface Result extends Item {
  applied?: Applied;
  /** Its write got no answer. */
  isUncertain?: boolean;
  ready?: Condition;
}

export interface Remark {
  label: string;
  text: string;
}

/** A row for each workload. Where the manifests are printed, only for those that get none. */
export function resultLines(results: readonly Result[], { dryRun, allNamespaces }: AutoFlags): Line[] {
  const shown = results.filter(({ kept, manifest }) => dryRun !== 'client' || (kept && !manifest));
  const outcomeOf = ({ applied, kept, refusal }: Result): string => {
    if (applied) return dryRun === 'server' ? `would be ${applied.outcome}` : applied.outcome;
    return kept ? 'left as it is' : refusal ? 'refused' : 'skipped';
  };
  const hasReadiness = shown.some(({ ready }) => ready);
  const rows = shown.map((result): Span[] => {
    const { member, applied, kept, ready } = result;
    const name = (applied?.automation ?? kept)?.metadata.name;
    const readiness: Span = ready?.status === 'False' ? { text: ready.reason, style: 'red' } : (ready?.status ?? '-');
    const cells = [formatWorkload(member.owner), name ? `crra/${name}` : '-', outcomeOf(result)];
    return [allNamespaces ? member.namespace : '', ...cells, hasReadiness ? readiness : ''];
  });
  const head = headings([
    allNamespaces ? 'NAMESPACE' : '',
    'WORKLOAD',
    'AUTOMATION',
    'RESULT',
    hasReadiness ? 'READY' : '',
  ]);
  const tally = [...Map.groupBy(shown, outcomeOf)].map(([outcome, same]) => `${same.length} ${outcome}`).join(', ');
  const why = shown.some(({ kept }) => kept) ? ' One that was made or edited in another way is left as it is.' : '';
  return shown.length > 0 ? [...table([head, ...rows]), [`${tally}.${why}`]] : [];
}

/** Each text once, with every workload that it holds for. */
export function remarkLines(title: Span, remarks: readonly Remark[], width: number): Line[] {
  return [...Map.groupBy(remarks, ({ text }) => text)].flatMap(([text, same]): Line[] => {
    const labels = [...new Set(same.map(({ label }) => label))];
    if (labels.length === 1) return [[title, `${labels[0]}: ${text}`]];
    return [[title, `for each of these, ${text}`], ...paragraph(labels.join(', '), Math.min(width, 120), 2)];
  });
}

/** The namespaces whose Secrets the controller must be allowed to read, each with its command. It never throws. */
export async function grantLines(results: readonly Result[], session: Session): Promise<Line[]> {
  const operator = await readOperatorNamespace(session).catch(() => undefined);
  if (!operator) return [];
  const byNamespace = Map.groupBy(results, ({ member }) => member.namespace);
  const commands = await inParallel([...byNamespace], async ([namespace, all]): Promise<Line[]> => {
    // A dry run has no status, and that of a workload without Pods does not tell. So ask too, if the user may.
    const actions = all
      .flatMap(secretsOf)
      .slice(0, 1)
      .map(({ name }) => ({ verb: 'get', resource: SECRETS, name }));
    const asked = controllerMay(inNamespace(session, namespace), { namespace: operator }, actions);
    const answers = await asked.catch(() => undefined);
    const isLacking = answers?.includes(false) || all.some(({ ready }) => ready?.reason === 'SecretForbidden');
    return isLacking ? [[`  ${grantSecretsCommand(namespace, operator)}`]] : [];
  });
  const text =
    'The controller may not read the Secrets that these automations follow. Have an admin of each namespace run:';
  return commands.flat().length > 0 ? [[], [text], ...commands.flat(), ['They then recover by themselves.']] : [];
}

function secretsOf({ manifest, member, refusal }: Result): SourceName[] {
  if (!manifest || refusal) return [];
  const uses = member.pods.flatMap((pod) => followedUsesOf(manifest.spec, pod));
  return [...uses, ...(manifest.spec.onConfigChange?.also ?? [])].filter(({ kind }) => kind === 'Secret');
}
