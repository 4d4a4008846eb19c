import { expect, test } from '@jest/globals';
import { pino } from 'pino';
import { labelsOf } from '../../../src/daemon/runtime.ts';
import { finishStop } from '../../../src/daemon/stop.ts';
import { admitted, instance, podWith } from '../request/builders.ts';

test.each([
  ['running', ['hook', 'signal']],
  ['exited', []],
])('an instance that is %s once its claim has been stored', async (state, expected) => {
  const containers = [{ name: 'app', lifecycle: { preStop: { httpGet: { port: 80 } } } }];
  const request = admitted(podWith(instance(0), { spec: { containers } }));
  const acts = [];
  const job = {
    request,
    order: { name: 'app', gracePeriodSeconds: 30 },
    runtime: {
      inspect: async () => ({ state, labels: labelsOf(request, 'app') }),
      stop: async () => acts.push('signal'),
    },
    runHook: async () => acts.push('hook'),
    reporter: { write: async () => {} },
    journal: { add() {}, remove() {} },
    claimed: new Set(),
    log: pino({ level: 'silent' }),
    isHeldBack: () => false,
    setHoldsBackSidecars() {},
  };
  await finishStop(job, { name: 'app', phase: 'RunningHook', containerID: 'containerd://app-0' }, false);
  expect(acts).toEqual(expected);
});
