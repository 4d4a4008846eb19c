// A container counts as stale until it runs the current content, whatever has become of the run.
import { expect } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { AUTOMATIONS, ROLLOUTS } from '../../src/api/resources.ts';
import { isReady } from '../../src/domain/pod.ts';
import { PODS } from '../../src/kube/resources.ts';
import { crr } from '../support/cli.ts';
import { until } from '../support/cluster.ts';
import {
  createMap,
  editMap,
  follow,
  OF_SET,
  reader,
  trigger,
  untilProgress,
  untilStale,
  valuesRead,
  verdictOf,
} from '../support/followed.ts';
import { container, pod, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { user } from '../support/users.ts';
import { createWorkload, startWorkload, stoppedPods } from '../support/workloads.ts';

scenario('a Pod that is starting during a change is restarted once it runs', async (box) => {
  await createMap(box, 'web', { v: 'old' });
  // The kubelet has written the Pod's files, and starts `app` only when this hook is over.
  const lifecycle = { postStart: shell(`[ $POD = web-0 ] || ${awaitSignal('go')}`) };
  // A subPath keeps the file that `app` was started with. A folder is refreshed a moment later, in a race with `cat`.
  const volumeMounts = [{ name: 'web', mountPath: '/web/v', subPath: 'v' }];
  const app = container('app', { volumeMounts, onStart: 'say read $(cat /web/v)' });
  const volumes = [{ name: 'web', configMap: { name: 'web' } }];
  await createWorkload(box, 'StatefulSet', pod('web', [container('proxy', { lifecycle }), app], { volumes }), 2);
  await Promise.all([box.saw('proxy', 'start', { pod: 'web-1' }), box.until(PODS, 'web-0', 'ready', isReady)]);
  await follow(box, { rollout: { ...OF_SET, maxUnavailable: 2 } });

  await editMap(box, 'web', { v: 'new' });
  await box.saw('app', 'read new', { pod: 'web-0' });
  const { status } = await untilProgress(box, 'WaitingForWorkload');
  expect(status.staleContainers).toMatchObject([{ pod: 'web-1', container: 'app', reason: 'Pending' }]);

  box.signal('go');
  await box.saw('app', 'read new', { pod: 'web-1' });
  await untilStale(box, []);
  expect(valuesRead(box)).toEqual({ 'web-0': ['old', 'new'], 'web-1': ['old', 'new'] });
});

scenario('a Pod that a cancelled run left out stays stale, also for a new automation, until a trigger', async (box) => {
  await createMap(box, 'web', { v: 'old' });
  await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v')]), 2);
  await follow(box, { rollout: { ...OF_SET, intervalSeconds: 3600 } });

  await editMap(box, 'web', { v: 'new' });
  const { lastRollout } = (await untilProgress(box, 'Running')).status;
  await box.until(ROLLOUTS, lastRollout, 'its first Pod', ({ status }) => status.succeeded === 1);
  expect(await crr(box, `cancel crro/${lastRollout}`)).toMatchObject({ code: 0 });
  const cancelled = await untilStale(box, ['web-0/app RunCancelled']);
  expect(['Ready', 'Current'].map((type) => verdictOf(cancelled, type))).toEqual(Array(2).fill('False RunCancelled'));

  await box.kubectl(['delete', 'crra/web']);
  await follow(box, { rollout: OF_SET });
  expect(verdictOf(await untilStale(box, ['web-0/app OlderThanSource']), 'Current')).toBe('Unknown OlderThanSource');
  expect(stoppedPods(box)).toEqual(['web-1']);

  await trigger(box);
  await box.saw('app', 'read new', { pod: 'web-0' });
  expect(verdictOf(await untilStale(box, []), 'Current')).toBe('True Current');
  expect(valuesRead(box)).toEqual({ 'web-0': ['old', 'new'], 'web-1': ['old', 'new'] });
});

scenario("whoever edits a Pod's record affects only that Pod's restarts", async (box) => {
  await createMap(box, 'web', { v: 'old' });
  const template = pod('web', [reader('app', 'web', 'v')]);
  const [client] = await Promise.all([user(box, 'tenant'), startWorkload(box, 'StatefulSet', template, 2)]);
  await follow(box, { rollout: OF_SET });
  const recordOf = ({ metadata }) => metadata.annotations?.[ANNOTATION.configRecord];
  const store = (record) =>
    box.patch(PODS, 'web-1', { metadata: { annotations: { [ANNOTATION.configRecord]: record } } }, { client });
  const { app } = JSON.parse(recordOf(await box.until(PODS, 'web-1', 'its record', recordOf)));

  // It claims to have read everything that will ever be written.
  await store(JSON.stringify({ app: { ...app, time: '2999-01-01T00:00:00.000Z' } }));
  await editMap(box, 'web', { v: 'new' });
  await box.saw('app', 'read new', { pod: 'web-0' });
  await untilStale(box, []);

  async function isRewritten() {
    // An edit of a Pod's annotations does not wake the automation, but one of its own does.
    await box.patch(AUTOMATIONS, 'web', { metadata: { labels: { woken: String(Date.now()) } } });
    return JSON.parse(recordOf(await box.get(PODS, 'web-1'))).app.id.length > 0;
  }
  const junk = [
    '{"app":',
    'null',
    '[1]',
    '{"app":{"id":7,"time":[],"sources":"x"},"__proto__":1}',
    'x'.repeat(200_000),
  ];
  for (const record of junk) {
    await store(record);
    await until('a sound record', isRewritten, { everyMs: 500 });
  }
  await box.saw('app', 'read new', { pod: 'web-1' });
  expect(verdictOf(await untilStale(box, []), 'Ready')).toBe('True Watching');
  expect(valuesRead(box)['web-0']).toEqual(['old', 'new']);
});
