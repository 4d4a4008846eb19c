// docs/operating.md, the chart and the code name the same things.
import { globSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { CHART, find, render } from './render.ts';

const read = (path) => readFileSync(path, 'utf8');
const manual = read('docs/operating.md');
const values = parse(read(`${CHART}/values.yaml`));
const { rules } = find(render({ monitoring: { alertRules: true } }), 'PrometheusRule', 'alerts').spec.groups[0];
const metrics = globSync('src/**/*.ts').flatMap((path) => read(path).match(/(?<=')(crr|process)_[a-z_]+(?=')/g) ?? []);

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

const namesIn = (heading) => new Set(table(heading).map(([name]) => name));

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

test('the documented metrics are those of the code', () => {
  expect(namesIn('Metrics')).toEqual(new Set(metrics));
});

test('the documented alerts are those of the chart', () => {
  expect(namesIn('Alerts')).toEqual(new Set(rules.map(({ alert }) => alert)));
});

test('the alerts and the examples use only metrics that exist', () => {
  const used = [manual, ...rules.map(({ expr }) => expr)].flatMap((text) => text.match(/crr_[a-z_]+/g));
  expect(used.filter((name) => !metrics.includes(name.replace(/_(count|sum|bucket)$/, '')))).toEqual([]);
});
