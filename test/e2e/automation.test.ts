// When an automation's runs start.
import { expect } from '@jest/globals';
import { AUTOMATIONS, ROLLOUTS } from '../../src/api/resources.ts';
import { PODS } from '../../src/kube/resources.ts';
import { createAutomation, untilReady } from '../support/automations.ts';
import { kube, until } from '../support/cluster.ts';
import {
  createMap,
  editMap,
  follow,
  idleAfter,
  OF_SET,
  QUICK,
  reader,
  runReasons,
  untilProgress,
  valuesRead,
} from '../support/followed.ts';
import { container, pod } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { mostDownAtOnce, startWorkload, stoppedPods } from '../support/workloads.ts';

scenario('a configuration that changes faster than a run lasts reaches every Pod, one run at a time', async (box) => {
  await createMap(box, 'web', { v: '0' });
  await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v')]), 3);
  await follow(box, { rollout: { ...OF_SET, ...QUICK } });

  // Each stop brings the next change, so no run ends before it is outdated.
  for (let change = 1; change <= 4; change++) {
    await editMap(box, 'web', { v: String(change) });
    await box.saw('app', 'term', { nth: change });
  }
  await editMap(box, 'web', { v: 'last' });
  expect((await idleAfter(box, 3)).status.runs).toBe(3);
  expect(Object.values(valuesRead(box)).map((values) => values.at(-1))).toEqual(['last', 'last', 'last']);
  expect(stoppedPods(box).slice(0, 3)).toEqual(['web-2', 'web-1', 'web-0']);
  expect(mostDownAtOnce(box)).toBe(1);
});

scenario('a suspended automation remembers a change, and a closed window holds it', async (box) => {
  await createMap(box, 'web', { v: '1' });
  await createMap(box, 'api', { v: '1' });
  await box.start(pod('web', [reader('app', 'web', 'v')], { labels: { app: 'web' } }));
  const job = pod('job', [reader('app', 'web', 'v')], { labels: { app: 'web' }, restartPolicy: 'OnFailure' });
  await box.start(job);
  const rollout = { targetRef: undefined, selector: { matchLabels: { app: 'web' } }, containers: [{ name: 'app' }] };
  const onConfigChange = { settleSeconds: 1, also: [{ kind: 'ConfigMap', name: 'api' }] };
  expect(await follow(box, { rollout, onConfigChange, suspend: true })).toMatchObject({ reason: 'Suspended' });

  await editMap(box, 'api', { v: '2' });
  await untilProgress(box, 'WaitingForResume');
  const inHalfADay = (new Date().getUTCHours() + 12) % 24;
  const window = { cron: `0 ${inHalfADay} * * *`, durationSeconds: 3600 };
  await box.patch(AUTOMATIONS, 'web', { spec: { suspend: false, window } });
  await untilProgress(box, 'WaitingForWindow');
  expect(await box.list(ROLLOUTS)).toEqual([]);

  await box.patch(AUTOMATIONS, 'web', { spec: { window: { durationSeconds: 20 * 3600 } } });
  await idleAfter(box, 1);
  expect(await runReasons(box)).toEqual(['ConfigMap api (v) changed']);
  // The other Pod's container would not have come back.
  expect(stoppedPods(box)).toEqual(['web']);
});

scenario('a schedule restarts the named container, and a deleted run is not made again', async (box) => {
  const app = container('app', { onTerm: awaitSignal('go') });
  await startWorkload(
    box,
    'StatefulSet',
    pod('web', [app, container('other')], { terminationGracePeriodSeconds: 200 }),
    2,
  );
  const inAMoment = new Date(Date.now() + 70_000);
  // Kathmandu is 5 h 45 min ahead of UTC all year.
  const local = new Date(inAMoment.getTime() + (5 * 60 + 45) * 60_000);
  const schedule = { cron: `${local.getUTCMinutes()} ${local.getUTCHours()} * * *`, timeZone: 'Asia/Kathmandu' };
  await follow(box, { rollout: { ...OF_SET, containers: [{ name: 'app' }] }, onConfigChange: undefined, schedule });
  const due = `${inAMoment.toISOString().slice(0, 16)}:00Z`;

  await box.saw('app', 'term');
  const { status } = await untilProgress(box, 'Running');
  expect(Date.parse(status.nextScheduleTime) - Date.parse(due)).toBe(86_400_000);
  expect(await runReasons(box)).toEqual([`the schedule "${schedule.cron}" was due at ${due}`]);
  await box.delete(ROLLOUTS, status.lastRollout);
  box.signal('go');
  expect((await idleAfter(box, 1)).status).toMatchObject({ runs: 1, lastScheduleTime: due });
  await box.saw('app', 'start', { pod: 'web-1', nth: 2 });
  expect([stoppedPods(box), stoppedPods(box, 'other'), await box.list(ROLLOUTS)]).toEqual([['web-1'], [], []]);
});

scenario('it can come before its workload, and follows a workload that is made anew', async (box) => {
  await createMap(box, 'web', { v: '1' });
  await createAutomation(box);
  expect(await untilReady(box, 'False')).toMatchObject({ reason: 'TargetNotFound' });
  const template = pod('web', [reader('app', 'web', 'v')]);
  await startWorkload(box, 'Deployment', template, 1);
  await untilReady(box);
  await box.kubectl(['delete', 'deployment/web', '--cascade=foreground']);
  await until('no Pod', async () => (await kube.list(PODS, { namespace: box.namespace })).length === 0);

  await createMap(box, 'second', { v: '1' });
  const [{ metadata }] = await startWorkload(box, 'Deployment', pod('web', [reader('app', 'second', 'v')]), 1);
  await box.until(AUTOMATIONS, 'web', 'the new source', ({ status }) => status.sources?.[0]?.name === 'second');
  await editMap(box, 'second', { v: '2' });
  await idleAfter(box, 1);
  expect(valuesRead(box)[metadata.name]).toEqual(['1', '2']);
});
