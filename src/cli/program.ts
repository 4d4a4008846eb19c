import { Command, CommanderError } from 'commander';
import { shell } from '../kube/shell.ts';
import { quote } from '../kube/text.ts';
import { errorLines } from './cluster/failure.ts';
import { openSession, type ClusterFlags, type Session } from './cluster/session.ts';
import { autoVerb } from './commands/auto.ts';
import { cancelVerb } from './commands/cancel.ts';
import { doctorVerb } from './commands/doctor.ts';
import { historyVerb } from './commands/history.ts';
import { listVerb } from './commands/list.ts';
import { pauseVerb, resumeVerb } from './commands/pause.ts';
import { reloadVerb, restartVerb } from './commands/restart.ts';
import { staleVerb } from './commands/stale.ts';
import { statusVerb } from './commands/status.ts';
import { triggerVerb } from './commands/trigger.ts';
import { versionVerb } from './commands/version.ts';
import { waitVerb } from './commands/wait.ts';
import { complete } from './completion/complete.ts';
import { CliError, EXIT, EXIT_CODES_HELP, type ExitCode } from './exit.ts';
import { clusterFlags } from './flags.ts';
import { normalizeArguments, suggestFlag } from './input/arguments.ts';
import { listNames } from './input/suggest.ts';
import type { Invocation } from './invocation.ts';
import type { Format } from './terminal/format.ts';
import type { Verb } from './verb.ts';

export interface Launch {
  words: readonly string[];
  env: NodeJS.ProcessEnv;
  version: string;
}

export const VERBS: readonly Verb[] = [
  restartVerb,
  reloadVerb,
  autoVerb,
  triggerVerb,
  staleVerb,
  listVerb,
  waitVerb,
  statusVerb,
  pauseVerb,
  resumeVerb,
  cancelVerb,
  historyVerb,
  doctorVerb,
  versionVerb,
];

const HELP = `
Examples:
  kubectl crr restart web-0 -c proxy
  kubectl crr restart deploy/web -c proxy --reason "new upstreams"
  kubectl crr reload deploy/web -c proxy --signal HUP
  kubectl crr list -A
  kubectl crr history deploy/web
  kubectl crr doctor
${EXIT_CODES_HELP}`;

/** Runs one command line. It never throws: every failure becomes a line or two, and an exit code. */
export async function run({ words, env, version }: Launch, io: Invocation): Promise<ExitCode> {
  let code: ExitCode = EXIT.succeeded;
  let session: Session | undefined;
  const connect = async (flags: ClusterFlags): Promise<Session> => (session = await openSession(flags, env));
  const program = newProgram(version, io);
  for (const verb of VERBS) {
    addVerb(program, verb).action(async (names: string[], flags: ClusterFlags & { output?: Format }) => {
      io.format = flags.output;
      code = await verb.run(names, flags, () => connect(flags), io, version);
    });
  }
  const line = normalizeArguments(words, program);
  try {
    if (words[0] === '__complete')
      io.stdout.sink.write(await complete(words.slice(1), { program, verbs: VERBS, env, connect }));
    else await program.parseAsync(line, { from: 'user' });
    return code;
  } catch (error) {
    if (!(error instanceof CommanderError)) return fail(error, io);
    // Commander has printed the help or the version itself.
    if (error.exitCode === 0) return EXIT.succeeded;
    return error.code === 'commander.help' ? EXIT.notStarted : fail(usageError(error, line[0] ?? ''), io);
  } finally {
    session?.client.close();
  }
}

export function fail(error: unknown, io: Invocation): ExitCode {
  io.stderr.lines(errorLines(error));
  return io.abortCode;
}

function newProgram(version: string, io: Invocation): Command {
  return new Command('kubectl crr')
    .description('Restart or reload single containers of a running Pod, in place.')
    .usage('COMMAND [flags]')
    .version(version, '--version', 'print the version')
    .helpOption('-h, --help', 'show this help')
    .helpCommand('help [command]', "Show a command's flags and examples")
    .addHelpText('after', HELP)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({
      writeOut: (text) => io.stdout.sink.write(text),
      writeErr: (text) => io.stderr.sink.write(text),
      outputError: () => {},
    })
    .enablePositionalOptions()
    .exitOverride();
}

function addVerb(program: Command, { name, usage, description, help, flags }: Verb): Command {
  const command = program
    .command(name)
    .description(description)
    .usage(`${usage} [flags]`.trim())
    .argument('[names...]');
  for (const option of [...(flags?.() ?? []), ...clusterFlags()]) command.addOption(option);
  return command.addHelpText('after', help);
}

function usageError({ code, message }: CommanderError, first: string): CliError {
  const names = VERBS.map(({ name }) => name);
  if (!names.includes(first)) {
    const cause = code === 'commander.unknownCommand' ? `there is no command ${quote(first)}` : 'a command is missing';
    return new CliError(cause, `The commands are: ${listNames(first, names)}.`);
  }
  const [cause = '', suggestion] = message.replace(/^error: /, '').split(/\n(?=\(Did you mean)/);
  const options = [...(VERBS.find(({ name }) => name === first)?.flags?.() ?? []), ...clusterFlags()];
  const meant = code === 'commander.unknownOption' ? suggestFlag(cause, options) : undefined;
  return new CliError(cause, meant ?? suggestion?.slice(1, -1) ?? `See ${shell`kubectl crr ${first} --help`}`);
}
