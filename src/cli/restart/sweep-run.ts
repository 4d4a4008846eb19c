// Starts a sweep's rollouts in turn and follows them, until all are done, one fails or the waiting stops.
import pMap from 'p-map';
import { CAUSE } from '../../api/causes.ts';
import type { Rollout } from '../../api/rollout.ts';
import { hasCause } from '../../kube/errors.ts';
import { PODS } from '../../kube/resources.ts';
import { count } from '../../kube/text.ts';
import { explain } from '../cluster/failure.ts';
import { isLive } from '../cluster/pods.ts';
import { inNamespace, timerMs, type Session } from '../cluster/session.ts';
import type { RestartFlags } from '../commands/restart.ts';
import { formatDuration } from '../input/duration.ts';
import type { Invocation } from '../invocation.ts';
import { follow } from '../progress/follow.ts';
import type { Progress } from '../progress/row.ts';
import { openView, type View } from '../progress/views.ts';
import { outcomeOf, referenceTo } from '../restart-object.ts';
import type { Draft } from './draft.ts';
import type { NewRestart } from './manifest.ts';
import { saveLogs } from './save-logs.ts';
import { submit } from './submit.ts';
import { labelOf, sweepProgress } from './sweep-report.ts';

/** What became of one workload. */
export interface Turn {
  draft: Draft;
  state: 'never started' | 'refused' | 'gone' | 'unknown' | 'created' | 'running' | 'succeeded' | 'failed';
  detail?: string;
  /** As it was last seen. */
  rollout?: Rollout;
  progress?: Progress;
}

interface Run {
  flags: RestartFlags;
  session: Session;
  io: Invocation;
  view: View;
  signal: AbortSignal;
  /** The warnings that the user has seen already. */
  warned: ReadonlySet<string>;
  mayStart: () => boolean;
  redraw: () => void;
}

const LETS_OTHERS_START = new Set<Turn['state']>(['never started', 'gone', 'created', 'running', 'succeeded']);

export async function runSweep(
  drafts: readonly Draft[],
  warned: ReadonlySet<string>,
  flags: RestartFlags,
  session: Session,
  io: Invocation,
): Promise<{ turns: Turn[]; whyStopped?: string }> {
  const turns = drafts.map((draft): Turn => ({ draft, state: 'never started' }));
  const timeout = AbortSignal.timeout(timerMs(flags.timeout ?? 0));
  const signal = AbortSignal.any([io.signal, timeout]);
  const view = openView(io.report(flags), session.nowMs);
  const mayStart = (): boolean => !signal.aborted && turns.every(({ state }) => LETS_OTHERS_START.has(state));
  const redraw = (): void => view.show(sweepProgress(turns));
  const run = { flags, session, io, view, signal, warned, mayStart, redraw };

  // From here on Ctrl-C must bring the summary, also between two rollouts.
  io.setUnderWay(true);
  const concurrency = flags.wait === false ? 1 : (flags.parallel ?? 1);
  try {
    await pMap(turns, (turn) => takeTurn(turn, run), { concurrency });
  } finally {
    view.close();
  }
  if (!signal.aborted) return { turns };
  return { turns, whyStopped: timeout.aborted ? `after ${formatDuration(flags.timeout ?? 0)}` : 'on request' };
}

async function takeTurn(turn: Turn, run: Run): Promise<void> {
  const { flags, view, redraw } = run;
  const rollout = run.mayStart() ? await start(turn, run) : undefined;
  if (!rollout) return;
  turn.rollout = rollout;
  turn.state = flags.wait === false ? 'created' : 'running';
  if (flags.wait === false) return;

  const label = labelOf(turn.draft);
  const { client, kubectl } = inNamespace(run.session, turn.draft.manifest.metadata.namespace);
  const part: View = {
    show(progress): void {
      if (progress.whole.state === 'paused' && turn.progress?.whole.state !== 'paused') {
        view.note(`${label} is paused. Resume it: ${kubectl`crr resume ${referenceTo(rollout)}`}`);
      }
      turn.progress = progress;
      redraw();
    },
    note: (text) => view.note(`${label}: ${text}`),
    close: () => {},
  };
  const { restart, cause, error } = await follow(client, rollout, part, run.signal);
  turn.rollout = restart as Rollout;
  turn.state = outcomeOf(restart);
  if (cause === 'deleted') Object.assign(turn, { state: 'failed', detail: 'it was deleted before a verdict was seen' });
  if (cause === 'locked out') Object.assign(turn, { state: 'unknown', detail: explain(error).message });
  redraw();
}

/** Undefined if no rollout is known to exist. The turn then says why. */
async function start(
  turn: Turn,
  { flags, session, view, signal, warned, mayStart }: Run,
): Promise<Rollout | undefined> {
  const { draft } = turn;
  const label = labelOf(draft);
  const here = inNamespace(session, draft.manifest.metadata.namespace);
  let mayExist = false;
  try {
    const manifest = await withoutGonePods(draft.manifest, here);
    if (!manifest) {
      Object.assign(turn, { state: 'gone', detail: 'none of its Pods exists any more' });
      return undefined;
    }
    if (flags.skipBackOff && !flags.discardLogs) {
      const { directory, saved } = await saveLogs(here.client, draft, flags.logDir);
      view.note(`${label}: saved ${count(saved, 'log')} that --skip-back-off may remove, in ${directory}`);
    }
    if (!mayStart()) return undefined;
    const warn = (text: string): void => {
      if (!warned.has(`${label}: ${text}`)) view.note(`Warning: ${label}: ${text}`);
    };
    const setUnderWay = (value: boolean): void => void (mayExist = value);
    return (await submit(manifest, here, { signal, warn, setUnderWay })) as Rollout;
  } catch (error) {
    // A sweep may take hours. A workload that was deleted or scaled to zero meanwhile needs no restart.
    const isGone = hasCause(error, CAUSE.targetNotFound) || hasCause(error, CAUSE.noPods);
    turn.state = isGone ? 'gone' : mayExist ? 'unknown' : 'refused';
    turn.detail = explain(error).message;
    return undefined;
  }
}

/** Admission refuses a name that no longer exists, and a Pod's replacement has just started. Undefined if none is left. */
async function withoutGonePods(manifest: NewRestart, { client, namespace }: Session): Promise<NewRestart | undefined> {
  const { spec } = manifest;
  if ('podName' in spec || !spec.podNames) return manifest;
  const live = new Set<string>();
  for await (const { items } of client.pages(PODS, { namespace })) {
    for (const { metadata } of items.filter(isLive)) live.add(metadata.name);
  }
  const podNames = spec.podNames.filter((name) => live.has(name));
  return podNames.length > 0 ? { ...manifest, spec: { ...spec, podNames } } : undefined;
}
