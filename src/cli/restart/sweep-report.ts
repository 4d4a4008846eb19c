// What a sweep prints before, during and after its rollouts, and its exit code.
import { count } from '../../kube/text.ts';
import type { Session } from '../cluster/session.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { listSome } from '../input/suggest.ts';
import { tally } from '../progress/rollout.ts';
import { isOver, type Progress, type Row } from '../progress/row.ts';
import { containersOf, referenceTo, subjectOf } from '../restart-object.ts';
import type { Line, Span, Style } from '../terminal/printer.ts';
import { table } from '../terminal/table.ts';
import type { Draft } from './draft.ts';
import type { LeftOut } from './search.ts';
import type { Turn } from './sweep-run.ts';

const STYLES: Record<Turn['state'], Style> = {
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
  const podsOf = ({ steps }: Draft): number => steps.filter(({ spec }) => spec).length;
  const rows = drafts.map((draft) => {
    const { manifest } = draft;
    return [manifest.metadata.namespace, subjectOf(manifest), String(podsOf(draft)), containersOf(manifest).join(', ')];
  });
  const pods = count(
    drafts.reduce((sum, draft) => sum + podsOf(draft), 0),
    'Pod',
  );
  const pace = drafts.length === 1 ? '' : `, ${atOnce} at a time. After a failure no more are started`;
  return [
    ...table([headings('NAMESPACE', 'WORKLOAD', 'PODS', 'CONTAINERS'), ...rows]),
    [`This restarts containers of ${pods} in ${count(drafts.length, 'rollout')}${pace}.`],
  ];
}

/** A row for each rollout that has begun, and below a running one its Pods that are being restarted. */
export function sweepProgress(turns: readonly Turn[]): Progress {
  const parts = turns.flatMap(({ draft, progress }): Row[] => {
    if (!progress) return [];
    const pods = isOver(progress.whole) ? [] : progress.parts.filter((row) => !isOver(row));
    const { namespace } = draft.manifest.metadata;
    return [
      { ...progress.whole, name: labelOf(draft) },
      ...pods.map((row) => ({ ...row, name: `  ${row.name} in ${namespace}` })),
    ];
  });
  const name = count(turns.length, 'rollout');
  const done = turns.filter(({ state }) => state === 'succeeded' || state === 'gone').length;
  const detail = `${done} of ${turns.length} done`;
  if (done === turns.length) return { whole: { name, tone: 'good', state: 'done', detail }, parts };
  const hasFailed = turns.some(({ state }) => state === 'failed');
  return {
    whole: { name, tone: hasFailed ? 'bad' : 'busy', state: hasFailed ? 'failed' : 'restarting', detail },
    parts,
  };
}

/** `whyStopped` ends a sentence that begins "Stopped waiting". */
export function summaryLines(turns: readonly Turn[], kubectl: Session['kubectl'], whyStopped?: string): Line[] {
  const rows = turns.map(({ draft: { manifest }, state, detail, rollout }): Span[] => [
    manifest.metadata.namespace,
    subjectOf(manifest),
    rollout || state === 'unknown' ? referenceTo(manifest) : '-',
    { text: state, style: STYLES[state] },
    detail ?? (rollout?.status?.total === undefined ? '' : tally(rollout)),
  ]);
  const counts = [...Map.groupBy(turns, ({ state }) => state)].map(([state, all]) => `${all.length} ${state}`);
  const code = exitCodeOf(turns);
  let verdict: Span = { text: 'Failed: ', style: 'red' };
  const isFollowed = turns.every(({ state }) => state !== 'created');
  if (code === EXIT.succeeded) verdict = { text: isFollowed ? 'Succeeded: ' : 'Started: ', style: 'green' };
  else if (whyStopped) verdict = { text: `Stopped waiting ${whyStopped}: `, style: 'yellow' };
  else if (code === EXIT.stillRunning) verdict = { text: 'No verdict: ', style: 'yellow' };

  const open = turns.filter(({ state }) => state === 'running' || state === 'unknown');
  return [
    ...table([headings('NAMESPACE', 'WORKLOAD', 'ROLLOUT', 'RESULT', 'DETAIL'), ...rows]),
    [verdict, `of ${count(turns.length, 'rollout')}, ${counts.join(', ')}.`],
    ...open.flatMap(({ draft: { manifest }, progress }): Line[] => [
      ...(progress?.whole.state === 'paused'
        ? [[`  Resume it: ${kubectl.in(manifest.metadata.namespace)`crr resume ${referenceTo(manifest)}`}`]]
        : []),
      [`  Follow it: ${kubectl.in(manifest.metadata.namespace)`crr wait ${referenceTo(manifest)}`}`],
      [`  Cancel it: ${kubectl.in(manifest.metadata.namespace)`crr cancel ${referenceTo(manifest)}`}`],
    ]),
  ];
}

/** 2 promises that the command can safely be run again, so it is given only if no rollout can exist. */
export function exitCodeOf(turns: readonly Pick<Turn, 'state'>[]): ExitCode {
  const has = (...states: Turn['state'][]): boolean => turns.some(({ state }) => states.includes(state));
  if (!has('created', 'running', 'succeeded', 'failed', 'unknown')) return EXIT.notStarted;
  if (has('failed', 'refused')) return EXIT.failed;
  return has('running', 'unknown', 'never started') ? EXIT.stillRunning : EXIT.succeeded;
}

function headings(...texts: string[]): Span[] {
  return texts.map((text) => ({ text, style: 'bold' }));
}
