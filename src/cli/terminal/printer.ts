import { styleText } from 'node:util';
import { printable } from './printable.ts';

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

  line(...spans: Line): void {
    this.lines([spans]);
  }

  lines(lines: readonly Line[]): void {
    if (lines.length > 0) this.sink.write(lines.map((line) => `${this.render(line)}\n`).join(''));
  }

  /** The line as the terminal gets it, cut to `width` characters. */
  render(line: Line, width: number = Infinity): string {
    let room = width;
    let rendered = '';
    for (const span of line) {
      const whole = textOf(span);
      if (room <= 0 || !whole) continue;
      const text = whole.length > room ? `${whole.slice(0, room - 1).toWellFormed()}…` : whole;
      const style = this.#hasColour && typeof span !== 'string' ? span.style : undefined;
      rendered += style ? styleText(style, text, { validateStream: false }) : text;
      room -= text.length;
    }
    return rendered.trimEnd();
  }
}
