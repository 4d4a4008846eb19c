import { Option } from 'commander';
import { describeOutage, readControllerState } from '../cluster/controller-state.ts';
import { checkNamespace } from '../cluster/look-up.ts';
import { checkExists, readTopic } from '../cluster/topic.ts';
import { CliError, EXIT } from '../exit.ts';
import { outputFlag } from '../flags.ts';
import { entryFromAnnotation, entryOf, historyLines } from '../history/entries.ts';
import { indexRelated, readOwners, readRecords, selectHistory } from '../history/select.ts';
import { formatDuration } from '../input/duration.ts';
import { duration } from '../input/values.ts';
import type { Verb } from '../verb.ts';
import { isRunning } from '../view/view.ts';

export const historyVerb: Verb<{ allNamespaces?: boolean; since?: number }> = {
  name: 'history',
  usage: '[POD | KIND/NAME | crro/NAME | crra/NAME]',
  description: 'List who restarted what, why, when, and with what result',
  help: `
Examples:
  kubectl crr history
  kubectl crr history -A --since 7d
  kubectl crr history web-0
  kubectl crr history deploy/web -o json

  # Each Pod of a rollout, and each run of an automation
  kubectl crr history crro/web-x7k2p
  kubectl crr history crra/web`,
  takes: { hasWorkloads: true, kinds: ['Rollout', 'Automation'] },
  flags: () => [
    new Option('-A, --all-namespaces', 'in every namespace'),
    new Option('--since <duration>', 'only what was under way in this time, such as 2h or 7d').argParser(duration),
    outputFlag(),
  ],
  async run(words, flags, connect, io) {
    if (flags.allNamespaces && words.length > 0) {
      throw new CliError('a name cannot be looked up in all namespaces', 'Give the name with -n, or -A alone.');
    }
    const session = await connect();
    const namespace = flags.allNamespaces ? undefined : session.namespace;
    const topic = words.length > 0 ? await readTopic(words, session) : undefined;
    const records = await readRecords(topic, namespace, session);
    const all = selectHistory(records, topic);
    // A deleted object can still have a history. A name with no object and no history is probably a typo.
    if (topic && all.length === 0 && records.pods.length === 0) await checkExists(topic, session);
    // As in `kubectl logs`, 0 means no limit.
    const sinceMs = session.nowMs() - (flags.since || Infinity) * 1000;
    const restarts = all.filter((view) => isRunning(view) || view.startMs + (view.tookSeconds ?? 0) * 1000 >= sinceMs);

    const needsController = topic?.kind === 'Automation' || restarts.some(isRunning);
    const controller = needsController ? await readControllerState(session) : {};
    const outage = topic?.kind === 'Automation' ? controller.automations : controller.restarts;
    if (outage) io.warn(describeOutage(outage));

    if (io.format) {
      io.printObjects(restarts.toSorted((a, b) => a.startMs - b.startMs).map(({ object }) => object));
      return EXIT.succeeded;
    }
    const requests = restarts.flatMap((view) => (view.kind === 'Request' ? view.object : []));
    // The user who asked about a workload knows the owner.
    const owners = await readOwners(session.client, topic?.kind === 'Workload' ? [] : requests);
    const existing = new Set(records.requests.map(({ metadata }) => metadata.name));
    const relatedTo = indexRelated(records);
    const entries = [
      ...restarts.map((view) => ({
        ...entryOf(view, controller.restarts, relatedTo(view)),
        owner: owners.get(view.uid),
      })),
      ...records.pods
        .flatMap((pod) => entryFromAnnotation(pod, existing) ?? [])
        .filter(({ startMs }) => startMs >= sinceMs),
    ];
    if (entries.length > 0) {
      io.stdout.lines(historyLines(entries, session.nowMs(), { hasNamespaces: !namespace, width: io.stdout.width }));
      return EXIT.succeeded;
    }
    if (namespace) await checkNamespace(session);
    const where = namespace ? `namespace ${namespace}` : 'any namespace';
    const when = flags.since ? ` in the last ${formatDuration(flags.since)}` : '';
    io.stderr.line(`No restarts are on record ${topic ? `for ${topic.reference} ` : ''}in ${where}${when}.`);
    return EXIT.succeeded;
  },
};
