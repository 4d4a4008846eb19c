import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { clusterFlags, restartFlags } from '../../../src/cli/flags.ts';

const page = readFileSync('docs/kubectl-crr.md', 'utf8');

test("the reference's table has the flags of restart, and no others", () => {
  const documented = [...page.matchAll(/^\|(?:`-\w`, )?`(--[\w-]+)`\|/gm)].map(([, flag]) => flag);
  expect(new Set(documented)).toEqual(new Set(restartFlags().map(({ long }) => long)));
});

test.each(clusterFlags().map(({ long }) => long))('the reference names %s', (flag) => {
  expect(page).toContain(`\`${flag}\``);
});
