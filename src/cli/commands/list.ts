import { Option } from 'commander';
import { describeOutage, readControllerState } from '../cluster/controller-state.ts';
import { checkNamespace } from '../cluster/look-up.ts';
import { CliError, EXIT } from '../exit.ts';
import { outputFlag } from '../flags.ts';
import { listActive } from '../list/active.ts';
import { inListOrder, listBlocks } from '../list/lines.ts';
import { watchList } from '../list/watch.ts';
import type { Verb } from '../verb.ts';

export const listVerb: Verb<{ allNamespaces?: boolean; watch?: boolean }> = {
  name: 'list',
  usage: '',
  description: 'List the restarts and reloads that are under way, and the automations',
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
    const session = await connect();
    const hasNamespaces = flags.allNamespaces ?? false;
    const listing = await listActive(session.client, hasNamespaces ? undefined : session.namespace);
    const { views, forbidden } = listing;
    for (const { plural } of forbidden) io.warn(`you may not list ${plural}, so they are left out`);
    if (views.length === 0 && !hasNamespaces) await checkNamespace(session);

    const controller = views.length > 0 || flags.watch ? await readControllerState(session) : {};
    const outage = views.some(({ kind }) => kind === 'Automation') ? controller.automations : controller.restarts;
    if (outage) io.warn(describeOutage(outage));

    if (flags.watch) await watchList(listing, hasNamespaces, controller, session, io);
    else if (io.format) io.printObjects(views.map(({ object }) => object));
    else if (views.length === 0) {
      const where = hasNamespaces ? 'any namespace' : `namespace ${session.namespace}`;
      io.stderr.line(`No restart is under way in ${where}, and there is no automation.`);
    } else {
      const options = { nowMs: session.nowMs(), hasNamespaces, width: io.stdout.width, controller };
      io.stdout.lines(listBlocks(inListOrder(views), options).flat());
    }
    return EXIT.succeeded;
  },
};
