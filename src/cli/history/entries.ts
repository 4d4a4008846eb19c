import { ANNOTATION } from '../../api/names.ts';
import type { LastRestart } from '../../api/request.ts';
import { verdictOf } from '../../domain/condition.ts';
import type { Pod } from '../../kube/resources.ts';
import { timestamp } from '../../kube/time.ts';
import type { Outage } from '../cluster/controller-state.ts';
import { formatDuration } from '../input/duration.ts';
import { formatReference } from '../input/reference.ts';
import { widthOf, type Line, type Span } from '../terminal/printer.ts';
import { fitsFolded, foldLastCell, paragraph, table } from '../terminal/table.ts';
import * as restarts from '../restart-object.ts';

export interface Entry {
  timeMs: number;
  namespace?: string;
  reference: string;
  subject: string;
  /** The top owner of a request's Pod. */
  owner?: string;
  containers: string[];
  result: Span;
  seconds?: number;
  who?: string;
  why?: string;
}

export function entryOf(restart: restarts.Restart, outage?: Outage): Entry {
  const { annotations = {} } = restart.metadata;
  return {
    // Round down to seconds, as the requests' times are. Otherwise a rollout would sort after its first request.
    timeMs: Math.floor(Date.parse(restarts.startOf(restart)) / 1000) * 1000,
    namespace: restart.metadata.namespace,
    reference: restarts.referenceTo(restart),
    subject: restarts.subjectOf(restart),
    containers: restarts.containersOf(restart),
    result: resultOf(restart, outage),
    seconds: restarts.secondsTaken(restart),
    who: annotations[ANNOTATION.requestedBy],
    why: annotations[ANNOTATION.reason],
  };
}

/** The restart in the Pod's annotation, if its request is gone. Anyone who can edit the Pod can write that text. */
export function entryFromAnnotation(pod: Pod, existing: ReadonlySet<string>): Entry | undefined {
  const { request, containers, requestedBy, reason, time } = parseLastRestart(pod);
  const timeMs = typeof time === 'string' ? Date.parse(time) : Number.NaN;
  if (typeof request !== 'string' || existing.has(request) || Number.isNaN(timeMs)) return undefined;
  const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  return {
    timeMs,
    reference: formatReference({ kind: 'Request', name: request }),
    subject: formatReference({ kind: 'Pod', name: pod.metadata.name }),
    containers: Array.isArray(containers) ? containers.flatMap((name) => text(name) ?? []) : [],
    result: { text: 'Unknown (deleted)', style: 'dim' },
    who: text(requestedBy),
    why: text(reason),
  };
}

/** Oldest first, so that the latest is next to the prompt. The OWNER column appears only if some Pod has an owner. */
export function historyLines(
  entries: readonly Entry[],
  nowMs: number,
  { hasNamespaces = false, width = Infinity } = {},
): Line[] {
  const cells: Record<string, false | ((entry: Entry) => Span | undefined)> = {
    NAMESPACE: hasNamespaces && (({ namespace }) => namespace),
    WHEN: ({ timeMs }) => timestamp(timeMs),
    AGE: ({ timeMs }) => formatDuration((nowMs - timeMs) / 1000),
    NAME: ({ reference }) => reference,
    TARGET: ({ subject }) => subject,
    OWNER: entries.some(({ owner }) => owner) && (({ owner }) => owner),
    CONTAINERS: ({ containers }) => containers.join(','),
    RESULT: ({ result }) => result,
    TOOK: ({ seconds }) => (seconds === undefined ? undefined : formatDuration(seconds)),
    BY: ({ who }) => who,
    REASON: ({ why }) => why,
  };
  const sorted = entries.toSorted((a, b) => a.timeMs - b.timeMs);
  function tabulate(headings: readonly string[]): Line[] {
    const columns = headings.flatMap((text) => (cells[text] ? { text, cellOf: cells[text] } : []));
    const rows = sorted.map((entry) => columns.map(({ cellOf }) => cellOf(entry) || '-'));
    return table([columns.map(({ text }) => ({ text, style: 'bold' })), ...rows], 2);
  }

  const whole = tabulate(Object.keys(cells));
  if (fitsFolded(whole, width) && widthOf(whole[0] ?? []) <= width)
    return whole.flatMap((row) => foldLastCell(row, width, 2));
  // The terminal is too narrow for the table, so most columns become a sentence below each row.
  const [headings = [], ...rows] = tabulate(['NAMESPACE', 'AGE', 'NAME', 'RESULT']);
  const blocks = sorted.map((entry, index) => [
    ...foldLastCell(rows[index] ?? [], width, 2),
    ...paragraph(sentenceOf(entry), width, 2),
  ]);
  return [headings, ...blocks.flat()];
}

function sentenceOf({ containers, subject, owner, timeMs, seconds, who, why }: Entry): string {
  const parts = [
    `${containers.join(',')} in ${subject}${owner ? ` of ${owner}` : ''} at ${timestamp(timeMs)}`,
    seconds !== undefined && `took ${formatDuration(seconds)}`,
    who && `by ${who}`,
  ];
  return parts.filter(Boolean).join(', ') + (why ? `: ${why}` : '');
}

function resultOf(restart: restarts.Restart, outage: Outage | undefined): Span {
  const outcome = restarts.outcomeOf(restart);
  const reason = verdictOf(restart)?.reason;
  if (outcome === 'succeeded') return { text: 'Succeeded', style: 'green' };
  if (outcome === 'failed') return { text: `Failed (${reason ?? 'Unknown'})`, style: 'red' };
  if (outage) return { text: outage.isCertain ? 'Not served' : 'No verdict', style: 'yellow' };
  return { text: reason && !restarts.isStale(restart) ? `Running (${reason})` : 'Running', style: 'yellow' };
}

function parseLastRestart({ metadata }: Pod): { [K in keyof LastRestart]?: unknown } {
  try {
    return Object(JSON.parse(metadata.annotations?.[ANNOTATION.lastRestart] ?? '{}')) as Partial<LastRestart>;
  } catch {
    return {};
  }
}
