import { InvalidArgumentError } from 'commander';
import { formatDuration, parseDuration } from './duration.ts';

const MAX_INT32 = 2 ** 31 - 1;

/** A parser for a flag that the API stores in whole seconds. */
export function wholeSeconds(maximum: number, minimum: number = 0): (text: string) => number {
  return (text) => {
    const seconds = duration(text);
    if (!Number.isInteger(seconds)) throw new InvalidArgumentError('Give whole seconds.');
    if (seconds >= minimum && seconds <= maximum) return seconds;
    throw new InvalidArgumentError(`Give ${formatDuration(minimum)} to ${formatDuration(maximum)}.`);
  };
}

export function duration(text: string): number {
  const seconds = parseDuration(text);
  if (seconds === undefined) throw new InvalidArgumentError('Give a duration such as 30, 30s, 1m30s or 7d.');
  return seconds;
}

export function numberFrom(minimum: number, maximum: number = MAX_INT32): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text.trim()) && Number(text) >= minimum && Number(text) <= maximum) return Number(text);
    throw new InvalidArgumentError(
      `Give a whole number, from ${minimum} ${maximum < MAX_INT32 ? `to ${maximum}` : 'up'}.`,
    );
  };
}

export const wholeNumber = numberFrom(0);
export const positiveNumber = numberFrom(1);

export function numberOrPercentage(text: string): number | string {
  const [, digits, percent] = /^(\d+)\s*(%?)$/.exec(text.trim()) ?? [];
  const amount = Number(digits);
  if (amount >= 1 && amount <= (percent ? 100 : MAX_INT32)) return percent ? `${amount}%` : amount;
  throw new InvalidArgumentError('Give a number from 1 up, or a percentage from 1% to 100%.');
}

/** Collects `-c a,b -c c`. An empty value, as from an unset variable, must not fall back to the default container. */
export function nameList(text: string, earlier: string[] = []): string[] {
  const names = text.split(/[\s,]+/).filter(Boolean);
  if (names.length === 0) throw new InvalidArgumentError('Give a name, or several with commas between them.');
  return [...new Set([...earlier, ...names])];
}

/** Joins the terms of a repeated selector. To drop a term, or to pass an empty one on, would widen the choice. */
export function selectorTerms(text: string, earlier?: string): string {
  if (text.split(/(?<!\\),/).some((term) => !term.trim())) throw new InvalidArgumentError('No term may be empty.');
  return earlier === undefined ? text : `${earlier},${text}`;
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function nonEmpty(text: string): string {
  if (text.trim()) return text;
  throw new InvalidArgumentError('It must not be empty.');
}
