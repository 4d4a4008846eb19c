// What one of a Pod's requests may not do to the others.
import { expect } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { BUDGETS, PODS } from '../../src/kube/resources.ts';
import { until } from '../support/cluster.ts';
import { gateOf, inService, verdictOn } from '../support/faults-witness.ts';
import { container, execHook, pod } from '../support/pods.ts';
import { refuseStatusWrites } from '../support/refusals.ts';
import { awaitSignal } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { startBudget, startWorkload } from '../support/workloads.ts';

const ONE_RESTART = ['start', 'term', 'exit', 'start'];
const FORCED = { strategy: { forceRecreate: true } };
const firstReasonOf = async (box, name) =>
  succeededConditionOf(await box.until(REQUESTS, name, 'planned', succeededConditionOf)).reason;

scenario('a forced request for one container lets an earlier request restart its other container', async (box) => {
  const app = container('app', { lifecycle: execHook(awaitSignal('go')) });
  await box.start(pod('web', [app, container('b')], { terminationGracePeriodSeconds: 200 }));
  await box.request('web', ['app', 'b'], { name: 'earlier' });
  await box.saw('app', 'hook');
  await box.request('web', ['app'], { name: 'forced', ...FORCED });
  expect(await firstReasonOf(box, 'forced')).toBe('Queued');
  box.signal('go');

  expect((await verdictOn(box, 'earlier')).states).toMatchObject([
    { name: 'app', isKilled: true },
    { name: 'b', isKilled: true },
  ]);
  expect((await verdictOn(box, 'forced')).verdict.reason).toBe('Recreated');
  await box.saw('b', 'start', { nth: 2 });
  expect(box.story('b')).toEqual(ONE_RESTART);
});

scenario('a request that waits for a budget holds up no other request of its Pod', async (box) => {
  const template = pod('web', [container('app'), container('forced'), container('plain')]);
  const [{ metadata }] = await startWorkload(box, 'Deployment', template, 1);
  await startBudget(box, 1, 0);
  const annotations = { [ANNOTATION.respectBudgets]: 'true' };
  // Its name keeps it first in the queue even if all three are created within one second.
  await box.request(metadata.name, ['app'], { name: 'budgeted', metadata: { annotations } });
  expect(await firstReasonOf(box, 'budgeted')).toBe('WaitingForBudget');

  for (const [name, options] of Object.entries({ forced: FORCED, plain: {} })) {
    await box.request(metadata.name, [name], { name, ...options });
    expect([name, await firstReasonOf(box, name)]).not.toEqual([name, 'Queued']);
    expect((await verdictOn(box, name)).verdict.reason).toBe('Recreated');
  }
  expect(box.story('app')).toEqual(['start']);

  await box.delete(BUDGETS, 'web');
  expect((await verdictOn(box, 'budgeted')).verdict.reason).toBe('Recreated');
  for (const name of ['app', 'forced', 'plain']) {
    await box.saw(name, 'start', { nth: 2 });
    expect(box.story(name)).toEqual(ONE_RESTART);
  }
});

scenario(
  "a refused status write skips neither the Pod's other requests, nor its gate, nor a finalizer",
  async (box) => {
    const app = container('app', { lifecycle: execHook(awaitSignal('go')) });
    const options = { gated: true, terminationGracePeriodSeconds: 200 };
    await box.start(pod('web', [app, container('b'), container('c')], options));
    const lift = await refuseStatusWrites(box, { refused: 'true' });
    try {
      await box.request('web', ['app'], { name: 'drained', strategy: { unreadyGracePeriodSeconds: 0 } });
      await box.saw('app', 'hook');
      expect(gateOf(await box.get(PODS, 'web'))).toBe('False');
      await box.request('web', ['b'], { name: 'refused' });
      await box.request('web', ['c'], { name: 'younger' });
      box.signal('go');

      await inService(box, 'web');
      const { verdict, metadata } = await verdictOn(box, 'drained');
      expect([verdict.reason, metadata.finalizers]).toEqual(['Recreated', undefined]);
      await until('the younger request to get a status', async () =>
        succeededConditionOf(await box.get(REQUESTS, 'younger')),
      );
      expect(succeededConditionOf(await box.get(REQUESTS, 'refused'))).toBeUndefined();
      expect(box.story('b')).toEqual(['start']);
    } finally {
      await lift();
    }

    for (const name of ['refused', 'younger']) expect((await verdictOn(box, name)).verdict.reason).toBe('Recreated');
    for (const name of ['b', 'c']) {
      await box.saw(name, 'start', { nth: 2 });
      expect(box.story(name)).toEqual(ONE_RESTART);
    }
  },
);
