import wrapAnsi from 'wrap-ansi';
import { textOf, widthOf, type Line, type Span } from './printer.ts';

/** Pads cells so that they form columns. A column with nothing in it takes no room. */
export function table(rows: readonly (readonly Span[])[], gap: number = 3): Line[] {
  const widths: number[] = [];
  for (const row of rows) {
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, widthOf([cell]))));
  }
  return rows.map((row) =>
    row.flatMap((cell, column) => {
      const width = widths[column] ?? 0;
      return width === 0 || column === row.length - 1 ? [cell] : [cell, ' '.repeat(width + gap - widthOf([cell]))];
    }),
  );
}

export function headings(texts: readonly string[]): Span[] {
  return texts.map((text) => ({ text, style: 'bold' }));
}

/** A table's row whose last cell is prose. If the prose does not fit beside the other cells, it goes below them. */
export function foldLastCell(row: Line, width: number, indent: number): Line[] {
  const prose = row.at(-1) ?? '';
  if (!textOf(prose) || widthOf(row) <= width) return [row];
  return [row.slice(0, -1), ...paragraph(prose, width, indent)];
}

/** Wraps prose between words. From a command on it stays one line, so that the command can be copied. */
export function paragraph(prose: Span, width: number, indent: number): Line[] {
  const style = typeof prose === 'string' ? undefined : prose.style;
  const [, words = '', command = ''] = /^(.*?)(\b(?:kubectl|helm) .*)?$/.exec(textOf(prose)) ?? [];
  const wrapped = wrapAnsi(words, Math.max(1, width - indent), { hard: true }).split('\n');
  return [...wrapped, command].filter(Boolean).map((text) => [' '.repeat(indent), { text, style }]);
}

/** Whether each row fits, if its last cell is folded. */
export function fitsFolded(rows: readonly Line[], width: number): boolean {
  return width === Infinity || rows.every((row) => widthOf(row.slice(0, -2)) <= width);
}
