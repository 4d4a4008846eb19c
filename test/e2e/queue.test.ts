import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { PODS } from '../../src/kube/resources.ts';
import { container, execHook, pod, READY_ONLY_AT_FIRST, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

const untilReason = (box, name, reason) =>
  box.until(REQUESTS, name, reason, (request) => succeededConditionOf(request)?.reason === reason);
const LONG_GRACE = { strategy: { terminationGracePeriodSeconds: 120 } };

scenario('four requests at once for one container all complete, with one stop', async (box) => {
  await box.start(pod('web', [container('app', { lifecycle: execHook(awaitSignal('go')) })]));
  const created = await Promise.all([1, 2, 3, 4].map(() => box.request('web', ['app'], LONG_GRACE)));
  box.signal('go');
  const done = await Promise.all(created.map((request) => box.settled(request)));
  await box.saw('app', 'start', { nth: 2 });

  expect(done.map(({ verdict }) => verdict.reason)).toEqual(Array(4).fill('Recreated'));
  expect(done.filter(({ states }) => states[0].isKilled)).toHaveLength(1);
  expect(box.story('app')).toEqual(['start', 'hook', 'hook-end', 'term', 'exit', 'start']);
});

scenario('requests for one Pod run one at a time, oldest first, and name the one ahead', async (box) => {
  await box.start(
    pod('web', [container('a', { lifecycle: execHook(awaitSignal('go')) }), container('b'), container('c')]),
  );
  await box.request('web', ['a'], { name: 'z-begun', ...LONG_GRACE });
  await box.saw('a', 'hook');
  await box.request('web', ['b'], { name: 'second' });
  const last = await box.request('web', ['c'], { name: 'third' });
  const queued = await Promise.all(['second', 'third'].map((name) => untilReason(box, name, 'Queued')));
  expect(queued.map((request) => [request.status.phase, succeededConditionOf(request).message])).toEqual([
    ['Pending', 'waiting behind request z-begun'],
    ['Pending', 'waiting behind request second'],
  ]);

  box.signal('go');
  await box.settled(last);
  expect(
    box
      .witness()
      .filter(({ text }) => text === 'term')
      .map(({ container }) => container),
  ).toEqual(['a', 'b', 'c']);
});

scenario(
  'when the running request is deleted the next starts at once, and the stop under way is finished',
  async (box) => {
    await box.start(
      pod('web', [container('a', { lifecycle: execHook(awaitSignal('go')) }), container('b'), container('spared')]),
    );
    await box.request('web', ['a', 'spared'], { name: 'first', ...LONG_GRACE });
    await box.saw('a', 'hook');
    const next = await box.request('web', ['b', 'a'], { name: 'next' });
    await untilReason(box, 'next', 'Queued');

    await box.delete(REQUESTS, 'first');
    await box.saw('b', 'term');
    await box.until(
      REQUESTS,
      'next',
      'waiting for the earlier stop',
      ({ status }) => status.stopReports?.[1]?.phase === 'Waiting',
    );
    box.signal('go');
    const { states } = await box.settled(next);
    await box.saw('a', 'start', { nth: 2 });

    expect(states.map(({ phase, isKilled }) => [phase, isKilled])).toEqual([
      ['Succeeded', true],
      ['Succeeded', false],
    ]);
    expect([box.story('a'), box.story('spared')]).toEqual([
      ['start', 'hook', 'hook-end', 'term', 'exit', 'start'],
      ['start'],
    ]);
  },
);

scenario('a request that is deleted during its stop still leaves its mark on the Pod', async (box) => {
  await box.start(pod('web', [container('app', { lifecycle: execHook(awaitSignal('go')) })]));
  await box.request('web', ['app'], { name: 'first', ...LONG_GRACE });
  await box.saw('app', 'hook');
  await box.delete(REQUESTS, 'first');
  box.signal('go');
  await box.saw('app', 'start', { nth: 2 });
  const { metadata } = await box.until(PODS, 'web', 'annotated', (current) => current.metadata.annotations);
  expect(JSON.parse(metadata.annotations['crr-operator.dev/last-restart'])).toMatchObject({
    request: 'first',
    containers: ['app'],
  });
});

scenario('a forced request supersedes one whose replacement never turns ready', async (box) => {
  const readinessProbe = { ...READY_ONLY_AT_FIRST.readinessProbe, ...shell('[ $n != 2 ]') };
  await box.start(pod('web', [container('app', { readinessProbe })]));
  const first = await box.request('web', ['app']);
  await box.saw('app', 'start', { nth: 2 });
  const second = await box.restart('web', ['app'], { name: 'forced', strategy: { forceRecreate: true } });
  const superseded = await box.settled(first);

  expect(superseded.verdict).toMatchObject({
    status: 'False',
    reason: 'Superseded',
    message: 'the forced request forced took over',
  });
  expect(superseded.states).toMatchObject([{ phase: 'Failed', isKilled: true }]);
  expect(second.verdict.reason).toBe('Recreated');
  expect(box.story('app')).toEqual(['start', 'term', 'exit', 'start', 'term', 'exit', 'start']);
});
