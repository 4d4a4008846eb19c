import { Cron } from 'croner';
import type { Schedule, Window } from '../api/automation.ts';
import { messageOf, quote } from '../kube/text.ts';

/** How many values each field has. */
const FIELD_SIZES = [60, 24, 31, 12, 7];
/** The tz database has only these names of three letters. Intl knows more, and takes BST for Bangladesh. */
const SHORT_ZONES = /^(CET|EET|EST|GMT|HST|MET|MST|PRC|ROC|ROK|UCT|UTC|WET)$/i;

/** Rewrites the forms that a CronJob's parser and our library read differently. */
function asCronJobReads(cron: string): string {
  // The library reads a Sunday that ends a range as 7, which would turn this one day into the whole week.
  const fields = cron
    .replace(/\b0+-sun/gi, '0-0')
    .trim()
    .split(/\s+/);
  const rewritten = fields.map((field, index) => {
    // A step that is longer than its field gives only the first value.
    const cap = (_: string, step: string): string => `/${Math.min(Number(step), FIELD_SIZES[index] ?? 0)}`;
    const ranges = field.split(',').flatMap((range) => range.replace(/\/(\d+)$/, cap) || []);
    // If the day or the weekday has a wildcard, only the other one counts. A step of 1 leaves it a wildcard.
    return ranges.some((range) => /^[*?](\/1)?$/.test(range)) ? '*' : ranges.join(',');
  });
  return rewritten.join(' ');
}

/** The first time after `afterMs` that the schedule names. Undefined if there is none. */
export function nextTimeMs({ cron, timeZone = 'UTC' }: Schedule, afterMs: number): number | undefined {
  // These options give Kubernetes' dialect: five fields, `5/10` as a step, and fixed times that survive daylight saving.
  const job = new Cron(asCronJobReads(cron), {
    timezone: timeZone,
    mode: '5-part',
    sloppyRanges: true,
    fixedTimeRule: 'no-wildcard',
  });
  return job.nextRun(new Date(afterMs))?.getTime();
}

/** When the window that is open now did open, or else when the next one opens. */
export function windowStartMs(window: Window, nowMs: number): number | undefined {
  return nextTimeMs(window, nowMs - window.durationSeconds * 1000);
}

/** What is wrong with a schedule or a window, with the remedy. */
export function scheduleProblem(
  schedule: Schedule,
  nowMs: number,
  howToGiveZone = 'put that in timeZone',
): { field: 'cron' | 'timeZone'; message: string } | undefined {
  const { cron, timeZone = 'UTC' } = schedule;
  try {
    new Intl.DateTimeFormat('en', { timeZone }).format(nowMs);
  } catch {
    const message = `${quote(timeZone)} is not a time zone; use a name such as Europe/Berlin or UTC`;
    return { field: 'timeZone', message };
  }
  if (/^[a-z]{3}$/i.test(timeZone) && !SHORT_ZONES.test(timeZone)) {
    const message = `${quote(timeZone)} is an abbreviation, and those are ambiguous; use a name such as Europe/London or America/Los_Angeles`;
    return { field: 'timeZone', message };
  }
  const invalid = (cause: string): { field: 'cron'; message: string } => ({
    field: 'cron',
    message: `${quote(cron)} ${cause}; write minute, hour, day, month and weekday, such as "0 3 * * *"`,
  });
  if (/TZ=/.test(cron)) return { field: 'cron', message: `${quote(cron)} names a time zone; ${howToGiveZone}` };
  if (/^\s*@every/.test(cron)) return invalid('is an interval, and a schedule needs fixed times');
  // The library would take text with a colon for a single date.
  if (cron.includes(':')) return invalid('is not a cron expression');
  try {
    return nextTimeMs(schedule, nowMs) === undefined ? invalid('never comes') : undefined;
  } catch (error) {
    return invalid(`is not a cron expression (${quote(messageOf(error).replace(/^CronPattern: /, ''))})`);
  }
}
