import {
  during,
  pollControllerState,
  readControllerState,
  type ControllerState,
  type Outage,
} from '../cluster/controller-state.ts';
import { explain } from '../cluster/failure.ts';
import { findObject } from '../cluster/find.ts';
import { timerMs, type Session } from '../cluster/session.ts';
import { EXIT, EXIT_CODES_HELP, type ExitCode } from '../exit.ts';
import { outputFlag, timeoutFlag } from '../flags.ts';
import { formatDuration } from '../input/duration.ts';
import type { Invocation } from '../invocation.ts';
import { deletedLines, failureLines, stillRunningLines, successLines } from '../progress/closing.ts';
import { gatherEvidence } from '../progress/evidence.ts';
import { follow, listRequestsOf } from '../progress/follow.ts';
import type { Progress } from '../progress/row.ts';
import { openView, withResumeHint } from '../progress/views.ts';
import { OUTCOME_CODES, outcomeOf, referenceTo, type Restart } from '../restart-object.ts';
import type { Format } from '../terminal/format.ts';
import type { Verb } from '../verb.ts';

export const waitVerb: Verb<WaitFlags> = {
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
  run: async (words, flags, connect, io) => wait(words, flags, await connect(), io),
};

export interface WaitFlags {
  timeout?: number;
  output?: Format;
}

async function wait(words: string[], flags: WaitFlags, session: Session, io: Invocation): Promise<ExitCode> {
  const restart = await findObject(words, ['Request', 'Rollout'], session);
  const controller = outcomeOf(restart) === 'running' ? await readControllerState(session) : {};
  return followToEnd(restart, flags, session, io, controller);
}

export async function followToEnd(
  first: Restart,
  flags: WaitFlags,
  session: Session,
  io: Invocation,
  controller: ControllerState = {},
): Promise<ExitCode> {
  io.setUnderWay(true);
  const timeout = AbortSignal.timeout(timerMs(flags.timeout ?? 0));
  const resume = session.kubectl.in(first.metadata.namespace)`crr resume ${referenceTo(first)}`;
  const view = withResumeHint(openView(io.report(flags), session.nowMs), resume);
  let outage = controller.restarts;
  let latest: Progress | undefined;
  // It goes on waiting, because a new leader carries on. In doubt, the restart's own progress is the best evidence.
  const show = (progress: Progress): void =>
    view.show(during(outage?.isCertain ? outage : undefined, (latest = progress)));
  const ended = new AbortController();
  void pollControllerState(session, ended.signal, ({ restarts }) => {
    outage = restarts;
    if (latest) show(latest);
  });
  const following = follow(session.client, first, { ...view, show }, AbortSignal.any([io.signal, timeout]));
  const { restart, cause, error } = await following.finally(() => {
    ended.abort();
    view.close();
  });

  if (cause === 'deleted') {
    io.stderr.lines(deletedLines(restart, session.kubectl));
    io.printObjects(restart, flags);
    return EXIT.failed;
  }
  let why = timeout.aborted ? `after ${formatDuration(flags.timeout ?? 0)}` : 'on request';
  if (cause === 'locked out') why = `for lack of access (${explain(error).message})`;
  return conclude(restart, flags, session, io, { why, outage });
}

/** Prints the verdict, or how to go on without one. */
export async function conclude(
  restart: Restart,
  flags: WaitFlags,
  { client, kubectl }: Session,
  io: Invocation,
  { why, outage }: { why?: string; outage?: Outage },
): Promise<ExitCode> {
  const outcome = outcomeOf(restart);
  const requests = outcome === 'running' ? [] : await listRequestsOf(client, restart);
  if (outcome === 'succeeded') io.report(flags).lines(successLines(restart, requests));
  if (outcome === 'running') io.stderr.lines(stillRunningLines(restart, kubectl, why, outage));
  if (outcome === 'failed')
    io.stderr.lines(failureLines(restart, await gatherEvidence(client, restart), kubectl, requests));
  io.printObjects(restart, flags);
  return OUTCOME_CODES[outcome];
}
