// What bounds an automation: the size of its status, the places for runs, and its requester's rights.
import { expect } from '@jest/globals';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { untilReady } from '../support/automations.ts';
import { until } from '../support/cluster.ts';
import { createMap, editMap, follow, OF_SET, reader, untilProgress, untilStale } from '../support/followed.ts';
import { container, pod } from '../support/pods.ts';
import { Sandbox } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { may, user } from '../support/users.ts';
import { startWorkload } from '../support/workloads.ts';

const many = (length, make) => Array.from({ length }, (_, index) => make(index));

scenario('the status stays small when a hundred sources with long keys all change, and the run starts', async (box) => {
  const names = many(100, (index) => `source-${index}`);
  const dataOf = (value) => Object.fromEntries(many(32, (index) => [`K${index}`.padEnd(240, 'x'), value]));
  for (const name of names) await createMap(box, name, dataOf('old'));
  const envFrom = names.map((name) => ({ configMapRef: { name } }));
  await startWorkload(box, 'StatefulSet', pod('web', [container('app', { envFrom })]), 1);
  await follow(box, { rollout: OF_SET, suspend: true });

  for (const name of names) await editMap(box, name, dataOf('new'));
  const hasAllChanges = ({ sources }) => sources.filter(({ changeTimes }) => changeTimes?.['data.*']).length === 100;
  await untilProgress(box, 'WaitingForResume', hasAllChanges);
  await box.patch(AUTOMATIONS, 'web', { spec: { suspend: false } });
  const { status } = await untilProgress(box, 'Running');
  expect(status).toMatchObject({ runs: 1, stale: 1 });
  // The keys' names alone take 768,000 characters.
  expect(JSON.stringify(status).length).toBeLessThan(150_000);
});

/** Resolves once a change has made so many workloads stale. Their runs drain for longer than the test lasts. */
async function changeWorkloads(box, count) {
  await createMap(box, 'web', { v: 'old' });
  const labels = { followed: 'true' };
  const templates = many(count, (index) => pod(`web${index}`, [reader('app', 'web', 'v')], { labels }));
  await Promise.all(templates.map((template) => startWorkload(box, 'StatefulSet', template, 1)));
  const strategy = { unreadyGracePeriodSeconds: 600 };
  await follow(box, { rollout: { targetRef: undefined, selector: { matchLabels: labels }, strategy } });
  await editMap(box, 'web', { v: 'new' });
}

scenario('a namespace gets a run while two others hold all the places', async (box) => {
  const others = await Promise.all([Sandbox.create(), Sandbox.create()]);
  const untilAtWork = (one, count) =>
    until(`${count} runs at work`, async () => (await one.list(REQUESTS)).length === count);
  try {
    // Another test's run may hold a place for a while.
    await Promise.all(others.map((other) => changeWorkloads(other, 10).then(() => untilAtWork(other, 10))));
    await changeWorkloads(box, 2);
    await untilAtWork(box, 1);
    expect(await box.list(ROLLOUTS)).toHaveLength(1);
  } finally {
    await Promise.all(others.map((other) => other.dispose()));
  }
  await untilAtWork(box, 2);
});

scenario('a requester who has lost the right shows before any change, and the right mends that', async (box) => {
  await createMap(box, 'web', { v: '1' });
  await startWorkload(box, 'StatefulSet', pod('web', [reader('app', 'web', 'v')]), 1);
  const client = await user(box, 'developer');
  await follow(box, { rollout: OF_SET, client });

  await box.kubectl(['delete', 'rolebinding', 'developer']);
  await until('the rights to go', async () => !(await may(client, 'create', ROLLOUTS, box.namespace)));
  // The controller checks each hour, and after an edit. This edit keeps the requester.
  await box.patch(AUTOMATIONS, 'web', { spec: { historyLimit: 2 } });
  expect(await untilReady(box, 'False')).toMatchObject({
    reason: 'RunRefused',
    message: expect.stringContaining(`its requester "developer" may not create ${ROLLOUTS.plural}`),
  });

  await user(box, 'developer');
  await untilReady(box);
  expect((await untilStale(box, [])).status.runs).toBeUndefined();
});
