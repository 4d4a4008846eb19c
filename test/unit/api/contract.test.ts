import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import {
  CONFIG_REASON,
  REQUEST_FAILURE_REASONS,
  REQUEST_WAIT_REASONS,
  CHECK_SUCCESS_REASON,
  RELOAD_SUCCESS_REASON,
  SUCCESS_REASON,
} from '../../../src/api/reasons.ts';
import { customResourceDefinitions } from '../../../src/api/schema/crds.ts';
import { nodeLabelValue } from '../../../src/domain/request.ts';

function undescribed({ properties = {}, items }, path) {
  const own = Object.entries(properties).flatMap(([name, field]) => [
    ...(field.description ? [] : [`${path}.${name}`]),
    ...undescribed(field, `${path}.${name}`),
  ]);
  return items ? undescribed(items, `${path}[]`) : own;
}

test.each(customResourceDefinitions().map(({ spec }) => [spec.names.kind, spec.versions]))(
  'every field of %s has a description',
  (_, versions) => {
    // The API server describes these three itself.
    for (const { schema } of versions)
      expect(undescribed(schema.openAPIV3Schema, '')).toEqual(['.apiVersion', '.kind', '.metadata']);
  },
);

test('the manual lists exactly the reasons of a request', () => {
  const section = readFileSync('docs/reference/requests.md', 'utf8').split('### Reasons\n')[1].split('\n#')[0];
  const documented = [...section.matchAll(/^\| `(\w+)` \|/gm)].map(([, reason]) => reason);
  expect(documented.sort()).toEqual(
    [
      SUCCESS_REASON,
      RELOAD_SUCCESS_REASON,
      CHECK_SUCCESS_REASON,
      ...REQUEST_FAILURE_REASONS,
      ...REQUEST_WAIT_REASONS,
    ].sort(),
  );
});

test('the manual lists exactly the reasons of ConfigCurrent', () => {
  const section = readFileSync('docs/reference/requests.md', 'utf8')
    .split('### Reasons of ConfigCurrent')[1]
    .split('\n#')[0];
  const documented = [...section.matchAll(/^\| `(\w+)` \|/gm)].map(([, reason]) => reason);
  expect(documented.sort()).toEqual(Object.values(CONFIG_REASON).sort());
});

test('node names fit a label, and long ones stay apart', () => {
  const long = 'a.'.repeat(120);
  expect(nodeLabelValue('n'.repeat(63))).toBe('n'.repeat(63));
  expect(nodeLabelValue(`${long}x`)).toMatch(/^[a-z0-9][-.a-z0-9]{61}[a-z0-9]$/);
  expect(nodeLabelValue(`${long}x`)).not.toBe(nodeLabelValue(`${long}y`));
});
