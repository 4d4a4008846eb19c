import { expect } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { BUDGETS } from '../../src/kube/resources.ts';
import { refusalOf } from '../support/cluster.ts';
import { container, pod } from '../support/pods.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { untilRefused, user } from '../support/users.ts';
import {
  createRollout,
  fewestReadyDuring,
  finished,
  mostDownAtOnce,
  readyPods,
  restartCounts,
  startBudget,
  startWorkload,
  waitingFor,
} from '../support/workloads.ts';

// The Pod stays Ready while it stops, so the budget's own status does not show the restart.
const slow = (name) => container(name, { onTerm: 'sleep 1' });

scenario('a budget holds back a rollout with maxUnavailable 100%, although its status lags', async (box) => {
  await startWorkload(box, 'Deployment', pod('web', [slow('app')]), 4);
  await startBudget(box, 3, 1);
  const fewest = await fewestReadyDuring(box, async () => {
    await createRollout(box, { maxUnavailable: '100%' });
    expect(await finished(box)).toMatchObject({ succeeded: 4 });
  });
  // The kubelet may report a replacement without ever showing its Pod as unready.
  expect([3, 4]).toContain(fewest);
  expect(mostDownAtOnce(box)).toBe(1);
  expect(await restartCounts(box)).toEqual([1, 1, 1, 1]);
});

scenario('two rollouts at once share one budget', async (box) => {
  const names = ['app', 'proxy'];
  await startWorkload(box, 'Deployment', pod('web', [container('app'), container('proxy')], { gated: true }), 4);
  await startBudget(box, 3, 1);
  const fewest = await fewestReadyDuring(box, async () => {
    const spec = { maxUnavailable: '100%', strategy: { unreadyGracePeriodSeconds: 0 } };
    await Promise.all(names.map((name) => createRollout(box, { ...spec, name, containers: [name] })));
    for (const name of names) expect(await finished(box, name)).toMatchObject({ succeeded: 4 });
  });
  expect(fewest).toBe(3);
  for (const name of names) expect(await restartCounts(box, name)).toEqual([1, 1, 1, 1]);
});

scenario('of four drained requests at once, only as many start as the budget allows', async (box) => {
  const pods = await startWorkload(box, 'Deployment', pod('web', [container('app')], { gated: true }), 4);
  const client = await user(box, 'developer');
  await startBudget(box, 4, 0);
  // Asking to wait for the budget lets all four be admitted while it is spent, so that they race when it opens.
  const metadata = { annotations: { [ANNOTATION.respectBudgets]: 'true' } };
  const strategy = { unreadyGracePeriodSeconds: 1 };
  const requests = await Promise.all(
    pods.map(({ metadata: { name } }) => box.request(name, ['app'], { client, metadata, strategy })),
  );
  for (const {
    metadata: { name },
  } of requests) {
    await box.until(
      REQUESTS,
      name,
      'waiting',
      (request) => succeededConditionOf(request)?.reason === 'WaitingForBudget',
    );
  }

  const fewest = await fewestReadyDuring(box, async () => {
    await box.patch(BUDGETS, 'web', { spec: { minAvailable: 3 } });
    for (const request of requests) expect((await box.settled(request)).verdict.status).toBe('True');
  });
  expect(fewest).toBe(3);
  expect(await restartCounts(box)).toEqual([1, 1, 1, 1]);
});

scenario('the stop of a deleted request keeps its place in the budget', async (box) => {
  const lingering = container('app', { onTerm: awaitSignal('go') });
  const pods = await startWorkload(
    box,
    'Deployment',
    pod('web', [lingering], { terminationGracePeriodSeconds: 200 }),
    3,
  );
  const [first, second, third] = pods.map(({ metadata }) => metadata.name);
  await startBudget(box, 2, 1);
  await box.request(first, ['app'], { name: 'deleted' });
  await box.saw('app', 'term');
  await box.delete(REQUESTS, 'deleted');

  const metadata = { annotations: { [ANNOTATION.respectBudgets]: 'true' } };
  const requests = await Promise.all([second, third].map((name) => box.request(name, ['app'], { name, metadata })));
  for (const name of [second, third]) {
    const request = await box.until(REQUESTS, name, 'planned', succeededConditionOf);
    expect(succeededConditionOf(request).reason).toBe('WaitingForBudget');
  }
  box.signal('go');
  for (const request of requests) expect((await box.settled(request)).verdict.status).toBe('True');
  expect(mostDownAtOnce(box)).toBe(1);
});

scenario('a request that queued behind a drain waits for a spent budget', async (box) => {
  const app = container('app', { onTerm: awaitSignal('go') });
  const template = pod('web', [app, container('proxy')], { gated: true, terminationGracePeriodSeconds: 200 });
  const [
    {
      metadata: { name },
    },
  ] = await startWorkload(box, 'Deployment', template, 1);
  await startBudget(box, 1, 0);
  const drained = await box.request(name, ['app'], { strategy: { unreadyGracePeriodSeconds: 0 } });
  await box.saw('app', 'term');
  const metadata = { annotations: { [ANNOTATION.respectBudgets]: 'true' } };
  await box.request(name, ['proxy'], { name: 'queued', metadata });
  box.signal('go');

  await box.settled(drained);
  await readyPods(box, 1);
  const queued = await box.until(
    REQUESTS,
    'queued',
    'first',
    (request) => succeededConditionOf(request)?.reason !== 'Queued',
  );
  expect([succeededConditionOf(queued).reason, box.story('proxy')]).toEqual(['WaitingForBudget', ['start']]);
});

policyScenario(
  'respectDisruptionBudgets refuses while the budget is spent, and holds in a race',
  async (box, addPolicy) => {
    const pods = await startWorkload(box, 'Deployment', pod('web', [container('app')], { gated: true }), 4);
    const client = await user(box, 'developer');
    await startBudget(box, 4, 0);
    await addPolicy({ rules: { respectDisruptionBudgets: true } });
    const options = {
      client,
      metadata: { annotations: { [ANNOTATION.respectBudgets]: 'false' } },
      strategy: { unreadyGracePeriodSeconds: 1 },
    };
    const dryRun = () => box.request(pods[0].metadata.name, ['app'], { ...options, dryRun: true });
    await untilRefused(dryRun, 'rule respectDisruptionBudgets: PodDisruptionBudget web allows no disruption');

    // A rollout is admitted, and waits.
    await createRollout(box, { client });
    expect((await waitingFor(box, 'WaitingForBudget')).message).toContain('PodDisruptionBudget web');
    await box.kubectl(['delete', 'crro', 'roll']);
    await box.patch(BUDGETS, 'web', { spec: { minAvailable: 3 } });
    await box.until(BUDGETS, 'web', 'room', ({ status }) => status.disruptionsAllowed === 1);

    let admitted;
    const fewest = await fewestReadyDuring(box, async () => {
      const outcomes = await Promise.allSettled(
        pods.map(({ metadata }) => box.request(metadata.name, ['app'], options)),
      );
      admitted = outcomes.flatMap(({ value }) => value ?? []);
      // One that arrives after the first Pod has left service is refused instead.
      for (const { reason } of outcomes) if (reason) expect(reason.message).toContain('respectDisruptionBudgets');
      for (const request of admitted) expect((await box.settled(request)).verdict.status).toBe('True');
    });
    expect(fewest).toBe(3);
    for (const { metadata } of admitted) expect(metadata.annotations[ANNOTATION.respectBudgets]).toBe('true');
    const optOut = box.patch(REQUESTS, admitted[0].metadata.name, { metadata: options.metadata }, { client });
    expect((await refusalOf(optOut)).message).toContain('is fixed at creation');
  },
);
