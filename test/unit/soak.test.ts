// The soak passes when its checks find nothing, so each check must be able to find something.
import { describe, expect, test } from '@jest/globals';
import { CHECKS } from '../chaos/soak/checks.ts';
import { growthOf, levelOf } from '../chaos/soak/creep.ts';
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
    backAt: 17,
  },
  spared: { old: next, later: [], before: 'a', after: 'a' },
  request: { verdict: { reason: 'Recreated', message: 'restarted' }, due: ['Recreated'], faults: [] },
  pod: { before: 'a', after: 'a', gate: 'True', wasClosed: true, isRestarted: true, isBack: true },
  reload: { isAsked: true, reason: 'Reloaded', read: ['new'], wanted: 'new', faults: [] },
  check: { said: ['check new', 'reload new'], wanted: 'new' },
  quiet: { containers: [{ runs: 'new' }], wanted: 'new', current: 'True', faults: [] },
  change: { cause: 'replace', started: ['b'], stopped: ['a'], replicas: 1, words: [{ text: 'ready' }], faults: [] },
  stranger: { answer: 'crr_planned_restarts_total 3' },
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
  ['restart', { backAt: 15 }, 'the end of a hold'],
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
  ['pod', { gate: undefined, wasHeld: true, isBack: false }, 'came back after a success'],
  ['pod', { gate: undefined, wasHeld: true, isBack: false, isRestarted: false }, 'came back after a failure'],
  ['pod', { wasResized: true, sizes: ['10m', '11m'] }, 'its size back'],
  ['request', { verdict: { reason: 'ReloadFailed', message: 'the outcome is unknown' } }, 'ended in time'],
  ['request', { verdict: { reason: 'ReloadFailed', message: 'it exited' }, faults: [CRASH] }, 'ended in time'],
  ['reload', { isAsked: false }, 'not to be reloaded'],
  ['reload', { read: [] }, 'a reload came once'],
  ['reload', { read: ['new', 'new'] }, 'a reload came once'],
  ['reload', { read: ['new', 'new', 'new'], faults: [CRASH] }, 'a reload came once'],
  ['reload', { read: ['old'] }, 'a reload read the new file'],
  ['check', { said: ['check old', 'reload new'] }, 'had seen the new file'],
  ['check', { said: ['term', 'check new'] }, 'had seen the new file'],
  ['check', { isBad: true }, 'stopped and reloaded nothing'],
  ['quiet', { containers: [{ runs: 'old', reason: 'Pending' }] }, 'ran the current content'],
  ['quiet', { isBad: true, current: 'False', containers: [{ runs: 'old' }] }, 'named each container'],
  ['quiet', { faults: [CRASH], containers: [{ runs: 'old', reason: 'RunFailed' }] }, 'named each container'],
  ['change', { cause: 'reload' }, 'can reload'],
  ['change', { cause: 'rejected', stopped: [], read: ['bad'] }, 'reached none'],
  ['change', { cause: 'crash', stopped: ['a', 'b'], harmed: ['a', 'b'] }, 'cost one Pod'],
  ['change', { cause: 'revert', harmed: ['b'] }, 'a revert'],
  ['change', { started: ['b', 'c'] }, 'each Pod once'],
  ['change', { started: ['a'] }, 'none in place'],
  ['change', { words: [{ text: 'term' }, { text: 'ready' }] }, 'a new one was serving'],
  ['stranger', { answer: 'crr_planned_restarts_total{workload_namespace="soak-a"} 1' }, 'metrics'],
  ['stranger', { answer: '{"response": {"allowed": true}}' }, 'the webhook'],
  ['run', { cause: 'lateCrash', reason: 'ReplacementFailed', stopped: ['a', 'c'], last: 'c' }, 'late crash'],
  ['run', { cause: 'lateCrash', stopped: ['a'], last: 'c' }, 'late crash'],
  ['forgery', { what: 'annotation', isAccepted: true }, 'annotated'],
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

  test('can each fail, and cover the fifteen promises', () => {
    const checks = Object.values(CHECKS).flat();
    const failed = new Set(BROKEN.flatMap(([kind, change]) => violationsOf(kind, change)));
    expect(failed.size).toBe(checks.length);
    expect(new Set(checks.map(({ promise }) => promise))).toEqual(
      new Set(Array.from({ length: 15 }, (_, index) => index + 1)),
    );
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
    Array.from({ length }, (_, index) => ({ process, size: 1000 + index * 10, mib: mibAt(index * 10) }));

  test.each([
    ['a leak of 20 KiB for each restart', (restarts) => 70 + restarts / 50, true],
    ['a warm-up', (restarts) => 50 + Math.min(restarts, 200) / 10, false],
    ['a spike', (restarts) => (restarts === 900 ? 150 : 70), false],
  ])('%s', (_, mibAt, creeps) => {
    expect(growthOf(samplesOf('leader', mibAt))).toMatchObject([{ process: 'leader', creeps }]);
  });

  test('says where memory levels off, and that a leak does not', () => {
    const warmingUp = levelOf(samplesOf('standby', (done) => 50 + Math.min(done, 400) / 10));
    expect(warmingUp.level).toMatchObject({ size: 1400, mib: 90 });
    expect(levelOf(samplesOf('standby', (done) => 70 + done / 50)).level).toBeUndefined();
  });

  test('names a process that did not last', () => {
    const samples = [...samplesOf('short', () => 70, 60), ...samplesOf('long', () => 70)];
    expect(growthOf(samples)).toEqual([
      { process: 'short', mib: [], isMissed: true },
      { process: 'long', mib: [70, 70, 70, 70], creeps: false },
    ]);
  });
});
