import { InvalidArgumentError, Option } from 'commander';
import { LIMIT } from '../api/limits.ts';
import { STRATEGY_ROWS, type StrategyRow } from '../api/strategy.ts';
import { parseSignal } from '../domain/declared.ts';
import { CliError } from './exit.ts';
import { formatDuration } from './input/duration.ts';
import {
  duration,
  nameList,
  nonEmpty,
  numberOrPercentage,
  positiveNumber,
  repeated,
  selectorTerms,
  wholeNumber,
  wholeSeconds,
} from './input/values.ts';
import { FORMATS } from './terminal/format.ts';

const TTL_SECONDS = 7 * 86_400;

const ONLY_FOR_RESTARTS = [
  'drain',
  'grace-period',
  'serve-while-settling',
  'together',
  'require-current-config',
  'skip-back-off',
  'now',
  'respect-budgets',
  'log-dir',
  'discard-logs',
];

const RELOAD_HELP: Partial<Record<string, string>> = {
  container: 'container to reload; repeat it, or use commas (default: those that declare a reload)',
  'min-started': 'how long a reloaded container must stay ready',
  ordered: 'reload each container only once the one before it has succeeded',
  'force-recreate': "skip the Pod's check, and reload even what a reload may not serve",
  'max-unavailable': 'with --interval: Pods that are reloaded at once (default: 1; without it, all after the first)',
  canary: 'watch the first Pod this long before the others follow (default: 0s)',
};

const wait = wholeSeconds(LIMIT.waitSeconds);

export function group(heading: string, options: Option[]): Option[] {
  return options.map((option) => option.helpGroup(heading));
}

export function clusterFlags(): Option[] {
  return group('Cluster:', [
    new Option('-n, --namespace <name>', "namespace (default: the context's)"),
    new Option('--context <name>', 'kubeconfig context'),
    new Option('--kubeconfig <path>', 'kubeconfig file (default: $KUBECONFIG, or ~/.kube/config)'),
    new Option('--as <user>', 'user to impersonate'),
    new Option('--as-group <group>', 'group to impersonate; repeat it for several').argParser(repeated),
    new Option('--request-timeout <duration>', 'limit for each API call (default: 15s)').argParser(duration),
  ]);
}

export function outputFlag(): Option {
  return new Option('-o, --output <format>', 'print only the object on stdout').choices(FORMATS);
}

export function timeoutFlag(): Option {
  const description = 'stop waiting after this long; the restart goes on (default: no limit)';
  return new Option('--timeout <duration>', description).argParser(duration);
}

export function waitFlags(): Option[] {
  return [
    timeoutFlag(),
    new Option('--wait', 'follow the restart to its end; --wait=false is --no-wait').default(true, 'true'),
    new Option('--no-wait', 'exit 0 as soon as the restart is admitted'),
  ];
}

export function signalFlag(description: string): Option {
  const option = new Option('--signal <name>', `HUP, USR1 or USR2: ${description}`).helpGroup('How:');
  return option.argParser((text) => {
    const signal = parseSignal(text);
    if (signal) return signal;
    throw new InvalidArgumentError('Give HUP, USR1 or USR2.');
  });
}

/** Which containers, in which of a target's Pods. */
export function choiceFlags(): Option[] {
  return group('What:', [
    new Option('-c, --container <names>', 'container to restart; repeat it, or use commas').argParser(nameList),
    new Option('--all-containers', 'every container and native sidecar').conflicts('container'),
    new Option('-l, --selector <selector>', 'only the Pods, or the objects of KIND, that have these labels'),
    new Option('--node <names>', 'only the Pods on these nodes').argParser(nameList),
    new Option('--node-selector <labels>', 'only the Pods on nodes with these labels, such as pool=gpu')
      .argParser(selectorTerms)
      .conflicts('node'),
    new Option('--reason <text>', 'why; shown in events and in the history'),
  ]);
}

function optionsOf({ flag, help, negatedHelp, maxSeconds, defaults }: StrategyRow): Option[] {
  const option = maxSeconds
    ? new Option(`${flag} <duration>`, help).argParser(wholeSeconds(maxSeconds))
    : new Option(flag, help);
  const preset = defaults?.plugin;
  if (preset !== undefined) option.default(preset, typeof preset === 'number' ? formatDuration(preset) : undefined);
  return negatedHelp ? [option, new Option(`--no${flag.slice(1)}`, negatedHelp)] : [option];
}

/** How each Pod is restarted. Every one of these is a field of a rollout's spec. */
export function strategyFlags(): Option[] {
  const options = STRATEGY_ROWS.flatMap(([, row]) => optionsOf(row));
  options.find(({ long }) => long === '--together')?.conflicts('ordered');
  // A user who chooses --min-started may not trust a replacement with traffic before that time is over.
  options.find(({ long }) => long === '--min-started')?.implies({ serveWhileSettling: false });
  return group('How:', [
    ...options,
    new Option('--now', 'forced, with no drain, hook or grace period; it goes ahead of a restart under way').conflicts([
      'drain',
      'gracePeriod',
    ]),
    new Option('--deadline <duration>', 'fail the restart after this long').argParser(
      wholeSeconds(LIMIT.deadlineSeconds, 3),
    ),
  ]);
}

/** How a rollout goes from Pod to Pod. */
export function paceFlags(): Option[] {
  return group('For several Pods:', [
    new Option('--max-unavailable <n>', 'Pods that may be down at once, such as 2 or 25% (default: 1)').argParser(
      numberOrPercentage,
    ),
    new Option('--max-failures <n>', 'Pods that may fail before the rest are spared (default: 0)').argParser(
      wholeNumber,
    ),
    new Option(
      '--canary <duration>',
      'watch the first Pods this long; 0 turns it off (default: 60s for a change of configuration, else from the probes)',
    ).argParser(wait),
    new Option('--last <selector>', 'Pods with these labels go last, such as role=primary'),
    new Option('--pause-after <n>', 'pause after this many Pods, until kubectl crr resume').argParser(positiveNumber),
    new Option('--interval <duration>', 'wait this long between Pods').argParser(wait),
  ]);
}

export function dryRunFlag(description: string = 'client prints the manifest; server checks each Pod'): Option {
  return new Option('--dry-run <where>', description).choices(['none', 'client', 'server']);
}

export function restartFlags(): Option[] {
  return [...runFlags(), refused(signalFlag(''), 'a reload', 'Use kubectl crr reload in place of restart.')];
}

/** Those of a restart, in a reload's words. */
export function reloadFlags(): Option[] {
  const options = runFlags().map((option) => {
    const name = option.name().replace(/^no-/, '');
    if (ONLY_FOR_RESTARTS.includes(name))
      return refused(option, 'a restart', 'Leave it out: a reload stops nothing, and always waits for current files.');
    return Object.assign(option, { description: RELOAD_HELP[name] ?? option.description.replace('restart', 'reload') });
  });
  const signal = signalFlag("the signal to send (default: the signal or command in the Pod's annotation)");
  return options.flatMap((option) => (option.name() === 'min-started' ? [signal, option] : option));
}

/** "Unknown option" would not tell the user which command has it. */
function refused(option: Option, owner: string, hint: string): Option {
  return option.hideHelp().argParser(() => {
    throw new CliError(`${option.long} is only for ${owner}`, hint);
  });
}

function runFlags(): Option[] {
  const what = [
    new Option('--field-selector <selector>', 'like -l, for fields such as spec.nodeName').argParser(selectorTerms),
    new Option('--all', 'every workload that has the container, each in a rollout of its own'),
    new Option('-A, --all-namespaces', 'with --all or a selector: look in every namespace'),
  ];
  const parallel = new Option('--parallel <n>', 'workloads that may be restarted at once (default: 1)').argParser(
    positiveNumber,
  );
  const how = [
    new Option('--respect-budgets', "wait until the Pod's disruption budgets have room, as rollouts do"),
    new Option('-y, --yes', 'do not ask first'),
    new Option(
      '--log-dir <path>',
      'save the logs here first (default with --skip-back-off: the temporary directory)',
    ).argParser(nonEmpty),
    new Option('--discard-logs', 'let --skip-back-off save no logs').conflicts('logDir'),
    new Option('--ttl <duration>', 'keep the record this long after the end')
      .argParser(wholeSeconds(LIMIT.ttlSeconds))
      .default(TTL_SECONDS, formatDuration(TTL_SECONDS)),
  ];
  return [
    ...choiceFlags(),
    ...group('What:', what),
    ...strategyFlags(),
    ...group('How:', how),
    ...paceFlags(),
    ...group('For several Pods:', [parallel]),
    ...group('Waiting and output:', [...waitFlags(), dryRunFlag(), outputFlag()]),
  ];
}
