import type { Automation } from '../../api/automation.ts';
import { followAutomation } from '../automation/follow.ts';
import { sourceChecker, type SourceChecker } from '../automation/sources.ts';
import { pollControllerState, readControllerState, trustedProgress, type Outage } from '../cluster/controller-state.ts';
import { explain } from '../cluster/failure.ts';
import { findObject } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { CliError, EXIT, EXIT_CODES_HELP, type ExitCode } from '../exit.ts';
import { outputFlag, timeoutFlag } from '../flags.ts';
import { OWN_KINDS } from '../input/reference.ts';
import { listSome } from '../input/suggest.ts';
import type { Invocation } from '../invocation.ts';
import { deletedLines, failureLines, stillRunningLines, successLines } from '../progress/closing.ts';
import { openDisplay } from '../progress/display.ts';
import { gatherEvidence } from '../progress/evidence.ts';
import { follow } from '../progress/follow.ts';
import type { Verb } from '../verb.ts';
import { requireFollowing } from '../view/automation.ts';
import type { RestartView } from '../view/model.ts';
import type { Progress } from '../view/row.ts';
import { isRunning, viewOf } from '../view/view.ts';

export const waitVerb: Verb<{ timeout?: number }> = {
  name: 'wait',
  usage: '(crr/NAME | crro/NAME | crra/NAME)',
  description: 'Follow a restart or reload until it has a verdict, or an automation until all is current',
  help: `
Examples:
  kubectl crr wait crr/web-0-x7k2p
  kubectl crr wait crro/web --timeout 10m -o json

  # Until every container runs what was just applied
  kubectl apply -f config.yaml && kubectl crr wait crra/web --timeout 15m
${EXIT_CODES_HELP}`,
  takes: { kinds: OWN_KINDS },
  flags: () => [timeoutFlag(), outputFlag()],
  async run(words, { timeout }, connect, io) {
    const session = await connect();
    const view = viewOf(await findObject(words, OWN_KINDS, session));
    if (view.kind === 'Automation') return waitForSources(view.object, timeout, session, io);
    return followToEnd(view, { timeout }, session, io);
  },
};

function waitForSources(
  automation: Automation,
  timeout: number | undefined,
  session: Session,
  io: Invocation,
): Promise<ExitCode> {
  requireFollowing(automation, session.kubectl);
  const check = sourceChecker(session);
  const checkSources: SourceChecker = async (current) => {
    const result = await check(current);
    if (result.forbidden.length === 0) return result;
    io.setUnderWay(false);
    throw new CliError(
      `you may not read ${listSome(result.forbidden)}, so wait cannot tell whether the status is from before a change`,
      'Ask for the right to get each by its name, or list it under spec.onConfigChange.ignore if it is to restart nothing.',
    );
  };
  io.startWaiting(timeout);
  return followAutomation(automation, { checkSources }, session, io);
}

export async function followToEnd(
  first: RestartView,
  { timeout }: { timeout?: number },
  session: Session,
  io: Invocation,
): Promise<ExitCode> {
  let outage = isRunning(first) ? (await readControllerState(session)).restarts : undefined;
  io.startWaiting(timeout);
  const { note, ...display } = openDisplay(io.report, session.nowMs);
  let latest: Progress | undefined;
  let wasPaused = false;
  function show(progress: Progress): void {
    latest = progress;
    // Keep waiting during an outage, because a new leader carries on. Show the outage only if it is certain.
    const shown = trustedProgress(progress, outage?.isCertain ? outage : undefined);
    display.show(shown);
    const { isPaused = false, tone } = shown.whole;
    if (isPaused && !wasPaused) note(`Paused. Resume it: ${session.kubectl`crr resume ${first.reference}`}`);
    if (wasPaused && tone === 'busy') note('Resumed.');
    wasPaused = isPaused;
  }
  const ended = new AbortController();
  void pollControllerState(session, ended.signal, ({ restarts }) => {
    outage = restarts;
    if (latest) show(latest);
  });
  const { view, cause, error } = await follow(session.client, first, { show, note }, io.signal).finally(() => {
    ended.abort();
    display.close();
  });

  if (cause === 'deleted') {
    io.stderr.lines(deletedLines(view, session.kubectl));
    io.printObjects(view.object);
    return EXIT.failed;
  }
  const why = cause === 'locked out' ? `for lack of access (${explain(error).message})` : String(io.signal.reason);
  return conclude(view, { why, outage }, session, io);
}

/** Prints the verdict, or how to go on without one. */
export async function conclude(
  view: RestartView,
  { why, outage }: { why?: string; outage?: Outage },
  session: Session,
  io: Invocation,
): Promise<ExitCode> {
  const { kubectl } = session;
  const { outcome } = view;
  if (outcome === 'succeeded') io.report.lines(successLines(view));
  if (outcome === 'running') io.stderr.lines(stillRunningLines(view, kubectl, why, outage));
  if (outcome === 'failed') io.stderr.lines(failureLines(view, await gatherEvidence(session, view), kubectl));
  io.printObjects(view.object);
  return outcome === 'running' ? EXIT.stillRunning : EXIT[outcome];
}
