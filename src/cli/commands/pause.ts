import { AUTOMATIONS, ROLLOUTS } from '../../api/resources.ts';
import { resumePatch } from '../../domain/rollout.ts';
import { count } from '../../kube/text.ts';
import { findObject, listRuns } from '../cluster/look-up.ts';
import type { Session } from '../cluster/session.ts';
import { CliError, EXIT, type ExitCode } from '../exit.ts';
import type { Invocation } from '../invocation.ts';
import type { Verb } from '../verb.ts';
import type { AutomationView, RolloutView } from '../view/model.ts';
import { isRunning, viewOf } from '../view/view.ts';

const PAUSABLE = ['Rollout', 'Automation'] as const;

export const pauseVerb: Verb = {
  name: 'pause',
  usage: '(crro/NAME | crra/NAME)',
  description: 'Let a rollout start no more Pods, or an automation no more runs',
  help: `
Examples:
  kubectl crr pause crro/web-x7k2p
  kubectl crr pause crra/web`,
  takes: { kinds: PAUSABLE, isActive: true },
  run: async (words, _, connect, io) => setPaused(true, words, await connect(), io),
};

export const resumeVerb: Verb = {
  name: 'resume',
  usage: '(crro/NAME | crra/NAME)',
  description: 'Let a paused rollout or automation go on',
  help: `
Examples:
  kubectl crr resume crro/web-x7k2p
  kubectl crr wait crro/web-x7k2p

  kubectl crr resume crra/web

It also ends the pause of --pause-after.`,
  takes: { kinds: PAUSABLE, isActive: true },
  run: async (words, _, connect, io) => setPaused(false, words, await connect(), io),
};

async function setPaused(isPaused: boolean, words: string[], session: Session, io: Invocation): Promise<ExitCode> {
  const view = viewOf(await findObject(words, PAUSABLE, session));
  if (view.kind === 'Automation') await suspend(isPaused, view, session, io);
  if (view.kind === 'Rollout') io.stdout.line(await (isPaused ? pause : resume)(view, session, io));
  return EXIT.succeeded;
}

async function pause(view: RolloutView, { client, kubectl }: Session, io: Invocation): Promise<string> {
  const { reference, action, outcome, object: rollout } = view;
  // Report an error, or the user would believe that the pause had saved some Pods from a restart.
  if (outcome !== 'running') {
    throw new CliError(`${reference} has ${outcome} already`, `See ${kubectl`crr status ${reference}`}`);
  }
  if (rollout.status?.replacedAt !== undefined) {
    const remedy = 'Pause a Deployment with kubectl rollout pause, or go back with kubectl rollout undo.';
    throw new CliError(`${reference} cannot be paused, as ${view.subject} now replaces its Pods by itself`, remedy);
  }
  if (rollout.spec.paused) return `${reference} is paused already.`;
  const patch = { metadata: { uid: rollout.metadata.uid }, spec: { paused: true } };
  const { status } = await client.patch(ROLLOUTS, rollout.metadata, patch, { onWarning: io.warn });
  const underWay = status?.active ? ` It will finish the ${count(status.active, 'Pod')} being ${action.done}.` : '';
  return `${reference} paused.${underWay} Resume it: ${kubectl`crr resume ${reference}`}`;
}

async function resume(view: RolloutView, { client, kubectl }: Session, io: Invocation): Promise<string> {
  const { reference, object: rollout } = view;
  const patch = resumePatch(rollout);
  if (!patch) return `${reference} is not paused.`;
  await client.patch(ROLLOUTS, rollout.metadata, patch, { onWarning: io.warn });
  return `${reference} resumed. Follow it: ${kubectl`crr wait ${reference}`}`;
}

/** As with a CronJob, this leaves the run under way alone. So it says what that run is doing. */
async function suspend(isPaused: boolean, view: AutomationView, session: Session, io: Invocation): Promise<void> {
  const { client, kubectl } = session;
  const { metadata, spec, status } = view.object;
  const { reference } = view;
  if ((spec.suspend ?? false) === isPaused) {
    io.stdout.line(`${reference} is ${isPaused ? 'paused already' : 'not paused'}.`);
  } else {
    const patch = { metadata: { uid: metadata.uid }, spec: { suspend: isPaused } };
    await client.patch(AUTOMATIONS, metadata, patch, { onWarning: io.warn });
    io.stdout.line(
      isPaused
        ? `${reference} paused. It starts no more runs. Resume it: ${kubectl`crr resume ${reference}`}`
        : `${reference} resumed.${status?.pendingSince ? ' A change is waiting, so a run will follow.' : ''}`,
    );
  }

  const runs = await listRuns(session, view).catch(() => []);
  for (const { reference: name, isPaused: isHeld } of runs.filter(isRunning)) {
    if (isPaused && !isHeld) io.stdout.line(`Its run ${name} goes on. Pause that too: ${kubectl`crr pause ${name}`}`);
    if (!isPaused && isHeld) io.stdout.line(`Its run ${name} is paused. Resume that: ${kubectl`crr resume ${name}`}`);
  }
}
