// Makes one automation for each of many workloads. What goes wrong for one is told, and stops no other.
import type { Automation } from '../../api/automation.ts';
import { ANNOTATION } from '../../api/names.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import { isSameJson } from '../../kube/object.ts';
import { count } from '../../kube/text.ts';
import { applyAutomation, type Applied } from '../automation/apply.ts';
import type { Fleet } from '../automation/choice.ts';
import type { AutoFlags } from '../automation/flags.ts';
import { awaitReadiness } from '../automation/follow.ts';
import type { NewAutomation } from '../automation/manifest.ts';
import { describeOutage, readControllerState } from '../cluster/controller-state.ts';
import { explain, mayHaveBeenStored } from '../cluster/failure.ts';
import { inNamespace, type ClusterFlags, type Session } from '../cluster/session.ts';
import { CliError, EXIT, type ExitCode } from '../exit.ts';
import type { Invocation } from '../invocation.ts';
import { RECOVERY_MS } from '../view/currency.ts';
import { indexAutomations } from './followers.ts';
import { planFleet, type Item } from './plan.ts';
import { readReloader, RELOADER_REMINDER } from './reloader-reading.ts';
import { grantLines, remarkLines, resultLines, type Result } from './report.ts';
import type { Survey } from './survey.ts';

export async function autoForEach(
  fleet: Fleet,
  flags: AutoFlags & ClusterFlags,
  survey: Survey,
  io: Invocation,
): Promise<ExitCode> {
  const { session } = survey;
  const { items, gaps, others } = await survey.run(async () => {
    const reloader = flags.fromReloader ? await readReloader(fleet, flags, survey) : undefined;
    const {
      items: automations,
      covers,
      gap,
    } = await survey.list(AUTOMATIONS, { trim: (one) => ({ ...one, status: undefined }) });
    const automationsOf = await indexAutomations(automations, survey);
    const around = { automations, automationsOf, covers, sources: reloader?.sources, nowMs: session.nowMs() };
    const planned = planFleet({ ...fleet, members: reloader?.members ?? fleet.members }, flags, around);
    return { items: planned, gaps: [...fleet.gaps, ...(reloader?.gaps ?? []), gap], others: reloader?.remarks ?? [] };
  });
  for (const gap of gaps) if (gap) io.warn(`${gap}, so some may be left out`);
  if (items.length + fleet.missing.length + others.length === 0) {
    const what = flags.fromReloader ? "has Reloader's annotations" : 'matches';
    throw new CliError(`no workload ${gaps.some(Boolean) ? 'that you may list ' : ''}${what} in ${survey.where}`);
  }
  const isDryRun = flags.dryRun === 'client' || flags.dryRun === 'server';
  const results: Result[] =
    flags.dryRun === 'client' ? items : await survey.run(() => applyAll(items, flags, survey, io));
  const stored = results.flatMap(({ applied }) => applied?.automation ?? []);
  const outage = !isDryRun && stored.length > 0 ? (await readControllerState(session)).automations : undefined;
  const waits = !isDryRun && flags.wait && !outage;
  if (waits) await survey.run(() => awaitAll(results, flags, survey, io));

  const refusals = [
    ...fleet.missing,
    ...results.flatMap(({ label, refusal }) => (refusal ? { label, text: refusal } : [])),
  ];
  const notes = results.flatMap(({ label, notes: texts, applied }) =>
    [...texts, ...(applied?.warnings ?? [])].map((text) => ({ label, text })),
  );
  const unready = results.flatMap(({ label, ready }) =>
    // The lines about Secrets say it once for each namespace.
    ready?.status === 'False' && ready.reason !== 'SecretForbidden'
      ? { label, text: `${ready.reason}: ${ready.message}` }
      : [],
  );
  const manifests = items.flatMap(({ manifest }) => manifest ?? []);
  const report = flags.dryRun === 'client' ? io.stderr : io.report;
  report.lines(resultLines(results, flags));
  io.stderr.lines([
    ...remarkLines({ text: 'Warning: ', style: 'yellow' }, [...notes, ...others], io.stderr.width),
    ...remarkLines({ text: 'Refused: ', style: 'red' }, refusals, io.stderr.width),
    ...remarkLines({ text: 'Not ready: ', style: 'red' }, unready, io.stderr.width),
  ]);
  report.lines(await grantLines(results, session));
  if (flags.fromReloader && manifests.length > 0) report.lines([[], ...RELOADER_REMINDER]);
  const hasNamespaces = flags.allNamespaces ?? flags.namespace;
  const placed = (one: NewAutomation) =>
    hasNamespaces ? one : { ...one, metadata: { ...one.metadata, namespace: undefined } };
  if (flags.dryRun === 'client') io.printObjects(manifests.map(placed), 'yaml');
  else io.printObjects(results.flatMap(({ applied, kept }) => applied?.automation ?? kept ?? []));

  const unjudged = waits ? results.filter(({ applied, ready }) => applied && !ready).length : 0;
  if (outage) report.line(`The automations are stored, but ${describeOutage(outage)}`);
  if (unjudged > 0)
    report.line(
      `Stopped waiting: the controller has not judged ${count(unjudged, 'automation')} yet. See ${session.kubectl`crr doctor`}`,
    );
  const isUnknown = unjudged > 0 || outage !== undefined || results.some(({ isUncertain }) => isUncertain);
  const hasAny = results.some(({ applied, kept, manifest, refusal }) => applied ?? kept ?? (manifest && !refusal));
  if (refusals.length > 0 && !hasAny && !isUnknown) return EXIT.notStarted;
  if (refusals.length > 0 || outage?.isCertain || results.some(({ ready }) => ready?.status === 'False'))
    return EXIT.failed;
  return isUnknown ? EXIT.stillRunning : EXIT.succeeded;
}

function applyAll(items: readonly Item[], flags: AutoFlags, survey: Survey, io: Invocation): Promise<Result[]> {
  io.setUnderWay(flags.dryRun !== 'server');
  return survey.each('Applying', items, async (item): Promise<Result> => {
    const { manifest, kept, earlier, member } = item;
    if (!manifest || kept) return item;
    if (io.signal.aborted) return { ...item, refusal: 'the command was interrupted first' };
    try {
      return { ...item, applied: await apply(manifest, earlier, flags, inNamespace(survey.session, member.namespace)) };
    } catch (error) {
      const { message, hint } = explain(error);
      const isUncertain = flags.dryRun !== 'server' && mayHaveBeenStored(error);
      const refusal = [message, hint, isUncertain && 'It may have been stored; run the command again.'];
      return { ...item, refusal: refusal.filter(Boolean).join('. '), isUncertain };
    }
  });
}

/** A write makes its caller the requester, so a colleague who repeats the command writes only what differs. */
async function apply(
  manifest: NewAutomation,
  earlier: Automation | undefined,
  flags: AutoFlags,
  session: Session,
): Promise<Applied> {
  if (!earlier) return applyAutomation(manifest, flags, session);
  const tried = await applyAutomation(manifest, { ...flags, dryRun: 'server' }, session);
  const contentOf = ({ metadata, spec }: Automation): unknown => [metadata.annotations?.[ANNOTATION.reason], spec];
  if (isSameJson(contentOf(tried.automation), contentOf(earlier))) return { ...tried, outcome: 'unchanged' };
  return flags.dryRun === 'server' ? tried : applyAutomation(manifest, flags, session);
}

async function awaitAll(results: Result[], flags: AutoFlags, survey: Survey, io: Invocation): Promise<void> {
  const { client } = survey.session;
  const recoveredMs = performance.now() + RECOVERY_MS;
  io.startWaiting(flags.timeout);
  await survey.each('Waiting until they are ready', results, async (result) => {
    const { applied } = result;
    if (!applied) return;
    const recoveryMs = applied.outcome === 'created' ? 0 : recoveredMs - performance.now();
    // A failure to read one leaves it unjudged. What was stored must still be told.
    const judged = await client
      .get(AUTOMATIONS, applied.automation.metadata)
      .then((current) => awaitReadiness(client, current ?? applied.automation, recoveryMs, io.signal))
      .catch(() => undefined);
    applied.automation = judged?.automation ?? applied.automation;
    result.ready = judged?.ready;
  });
}
