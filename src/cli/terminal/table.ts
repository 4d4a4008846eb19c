import { textOf, type Line, type Span } from './printer.ts';

/** Pads cells so that they form columns. A column with nothing in it takes no room. */
export function table(rows: readonly (readonly Span[])[], gap: number = 3): Line[] {
  const widths: number[] = [];
  for (const row of rows) {
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length)));
  }
  return rows.map((row) =>
    row.flatMap((cell, column) => {
      const width = widths[column] ?? 0;
      return width === 0 || column === row.length - 1 ? [cell] : [cell, ' '.repeat(width + gap - textOf(cell).length)];
    }),
  );
}
