import { count } from '../../kube/text.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import type { Session } from '../cluster/session.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import type { Invocation } from '../invocation.ts';
import { containersOf, referenceTo, subjectOf } from '../restart-object.ts';
import { confirm, questionFor } from '../restart/confirm.ts';
import { draftRequest, draftRollout, type Draft } from '../restart/draft.ts';
import type { SpecFlags } from '../restart/manifest.ts';
import { assertExact, readNarrowing } from '../restart/narrowing.ts';
import { preflightLines, wouldPass } from '../restart/preflight-report.ts';
import { runPreflight } from '../restart/preflight.ts';
import { adviceText, findRisks } from '../restart/risks.ts';
import { saveLogs } from '../restart/save-logs.ts';
import { search } from '../restart/search.ts';
import { parseInput, parseSelection, type SelectionFlags } from '../restart/selection.ts';
import { submit } from '../restart/submit.ts';
import { sweep } from '../restart/sweep.ts';
import { assertDisjoint, readGroup, readTargets } from '../restart/target.ts';
import { spanLines } from '../restart/workloads.ts';
import type { Connect } from '../verb.ts';
import { followToEnd, type WaitFlags } from './wait.ts';

export interface RestartFlags extends SelectionFlags, SpecFlags, WaitFlags {
  parallel?: number;
  logDir?: string;
  discardLogs?: boolean;
  yes?: boolean;
  wait?: boolean;
  dryRun?: 'none' | 'client' | 'server';
}

export async function restart(
  words: string[],
  flags: RestartFlags,
  connect: Connect,
  io: Invocation,
): Promise<ExitCode> {
  const isPiped = words.length === 1 && words[0] === '-';
  const selection = isPiped ? parseInput(await io.readInput(), flags) : parseSelection(words, flags);
  const session = await connect();
  if (selection.by === 'pod') return restartOne(await draftRequest(selection.name, flags, session), flags, session, io);
  if (selection.by === 'search') return sweep(await search(selection.kinds, flags, session), flags, session, io);

  const targets = await readTargets(selection, flags, session);
  const narrowing = await readNarrowing(flags, session, session.namespace);
  if (targets.length > 1 || flags.dryRun === 'server') assertExact(narrowing);
  const groups = await inParallel(targets, (target) => readGroup(target, narrowing, session));
  assertDisjoint(groups);
  const drafts = groups.map((group) => draftRollout(group, flags, session.namespace));
  const [only, second] = drafts;
  return only && !second ? restartOne(only, flags, session, io) : sweep({ drafts, leftOut: [] }, flags, session, io);
}

/** Creates one request or rollout, and follows it. */
async function restartOne(draft: Draft, flags: RestartFlags, session: Session, io: Invocation): Promise<ExitCode> {
  const { manifest } = draft;
  const report = io.report(flags);

  if (flags.dryRun === 'client') {
    io.printObjects(manifest, { output: flags.output ?? 'yaml' });
    return EXIT.succeeded;
  }
  if (flags.dryRun === 'server') {
    const preflight = await runPreflight(draft, session);
    report.lines(preflightLines(preflight));
    if (preflight.admission.admitted) io.printObjects(preflight.admission.admitted, flags);
    return wouldPass(preflight) ? EXIT.succeeded : EXIT.notStarted;
  }

  const risks = await findRisks(session, draft);
  const warned = new Set(risks.map(adviceText));
  for (const text of warned) io.warn(text);
  // It goes to stderr, so that a script finds on stdout what it finds for one workload.
  const plan = spanLines(draft);
  io.stderr.lines(plan);
  if (!flags.yes) await confirm([draft], questionFor([draft], risks) ?? (plan.length > 0 ? 'Go on?' : undefined), io);
  if (flags.skipBackOff && !flags.discardLogs) {
    const { directory, saved } = await saveLogs(session.client, draft, flags.logDir);
    report.line(`Saved ${count(saved, 'log')} that --skip-back-off may remove, in ${directory}`);
  }
  const created = await submit(manifest, session, io);
  const reference = referenceTo(created);
  report.line(
    { text: reference, style: 'bold' },
    ` created, to restart ${containersOf(created).join(', ')} in ${subjectOf(created)}`,
  );
  if (flags.pauseAfter !== undefined) {
    const resume = session.kubectl`crr resume ${reference}`;
    report.line(`It pauses after ${count(flags.pauseAfter, 'Pod')}, until you run: ${resume}`);
  }
  // Restarts that start at the same moment see each other only once they are stored.
  for (const risk of await findRisks(session, draft)) {
    if (risk.code !== 'WaitsForBudget' && !warned.has(adviceText(risk))) io.warn(adviceText(risk));
  }
  if (flags.wait) return followToEnd(created, flags, session, io);

  report.line(`Follow it: ${session.kubectl`crr wait ${reference}`}`);
  io.printObjects(created, flags);
  return EXIT.succeeded;
}
