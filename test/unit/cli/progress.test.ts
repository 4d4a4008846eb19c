import { describe, expect, test } from '@jest/globals';
import { REQUEST_FAILURE_REASONS, ROLLOUT_FAILURE_REASONS } from '../../../src/api/reasons.ts';
import { failureLines, nextStep, successLines } from '../../../src/cli/progress/closing.ts';
import { openDisplay } from '../../../src/cli/progress/display.ts';
import { frameOf } from '../../../src/cli/progress/frame.ts';
import { LiveRegion } from '../../../src/cli/terminal/live-region.ts';
import { Printer } from '../../../src/cli/terminal/printer.ts';
import { viewOf } from '../../../src/cli/view/view.ts';
import { ago, child, kubectl, NOW, request, rollout, sink, textOfLines, verdict } from '../../support/cli-fixtures.ts';
import { emulator } from '../../support/emulator.ts';

const SUCCESS = verdict('True', 'Recreated');

function active(state, report, status = verdict('Unknown', 'Stopping')) {
  return {
    ...status,
    containerRecreateStates: [{ name: 'app', phase: 'Pending', ...state }],
    stopOrders: report && [{ name: 'app' }],
    stopReports: report && [{ name: 'app', ...report }],
  };
}

const progressOf = (restart, requests) => viewOf(restart, requests).progress;
const picture = (progress, options) => textOfLines(frameOf(progress, { nowMs: NOW, ...options })).replace(/ +/g, ' ');

test.each([
  ['a request with no status', request(), 'running'],
  ['a request that succeeded', request(SUCCESS), 'succeeded'],
  ['a request that failed', request(verdict('False', 'PodGone')), 'failed'],
  ['a completed request with no verdict', request({ phase: 'Completed' }), 'failed'],
  ['a rollout that succeeded', rollout(SUCCESS), 'succeeded'],
  ['a rollout that was edited since', rollout(SUCCESS, { generation: 2 }), 'running'],
  ['a rollout whose trigger is unanswered', rollout(SUCCESS, { spec: { trigger: 'b' } }), 'running'],
])('the outcome of %s', (_, restart, outcome) => expect(viewOf(restart).outcome).toBe(outcome));

describe('a request', () => {
  test.each([
    ['unseen', undefined, 'pod/web-0 waiting for the controller'],
    ['queued', verdict('Unknown', 'Queued', 'behind request x'), 'pod/web-0 queued behind request x'],
    ['draining', verdict('Unknown', 'Draining', 'for 5 s'), 'pod/web-0 draining for 5 s'],
    ['in its hook', active({ activity: 'Stopping' }, { phase: 'RunningHook' }), 'app running preStop hook'],
    [
      'past a failed hook',
      active({ activity: 'RunningHook' }, { phase: 'Stopping', hook: { outcome: 'Failed', message: 'exit 7' } }),
      'app stopping its preStop hook failed: exit 7',
    ],
    ['stopped, ahead of the controller', active({ activity: 'Stopping' }, { phase: 'Stopped' }), 'app starting'],
    [
      'in back-off',
      active({ activity: 'BackOff', backOffUntil: ago(-80), previousContainerID: 'old' }, { phase: 'Stopped' }),
      'app in back-off 1m20s left',
    ],
    ['with an overdue back-off', active({ activity: 'BackOff', backOffUntil: ago(3) }), 'app in back-off\n'],
    [
      'replaced by another',
      active({ phase: 'Succeeded', completionTime: ago(55) }),
      'app ready 5s it had been replaced',
    ],
    ['ended early', active({}, undefined, verdict('False', 'DeadlineExceeded')), 'app not stopped'],
    [
      'waiting for a neighbour',
      verdict('Unknown', 'WaitingForNeighbours', 'db is not ready'),
      'pod/web-0 waiting for its other containers db is not ready',
    ],
  ])('%s', (_, status, text) => expect(picture(progressOf(request(status)))).toContain(text));

  test.each([
    [30, 1, 'app stopping SIGKILL in 29s'],
    [0, 1, 'app stopping SIGKILL in 1s'],
    [30, 31, 'app stopping\n'],
  ])('with a grace period of %i s, %i s after the order', (gracePeriodSeconds, elapsed, text) => {
    const stopOrders = [{ name: 'app', gracePeriodSeconds, orderTime: ago(elapsed) }];
    const [ordered, claimed] = [active({ activity: 'Stopping' }), active({}, { phase: 'Stopping' })];
    for (const status of [ordered, claimed]) {
      expect(picture(progressOf(request({ ...status, stopOrders })))).toContain(text);
    }
  });
});

describe('a rollout', () => {
  const running = verdict('Unknown', 'Progressing');

  test('shows a canary whose request has succeeded as being watched', () => {
    const status = { ...running, inHand: [{ pod: 'a', canarySeconds: 58 }] };
    expect(picture(progressOf(rollout(status), [child('a', SUCCESS)]))).toContain('a being watched 10s left');
  });

  test('sums up the warnings of its Pods in its closing line', () => {
    const warned = { ...SUCCESS, warnings: [{ reason: 'NeighbourRestarted', message: 'container db was restarted' }] };
    const requests = [child('a', warned), child('b', SUCCESS), child('c', warned)];
    expect(textOfLines(successLines(viewOf(rollout({ ...SUCCESS, succeeded: 3 }), requests)))).toBe(
      'Succeeded: 3 of 3 Pods restarted in 12s, but in 2 Pods container db was restarted.\n',
    );
  });

  test('shows the Pods of this run, and those that have no request', () => {
    const status = {
      ...running,
      succeeded: 1,
      failed: 1,
      total: 5,
      active: 2,
      inHand: [{ pod: 'b' }, { pod: 'c' }],
      failures: [{ pod: 'd', message: 'policy says no' }],
    };
    const requests = [
      child('b', active({}, { phase: 'Stopping' })),
      child('a', SUCCESS),
      child('earlier', SUCCESS, { creationTimestamp: ago(500) }),
    ];
    expect(picture(progressOf(rollout(status), requests))).toBe(
      [
        '› deploy/web restarting 1 of 5 Pods restarted, 1 failed, 1 to come',
        '✓ a restarted 12s',
        '› b stopping',
        '· c waiting for the controller',
        '✗ d failed policy says no\n',
      ].join('\n'),
    );
  });

  test('does not show the run before as the answer to a new trigger', () => {
    const progress = progressOf(rollout(SUCCESS, { generation: 2 }), [child('a', SUCCESS)]);
    expect(picture(progress)).toBe('· deploy/web waiting for the controller\n');
  });

  test('counts down to the next Pod of a run with an interval', () => {
    const paced = rollout({ ...running, lastPodDoneTime: ago(10) }, { spec: { intervalSeconds: 30 } });
    expect(picture(progressOf(paced, []))).toContain('next Pod in 20s');
  });

  test('on a short terminal keeps what is under way or failed', () => {
    const requests = [
      child('a', verdict('False', 'StopFailed')),
      child('b', active({}, { phase: 'Stopping' })),
      ...['c', 'd', 'e', 'f'].map((name) => child(name, SUCCESS)),
    ];
    const lines = picture(progressOf(rollout(running), requests), { maxHeight: 5 }).split('\n');
    expect(lines.slice(1)).toEqual(['✗ a failed 12s', '› b stopping', '✓ f restarted 12s', ' … and 3 more', '']);
  });
});

test('off a terminal, each change is one line', () => {
  const pipe = sink();
  const display = openDisplay(new Printer(pipe, {}), () => NOW);
  const stopping = active({}, { phase: 'Stopping' });
  const done = active({ phase: 'Succeeded', isKilled: true }, undefined, SUCCESS);
  for (const status of [active({}), stopping, stopping, done]) display.show(progressOf(request(status)));
  display.close();
  display.note('too late');
  expect(pipe.text.replace(/^ *\d+s +/gm, '').replace(/ +/g, ' ')).toBe(
    'pod/web-0 restarting\napp stopping\napp ready\npod/web-0 restarted\n',
  );
});

test('on a terminal, the last picture stays, and is not cut to the width', () => {
  const terminal = sink({ isTTY: true, columns: 20 });
  const display = openDisplay(new Printer(terminal, { NO_COLOR: '1' }), () => NOW);
  display.show(progressOf(request(verdict('Unknown', 'Queued', 'waiting behind request x'))));
  display.close();
  expect(terminal.text).toMatch(/pod\/web-0 +queued\n +waiting behind\n +request x\n/);
});

describe('a live frame', () => {
  const long = 'PodDisruptionBudget web allows no disruption now; '.repeat(5);
  const progress = {
    whole: { name: 'deploy/web', tone: 'busy', state: 'restarting', detail: '1 of 3 Pods restarted, 1 to come' },
    parts: [
      { name: 'web-55bd4db948-f98rs', tone: 'good', state: 'restarted', tookSeconds: 12 },
      { name: 'web-55bd4db948-lxpvs', tone: 'busy', state: 'running preStop hook', detail: long },
    ],
  };
  async function screenOf(columns, rows) {
    const terminal = emulator(columns, rows);
    const printer = new Printer(terminal, {});
    const options = { nowMs: NOW, spinner: '*', width: printer.width, maxHeight: printer.height };
    new LiveRegion(printer).draw(frameOf(progress, options));
    return terminal.screen();
  }

  test('in 40 columns keeps the ends of the names, the states and the details', async () => {
    expect(await screenOf(40, 24)).toEqual([
      '* deploy/web      restarting',
      '    1 of 3 Pods restarted, 1 to come',
      '✓   web-55…-f98rs restarted',
      '*   web-55…-lxpvs running preStop hook',
      '    PodDisruptionBudget web allows no',
      '    disruption now; PodDisruptionBudget',
      '    web allows no disruption now; PodD…',
    ]);
  });

  test('leaves out finished rows to make room for a folded one', async () => {
    const more = { ...progress.parts[0], name: 'other' };
    const options = { nowMs: NOW, spinner: '*', width: 39, maxHeight: 7 };
    const text = picture({ ...progress, parts: [more, ...progress.parts] }, options);
    expect(text).toMatch(/^(.*\n){2}.*running preStop hook\n(.*\n){3} … and 2 more\n$/);
  });
});

describe('a failure', () => {
  const failed = viewOf(request(verdict('False', 'ReplacementFailed', 'container app: it exited twice')));
  const state = { name: 'app', message: 'it exited twice', replacementExitCode: 7 };

  test('has its reason, exit code, log and next step', () => {
    expect(textOfLines(failureLines(failed, [{ pod: 'web-0', state, log: ['::error::no key'] }], kubectl))).toBe(
      [
        'Failed (ReplacementFailed): container app: it exited twice',
        'Last log lines of the replacement of app in web-0 (exit code 7):',
        '  | ::error::no key',
        'Next: fix what stops it from starting; the kubelet keeps trying. See kubectl logs web-0 -c app --previous -n shop\n',
      ].join('\n'),
    );
  });

  test('keeps the exit code when the log cannot be read', () => {
    const lines = failureLines(failed, [{ pod: 'web-0', state, logProblem: 'you may not read it' }], kubectl);
    expect(textOfLines(lines)).toContain('(exit code 7): you may not read it');
  });

  test('blames a forced restart only for a superseded request, since a change or a trigger also ends a run', () => {
    expect(nextStep('Superseded', { reference: 'crr/web', kubectl })).toContain('a forced restart took over');
    expect(nextStep('Superseded', { reference: 'crro/web', kubectl })).not.toContain('forced');
  });

  test('has a step of its own for each known reason', () => {
    const reasons = [...REQUEST_FAILURE_REASONS, ...ROLLOUT_FAILURE_REASONS, 'FromALaterVersion'];
    const steps = reasons.map((reason) => nextStep(reason, { reference: 'crro/web', kubectl }));
    expect(new Set(steps).size).toBe(reasons.length);
    expect(steps.join()).not.toContain('undefined');
  });
});
