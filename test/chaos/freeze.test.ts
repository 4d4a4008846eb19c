// The other tests trust a freeze to begin at once. One that hangs holds the node for minutes, and spoils their verdicts.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeEach, expect, test } from '@jest/globals';
import { heal, keepReplicasOff, whileFrozen } from '../support/faults.ts';
import { container, pod, shell } from '../support/pods.ts';
import { inSandbox } from '../support/scenario.ts';

/** About one freeze in 75 meets runc in the middle of starting a process. */
const FREEZES = 200;

beforeEach(() => heal());
afterAll(() => heal());

test(
  'a node that keeps starting processes freezes every time',
  inSandbox(async (box) => {
    await keepReplicasOff(2);
    const busy = container('app', {
      onStart: 'while :; do echo >>/witness/ticks; sleep 0.05; done &',
      readinessProbe: { ...shell('true'), periodSeconds: 1, timeoutSeconds: 10 },
    });
    await Promise.all([1, 2, 3, 4, 5, 6].map((n) => box.start(pod(`busy-${n}`, [busy], { nodeName: 'node2' }))));
    const ticks = () => statSync(`${box.dir}/ticks`).size;

    for (let round = 0; round < FREEZES; round++) {
      await whileFrozen(2, async () => {
        const before = ticks();
        await sleep(50);
        expect(ticks()).toBe(before);
      });
      await sleep(100);
    }
    expect(ticks()).toBeGreaterThan(FREEZES);
  }),
);
