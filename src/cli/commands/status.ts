import type { Automation } from '../../api/automation.ts';
import { ANNOTATION } from '../../api/names.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import type { KubeObject } from '../../kube/object.ts';
import {
  during,
  outageRow,
  readControllerState,
  type ControllerState,
  type Outage,
} from '../cluster/controller-state.ts';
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
import { isActive, isAutomation, type Listed } from '../list/active.ts';
import { automationReference, automationRow, readinessOf, triggerLines } from '../progress/automation.ts';
import { listRequestsOf, progressOf } from '../progress/follow.ts';
import { frameOf } from '../progress/frame.ts';
import type { Row } from '../progress/row.ts';
import { containersOf, outcomeOf, referenceTo, resourceOf, startOf, type Restart } from '../restart-object.ts';
import type { Format } from '../terminal/format.ts';
import type { Line, Printer } from '../terminal/printer.ts';
import type { Verb } from '../verb.ts';
import { conclude } from './wait.ts';

interface StatusFlags {
  output?: Format;
}

interface Found {
  object: Listed;
  /** The other automations of the Pod or the workload. */
  automations?: Automation[];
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

For an automation, 0 means ready, 1 not ready or served by no controller, and 3 not yet known.`,
  takes: { hasWorkloads: true, kinds: OWN_KINDS },
  flags: () => [outputFlag()],
  run: async (words, flags, connect, io) => status(words, flags, await connect(), io),
};

async function status(words: string[], flags: StatusFlags, session: Session, io: Invocation): Promise<ExitCode> {
  const report = io.report(flags);
  const { object, automations = [] } = await find(words, session, report);
  // A verdict stands, whatever becomes of the controller.
  const controller = isActive(object) || automations.length > 0 ? await readControllerState(session) : {};
  for (const automation of automations) {
    report.line(`Automation: ${automationReference(automation)} (${rowOf(automation, controller).state})`);
  }
  if (isAutomation(object)) return showAutomation(object, controller, flags, session, io);
  report.lines(await restartLines(object, controller.restarts, session, report));
  return conclude(object, flags, session, io, { outage: controller.restarts });
}

function rowOf(automation: Automation, { automations: outage }: ControllerState): Row {
  return outage ? outageRow(automationRow(automation), outage) : automationRow(automation);
}

/** A bare name is that of one of our objects, or else of a Pod. */
async function find(words: string[], session: Session, report: Printer): Promise<Found> {
  const topic = await readTopic(words, session);
  if (topic.kind !== 'Pod' && topic.kind !== 'Workload')
    return { object: await mustLookUp(session, { kind: topic.kind, name: topic.name }) };
  if (isBareName(words)) {
    const own = await findByName(topic.name, OWN_KINDS, session);
    if (own) return { object: own };
    const pod = await lookUp(session, { kind: 'Pod', name: topic.name }).catch(() => undefined);
    if (!pod) throw await notFound(session, { kind: 'Request', name: topic.name });
  }
  return findLatest(topic, session, report);
}

/** The restart that matters most for a Pod or a workload. The others under way get a line each. */
async function findLatest(topic: Topic, session: Session, report: Printer): Promise<Found> {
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
  const { apiVersion, kind } = isAutomation(chosen) ? AUTOMATIONS : resourceOf(chosen);
  return { object: { apiVersion, kind, ...chosen }, automations: automations.filter((other) => other !== chosen) };
}

async function showAutomation(
  automation: Automation,
  controller: ControllerState,
  flags: StatusFlags,
  session: Session,
  io: Invocation,
): Promise<ExitCode> {
  const report = io.report(flags);
  const outage = controller.automations;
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
    ...frameOf({ whole: rowOf(automation, controller), parts: [] }, { nowMs: session.nowMs(), width: report.width }),
    ...(outage ? [[`Next: ${outage.remedy}`]] : triggerLines(automation)),
    ...(run ? [[], ...(await restartLines(run, controller.restarts, session, report))] : []),
    ...(automation.spec.suspend && !outage ? [[`Resume it: ${session.kubectl`crr resume ${reference}`}`]] : []),
  ]);
  io.printObjects(automation, flags);
  if (outage) return outage.isCertain ? EXIT.failed : EXIT.stillRunning;
  const ready = readinessOf(automation)?.status;
  if (ready === 'True') return EXIT.succeeded;
  return ready === 'False' ? EXIT.failed : EXIT.stillRunning;
}

async function restartLines(
  restart: Restart,
  outage: Outage | undefined,
  session: Session,
  { width }: Printer,
): Promise<Line[]> {
  const progress = progressOf(restart, await listRequestsOf(session.client, restart));
  const what = `restart of ${containersOf(restart).join(', ')}, asked for`;
  return [
    heading(referenceTo(restart), what, restart, startOf(restart), session),
    ...frameOf(during(outage, progress), { nowMs: session.nowMs(), width }),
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
