import { AUTOMATIONS } from '../../api/resources.ts';
import { diagnosisLines } from '../automation/diagnosis.ts';
import { sourceChecker } from '../automation/sources.ts';
import {
  readControllerState,
  trustedProgress,
  trustedRow,
  type ControllerState,
  type Outage,
} from '../cluster/controller-state.ts';
import { findByName, listRuns, lookUp, mustLookUp, notFound } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { checkExists, readTopic, type Topic } from '../cluster/topic.ts';
import { CliError, EXIT, EXIT_CODES_HELP, type ExitCode } from '../exit.ts';
import { outputFlag } from '../flags.ts';
import { readRecords, restartsTopic, selectHistory } from '../history/select.ts';
import { formatDuration } from '../input/duration.ts';
import { isBareName, KINDS, OWN_KINDS } from '../input/reference.ts';
import type { Invocation } from '../invocation.ts';
import { listRequestsOf } from '../progress/follow.ts';
import { frameOf } from '../progress/frame.ts';
import type { Line, Printer } from '../terminal/printer.ts';
import type { Verb } from '../verb.ts';
import { automationView, readinessOf, triggerLines } from '../view/automation.ts';
import { actionOf, type AutomationView, type RestartView, type View } from '../view/model.ts';
import { isRunning, latestFirst, viewOf } from '../view/view.ts';
import { conclude } from './wait.ts';

interface Found {
  view: View;
  /** The other automations of the Pod or the workload. */
  automations?: View[];
}

export const statusVerb: Verb = {
  name: 'status',
  usage: '(crr/NAME | crro/NAME | crra/NAME | POD | KIND/NAME)',
  description: 'Show how a restart, a reload or an automation stands now',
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
  async run(words, _, connect, io) {
    const session = await connect();
    const { view, automations = [] } = await find(words, session, io.report);
    // A verdict stands, whatever becomes of the controller.
    const controller = isRunning(view) || automations.length > 0 ? await readControllerState(session) : {};
    for (const { reference, row } of automations) {
      io.report.line(`Automation: ${reference} (${trustedRow(row, controller.automations).state})`);
    }
    if (view.kind === 'Automation') return showAutomation(view, controller, session, io);
    const outage = controller.restarts;
    return conclude(await showRestart(view, outage, session, io.report), { outage }, session, io);
  },
};

/** A bare name is that of one of our objects, or else of a Pod. */
async function find(words: string[], session: Session, report: Printer): Promise<Found> {
  const topic = await readTopic(words, session);
  const { kind, name } = topic;
  if (kind !== 'Pod' && kind !== 'Workload') return { view: viewOf(await mustLookUp(session, { kind, name })) };
  if (isBareName(words)) {
    const own = await findByName(name, OWN_KINDS, session);
    if (own) return { view: viewOf(own) };
    const pod = await lookUp(session, { kind: 'Pod', name }).catch(() => undefined);
    if (!pod) throw await notFound(session, KINDS.Request.resource, name);
  }
  return findLatest(topic, session, report);
}

/** The restart that matters most for a Pod or a workload. The others under way get a line each. */
async function findLatest(topic: Topic, session: Session, report: Printer): Promise<Found> {
  const { client, namespace, kubectl } = session;
  const [records, all] = await Promise.all([
    readRecords(topic, namespace, session),
    client.list(AUTOMATIONS, { namespace }).catch(() => []),
  ]);
  const automations = all
    .filter(({ spec }) => restartsTopic(spec.rollout, topic, records.pods))
    .map((one) => automationView(one));
  const restarts = selectHistory(records, topic).sort(latestFirst);
  // Of several under way, the oldest is the one that the others wait for.
  const running = restarts.filter(isRunning).toReversed();
  const view = running[0] ?? restarts[0] ?? automations[0];
  if (!view) {
    await checkExists(topic, session);
    throw new CliError(`no restart of ${topic.reference} is on record`, `See ${kubectl`crr history`}`);
  }
  for (const { reference } of running.slice(1)) report.line(`Also under way: ${reference}`);
  return { view, automations: automations.filter((other) => other !== view) };
}

async function showAutomation(
  view: AutomationView,
  { automations: outage, restarts }: ControllerState,
  session: Session,
  io: Invocation,
): Promise<ExitCode> {
  const { report } = io;
  const { object, reference, containers } = view;
  const { unseen } = await sourceChecker(session)(object);
  const { row } = automationView(object, unseen);
  // For a change, the Pod's annotation and the way that the key is read decide.
  const verb = object.spec.onConfigChange ? 'restarts or reloads' : `${actionOf(object.spec.rollout).name}s`;
  report.lines([
    heading(view, `${verb} ${containers.join(', ') || 'the containers that use what changed'}, set up`, session),
    ...frameOf({ whole: trustedRow(row, outage), parts: [] }, { nowMs: session.nowMs(), width: report.width }),
    ...(outage ? [[`Next: ${outage.remedy}`]] : triggerLines(object)),
  ]);
  const runs = await listRuns(session, view).catch(() => []);
  for (const run of runs.filter(isRunning)) {
    report.line();
    await showRestart(run, restarts, session, report);
  }
  // A run that has ended says nothing of the present, so it gets no tick.
  const last = runs.find((run) => !isRunning(run));
  if (last) report.line(`Earlier run: ${last.reference}, started ${ageOf(last, session)} ago, ${last.outcome}`);
  if (!outage && unseen.length === 0) report.lines(await diagnosisLines(object, session));
  if (object.spec.suspend && !outage) report.line(`Resume it: ${session.kubectl`crr resume ${reference}`}`);
  io.printObjects(object);
  if (outage) return outage.isCertain ? EXIT.failed : EXIT.stillRunning;
  if (row.tone === 'bad') return EXIT.failed;
  return readinessOf(object)?.status === 'True' && unseen.length === 0 ? EXIT.succeeded : EXIT.stillRunning;
}

/** Resolves to the view that it has shown, which includes a rollout's requests. */
async function showRestart(
  first: RestartView,
  outage: Outage | undefined,
  session: Session,
  report: Printer,
): Promise<RestartView> {
  const view = viewOf(first.object, await listRequestsOf(session.client, first));
  report.lines([
    heading(view, `${view.action.name} of ${view.containers.join(', ')}, asked for`, session),
    ...frameOf(trustedProgress(view.progress, outage), { nowMs: session.nowMs(), width: report.width }),
  ]);
  return view;
}

function ageOf({ startMs }: View, { nowMs }: Session): string {
  return formatDuration((nowMs() - startMs) / 1000);
}

function heading(view: View, what: string, session: Session): Line {
  const { reference, who, why } = view;
  const age = ageOf(view, session);
  return [{ text: reference, style: 'bold' }, `: ${what} ${age} ago`, who ? ` by ${who}` : '', why ? ` (${why})` : ''];
}
