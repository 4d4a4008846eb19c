import type { RecreateRequest } from '../../api/request.ts';
import { lastRestartOf } from '../../domain/pod.ts';
import type { Pod } from '../../kube/resources.ts';
import { timestamp } from '../../kube/time.ts';
import type { Outage } from '../cluster/controller-state.ts';
import { formatDuration } from '../input/duration.ts';
import { formatReference } from '../input/reference.ts';
import { widthOf, type Line, type Span } from '../terminal/printer.ts';
import { fitsFolded, foldLastCell, headings, paragraph, table } from '../terminal/table.ts';
import { ACTIONS, capital, type RestartView } from '../view/model.ts';

export interface Entry extends Pick<RestartView, 'startMs' | 'reference' | 'subject' | 'containers' | 'who' | 'why'> {
  namespace?: string;
  /** The top owner of a request's Pod. */
  owner?: string;
  result: Span;
  tookSeconds?: number;
}

/** What other records add to a restart's own. */
export interface Related {
  /** The request itself, or those of a rollout's latest run. */
  requests: readonly RecreateRequest[];
  automation?: string;
}

export function entryOf(
  view: RestartView,
  outage?: Outage,
  { requests, automation }: Related = { requests: [] },
): Entry {
  const who = automation ? [view.who, `crra/${automation}`].filter(Boolean).join(' via ') : view.who;
  // Round down to seconds, as the requests' times are. Otherwise a rollout would sort after its first request.
  return { ...view, who, startMs: Math.floor(view.startMs / 1000) * 1000, result: resultOf(view, requests, outage) };
}

/** The restart in the Pod's annotation, if its request is gone. Anyone who can edit the Pod can write that text. */
export function entryFromAnnotation(pod: Pod, existing: ReadonlySet<string>): Entry | undefined {
  const { request, containers, requestedBy, reason, time } = lastRestartOf(pod);
  const startMs = typeof time === 'string' ? Date.parse(time) : Number.NaN;
  if (typeof request !== 'string' || existing.has(request) || Number.isNaN(startMs)) return undefined;
  const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  return {
    startMs,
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
    WHEN: ({ startMs }) => timestamp(startMs),
    AGE: ({ startMs }) => formatDuration((nowMs - startMs) / 1000),
    NAME: ({ reference }) => reference,
    TARGET: ({ subject }) => subject,
    OWNER: entries.some(({ owner }) => owner) && (({ owner }) => owner),
    CONTAINERS: ({ containers }) => containers.join(','),
    RESULT: ({ result }) => result,
    TOOK: ({ tookSeconds }) => (tookSeconds === undefined ? undefined : formatDuration(tookSeconds)),
    BY: ({ who }) => who,
    REASON: ({ why }) => why,
  };
  const sorted = entries.toSorted((a, b) => a.startMs - b.startMs);
  function tabulate(names: readonly string[]): Line[] {
    const columns = names.flatMap((text) => (cells[text] ? { text, cellOf: cells[text] } : []));
    const rows = sorted.map((entry) => columns.map(({ cellOf }) => cellOf(entry) || '-'));
    return table([headings(columns.map(({ text }) => text)), ...rows], 2);
  }

  const whole = tabulate(Object.keys(cells));
  if (fitsFolded(whole, width) && widthOf(whole[0] ?? []) <= width)
    return whole.flatMap((row) => foldLastCell(row, width, 2));
  // The terminal is too narrow for the table, so most columns become a sentence below each row.
  const [top = [], ...rows] = tabulate(['NAMESPACE', 'AGE', 'NAME', 'RESULT']);
  const blocks = sorted.map((entry, index) => [
    ...foldLastCell(rows[index] ?? [], width, 2),
    ...paragraph(sentenceOf(entry), width, 2),
  ]);
  return [top, ...blocks.flat()];
}

function sentenceOf({ containers, subject, owner, startMs, tookSeconds, who, why }: Entry): string {
  const parts = [
    `${containers.join(',')} in ${subject}${owner ? ` of ${owner}` : ''} at ${timestamp(startMs)}`,
    tookSeconds !== undefined && `took ${formatDuration(tookSeconds)}`,
    who && `by ${who}`,
  ];
  return parts.filter(Boolean).join(', ') + (why ? `: ${why}` : '');
}

function resultOf(view: RestartView, requests: readonly RecreateRequest[], outage: Outage | undefined): Span {
  const { outcome, reason, action } = view;

  const [succeeded, failed, running] =
    action === ACTIONS.restart
      ? ['Succeeded', 'Failed', 'Running']
      : [capital(action.done), `${capital(action.name)} failed`, capital(action.doing)];
  const wasKilled = requests.some(({ status }) => status?.warnings?.some((one) => one.reason === 'ContainerKilled'));
  if (outcome === 'succeeded' && wasKilled) return { text: `${succeeded} (SIGKILL)`, style: 'yellow' };
  if (outcome === 'succeeded') return { text: succeeded, style: 'green' };
  if (outcome === 'failed') return { text: `${failed} (${reason ?? 'Unknown'})`, style: 'red' };
  if (outage) return { text: outage.isCertain ? 'Not served' : 'No verdict', style: 'yellow' };
  return { text: reason ? `${running} (${reason})` : running, style: 'yellow' };
}
