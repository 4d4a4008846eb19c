// On a fresh machine Jest knows no times and starts the largest file first, so a short file that waits for
// minutes could end the run with nothing beside it.
import Sequencer from '@jest/test-sequencer';

/** The files that take longest, in the order in which they start. Jest orders the others. */
const FIRST = [
  'unit/promises/promises',
  'api/kubeconfig',
  'api/released-command-lines',
  'api/webhook-server',
  'e2e/not-blocking',
  'e2e/late-failures',
  'e2e/back-off',
  'e2e/verdicts',
  'e2e/automation',
  'e2e/automation-failures',
  'e2e/rollout',
  'e2e/config',
  'e2e/monitoring',
  'e2e/neighbours',
  'e2e/drain',
  'e2e/urgent',
  'e2e/incidents',
];

function rankOf({ path }) {
  const index = FIRST.findIndex((name) => path.endsWith(`/test/${name}.test.ts`));
  return index < 0 ? FIRST.length : index;
}

export default class LongestFirst extends Sequencer {
  sort(tests) {
    return super.sort(tests).toSorted((a, b) => rankOf(a) - rankOf(b));
  }
}
