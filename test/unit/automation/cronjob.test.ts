// A schedule means what it means in a CronJob, whose parser is robfig/cron.
import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { nextTimeMs, scheduleProblem } from '../../../src/domain/schedule.ts';

const TUESDAY_NOON_MS = Date.parse('2030-01-01T12:00:00Z');
const DAY_MS = 86_400_000;

test.each([
  ['0 18 1-7,15-21 * TUE', '01-01T18:00', '01-02T18:00'],
  ['0 3 * * sun', '01-06T03:00', '01-13T03:00'],
  ['00 02 * * 1-6', '01-02T02:00', '01-03T02:00'],
  ['0 3 ? * MON', '01-07T03:00', '01-14T03:00'],
  ['0 3 15 * ?', '01-15T03:00', '02-15T03:00'],
  ['0 3 */1 * MON', '01-07T03:00', '01-14T03:00'],
  ['0 3 15 * */1', '01-15T03:00', '02-15T03:00'],
  ['0 3 */10 * 1', '01-07T03:00', '01-11T03:00'],
  ['0 10 10,27 * */2,*/3,*/4,*/5', '01-02T10:00', '01-03T10:00'],
  ['0 */24 * * *', '01-02T00:00', '01-03T00:00'],
  ['0 */48 * * *', '01-02T00:00', '01-03T00:00'],
  ['*/90 4 * * *', '01-02T04:00', '01-03T04:00'],
  ['0,30, 4 * * *', '01-02T04:00', '01-02T04:30'],
  ['@midnight', '01-02T00:00', '01-03T00:00'],
  ['@weekly', '01-06T00:00', '01-13T00:00'],
])('%s comes at %s and %s', (cron, ...times) => {
  const firstMs = nextTimeMs({ cron }, TUESDAY_NOON_MS);
  expect([firstMs, nextTimeMs({ cron }, firstMs)]).toEqual(times.map((time) => Date.parse(`2030-${time}Z`)));
  expect(scheduleProblem({ cron }, TUESDAY_NOON_MS)).toBeUndefined();
});

/** A field's text, with the values that it stands for in a CronJob and whether it counts as a wildcard there. */
function field(min, max, names = []) {
  const value = fc.tuple(fc.integer({ min, max }), fc.nat(3)).map(([number, form]) => {
    const name = names[number - min];
    return { number, text: [number, `0${number}`, name, name?.toUpperCase()][form] ?? number };
  });
  const bounds = fc.oneof(
    fc.constantFrom('*', '?').map((text) => ({ text, from: min, to: max, isStar: true })),
    value.map(({ number, text }) => ({ text, from: number })),
    fc
      .tuple(value, value)
      .map((pair) => pair.toSorted((a, b) => a.number - b.number))
      .map(([low, high]) => ({ text: `${low.text}-${high.text}`, from: low.number, to: high.number })),
  );
  const steps = fc.oneof(fc.constantFrom(undefined, undefined, 1, 2), fc.integer({ min: 1, max: 2 * max }));
  const range = fc.tuple(bounds, steps).map(([{ text, from, to, isStar }, step]) => {
    const values = [];
    for (let next = from; next <= (to ?? (step ? max : from)); next += step ?? 1) values.push(next);
    return { text: step ? `${text}/${step}` : text, values, isStar: isStar && !(step > 1) };
  });
  return fc.array(range, { minLength: 1, maxLength: 2 }).map((ranges) => ({
    text: ranges.map(({ text }) => text).join(','),
    values: ranges.flatMap(({ values }) => values),
    isStar: ranges.some(({ isStar }) => isStar),
  }));
}

function nextOfCronJob([minute, hour, day, month, weekday], afterMs) {
  for (let days = 0; days < 9 * 366; days++) {
    const date = new Date(afterMs - (afterMs % DAY_MS) + days * DAY_MS);
    const [isDay, isWeekday] = [day.values.includes(date.getUTCDate()), weekday.values.includes(date.getUTCDay())];
    const isDue = day.isStar || weekday.isStar ? isDay && isWeekday : isDay || isWeekday;
    if (!isDue || !month.values.includes(date.getUTCMonth() + 1)) continue;
    const timesMs = hour.values.flatMap((h) => minute.values.map((m) => date.getTime() + (h * 60 + m) * 60_000));
    const nextMs = Math.min(...timesMs.filter((timeMs) => timeMs > afterMs));
    if (nextMs < Infinity) return nextMs;
  }
  return undefined;
}

test('any five fields that a CronJob accepts come next when its would', async () => {
  const fields = fc.tuple(
    field(0, 59),
    field(0, 23),
    field(1, 31),
    field(1, 12, 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ')),
    field(0, 6, 'sun mon tue wed thu fri sat'.split(' ')),
  );
  const property = fc.property(fields, fc.nat(4 * 366 * 24), (schedule, hours) => {
    const cron = schedule.map(({ text }) => text).join(' ');
    const afterMs = TUESDAY_NOON_MS + hours * 3_600_000;
    expect([cron, nextTimeMs({ cron }, afterMs)]).toEqual([cron, nextOfCronJob(schedule, afterMs)]);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
