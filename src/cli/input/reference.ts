import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import { splitKind } from '../../kube/kinds.ts';
import { groupOf, PODS, type Resource } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { workloadResource } from '../../kube/workloads.ts';
import { CliError } from '../exit.ts';

/** Each kind that can be named on the command line, with the short name that we print and any others. */
export const KINDS = {
  Pod: { resource: PODS, names: ['pod', 'po'] },
  Deployment: { resource: workloadResource('Deployment'), names: ['deploy'] },
  StatefulSet: { resource: workloadResource('StatefulSet'), names: ['sts'] },
  DaemonSet: { resource: workloadResource('DaemonSet'), names: ['ds'] },
  ReplicaSet: { resource: workloadResource('ReplicaSet'), names: ['rs'] },
  Request: { resource: REQUESTS, names: ['crr'] },
  Rollout: { resource: ROLLOUTS, names: ['crro'] },
  Automation: { resource: AUTOMATIONS, names: ['crra'] },
} as const satisfies Record<string, { resource: Resource; names: string[] }>;

export type Kind = keyof typeof KINDS;

export const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'] as const;

export interface Reference<K extends Kind = Kind> {
  kind: K;
  name: string;
}

export function formatReference({ kind, name }: Reference): string {
  return `${KINDS[kind].names[0]}/${name}`;
}

/** An object of any kind that may own Pods. Without an apiVersion it is of `apps/v1`. */
export interface OwnerName {
  apiVersion?: string;
  kind: string;
  name: string;
}

/** `deploy/web` for a built-in kind. Any other gets its group, as in `rollout.argoproj.io/web`. */
export function formatWorkload({ apiVersion = 'apps/v1', kind, name }: OwnerName): string {
  const qualified = [kind.toLowerCase(), groupOf({ apiVersion })].filter(Boolean).join('.');
  const builtIn = kindNamed(qualified);
  return builtIn ? formatReference({ kind: builtIn, name }) : `${qualified}/${name}`;
}

/** Pods and the four workloads of `apps`. Their names keep their meaning, whatever CRDs the cluster has. */
export function builtInKind(text: string): Resource | undefined {
  const typed = kindNamed(text);
  const kind = (['Pod', ...WORKLOAD_KINDS] as const).find((candidate) => candidate === typed);
  return kind && KINDS[kind].resource;
}

/** Splits one `NAME`, `KIND/NAME` or `KIND NAME`, without judging the kind. */
export function splitReference(words: readonly string[]): { kind?: string; name: string } {
  const forms = 'Give NAME or KIND/NAME, such as web-0 or deploy/web.';
  if (words.length === 0) throw new CliError('a name is missing', forms);
  if (words.length > 2) throw new CliError(`expected one name, but got ${words.map(quote).join(', ')}`, forms);
  const text = words.map((word) => word.trim()).join('/');
  const [, kind, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(text) ?? [];
  if (!name || /^\.\.?$/.test(name)) throw new CliError(`${quote(text)} names nothing`, forms);
  return { kind, name };
}

/** Reads `NAME`, `KIND/NAME` or `KIND NAME`, as kubectl does. A bare name is of the first allowed kind. */
export function parseReference<K extends Kind>(words: readonly string[], allowed: readonly [K, ...K[]]): Reference<K> {
  const forms = `Give one of: ${allowed.map((kind) => formatReference({ kind, name: 'NAME' })).join(', ')}.`;
  const [first = '', second] = words.map((word) => word.trim());
  if (words.length === 0) throw new CliError('a name is missing', forms);
  if (words.length > 2 || (second !== undefined && !kindNamed(first))) {
    throw new CliError(`expected one name, but got ${words.map(quote).join(', ')}`, forms);
  }

  const parts = (second === undefined ? first : `${first}/${second}`).split('/');
  const name = parts.at(-1) ?? '';
  if (parts.length > 2 || /^\.{0,2}$/.test(name)) throw new CliError(`${quote(parts.join('/'))} names nothing`, forms);
  const typed = parts.length === 2 ? kindNamed(parts[0] ?? '') : allowed[0];
  const kind = allowed.find((candidate) => candidate === typed);
  if (!kind) throw new CliError(`this command does not take the kind ${quote(parts[0] ?? '')}`, forms);
  return { kind, name };
}

export function isBareName(words: readonly string[]): boolean {
  return words.length === 1 && !words[0]?.includes('/');
}

export function kindNamed(text: string): Kind | undefined {
  const { name, group } = splitKind(text);
  return (Object.keys(KINDS) as Kind[]).find((kind) => {
    const { resource, names } = KINDS[kind];
    const spellings = [...names, resource.plural, resource.kind.toLowerCase()];
    return spellings.includes(name) && (group === undefined || group === groupOf(resource));
  });
}
