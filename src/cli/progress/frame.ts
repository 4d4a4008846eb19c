import cliTruncate from 'cli-truncate';
import { formatDuration } from '../input/duration.ts';
import { textOf, widthOf, type Line, type Span } from '../terminal/printer.ts';
import { foldLastCell, table } from '../terminal/table.ts';
import { hasEnded, joinDetails, TONES, type Progress, type Row } from '../view/row.ts';

export interface FrameOptions {
  nowMs: number;
  /** How long a row has been in its state, if that is known. */
  secondsIn?: (row: Row) => number | undefined;
  /** Given for a frame that will be redrawn. */
  spinner?: string;
  width?: number;
  maxHeight?: number;
}

/** A frame that is redrawn gives one row at most this many lines, so that a long message hides no other row. */
const MAX_ROW_LINES = 4;
const DETAIL_INDENT = 4;
const NARROW_WIDTH = 60;
/** The share of a line that a name may take. */
const NAME_SHARE = 0.4;
const MIN_NAME_WIDTH = 14;

/** The whole picture at one moment. */
export function frameOf({ whole, parts }: Progress, options: FrameOptions): Line[] {
  const { maxHeight = Infinity } = options;
  const ranked = byImportance(parts);
  // A row can take several lines, so leave out rows until the frame fits.
  for (let room = Math.min(parts.length, maxHeight - 1); ; room--) {
    const kept = new Set(ranked.slice(0, room));
    const lines = layOut([whole, ...parts.filter((row) => kept.has(row))], options);
    if (room < parts.length) lines.push([{ text: `  … and ${parts.length - room} more`, style: 'dim' }]);
    if (lines.length <= maxHeight || room <= 0) return lines;
  }
}

export function detailOf({ detail, untilMs, untilEvent }: Row, nowMs: number): string {
  const secondsLeft = untilMs === undefined ? 0 : Math.ceil((untilMs - nowMs) / 1000);
  const left = formatDuration(secondsLeft);
  return joinDetails(secondsLeft > 0 && (untilEvent ? `${untilEvent} in ${left}` : `${left} left`), detail) ?? '';
}

/** The first row is the whole. Each detail stands beside its row if there is room, and below it otherwise. */
function layOut(rows: readonly Row[], options: FrameOptions): Line[] {
  const { width = Infinity, nowMs, spinner } = options;
  const heads = rows.map((row, index) => cellsOf(row, index === 0 ? '' : '  ', options));
  const gap = width < NARROW_WIDTH ? 1 : 2;
  const hasRoomForTimes = table(heads, gap).every((line) => widthOf(line) <= width);
  const cells = rows.map((row, index) => [
    ...(heads[index] ?? []).slice(0, hasRoomForTimes ? undefined : -1),
    detailOf(row, nowMs),
  ]);
  return table(cells, gap).flatMap((line) => {
    const lines = foldLastCell(line, width, DETAIL_INDENT);
    if (!spinner || lines.length <= MAX_ROW_LINES) return lines;
    return [...lines.slice(0, MAX_ROW_LINES - 1), lines.slice(MAX_ROW_LINES - 1).flatMap(continued)];
  });
}

/** Joins folded lines again. The printer cuts the result and marks the cut. */
function continued(line: Line, index: number): Line {
  return index === 0 ? line : [' ', ...line.slice(1)];
}

function cellsOf(row: Row, indent: string, { secondsIn, spinner, width = Infinity }: FrameOptions): Span[] {
  const { mark, style } = TONES[row.tone];
  const seconds = hasEnded(row) ? row.tookSeconds : secondsIn?.(row);
  // Cut a name in the middle, because a workload's Pods differ only at the end. The last frame keeps whole names.
  const nameWidth = Math.max(MIN_NAME_WIDTH, Math.floor(width * NAME_SHARE)) - indent.length;
  const isCut = spinner !== undefined && width < Infinity;
  const name = isCut ? cliTruncate(textOf(row.name), nameWidth, { position: 'middle' }) : row.name;
  return [
    { text: (row.tone === 'busy' && spinner) || mark, style },
    { text: indent + name, style: indent ? undefined : 'bold' },
    { text: row.state, style },
    { text: seconds === undefined ? '' : formatDuration(seconds), style: 'dim' },
  ];
}

/** Work under way comes first, then failures, then the latest successes. */
function byImportance(rows: readonly Row[]): Row[] {
  const rank = (row: Row): number => ({ busy: 0, waiting: 1, bad: 2, good: 3 })[row.tone];
  return rows.toReversed().sort((a, b) => rank(a) - rank(b));
}
