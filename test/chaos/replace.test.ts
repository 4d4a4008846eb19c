// Replacements while the leader dies.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { ROLLOUTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { workloadResource } from '../../src/kube/workloads.ts';
import { until } from '../support/cluster.ts';
import { FAULT, heal } from '../support/faults.ts';
import { createMap, editMap, follow, idleAfter, nextSecond, reader, valuesRead } from '../support/followed.ts';
import { pod } from '../support/pods.ts';
import { inSandbox } from '../support/scenario.ts';
import { startWorkload } from '../support/workloads.ts';

const NAMES = ['a', 'b', 'c', 'd', 'e', 'f'];

test(
  'a leader that is killed at any step replaces each Pod once',
  inSandbox(async (box) => {
    await heal();
    await Promise.all(
      NAMES.map(async (name) => {
        await createMap(box, name, { v: '1' });
        await startWorkload(box, 'Deployment', pod(name, [reader('app', name, 'v')]), 1);
        const rollout = { targetRef: { kind: 'Deployment', name }, canarySeconds: undefined };
        await follow(box, { name, rollout, onConfigChange: { settleSeconds: 1, replacePods: 'IfNeeded' } });
      }),
    );
    await nextSecond();
    const strike = await FAULT.leaderKilled.aim();
    // The changes are spread out, so that the runs are at different steps.
    for (const name of NAMES) await editMap(box, name, { v: '2' }).then(() => sleep(200));
    await until('a run', async () => (await box.list(ROLLOUTS))[0], { everyMs: 20 });
    await strike(() => {});

    await Promise.all(NAMES.map((name) => idleAfter(box, 1, name)));
    const verdicts = (await box.list(ROLLOUTS)).map((one) => succeededConditionOf(one).message);
    expect(verdicts).toEqual(NAMES.map(() => 'replaced 1 Pod'));
    expect(await box.list(workloadResource('ReplicaSet'))).toHaveLength(2 * NAMES.length);
    expect(Object.values(valuesRead(box)).map(String)).toEqual([...NAMES.map(() => '1'), ...NAMES.map(() => '2')]);
  }),
);
