import { setTimeout as sleep } from 'node:timers/promises';
import type { Automation } from '../../api/automation.ts';
import type { Condition } from '../../api/condition.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { describeOutage, pollControllerState, readControllerState, trustedRow } from '../cluster/controller-state.ts';
import { explain } from '../cluster/failure.ts';
import { getRuns } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { CliError, EXIT, type ExitCode } from '../exit.ts';
import type { Invocation } from '../invocation.ts';
import { openDisplay } from '../progress/display.ts';
import { MAX_REFUSALS } from '../progress/follow.ts';
import { automationReference, automationView, readinessOf } from '../view/automation.ts';
import { verdictOf, type Verdict } from '../view/currency.ts';
import { diagnosisLines } from './diagnosis.ts';
import type { SourceChecker } from './sources.ts';

interface Goal {
  checkSources: SourceChecker;
  /** Whether it is enough that the runs have ended, although some containers are held back. */
  isForRuns?: boolean;
}

const POLL_MS = { following: 1000, readiness: 250 };

/** Follows an automation until its sources run everywhere or have failed to. It polls, so the right to get it is enough. */
export async function followAutomation(
  first: Automation,
  { checkSources, isForRuns }: Goal,
  session: Session,
  io: Invocation,
): Promise<ExitCode> {
  const { client, kubectl } = session;
  const reference = automationReference(first);
  const startMs = performance.now();
  let automation: Automation | undefined = first;
  let outage = (await readControllerState(session)).automations;
  const ended = new AbortController();
  void pollControllerState(session, ended.signal, ({ automations }) => (outage = automations));
  const display = openDisplay(io.report, session.nowMs);

  async function look(current: Automation): Promise<Verdict | undefined> {
    const { unseen } = await checkSources(current);
    const verdict = verdictOf(current, { unseen, waitedMs: performance.now() - startMs, isForRuns });
    // The controller may have gone since the last check, and left this status behind.
    if (verdict) outage = (await readControllerState(session)).automations;
    const runs = await getRuns(session, current, ({ isRunning, rollout }) => isRunning && rollout);
    const parts = outage ? [] : runs.map(({ row, reference: name }) => ({ ...row, name }));
    display.show({ whole: { ...trustedRow(automationView(current, unseen).row, outage), name: reference }, parts });
    return outage ? undefined : verdict;
  }

  let verdict: Verdict | undefined;
  let failures = 0;
  try {
    do {
      try {
        const current: Automation | undefined = await client.get(AUTOMATIONS, first.metadata);
        automation = current?.metadata.uid === first.metadata.uid ? current : undefined;
        verdict = automation && (await look(automation));
        failures = 0;
      } catch (error) {
        failures++;
        if (error instanceof CliError || (hasStatus(error, 401, 403) && failures >= MAX_REFUSALS)) throw error;
        if (failures === 1) display.note(`Lost sight of ${reference}, and trying again: ${explain(error).message}`);
      }
      if (automation && !verdict) await sleep(POLL_MS.following, undefined, { signal: io.signal }).catch(() => {});
    } while (automation && !verdict && !io.signal.aborted);
  } finally {
    ended.abort();
    display.close();
  }

  io.printObjects(automation ?? first);
  if (!automation) {
    io.stderr.line({ text: 'Failed: ', style: 'red' }, `${reference} was deleted.`);
    return EXIT.failed;
  }
  const diagnosis = outage ? [] : await diagnosisLines(automation, session);
  if (!verdict) {
    const state = outage ? `has no verdict, and ${describeOutage(outage)}` : 'goes on.';
    const text = `Stopped waiting ${String(io.signal.reason)}; ${reference} ${state}`;
    io.stderr.lines([[{ text, style: 'yellow' }], ...diagnosis, [`  Follow it: ${kubectl`crr wait ${reference}`}`]]);
    return EXIT.stillRunning;
  }
  const { outcome, reason, message } = verdict;
  if (outcome === 'succeeded') io.report.lines([[{ text: 'Succeeded: ', style: 'green' }, message], ...diagnosis]);
  else io.stderr.lines([[{ text: `Failed (${reason}): `, style: 'red' }, message], ...diagnosis]);
  return EXIT[outcome];
}

/**
 * Waits until the controller has judged the present spec. It polls, so that the right to get the object is enough.
 * `Ready: False` is taken as final only after `recoveryMs`. There is no `ready` if the waiting stops first.
 */
export async function awaitReadiness(
  client: KubeClient,
  first: Automation,
  recoveryMs: number,
  signal: AbortSignal,
): Promise<{ automation: Automation; ready?: Condition }> {
  const startMs = performance.now();
  for (let automation = first; ;) {
    const condition = readinessOf(automation);
    const ready = condition?.status === 'Unknown' ? undefined : condition;
    const isFinal = ready?.status === 'True' || (ready && performance.now() - startMs >= recoveryMs);
    if (isFinal || signal.aborted) return { automation, ready };

    await sleep(POLL_MS.readiness);
    const current = await client.get(AUTOMATIONS, first.metadata);
    if (current?.metadata.uid !== first.metadata.uid) throw new CliError(`crra/${first.metadata.name} was deleted`);
    automation = current;
  }
}
