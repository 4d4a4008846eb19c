import { expect, test } from '@jest/globals';
import { recordsToRemove } from '../../../src/daemon/records.ts';

const record = (restartCount, state = 'exited') => ({ restartCount, state });

test.each([
  ['every exited record, oldest first', [record(3), record(1), record(2)], [1, 2, 3]],
  ['none beside a running replacement', [record(3), record(4, 'running')], []],
  ['none beside one that is being started', [record(3), record(4, 'created')], []],
  ['none beside a replacement that has crashed', [record(3), record(4)], []],
  ['none if the stopped instance may still run', [record(2), record(3, 'unknown')], []],
])('after the stop of instance 3, it removes %s', (_, instances, removed) => {
  expect(recordsToRemove(instances, 3).map(({ restartCount }) => restartCount)).toEqual(removed);
});
