import { outageOf, trustedRow, type ControllerState } from '../cluster/controller-state.ts';
import { formatDuration } from '../input/duration.ts';
import { detailOf } from '../progress/frame.ts';
import { widthOf, type Line, type Span } from '../terminal/printer.ts';
import { fitsFolded, foldLastCell, headings, paragraph, table } from '../terminal/table.ts';
import { ACTIONS, type View } from '../view/model.ts';
import { TONES } from '../view/row.ts';

export interface ListOptions {
  nowMs: number;
  hasNamespaces: boolean;
  width: number;
  controller?: ControllerState;
}

const HEADINGS = ['NAMESPACE', 'NAME', 'TARGET', 'CONTAINERS', 'AGE', 'STATE', 'DETAIL'] as const;
type Heading = (typeof HEADINGS)[number];

/** A narrow terminal loses these columns, in this order. */
const DISPENSABLE: Heading[] = ['CONTAINERS', 'AGE', 'TARGET'];

/** Restarts come first, so that many automations do not push them off a live screen. */
export function inListOrder(views: Iterable<View>): View[] {
  return [...views].sort(
    (a, b) =>
      Number(a.kind === 'Automation') - Number(b.kind === 'Automation') ||
      a.namespace.localeCompare(b.namespace) ||
      a.reference.localeCompare(b.reference),
  );
}

/** The headings, and then the lines of each view. */
export function listBlocks(views: readonly View[], options: ListOptions): Line[][] {
  const { hasNamespaces, width } = options;
  const records = views.map((view) => cellsOf(view, options));
  const tabulate = (shown: readonly Heading[]): Line[] =>
    table([headings(shown), ...records.map((cells) => shown.map((heading) => cells[heading]))], 2);

  let shown = HEADINGS.filter((heading) => hasNamespaces || heading !== 'NAMESPACE');
  for (const dispensable of DISPENSABLE) {
    const lines = tabulate(shown);
    if (fitsFolded(lines, width)) {
      const [top = [], ...rows] = lines;
      return [[widthOf(top) > width ? top.slice(0, -1) : top], ...rows.map((row) => foldLastCell(row, width, 2))];
    }
    shown = shown.filter((heading) => heading !== dispensable);
  }
  const [top = [], ...rows] = tabulate(shown.filter((heading) => heading !== 'DETAIL'));
  const detailOfRow = (index: number): Line[] => paragraph(records[index]?.DETAIL ?? '', width, 2);
  return [[top], ...rows.map((row, index) => [...foldLastCell(row, width, 2), ...detailOfRow(index)])];
}

function cellsOf(view: View, { nowMs, controller = {} }: ListOptions): Record<Heading, Span> {
  const row = trustedRow(view.row, outageOf(view, controller));
  const action = view.kind !== 'Automation' && [ACTIONS.reload, ACTIONS.check].find((one) => one === view.action);
  return {
    NAMESPACE: view.namespace,
    NAME: view.reference,
    TARGET: view.subject,
    CONTAINERS: (view.containers.join(',') || '-') + (action ? ` (${action.name})` : ''),
    AGE: formatDuration((nowMs - view.startMs) / 1000),
    STATE: { text: row.state, style: TONES[row.tone].style },
    DETAIL: detailOf(row, nowMs),
  };
}
