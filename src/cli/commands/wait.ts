import { pollControllerState, readControllerState, trustedProgress, type Outage } from '../cluster/controller-state.ts';
import { explain } from '../cluster/failure.ts';
import { findObject } from '../cluster/find.ts';
import type { Session } from '../cluster/session.ts';
import { EXIT, EXIT_CODES_HELP, type ExitCode } from '../exit.ts';
import { outputFlag, timeoutFlag } from '../flags.ts';
import type { Invocation } from '../invocation.ts';
import { deletedLines, failureLines, stillRunningLines, successLines } from '../progress/closing.ts';
import { openDisplay } from '../progress/display.ts';
import { gatherEvidence } from '../progress/evidence.ts';
import { follow } from '../progress/follow.ts';
import type { Verb } from '../verb.ts';
import type { RestartView } from '../view/model.ts';
import type { Progress } from '../view/row.ts';
import { isRunning, viewOf } from '../view/view.ts';

export const waitVerb: Verb<{ timeout?: number }> = {
  name: 'wait',
  usage: '(crr/NAME | crro/NAME)',
  description: 'Follow a restart until it has a verdict',
  help: `
Examples:
  kubectl crr wait crr/web-0-x7k2p
  kubectl crr wait crro/web --timeout 10m -o json
${EXIT_CODES_HELP}`,
  takes: { kinds: ['Request', 'Rollout'] },
  flags: () => [timeoutFlag(), outputFlag()],
  async run(words, { timeout }, connect, io) {
    const session = await connect();
    const view = viewOf(await findObject(words, ['Request', 'Rollout'], session));
    const controller = isRunning(view) ? await readControllerState(session) : {};
    return followToEnd(view, { timeout, outage: controller.restarts }, session, io);
  },
};

export async function followToEnd(
  first: RestartView,
  { timeout, outage }: { timeout?: number; outage?: Outage },
  session: Session,
  io: Invocation,
): Promise<ExitCode> {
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
  { client, kubectl }: Session,
  io: Invocation,
): Promise<ExitCode> {
  const { outcome } = view;
  if (outcome === 'succeeded') io.report.lines(successLines(view));
  if (outcome === 'running') io.stderr.lines(stillRunningLines(view, kubectl, why, outage));
  if (outcome === 'failed') io.stderr.lines(failureLines(view, await gatherEvidence(client, view), kubectl));
  io.printObjects(view.object);
  return outcome === 'running' ? EXIT.stillRunning : EXIT[outcome];
}
