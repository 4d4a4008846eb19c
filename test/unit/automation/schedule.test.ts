import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import {
  AUTOMATION_FAILURE_REASONS,
  AUTOMATION_PROGRESS_REASONS,
  AUTOMATION_READY_REASONS,
} from '../../../src/api/automation.ts';
import { nextTimeMs, scheduleProblem } from '../../../src/domain/schedule.ts';
import { timestamp } from '../../../src/kube/time.ts';
import { START_MS, timeAt, World } from './world.ts';

const HOUR = 3600;
const ROLLOUT = { targetRef: { kind: 'StatefulSet', name: 'web' }, containers: [{ name: 'app' }] };
const scheduled = (cron, spec?) =>
  new World({ rollout: ROLLOUT, onConfigChange: undefined, schedule: { cron }, ...spec });
const served = (world) => world.rollouts.map(({ spec }) => spec.cause.scheduleTime);

test.each([
  {
    name: 'a time that spring skips runs when the gap ends',
    cron: '30 2 * * *',
    from: '2030-03-30T12:00:00Z',
    times: ['2030-03-31T01:00:00Z', '2030-04-01T00:30:00Z'],
  },
  {
    name: 'a time that autumn repeats runs once',
    cron: '30 2 * * *',
    from: '2030-10-26T12:00:00Z',
    times: ['2030-10-27T00:30:00Z', '2030-10-28T01:30:00Z'],
  },
  {
    name: 'an hourly schedule runs in the repeated hour too',
    cron: '30 * * * *',
    from: '2030-10-27T00:00:00Z',
    times: ['2030-10-27T00:30:00Z', '2030-10-27T01:30:00Z'],
  },
  {
    name: 'a nickname works',
    cron: '@weekly',
    from: '2030-01-01T00:00:00Z',
    times: ['2030-01-05T23:00:00Z', '2030-01-12T23:00:00Z'],
  },
  {
    name: 'a step may start anywhere',
    cron: ' 5/30  * * * ? ',
    from: '2030-01-01T00:00:00Z',
    times: ['2030-01-01T00:05:00Z', '2030-01-01T00:35:00Z'],
  },
  {
    name: 'a day and a weekday both count',
    cron: '0 1 2 * mon',
    from: '2030-01-01T00:00:00Z',
    times: ['2030-01-02T00:00:00Z', '2030-01-07T00:00:00Z'],
  },
])('in Berlin, $name', ({ cron, from, times }) => {
  const next = (time) => timestamp(nextTimeMs({ cron, timeZone: 'Europe/Berlin' }, Date.parse(time)));
  expect([next(from), next(next(from))]).toEqual(times);
});

test.each([
  [{ cron: '0 3 * *' }, 'cron', 'is not a cron expression'],
  [{ cron: '0 0 3 * * *' }, 'cron', 'is not a cron expression'],
  [{ cron: '61 3 * * *' }, 'cron', 'is not a cron expression'],
  [{ cron: '2031-01-01T03:00:00' }, 'cron', 'is not a cron expression'],
  [{ cron: '@reboot' }, 'cron', 'such as "0 3 * * *"'],
  [{ cron: '0 3 30 2 *' }, 'cron', 'never comes'],
  [{ cron: 'CRON_TZ=UTC 0 3 * * *' }, 'cron', 'put that in timeZone'],
  [{ cron: '0 3 * * *', timeZone: 'Europe/Nowhere' }, 'timeZone', '"Europe/Nowhere" is not a time zone'],
  [{ cron: '@every 48h' }, 'cron', '"@every 48h" is an interval, and a schedule needs fixed times; write minute'],
  ...['BST', 'bst', 'IST', 'CST', 'PST', 'AST'].map((timeZone) => [
    { cron: '0 3 * * *', timeZone },
    'timeZone',
    `"${timeZone}" is an abbreviation, and those are ambiguous; use a name such as Europe/London`,
  ]),
])('%j is refused by name', (schedule, field, text) => {
  expect(scheduleProblem(schedule, START_MS)).toEqual({ field, message: expect.stringContaining(text) });
});

test.each(['UTC', 'GMT', 'CET', 'EST', 'GB', 'Japan', 'EST5EDT', 'Etc/GMT+2', 'Asia/Kolkata'])(
  '%s is in the tz database, so it is accepted as in a CronJob',
  (timeZone) => expect(scheduleProblem({ cron: '0 3 * * *', timeZone }, START_MS)).toBeUndefined(),
);

test('an automation that was stored with an abbreviated zone says so, and runs again once that is fixed', () => {
  const world = scheduled('0 3 * * *');
  world.run(1);
  const { status } = world.edit({ schedule: { cron: '0 3 * * *', timeZone: 'BST' } }).run(3 * HOUR, 21 * HOUR);
  expect(status.conditions).toContainEqual(
    expect.objectContaining({
      status: 'False',
      reason: 'InvalidSchedule',
      message: expect.stringMatching(/^spec.schedule.timeZone: "BST" is an abbreviation.*Europe\/London/),
    }),
  );
  expect([status.nextScheduleTime, world.rollouts]).toEqual([undefined, []]);
  world.edit({ schedule: { cron: '0 3 * * *', timeZone: 'Europe/London' } }).run(22 * HOUR, 27 * HOUR);
  expect(served(world)).toEqual([timeAt(27 * HOUR)]);
});

test('each scheduled time gives one run', () => {
  const world = scheduled('0 3 * * *');
  expect(world.run(1).recheckInMs).toBe((3 * HOUR - 1) * 1000);
  world.run(3 * HOUR, 3 * HOUR, 3 * HOUR + 1);
  world.end(3 * HOUR + 2).run(3 * HOUR + 2, 27 * HOUR, 27 * HOUR);
  expect(served(world)).toEqual([timeAt(3 * HOUR), timeAt(27 * HOUR)]);
  expect(world.rollouts[0].spec.strategy).toEqual({});
});

test.each([
  { name: 'runs within the hour', cron: '0 3 * * *', back: 4 * HOUR - 1, runs: 1, events: [] },
  { name: 'is left out after it', cron: '0 3 * * *', back: 4 * HOUR, runs: 0, events: ['MissedSchedule'] },
  { name: 'runs once for many times', cron: '*/10 * * * *', back: 9 * HOUR + 1, runs: 1, events: ['MissedSchedule'] },
])('a missed schedule $name', ({ cron, back, runs, events }) => {
  const world = scheduled(cron);
  world.run(1, back, back);
  if (runs > 0) world.end(back + 1).run(back + 1, back + 2);
  expect([world.rollouts.length, world.events]).toEqual([runs, events]);
});

test('neither an edit nor a resume makes up for a time that has passed', () => {
  const world = scheduled('0 3 * * *');
  world.run(1);
  world.edit({ schedule: { cron: '0 2 * * *' } }).run(2 * HOUR + 60);
  world.edit({ suspend: true }).run(25 * HOUR, 26 * HOUR);
  expect(world.edit({ suspend: false }).run(26 * HOUR + 60).status.nextScheduleTime).toBe(timeAt(50 * HOUR));
  expect(world.rollouts).toEqual([]);
});

test('a window holds a change until it opens, and a run that is due then serves both', () => {
  const window = { cron: '0 3 * * *', durationSeconds: 2 * HOUR };
  const world = scheduled('0 3 * * *', { onConfigChange: {}, window });
  world.run(0);
  expect(world.put('ConfigMap web', { v: '2' }).run(10, 15).progress).toBe('WaitingForWindow');
  world.run(3 * HOUR, 3 * HOUR);
  expect(world.end(3 * HOUR + 9).run(3 * HOUR + 9).progress).toBe('Idle');
  expect(world.reasons).toEqual([`the schedule "0 3 * * *" was due at ${timeAt(3 * HOUR)}; ConfigMap web (v) changed`]);
  expect(world.put('ConfigMap web', { v: '3' }).run(5 * HOUR - 5, 5 * HOUR).progress).toBe('WaitingForWindow');
});

test.each([
  ['Ready', [...AUTOMATION_READY_REASONS, ...AUTOMATION_FAILURE_REASONS]],
  ['Progressing', AUTOMATION_PROGRESS_REASONS],
])('the manual lists exactly the reasons of %s', (heading, reasons) => {
  const section = readFileSync('docs/reference/automations.md', 'utf8').split(`### ${heading}\n`)[1].split('\n#')[0];
  expect([...section.matchAll(/^\| `(\w+)` \|/gm)].map(([, reason]) => reason).sort()).toEqual([...reasons].sort());
});
