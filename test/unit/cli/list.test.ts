import { describe, expect, test } from '@jest/globals';
import { describeVersions } from '../../../src/cli/commands/version.ts';
import { listBlocks } from '../../../src/cli/list/lines.ts';
import { Board } from '../../../src/cli/list/watch.ts';
import { viewOf } from '../../../src/cli/view/view.ts';
import { ago, automation, NOW, pod, request, rollout, textOfLines, verdict } from '../../support/cli-fixtures.ts';

const WATCHING = { Ready: ['True', 'Watching'] };
const running = viewOf(rollout(verdict('Unknown', 'Paused'), { name: 'web-x7k2p' }));
const ended = viewOf(rollout(verdict('True', 'Recreated'), { name: 'web-x7k2p' }));

test.each([
  [automation(), 'waiting for the controller'],
  [automation(WATCHING, { generation: 2 }), 'waiting for the controller'],
  [automation({ ...WATCHING, Progressing: ['False', 'Idle'] }), 'watching'],
  [automation({ ...WATCHING, Progressing: ['True', 'WaitingForWindow'] }), 'waiting for its window'],
  [automation({ ...WATCHING, Progressing: ['True', 'FromALaterVersion'] }), 'FromALaterVersion'],
  [automation(WATCHING, { spec: { suspend: true } }), 'paused'],
  [automation({ Ready: ['False', 'RunFailed'] }), 'not ready'],
])('the state of automation %# is named', (object, state) => expect(viewOf(object).row.state).toBe(state));

describe('the table', () => {
  const scheduled = viewOf(automation(WATCHING, { status: { nextScheduleTime: ago(-7200) } }));
  const linesAt = (width, hasNamespaces = false) =>
    textOfLines(listBlocks([running, scheduled], { nowMs: NOW, hasNamespaces, width }).flat()).split('\n');

  test('has every column in a pipe', () => {
    expect(linesAt(Infinity, true).map((line) => line.replace(/ {2,}/g, '|'))).toEqual([
      'NAMESPACE|NAME|TARGET|CONTAINERS|AGE|STATE|DETAIL',
      'shop|crro/web-x7k2p|deploy/web|app|1m|paused|0 of 3 Pods restarted, 3 to come',
      'shop|crra/web|deploy/web|-|1m|watching|next run in 2h; runs on a config change',
      '',
    ]);
  });

  test.each([24, 30, 39, 60, 79])('keeps names, states and details in %d columns', (width) => {
    const lines = linesAt(width);
    expect(lines.filter((line) => line.length > width)).toEqual([]);
    expect(lines.join(' ').replace(/ +/g, ' ')).toMatch(/crro\/web-x7k2p .*paused.* 3 to come crra\/web .*watching/);
  });
});

describe('a watched list', () => {
  const states = (board, nowMs) => board.views(nowMs).map(({ row }) => row.state);

  test('shows a verdict for a minute, though the restart is deleted at once', () => {
    const board = new Board([running], NOW);
    expect(board.put(running, NOW)).toBeUndefined();
    expect(board.put(ended, NOW).row.state).toBe('done');
    expect(board.remove(ended.uid, NOW)).toBeUndefined();
    expect([states(board, NOW + 59_000), states(board, NOW + 61_000)]).toEqual([['done'], []]);
  });

  test('leaves out what had ended before it began', () => {
    const board = new Board([], NOW);
    board.put(viewOf(request(verdict('True', 'Recreated'))), NOW);
    expect(states(board, NOW)).toEqual([]);
  });

  test('does not announce a verdict again when the ended restart is written to', () => {
    const board = new Board([running], NOW - 120_000);
    board.put(ended, NOW);
    board.views(NOW + 61_000);
    expect(board.put(ended, NOW + 62_000)).toBeUndefined();
  });
});

test('during an upgrade, version counts the Pods of each', () => {
  const of = (version) =>
    pod('a', {
      metadata: { labels: { 'app.kubernetes.io/version': version } },
      spec: { containers: [{ image: `crr:${version}` }] },
    });
  expect(describeVersions([of('1'), of('2'), of('2')], 'crr-system')).toBe(
    '1 (image crr:1) in 1 Pod, 2 (image crr:2) in 2 Pods',
  );
  expect(describeVersions([], 'crr-system')).toMatch(/^not running/);
});
