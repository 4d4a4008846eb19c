import { stripVTControlCharacters, styleText } from 'node:util';
import { escapeUnsafe } from '../../kube/text.ts';
import cliTruncate from 'cli-truncate';
import stringWidth from 'string-width';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
export type Span = string | { text: string; style?: Style };
export type Line = readonly Span[];

export interface Sink {
  write(text: string): unknown;
  isTTY?: boolean;
  columns?: number;
  rows?: number;
}

export function textOf(span: Span): string {
  return printable(typeof span === 'string' ? span : span.text);
}

/** How many of the terminal's columns the line takes. */
export function widthOf(line: Line): number {
  return stringWidth(line.map(textOf).join(''));
}

/** All text for people passes through here, so that nothing from the cluster reaches the terminal unchecked. */
export class Printer {
  readonly sink: Sink;
  readonly canRedraw: boolean;
  readonly #hasColour: boolean;

  constructor(sink: Sink, env: NodeJS.ProcessEnv) {
    this.sink = sink;
    this.canRedraw = sink.isTTY === true && env.TERM !== 'dumb';
    this.#hasColour = this.canRedraw && !env.NO_COLOR;
  }

  /** The columns that a line may fill. The last stays free, because some terminals wrap as soon as it is written. */
  get width(): number {
    return this.canRedraw ? Math.max(1, (this.sink.columns || 80) - 1) : Infinity;
  }

  /** The lines that can be redrawn. The cursor cannot go back to one that has scrolled off. */
  get height(): number {
    return Math.max(1, (this.sink.rows || 24) - 1);
  }

  line(...spans: Line): void {
    this.lines([spans]);
  }

  lines(lines: readonly Line[]): void {
    if (lines.length > 0) this.sink.write(lines.map((line) => `${this.render(line)}\n`).join(''));
  }

  /** The line as the terminal gets it, cut to `width` columns. */
  render(line: Line, width?: number): string {
    const styled = line.map((span) => {
      const text = textOf(span);
      const style = this.#hasColour && typeof span !== 'string' ? span.style : undefined;
      return style && text ? styleText(style, text, { validateStream: false }) : text;
    });
    const whole = styled.join('').trimEnd();
    return width === undefined ? whole : cliTruncate(whole, width);
  }
}

/** Makes text safe to print as one line. Colour codes are removed, not escaped, because logs are full of them. */
export function printable(text: string): string {
  return escapeUnsafe(stripVTControlCharacters(text).replace(/\r?\n|\t/g, ' '));
}
