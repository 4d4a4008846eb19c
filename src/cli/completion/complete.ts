// Answers kubectl's completion. kubectl runs `kubectl_complete-crr` with the words after `crr`, and expects one
// candidate a line, with an optional description after a tab, and then a line with a colon and a directive.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command, Option } from 'commander';
import { NAMESPACES } from '../../kube/resources.ts';
import { NODES, WORKLOAD_KINDS } from '../../kube/workloads.ts';
import { readKubeconfig } from '../cluster/kubeconfig.ts';
import { timerMs, type ClusterFlags, type Session } from '../cluster/session.ts';
import { parseDuration } from '../input/duration.ts';
import { formatReference } from '../input/reference.ts';
import type { Verb } from '../verb.ts';
import { readLine, type Line } from './line.ts';
import { containerNames, namesOf, objectNames } from './names.ts';

export interface Completer {
  program: Command;
  verbs: readonly Verb[];
  env: NodeJS.ProcessEnv;
  connect: (flags: ClusterFlags) => Promise<Session>;
}

interface Candidate {
  word: string;
  description?: string;
}

const DIRECTIVE = { files: 0, noSpace: 2, noFiles: 4, directories: 16 } as const;
const PATH_FLAGS: Partial<Record<string, number>> = { kubeconfig: DIRECTIVE.files, 'log-dir': DIRECTIVE.directories };

/** The shell is frozen while it waits, so a cluster that does not answer gets only this long. */
const TIMEOUT_SECONDS = 2;

/** Some shells expand the candidates, and whoever creates a Pod can write anything as its owner's kind. */
const SHELL_SAFE = /^[\w@%+=:,./-]+$/;

/** Never rejects, and says nothing of errors: they would land in the middle of the user's command line. */
export async function complete(words: readonly string[], completer: Completer): Promise<string> {
  const line = readLine(words, completer.program);
  const forPaths = PATH_FLAGS[line.option?.name() ?? ''];
  if (forPaths !== undefined) return `:${forPaths}\n`;

  const candidates = new Map((await candidatesFor(line, completer)).map((entry) => [entry.word, entry]));
  const matches = [...candidates.values()].filter(
    ({ word }) => word.startsWith(line.partial) && SHELL_SAFE.test(word) && !line.names.includes(word),
  );
  const isUnfinished = matches.length > 0 && matches.every(({ word }) => word.endsWith('/'));
  const lines = matches.map(({ word, description }) => (description ? `${word}\t${description}` : word));
  return `${[...lines, `:${DIRECTIVE.noFiles + (isUnfinished ? DIRECTIVE.noSpace : 0)}`].join('\n')}\n`;
}

async function candidatesFor(line: Line, completer: Completer): Promise<Candidate[]> {
  const { program, verbs } = completer;
  const verb = verbs.find(({ name }) => name === line.verb);
  if (line.option) return (await valuesOf(line.option, line, completer)).map((word) => ({ word }));
  if (line.partial.startsWith('-')) {
    return flagsOf((program.commands.find((command) => command.name() === line.verb) ?? program).options);
  }
  if (line.verb === undefined || (line.verb === 'help' && line.names.length === 0)) {
    return verbs.map(({ name, description }) => ({ word: name, description }));
  }
  if (!verb) return [];

  const { takes = { hasWorkloads: true } } = verb;
  if (!takes.hasWorkloads && !takes.kinds) return [];
  const found = await fromCluster(line, completer, (session) => objectNames(line, takes, session));
  const offersKinds = takes.hasWorkloads && !line.partial.includes('/') && line.names.length === 0;
  const kinds = offersKinds ? [...WORKLOAD_KINDS, ...(takes.kinds ?? [])] : [];
  return [...found, ...kinds.map((kind) => formatReference({ kind, name: '' }))].map((word) => ({ word }));
}

function flagsOf(options: readonly Option[]): Candidate[] {
  return options
    .filter(({ hidden }) => !hidden)
    .flatMap(({ long, short, description }) => [long, short].flatMap((word) => (word ? { word, description } : [])));
}

async function valuesOf(option: Option, line: Line, completer: Completer): Promise<readonly string[]> {
  // In a list such as `-c app,pro`, only the last item is unfinished.
  const earlier = line.partial.split(',').slice(0, -1);
  const listed = (names: string[]): string[] =>
    names.filter((name) => !earlier.includes(name)).map((name) => [...earlier, name].join(','));
  switch (option.name()) {
    case 'container':
      return listed(await fromCluster(line, completer, (session) => containerNames(line, session)));
    case 'namespace':
      return fromCluster(line, completer, (session) => namesOf(session, NAMESPACES));
    case 'node':
      return fromCluster(line, completer, (session) => namesOf(session, NODES));
    case 'context': {
      const reading = readKubeconfig({ file: line.values.kubeconfig?.at(-1), env: completer.env });
      return reading.then(({ contexts }) => contexts?.map(({ name }) => String(name)) ?? []).catch(() => []);
    }
    default:
      return option.argChoices ?? [];
  }
}

/** Gives nothing after any error, or when the time is up. `--request-timeout` on the line changes that time. */
async function fromCluster(
  { values }: Line,
  { connect }: Completer,
  read: (session: Session) => Promise<string[]>,
): Promise<string[]> {
  const last = (flag: string): string | undefined => values[flag]?.at(-1);
  const flags = {
    namespace: last('namespace'),
    context: last('context'),
    kubeconfig: last('kubeconfig'),
    as: last('as'),
    asGroup: values['as-group'],
  };
  const seconds = parseDuration(last('request-timeout') ?? '') ?? TIMEOUT_SECONDS;
  const timeUp = sleep(timerMs(seconds), [], { ref: false });
  return Promise.race([connect(flags).then(read), timeUp]).catch(() => []);
}
