import { count } from '../../kube/text.ts';
import { requireReloads } from '../cluster/controller-state.ts';
import { inParallel } from '../cluster/in-parallel.ts';
import type { Session } from '../cluster/session.ts';
import { EXIT, EXIT_CODES_HELP, type ExitCode } from '../exit.ts';
import { reloadFlags, restartFlags } from '../flags.ts';
import type { Invocation } from '../invocation.ts';
import { confirm, questionFor, spanLines } from '../restart/confirm.ts';
import { draftRequest, draftRollout, type Draft } from '../restart/draft.ts';
import { assertExact, readNarrowing } from '../restart/narrowing.ts';
import { preflightLines, wouldPass } from '../restart/preflight-report.ts';
import { runPreflight } from '../restart/preflight.ts';
import { adviceText, findRisks } from '../restart/risks.ts';
import { saveLogs, savesLogs } from '../restart/save-logs.ts';
import { search } from '../restart/search.ts';
import { parseInput, parseSelection, type RestartFlags } from '../restart/selection.ts';
import { submit } from '../restart/submit.ts';
import { sweep } from '../restart/sweep.ts';
import { assertDisjoint, readGroup, readTargets } from '../restart/target.ts';
import type { Connect, Verb } from '../verb.ts';
import { viewOf } from '../view/view.ts';
import { followToEnd } from './wait.ts';

export const restartVerb: Verb<RestartFlags> = {
  name: 'restart',
  usage: '(POD... | KIND/NAME... | [KIND] -l SELECTOR | --all | -)',
  description: 'Restart containers of Pods or workloads, and wait for the result',
  help: `
Examples:
  # One container of one Pod
  kubectl crr restart web-0 -c proxy --reason "new upstreams"

  # Across a workload, a quarter of its Pods at a time
  kubectl crr restart deploy/web -c proxy --max-unavailable 25%

  # Replicas first, a pause after one of them, and the primary last
  kubectl crr restart sts/redis --last role=primary --pause-after 1

  # On one node
  kubectl crr restart ds/agent --node node1

  # A sidecar everywhere, one workload after another
  kubectl crr restart --all -A -c istio-proxy

  # These Pods, one at a time
  kubectl get pod -l app=web -o name | kubectl crr restart - -c app

  # A container that ignores SIGTERM, even while another restart is stopping it
  kubectl crr restart web-0 -c app --now

  # See what would happen to each Pod, and change nothing
  kubectl crr restart -l app=web -c app,proxy --dry-run=server

  # Start it now, and wait for it later
  name=$(kubectl crr restart sts/db -c exporter --no-wait -o name)
  kubectl crr wait "$name" --timeout 10m

Durations are written 30, 30s, 1m30s or 7d. --timeout and Ctrl-C stop the
waiting, not the restart.
${EXIT_CODES_HELP}`,
  flags: restartFlags,
  run: restart,
};

export async function restart(
  words: string[],
  flags: RestartFlags,
  connect: Connect,
  io: Invocation,
): Promise<ExitCode> {
  const isPiped = words.length === 1 && words[0] === '-';
  const selection = isPiped ? parseInput(await io.readInput(), flags) : parseSelection(words, flags);
  const session = await connect();
  if (flags.isReload && flags.dryRun !== 'client') await requireReloads(session);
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
  const { report } = io;

  if (flags.dryRun === 'client') {
    io.printObjects(manifest, 'yaml');
    return EXIT.succeeded;
  }
  if (flags.dryRun === 'server') {
    const preflight = await runPreflight(draft, session);
    report.lines(preflightLines(preflight));
    if (preflight.admission.admitted) io.printObjects(preflight.admission.admitted);
    return wouldPass(preflight) ? EXIT.succeeded : EXIT.notStarted;
  }

  const risks = await findRisks(session, draft);
  const warned = new Set(risks.map(adviceText));
  for (const text of warned) io.warn(text);
  // The plan goes to stderr, so that stdout is the same for one workload and for several.
  const plan = spanLines(draft);
  io.stderr.lines(plan);
  if (!flags.yes) await confirm([draft], questionFor([draft], risks) ?? (plan.length > 0 ? 'Go on?' : undefined), io);
  if (savesLogs(flags)) {
    const { directory, saved } = await saveLogs(session.client, draft, flags.logDir);
    report.line(`Saved ${count(saved, 'log')} that --skip-back-off may remove, in ${directory}`);
  }
  const created = viewOf(await submit(manifest, session, io));
  const { reference, action, containers, subject } = created;
  report.line({ text: reference, style: 'bold' }, ` created, to ${action.name} ${containers.join(', ')} in ${subject}`);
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
  io.printObjects(created.object);
  return EXIT.succeeded;
}

export const reloadVerb: Verb<RestartFlags> = {
  name: 'reload',
  usage: restartVerb.usage,
  description: 'Make running containers read their files again, and wait for the result',
  help: `
Examples:
  # Each container with an annotation reload.crr-operator.dev/CONTAINER
  kubectl crr reload deploy/web

  # A signal needs no annotation
  kubectl crr reload web-0 -c proxy --signal HUP

  # See how each Pod would be checked and reloaded, and change nothing
  kubectl crr reload deploy/web --dry-run=server

It waits for the new ConfigMap and Secret files, and runs the Pod's check first.
A success does not prove that the program took the files. --timeout and Ctrl-C
stop the waiting, not the reload.
${EXIT_CODES_HELP.replace('restart', 'reload')}`,
  flags: reloadFlags,
  run: (words, flags, connect, io) => restart(words, { ...flags, isReload: true }, connect, io),
};
