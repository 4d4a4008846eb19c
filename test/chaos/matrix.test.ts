import { afterAll, describe, test } from '@jest/globals';
import { FAULT, heal, report } from '../support/faults.ts';
import { strikeAtEveryStep } from '../support/faults-steps.ts';
import { inSandbox } from '../support/scenario.ts';

afterAll(() => heal());

describe('at every step, a request ends with one stop, a verdict and an open gate when', () => {
  for (const fault of Object.values(FAULT)) {
    test(
      fault.name,
      inSandbox(async (box) => {
        const { handoverSeconds } = (await strikeAtEveryStep(box, fault)) ?? {};
        if (handoverSeconds) report(`handover when ${fault.name}: ${handoverSeconds.toFixed(2)} s`);
      }),
    );
  }
});
