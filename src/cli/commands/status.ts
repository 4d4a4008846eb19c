import type { Automation } from '../../api/automation.ts';
import { ANNOTATION } from '../../api/names.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import type { KubeObject } from '../../kube/object.ts';
import { findByName, listRuns } from '../cluster/find.ts';
import { lookUp, mustLookUp, notFound } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { CliError, EXIT, EXIT_CODES_HELP, type ExitCode } from '../exit.ts';
import { outputFlag } from '../flags.ts';
import { readRecords } from '../history/read.ts';
import { isAbout, selectHistory } from '../history/select.ts';
import { checkExists, formatTopic, readTopic, type Topic } from '../history/topic.ts';
import { formatDuration } from '../input/duration.ts';
import { isBareName } from '../input/reference.ts';
import type { Invocation } from '../invocation.ts';
import { isAutomation, type Listed } from '../list/active.ts';
import { automationReference, automationRow, readinessOf, triggerLines } from '../progress/automation.ts';
import { listRequestsOf, progressOf } from '../progress/follow.ts';
import { frameOf } from '../progress/frame.ts';
import { containersOf, outcomeOf, referenceTo, resourceOf, startOf, type Restart } from '../restart-object.ts';
import type { Format } from '../terminal/format.ts';
import type { Line, Printer } from '../terminal/printer.ts';
import type { Verb } from '../verb.ts';
import { conclude } from './wait.ts';

interface StatusFlags {
  output?: Format;
}

const OWN_KINDS = ['Request', 'Rollout', 'Automation'] as const;

export const statusVerb: Verb<StatusFlags> = {
  name: 'status',
  usage: '(crr/NAME | crro/NAME | crra/NAME | POD | KIND/NAME)',
  description: 'Show how a restart or an automation stands now',
  help: `
Examples:
  kubectl crr status crr/web-0-x7k2p
  kubectl crr status crro/web -o yaml
  kubectl crr status crra/web

  # The restart of a workload that is under way, or else its latest
  kubectl crr status deploy/web
${EXIT_CODES_HELP}

For an automation, 0 means ready, 1 not ready, and 3 not yet known.`,
  takes: { hasWorkloads: true, kinds: OWN_KINDS },
  flags: () => [outputFlag()],
  run: async (words, flags, connect, io) => status(words, flags, await connect(), io),
};

async function status(words: string[], flags: StatusFlags, session: Session, io: Invocation): Promise<ExitCode> {
  const object = await find(words, session, io.report(flags));
  if (isAutomation(object)) return showAutomation(object, flags, session, io);
  io.report(flags).lines(await restartLines(object, session, io.report(flags)));
  return conclude(object, flags, session, io);
}

/** A bare name is that of one of our objects, or else of a Pod. */
async function find(words: string[], session: Session, report: Printer): Promise<Listed> {
  const topic = await readTopic(words, session);
  if (topic.kind !== 'Pod' && topic.kind !== 'Workload')
    return mustLookUp(session, { kind: topic.kind, name: topic.name });
  if (isBareName(words)) {
    const own = await findByName(topic.name, OWN_KINDS, session);
    if (own) return own;
    const pod = await lookUp(session, { kind: 'Pod', name: topic.name }).catch(() => undefined);
    if (!pod) throw await notFound(session, { kind: 'Request', name: topic.name });
  }
  return findLatest(topic, session, report);
}

/** The restart that matters most for a Pod or a workload. The others under way, and its automations, get a line each. */
async function findLatest(topic: Topic, session: Session, report: Printer): Promise<Listed> {
  const { client, namespace, kubectl } = session;
  const [records, allAutomations] = await Promise.all([
    readRecords(topic, namespace, session),
    client.list(AUTOMATIONS, { namespace }).catch(() => []),
  ]);
  const automations = allAutomations.filter(({ spec }) => isAbout(spec.rollout, topic, records.pods));
  const restarts = latestFirst(selectHistory(records, topic));
  // Of several under way, the oldest is the one that the others wait for.
  const running = restarts.filter((restart) => outcomeOf(restart) === 'running').toReversed();
  const chosen = running[0] ?? restarts[0] ?? automations[0];
  if (!chosen) {
    await checkExists(topic, session);
    throw new CliError(`no restart of ${formatTopic(topic)} is on record`, `See ${kubectl`crr history`}`);
  }
  for (const other of running.slice(1)) report.line(`Also under way: ${referenceTo(other)}`);
  for (const automation of automations.filter((candidate) => candidate !== chosen)) {
    report.line(`Automation: ${automationReference(automation)} (${automationRow(automation).state})`);
  }
  const { apiVersion, kind } = isAutomation(chosen) ? AUTOMATIONS : resourceOf(chosen);
  return { apiVersion, kind, ...chosen };
}

async function showAutomation(
  automation: Automation,
  flags: StatusFlags,
  session: Session,
  io: Invocation,
): Promise<ExitCode> {
  const report = io.report(flags);
  const reference = automationReference(automation);
  const [run] = latestFirst(await listRuns(session, automation).catch(() => []));
  const containers = automation.spec.rollout.containers?.map(({ name }) => name).join(', ');
  report.lines([
    heading(
      reference,
      `restarts ${containers ?? 'the containers that use what changed'}, set up`,
      automation,
      automation.metadata.creationTimestamp,
      session,
    ),
    ...frameOf({ whole: automationRow(automation), parts: [] }, { nowMs: session.nowMs(), width: report.width }),
    ...triggerLines(automation),
    ...(run ? [[], ...(await restartLines(run, session, report))] : []),
    ...(automation.spec.suspend ? [[`Resume it: ${session.kubectl`crr resume ${reference}`}`]] : []),
  ]);
  io.printObjects(automation, flags);
  const ready = readinessOf(automation)?.status;
  if (ready === 'True') return EXIT.succeeded;
  return ready === 'False' ? EXIT.failed : EXIT.stillRunning;
}

async function restartLines(restart: Restart, session: Session, { width }: Printer): Promise<Line[]> {
  const progress = progressOf(restart, await listRequestsOf(session.client, restart));
  const what = `restart of ${containersOf(restart).join(', ')}, asked for`;
  return [
    heading(referenceTo(restart), what, restart, startOf(restart), session),
    ...frameOf(progress, { nowMs: session.nowMs(), width }),
  ];
}

function heading(reference: string, what: string, { metadata }: KubeObject, time: string, { nowMs }: Session): Line {
  const { [ANNOTATION.requestedBy]: who, [ANNOTATION.reason]: why } = metadata.annotations ?? {};
  const age = formatDuration((nowMs() - Date.parse(time)) / 1000);
  return [{ text: reference, style: 'bold' }, `: ${what} ${age} ago`, who ? ` by ${who}` : '', why ? ` (${why})` : ''];
}

function latestFirst<T extends Restart>(restarts: readonly T[]): T[] {
  return restarts.toSorted((a, b) => Date.parse(startOf(b)) - Date.parse(startOf(a)));
}
