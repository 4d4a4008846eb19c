import { Option } from 'commander';
import { describeOutage, readControllerState } from '../cluster/controller-state.ts';
import { missingNamespace } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { CliError, EXIT, type ExitCode } from '../exit.ts';
import { outputFlag } from '../flags.ts';
import { entryFromAnnotation, entryOf, historyLines } from '../history/entries.ts';
import { readOwners, readRecords } from '../history/read.ts';
import { selectHistory } from '../history/select.ts';
import { checkExists, formatTopic, readTopic } from '../history/topic.ts';
import type { Invocation } from '../invocation.ts';
import { isRequest, outcomeOf, resourceOf, startOf } from '../restart-object.ts';
import type { Format } from '../terminal/format.ts';
import type { Verb } from '../verb.ts';

interface HistoryFlags {
  allNamespaces?: boolean;
  output?: Format;
}

export const historyVerb: Verb<HistoryFlags> = {
  name: 'history',
  usage: '[POD | KIND/NAME | crro/NAME | crra/NAME]',
  description: 'List who restarted what, why, when, and with what result',
  help: `
Examples:
  kubectl crr history
  kubectl crr history -A
  kubectl crr history web-0
  kubectl crr history deploy/web -o json

  # Each Pod of a rollout, and each run of an automation
  kubectl crr history crro/web-x7k2p
  kubectl crr history crra/web`,
  takes: { hasWorkloads: true, kinds: ['Rollout', 'Automation'] },
  flags: () => [new Option('-A, --all-namespaces', 'in every namespace'), outputFlag()],
  async run(words, flags, connect, io) {
    if (flags.allNamespaces && words.length > 0) {
      throw new CliError('a name cannot be looked up in all namespaces', 'Give the name with -n, or -A alone.');
    }
    return history(words, flags, await connect(), io);
  },
};

async function history(words: string[], flags: HistoryFlags, session: Session, io: Invocation): Promise<ExitCode> {
  const namespace = flags.allNamespaces ? undefined : session.namespace;
  const topic = words.length > 0 ? await readTopic(words, session) : undefined;
  const records = await readRecords(topic, namespace, session);
  const restarts = selectHistory(records, topic);
  // A deleted object can still have a history. A name with no object and no history is probably a typo.
  if (topic && restarts.length === 0 && records.pods.length === 0) await checkExists(topic, session);

  const isOpen = topic?.kind === 'Automation' || restarts.some((restart) => outcomeOf(restart) === 'running');
  const controller = isOpen ? await readControllerState(session) : {};
  const outage = topic?.kind === 'Automation' ? controller.automations : controller.restarts;
  if (outage) io.warn(describeOutage(outage));

  if (flags.output) {
    const objects = restarts
      .toSorted((a, b) => Date.parse(startOf(a)) - Date.parse(startOf(b)))
      .map((restart) => ({ apiVersion: resourceOf(restart).apiVersion, kind: resourceOf(restart).kind, ...restart }));
    io.printObjects(objects, flags);
    return EXIT.succeeded;
  }
  // The user who asked about a workload knows the owner.
  const owners = await readOwners(session.client, topic?.kind === 'Workload' ? [] : restarts.filter(isRequest));
  const existing = new Set(records.requests.map(({ metadata }) => metadata.name));
  const entries = [
    ...restarts.map((restart) => ({
      ...entryOf(restart, controller.restarts),
      owner: owners.get(restart.metadata.uid),
    })),
    ...records.pods.flatMap((pod) => entryFromAnnotation(pod, existing) ?? []),
  ];
  if (entries.length > 0) {
    io.stdout.lines(historyLines(entries, session.nowMs(), { hasNamespaces: !namespace, width: io.stdout.width }));
    return EXIT.succeeded;
  }
  const missing = namespace && (await missingNamespace(session));
  if (missing) throw missing;
  const where = namespace ? `namespace ${namespace}` : 'any namespace';
  io.stderr.line(`No restarts are on record ${topic ? `for ${formatTopic(topic)} ` : ''}in ${where}.`);
  return EXIT.succeeded;
}
