import { once } from 'node:events';
import { isAllowed } from '../../kube/access.ts';
import { Informer } from '../../kube/informer.ts';
import { pollControllerState, type ControllerState } from '../cluster/controller-state.ts';
import { explain } from '../cluster/failure.ts';
import type { Session } from '../cluster/session.ts';
import { CliError } from '../exit.ts';
import type { Invocation } from '../invocation.ts';
import { LiveRegion } from '../terminal/live-region.ts';
import type { Line, Printer } from '../terminal/printer.ts';
import type { View } from '../view/model.ts';
import { isRunning, viewOf } from '../view/view.ts';
import type { Listing } from './active.ts';
import { inListOrder, listBlocks, type ListOptions } from './lines.ts';

const FRAME_MS = 250;

/** Shows the list until the user interrupts it: redrawn on a terminal, and elsewhere as one line for each change. */
export async function watchList(
  listing: Listing,
  hasNamespaces: boolean,
  controller: ControllerState,
  session: Session,
  io: Invocation,
): Promise<void> {
  const { client, nowMs } = session;
  const { stdout } = io;
  await checkMayWatch(listing, session);
  const signal = io.catchInterrupt();
  const board = new Board(listing.views, nowMs());
  const options = (): ListOptions => ({ nowMs: nowMs(), hasNamespaces, width: stdout.width, controller });
  const region = stdout.canRedraw ? new LiveRegion(stdout) : undefined;
  if (!region) stdout.lines(listBlocks(board.views(nowMs()), options()).flat());

  void pollControllerState(session, signal, (state) => {
    // A lost connection is reported below, and says nothing of the controller.
    if (problem) return;
    const isNews = state.automations?.text !== controller.automations?.text;
    controller = state;
    if (isNews && !region) stdout.lines(listBlocks(board.views(nowMs()), options()).slice(1).flat());
  });

  function announce(view: View | undefined): void {
    if (!view || region) return;
    // The other rows set the widths of the columns. A bounded number of them is enough for that.
    stdout.lines(listBlocks([view, ...board.views(nowMs()).slice(0, 50)], options())[1] ?? []);
  }

  let problem: string | undefined;
  function onError(error: unknown): void {
    const isNews = problem === undefined;
    problem = `Lost sight of the cluster, and trying again: ${explain(error).message}`;
    if (isNews && !region) io.stderr.line(problem);
  }

  const informers = listing.sources.map(({ resource, query }) => {
    const informer = new Informer(client, resource, { ...query, onError });
    // This lets the informer's first list report what was deleted since ours.
    for (const { object } of listing.views) if (object.kind === resource.kind) informer.put(object);
    informer.onChange((current, previous) =>
      announce(current ? board.put(viewOf(current), nowMs()) : board.remove(previous?.metadata.uid ?? '', nowMs())),
    );
    void informer.start();
    return informer;
  });

  function draw(): void {
    if (informers.every(({ isWatching }) => isWatching)) problem = undefined;
    region?.draw(screenOf(board.views(nowMs()), options(), stdout, problem));
  }
  draw();
  const timer = setInterval(draw, FRAME_MS);
  if (!signal.aborted) await once(signal, 'abort');
  clearInterval(timer);
  for (const informer of informers) informer.stop();
}

/** Without this, a user who may only list would see a table that never changes. */
async function checkMayWatch({ sources }: Listing, { client }: Session): Promise<void> {
  for (const { resource, query } of sources) {
    if (await isAllowed(client, { verb: 'watch', resource, namespace: query.namespace })) continue;
    throw new CliError(
      `you may list ${resource.plural}, but not watch them`,
      'Leave out --watch, or ask for that right.',
    );
  }
}

/** As many whole rows as the terminal holds. */
function screenOf(views: readonly View[], options: ListOptions, { height }: Printer, problem?: string): Line[] {
  const lines: Line[] = problem ? [[{ text: problem, style: 'yellow' }]] : [];
  if (views.length === 0) return [...lines, [{ text: 'Nothing is active. Watching.', style: 'dim' }]];
  const [top = [], ...blocks] = listBlocks(views.slice(0, height), options);
  lines.push(...top);
  let hidden = views.length;
  for (const block of blocks) {
    if (lines.length + block.length + (hidden > 1 ? 1 : 0) > height && hidden < views.length) break;
    lines.push(...block);
    hidden--;
  }
  return hidden > 0 ? [...lines, [{ text: `… and ${hidden} more`, style: 'dim' }]] : lines;
}

/** How long a terminal keeps showing the row of a restart that has ended, or of an object that was deleted. */
const LINGER_MS = 60_000;

/** The rows of a watched list. A restart that had ended before the watch began never gets one. */
export class Board {
  readonly #views = new Map<string, View>();
  readonly #endedMs = new Map<string, number>();
  readonly #startMs: number;

  constructor(views: readonly View[], startMs: number) {
    this.#startMs = startMs;
    for (const view of views) this.#views.set(view.uid, view);
  }

  /** Returns the view if its row now reads differently. */
  put(view: View, nowMs: number): View | undefined {
    if (view.kind === 'Automation' || isRunning(view)) this.#endedMs.delete(view.uid);
    else if (!this.#endedMs.has(view.uid)) {
      // A restart that we never saw running is news only if it has just ended.
      const endMs = Date.parse(view.object.status?.completionTime ?? '');
      if (!this.#views.has(view.uid) && !(endMs >= Math.max(this.#startMs, nowMs - LINGER_MS))) return undefined;
      this.#endedMs.set(view.uid, nowMs);
    }
    return this.#set(view);
  }

  /** A restart that had its verdict keeps showing it. */
  remove(uid: string, nowMs: number): View | undefined {
    const view = this.#views.get(uid);
    if (!view || !isRunning(view)) return undefined;
    this.#endedMs.set(uid, nowMs);
    return this.#set({ ...view, outcome: 'failed', row: { name: view.row.name, tone: 'bad', state: 'deleted' } });
  }

  views(nowMs: number): View[] {
    for (const [uid, endedMs] of this.#endedMs) {
      if (nowMs - endedMs < LINGER_MS) continue;
      this.#views.delete(uid);
      this.#endedMs.delete(uid);
    }
    return inListOrder(this.#views.values());
  }

  #set(view: View): View | undefined {
    const before = this.#views.get(view.uid)?.row;
    this.#views.set(view.uid, view);
    return before?.state === view.row.state && before.detail === view.row.detail ? undefined : view;
  }
}
