import { Option } from 'commander';
import { describeOutage, readControllerState } from '../cluster/controller-state.ts';
import { missingNamespace } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { CliError, EXIT, type ExitCode } from '../exit.ts';
import { outputFlag } from '../flags.ts';
import type { Invocation } from '../invocation.ts';
import { isAutomation, listActive } from '../list/active.ts';
import { inListOrder, itemOf, listBlocks } from '../list/lines.ts';
import { watchList } from '../list/watch.ts';
import type { Format } from '../terminal/format.ts';
import type { Verb } from '../verb.ts';

interface ListFlags {
  allNamespaces?: boolean;
  watch?: boolean;
  output?: Format;
}

export const listVerb: Verb<ListFlags> = {
  name: 'list',
  usage: '',
  description: 'List the restarts that are under way, and the automations',
  help: `
Examples:
  kubectl crr list
  kubectl crr list -A -w

For restarts that have ended, see kubectl crr history.`,
  takes: {},
  flags: () => [
    new Option('-A, --all-namespaces', 'in every namespace'),
    new Option('-w, --watch', 'keep showing changes, until Ctrl-C').conflicts('output'),
    outputFlag(),
  ],
  async run(words, flags, connect, io) {
    if (words.length > 0) throw new CliError('list takes no name', 'For one object, use kubectl crr status.');
    return list(flags, await connect(), io);
  },
};

async function list(flags: ListFlags, session: Session, io: Invocation): Promise<ExitCode> {
  const hasNamespaces = flags.allNamespaces ?? false;
  const listing = await listActive(session.client, hasNamespaces ? undefined : session.namespace);
  const { objects, forbidden } = listing;
  for (const { plural } of forbidden) io.warn(`you may not list ${plural}, so they are left out`);
  const missing = objects.length === 0 && !hasNamespaces && (await missingNamespace(session));
  if (missing) throw missing;

  const controller = objects.length > 0 || flags.watch ? await readControllerState(session) : {};
  const outage = objects.some(isAutomation) ? controller.automations : controller.restarts;
  if (outage) io.warn(describeOutage(outage));

  if (flags.watch) await watchList(listing, hasNamespaces, controller, session, io);
  else if (flags.output) io.printObjects(objects, flags);
  else if (objects.length === 0) {
    const where = hasNamespaces ? 'any namespace' : `namespace ${session.namespace}`;
    io.stderr.line(`No restart is under way in ${where}, and there is no automation.`);
  } else {
    const options = { nowMs: session.nowMs(), hasNamespaces, width: io.stdout.width, controller };
    io.stdout.lines(listBlocks(inListOrder(objects.map(itemOf)), options).flat());
  }
  return EXIT.succeeded;
}
