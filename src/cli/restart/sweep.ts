// A sweep is a command that spans workloads. It shows its plan, asks, and runs one rollout for each.
import { count } from '../../kube/text.ts';
import { tryAdmission } from '../cluster/admission.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import { inNamespace, type Session } from '../cluster/session.ts';
import { CliError, EXIT, type ExitCode } from '../exit.ts';
import type { Invocation } from '../invocation.ts';
import { failureLines } from '../progress/closing.ts';
import { gatherEvidence } from '../progress/evidence.ts';
import type { Line } from '../terminal/printer.ts';
import { actionOf } from '../view/model.ts';
import { confirm, questionFor } from './confirm.ts';
import { actionOfAll, type Draft } from './draft.ts';
import { preflightLines, wouldPass } from './preflight-report.ts';
import { runPreflight } from './preflight.ts';
import type { Plan } from './search.ts';
import type { RestartFlags } from './selection.ts';
import { exitCodeOf, labelOf, leftOutLines, planLines, summaryLines } from './sweep-report.ts';
import { runSweep } from './sweep-run.ts';

export async function sweep(plan: Plan, flags: RestartFlags, session: Session, io: Invocation): Promise<ExitCode> {
  const { drafts } = plan;
  const { report } = io;
  const action = actionOf(flags);
  const atOnce = Math.min(flags.parallel ?? 1, drafts.length);
  // Whoever is asked must see the plan, though stdout may go to a file.
  const willAsk = io.canAsk && !flags.yes && flags.dryRun !== 'server';
  const planPrinter = willAsk || flags.dryRun === 'client' ? io.stderr : report;
  planPrinter.lines(leftOutLines(plan.leftOut));
  if (drafts.length === 0)
    throw new CliError('every Pod that matches is left out', `To ${action.name} one anyway, name it.`);
  if (flags.dryRun === 'client') {
    const manifests = drafts.map(({ manifest }) => manifest);
    io.printObjects(manifests, 'yaml');
    return EXIT.succeeded;
  }
  if (flags.dryRun === 'server') return preflightEach(drafts, session, io);
  if (flags.wait === false && atOnce < drafts.length) {
    throw new CliError(
      `without waiting, all ${drafts.length} rollouts would run at once`,
      `If you want that, add --parallel ${drafts.length}.`,
    );
  }

  planPrinter.lines(planLines(drafts, atOnce));
  const warned = await checkAdmission(drafts, session, io);
  if (!flags.yes) await confirm(drafts, questionFor(drafts) ?? 'Go on?', io);

  const items = await runSweep(drafts, warned, flags, session, io);
  const whyStopped = io.signal.reason as string | undefined;
  for (const { draft, rollout } of items) {
    if (rollout?.outcome !== 'failed') continue;
    const there = inNamespace(session, rollout.namespace);
    const lines = failureLines(rollout, await gatherEvidence(there, rollout), there.kubectl);
    io.stderr.lines([[{ text: labelOf(draft), style: 'bold' }], ...lines]);
  }
  const code = exitCodeOf(items);
  (code === EXIT.succeeded ? report : io.stderr).lines(summaryLines(items, session.kubectl, whyStopped));
  io.printObjects(items.flatMap(({ rollout }) => rollout?.object ?? []));
  return code;
}

/** A refusal that can be foreseen must not end the sweep halfway. Resolves to the warnings that it has printed. */
async function checkAdmission(drafts: readonly Draft[], { client }: Session, io: Invocation): Promise<Set<string>> {
  const verdicts = await inParallel(drafts, async (draft) => ({
    label: labelOf(draft),
    ...(await tryAdmission(client, draft.manifest)),
  }));
  const warnings = verdicts.flatMap(({ label, warnings: texts }) => texts.map((text) => `${label}: ${text}`));
  for (const text of warnings) io.warn(text);
  const refused = verdicts.filter(({ refusal }) => refusal !== undefined);
  for (const { label, refusal = '', causes = [refusal] } of refused) {
    io.stderr.lines(causes.map((text): Line => [{ text: 'Refused: ', style: 'red' }, `${label}: ${text}`]));
  }
  if (refused.length === 0) return new Set(warnings);
  throw new CliError(
    `${refused.length} of ${count(drafts.length, 'rollout')} would be refused, so nothing was ${actionOfAll(drafts).done}`,
    'Fix the causes, or leave those workloads out with -l or --field-selector.',
  );
}

async function preflightEach(drafts: Draft[], session: Session, io: Invocation): Promise<ExitCode> {
  const { report } = io;
  const admitted = [];
  let refused = 0;
  for (const draft of drafts) {
    const preflight = await runPreflight(draft, inNamespace(session, draft.manifest.metadata.namespace));
    report.lines([[{ text: labelOf(draft), style: 'bold' }], ...preflightLines(preflight), []]);
    if (preflight.admission.admitted) admitted.push(preflight.admission.admitted);
    if (!wouldPass(preflight)) refused++;
  }
  const rollouts = count(drafts.length, 'rollout');
  const verdict = refused > 0 ? `${refused} of ${rollouts} would fail` : `${rollouts} would be admitted`;
  report.line(`Dry run: ${verdict}. Nothing was changed.`);
  io.printObjects(admitted);
  return refused > 0 ? EXIT.notStarted : EXIT.succeeded;
}
