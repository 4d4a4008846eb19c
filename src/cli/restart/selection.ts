// Reads restart's arguments. Nothing here needs the cluster, so a mistake is reported before any login.
import type { ClusterFlags } from '../cluster/session.ts';
import { CliError } from '../exit.ts';
import { builtInKind, splitReference } from '../input/reference.ts';
import { parseNodeLabels, parseSelector } from '../input/selector.ts';
import { actionOf } from '../view/model.ts';
import type { SpecFlags } from './manifest.ts';
import type { NarrowingFlags } from './narrowing.ts';

export interface RestartFlags extends NarrowingFlags, ClusterFlags, SpecFlags {
  all?: boolean;
  allNamespaces?: boolean;
  parallel?: number;
  logDir?: string;
  discardLogs?: boolean;
  yes?: boolean;
  wait?: boolean;
  timeout?: number;
  dryRun?: 'none' | 'client' | 'server';
}

export interface TypedName {
  kind: string;
  name: string;
}

export type Selection =
  /** One Pod, which gets a request. */
  | { by: 'pod'; name: string }
  | { by: 'names'; names: TypedName[] }
  /** `A B C` is three Pods, or two objects of the kind A. Only the cluster can tell. */
  | { by: 'words'; words: [string, ...string[]] }
  /** One rollout for the Pods that the selectors match. */
  | { by: 'selectors' }
  /** A rollout for each workload that is found. Without kinds, the selectors apply to Pods. */
  | { by: 'search'; kinds: string[] };

const FOR_SEVERAL_PODS = {
  maxUnavailable: '--max-unavailable',
  maxFailures: '--max-failures',
  canary: '--canary',
  last: '--last',
  pauseAfter: '--pause-after',
  interval: '--interval',
  node: '--node',
  nodeSelector: '--node-selector',
  fieldSelector: '--field-selector',
} as const;

const FORMS = 'Give Pods, KIND/NAME, -l SELECTOR, --all, or - to read names from stdin.';

export function parseSelection(words: readonly string[], flags: RestartFlags): Selection {
  for (const text of [flags.selector, flags.last]) if (text !== undefined) parseSelector(text);
  if (flags.nodeSelector !== undefined) parseNodeLabels(flags.nodeSelector);
  if (words.includes('-')) throw new CliError('give either names or -, not both');

  const hasQuery = flags.all || flags.selector !== undefined || flags.fieldSelector !== undefined;
  const [first, ...rest] = words.map((word) => word.trim());
  if (first === undefined && !hasQuery) {
    const isNarrowed = flags.allNamespaces || flags.node || flags.nodeSelector;
    throw new CliError(
      `say what to ${actionOf(flags).name}`,
      isNarrowed ? 'Add a workload, -l SELECTOR or --all.' : FORMS,
    );
  }
  if (first === undefined) return parseQuery([], flags);
  if (hasQuery && rest.length === 0 && !first.includes('/')) return parseQuery(first.split(','), flags);

  if (rest.length === 0 || words.some((word) => word.includes('/'))) return ofNames(parseNames(words), flags);
  if (builtInKind(first)) return ofNames(parseNames(rest.map((name) => `${first}/${name}`)), flags);
  checkNames([], flags);
  return { by: 'words', words: [first, ...rest] };
}

/** The list that `kubectl get -o name` prints. Even one Pod gets a rollout, so its length does not change the rules. */
export function parseInput(text: string, flags: RestartFlags): Selection {
  const words = text.split(/\s+/).filter(Boolean);
  if (words.length === 0) throw new CliError('stdin holds no names', `Nothing was ${actionOf(flags).done}.`);
  if (words[0] === 'NAME' || words[0] === 'NAMESPACE') {
    throw new CliError('stdin holds a table, not a list of names', 'Add -o name to kubectl get.');
  }
  return { by: 'names', names: checkNames(parseNames(words), flags) };
}

export function isPodKind(kind: string): boolean {
  return builtInKind(kind)?.kind === 'Pod';
}

/** A Pod's name cannot be narrowed by labels, and no name can be looked for in all namespaces. */
export function checkNames(names: TypedName[], flags: RestartFlags): TypedName[] {
  if (flags.all) throw new CliError('give either names or --all, not both');
  if (flags.allNamespaces) throw new CliError('give either names or -A, not both', 'A name belongs to one namespace.');
  if (flags.selector !== undefined && names.some(({ kind }) => isPodKind(kind))) {
    throw new CliError("give either Pods' names or -l, not both");
  }
  return names;
}

function parseQuery(kinds: string[], flags: RestartFlags): Selection {
  const arePods = kinds.every(isPodKind);
  if (!arePods && kinds.some(isPodKind)) throw new CliError('give either Pods or workloads as the kind, not both');
  const isWide = flags.all || flags.allNamespaces;
  if (arePods && !isWide) return { by: 'selectors' };
  // An unset variable must not send a search to the kubeconfig's default, where it would always find something.
  const empty = (['namespace', 'context', 'kubeconfig'] as const).find((flag) => flags[flag] === '');
  if (empty) throw new CliError(`--${empty} is empty`, 'Give a value, or leave the flag out to use the default.');
  if (!isWide) return { by: 'search', kinds };
  if (!flags.container && !flags.allContainers) {
    throw new CliError(`${flags.all ? '--all' : '-A'} needs a container`, 'Add -c NAME, or --all-containers.');
  }
  return { by: 'search', kinds: arePods ? [] : kinds };
}

function parseNames(words: readonly string[]): TypedName[] {
  const names = words.map((word) => splitReference([word]));
  if (names.some(({ kind }) => kind) && names.some(({ kind }) => !kind)) {
    throw new CliError('some names have a kind and some have none', 'Write each as KIND/NAME, or KIND NAME NAME.');
  }
  return names.map(({ kind = 'pod', name }) => ({ kind, name }));
}

function ofNames(names: TypedName[], flags: RestartFlags): Selection {
  const [only, second] = checkNames(names, flags);
  if (!only || second || !isPodKind(only.kind)) return { by: 'names', names };
  const misplaced = Object.entries(FOR_SEVERAL_PODS).find(([key]) => flags[key as keyof typeof flags] !== undefined);
  if (misplaced) throw new CliError(`${misplaced[1]} is for a workload or several Pods, not for one Pod`);
  return { by: 'pod', name: only.name };
}
