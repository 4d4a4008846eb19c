// The lint shows that the generated blocks are up to date. These tests show that they leave nothing out.
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { policyRules } from '../../../src/api/schema/policy.ts';
import { rolloutSpec } from '../../../src/api/schema/rollout.ts';
import { clusterFlags } from '../../../src/cli/flags.ts';
import { VERBS } from '../../../src/cli/program.ts';

const read = (page) => readFileSync(`docs/reference/${page}`, 'utf8');

/** The first cells of a generated block's rows. */
function namesIn(page, block) {
  const [text] = read(page).split(`<!-- generated: ${block} -->`)[1].split('<!-- end -->');
  return [...text.matchAll(/^\| `(.+?)` \|/gm)].map(([, name]) => name).sort();
}

/** A hidden flag exists only to be refused. */
const namesOf = (options) => options.flatMap(({ flags, hidden }) => (hidden ? [] : flags)).sort();

test.each(VERBS)('$name is among the tasks, and its table has its flags and no others', ({ name, flags }) => {
  expect(read('kubectl-crr.md').split('\n## ')[0]).toContain(`\`kubectl crr ${name}`);
  expect(namesIn('kubectl-crr.md', `kubectl crr ${name}`)).toEqual(namesOf(flags?.() ?? []));
});

test('the flags that every command takes have a table of their own', () => {
  expect(namesIn('kubectl-crr.md', 'flags of every command')).toEqual(namesOf(clusterFlags()));
});

test.each([
  ['rollouts.md', 'ContainerRecreateRollout spec', /^\w+$/, rolloutSpec],
  ['policies.md', 'ContainerRecreatePolicy spec', /(?<=^rules\.)\w+$/, policyRules],
])('%s lists exactly the fields of its schema', (page, block, field, schema) => {
  const documented = namesIn(page, block).flatMap((path) => path.match(field) ?? []);
  expect(documented).toEqual(Object.keys(schema.properties).sort());
});
