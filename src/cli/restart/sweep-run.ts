// Starts a sweep's rollouts in turn and follows them, until all are done, one fails or the waiting stops.
import pMap from 'p-map';
import { CAUSE } from '../../api/causes.ts';
import { isLive } from '../../domain/pod.ts';
import { hasCause } from '../../kube/errors.ts';
import { PODS } from '../../kube/resources.ts';
import { count } from '../../kube/text.ts';
import { describeOutage, readControllerState } from '../cluster/controller-state.ts';
import { explain } from '../cluster/failure.ts';
import { inNamespace, type Session } from '../cluster/session.ts';
import type { Invocation } from '../invocation.ts';
import { openDisplay, type Display } from '../progress/display.ts';
import { follow } from '../progress/follow.ts';
import type { RestartView } from '../view/model.ts';
import type { Progress } from '../view/row.ts';
import { viewOf } from '../view/view.ts';
import type { Draft } from './draft.ts';
import type { NewRestart } from './manifest.ts';
import { saveLogs, savesLogs } from './save-logs.ts';
import type { RestartFlags } from './selection.ts';
import { submit } from './submit.ts';
import { labelOf, sweepProgress, type SweepItem } from './sweep-report.ts';

interface Run {
  flags: RestartFlags;
  session: Session;
  display: Display;
  signal: AbortSignal;
  /** The warnings that the user has seen already. */
  warned: ReadonlySet<string>;
  mayStart: () => boolean;
  redraw: () => void;
}

const ENDS_SWEEP = new Set<SweepItem['state']>(['refused', 'unknown', 'failed']);

export async function runSweep(
  drafts: readonly Draft[],
  warned: ReadonlySet<string>,
  flags: RestartFlags,
  session: Session,
  io: Invocation,
): Promise<SweepItem[]> {
  const items = drafts.map((draft): SweepItem => ({ draft, state: 'never started' }));
  const { signal } = io;
  const { restarts: outage } = await readControllerState(session);
  if (outage?.isCertain) io.warn(describeOutage(outage));
  const display = openDisplay(io.report, session.nowMs);
  const mayStart = (): boolean => !signal.aborted && !items.some(({ state }) => ENDS_SWEEP.has(state));
  const redraw = (): void => display.show(sweepProgress(items));
  const run = { flags, display, signal, warned, mayStart, redraw };

  async function runOne(item: SweepItem): Promise<void> {
    const here = { ...run, session: inNamespace(session, item.draft.manifest.metadata.namespace) };
    if (mayStart()) Object.assign(item, await start(item.draft, here));
    if (item.rollout && flags.wait !== false) await followRollout(item, item.rollout, here);
  }

  // From here on Ctrl-C must bring the summary, also between two rollouts.
  io.startWaiting(flags.timeout);
  await pMap(items, runOne, { concurrency: flags.wait === false ? 1 : (flags.parallel ?? 1) }).finally(display.close);
  return items;
}

async function followRollout(item: SweepItem, first: RestartView, run: Run): Promise<void> {
  const { session, display, signal, redraw } = run;
  const label = labelOf(item.draft);
  const note = (text: string): void => display.note(`${label}: ${text}`);
  function show(progress: Progress): void {
    if (progress.whole.isPaused && !item.progress?.whole.isPaused) {
      display.note(`${label} is paused. Resume it: ${session.kubectl`crr resume ${first.reference}`}`);
    }
    item.progress = progress;
    redraw();
  }
  item.state = 'running';
  const { view, cause, error } = await follow(session.client, first, { show, note }, signal);
  item.rollout = view;
  item.state = view.outcome;
  if (cause === 'deleted') Object.assign(item, { state: 'failed', detail: 'it was deleted before a verdict was seen' });
  if (cause === 'locked out') Object.assign(item, { state: 'unknown', detail: explain(error).message });
  redraw();
}

/** Creates the rollout, or says why none is known to exist. It never throws. */
async function start(draft: Draft, run: Run): Promise<Pick<SweepItem, 'state' | 'detail' | 'rollout'>> {
  const { flags, session, display, signal, warned, mayStart } = run;
  const label = labelOf(draft);
  let mayExist = false;
  try {
    const manifest = await withoutGonePods(draft.manifest, session);
    if (!manifest) return { state: 'gone', detail: 'none of its Pods exists any more' };
    if (savesLogs(flags)) {
      const { directory, saved } = await saveLogs(session.client, draft, flags.logDir);
      display.note(`${label}: saved ${count(saved, 'log')} that --skip-back-off may remove, in ${directory}`);
    }
    if (!mayStart()) return { state: 'never started' };
    const warn = (text: string): void => {
      if (!warned.has(`${label}: ${text}`)) display.note(`Warning: ${label}: ${text}`);
    };
    const setUnderWay = (value: boolean): void => void (mayExist = value);
    return { state: 'created', rollout: viewOf(await submit(manifest, session, { signal, warn, setUnderWay })) };
  } catch (error) {
    // A sweep may take hours. A workload that was deleted or scaled to zero meanwhile needs no restart.
    const isGone = hasCause(error, CAUSE.targetNotFound) || hasCause(error, CAUSE.noPods);
    return { state: isGone ? 'gone' : mayExist ? 'unknown' : 'refused', detail: explain(error).message };
  }
}

/** Drops the Pods that have gone since the plan, because admission would refuse them. Undefined if none is left. */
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
