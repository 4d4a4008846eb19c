import type { View } from '../view/model.ts';
import { isRunning } from '../view/view.ts';
import { inListOrder } from './lines.ts';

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
