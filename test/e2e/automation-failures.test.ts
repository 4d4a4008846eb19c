// Configuration that does harm.
import { expect } from '@jest/globals';
import { conditionOf } from '../../src/domain/condition.ts';
import { SECRETS } from '../../src/kube/resources.ts';
import { grantSecrets, untilReady } from '../support/automations.ts';
import {
  CONFIG_MAPS,
  createMap,
  editMap,
  follow,
  idleAfter,
  OF_SET,
  QUICK,
  reader,
  untilProgress,
  untilReason,
  untilStale,
  valuesRead,
  verdictOf,
} from '../support/followed.ts';
import { container, pod, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { readyPods, startWorkload, stoppedPods } from '../support/workloads.ts';

scenario('a configuration that crashes costs one Pod, and its fix repairs that Pod first and goes on', async (box) => {
  await createMap(box, 'web', { v: 'good' });
  // Without the probe, a busy kubelet can show an instance as ready for longer than minStartedSeconds after its crash.
  const readinessProbe = { ...shell('[ $V != bad ]'), periodSeconds: 2, timeoutSeconds: 10 };
  const app = reader('app', 'web', 'v', { onStart: '[ $V != bad ] || exit 3', readinessProbe });
  await startWorkload(box, 'StatefulSet', pod('web', [app]), 3);
  await follow(box, { rollout: { ...OF_SET, strategy: { minStartedSeconds: 3 } } });

  await editMap(box, 'web', { v: 'bad' });
  expect(await untilReady(box, 'False')).toMatchObject({
    reason: 'RunFailed',
    message: expect.stringMatching(/ReplacementFailed.*web-2.*exit code 3/),
  });
  await box.event('web', 'RunFailed');
  await box.patch(CONFIG_MAPS, 'web', { metadata: { labels: { same: 'content' } } });
  await editMap(box, 'web', { v: 'fixed' });

  const automation = await idleAfter(box, 2);
  expect([automation.status.runs, conditionOf(automation, 'Ready').status]).toEqual([2, 'True']);
  const read = valuesRead(box);
  expect([read['web-0'], read['web-1'], read['web-2'].at(-1)]).toEqual([['good', 'fixed'], ['good', 'fixed'], 'fixed']);
  expect(box.witness().find(({ text }) => text === 'read fixed').pod).toBe('web-2');
});

scenario(
  'a fix does not wait for the deadline of a Pod that runs on a bad configuration and never turns ready',
  async (box) => {
    await createMap(box, 'web', { v: 'good' });
    const readinessProbe = { ...shell('[ $V != bad ]'), periodSeconds: 2, timeoutSeconds: 10 };
    await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v', { readinessProbe })]), 2);
    await follow(box, { rollout: OF_SET });

    await editMap(box, 'web', { v: 'bad' });
    await box.saw('app', 'read bad');
    await editMap(box, 'web', { v: 'fixed' });
    await box.event('web', 'RunReplaced');
    await idleAfter(box, 2);
    expect(valuesRead(box)).toEqual({ 'web-0': ['good', 'fixed'], 'web-1': ['good', 'bad', 'fixed'] });
    await readyPods(box, 2);
  },
);

scenario('taking a bad change back repairs the Pod that read it, and spares the one that did not', async (box) => {
  await createMap(box, 'web', { v: 'good' });
  const readinessProbe = { ...shell('[ $V != bad ]'), periodSeconds: 2, timeoutSeconds: 10 };
  const app = reader('app', 'web', 'v', { onStart: '[ $V != bad ] || exit 3', readinessProbe });
  await startWorkload(box, 'StatefulSet', pod('web', [app]), 2);
  await follow(box, { rollout: { ...OF_SET, ...QUICK } });

  await editMap(box, 'web', { v: 'bad' });
  await untilReason(box, 'Ready', 'RunFailed');
  await editMap(box, 'web', { v: 'good' });
  await box.saw('app', 'read good', { pod: 'web-1', nth: 2 });
  await Promise.all([readyPods(box, 2), untilReady(box)]);
  await untilStale(box, []);
  expect(valuesRead(box)['web-0']).toEqual(['good']);
});

scenario('a crash soon after a run that succeeded is reported until a fix runs', async (box) => {
  await createMap(box, 'web', { v: 'good', other: '1' });
  const app = reader('app', 'web', 'v', { onStart: `[ $V != bad ] || { ${awaitSignal('crash')}; exit 3; }` });
  await startWorkload(box, 'StatefulSet', pod('web', [app, reader('other', 'web', 'other')]), 1);
  await follow(box, { rollout: { ...OF_SET, ...QUICK } });

  await editMap(box, 'web', { v: 'bad' });
  await idleAfter(box, 1);
  // A later run for another container must not hide the crash.
  await editMap(box, 'web', { other: '2' });
  expect(verdictOf(await idleAfter(box, 2), 'Ready')).toBe('True Watching');
  box.signal('crash');
  expect(await untilReady(box, 'False')).toMatchObject({
    reason: 'ContainersFailing',
    message: expect.stringContaining('container app of Pod web-0 exited with code 3'),
  });

  await editMap(box, 'web', { v: 'fixed' });
  await box.saw('app', 'read fixed');
  expect(verdictOf(await untilStale(box, []), 'Ready')).toBe('True Watching');
});

scenario('a program that rewrites its own Secret at each start is slowed down, and named', async (box) => {
  await box.create(SECRETS, { metadata: { name: 'cert' }, stringData: { CERT: '0' } });
  await grantSecrets(box);
  const app = container('app', { envFrom: [{ secretRef: { name: 'cert' } }] });
  await startWorkload(box, 'StatefulSet', pod('web', [app]), 1);
  await follow(box, { rollout: { ...OF_SET, ...QUICK } });

  // The test writes in the program's place, once for each instance.
  for (let nth = 1; nth <= 4; nth++) {
    await box.saw('app', 'start', { nth });
    await box.patch(SECRETS, 'cert', { stringData: { CERT: String(nth) } });
  }
  const automation = await untilProgress(box, 'WaitingToRetry');
  expect(conditionOf(automation, 'Ready')).toMatchObject({
    status: 'False',
    reason: 'RestartLoop',
    message: expect.stringContaining('onConfigChange.ignore'),
  });
  expect([automation.status.runs, stoppedPods(box).length]).toEqual([3, 3]);
});
