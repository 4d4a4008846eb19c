import { InvalidArgumentError, Option } from 'commander';
import type { ReplacePods } from '../../api/automation.ts';
import { LIMIT } from '../../api/limits.ts';
import { sourceKeyOf, type SourceName } from '../../domain/config.ts';
import { choiceFlags, dryRunFlag, group, outputFlag, paceFlags, signalFlag, strategyFlags } from '../flags.ts';
import { duration, nameList, nonEmpty, numberFrom, wholeSeconds } from '../input/values.ts';
import type { SpecFlags } from '../restart/manifest.ts';
import type { NarrowingFlags } from '../restart/narrowing.ts';
import type { Format } from '../terminal/format.ts';

/** Durations are in seconds. */
export interface AutoFlags extends SpecFlags, NarrowingFlags {
  all?: boolean;
  allNamespaces?: boolean;
  fromReloader?: boolean;
  onConfigChange?: boolean;
  settle?: number;
  ignore?: SourceName[];
  also?: SourceName[];
  replacePods?: ReplacePods;
  schedule?: string;
  window?: string;
  windowDuration?: number;
  timeZone?: string;
  name?: string;
  suspend?: boolean;
  historyLimit?: number;
  timeout: number;
  wait?: boolean;
  dryRun?: 'none' | 'client' | 'server';
  output?: Format;
}

export const MAX_SETTLE_SECONDS = 3600;

/** The flags that only this command has. */
function automationFlags(): Option[] {
  const when = [
    new Option('--on-config-change', 'restart a container when a ConfigMap or Secret key that it uses changes'),
    new Option('--settle <duration>', 'quiet time after the last change (default: 5s)').argParser(
      wholeSeconds(MAX_SETTLE_SECONDS),
    ),
    new Option('--ignore <sources>', 'do not follow these, such as cm/flags').argParser(sourceList),
    new Option('--also <sources>', 'follow these too, such as secret/token; needs -c').argParser(sourceList),
    new Option(
      '--replace-pods <when>',
      'Never, IfNeeded or Always: roll out new Pods instead (default: Never)',
    ).argParser(replacePods),
    new Option('--schedule <cron>', 'restart at these times, such as "0 3 * * *"').argParser(nonEmpty),
    new Option('--window <cron>', 'start runs only in a window that opens at these times').argParser(nonEmpty),
    new Option('--window-duration <duration>', 'how long the window stays open').argParser(
      wholeSeconds(LIMIT.waitSeconds, 1),
    ),
    new Option('--time-zone <name>', 'of the schedule and the window (default: UTC)').argParser(nonEmpty),
  ];
  const object = [
    new Option('--name <name>', "the automation's name (default: the workload's)").argParser(objectName),
    new Option('--suspend', 'start no runs until kubectl crr resume'),
    new Option('--history-limit <n>', 'rollouts to keep (default: 5)').argParser(numberFrom(1, 100)),
  ];
  return [...group('When:', when), ...group('The automation:', object)];
}

export function autoFlags(): Option[] {
  const strategy = strategyFlags();
  for (const option of strategy.filter(({ long }) => long === '--skip-back-off')) {
    // The plugin is not there when a run starts, so it cannot save them as `restart` does.
    option.description = "bypass the kubelet's crash back-off even at the cost of logs (default: where no log is lost)";
  }
  const waiting = [
    new Option('--timeout <duration>', 'stop waiting for it to be ready').argParser(duration).default(60, '1m'),
    new Option('--no-wait', 'exit 0 as soon as it is admitted'),
    dryRunFlag('client prints the manifest; server lists what it would follow'),
    outputFlag(),
  ];
  const many = [
    new Option('--all', 'every workload, or every one of KIND, each with an automation of its own'),
    new Option('-A, --all-namespaces', 'with --all, --from-reloader or KIND -l: look in every namespace'),
    new Option('--from-reloader', "the workloads that have Reloader's annotations, following what it follows")
      .conflicts(['ignore', 'also', 'container', 'allContainers', 'signal', 'schedule'])
      .implies({ onConfigChange: true }),
  ];
  return [
    ...automationFlags(),
    ...choiceFlags(),
    ...group('What:', many),
    signalFlag('reload with this signal where that serves, and do not restart'),
    ...strategy,
    ...paceFlags(),
    ...group('Waiting and output:', waiting),
  ];
}

function sourceList(text: string, earlier: SourceName[] = []): SourceName[] {
  const all = [...earlier, ...nameList(text).map(parseSource)];
  return [...new Map(all.map((source) => [sourceKeyOf(source), source])).values()];
}

function parseSource(text: string): SourceName {
  const [, kind, name] = /^(cm|configmaps?|secrets?)\/([^/]+)$/i.exec(text) ?? [];
  if (!kind || !name) throw new InvalidArgumentError('Give configmap/NAME or secret/NAME.');
  return { kind: /^s/i.test(kind) ? 'Secret' : 'ConfigMap', name };
}

function replacePods(text: string): ReplacePods {
  const word = text.replace('-', '').toLowerCase();
  const value = (['Never', 'IfNeeded', 'Always'] as const).find((each) => each.toLowerCase() === word);
  if (value) return value;
  throw new InvalidArgumentError('Give Never, IfNeeded or Always.');
}

function objectName(text: string): string {
  if (/^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('Give lower-case letters, digits, - and ., with a letter or digit at each end.');
}
