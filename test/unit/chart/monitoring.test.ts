// The docs, the alerts, the dashboard and the code name the same things.
import { globSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { CHART, find, render } from './render.ts';

const read = (path) => readFileSync(path, 'utf8');
const manual = read('docs/reference/metrics.md') + read('docs/monitoring.md');
const dashboard = read(`${CHART}/dashboards/crr-operator.json`);
const objects = render({ monitoring: { alertRules: true, dashboard: true } });
const { rules } = find(objects, 'PrometheusRule', 'alerts').spec.groups[0];
const metrics = globSync('src/**/*.ts').flatMap((path) => read(path).match(/(?<=')(crr|process)_[a-z_]+(?=')/g) ?? []);

/** The first two cells of each row in the table under a heading. */
function rowsUnder(heading) {
  const section = manual.split(/^#+ /m).find((text) => text.startsWith(`${heading}\n`));
  return new Map([...section.matchAll(/^\| `(\w+)` \| (\w+) \|/gm)].map(([, name, second]) => [name, second]));
}

test('the documented metrics are those of the code', () => {
  expect(new Set(rowsUnder('Metrics').keys())).toEqual(new Set(metrics));
});

test('the documented alerts and severities are those of the chart', () => {
  expect(rowsUnder('Alerts')).toEqual(new Map(rules.map(({ alert, labels }) => [alert, labels.severity])));
});

test('the alerts, the dashboard and the examples use only metrics that exist', () => {
  const used = [manual, dashboard, ...rules.map(({ expr }) => expr)].flatMap((text) => text.match(/crr_[a-z_]+/g));
  expect(used.filter((name) => !metrics.includes(name.replace(/_(count|sum|bucket)$/, '')))).toEqual([]);
});

test("the dashboard's ConfigMap is optional, holds the file as it is, and has the sidecar's label", () => {
  expect(find(render(), 'ConfigMap', 'dashboard')).toBeUndefined();
  const { metadata, data } = find(objects, 'ConfigMap', 'dashboard');
  expect(data).toEqual({ 'crr-operator.json': dashboard });
  expect(metadata.labels).toMatchObject({ grafana_dashboard: '1', 'app.kubernetes.io/name': 'crr-operator' });
});

test.each([
  { dashboardLabels: { team: 'platform' }, labels: { team: 'platform' } },
  { dashboardLabels: null, labels: { grafana_dashboard: '1' } },
])('with dashboardLabels $dashboardLabels, the ConfigMap has $labels', ({ dashboardLabels, labels }) => {
  const { metadata } = find(render({ monitoring: { dashboard: true, dashboardLabels } }), 'ConfigMap', 'dashboard');
  expect(metadata.labels).toMatchObject(labels);
});
