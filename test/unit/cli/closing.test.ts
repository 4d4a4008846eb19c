import { expect, test } from '@jest/globals';
import { failureLines, stillRunningLines, successLines } from '../../../src/cli/progress/closing.ts';
import { viewOf } from '../../../src/cli/view/view.ts';
import { child, kubectl, request, rollout, textOfLines, verdict } from '../../support/cli-fixtures.ts';

const SUCCESS = verdict('True', 'Recreated');
const withConfig = (ending, status) => ({
  ...ending,
  conditions: [...ending.conditions, { type: 'ConfigCurrent', status, reason: 'Forbidden', message: 'run: kubectl x' }],
});
const NOTE = 'the configuration was not verified: run: kubectl x\n';

test('a configuration that was not verified is told on a line that ends with its remedy', () => {
  expect(textOfLines(successLines(viewOf(request(withConfig(SUCCESS, 'Unknown')))))).toContain(`\nNote: ${NOTE}`);
  const failed = request(withConfig(verdict('False', 'ReplacementFailed'), 'Unknown'));
  expect(textOfLines(failureLines(viewOf(failed), [], kubectl))).toContain(`\nNote: ${NOTE}`);
  expect(textOfLines(successLines(viewOf(request(withConfig(SUCCESS, 'True')))))).not.toContain('Note');
});

test('a rollout tells it once, with the number of Pods', () => {
  const requests = ['Unknown', 'True', 'Unknown'].map((status, n) => child(`pod-${n}`, withConfig(SUCCESS, status)));
  expect(textOfLines(successLines(viewOf(rollout({ ...SUCCESS, succeeded: 3 }), requests)))).toBe(
    `Succeeded: 3 of 3 Pods restarted in 12s.\nNote: in 2 Pods ${NOTE}`,
  );
});

test('a run that has paused by itself is said to be paused, with the ways to resume and to cancel it', () => {
  const paused = rollout({ ...verdict('Unknown', 'Paused'), succeeded: 1 }, { spec: { pauseAfter: 1 } });
  expect(textOfLines(stillRunningLines(viewOf(paused), kubectl))).toMatch(
    /is paused\.\n.*crr resume .*\n.*crr cancel /,
  );
});
