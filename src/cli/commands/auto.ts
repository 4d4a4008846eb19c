import type { Automation } from '../../api/automation.ts';
import { nextTimeMs } from '../../domain/schedule.ts';
import { timestamp } from '../../kube/time.ts';
import { applyAutomation, type Applied } from '../automation/apply.ts';
import { readChosen, selectionOf } from '../automation/choice.ts';
import { coverageLines } from '../automation/coverage.ts';
import { autoFlags, type AutoFlags } from '../automation/flags.ts';
import { awaitReadiness } from '../automation/follow.ts';
import { automationOf, triggersOf } from '../automation/manifest.ts';
import { describeOutage, readControllerState, requireReloads } from '../cluster/controller-state.ts';
import type { ClusterFlags, Session } from '../cluster/session.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { autoForEach } from '../fleet/auto.ts';
import { Survey } from '../fleet/survey.ts';
import type { Invocation } from '../invocation.ts';
import { targetText } from '../restart-object.ts';
import type { Line } from '../terminal/printer.ts';
import type { Connect, Verb } from '../verb.ts';
import { RECOVERY_MS } from '../view/currency.ts';
import { actionOf } from '../view/model.ts';

export const autoVerb: Verb<AutoFlags> = {
  name: 'auto',
  usage:
    '(KIND/NAME... | POD... | [KIND] -l SELECTOR | --all) (--on-config-change | --schedule CRON | --from-reloader)',
  description: 'Restart containers whenever their configuration changes, or on a schedule',
  help: `
Examples:
  # Restart the containers that use a ConfigMap or Secret key when it changes
  kubectl crr auto deploy/web --on-config-change

  # See which container would follow which key, and change nothing
  kubectl crr auto deploy/web --on-config-change --dry-run=server

  # One container, every night
  kubectl crr auto sts/db -c exporter --schedule "0 3 * * *" --time-zone Europe/Berlin

  # A manifest to keep in Git
  kubectl crr auto deploy/web --on-config-change --dry-run=client > automation.yaml

  # One automation for each workload
  kubectl crr auto deploy -l team=shop --on-config-change
  kubectl crr auto --all -A --on-config-change

  # What Reloader's annotations ask for, as manifests
  kubectl crr auto --from-reloader -A --dry-run=client > automations.yaml

The flags describe the whole automation: running the command again replaces
its spec. --all, KIND -l and --from-reloader leave alone an automation that
was made in another way. To remove one: kubectl delete crra/NAME

Exit codes: 0 ready, 1 some are refused or not ready, 2 nothing stored,
3 not known yet.`,
  flags: autoFlags,
  run: auto,
};

async function auto(
  words: string[],
  flags: AutoFlags & ClusterFlags,
  connect: Connect,
  io: Invocation,
): Promise<ExitCode> {
  const triggers = triggersOf(flags, Date.now());
  const selection = selectionOf(words, flags);
  const session = await connect();
  if (flags.signal && flags.dryRun !== 'client') await requireReloads(session);
  const survey = new Survey(session, flags.allNamespaces, io.stderr);
  const group = await survey.run(() => readChosen(selection, flags, survey));
  if ('members' in group) return autoForEach(group, flags, survey, io);
  const manifest = automationOf(group, triggers, flags);
  if (flags.dryRun === 'client') {
    const metadata = { ...manifest.metadata, namespace: flags.namespace };
    io.printObjects({ ...manifest, metadata }, 'yaml');
    return EXIT.succeeded;
  }

  const isDryRun = flags.dryRun === 'server';
  const apply = (): Promise<Applied> => applyAutomation(manifest, flags, session);
  const applied = await (isDryRun ? apply() : io.write(apply));
  const { automation, outcome, warnings } = applied;
  for (const text of warnings) io.warn(text);
  const verb = isDryRun ? `would be ${outcome}` : outcome;
  io.report.lines([
    [{ text: `crra/${automation.metadata.name}`, style: 'bold' }, ` ${verb}, for ${targetText(group.target)}`],
    ...timeLines(automation, session.nowMs()),
    ...coverageLines(automation.spec, group.pods),
  ]);
  if (!isDryRun && flags.wait) {
    io.startWaiting(flags.timeout);
    return reportReadiness(applied, session, io);
  }
  io.printObjects(automation);
  return EXIT.succeeded;
}

function timeLines({ spec: { schedule, window, rollout } }: Automation, nowMs: number): Line[] {
  const next = (times: NonNullable<typeof schedule>): string => {
    const ms = nextTimeMs(times, nowMs);
    return `"${times.cron}" (${times.timeZone ?? 'UTC'})${ms === undefined ? '' : `, next at ${timestamp(ms)}`}`;
  };
  const names = rollout.containers?.map(({ name }) => name).join(', ');
  return [
    ...(schedule ? [[`It ${actionOf(rollout).name}s ${names} at ${next(schedule)}.`]] : []),
    ...(window ? [[`Runs start only in the window that opens at ${next(window)}.`]] : []),
  ];
}

async function reportReadiness(applied: Applied, session: Session, io: Invocation): Promise<ExitCode> {
  const recoveryMs = applied.outcome === 'created' ? 0 : RECOVERY_MS;
  const { automation, ready } = await awaitReadiness(session.client, applied.automation, recoveryMs, io.signal);
  const reference = `crra/${automation.metadata.name}`;
  const { report } = io;
  io.printObjects(automation);
  report.line();
  // The status of an automation that existed already may come from a controller that no longer runs.
  const outage = applied.outcome === 'created' && ready ? undefined : (await readControllerState(session)).automations;
  if (outage) {
    report.line(`${reference} is stored, but ${describeOutage(outage)}`);
    return outage.isCertain ? EXIT.failed : EXIT.stillRunning;
  }
  if (!ready) {
    report.line(`Stopped waiting: the controller has not judged ${reference} yet. See ${session.kubectl`crr doctor`}`);
    return EXIT.stillRunning;
  }
  if (ready.status === 'False') {
    report.line({ text: `Not ready (${ready.reason}): `, style: 'red' }, ready.message);
    report.line(`It recovers by itself once that is fixed. See ${session.kubectl`crr status ${reference}`}`);
    return EXIT.failed;
  }
  if (automation.spec.suspend) report.line(`It is suspended. Resume it: ${session.kubectl`crr resume ${reference}`}`);
  else report.line({ text: 'Ready. ', style: 'green' }, `See ${session.kubectl`crr status ${reference}`}`);
  return EXIT.succeeded;
}
