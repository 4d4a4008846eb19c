import { expect, test } from '@jest/globals';
import { watchCheck } from '../../../src/daemon/requests.ts';

// One character for each probe, 3 s apart: w is an open watch, and r is a ready daemon.
test.each([
  ['is unready until its watch has opened', '--ww', '--rr'],
  ['stays ready through short gaps, however many', 'w----w----w', 'rrrrrrrrrrr'],
  ['turns unready after 15 s without a watch, and recovers at once', 'w-------w', 'rrrrrr--r'],
])('a daemon %s', (_, watching, ready) => {
  let probe = 0;
  const check = watchCheck(
    () => watching[probe] === 'w',
    () => probe * 3000,
  );
  let seen = '';
  for (; probe < watching.length; probe++) seen += check() ? '-' : 'r';
  expect(seen).toBe(ready);
});
