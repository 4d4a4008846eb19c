import { formatDuration } from '../input/duration.ts';
import { LiveRegion } from '../terminal/live-region.ts';
import type { Line, Printer } from '../terminal/printer.ts';
import { hasEnded, TONES, type Progress, type Row } from '../view/row.ts';
import { detailOf, frameOf } from './frame.ts';

export interface Display {
  show: (progress: Progress) => void;
  /** Says something about the waiting itself, such as a lost connection. */
  note: (text: string) => void;
  close: () => void;
}

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 125;

export function openDisplay(printer: Printer, nowMs: () => number): Display {
  let display: Display | undefined = (printer.canRedraw ? liveDisplay : plainDisplay)(printer, nowMs);
  // A read that was still under way at the end must not draw over the closing words.
  return {
    show: (progress) => display?.show(progress),
    note: (text) => display?.note(text),
    close(): void {
      display?.close();
      display = undefined;
    },
  };
}

/** A line per change, for logs. */
function plainDisplay(printer: Printer, nowMs: () => number): Display {
  const startMs = performance.now();
  const stamp = (): string => `${formatDuration((performance.now() - startMs) / 1000).padStart(6)}  `;
  const printed = new Map<string, string>();
  let nameWidth = 0;

  function print(row: Row): void {
    const gist = `${row.state}\n${row.detail ?? ''}`;
    // A container that is only waiting for its turn gets no line.
    if (gist === (printed.get(row.name) ?? 'waiting\n')) return;
    printed.set(row.name, gist);
    const detail = detailOf(row, nowMs());
    const state = { text: row.state, style: TONES[row.tone].style };
    printer.line(stamp(), row.name.padEnd(nameWidth + 2), state, detail && `: ${detail}`);
  }

  function show({ whole, parts }: Progress): void {
    // Print a Pod's verdict before the rollout's count that it has raised.
    const verdicts = printed.size === 0 ? [] : parts.filter(hasEnded);
    const rows = hasEnded(whole) ? [...parts, whole] : [...verdicts, whole, ...parts];
    for (const { name } of rows) nameWidth = Math.max(nameWidth, name.length);
    rows.forEach(print);
  }

  return { show, note: (text) => printer.line(stamp(), text), close: () => {} };
}

/** A table that is drawn over, for terminals. */
function liveDisplay(printer: Printer, nowMs: () => number): Display {
  const region = new LiveRegion(printer);
  const since = new Map<string, { state: string; ms: number }>();
  const secondsIn = ({ name }: Row): number => (performance.now() - (since.get(name)?.ms ?? 0)) / 1000;
  let latest: Progress | undefined;

  function frame(spinner?: string): Line[] {
    const { width, height: maxHeight } = printer;
    return latest ? frameOf(latest, { nowMs: nowMs(), secondsIn, spinner, width, maxHeight }) : [];
  }
  const draw = (): void => region.draw(frame(SPINNER[Math.floor(performance.now() / FRAME_MS) % SPINNER.length]));
  const timer = setInterval(draw, FRAME_MS);

  return {
    show(progress): void {
      latest = progress;
      for (const { name, state } of [progress.whole, ...progress.parts]) {
        if (since.get(name)?.state !== state) since.set(name, { state, ms: performance.now() });
      }
    },
    note(text): void {
      region.clear();
      printer.line({ text, style: 'yellow' });
    },
    /** The last frame stays, and nothing in it is cut to the width. */
    close(): void {
      clearInterval(timer);
      region.clear();
      printer.lines(frame());
    },
  };
}
