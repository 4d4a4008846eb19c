// What must not hold a run up.
import { expect } from '@jest/globals';
import { ROLLOUTS } from '../../src/api/resources.ts';
import { PODS } from '../../src/kube/resources.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { firstRun } from '../support/automations.ts';
import { crr } from '../support/cli.ts';
import { createMap, editMap, reader, untilStale, valuesRead, verdictOf } from '../support/followed.ts';
import { container, execHook, pod, shell } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import {
  createRollout,
  finished,
  mostDownAtOnce,
  startBudget,
  startWorkload,
  stoppedPods,
  waitingFor,
} from '../support/workloads.ts';

const AN_HOUR = { terminationGracePeriodSeconds: 3600 };
const NOW = 'restart sts/web --now --yes --min-started 0';

/** Scales three workers down to two. Resolves to the names of those that stay, while the third finishes its work. */
async function scaleAway(box) {
  await createMap(box, 'web', { v: '1' });
  const lifecycle = execHook(`[ ! -e /witness/$POD.busy ] || ${awaitSignal('done')}`);
  const template = pod('web', [reader('app', 'web', 'v', { lifecycle })], AN_HOUR);
  const [busy, ...others] = (await startWorkload(box, 'Deployment', template, 3)).map(({ metadata }) => metadata.name);
  box.signal(`${busy}.busy`);
  await box.patch(PODS, busy, { metadata: { annotations: { 'controller.kubernetes.io/pod-deletion-cost': '-1' } } });
  await box.patch(workloadResource('Deployment'), 'web', { spec: { replicas: 2 } });
  await box.saw('app', 'hook', { pod: busy });
  return others;
}

scenario('a change reaches the live Pods while one that was scaled away takes an hour to end', async (box) => {
  const live = await scaleAway(box);
  expect((await crr(box, 'auto deploy/web --on-config-change')).code).toBe(0);
  await editMap(box, 'web', { v: '2' });

  expect(await firstRun(box)).toMatchObject({ succeeded: 2, canaryPassed: true, verdict: { status: 'True' } });
  expect(live.map((name) => valuesRead(box)[name].join())).toEqual(['1,2', '1,2']);
  expect([stoppedPods(box).toSorted(), mostDownAtOnce(box)]).toEqual([live, 1]);
  const [first, second] = box.witness().filter(({ text }) => text === 'read 2');
  expect(second.at - first.at).toBeGreaterThan(60);
});

scenario('nor does such a Pod hold up a rollout by selector, or cause a warning', async (box) => {
  const live = await scaleAway(box);
  const warnings = [];
  await createRollout(box, { selector: { matchLabels: { app: 'web' } }, onWarning: (text) => warnings.push(text) });
  expect(await finished(box)).toMatchObject({ succeeded: 2, verdict: { status: 'True' } });
  expect([stoppedPods(box).toSorted(), mostDownAtOnce(box)]).toEqual([live, 1]);
  expect(warnings.join()).not.toContain('maxUnavailable');
});

scenario('a Pod that is being deleted counts until its workload no longer wants it', async (box) => {
  const lifecycle = execHook(`[ $POD != web-1 ] || ${awaitSignal('done')}`);
  await startWorkload(box, 'StatefulSet', pod('web', [container('app', { lifecycle })], AN_HOUR), 2);
  await box.kubectl(['delete', 'pod', 'web-1', '--wait=false']);
  await createRollout(box, { kind: 'StatefulSet' });
  expect((await waitingFor(box, 'WaitingForAvailability')).message).toContain('web-1');
  expect(stoppedPods(box)).toEqual([]);

  await box.patch(workloadResource('StatefulSet'), 'web', { spec: { replicas: 1 } });
  expect(await finished(box)).toMatchObject({ succeeded: 1, verdict: { status: 'True' } });
});

const STUCK = {
  'on a container that ignores SIGTERM': { options: { ignoresTerm: true }, stuckAt: 'term', first: ['1', '2'] },
  'on a replacement that never turns ready': {
    options: { readinessProbe: { ...shell('[ $POD$n != web-22 ]'), periodSeconds: 2, timeoutSeconds: 10 } },
    stuckAt: 'read 2',
    first: ['1', '2', '2'],
  },
};

for (const [how, { options, stuckAt, first }] of Object.entries(STUCK)) {
  scenario(`--now goes ahead of an automation's run that is stuck ${how}, and serves its change`, async (box) => {
    await createMap(box, 'web', { v: '1' });
    await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v', options)], AN_HOUR), 3);
    expect((await crr(box, 'auto sts/web --on-config-change')).code).toBe(0);
    await editMap(box, 'web', { v: '2' });
    await box.saw('app', stuckAt);

    expect(await crr(box, NOW)).toMatchObject({ code: 0 });
    expect(verdictOf(await untilStale(box, []), 'Ready')).toBe('True Watching');
    expect(valuesRead(box)).toEqual({ 'web-0': ['1', '2'], 'web-1': ['1', '2'], 'web-2': first });
    expect(mostDownAtOnce(box)).toBe(1);
  });
}

scenario('a rollout that --now has overtaken restarts none of its containers again', async (box) => {
  await startWorkload(box, 'StatefulSet', pod('web', [container('app', { ignoresTerm: true })], AN_HOUR), 3);
  await startBudget(box, 2, 1);
  await createRollout(box, { kind: 'StatefulSet' });
  await box.saw('app', 'term');

  expect(await crr(box, NOW)).toMatchObject({ code: 0 });
  expect(await finished(box)).toMatchObject({ succeeded: 1, skipped: 2, verdict: { status: 'True' } });
  expect([stoppedPods(box), (await box.list(ROLLOUTS)).length]).toEqual([['web-2', 'web-1', 'web-0'], 2]);
});
