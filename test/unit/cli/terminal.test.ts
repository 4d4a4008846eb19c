import { describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { formatObjects } from '../../../src/cli/terminal/format.ts';
import { LiveRegion } from '../../../src/cli/terminal/live-region.ts';
import { printable, Printer } from '../../../src/cli/terminal/printer.ts';
import { table } from '../../../src/cli/terminal/table.ts';
import { sink, textOfLines } from '../../support/cli-fixtures.ts';
import { emulator } from '../../support/emulator.ts';
import * as fc from 'fast-check';

const PIECES = [
  '\x1b',
  '[2J',
  ']0;title',
  '\x07',
  '\r',
  '\n',
  '\t',
  '\x9b',
  '\x85',
  '\x7f',
  '\u202e',
  '\u2028',
  'no',
  ' ',
  '\\',
  '"',
];
const awkwardText = fc.array(fc.oneof(fc.constantFrom(...PIECES), fc.string())).map((pieces) => pieces.join(''));
const ACTED_ON = /[\p{Cc}\u202e\u2028]/u;

describe('text from the cluster', () => {
  test('keeps its words', () => {
    expect(printable('\x1b[31mfatal\x1b[0m:\tno 鍵\rfake')).toBe('fatal: no 鍵\\u000dfake');
  });

  test('is one line with no control character', async () => {
    await fc.assert(fc.property(awkwardText, (text) => !ACTED_ON.test(textOfLines([[text]]).slice(0, -1))));
  });

  test.each([
    ['json', JSON.parse],
    ['yaml', (text) => parse(text, { version: '1.1' })],
  ])('is escaped in -o %s, and reads back the same', async (format, read) => {
    await fc.assert(
      fc.property(awkwardText, (reason) => {
        const object = { metadata: { annotations: { reason } } };
        const text = formatObjects(object, format);
        expect(text.replaceAll('\n', '')).not.toMatch(ACTED_ON);
        expect(read(text)).toEqual(object);
      }),
    );
  });
});

test.each([
  { name: 'a terminal', isTTY: true, env: {}, colour: true, redraw: true },
  { name: 'NO_COLOR', isTTY: true, env: { NO_COLOR: '1' }, colour: false, redraw: true },
  { name: 'an empty NO_COLOR', isTTY: true, env: { NO_COLOR: '' }, colour: true, redraw: true },
  { name: 'a dumb terminal', isTTY: true, env: { TERM: 'dumb' }, colour: false, redraw: false },
  { name: 'a pipe', isTTY: false, env: {}, colour: false, redraw: false },
])('with $name: colour $colour, redrawing $redraw', ({ isTTY, env, colour, redraw }) => {
  const printer = new Printer(sink({ isTTY }), env);
  expect(printer.render([{ text: 'x', style: 'red' }])).toBe(colour ? '\x1b[31mx\x1b[39m' : 'x');
  expect(printer.canRedraw).toBe(redraw);
});

test('columns line up by what is shown', () => {
  const rows = [
    ['\x1b[1ma\x1b[0m', '', 'b'],
    ['long', '', 'c'],
  ];
  expect(textOfLines(table(rows, 1))).toBe('a    b\nlong c\n');
});

test('columns line up behind wide characters', () => {
  const rows = [
    ['鍵', 'b'],
    ['abc', 'c'],
  ];
  expect(textOfLines(table(rows, 1))).toBe('鍵  b\nabc c\n');
});

describe('a live region', () => {
  test('fits the terminal', async () => {
    const terminal = emulator(6, 3);
    new LiveRegion(new Printer(terminal, {})).draw([[{ text: '0123456789', style: 'red' }], ['鍵鍵鍵鍵'], ['c']]);
    expect(await terminal.screen()).toEqual(['0123…', '鍵鍵…']);
  });

  test('draws on a terminal that does not know its size', () => {
    const terminal = sink({ isTTY: true, columns: 0, rows: 0 });
    new LiveRegion(new Printer(terminal, {})).draw([['some text']]);
    expect(terminal.text).toBe('some text\n');
  });

  test('shows its last frame and keeps what stood above it, whatever frames came before', async () => {
    const frame = fc.array(fc.constantFrom('a', 'b', 'longer', '鍵'), { minLength: 1, maxLength: 5 });
    await fc.assert(
      fc.asyncProperty(fc.array(frame, { minLength: 1 }), async (frames) => {
        const terminal = emulator(20, 6);
        terminal.write('above\n');
        const region = new LiveRegion(new Printer(terminal, {}));
        for (const texts of frames) region.draw(texts.map((text) => [text]));
        expect(await terminal.screen()).toEqual(['above', ...frames.at(-1)]);
      }),
    );
  });
});
