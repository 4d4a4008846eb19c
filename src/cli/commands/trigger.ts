import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Automation } from '../../api/automation.ts';
import { ANNOTATION } from '../../api/names.ts';
import { AUTOMATIONS, ROLLOUTS } from '../../api/resources.ts';
import { needsNewPod } from '../../domain/automation.ts';
import type { KubeObject } from '../../kube/object.ts';
import { count } from '../../kube/text.ts';
import { diagnosisLines, staleLines } from '../automation/diagnosis.ts';
import { followAutomation } from '../automation/follow.ts';
import { sourceChecker, type SourceChecker } from '../automation/sources.ts';
import { readControllerState } from '../cluster/controller-state.ts';
import { findObject, mustLookUp } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { CliError, EXIT, EXIT_CODES_HELP, type ExitCode } from '../exit.ts';
import { outputFlag, waitFlags } from '../flags.ts';
import { isBareName, kindNamed } from '../input/reference.ts';
import { listSome } from '../input/suggest.ts';
import type { Invocation } from '../invocation.ts';
import type { Verb } from '../verb.ts';
import { automationReference, readinessOf, requireFollowing } from '../view/automation.ts';
import { RECOVERY_MS } from '../view/currency.ts';
import type { RestartView } from '../view/model.ts';
import { isRunning, viewOf } from '../view/view.ts';
import { isManaged } from './cancel.ts';
import { followToEnd } from './wait.ts';

interface Flags {
  wait: boolean;
  timeout?: number;
}

const KINDS = ['Automation', 'Rollout'] as const;
const POLL_MS = 250;

export const triggerVerb: Verb<Flags> = {
  name: 'trigger',
  usage: '(crra/NAME | crro/NAME)',
  description: "Restart an automation's stale containers now, or run a rollout again",
  help: `
Examples:
  kubectl crr trigger crra/web
  kubectl crr trigger crro/web --no-wait

It makes you the automation's requester, so later runs need your rights.
${EXIT_CODES_HELP}`,
  takes: { kinds: KINDS },
  flags: () => [...waitFlags(), outputFlag()],
  async run(words, flags, connect, io) {
    if (!isBareName(words) && kindNamed(words[0]?.split('/')[0] ?? '') === 'Request')
      throw new CliError('a request runs only once', 'Make a new one with kubectl crr restart POD -c CONTAINER.');
    const session = await connect();
    const view = viewOf(await findObject(words, KINDS, session));
    return view.kind === 'Automation'
      ? triggerAutomation(view.object, flags, session, io)
      : triggerRollout(view, flags, session, io);
  },
};

async function triggerRollout(view: RestartView, flags: Flags, session: Session, io: Invocation): Promise<ExitCode> {
  const { client, kubectl } = session;
  const { reference, object } = view;
  if (isRunning(view)) throw new CliError(`${reference} has not ended`, `Follow it: ${kubectl`crr wait ${reference}`}`);
  const patch = { metadata: { uid: view.uid }, spec: { trigger: randomUUID() } };
  const next = viewOf(await io.write(() => client.patch(ROLLOUTS, object.metadata, patch, { onWarning: io.warn })));
  io.report.line({ text: reference, style: 'bold' }, ` triggered, to ${view.action.name} ${view.subject} again`);
  if ('trigger' in object.spec && isManaged(object))
    io.warn('Helm or a GitOps tool applied it. If that tool puts its own trigger back, the rollout runs once more');
  return flags.wait ? followToEnd(next, flags, session, io) : leave(reference, next.object, session, io);
}

async function triggerAutomation(first: Automation, flags: Flags, session: Session, io: Invocation): Promise<ExitCode> {
  const reference = automationReference(first);
  requireFollowing(first, session.kubectl);
  if (first.spec.suspend) {
    const resume = session.kubectl`crr resume ${reference}`;
    throw new CliError(`${reference} is paused, so it starts no runs`, `Resume it: ${resume}`);
  }
  const checkSources = sourceChecker(session);
  const automation = await caughtUp(first, checkSources, session, io);
  const { stale = 0, staleContainers = [] } = automation.status ?? {};
  if (stale === 0) return reportNothingStale(automation, session, io);
  if (staleContainers.filter(({ reason }) => reason === 'HeldBack' || needsNewPod(reason)).length === stale) {
    io.stderr.lines(staleLines(automation));
    throw new CliError(`the stale containers of ${reference} need new Pods, so a run would restart none`);
  }

  const patch = { metadata: { uid: first.metadata.uid, annotations: { [ANNOTATION.trigger]: randomUUID() } } };
  const next = await io.write(() => session.client.patch(AUTOMATIONS, first.metadata, patch, { onWarning: io.warn }));
  const what = ` triggered, with ${count(stale, 'container')} stale. You are its requester now.`;
  io.report.line({ text: reference, style: 'bold' }, what);
  if (!flags.wait) return leave(reference, next, session, io);
  io.startWaiting(flags.timeout);
  return followAutomation(next, { checkSources, isForRuns: true }, session, io);
}

/** Only then does the status tell what is stale. Besides, the controller ignores a trigger at its first look. */
async function caughtUp(
  first: Automation,
  check: SourceChecker,
  session: Session,
  io: Invocation,
): Promise<Automation> {
  const reference = automationReference(first);
  const outage = (await readControllerState(session)).automations;
  if (outage?.isCertain) throw new CliError(`${reference} is not served: ${outage.text}`, `Next: ${outage.remedy}`);
  const startMs = performance.now();
  for (let automation = first; ;) {
    const { unseen, forbidden } = await check(automation);
    const ready = readinessOf(automation);
    if (ready && unseen.length === 0) {
      if (forbidden.length > 0) io.warn(`you may not read ${listSome(forbidden)}, so a change just now may be missed`);
      return automation;
    }
    if (performance.now() - startMs > RECOVERY_MS) {
      const cause = ready?.status === 'False' ? ready.message : 'the controller has not seen the latest change';
      throw new CliError(`${reference} cannot start a run: ${cause}`, `See ${session.kubectl`crr doctor`}`);
    }
    await sleep(POLL_MS);
    automation = await mustLookUp(session, { kind: 'Automation', name: first.metadata.name });
  }
}

/** An automation that is not ready may have crashing containers, or not know what is stale. That is no success. */
async function reportNothingStale(automation: Automation, session: Session, io: Invocation): Promise<ExitCode> {
  const ready = readinessOf(automation);
  const isReady = ready?.status === 'True';
  const reference = automationReference(automation);
  io.report.line(`No container of ${reference} is ${isReady ? '' : 'known to be '}stale, so no run was started.`);
  io.printObjects(automation);
  if (isReady) return EXIT.succeeded;
  io.stderr.line({ text: `Not ready (${ready?.reason}): `, style: 'red' }, ready?.message ?? '');
  io.stderr.lines(await diagnosisLines(automation, session));
  return EXIT.failed;
}

function leave(reference: string, object: KubeObject, { kubectl }: Session, io: Invocation): ExitCode {
  io.report.line(`Follow it: ${kubectl`crr wait ${reference}`}`);
  io.printObjects(object);
  return EXIT.succeeded;
}
