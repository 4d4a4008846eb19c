// The docs and the chart name the same things.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { CHART } from './render.ts';

const read = (path) => readFileSync(path, 'utf8');
const manual = read('docs/reference/chart.md');
const values = parse(read(`${CHART}/values.yaml`));

/** The rows under a heading whose first cell is code, without the backticks. */
function table(heading) {
  const section = manual.split(/^#+ /m).find((text) => text.startsWith(`${heading}\n`));
  const rows = section.split('\n').filter((line) => line.startsWith('| `'));
  return rows.map((row) =>
    row
      .split('|')
      .slice(1)
      .map((cell) => cell.trim().replaceAll('`', '')),
  );
}

/** Each value that the schema knows, as [path, default]. */
function settings({ properties }, defaults, prefix = '') {
  return Object.entries(properties).flatMap(([key, schema]) =>
    schema.properties && Object.keys(defaults[key]).length > 0
      ? settings(schema, defaults[key], `${prefix}${key}.`)
      : [[prefix + key, defaults[key]]],
  );
}

test('the documented values and defaults are those of the schema and of values.yaml', () => {
  const known = settings(JSON.parse(read(`${CHART}/values.schema.json`)), values).filter(([path]) => path !== 'global');
  const documented = table('Values').map(([path, text]) => [path, parse(text)]);
  expect(new Map(documented)).toEqual(new Map(known));
});

test('the chart takes every value that the platforms are said to need', () => {
  const settingsOfPlatforms = read('docs/platforms.md').match(/(?<=`)(daemon|webhook|controller)\.[\w.]+=[^`]+(?=`)/g);
  expect(settingsOfPlatforms.length).toBeGreaterThan(5);
  for (const setting of settingsOfPlatforms)
    execFileSync('helm', ['template', CHART, '--kube-version=1.30.0', '--set', setting]);
});
