import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { conditionOf } from '../../src/domain/condition.ts';
import { containerStatusOf, isReady, podConditionOf } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import { container, execHook, pod, shell } from '../support/pods.ts';
import { awaitSignal, uptime } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

const GATE = [{ conditionType: 'KruisePodReady' }];
const gateOf = (current) => podConditionOf(current, 'KruisePodReady');
const drain = (unreadyGracePeriodSeconds, more) => ({ strategy: { unreadyGracePeriodSeconds }, ...more });
const isUnready = (current) => !isReady(current);

scenario('the hook starts no sooner than the drain period after the Pod turns unready', async (box) => {
  await box.start(pod('web', [container('app', { lifecycle: execHook(awaitSignal('go')) })], { gated: true }));
  let stillReadyAt = uptime();
  const created = await box.request('web', ['app'], drain(4, { name: 'first' }));
  const probe = async () => {
    const askedAt = uptime();
    const current = await box.get(PODS, 'web');
    if (isReady(current)) stillReadyAt = askedAt;
    return !isReady(current) && current;
  };
  const drained = await until('the Pod to be unready', probe, { everyMs: 5 });

  expect((await box.saw('app', 'hook')) - stillReadyAt).toBeGreaterThanOrEqual(4);
  expect(gateOf(drained)).toMatchObject({
    status: 'False',
    message: `[{"userAgent":"ContainerRecreateRequest","key":"${box.namespace}/first"}]`,
  });
  const held = await box.get(REQUESTS, 'first');
  expect(held.metadata.finalizers).toEqual(['crr.apps.kruise.io/unready-acquired']);
  expect(conditionOf(held, 'PreRecreateGrace').status).toBe('True');

  box.signal('go');
  expect((await box.settled(created)).verdict.reason).toBe('Recreated');
  expect(gateOf(await box.get(PODS, 'web')).status).toBe('True');
  await box.until(PODS, 'web', 'ready again', isReady);
});

scenario('the gate opens again after a deletion and after a deadline, and nothing is stopped', async (box) => {
  await box.start(pod('web', [container('app')], { readinessGates: GATE }));
  await box.request('web', ['app'], drain(3600, { name: 'deleted' }));
  await box.until(PODS, 'web', 'unready', isUnready);
  await box.delete(REQUESTS, 'deleted');
  await until('the request to be gone', async () => !(await box.get(REQUESTS, 'deleted')));
  await box.until(PODS, 'web', 'ready', isReady);

  const late = await box.restart('web', ['app'], drain(3600, { activeDeadlineSeconds: 4 }));
  expect([late.verdict.reason, late.states[0].phase]).toEqual(['DeadlineExceeded', 'Pending']);
  await box.until(PODS, 'web', 'ready', isReady);
  expect(box.story('app')).toEqual(['start']);
});

scenario('the gate opens again on a Pod that has no room for our annotation', async (box) => {
  await box.start(pod('web', [container('app')], { gated: true }));
  await box.patch(PODS, 'web', { metadata: { annotations: { full: 'x'.repeat(256 * 1024 - 'full'.length) } } });

  expect((await box.restart('web', ['app'], drain(0))).verdict.reason).toBe('Recreated');
  const { metadata } = await box.until(PODS, 'web', 'ready again', isReady);
  expect(Object.keys(metadata.annotations)).toEqual(['full']);
});

scenario("another holder's entry is kept, and one of ours without a request is removed", async (box) => {
  await box.start(pod('web', [container('app')], { gated: true }));
  const foreign = { userAgent: 'Lifecycle', key: 'upgrade' };
  const message = JSON.stringify([{ userAgent: 'ContainerRecreateRequest', key: `${box.namespace}/gone` }, foreign]);
  const conditions = [{ type: 'KruisePodReady', status: 'False', message }];
  await box.patch(PODS, 'web', { status: { conditions } }, { type: 'strategic', subresource: 'status' });
  await box.until(PODS, 'web', 'tidied', (current) => gateOf(current).message === JSON.stringify([foreign]));

  expect((await box.restart('web', ['app'], drain(0))).verdict.reason).toBe('Recreated');
  expect(gateOf(await box.get(PODS, 'web'))).toMatchObject({ status: 'False', message: JSON.stringify([foreign]) });
});

scenario('a kubelet that is blocked in a hook of its own does not delay the drain', async (box) => {
  // After a failed liveness probe the kubelet waits for the preStop hook, and meanwhile reports nothing.
  const blocker = container('blocker', {
    livenessProbe: {
      ...shell('[ $n != 1 ] || [ ! -e /witness/fail ]'),
      periodSeconds: 1,
      failureThreshold: 1,
      timeoutSeconds: 10,
    },
    lifecycle: execHook(awaitSignal('go')),
  });
  await box.start(pod('web', [container('app'), blocker], { gated: true, terminationGracePeriodSeconds: 120 }));
  box.signal('fail');
  await box.saw('blocker', 'hook');

  const created = await box.request('web', ['app'], drain(1, { name: 'first' }));
  await box.saw('app', 'term');
  expect(isReady(await box.get(PODS, 'web'))).toBe(false);
  box.signal('go');
  expect(conditionOf(await box.settled(created), 'PreRecreateGrace').reason).toBe('Draining');
});

scenario('the kubelet goes on reporting readiness while a container stops', async (box) => {
  const readinessProbe = {
    ...shell('[ $n != 1 ] || ! grep -q hook /witness/log'),
    periodSeconds: 1,
    failureThreshold: 1,
    timeoutSeconds: 10,
  };
  await box.start(pod('web', [container('app', { readinessProbe, lifecycle: execHook(awaitSignal('go')) })]));
  const created = await box.request('web', ['app'], { strategy: { terminationGracePeriodSeconds: 120 } });
  const during = await box.until(PODS, 'web', 'unready', isUnready);
  expect(containerStatusOf(during, 'app')).toMatchObject({ ready: false, restartCount: 0, state: { running: {} } });
  expect(box.story('app')).toEqual(['start', 'hook']);

  box.signal('go');
  expect((await box.settled(created)).verdict.reason).toBe('Recreated');
});
