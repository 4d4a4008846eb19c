// A few of the faults. test/chaos has all of them.
import { afterAll, describe, expect, test } from '@jest/globals';
import { FAULT, heal } from '../support/faults.ts';
import { strikeAtEveryStep } from '../support/faults-steps.ts';
import { inSandbox } from '../support/scenario.ts';

afterAll(() => heal());

describe('at every step, a request ends with one stop, a verdict and an open gate when', () => {
  for (const fault of [FAULT.daemonKilled, FAULT.containerdKilled, FAULT.leaderKilled]) {
    test(
      fault.name,
      inSandbox((box) => strikeAtEveryStep(box, fault)),
    );
  }

  test(
    'the leader shuts down, which frees the Lease',
    inSandbox(async (box) => {
      expect(await strikeAtEveryStep(box, FAULT.leaderStopped)).toMatchObject({ wasReleased: true });
    }),
  );
});
