// What a run does about a Pod that fails after its restart. The automations have the defaults.
import { expect } from '@jest/globals';
import { ROLLOUTS } from '../../src/api/resources.ts';
import { firstRun, untilReady } from '../support/automations.ts';
import { crr } from '../support/cli.ts';
import { until } from '../support/cluster.ts';
import { createMap, editMap, reader, valuesRead } from '../support/followed.ts';
import { container, pod, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { createRollout, finished, startWorkload, stoppedPods } from '../support/workloads.ts';

const PROBED = { readinessProbe: { ...shell('true'), periodSeconds: 2, timeoutSeconds: 10 } };

async function followWithDefaults(box, replicas, options) {
  await createMap(box, 'web', { v: 'good' });
  await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v', options)]), replicas);
  expect((await crr(box, 'auto sts/web --on-config-change')).code).toBe(0);
}

function untilWatching(box, run) {
  return until(`run ${run} to watch its canary`, async () =>
    (await box.list(ROLLOUTS)).find(
      ({ metadata, status }) =>
        metadata.name.endsWith(`-${run}`) && status.conditions?.[0].reason === 'WaitingForCanary',
    ),
  );
}

for (const { replicas, seconds, probe } of [
  { replicas: 3, seconds: 15, probe: PROBED },
  { replicas: 3, seconds: 25 },
  { replicas: 1, seconds: 25, probe: PROBED },
  { replicas: 1, seconds: 15 },
]) {
  scenario(
    `a configuration that crashes after ${seconds} s costs one Pod of ${replicas}, ${probe ? 'with' : 'without'} a probe`,
    async (box) => {
      await followWithDefaults(box, replicas, { onStart: `[ $V != bad ] || { sleep ${seconds}; exit 3; }`, ...probe });
      await editMap(box, 'web', { v: 'bad' });

      const canary = `web-${replicas - 1}`;
      expect(await firstRun(box)).toMatchObject({
        succeeded: 0,
        failures: [{ pod: canary, reason: 'ReplacementFailed', message: expect.stringContaining('exit code 3') }],
        verdict: { status: 'False' },
      });
      // The automation reports it also while the container runs between two crashes.
      await box.saw('app', 'read bad', { nth: 2 });
      await untilReady(box, 'False');
      expect((await crr(box, 'wait crra/web')).code).toBe(1);
      const harmed = Object.entries(valuesRead(box)).flatMap(([name, values]) => (values.includes('bad') ? name : []));
      expect([stoppedPods(box), harmed, (await box.list(ROLLOUTS)).length]).toEqual([[canary], [canary], 1]);
    },
  );
}

for (const [replicas, reason] of [
  [1, 'Recreated'],
  [3, 'Superseded'],
]) {
  scenario(`a fix does not wait for the canary of a run over ${replicas} Pod(s), and gets its own`, async (box) => {
    await followWithDefaults(box, replicas);
    await editMap(box, 'web', { v: 'wrong' });
    const { metadata, status } = await untilWatching(box, 1);
    expect(status.inHand).toMatchObject([{ canarySeconds: 60 }]);
    await editMap(box, 'web', { v: 'fixed' });

    const first = await finished(box, metadata.name);
    expect([first.verdict.reason, first.canaryPassed]).toEqual([reason, undefined]);
    await untilWatching(box, 2);
    const canary = `web-${replicas - 1}`;
    expect([stoppedPods(box), valuesRead(box)[canary]]).toEqual([
      [canary, canary],
      ['good', 'wrong', 'fixed'],
    ]);
    await untilReady(box);
  });
}

scenario('a crash in a Pod that is done withdraws the request that is draining the next', async (box) => {
  const onStart = `[ $POD$n != web-22 ] || { ${awaitSignal('crash')}; exit 3; }`;
  const app = container('app', { onStart });
  await startWorkload(box, 'StatefulSet', pod('web', [app], { gated: true }), 3);
  await createRollout(box, { kind: 'StatefulSet', strategy: { unreadyGracePeriodSeconds: 20 } });
  await box.until(ROLLOUTS, 'roll', 'the second Pod', ({ status }) => status.inHand?.[0]?.pod === 'web-1');
  box.signal('crash');

  expect(await finished(box)).toMatchObject({
    succeeded: 0,
    failures: [{ pod: 'web-2', reason: 'ReplacementFailed' }],
  });
  expect(stoppedPods(box)).toEqual(['web-2']);
});

scenario("another request's restart of a Pod that is done, and that Pod's deletion, are no crashes", async (box) => {
  await startWorkload(box, 'StatefulSet', pod('web', [container('app')], { gated: true }), 3);
  await createRollout(box, { kind: 'StatefulSet', pauseAfter: 2, strategy: { unreadyGracePeriodSeconds: 0 } });
  await box.until(ROLLOUTS, 'roll', 'two Pods', ({ status }) => status.succeeded === 2);
  await box.kubectl(['delete', 'pod', 'web-1']);
  await box.restart('web-2', ['app'], { strategy: { unreadyGracePeriodSeconds: 1, skipBackOff: true } });
  await crr(box, 'resume crro/roll');
  expect(await finished(box)).toMatchObject({ succeeded: 3, failed: 0, verdict: { status: 'True' } });
});
