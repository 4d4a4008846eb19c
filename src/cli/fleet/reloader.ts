// Works out which sources Reloader follows for a workload, by the rules of its ShouldReload, and says that with `ignore`
// and `also`.
import { setFlagsFromString } from 'node:v8';
import { AUTOMATION_LIMIT } from '../../api/limits.ts';
import { canBeJudged, readersOf, usesOf } from '../../domain/automation.ts';
import { sourceKeyOf, type SourceName } from '../../domain/config.ts';
import { restartableContainers } from '../../domain/pod.ts';
import { isReplaceable } from '../../domain/replace.ts';
import { resource, type Pod } from '../../kube/resources.ts';
import { quote } from '../../kube/text.ts';
import { parseGoDuration } from '../../kube/time.ts';
import { MAX_SETTLE_SECONDS, type AutoFlags } from '../automation/flags.ts';
import { CliError } from '../exit.ts';
import { TRUE } from '../input/arguments.ts';
import { listSome } from '../input/suggest.ts';
import type { PlacedSource, Sources } from './survey.ts';
import type { Member } from './workloads.ts';

type Kind = SourceName['kind'];

export interface Translation {
  /** Undefined if Reloader does nothing for the workload. */
  flags?: Pick<AutoFlags, 'ignore' | 'also' | 'container' | 'settle' | 'replacePods'>;
  /** What is not carried over. */
  notes: string[];
}

/** Reloader acts on these too, and no automation can. */
export const UNSERVED_KINDS = [
  resource('batch/v1', 'CronJob', 'cronjobs'),
  resource('batch/v1', 'Job', 'jobs'),
  resource('apps.openshift.io/v1', 'DeploymentConfig', 'deploymentconfigs'),
];

const DOMAIN = 'reloader.stakater.com';
const [AUTO, SEARCH, STRATEGY] = [`${DOMAIN}/auto`, `${DOMAIN}/search`, `${DOMAIN}/rollout-strategy`];
const PAUSE = `deployment.${DOMAIN}/pause-period`;
const KINDS = ['ConfigMap', 'Secret'] as const;
const listKey = (kind: Kind): string => `${kind.toLowerCase()}.${DOMAIN}/reload`;
const typedKey = (kind: Kind): string => `${kind.toLowerCase()}.${DOMAIN}/auto`;
const excludeKey = (kind: Kind): string => `${kind.toLowerCase()}s.exclude.${DOMAIN}/reload`;
const switchesOf = (kind: Kind): string[] => [AUTO, SEARCH, listKey(kind), typedKey(kind)];

const ON_DELETE =
  'under the update strategy OnDelete Reloader restarts nothing, so it gets no automation; to restart it on a change, name it with --on-config-change';

const NAME = /^[a-z0-9][-.a-z0-9]{0,252}$/;
const MAX_PATTERN_LENGTH = 2000;
const LINEAR: string = 'l';

/** The keys of Reloader's annotations, other than the one that it writes itself. */
export function reloaderKeysOf(annotations: Record<string, string> = {}): string[] {
  return Object.keys(annotations).filter((key) => key.includes(`${DOMAIN}/`) && !key.endsWith('/last-reloaded-from'));
}

/** The sources whose metadata `translate` asks for. */
export function sourcesToRead(member: Member): PlacedSource[] {
  const listed = KINDS.flatMap((kind) => settingsOf(member, kind).listed.map((name) => ({ kind, name })));
  return [...usedBy([member.template]), ...listed].map((source) => ({ ...source, namespace: member.namespace }));
}

/** It throws if it cannot tell what Reloader follows. */
export function translate(member: Member, sources: Sources): Translation {
  const { namespace, owner, annotations = {}, template, pods } = member;
  if (!template) throw new CliError('it has no Pod template that you may read');
  // People choose OnDelete for a program that must not restart unattended, such as a Vault that would come up sealed.
  if (member.isOnDelete) return { notes: [ON_DELETE] };
  const notes = unreadKeysOf(member).map((where) => `${where} is not carried over`);
  const inTemplate = new Set(usedBy([template]).map(sourceKeyOf));
  const [followed, excluded]: [SourceName[], SourceName[]] = [[], []];
  const used = usedBy(pods);
  const open = KINDS.filter((kind) => settingsOf(member, kind).isAuto);
  for (const kind of KINDS) {
    const { isAuto, isSearch, listed } = settingsOf(member, kind);
    // Reloader reads exclusions only on the workload itself, and takes no patterns there.
    const exclusions = new Set(split(annotations[excludeKey(kind)]).filter((name) => NAME.test(name)));
    excluded.push(...[...exclusions].map((name) => ({ kind, name })));
    const own = used.filter((source) => source.kind === kind).map(({ name }) => name);
    const named = namesListed(listed, own, sources.namesIn(namespace, kind), listKey(kind), notes);
    for (const name of new Set([...own, ...named])) {
      const isImplied = inTemplate.has(sourceKeyOf({ kind, name })) && (isAuto || isSearch);
      if (exclusions.has(name) || !(isImplied || named.has(name))) continue;
      const source = sources.get({ namespace, kind, name });
      if (source === 'Forbidden')
        throw new CliError(`you may not read ${kind} ${name}, whose annotations say whether Reloader follows it`);
      const has = (key: string): boolean => source !== 'Missing' && source.annotations?.[`${DOMAIN}/${key}`] === 'true';
      if (source === 'Missing' && !own.includes(name)) notes.push(`${kind} ${name} does not exist, so it is left out`);
      else if (!has('ignore') && (isAuto || named.has(name) || has('match'))) followed.push({ kind, name });
    }
  }
  if (followed.length === 0 && open.length === 0)
    return { notes: [...notes, 'Reloader follows no source for it, so it gets no automation'] };

  const ignore = without([...used, ...excluded], followed);
  const also = without(followed, used);
  if (Math.max(ignore.length, also.length) > AUTOMATION_LIMIT.sources)
    throw new CliError(`it would need more than ${AUTOMATION_LIMIT.sources} sources under ignore or also`);
  const closed = KINDS.filter((kind) => !open.includes(kind)).join(' or ');
  const unserved = without(without(followed, also), usedBy(pods, true)).map(sourceKeyOf);
  const canReplace = isReplaceable(owner);
  const pause = owner.kind === 'Deployment' ? annotations[PAUSE] : undefined;
  const seconds = Math.ceil(parseGoDuration(pause ?? '') ?? 0);
  const settle = Math.min(seconds, MAX_SETTLE_SECONDS) || undefined;
  const caveats = [
    closed &&
      `a ${closed} that its Pods begin to use later will be followed, though Reloader might not; to prevent that, add it to ignore`,
    also.length > 0 &&
      `its Pods do not use ${listSome(also.map(sourceKeyOf))}, so a change there restarts all containers that the template has today`,
    unserved.length > 0 &&
      `only an init container that shares no volume reads ${listSome(unserved)}, so a change there restarts nothing`,
    !canReplace &&
      'its containers are restarted in place, without the steps of its strategy; its Pods are never replaced',
    canReplace &&
      annotations[STRATEGY] === 'restart' &&
      `${STRATEGY} is not carried over: where Pods must be replaced, the template gets an annotation`,
    pause &&
      settle !== seconds &&
      `the pause period ${quote(pause)} is not carried over as it is: the limits are 1s and 1h`,
  ];
  const flags = {
    ignore: ignore.length > 0 ? ignore : undefined,
    also: also.length > 0 ? also : undefined,
    container: also.length > 0 ? restartableContainers(template).map(({ name }) => name) : undefined,
    settle,
    replacePods: canReplace ? ('IfNeeded' as const) : undefined,
  };
  return { flags, notes: [...notes, ...caveats.flatMap((text) => text || [])] };
}

/** For each kind of source, any of its four annotations on the workload hides all four on the template. */
function annotationsFor({ annotations = {}, template }: Member, kind: Kind): Record<string, string> {
  return switchesOf(kind).some((key) => key in annotations) ? annotations : (template?.metadata.annotations ?? {});
}

function settingsOf(member: Member, kind: Kind): { isAuto: boolean; isSearch: boolean; listed: string[] } {
  const values = annotationsFor(member, kind);
  const isAuto = [AUTO, typedKey(kind)].some((key) => TRUE.test(values[key] ?? ''));
  return { isAuto, isSearch: values[SEARCH] === 'true', listed: split(values[listKey(kind)]) };
}

/** Annotations for other things, such as a SecretProviderClass, and those that stand where Reloader does not look. */
function unreadKeysOf(member: Member): string[] {
  const { annotations, template } = member;
  const known = [STRATEGY, PAUSE, ...KINDS.flatMap((kind) => [excludeKey(kind), ...switchesOf(kind)])];
  const ofTemplate = KINDS.filter((kind) => annotationsFor(member, kind) !== annotations).flatMap(switchesOf);
  return [
    ...reloaderKeysOf(annotations).filter((key) => !known.includes(key)),
    ...reloaderKeysOf(template?.metadata.annotations)
      .filter((key) => !ofTemplate.includes(key) && template?.metadata.annotations?.[key] !== annotations?.[key])
      .map((key) => `${key} on the template`),
  ];
}

/** Each entry is a regular expression. `existing` is undefined if the user may not list the sources. */
function namesListed(
  entries: string[],
  own: string[],
  existing: string[] | undefined,
  key: string,
  notes: string[],
): Set<string> {
  const names = new Set(entries.filter((entry) => NAME.test(entry)));
  const patterns = entries.filter((entry) => !names.has(entry) || entry.includes('.'));
  if (patterns.length === 0) return names;
  if (patterns.join().length > MAX_PATTERN_LENGTH) throw new CliError(`the patterns in ${key} are too long`);
  // Helm deletes its records of old releases, and a source that has gone would hold up every run.
  const candidates = [...own, ...(existing ?? []).filter((name) => !name.startsWith('sh.helm.release.'))];
  for (const pattern of patterns) {
    const expression = compile(pattern, key);
    if (!NAME.test(pattern)) {
      if (!existing) throw new CliError(`you may not list the sources that ${quote(pattern)} in ${key} could match`);
      notes.push(`the pattern ${quote(pattern)} stands for the names that it matches today`);
    }
    for (const name of candidates) if (expression.test(name)) names.add(name);
  }
  return names;
}

/** The flag `l` chooses V8's engine that takes linear time, as Go's does, so that no pattern can hang the plugin. */
function compile(pattern: string, key: string): RegExp {
  setFlagsFromString('--enable-experimental-regexp-engine');
  try {
    // JavaScript would give another meaning to a POSIX class, and to Go's own escapes.
    if (/\[:|\\[^\WdDwWb]/.test(pattern)) throw new Error();
    // Reloader adds the anchors without a group. Go lets a leading star repeat the first one, which cancels it.
    return new RegExp(`^${pattern}$`.replace(/^\^\*/, ''), LINEAR);
  } catch {
    throw new CliError(`cannot evaluate the pattern ${quote(pattern)} in ${key}; write the names in its place`);
  }
}

function split(list = ''): string[] {
  return list.split(',').flatMap((entry) => entry.trim() || []);
}

/** With `isJudged`, only the sources whose change can make a container stale. */
function usedBy(pods: readonly (Pod | undefined)[], isJudged = false): SourceName[] {
  const readers = pods.flatMap((pod) => (pod ? readersOf(pod) : []));
  return without(usesOf(readers.filter((reader) => !isJudged || canBeJudged(reader))), []);
}

/** Each of the rest once, sorted. */
function without(sources: readonly SourceName[], others: readonly SourceName[]): SourceName[] {
  const byKey = new Map(sources.map(({ kind, name }) => [sourceKeyOf({ kind, name }), { kind, name }]));
  for (const other of others) byKey.delete(sourceKeyOf(other));
  return [...byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, source]) => source);
}
