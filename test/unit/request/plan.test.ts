import { describe, expect, test } from '@jest/globals';
import { DRAIN_FINALIZER } from '../../../src/api/names.ts';
import { trimRequest } from '../../../src/controller/cache/trim-request.ts';
import { drainersOf } from '../../../src/controller/pod/drainers.ts';
import { planGate } from '../../../src/controller/pod/gate.ts';
import { queuedBehind } from '../../../src/controller/request/status.ts';
import { needsLivePod } from '../../../src/controller/request/sync.ts';
import { Timers } from '../../../src/controller/timers.ts';
import { requestStageOf } from '../../../src/domain/stage.ts';
import { admitted, at, Course, exited, instance, podWith, waiting } from './builders.ts';

describe('judging a replacement of instance 3', () => {
  const unknown = instance(4, {
    containerID: undefined,
    ready: false,
    state: { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } },
  });
  test.each([
    ['the stopped instance, still shown ready', instance(3), 'WaitingForReplacement'],
    ['an earlier instance from a lagging status', instance(2), 'WaitingForReplacement'],
    ['a passing ContainerStatusUnknown', unknown, 'WaitingForReplacement'],
    [
      'back-off after our own stop',
      waiting(3, 'CrashLoopBackOff', 'back-off 1m20s restarting failed container'),
      'BackOff',
    ],
    ['a replacement that is not ready', instance(4, { ready: false }), 'WaitingForReplacement'],
    ['one exit', exited(4, 7), 'WaitingForReplacement'],
    ['a ready replacement', instance(4), 'Recreated'],
    ['a ready replacement after one exit', instance(5), 'Recreated'],
    ['two exits', exited(5, 7), 'ReplacementFailed'],
    ['two exits, seen during back-off', waiting(5, 'CrashLoopBackOff'), 'ReplacementFailed'],
    ['two exits that no snapshot showed', instance(6), 'ReplacementFailed'],
  ])('%s', (_, status, reason) => {
    expect(Course.stopped(3).plan(5, podWith(status)).reason).toBe(reason);
  });

  test('a node that lost its restart count needs a live read, and then succeeds', () => {
    const course = Course.stopped(3);
    const pod = podWith(instance(0, { containerID: 'containerd://after-reboot' }));
    expect(needsLivePod({ request: course.request, pod })).toBe(true);
    expect(course.plan(5, pod).reason).toBe('WaitingForReplacement');
    expect(course.plan(5, pod, { isPodLive: true }).reason).toBe('Recreated');
  });

  test('a forced stop of an instance that the status does not show yet is not satisfied by the one before it', () => {
    const course = new Course(podWith(instance(3)), { strategy: { forceRecreate: true } });
    course.plan(0);
    expect(course.report('Stopped', 5).plan(1, podWith(instance(4)), { isPodLive: true }).reason).toBe(
      'WaitingForReplacement',
    );
  });

  test('on a node that lost its restart counts, the admitted instance is no replacement of a forced stop', () => {
    const course = new Course(podWith(instance(3)), { strategy: { forceRecreate: true } });
    course.plan(0);
    expect(course.report('Stopped', 0).plan(1).reason).toBe('WaitingForReplacement');
  });

  test('the end of minStartedSeconds is not judged from the cache', () => {
    const course = Course.stopped(3, { strategy: { minStartedSeconds: 10 } });
    expect(needsLivePod(course)).toBe(false);
    course.plan(1, podWith(instance(4)));
    expect(needsLivePod(course)).toBe(true);
  });

  test('minStartedSeconds starts afresh when readiness drops', () => {
    const course = Course.stopped(3, { strategy: { minStartedSeconds: 10 } });
    course.plan(1, podWith(instance(4)));
    course.plan(8, podWith(instance(4, { ready: false })));
    expect(course.plan(9, podWith(instance(4))).recheckInMs).toBe(10_000);
    expect([course.plan(18.999).reason, course.plan(19).reason]).toEqual(['WaitingForReplacement', 'Recreated']);
  });

  test('a pull that fails for a minute ends it, although the kubelet alternates its reason', () => {
    const course = Course.stopped(3);
    course.plan(1, podWith(waiting(3, 'ErrImagePull', 'not found')));
    expect(course.plan(60, podWith(waiting(3, 'CrashLoopBackOff'))).reason).toBe('WaitingForReplacement');
    expect(course.plan(61)).toMatchObject({
      reason: 'ReplacementFailed',
      message: expect.stringContaining('ErrImagePull: not found'),
    });
  });

  test('restarts by the requests ahead do not count as exits', () => {
    const course = new Course(podWith(instance(0)));
    expect(course.plan(0, podWith(instance(5))).state).toMatchObject({ phase: 'Succeeded', isKilled: false });
  });
});

describe('a new leader', () => {
  test.each([
    ['minStartedSeconds', { minStartedSeconds: 60 }, instance(4), 'Recreated'],
    ['the minute in which a replacement must start', {}, waiting(3, 'ErrImagePull'), 'ReplacementFailed'],
  ])('carries on with %s', (_, strategy, status, reason) => {
    const course = Course.stopped(3, { strategy });
    course.plan(1, podWith(status));
    course.stopwatches = {};
    expect([course.plan(60.999).reason, course.plan(61).reason]).toEqual(['WaitingForReplacement', reason]);
  });

  test('takes a request of release 0.1.0 as drained if it has ordered a stop', () => {
    const course = new Course(podWith(instance(0)), { strategy: { unreadyGracePeriodSeconds: 5 } });
    course.plan(0);
    const { drainStartTime: _start, drainEndTime: _end, ...status } = course.plan(5).status;
    expect(requestStageOf({ ...course.request, status }).name).toBe('Restarting');
  });
});

describe('a forced request for app, behind one for app and b', () => {
  const forcedBehind = [{ metadata: { name: 'urgent' }, spec: { containers: [{ name: 'app' }] } }];
  function withAppStopped(strategy) {
    const course = new Course(podWith([instance(0), instance(0, {}, 'b')]), {
      containers: [{ name: 'app' }, { name: 'b' }],
      strategy,
    });
    course.plan(0);
    return course.report('Stopped');
  }

  test('waits until b is stopped, and has had 10 s to come back', () => {
    const course = withAppStopped({});
    const reasonAt = (second) => course.plan(second, course.pod, { forcedBehind }).reason;
    expect(reasonAt(1)).toBe('Stopping');
    course.request.status.stopReports.push({
      name: 'b',
      phase: 'Stopped',
      containerID: 'containerd://b-0',
      restartCount: 0,
    });
    expect([2, 11.999, 12].map(reasonAt)).toEqual(['WaitingForReplacement', 'WaitingForReplacement', 'Superseded']);
  });

  test('takes over at once if b has to wait for app', () => {
    const course = withAppStopped({ orderedRecreate: true });
    expect(course.plan(1, course.pod, { forcedBehind }).reason).toBe('Superseded');
  });
});

describe('neighbours', () => {
  const podOf = (app, proxy = {}) => podWith([app, instance(0, proxy, 'proxy')]);
  function stopped(proxy) {
    const course = new Course(podOf(instance(0), proxy));
    course.plan(0);
    course.report('Stopped').plan(0);
    return course;
  }

  test('get 60 s to be ready again', () => {
    const course = stopped();
    expect([2, 61.999].map((second) => course.plan(second, podOf(instance(1), { ready: false })).reason)).toEqual([
      'WaitingForNeighbours',
      'WaitingForNeighbours',
    ]);
    expect(course.plan(62)).toMatchObject({
      reason: 'PodNotRecovered',
      message: expect.stringContaining('container proxy'),
      state: { phase: 'Succeeded' },
    });
  });

  test('do not count once they have finished their work', () => {
    const done = podOf(instance(1), { ready: false, state: { terminated: { exitCode: 0 } } });
    expect(stopped().plan(2, { ...done, spec: { ...done.spec, restartPolicy: 'OnFailure' } }).reason).toBe('Recreated');
  });

  test('are not waited for if a forced request wants to restart them', () => {
    const forcedBehind = [{ metadata: { name: 'urgent' }, spec: { containers: [{ name: 'proxy' }] } }];
    expect(stopped().plan(2, podOf(instance(1), { ready: false }), { forcedBehind }).reason).toBe('Superseded');
  });

  test("include a container of the request that a later one's hook has harmed", () => {
    const course = new Course(podOf(instance(0)), {
      containers: [{ name: 'app' }, { name: 'proxy' }],
      strategy: { orderedRecreate: true },
    });
    course.plan(0);
    course.report('Stopped').plan(1, podOf(instance(1)));
    course.request.status.stopReports.push({
      name: 'proxy',
      phase: 'Stopped',
      containerID: 'containerd://proxy-0',
      restartCount: 0,
    });
    const harmed = podWith([instance(1, { ready: false }), instance(1, {}, 'proxy')]);
    expect([course.plan(2, harmed).reason, course.plan(62).reason]).toEqual([
      'WaitingForNeighbours',
      'PodNotRecovered',
    ]);
  });

  test('do not count if they were unready before', () => {
    expect(stopped({ ready: false }).plan(2, podOf(instance(1), { ready: false })).reason).toBe('Recreated');
  });
});

describe('a forced request with a grace period of 5 s, behind a stop under way', () => {
  const stopOf = (n, gracePeriodSeconds, creationTimestamp = '2029-01-01T00:00:00Z') => ({
    blocker: { reason: 'Queued', message: 'waiting' },
    runningAhead: [
      {
        metadata: { name: 'ahead', creationTimestamp },
        spec: { containers: [{ name: 'app' }] },
        status: {
          stopOrders: [{ name: 'app', gracePeriodSeconds }],
          stopReports: [{ name: 'app', phase: 'Stopping', containerID: `containerd://app-${n}`, restartCount: n }],
        },
      },
    ],
  });
  const urgent = (strategy?) =>
    new Course(podWith(instance(3)), {
      strategy: { forceRecreate: true, terminationGracePeriodSeconds: 5, ...strategy },
    });

  test.each([
    ['takes over a longer one', stopOf(3, 60), {}, 'Stopping'],
    ['needs no drain for that', stopOf(3, 60), { unreadyGracePeriodSeconds: 30 }, 'Stopping'],
    ['waits for one that is no longer', stopOf(3, 5), {}, 'Queued'],
    ['waits if admission has seen its replacement', stopOf(2, 60), {}, 'Queued'],
    ['waits for a later request that has overtaken it', stopOf(3, 60, '2031-01-01T00:00:00Z'), {}, 'Queued'],
    ['waits if it is not forced after all', stopOf(3, 60), { forceRecreate: false }, 'Queued'],
  ])('%s', (_, facts, strategy, reason) => {
    const course = urgent(strategy);
    expect(course.plan(0, course.pod, facts).reason).toBe(reason);
  });

  test.each([
    ['waits for its turn if another of its containers needs the check', [{ name: 'app' }, { name: 'b' }], 'Queued'],
    ['takes over if that spares no container the check', [{ name: 'app' }], 'Stopping'],
  ])('with requireCurrentConfig, %s', (_, containers, reason) => {
    const spec = { containers: ['app', 'b'].map((name) => ({ name, envFrom: [{ secretRef: { name: 's' } }] })) };
    const course = new Course(podWith([instance(3), instance(0, {}, 'b')], { spec }), {
      containers,
      strategy: { forceRecreate: true, terminationGracePeriodSeconds: 5, requireCurrentConfig: true },
    });
    expect(course.plan(0, course.pod, stopOf(3, 60)).reason).toBe(reason);
  });

  test('makes its other stops once the request ahead has made its own, without waiting for its verdict', () => {
    const course = new Course(podWith([instance(3), instance(0, {}, 'b')]), {
      containers: [{ name: 'app' }, { name: 'b' }],
      strategy: { forceRecreate: true, terminationGracePeriodSeconds: 5 },
    });
    const facts = stopOf(3, 60);
    const ordered = (second) => course.plan(second, course.pod, facts).status.stopOrders.map(({ name }) => name);
    ordered(0);
    course.report('Stopped', 3);
    expect(ordered(1)).toEqual(['app']);
    facts.runningAhead[0].status.stopReports[0].phase = 'Stopped';
    expect(ordered(2)).toEqual(['app', 'b']);
  });

  test('beside an old daemon, is served by the replacement of the instance that was being stopped', () => {
    const course = urgent();
    course.plan(0, course.pod, stopOf(4, 60));
    expect(course.report('NotRunning').plan(60, podWith(instance(4))).reason).toBe('WaitingForReplacement');
    expect(course.plan(61, podWith(instance(5))).reason).toBe('Recreated');
  });
});

describe('bounds', () => {
  test('a stop is given up at once when its Pod is gone', () => {
    const course = new Course(podWith(instance(0)));
    course.plan(0);
    expect(course.report('Stopping').plan(1, course.pod, { pod: undefined })).toMatchObject({
      reason: 'PodGone',
      status: { stopOrders: [{ abandoned: true }] },
    });
  });

  test('a stop that ends after the verdict leaves its container Failed', () => {
    const course = new Course(podWith(instance(0)), { activeDeadlineSeconds: 5 });
    course.plan(0);
    course.report('Stopping').plan(5);
    expect(course.report('Stopped').plan(9).state).toMatchObject({
      phase: 'Failed',
      reason: 'DeadlineExceeded',
      isKilled: true,
    });
  });

  test('an unclaimed order is withdrawn after 60 s', () => {
    const course = new Course(podWith(instance(0)));
    course.plan(0);
    expect(course.plan(59.999).status.stopOrders).toHaveLength(1);
    expect(course.plan(60)).toMatchObject({ reason: 'DaemonUnavailable', status: { stopOrders: undefined } });
  });

  test('after an outage, a new leader lets the daemon reconnect before it gives an order up', () => {
    const course = new Course(podWith(instance(0)));
    course.plan(0);
    course.stopwatches = {};
    expect([300, 314, 315].map((second) => course.plan(second).reason)).toEqual([
      'Stopping',
      'Stopping',
      'DaemonUnavailable',
    ]);
  });

  test('a claim is given up 60 s past its grace period, and a late report is still recorded', () => {
    const course = new Course(podWith(instance(0)));
    course.plan(0);
    course.report('Stopping', 0, { deadline: '1999-01-01T00:00:00Z' }).plan(1);
    expect(course.plan(90).reason).toBe('Stopping');
    expect(course.plan(91)).toMatchObject({
      reason: 'DaemonUnavailable',
      status: { stopOrders: [{ abandoned: true }] },
    });
    expect(course.report('Stopped').plan(500)).toMatchObject({
      reason: 'DaemonUnavailable',
      state: { phase: 'Failed', isKilled: true },
    });
  });

  test("the runtime's refusal is StopFailed", () => {
    const course = new Course(podWith(instance(0)));
    course.plan(0);
    expect(course.report('Failed', 0, { message: 'no' }).plan(1)).toMatchObject({
      reason: 'StopFailed',
      message: 'container app: no',
    });
  });

  test('without a deadline, a stall ends it on top of the grace period and minStartedSeconds', () => {
    const course = Course.stopped(0, { strategy: { minStartedSeconds: 20 } });
    expect(course.plan(649, podWith(instance(1, { ready: false }))).reason).toBe('WaitingForReplacement');
    expect(course.plan(650)).toMatchObject({ reason: 'DeadlineExceeded', state: { phase: 'Failed' } });
  });

  test('time in the queue is no stall, but counts towards the deadline', () => {
    const queued = (spec) => {
      const course = new Course(podWith(instance(0)), spec);
      const facts = { blocker: queuedBehind({ metadata: { name: 'ahead' } }) };
      course.plan(0, course.pod, facts);
      return course.plan(3000, course.pod, facts).reason;
    };
    expect([queued({}), queued({ activeDeadlineSeconds: 3000 })]).toEqual(['Queued', 'DeadlineExceeded']);
  });

  test('a request first seen past its deadline orders no stop', () => {
    const { reason, status } = new Course(podWith(instance(0)), { activeDeadlineSeconds: 5 }).plan(6);
    expect([reason, status.stopOrders]).toEqual(['DeadlineExceeded', []]);
  });

  test('a request that did not pass admission orders no stop', () => {
    const course = new Course(podWith(instance(0)));
    course.request.spec.containers[0].preStop = { exec: { command: ['id'] } };
    expect(course.plan(0)).toMatchObject({ reason: 'StopFailed', status: { stopOrders: undefined } });
  });
});

describe('a forced order that waits for an instance', () => {
  function waitingCourse(pod) {
    const course = new Course(pod, { strategy: { forceRecreate: true } });
    course.plan(0);
    return course.report('Waiting');
  }

  test('is withdrawn when its daemon has been gone for 60 s', () => {
    const course = waitingCourse(podWith(exited(0, 1)));
    expect(course.plan(10).recheckInMs).toBe(5000);
    const without = (second) => course.plan(second, course.pod, { hasDaemon: false });
    expect([course.plan(100).reason, without(101).reason, without(160).reason]).toEqual([
      'Stopping',
      'WaitingForDaemon',
      'WaitingForDaemon',
    ]);
    expect(without(161)).toMatchObject({ reason: 'DaemonUnavailable', status: { stopOrders: undefined } });
  });

  test.each([
    ['PodInitializing', ['app', 'mesh']],
    ['CrashLoopBackOff', ['app']],
  ])('lets a sidecar go ahead only in a Pod that is initialising: %s', (reason, ordered) => {
    const notStarted = instance(0, { ready: false, state: { waiting: { reason: 'PodInitializing' } } }, 'other');
    const spec = { initContainers: [{ name: 'mesh', restartPolicy: 'Always' }] };
    const containers = ['app', 'other', 'mesh'].map((name) => ({ name }));
    const course = new Course(podWith([waiting(0, reason), notStarted], { spec }), {
      containers,
      strategy: { forceRecreate: true },
    });
    course.plan(0);
    const { stopOrders } = course.report('Waiting').plan(1).status;
    expect(stopOrders.map(({ name }) => name)).toEqual(ordered);
  });

  test('is withdrawn if no instance will start', () => {
    const course = waitingCourse(podWith(exited(0, 0), { spec: { restartPolicy: 'OnFailure' } }));
    expect(course.plan(3)).toMatchObject({ reason: 'NotRestarted', status: { stopOrders: undefined } });
  });

  test("shows the kubelet's back-off, and nudges when that is over", () => {
    const course = waitingCourse(podWith(waiting(3, 'CrashLoopBackOff', 'back-off 40s restarting failed container')));
    expect(course.plan(3)).toMatchObject({
      reason: 'BackOff',
      nudge: false,
      status: { stopOrders: [{ name: 'app' }] },
    });
    expect(course.plan(43).nudge).toBe(true);
  });
});

describe('the drain', () => {
  const spec = { readinessGates: [{ conditionType: 'KruisePodReady' }] };
  const held = {
    type: 'KruisePodReady',
    status: 'False',
    message: '[{"userAgent":"ContainerRecreateRequest","key":"default/first"}]',
  };
  const gated = (ready, ...more) =>
    podWith(instance(0), { spec, conditions: [{ type: 'Ready', status: ready }, ...more] });
  function gateAt(second, pod, { request }) {
    const timers = new Timers(at(second));
    return planGate(pod, drainersOf(pod, [request], timers), timers)?.status;
  }
  const draining = () => new Course(gated('True'), { strategy: { unreadyGracePeriodSeconds: 4 } });

  test('counts, to the millisecond, from when our hold and Ready: False are seen together', () => {
    const course = draining();
    course.plan(0, gated('False'));
    course.plan(5, gated('True', held));
    expect(course.plan(7, gated('False', held)).recheckInMs).toBe(4000);
    expect([course.plan(10.999).reason, course.plan(11).reason]).toEqual(['Draining', 'Stopping']);
  });

  test.each([
    ['still shows the stopped instance', instance(0), 9, undefined],
    ['still shows it after 10 s', instance(0), 10, 'True'],
    ['shows its exit', exited(0, 0), 1, 'True'],
  ])('of a request that ended during its stop, when the Pod %s', (_, status, second, gate) => {
    const course = new Course(gated('False', held), { strategy: { unreadyGracePeriodSeconds: 0 } });
    course.plan(0);
    Object.assign(course.request.metadata, { finalizers: [DRAIN_FINALIZER], deletionTimestamp: 'now' });
    course.report('Stopped').plan(0);
    const pod = podWith(status, { spec, conditions: [held] });
    expect(gateAt(second, pod, course)).toBe(gate);
  });

  test.each([
    ['still shows the stopped instance', instance(3), undefined],
    ['lags, and shows the exit of an earlier one', exited(2, 0), undefined],
    ['shows its exit', exited(3, 0), 'True'],
    ['shows a replacement that is not ready', instance(4, { ready: false }), 'True'],
  ])('with serveWhileSettling, when the Pod %s', (_, status, gate) => {
    const showing = (shown) => podWith(shown, { spec, conditions: [held] });
    const strategy = { unreadyGracePeriodSeconds: 0, serveWhileSettling: true };
    const course = new Course(podWith(instance(3), { spec, conditions: gated('False', held).status.conditions }), {
      strategy,
    });
    course.plan(0);
    course.request.metadata.finalizers = [DRAIN_FINALIZER];
    course.report('Stopped', 3);
    expect(gateAt(1, showing(status), course)).toBe(gate);
  });

  test('goes on after 15 s, and says so, if a blocked kubelet leaves a Pod ready behind its closed gate', () => {
    const course = draining();
    course.plan(0, gated('True', held));
    expect(course.plan(14.9).status.drainStartTime).toBeUndefined();
    expect(course.plan(15).status.conditions).toContainEqual(expect.objectContaining({ reason: 'StillReady' }));
    expect(course.plan(19).reason).toBe('Stopping');
  });

  test('does not begin on a node without a daemon', () => {
    const course = draining();
    expect(course.plan(0, course.pod, { hasDaemon: false })).toMatchObject({
      reason: 'WaitingForDaemon',
      status: { phase: 'Pending' },
    });
    expect(course.plan(60, course.pod, { hasDaemon: false }).reason).toBe('DaemonUnavailable');
  });
});

describe('back-off', () => {
  test('the nudge comes when the announced wait is over, counted from the stop', () => {
    const course = Course.stopped(3);
    course.plan(3, podWith(waiting(3, 'CrashLoopBackOff', 'back-off 40s restarting failed container')));
    expect([10, 39.999, 40, 40.5, 41, 61].map((second) => course.plan(second).nudge)).toEqual([
      false,
      false,
      true,
      false,
      true,
      false,
    ]);
  });

  test.each([
    [0, false],
    [1, true],
  ])('with no wait announced, a slow replacement of instance %i is nudged: %s', (n, nudge) => {
    expect(Course.stopped(n).plan(10, podWith(exited(n, 0))).nudge).toBe(nudge);
  });

  test('with no wait announced, no nudge comes before the longest wait that the restart count allows', () => {
    const course = Course.stopped(2);
    expect([10, 19.999, 20].map((second) => course.plan(second, podWith(exited(2, 0))).nudge)).toEqual([
      false,
      false,
      true,
    ]);
  });

  const skip = { strategy: { skipBackOff: true } };
  test.each([
    ['a restart that ran briefly', 3, {}, 599, exited(3, 0), true],
    ['an exit that the Pod does not show yet', 3, {}, 5, instance(3), undefined],
    ['a first instance', 0, {}, 5, exited(0, 0), undefined],
    ['an instance that ran ten minutes', 3, {}, 600, exited(3, 0), undefined],
    ['restartPolicy OnFailure', 3, { restartPolicy: 'OnFailure' }, 5, exited(3, 1), undefined],
    ['a replacement that has crashed', 3, {}, 5, exited(4, 1), undefined],
  ])('removal of records for %s', (_, n, spec, ranSeconds, status, isAsked) => {
    const course = Course.stopped(n, skip, {}, { ranSeconds });
    expect(course.plan(1, podWith(status, { spec })).status.stopOrders[0].removeRecords).toBe(isAsked);
  });

  test('nudges every second once the records are gone, through a passing Pending', () => {
    const course = Course.stopped(3, skip);
    expect(course.plan(1, podWith(exited(3, 0))).nudge).toBe(false);
    course.report('Stopped', 3, { recordsRemoved: true });
    const pending = podWith(instance(4, { containerID: undefined, ready: false, state: { waiting: {} } }), {
      phase: 'Pending',
    });
    expect([1.1, 1.6, 2.1].map((second) => course.plan(second, pending).nudge)).toEqual([true, false, true]);
    expect(course.plan(3, podWith(instance(4))).reason).toBe('Recreated');
  });
});

test.each([
  ['is missing', undefined, true],
  ['is behind admission', podWith(instance(2)), true],
  ['shows the admitted instance', podWith(instance(3)), false],
  ['is ahead', podWith(instance(4)), false],
])('a cached Pod that %s', (_, pod, isNeeded) => {
  expect(needsLivePod({ request: admitted(podWith(instance(3))), pod })).toBe(isNeeded);
});

test('a quick restart takes three status writes, even with a readiness probe', () => {
  const course = new Course(podWith(instance(0)));
  const steps = [
    () => course.plan(0),
    () => course.report('Stopping').plan(0.01),
    () => course.report('Stopped').plan(0.1),
    () => course.plan(0.8, podWith(exited(0, 0))),
    () => course.plan(1.8, podWith(instance(1, { ready: false }))),
    () => course.plan(2, podWith(instance(1))),
  ];
  const written = steps.map((step) => JSON.stringify({ ...step().status, stopReports: undefined }));
  expect(new Set(written).size).toBe(3);
});

describe('the conditions for GitOps tools', () => {
  const summaryOf = ({ observedGeneration, conditions }) => [
    observedGeneration,
    ...conditions.map(({ type, status }) => `${type}=${status}`),
  ];

  test.each([
    [instance(3), ['Succeeded=Unknown', 'Reconciling=True', 'Stalled=False']],
    [instance(4), ['Succeeded=True', 'Reconciling=False', 'Stalled=False']],
    [instance(6), ['Succeeded=False', 'Reconciling=False', 'Stalled=True']],
  ])('follow the verdict %#', (status, conditions) => {
    expect(summaryOf(Course.stopped(3).plan(5, podWith(status)).status)).toEqual([1, ...conditions]);
  });

  test('are added to a finished request of release 0.1.0, and nothing else of it changes', () => {
    const course = Course.stopped(3);
    const { status } = course.plan(5, podWith(instance(6)));
    course.request = trimRequest({
      ...course.request,
      status: { ...status, observedGeneration: -1, conditions: status.conditions.slice(0, 1) },
    });
    const migrated = course.plan(900).status;
    expect(summaryOf(migrated)).toEqual(summaryOf(status));
    expect({ ...migrated, conditions: migrated.conditions[0] }).toEqual({
      ...status,
      conditions: status.conditions[0],
    });
  });
});
