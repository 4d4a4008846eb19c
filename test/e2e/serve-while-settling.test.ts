import { expect } from '@jest/globals';
import { DRAIN_FINALIZER } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { isReady } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { gateOf, inService, untilRequest } from '../support/faults-witness.ts';
import { container, pod, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

const SERVING = { unreadyGracePeriodSeconds: 0, minStartedSeconds: 3600, serveWhileSettling: true };
const probe = (script) => ({ ...shell(script), periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 1 });
const gate = async (box) => gateOf(await box.get(PODS, 'web'));
const untilSettling = (box, index) =>
  untilRequest(box, 'first', 'settling', ({ containerRecreateStates }) => containerRecreateStates?.[index].readyTime);

scenario(
  'the Pod serves while it settles, leaves again while it is unready, and its next request waits',
  async (box) => {
    const readinessProbe = probe('[ ! -e /witness/sick ] || [ -e /witness/well ]');
    await box.start(pod('web', [container('app', { readinessProbe })], { gated: true }));
    await box.request('web', ['app'], { name: 'first', strategy: SERVING });
    await box.request('web', ['app'], { name: 'next', strategy: { unreadyGracePeriodSeconds: 0 } });
    await untilSettling(box, 0);
    await inService(box, 'web');

    box.signal('sick');
    await box.until(PODS, 'web', 'the Pod to leave', (now) => !isReady(now));
    await untilRequest(box, 'first', 'unready', ({ containerRecreateStates }) => !containerRecreateStates[0].readyTime);
    box.signal('well');
    await inService(box, 'web');
    const [first, next] = await box.list(REQUESTS);
    expect([succeededConditionOf(first).status, first.metadata.finalizers]).toEqual(['Unknown', [DRAIN_FINALIZER]]);
    expect(succeededConditionOf(next).reason).toBe('Queued');
    expect(box.story('app')).toEqual(['start', 'term', 'exit', 'start']);
  },
);

scenario(
  'the gate opens before the replacement is ready, and the Pod stays out of service until it is',
  async (box) => {
    const readinessProbe = probe('[ ! -e /witness/stopped ] || [ -e /witness/well ]');
    const onTerm = 'touch /witness/stopped';
    await box.start(pod('web', [container('app', { onTerm, readinessProbe })], { gated: true }));
    await box.request('web', ['app'], { name: 'first', strategy: SERVING });
    await box.saw('app', 'start', { nth: 2 });
    const opened = await box.until(PODS, 'web', 'an open gate', (now) => gateOf(now) === 'True');
    expect(isReady(opened)).toBe(false);
    box.signal('well');
    await inService(box, 'web');
  },
);

scenario('without the field the gate stays closed', async (box) => {
  await box.start(pod('web', [container('app')], { gated: true }));
  await box.request('web', ['app'], { name: 'first', strategy: { ...SERVING, serveWhileSettling: false } });
  await untilSettling(box, 0);
  // The controller has gone over the gate again by the time that it has answered another request.
  await box.request('web', ['app'], { name: 'next' });
  await untilRequest(box, 'next', 'queued', (status) => succeededConditionOf({ status }));
  expect(await gate(box)).toBe('False');
});

scenario('the gate stays closed while a stop is left to come', async (box) => {
  const containers = [container('a'), container('b', { onTerm: awaitSignal('go') })];
  await box.start(pod('web', containers, { gated: true }));
  await box.request('web', ['a', 'b'], { name: 'first', strategy: SERVING });
  await Promise.all([untilSettling(box, 0), box.saw('b', 'term')]);
  await box.request('web', ['a'], { name: 'next' });
  await untilRequest(box, 'next', 'queued', (status) => succeededConditionOf({ status }));
  expect(await gate(box)).toBe('False');

  box.signal('go');
  await untilSettling(box, 1);
  await inService(box, 'web');
});

scenario('a replacement that crashes while it serves still fails the request', async (box) => {
  const onStart = `[ $n = 1 ] || { ${awaitSignal('crash')}; exit 7; }`;
  await box.start(pod('web', [container('app', { onStart })], { gated: true }));
  const request = await box.request('web', ['app'], { name: 'first', strategy: SERVING });
  await untilSettling(box, 0);
  await inService(box, 'web');
  box.signal('crash');
  expect((await box.settled(request)).verdict.reason).toBe('ReplacementFailed');
  expect(await gate(box)).toBe('True');
});
