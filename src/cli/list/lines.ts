import { outageRow, type ControllerState } from '../cluster/controller-state.ts';
import { formatDuration } from '../input/duration.ts';
import { automationReference, automationRow } from '../progress/automation.ts';
import { detailOf } from '../progress/frame.ts';
import { requestRow } from '../progress/request.ts';
import { rolloutProgress } from '../progress/rollout.ts';
import { isOver, TONES, type Row } from '../progress/row.ts';
import { containersOf, isRequest, referenceTo, startOf, subjectOf } from '../restart-object.ts';
import { widthOf, type Line, type Span } from '../terminal/printer.ts';
import { fitsFolded, foldLastCell, paragraph, table } from '../terminal/table.ts';
import { isAutomation, type Listed } from './active.ts';

/** One object as the list shows it. */
export interface Item {
  uid: string;
  namespace: string;
  reference: string;
  containers: string[];
  startMs: number;
  isAutomation: boolean;
  /** Its name is the target. */
  row: Row;
}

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

export function itemOf(object: Listed): Item {
  const { uid, namespace = '', creationTimestamp } = object.metadata;
  if (isAutomation(object)) {
    const containers = object.spec.rollout.containers?.map(({ name }) => name) ?? [];
    const reference = automationReference(object);
    const startMs = Date.parse(creationTimestamp);
    return { uid, namespace, reference, containers, startMs, isAutomation: true, row: automationRow(object) };
  }
  const row = isRequest(object) ? requestRow(object) : rolloutProgress(object, []).whole;
  return {
    uid,
    namespace,
    reference: referenceTo(object),
    containers: containersOf(object),
    startMs: Date.parse(startOf(object)),
    isAutomation: false,
    row: { ...row, name: subjectOf(object) },
  };
}

/** Restarts come first, so that many automations do not push them off a live screen. */
export function inListOrder(items: Iterable<Item>): Item[] {
  return [...items].sort(
    (a, b) =>
      Number(a.isAutomation) - Number(b.isAutomation) ||
      a.namespace.localeCompare(b.namespace) ||
      a.reference.localeCompare(b.reference),
  );
}

/** The headings, and then the lines of each item. */
export function listBlocks(items: readonly Item[], { nowMs, hasNamespaces, width, controller }: ListOptions): Line[][] {
  const records = items.map((item) => {
    const outage = item.isAutomation ? controller?.automations : !isOver(item.row) && controller?.restarts;
    return cellsOf(
      outage && item.row.state !== 'deleted' ? { ...item, row: outageRow(item.row, outage) } : item,
      nowMs,
    );
  });
  const tabulate = (shown: readonly Heading[]): Line[] => {
    const headings = shown.map((text): Span => ({ text, style: 'bold' }));
    return table([headings, ...records.map((cells) => shown.map((heading) => cells[heading]))], 2);
  };

  let shown = HEADINGS.filter((heading) => hasNamespaces || heading !== 'NAMESPACE');
  for (const dispensable of DISPENSABLE) {
    const lines = tabulate(shown);
    if (fitsFolded(lines, width)) {
      const [headings = [], ...rows] = lines;
      const top = widthOf(headings) > width ? headings.slice(0, -1) : headings;
      return [[top], ...rows.map((row) => foldLastCell(row, width, 2))];
    }
    shown = shown.filter((heading) => heading !== dispensable);
  }
  const [headings = [], ...rows] = tabulate(shown.filter((heading) => heading !== 'DETAIL'));
  const detailOfRow = (index: number): Line[] => paragraph(records[index]?.DETAIL ?? '', width, 2);
  return [[headings], ...rows.map((row, index) => [...foldLastCell(row, width, 2), ...detailOfRow(index)])];
}

function cellsOf(item: Item, nowMs: number): Record<Heading, Span> {
  const { row } = item;
  return {
    NAMESPACE: item.namespace,
    NAME: item.reference,
    TARGET: row.name,
    CONTAINERS: item.containers.join(',') || '-',
    AGE: formatDuration((nowMs - item.startMs) / 1000),
    STATE: { text: row.state, style: TONES[row.tone].style },
    DETAIL: detailOf(row, nowMs),
  };
}
