import { Option } from 'commander';
import { count } from '../../kube/text.ts';
import type { Kubectl } from '../cluster/session.ts';
import { CliError, EXIT } from '../exit.ts';
import { Survey } from '../fleet/survey.ts';
import { outputFlag } from '../flags.ts';
import { listSome } from '../input/suggest.ts';
import type { StaleContainer } from '../stale/judge.ts';
import { findStale } from '../stale/read.ts';
import { formatValue } from '../terminal/format.ts';
import type { Line } from '../terminal/printer.ts';
import { foldLastCell, headings, table } from '../terminal/table.ts';
import type { Verb } from '../verb.ts';

export const staleVerb: Verb<{ allNamespaces?: boolean }> = {
  name: 'stale',
  usage: '[POD | KIND/NAME | crra/NAME]',
  description: 'List the containers that run an old ConfigMap or Secret',
  help: `
Examples:
  kubectl crr stale -A
  kubectl crr stale deploy/web

  # Each Pod and container; or only the workloads
  kubectl crr stale -o json
  kubectl crr stale -o name

An automation compares content. Without one, a container is listed if it
started before the last write to the keys that it reads.

Exit codes: 0 none is stale, 1 some are, 2 it could not look,
3 none was found, but some could not be checked.`,
  takes: { hasWorkloads: true, kinds: ['Automation'] },
  flags: () => [new Option('-A, --all-namespaces', 'in every namespace'), outputFlag()],
  async run(words, flags, connect, io) {
    if (flags.allNamespaces && words.length > 0) {
      throw new CliError('a name cannot be looked up in all namespaces', 'Give the name with -n, or -A alone.');
    }
    if (flags.allNamespaces && io.format === 'name') {
      throw new CliError(
        '-o name prints no namespaces, so with -A a later command could act on the wrong workloads',
        'Give -o json, or -n.',
      );
    }
    // An unset variable must not let a pipeline's check pass in the kubeconfig's default namespace.
    if (flags.namespace === '' && !flags.allNamespaces)
      throw new CliError('--namespace is empty', 'Give a value, or leave the flag out to use the default.');
    const session = await connect();
    const survey = new Survey(session, flags.allNamespaces, io.stderr);
    const { stale, podCount, unchecked, notes } = await survey.run(() => findStale(words, survey));
    const keyOf = ({ namespace, workload, container, pod }: StaleContainer): string =>
      [namespace, workload, container, pod].join(' ');
    const items = stale.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
    const workloads = [...Map.groupBy(items, ({ namespace, workload }) => `${namespace} ${workload}`).values()];

    if (io.format === 'name') io.stdout.lines(workloads.map(([first]) => [first?.workload ?? '']));
    else if (io.format) io.stdout.sink.write(formatValue({ items, unchecked }, io.format));
    else if (items.length > 0) io.stdout.lines(staleTable(items, !survey.namespace, io.stdout.width));
    for (const note of notes) io.warn(note);
    for (const text of unchecked) io.stderr.line({ text: 'Not checked: ', style: 'yellow' }, text);
    if (items.length > 0) {
      const containers = count(new Set(items.map(keyOf)).size, 'container');
      io.stderr.lines([
        [],
        [`Behind: ${containers} of ${count(workloads.length, 'workload')}.`],
        ...adviceLines(items, session.kubectl),
      ]);
      return EXIT.failed;
    }
    const pods = count(podCount, 'Pod');
    const where = survey.namespace ? ` of ${survey.where}` : '';
    io.stderr.line(
      unchecked.length > 0
        ? 'What could be checked shows no stale container, but the rest may have some.'
        : `No container is behind, in ${pods}${where}.`,
    );
    return unchecked.length > 0 ? EXIT.stillRunning : EXIT.succeeded;
  },
};

/** The replicas of a container share a row. */
function staleTable(items: readonly StaleContainer[], hasNamespaces: boolean, width: number): Line[] {
  const groups = Map.groupBy(items, (item) => JSON.stringify({ ...item, pod: undefined }));
  const rows = [...groups.values()].map((same) => {
    const [{ namespace, workload, container, sources, reason, automation }] = same as [StaleContainer];
    const cells = [workload, container, String(same.length), reason, automation ? `crra/${automation}` : 'times'];
    return [hasNamespaces ? namespace : '', ...cells, listSome(sources)];
  });
  const head = [hasNamespaces ? 'NAMESPACE' : '', 'WORKLOAD', 'CONTAINER', 'PODS', 'REASON', 'JUDGED BY', 'SOURCES'];
  return table([headings(head), ...rows]).flatMap((row) => foldLastCell(row, width, 2));
}

/** For each kind of row, what to do about the first. */
function adviceLines(items: readonly StaleContainer[], anywhere: Kubectl): Line[] {
  const texts = new Map<string, string>();
  for (const { namespace, workload, container, reason, automation } of items) {
    const kubectl = anywhere.in(namespace);
    if (texts.has(automation ? '' : reason)) continue;
    if (automation) texts.set('', `An automation says why, and what to do: ${kubectl`crr status crra/${automation}`}`);
    else if (reason === 'SourceMissing')
      texts.set(reason, 'SourceMissing: the source is gone. Restore it before anything restarts.');
    else if (reason === 'NeedsNewPod')
      texts.set(
        reason,
        "NeedsNewPod: only a new Pod helps, because the reader is an init container or runs once, as a Job's does.",
      );
    else
      texts.set(reason, `To restart one: ${kubectl`crr restart ${workload} -c ${container} --require-current-config`}`);
  }
  // An automation cannot compare what a container read before the automation was made.
  const isEstimate = items.some(
    ({ automation, reason }) => reason === 'OlderThanSource' || (reason === 'NeedsNewPod' && !automation),
  );
  const caveat = [
    'A row with OlderThanSource or "times" is an estimate: the container started before the last write to its source.',
    'That write may have changed only a label, as a Helm upgrade does, or the program may reread its files.',
  ];
  return [...(isEstimate ? caveat : []), ...texts.values()].map((text) => [text]);
}
