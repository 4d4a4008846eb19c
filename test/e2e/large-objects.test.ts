// Objects of which the controller caches only a part, and must read the rest live.
import { expect } from '@jest/globals';
import { ANNOTATION, DRAIN_FINALIZER } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { PODS, resource } from '../../src/kube/resources.ts';
import { createAutomation, firstRun, untilReady } from '../support/automations.ts';
import { gateOf, inService } from '../support/faults-witness.ts';
import { createMap, editMap, idleAfter, reader, valuesRead } from '../support/followed.ts';
import { container, execHook, pod } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import {
  createRollout,
  finished,
  mostDownAtOnce,
  readyPods,
  startWorkload,
  stoppedPods,
} from '../support/workloads.ts';

const ONE_RESTART = ['start', 'hook', 'hook-end', 'term', 'exit', 'start'];
const DRAINED = { strategy: { unreadyGracePeriodSeconds: 1 } };
/** Over 20 kB. */
const labels = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`label-${index}`, 'x'.repeat(63)]));
const hooked = container('app', { lifecycle: execHook(awaitSignal('go')) });
const OPTIONS = { gated: true, terminationGracePeriodSeconds: 200 };

scenario('a Pod that is too large for the cache is drained, restarted and put back in service', async (box) => {
  await box.start(pod('web', [hooked], { ...OPTIONS, labels }));
  const request = await box.request('web', ['app'], DRAINED);
  await box.saw('app', 'hook');
  expect(gateOf(await box.get(PODS, 'web'))).toBe('False');
  box.signal('go');

  expect((await box.settled(request)).verdict.reason).toBe('Recreated');
  await box.saw('app', 'start', { nth: 2 });
  expect(box.story('app')).toEqual(ONE_RESTART);
  expect((await inService(box, 'web')).metadata.labels).toMatchObject(labels);
  await box.until(PODS, 'web', 'annotated', ({ metadata }) => metadata.annotations?.[ANNOTATION.lastRestart]);
});

for (const [way, target] of Object.entries({ workload: {}, selector: { selector: { matchLabels: { app: 'web' } } } })) {
  scenario(`a rollout restarts such Pods one at a time, found by its ${way}`, async (box) => {
    box.signal('go');
    const pods = await startWorkload(box, 'Deployment', pod('web', [hooked], { ...OPTIONS, labels }), 2);
    await createRollout(box, { ...target, ...DRAINED });

    expect(await finished(box)).toMatchObject({ total: 2, succeeded: 2, verdict: { reason: 'Recreated' } });
    for (const { metadata } of pods) {
      await box.saw('app', 'start', { pod: metadata.name, nth: 2 });
      expect(box.story('app', metadata.name)).toEqual(ONE_RESTART);
    }
    expect(mostDownAtOnce(box)).toBe(1);
  });
}

scenario("a request with a drain keeps other people's finalizers", async (box) => {
  const finalizers = ['crr.test/first', 'crr.test/second'];
  await box.start(pod('web', [hooked], OPTIONS));
  const request = await box.request('web', ['app'], { name: 'kept', metadata: { finalizers }, ...DRAINED });
  try {
    await box.saw('app', 'hook');
    expect((await box.get(REQUESTS, 'kept')).metadata.finalizers).toEqual([...finalizers, DRAIN_FINALIZER]);
    box.signal('go');
    expect(await box.settled(request)).toMatchObject({ verdict: { reason: 'Recreated' }, metadata: { finalizers } });
  } finally {
    await box.patch(REQUESTS, 'kept', { metadata: { finalizers: null } });
  }
});

const SETTINGS = Array.from({ length: 250 }, (_, index) => `SETTING_${index}`);
const createSettings = (box) =>
  createMap(box, 'web', { a: '1', b: '1', ...Object.fromEntries(SETTINGS.map((key) => [key, 'x'])) });

/** Its container names 250 keys one by one, and says the value of one more. */
function largePod(name, key, options = {}) {
  const app = reader('app', 'web', key);
  app.env.push(...SETTINGS.map((one) => ({ name: one, valueFrom: { configMapKeyRef: { name: 'web', key: one } } })));
  return pod(name, [app], { labels: { app: 'web' }, ...options });
}

const BY_LABEL = { targetRef: undefined, selector: { matchLabels: { app: 'web' } } };

/** Starts Pod web, and a Job whose Pod has the same label. */
async function startPodAndJob(box) {
  await createSettings(box);
  const template = box.withWitness(
    largePod('job', 'a', { restartPolicy: 'OnFailure', terminationGracePeriodSeconds: 1 }),
  );
  await box.create(resource('batch/v1', 'Job', 'jobs'), { metadata: { name: 'job' }, spec: { template } });
  await box.start(largePod('web', 'a'));
  await readyPods(box, 2, 'app=web');
}

scenario('a request checks the configuration of a Pod with 250 variables, and restarts it on that', async (box) => {
  await createSettings(box);
  await box.start(largePod('web', 'a'));
  await editMap(box, 'web', { SETTING_249: null });
  expect((await box.settled(await box.request('web', ['app']))).verdict.reason).toBe('ConfigMissing');

  await editMap(box, 'web', { SETTING_249: 'x', a: '2' });
  expect((await box.settled(await box.request('web', ['app']))).verdict.reason).toBe('Recreated');
  await box.saw('app', 'read 2');
});

scenario("a rollout restarts a Pod with 250 variables, and skips such a Job's", async (box) => {
  await startPodAndJob(box);
  await createRollout(box, BY_LABEL);
  expect(await finished(box)).toMatchObject({ total: 2, succeeded: 1, skipped: 1, verdict: { status: 'True' } });
  expect(stoppedPods(box)).toEqual(['web']);
});

scenario("a schedule restarts a Pod with 250 variables, and does not stop such a Job's", async (box) => {
  await startPodAndJob(box);
  // A forced restart would stop the Job's container if the schedule asked for it.
  const rollout = {
    ...BY_LABEL,
    containers: [{ name: 'app' }],
    strategy: { minStartedSeconds: 0, forceRecreate: true },
  };
  await createAutomation(box, { rollout, onConfigChange: undefined, schedule: { cron: '* * * * *' } });
  await idleAfter(box, 1);
  expect(await firstRun(box)).toMatchObject({ total: 1, succeeded: 1 });
  expect([...new Set(stoppedPods(box))]).toEqual(['web']);
});

scenario('an automation follows each of two large Pods of one owner by its own spec', async (box) => {
  const { uid } = (await createSettings(box)).metadata;
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'web', uid, controller: true }];
  for (const key of ['a', 'b']) {
    const { metadata, spec } = largePod(`reads-${key}`, key);
    await box.start({ metadata: { ...metadata, ownerReferences }, spec });
  }
  await createAutomation(box, { rollout: BY_LABEL });
  await untilReady(box);

  for (const [index, key] of ['b', 'a'].entries()) {
    await editMap(box, 'web', { [key]: '2' });
    await idleAfter(box, index + 1);
    await box.saw('app', 'read 2', { pod: `reads-${key}` });
  }
  expect(valuesRead(box)).toEqual({ 'reads-a': ['1', '2'], 'reads-b': ['1', '2'] });
});
