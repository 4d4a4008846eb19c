import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import {
  REQUEST_FAILURE_REASONS,
  ROLLOUT_FAILURE_REASONS,
  ROLLOUT_WAIT_REASONS,
  RELOAD_SUCCESS_REASON,
  SUCCESS_REASON,
} from '../../../src/api/reasons.ts';

/** The names in the first column of the tables under a heading. */
function documented(heading) {
  const section = readFileSync('docs/reference/rollouts.md', 'utf8')
    .split(/^#+ /m)
    .find((text) => text.startsWith(`${heading}\n`));
  return [...section.matchAll(/^\| `(\w+)` \|/gm)].map(([, name]) => name).sort();
}

test('the page lists exactly the reasons that a rollout can carry', () => {
  // A Pod that is gone is skipped.
  const inherited = REQUEST_FAILURE_REASONS.filter((reason) => reason !== 'PodGone');
  const reasons = [
    SUCCESS_REASON,
    RELOAD_SUCCESS_REASON,
    ...ROLLOUT_WAIT_REASONS,
    ...ROLLOUT_FAILURE_REASONS,
    ...inherited,
  ];
  expect(documented('Reasons')).toEqual(reasons.sort());
});
