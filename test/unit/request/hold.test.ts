import { describe, expect, test } from '@jest/globals';
import { HOLD_CONDITION } from '../../../src/api/names.ts';
import { unavailabilityOf } from '../../../src/controller/disruption/group.ts';
import { needsRelease, planHold, planRelease } from '../../../src/controller/pod/hold.ts';
import { Timers } from '../../../src/controller/timers.ts';
import { conditionOf } from '../../../src/domain/condition.ts';
import { isFitToServe } from '../../../src/domain/gate.ts';
import { isBroken } from '../../../src/domain/hold.ts';
import { isReady, podConditionOf } from '../../../src/domain/pod.ts';
import { timestamp } from '../../../src/kube/time.ts';
import { keepHold } from '../../../src/webhook/pod-hold.ts';
import { merged } from '../promises/api-server.ts';
import { at, Course, instance, podWith } from './builders.ts';

const FIRST = [{ userAgent: 'ContainerRecreateRequest', key: 'default/first' }];
const READY = ['Ready', 'ContainersReady'].map((type) => ({ type, status: 'True', lastTransitionTime: 'own' }));
const UNREADY = READY.map((condition) => ({ ...condition, status: 'False', reason: 'ContainersNotReady' }));
const SERVING = podWith(instance(0), { conditions: READY });

function patched(pod, { labels = {}, conditions }) {
  const byType = (all) => Object.fromEntries(all.map((one) => [one.type, one]));
  const status = { conditions: Object.values(merged(byType(pod.status.conditions), byType(conditions))) };
  return merged(pod, { metadata: { labels }, status });
}

const held = (pod, second = 0, holders = FIRST) => patched(pod, planHold(pod, holders, new Timers(at(second))));
const released = (pod, { requests = [], isNodeReady = true } = {}) =>
  patched(pod, planRelease(pod, requests, isNodeReady, new Timers(at(30))));

/** What is stored when the kubelet writes these conditions, and the webhook answers. */
function admitted(oldObject, conditions, second = 1) {
  const own = conditions.map((condition) => ({ reason: null, message: null, ...condition }));
  const object = patched(oldObject, { conditions: own });
  const context = { clock: { now: () => at(second) }, controllerUser: 'controller' };
  return keepHold({ object, oldObject, userInfo: { username: 'kubelet' } }, context).mutated ?? object;
}

describe('the webhook', () => {
  test("makes the kubelet's periodic write change nothing", () => {
    expect(admitted(held(SERVING), READY)).toEqual(held(SERVING));
  });

  test.each([
    [59, false],
    [60, true],
    [-60, true],
  ])('%i s after the last renewal, lets the Pod be ready: %s', (second, ready) => {
    expect(isReady(admitted(held(SERVING), READY, second))).toBe(ready);
  });

  test('leaves a Pod alone that has only the label', () => {
    const labelled = { ...SERVING, metadata: held(SERVING).metadata };
    expect(admitted(labelled, READY)).toEqual(labelled);
  });

  test('keeps the trace of a write that got past it', () => {
    expect(isBroken(admitted(admitted(held(SERVING), UNREADY), READY), false)).toBe(false);
    expect(isBroken(admitted(patched(held(SERVING), { conditions: UNREADY }), READY), false)).toBe(true);
  });
});

describe('the end of a hold', () => {
  const stop = { status: { stopReports: [{ name: 'app', phase: 'Stopped', containerID: 'containerd://app-0' }] } };
  const withGate = { ...SERVING, spec: { ...SERVING.spec, readinessGates: [{ conditionType: 'other' }] } };
  const markedByNodeController = patched(SERVING, { conditions: [{ type: 'Ready', status: 'False' }] });
  const deleted = merged(SERVING, { metadata: { deletionTimestamp: 'now' } });

  test('makes a fit Pod ready', () => {
    expect([isFitToServe(held(SERVING)), isReady(released(held(SERVING)))]).toEqual([true, true]);
  });

  test.each([
    ['the kubelet has called it unready', admitted(held(SERVING), UNREADY)],
    ['a container is unready', held(podWith(instance(0, { ready: false }), { conditions: READY }))],
    ['another gate is closed', held(withGate)],
    ['its node was lost before the hold', held(markedByNodeController)],
    ['its node was lost during the hold', held(SERVING), { isNodeReady: false }],
    ['it shows an instance that was stopped', held(SERVING), { requests: [stop] }],
    ['it is being deleted', held(deleted)],
  ])('leaves a Pod unready if %s', (_, pod, facts = {}) => {
    const after = released(pod, facts);
    expect([isReady(after), isFitToServe(after), needsRelease(after)]).toEqual([false, false, false]);
  });

  test("is corrected if it came between the kubelet's read and its patch", () => {
    const torn = patched(released(held(SERVING)), { conditions: [{ type: 'Ready', reason: 'ContainersNotReady' }] });
    expect([needsRelease(torn), isReady(released(torn))]).toEqual([true, false]);
  });

  test("starts minReadySeconds, although the kubelet sets Ready's time back", () => {
    const own = { type: 'Ready', lastTransitionTime: timestamp(at(0).wallMs) };
    const pod = patched(released(held(SERVING)), { conditions: [own] });
    const causeAt = (second) => unavailabilityOf(pod, { minReadySecondsOf: () => 10 }, false, at(second).wallMs);
    expect([causeAt(39), causeAt(42)]).toEqual(['WithinMinReadySeconds', undefined]);
  });
});

describe('a broken hold', () => {
  const broken = patched(held(SERVING), { conditions: READY });

  test('starts the drain again, but only once, and is owned up to', () => {
    const course = new Course(SERVING, { strategy: { unreadyGracePeriodSeconds: 15 } });
    const plan = (second, pod) => course.plan(second, pod, { canDrain: true }).reason;
    const reasons = [plan(0, SERVING), plan(0, held(SERVING)), plan(10, broken), plan(20, broken), plan(24, broken)];
    expect([new Set(reasons), plan(25, broken)]).toEqual([new Set(['Draining']), 'Stopping']);
    expect(conditionOf(course.request, 'PreRecreateGrace').reason).toBe('HoldBroken');
  });

  test('is put back and stays marked, but not for the next request', () => {
    expect([isReady(held(broken)), isBroken(held(broken), false)]).toEqual([false, true]);
    const next = held(held(broken), 5, [{ ...FIRST[0], key: 'default/next' }]);
    expect(podConditionOf(next, HOLD_CONDITION).reason).toBe('Draining');
  });
});
