import { describe, expect, test } from '@jest/globals';
import { ANNOTATION, RESIZE_CONDITION } from '../../../src/api/names.ts';
import { withDefaultSkip } from '../../../src/domain/back-off.ts';
import { MAX_STEP_MILLICORES, resizeFor, undoOf } from '../../../src/domain/resize.ts';
import { Course, exited, instance, podWith, waiting } from './builders.ts';

function sized(request, limit?, fields?) {
  const resources = { requests: { cpu: request }, limits: { cpu: limit } };
  return podWith(instance(3), { spec: { containers: [{ name: 'app', resources, ...fields }] } });
}
const reading = (resource) => ({ env: [{ name: 'CPU', valueFrom: { resourceFieldRef: { resource } } }] });

test.each([
  ['a request alone', sized('100m'), { requests: 103 }],
  ['a request below its limit', sized('1', '2'), { requests: 1003 }],
  ['a request that equals its limit', sized('500m', '500m'), { requests: 503, limits: 503 }],
  ['a request that would reach its limit', sized('497m', '500m'), { requests: 500, limits: 503 }],
  ['a variable that reads a limit that stays', sized('100m', '1', reading('limits.cpu')), { requests: 103 }],
  ['a variable that reads the request', sized('100m', '1', reading('requests.cpu')), /variable/],
  ['a variable that reads a limit that moves', sized('100m', '100m', reading('limits.cpu')), /variable/],
  ['whole cores', sized('2', '2'), /whole number/],
  ['a limit just below a whole core', sized('997m', '997m'), /whole number/],
  ['no request', sized(undefined), /no CPU request/],
  ['a request of nothing', sized('0'), /no CPU request/],
])('the resize for %s', (_, pod, expected) => {
  expect(resizeFor(pod, { name: 'app', restartCount: 3 })).toEqual(
    expected instanceof RegExp ? expect.stringMatching(expected) : expect.objectContaining({ to: expected }),
  );
});

test('fifty restarts in a row get fifty sizes, all within the step', () => {
  const steps = Array.from(
    { length: 50 },
    (_, index) => resizeFor(sized('100m'), { name: 'app', restartCount: 30 + index }).to.requests - 100,
  );
  expect([new Set(steps).size, Math.min(...steps), Math.max(...steps)]).toEqual([50, 1, MAX_STEP_MILLICORES]);
});

test.each([
  ['both are ours', sized('503m', '503m'), { requests: 500, limits: 500 }],
  ['it was never made', sized('500m', '500m'), undefined],
  ['another has changed both', sized('700m', '700m'), undefined],
  ['another has raised the limit', sized('503m', '1'), { requests: 500 }],
  ['another has lowered the request', sized('200m', '503m'), { limits: 500 }],
  ["another's request needs our limit", sized('502m', '503m'), undefined],
])('the undoing when %s', (_, pod, expected) => {
  const resize = { name: 'app', from: { requests: 500, limits: 500 }, to: { requests: 503, limits: 503 } };
  expect(undoOf(pod, resize)).toEqual(expected);
});

const SKIP = { strategy: { skipBackOff: true } };
const withCpu = (status, options?) => podWith({ ...status, allocatedResources: { cpu: '100m' } }, options);
const backingOff = (n) => waiting(n, 'CrashLoopBackOff', 'back-off 5m0s restarting failed container');

describe('after the stop of instance 3', () => {
  const refused = { resizeProblems: [{ name: 'app', restartCount: 3, message: 'exceeded quota' }] };
  const deferred = { conditions: [{ type: 'PodResizePending', status: 'True', reason: 'Deferred' }] };
  test.each([
    ['a resize is under way', 10.9, {}, {}, undefined],
    ['it is refused', 2, {}, refused, 'exceeded quota'],
    ['the node has no room for it', 2, deferred, {}, 'the kubelet reports a resize as Deferred'],
    ['it has no effect', 11, {}, {}, 'it had no effect within 10 s'],
  ])('records are removed only if the resize fails: %s', (_, seconds, options, facts, problem) => {
    const course = Course.stopped(3, SKIP);
    expect(course.plan(1, withCpu(exited(3, 0))).state.resize).toEqual({ restartCount: 3 });
    const { state, status } = course.plan(seconds, withCpu(exited(3, 0), options), facts);
    expect([state.resize.problem, status.stopOrders[0].removeRecords]).toEqual([problem, problem && true]);
  });

  test('an instance that ran ten minutes gets no resize', () => {
    const course = Course.stopped(3, SKIP, {}, { ranSeconds: 600 });
    expect(course.plan(1, withCpu(exited(3, 0))).state.resize).toBeUndefined();
  });

  test('a replacement that exits is released after 10 s, and its second exit is the verdict', () => {
    const course = Course.stopped(3, SKIP);
    const orders = [2, 11.9, 12].map((second) => course.plan(second, podWith(backingOff(4))).status.stopOrders[0]);
    expect(orders.map((order) => order.removeRecordsUpTo)).toEqual([undefined, undefined, 4]);
    expect(course.report('Stopped', 3, { recordsRemovedUpTo: 4 }).plan(13).nudge).toBe(true);
    expect(course.plan(15, podWith(backingOff(5))).reason).toBe('ReplacementFailed');
  });
});

describe('a container whose limit must rise', () => {
  const limited = (status, cpu, options?) =>
    podWith({ ...status, allocatedResources: { cpu }, resources: { limits: { cpu } } }, options);
  const running = instance(3, { state: { running: { startedAt: '9999-01-01T00:00:00Z' } } });
  const resize = {
    name: 'app',
    restartCount: 3,
    from: { requests: 100, limits: 100 },
    to: { requests: 103, limits: 103 },
  };
  const recorded = { conditions: [{ type: RESIZE_CONDITION, status: 'True', message: JSON.stringify([resize]) }] };

  test('is stopped only once the runtime has the new limit, and then gets its full time to start', () => {
    const course = new Course(limited(running, '100m'), SKIP);
    expect(course.plan(0)).toMatchObject({
      message: 'waiting for the resize of container app',
      state: { resize: { restartCount: 3 } },
    });
    expect(course.plan(1, limited(running, '100m', recorded)).status.stopOrders).toBeUndefined();
    expect(course.plan(2, limited(running, '103m', recorded)).status.stopOrders).toHaveLength(1);
    const { state } = course.report('Stopped', 3).plan(30, limited(exited(3, 0), '103m', recorded));
    expect(state.resize).toEqual({ restartCount: 3 });
  });

  test('is stopped all the same if the resize has no effect', () => {
    const course = new Course(limited(running, '100m'), SKIP);
    expect([0, 9, 10, 10].map((second) => course.plan(second).status.stopOrders?.length).at(-1)).toBe(1);
  });

  test('is not resized once it has exited', () => {
    const { state, status } = Course.stopped(3, SKIP).plan(1, limited(exited(3, 0), '100m'));
    expect([state.resize.problem, status.stopOrders[0].removeRecords]).toEqual([expect.stringMatching(/limit/), true]);
  });
});

test('a forced order has the records of a crash removed only if the resize fails', () => {
  const course = new Course(withCpu(backingOff(3)), { strategy: { skipBackOff: true, forceRecreate: true } });
  const crashAt = (seconds) => course.plan(seconds).status.stopOrders[0].crashedRestartCount;
  expect(crashAt(0)).toBeUndefined();
  course.report('Waiting');
  expect([crashAt(9), crashAt(10)]).toEqual([undefined, 3]);
});

describe('on a runtime that removes a log with its record', () => {
  const containerID = 'docker://app-3';
  test.each([
    [{}, true],
    [{ [ANNOTATION.defaultSkipBackOff]: 'true' }, undefined],
  ])('a request with the annotations %j removes records: %s', (annotations, isAsked) => {
    const course = Course.stopped(3, SKIP, {}, { containerID });
    course.request.metadata.annotations = annotations;
    expect(course.plan(1, podWith({ ...exited(3, 0), containerID })).status.stopOrders[0].removeRecords).toBe(isAsked);
  });

  test('the default is on only if the Pod may be resized', () => {
    const pods = [podWith, withCpu].map((build) => build(instance(3, { containerID })));
    expect(pods.map((pod) => withDefaultSkip({ containers: [{ name: 'app' }] }, pod).strategy.skipBackOff)).toEqual([
      false,
      true,
    ]);
  });
});
