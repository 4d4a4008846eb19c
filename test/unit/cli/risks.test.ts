import { describe, expect, test } from '@jest/globals';
import { confirm } from '../../../src/cli/restart/confirm.ts';
import { requestSpecOf, rolloutSpecOf } from '../../../src/cli/restart/manifest.ts';
import { adviseOnSurroundings } from '../../../src/domain/advice/surroundings.ts';
import { pod } from '../../support/cli-fixtures.ts';

const budget = (disruptionsAllowed, othersReady, spec) => ({
  object: {
    metadata: { name: 'pdb' },
    spec: { selector: {}, minAvailable: 2, ...spec },
    status: { disruptionsAllowed, desiredHealthy: 2, currentHealthy: 1 },
  },
  othersReady,
});
const service = (othersReady, spec) => ({
  object: { metadata: { name: 'shop' }, spec: { selector: { app: 'web' }, ...spec } },
  othersReady,
});
const spec = { containers: [{ name: 'app', readinessProbe: {} }] };
const unready = pod('web', { ready: false, spec });
const gated = pod('web', { gate: true, spec });

test.each([
  ['a budget with room', { budgets: [budget(1, 2)] }, {}, []],
  ['a budget whose Pods may not be listed', { budgets: [budget(1, undefined)] }, {}, []],
  ['a spent budget', { budgets: [budget(0, 2)] }, {}, ['OverdrawsBudget']],
  ['a budget whose room another restart is about to take', { budgets: [budget(1, 1)] }, {}, ['OverdrawsBudget']],
  ['a spent budget that is respected', { budgets: [budget(0, 1)] }, { respectBudgets: true }, ['WaitsForBudget']],
  ['an unready Pod', { pod: unready, budgets: [budget(0, 1)], services: [service(0)] }, {}, []],
  [
    'an unready Pod under IfHealthyBudget',
    { pod: unready, budgets: [budget(0, 1, { unhealthyPodEvictionPolicy: 'IfHealthyBudget' })] },
    {},
    ['OverdrawsBudget'],
  ],
  ['the last ready Pod', { pod: gated, services: [service(0)] }, {}, ['LastReadyPod']],
  ['a gated Pod among others', { pod: gated, services: [service(1)] }, {}, []],
  ['a Pod without the gate among others', { services: [service(1)] }, {}, []],
  ['a Pod without a probe', { pod: pod(), services: [service(1)] }, {}, ['NoProbe']],
  ['a Pod without a probe, with --now', { pod: pod(), services: [service(1)] }, { now: true }, []],
])('the risks of %s', (_, { pod: target = pod('web', { spec }), budgets = [], services = [] }, flags, codes) => {
  const surroundings = {
    budgets: budgets.map(({ object }) => object),
    services: services.map(({ object }) => object),
    othersReady: new Map([...budgets, ...services].map(({ object, othersReady }) => [object, othersReady])),
  };
  const request = requestSpecOf(target, ['app'], flags);
  const advice = adviseOnSurroundings(request, target, surroundings, flags.respectBudgets && 'the restart');
  expect([...advice].map(({ code }) => code)).toEqual(codes);
});

test("forcing a Job's regular container needs a yes even without a terminal, and its native sidecar does not", async () => {
  const ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', name: 'work', controller: true }];
  const ofJob = pod('work-1', {
    sidecars: ['mesh'],
    metadata: { ownerReferences },
    spec: { restartPolicy: 'OnFailure' },
  });
  function force(name) {
    const spec = requestSpecOf(ofJob, [name], { now: true });
    return confirm([{ manifest: { spec }, steps: [{ pod: ofJob, spec }] }], undefined, { canAsk: false });
  }
  await expect(force('app')).rejects.toThrow(/in work-1, container app .* completes the Job/);
  await expect(force('mesh')).resolves.toBeUndefined();
});

describe('the flags', () => {
  const urgent = { forceRecreate: true, terminationGracePeriodSeconds: 0 };

  test('--now leaves the gate of one Pod alone', () => {
    expect(requestSpecOf(gated, ['app'], { now: true }).strategy).toEqual(urgent);
  });

  test("--now, --together and --canary reach a rollout, and turn off the controller's default drain", () => {
    expect(rolloutSpecOf({ selector: {} }, ['app'], { now: true, together: true, canary: 0 })).toMatchObject({
      strategy: { ...urgent, stopTogether: true, unreadyGracePeriodSeconds: 0 },
      canarySeconds: 0,
    });
  });
});
