import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import { splitKind } from '../../kube/kinds.ts';
import type { Owner } from '../../kube/owners.ts';
import { groupOf, PODS, type Resource } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { WORKLOAD_KINDS, workloadResource } from '../../kube/workloads.ts';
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

export type ObjectOf<K extends Kind> = NonNullable<(typeof KINDS)[K]['resource']['type']>;

export const OWN_KINDS = ['Request', 'Rollout', 'Automation'] as const;
export type OwnKind = (typeof OWN_KINDS)[number];

const FORMS = 'Give NAME or KIND/NAME, such as web-0 or deploy/web.';

export interface Reference<K extends Kind = Kind> {
  kind: K;
  name: string;
}

export function formatReference({ kind, name }: Reference): string {
  return `${KINDS[kind].names[0]}/${name}`;
}

/** `deploy/web` for a built-in kind. Any other gets its group, as in `rollout.argoproj.io/web`. */
export function formatWorkload({ apiVersion = 'apps/v1', kind, name }: Owner): string {
  const qualified = [kind.toLowerCase(), groupOf({ apiVersion })].filter(Boolean).join('.');
  const builtIn = kindNamed(qualified);
  return builtIn ? formatReference({ kind: builtIn, name }) : `${qualified}/${name}`;
}

/** Pods and the four workloads of `apps`. Their names keep their meaning, whatever CRDs the cluster has. */
export function builtInKind(text: string): Resource | undefined {
  const kind = (['Pod', ...WORKLOAD_KINDS] as const).find((candidate) => candidate === kindNamed(text));
  return kind && KINDS[kind].resource;
}

/** Splits one `NAME`, `KIND/NAME` or `KIND NAME`, without judging the kind. */
export function splitReference(words: readonly string[], forms: string = FORMS): { kind?: string; name: string } {
  if (words.length === 0) throw new CliError('a name is missing', forms);
  if (words.length > (words[0]?.includes('/') ? 1 : 2))
    throw new CliError(`expected one name, but got ${words.map(quote).join(', ')}`, forms);
  const text = words.map((word) => word.trim()).join('/');
  const [, kind, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(text) ?? [];
  if (!name || /^\.\.?$/.test(name)) throw new CliError(`${quote(text)} names nothing`, forms);
  return { kind, name };
}

/** Reads `NAME`, `KIND/NAME` or `KIND NAME`, as kubectl does. A bare name is of the first allowed kind. */
export function parseReference<K extends Kind>(words: readonly string[], allowed: readonly [K, ...K[]]): Reference<K> {
  const forms = `Give one of: ${allowed.map((kind) => formatReference({ kind, name: 'NAME' })).join(', ')}.`;
  if (words.length === 2 && !kindNamed(words[0]?.trim() ?? '')) {
    throw new CliError(`expected one name, but got ${words.map(quote).join(', ')}`, forms);
  }
  const { kind: text, name } = splitReference(words, forms);
  const kind = text ? allowed.find((candidate) => candidate === kindNamed(text)) : allowed[0];
  if (!kind) throw new CliError(`this command does not take the kind ${quote(text ?? '')}`, forms);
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
