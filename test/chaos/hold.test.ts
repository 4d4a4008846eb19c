// Faults during a hold. The matrix strikes held Pods at every step too; these tests watch the Pod's readiness itself.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeEach, expect, test } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { conditionOf } from '../../src/domain/condition.ts';
import { HOLD_SECONDS } from '../../src/domain/hold.ts';
import { containerStatusOf, isReady } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { NODES } from '../../src/kube/workloads.ts';
import { helm, RELEASE, upgradeChart } from '../support/chart.ts';
import { hack, kube, until } from '../support/cluster.ts';
import { untilRequest, verdictOn } from '../support/faults-witness.ts';
import { between, FAULT, heal, keepReplicasOff, podsOf, report, signal, withHistory } from '../support/faults.ts';
import { holdPod, isHeld, isReleased, untilBack } from '../support/holds.ts';
import { restoreDefaults, untilRolledOut } from '../support/operator.ts';
import { container, execHook, pod, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { inSandbox } from '../support/scenario.ts';

/** The kubelet writes its own word back every 10 s. */
const KUBELET_PERIOD_MS = 11_000;
const IN_HOOK = { lifecycle: execHook(awaitSignal('go')) };

const start = (box, name, app) =>
  box.start(pod(name, [container('app', app)], { nodeName: 'node2', terminationGracePeriodSeconds: 600 }));
const drainReasonOf = (request) => conditionOf(request, 'PreRecreateGrace').reason;

async function holdInHook(box, name) {
  await start(box, name, IN_HOOK);
  await holdPod(box, name, { unreadyGracePeriodSeconds: 0 });
  await box.saw('app', 'hook', { pod: name });
}

async function whileHung(component, during) {
  const pods = await podsOf(component);
  const signalAll = (name) => () => Promise.all(pods.map((found) => signal(found, name)));
  return between(signalAll('SIGSTOP'), during, signalAll('SIGCONT'));
}

beforeEach(() => heal());
afterAll(async () => {
  await restoreDefaults();
  await heal();
});

for (const fault of [FAULT.leaderKilled, FAULT.webhooksKilled, FAULT.kubeletKilled, FAULT.apiServerKilled]) {
  test(
    `when ${fault.name}, a hold lasts or is reported as broken, and the Pod comes back`,
    inSandbox(async (box) => {
      await holdInHook(box, 'web');
      const strike = await fault.aim(2);
      const wasReady = await withHistory(PODS, { namespace: box.namespace, name: 'web' }, async (history) => {
        await strike(async () => {});
        await sleep(KUBELET_PERIOD_MS);
        return history.some(({ object }) => isReady(object));
      });
      await box.until(PODS, 'web', 'held', (now) => isHeld(now) && !isReady(now));
      box.signal('go');
      const done = await verdictOn(box, 'web');
      expect(done.verdict.reason).toBe('Recreated');
      if (wasReady) expect([fault, drainReasonOf(done)]).toEqual([FAULT.webhooksKilled, 'HoldBroken']);
      await untilBack(box, 'web');
    }),
  );
}

test(
  "with both webhooks hung, a drain ends and says that it did not hold, and the node's other Pods wait for seconds",
  inSandbox(async (box) => {
    const held = ['a', 'b', 'c'];
    const readinessProbe = {
      ...shell('[ ! -e /witness/sick ] || [ -e /witness/well ]'),
      periodSeconds: 1,
      failureThreshold: 1,
      timeoutSeconds: 30,
    };
    await Promise.all([...held.map((name) => start(box, name)), start(box, 'other', { readinessProbe })]);
    await Promise.all(held.map((name) => holdPod(box, name, { unreadyGracePeriodSeconds: 15 })));
    await whileHung('webhook', async () => {
      for (const [name, ready] of Object.entries({ sick: false, well: true })) {
        const fromMs = performance.now();
        box.signal(name);
        await box.until(PODS, 'other', name, (now) => isReady(now) === ready);
        const seconds = (performance.now() - fromMs) / 1000;
        report(`beside ${held.length} held Pods and hung webhooks, a probe's result took ${seconds.toFixed(1)} s`);
        // One timeout for each held Pod, and the probe's own period.
        expect(seconds).toBeLessThan(held.length + 5);
        await sleep(4000);
      }
      for (const name of held) {
        const done = await verdictOn(box, name);
        expect([done.verdict.reason, drainReasonOf(done)]).toEqual(['Recreated', 'HoldBroken']);
        expect(done.status.warnings).toMatchObject([{ reason: 'NotDrained' }]);
        await untilBack(box, name);
      }
    });
  }),
);

test(
  'with no controller a hold lapses, and the next one owns up to it',
  inSandbox(async (box) => {
    await holdInHook(box, 'web');
    await whileHung('controller', async () => {
      await sleep(KUBELET_PERIOD_MS);
      expect(isReady(await box.get(PODS, 'web'))).toBe(false);
      await box.until(PODS, 'web', 'ready', isReady, { timeoutMs: HOLD_SECONDS * 1000 + KUBELET_PERIOD_MS });
      // The exit leaves the Pod unready, so only the traces of the lapse are left to be seen.
      box.signal('go');
      await box.saw('app', 'start', { nth: 2 });
    });
    expect(drainReasonOf(await verdictOn(box, 'web'))).toBe('HoldBroken');
    await untilBack(box, 'web');
  }),
);

test(
  'the end of a hold does not make a Pod ready whose stop the kubelet has missed, or whose node is lost',
  inSandbox(async (box) => {
    await keepReplicasOff(2);
    await Promise.all([holdInHook(box, 'stopped'), start(box, 'lost').then(() => holdPod(box, 'lost'))]);
    const release = async (name) => {
      await box.delete(REQUESTS, name);
      const now = await box.until(PODS, name, 'released', isReleased);
      expect([name, containerStatusOf(now, 'app').ready, isReady(now)]).toEqual([name, true, false]);
    };
    await between(
      () => hack('stop', 'kubelet2'),
      async () => {
        box.signal('go');
        await untilRequest(box, 'stopped', 'stopped', (status) => status.containerRecreateStates[0].isKilled);
        await release('stopped');
        await until('the node to be lost', async () => !isReady(await kube.get(NODES, { name: 'node2' })));
        await release('lost');
      },
      () => hack('start', 'kubelet2'),
    );
    for (const name of ['stopped', 'lost']) await untilBack(box, name);
  }),
);

test(
  'webhook.holdPods=false ends a hold, and a later drain says that the Pod stays in service',
  inSandbox(async (box) => {
    await holdInHook(box, 'web');
    await upgradeChart('--set', 'webhook.holdPods=false');
    await untilRolledOut();
    await untilBack(box, 'web');
    box.signal('go');
    expect(drainReasonOf(await verdictOn(box, 'web'))).toBe('HoldBroken');

    const warnings = [];
    const options = { strategy: { unreadyGracePeriodSeconds: 1 }, onWarning: (text) => warnings.push(text) };
    const done = await box.restart('web', ['app'], options);
    expect([drainReasonOf(done), done.status.warnings[0].reason]).toEqual(['NoReadinessGate', 'NotDrained']);
    expect(warnings).toContainEqual(expect.stringContaining('crr-operator.dev/readiness-gate=enabled'));
    await restoreDefaults();
  }),
);

test(
  'an uninstall lets every held Pod back',
  inSandbox(async (box) => {
    await Promise.all([holdInHook(box, 'stopping'), start(box, 'draining').then(() => holdPod(box, 'draining'))]);
    await Promise.all([
      helm(['uninstall', ...RELEASE, '--wait']),
      untilRequest(box, 'stopping', 'ended', ({ phase }) => phase === 'Completed').finally(() => box.signal('go')),
    ]);
    await box.saw('app', 'start', { pod: 'stopping', nth: 2 });
    for (const name of ['stopping', 'draining']) await untilBack(box, name);
    expect(box.story('app', 'draining')).toEqual(['start']);
  }),
);
