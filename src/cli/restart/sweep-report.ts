// What a sweep prints before, during and after its rollouts, and its exit code.
import { count } from '../../kube/text.ts';
import type { Session } from '../cluster/session.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { listSome } from '../input/suggest.ts';
import { containersOf, referenceTo, subjectOf } from '../restart-object.ts';
import type { Line, Span, Style } from '../terminal/printer.ts';
import { headings, table } from '../terminal/table.ts';
import type { Outcome, RestartView } from '../view/model.ts';
import { hasEnded, type Progress, type Row } from '../view/row.ts';
import { actionOfAll, type Draft } from './draft.ts';
import type { LeftOut } from './search.ts';

/** What became of one workload. */
export interface SweepItem {
  draft: Draft;
  state: 'never started' | 'refused' | 'gone' | 'unknown' | 'created' | Outcome;
  detail?: string;
  /** As it was last seen. */
  rollout?: RestartView;
  progress?: Progress;
}

const STYLES: Record<SweepItem['state'], Style> = {
  succeeded: 'green',
  created: 'green',
  gone: 'dim',
  failed: 'red',
  refused: 'red',
  running: 'yellow',
  unknown: 'yellow',
  'never started': 'yellow',
};

export function labelOf({ manifest }: Draft): string {
  return `${subjectOf(manifest)} in ${manifest.metadata.namespace}`;
}

export function leftOutLines(leftOut: readonly LeftOut[]): Line[] {
  return [...Map.groupBy(leftOut, ({ why }) => why)].map(([why, entries]) => [
    { text: 'Left out: ', style: 'yellow' },
    `${listSome(entries.map(({ pod: { metadata } }) => `${metadata.namespace}/${metadata.name}`))}: ${why}`,
  ]);
}

export function planLines(drafts: readonly Draft[], atOnce: number): Line[] {
  const podCounts = drafts.map(({ steps }) => steps.filter(({ spec }) => spec).length);
  const rows = drafts.map(({ manifest }, index) => {
    const containers = containersOf(manifest).join(', ');
    return [manifest.metadata.namespace, subjectOf(manifest), String(podCounts[index]), containers];
  });
  const total = podCounts.reduce((sum, pods) => sum + pods, 0);
  const pace = drafts.length === 1 ? '' : `, ${atOnce} at a time. After a failure no more are started`;
  return [
    ...table([headings(['NAMESPACE', 'WORKLOAD', 'PODS', 'CONTAINERS']), ...rows]),
    [
      `This ${actionOfAll(drafts).name}s containers of ${count(total, 'Pod')} in ${count(drafts.length, 'rollout')}${pace}.`,
    ],
  ];
}

/** A row for each rollout that has begun, and below a running one its Pods that are being restarted. */
export function sweepProgress(items: readonly SweepItem[]): Progress {
  const parts = items.flatMap(({ draft, progress }): Row[] => {
    if (!progress) return [];
    const pods = hasEnded(progress.whole) ? [] : progress.parts.filter((row) => !hasEnded(row));
    const { namespace } = draft.manifest.metadata;
    return [
      { ...progress.whole, name: labelOf(draft) },
      ...pods.map((row) => ({ ...row, name: `  ${row.name} in ${namespace}` })),
    ];
  });
  const name = count(items.length, 'rollout');
  const done = items.filter(({ state }) => state === 'succeeded' || state === 'gone').length;
  const detail = `${done} of ${items.length} done`;
  let whole: Row = { name, tone: 'busy', state: actionOfAll(items.map(({ draft }) => draft)).doing, detail };
  if (done === items.length) whole = { name, tone: 'good', state: 'done', detail };
  if (items.some(({ state }) => state === 'failed')) whole = { name, tone: 'bad', state: 'failed', detail };
  return { whole, parts };
}

/** `whyStopped` ends a sentence that begins "Stopped waiting". */
export function summaryLines(items: readonly SweepItem[], kubectl: Session['kubectl'], whyStopped?: string): Line[] {
  const rows = items.map(({ draft: { manifest }, state, detail, rollout }): Span[] => [
    manifest.metadata.namespace,
    subjectOf(manifest),
    rollout || state === 'unknown' ? referenceTo(manifest) : '-',
    { text: state, style: STYLES[state] },
    detail ?? (rollout?.object.status && 'total' in rollout.object.status ? rollout.result : ''),
  ]);
  const counts = [...Map.groupBy(items, ({ state }) => state)].map(([state, all]) => `${all.length} ${state}`);
  const code = exitCodeOf(items);
  let verdict: Span = { text: 'Failed: ', style: 'red' };
  const isFollowed = items.every(({ state }) => state !== 'created');
  if (code === EXIT.succeeded) verdict = { text: isFollowed ? 'Succeeded: ' : 'Started: ', style: 'green' };
  else if (whyStopped) verdict = { text: `Stopped waiting ${whyStopped}: `, style: 'yellow' };
  else if (code === EXIT.stillRunning) verdict = { text: 'No verdict: ', style: 'yellow' };

  const open = items.filter(({ state }) => state === 'running' || state === 'unknown');
  return [
    ...table([headings(['NAMESPACE', 'WORKLOAD', 'ROLLOUT', 'RESULT', 'DETAIL']), ...rows]),
    [verdict, `of ${count(items.length, 'rollout')}, ${counts.join(', ')}.`],
    ...open.flatMap(({ draft: { manifest }, progress }): Line[] => {
      const there = kubectl.in(manifest.metadata.namespace);
      const command = (verb: string): string => there`crr ${verb} ${referenceTo(manifest)}`;
      const resume = progress?.whole.isPaused ? [[`  Resume it: ${command('resume')}`]] : [];
      return [...resume, [`  Follow it: ${command('wait')}`], [`  Cancel it: ${command('cancel')}`]];
    }),
  ];
}

/** Exit code 2 promises that the command can safely be run again, so it needs certainty that no rollout exists. */
export function exitCodeOf(items: readonly Pick<SweepItem, 'state'>[]): ExitCode {
  const has = (...states: SweepItem['state'][]): boolean => items.some(({ state }) => states.includes(state));
  if (!has('created', 'running', 'succeeded', 'failed', 'unknown')) return EXIT.notStarted;
  if (has('failed', 'refused')) return EXIT.failed;
  return has('running', 'unknown', 'never started') ? EXIT.stillRunning : EXIT.succeeded;
}
