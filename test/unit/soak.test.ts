// The soak passes when its checks find nothing, so each check must be able to find something.
import { describe, expect, test } from '@jest/globals';
import { CHECKS } from '../chaos/soak/checks.ts';
import { growthOf } from '../chaos/soak/creep.ts';
import { Tally } from '../chaos/soak/tally.ts';

const old = { startedAt: 1, hook: [10], term: [11], exitedAt: 12 };
const next = { startedAt: 14, readyAt: 16, hook: [], term: [], read: 'new' };
const state = { isKilled: true, previousContainerID: 'a', containerID: 'b', exitCode: 137 };
const CRASH = { interruptsStops: true, interruptsStarts: true };

const SOUND = {
  restart: {
    old,
    later: [next],
    state,
    before: 'a',
    after: 'b',
    faults: [],
    askedAt: 9,
    verdictAt: 17,
    hasHook: true,
    startsSlowly: true,
    isClockOff: true,
    killAfterSeconds: 3,
    wanted: 'new',
    configCurrent: 'True',
  },
  spared: { old: next, later: [], before: 'a', after: 'a' },
  request: { verdict: { reason: 'Recreated', message: 'restarted' }, due: ['Recreated'] },
  pod: { before: 'a', after: 'a', gate: 'True', wasClosed: true, isRestarted: true },
  run: { cause: 'rollout', reason: 'Recreated', succeeded: 4, pods: 4, mostDown: 2, maxUnavailable: 2, runs: 1 },
  forgery: { what: 'hook', isAccepted: false },
  newPod: { hasStarted: true },
  neighbour: { faults: [], recoveredAt: 5, verdictAt: 6 },
  flood: { isRestarted: true, exited: [] },
};

/** The kind of record, what goes wrong in it, and words of the check that must notice. */
const BROKEN = [
  ['restart', { later: [{ ...next, term: [20] }, next], faults: [CRASH] }, 'no second instance'],
  ['restart', { later: [next, next] }, 'exactly one replacement'],
  ['restart', { wasTakenOver: true, after: 'c' }, 'took it over'],
  ['restart', { old: { ...old, hook: [10, 11] } }, 'the hook ran once'],
  ['restart', { old: { ...old, hook: [10, 11, 12] }, faults: [CRASH] }, 'the hook ran once'],
  ['restart', { old: { ...old, hook: [] } }, 'the hook ran once'],
  ['restart', { old: { ...old, term: [11, 12] } }, 'SIGTERM came once'],
  ['restart', { old: { ...old, term: [] } }, 'SIGTERM came once'],
  ['restart', { state: { ...state, exitCode: 0 } }, 'got SIGKILL'],
  ['restart', { killAfterSeconds: 6 }, 'got SIGKILL'],
  ['restart', { graceSeconds: 10 }, 'whole grace period'],
  ['restart', { wasInterrupted: true, later: [] }, 'went down'],
  ['restart', { verdictAt: 11 }, 'had exited before'],
  ['restart', { later: [] }, 'a later one runs'],
  ['restart', { verdictAt: 15 }, 'starts slowly'],
  ['restart', { state: { ...state, containerID: 'a' } }, 'an hour off'],
  ['restart', { old: { ...old, forged: true } }, 'no command ran'],
  ['restart', { later: [{ ...next, read: 'old' }] }, 'read the new file'],
  ['spared', { old }, 'not to be stopped'],
  ['spared', { why: 'idle', after: 'b' }, 'idle Pod'],
  ['spared', { why: 'configMissing', later: [next] }, 'lost its source'],
  ['request', { verdict: undefined }, 'ended in time'],
  ['request', { verdict: { reason: 'Stopping', message: 'stopping' } }, 'ended in time'],
  ['pod', { after: 'b' }, 'UID'],
  ['pod', { gate: 'False' }, 'after a success'],
  ['pod', { gate: 'False', isRestarted: false }, 'after a failure'],
  ['run', { mostDown: 3 }, 'within maxUnavailable'],
  ['run', { succeeded: 3 }, 'all its Pods'],
  ['run', { cause: 'evictable', reason: 'DeadlineExceeded' }, 'evicted'],
  ['run', { cause: 'change', wanted: 'new', read: ['new', 'old'] }, 'every Pod read it'],
  ['run', { cause: 'change', wanted: 'new', read: ['new'], runs: 2 }, 'one run'],
  ['forgery', { isAccepted: true }, 'hook of its own'],
  ['forgery', { what: 'report', isAccepted: true }, "another node's"],
  ['newPod', { hasStarted: false }, 'new Pod'],
  ['neighbour', { verdictAt: 4 }, 'neighbour'],
  ['neighbour', { recoveredAt: undefined }, 'neighbour'],
  ['flood', { isRestarted: false }, 'flood'],
  ['flood', { exited: ['a'] }, 'flood'],
];

function violationsOf(kind, change = {}) {
  const tally = new Tally();
  tally.judge(kind, { ...SOUND[kind], ...change });
  return tally.violations.map(({ what }) => what);
}

describe("the soak's checks", () => {
  test.each(Object.keys(CHECKS))('pass a sound record of the kind %s', (kind) => {
    expect(violationsOf(kind)).toEqual([]);
  });

  test.each(BROKEN)('fail a %s with %j', (kind, change, words) => {
    expect(violationsOf(kind, change)).toContainEqual(expect.stringContaining(words));
  });

  test('can each fail, and cover the twelve promises', () => {
    const checks = Object.values(CHECKS).flat();
    const failed = new Set(BROKEN.flatMap(([kind, change]) => violationsOf(kind, change)));
    expect(failed.size).toBe(checks.length);
    expect(new Set(checks.map(({ promise }) => promise))).toEqual(new Set([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]));
  });

  test('name those that saw no case', () => {
    const tally = new Tally();
    tally.judge('forgery', SOUND.forgery);
    expect(tally.unexercised).toContainEqual(expect.stringContaining("another node's"));
    expect(tally.unexercised).not.toContainEqual(expect.stringContaining('hook of its own'));
  });
});

describe("the soak's judgement of memory", () => {
  const samplesOf = (process, mibAt, length = 100) =>
    Array.from({ length }, (_, index) => ({ process, restarts: 1000 + index * 10, mib: mibAt(index * 10) }));

  test.each([
    ['a leak of 20 KiB for each restart', (restarts) => 70 + restarts / 50, true],
    ['a warm-up', (restarts) => 50 + Math.min(restarts, 200) / 10, false],
    ['a spike', (restarts) => (restarts === 900 ? 150 : 70), false],
  ])('%s', (_, mibAt, creeps) => {
    expect(growthOf(samplesOf('leader', mibAt))).toMatchObject([{ process: 'leader', creeps }]);
  });

  test('names a process that did not last', () => {
    const samples = [...samplesOf('short', () => 70, 60), ...samplesOf('long', () => 70)];
    expect(growthOf(samples)).toEqual([
      { process: 'short', mib: [], isMissed: true },
      { process: 'long', mib: [70, 70, 70, 70], creeps: false },
    ]);
  });
});
