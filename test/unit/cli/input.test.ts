import { describe, expect, test } from '@jest/globals';
import { formatDuration, parseDuration } from '../../../src/cli/input/duration.ts';
import { parseReference, splitReference } from '../../../src/cli/input/reference.ts';
import { parseSelector } from '../../../src/cli/input/selector.ts';
import { listNames } from '../../../src/cli/input/suggest.ts';
import { formatSelector, matchesSelector } from '../../../src/kube/selector.ts';

describe('durations', () => {
  test.each([
    ['30', 30],
    ['30s', 30],
    ['1m30s', 90],
    ['1m 30s', 90],
    [' 5 m ', 300],
    ['1.1h', 3960],
    ['500ms', 0.5],
    ['7d', 604_800],
    ['1d12h', 129_600],
    ['0', 0],
  ])('%j is %d s', (text, seconds) => expect(parseDuration(text)).toBe(seconds));

  test.each(['', '-5', '1m30', '1 2', '5x', '1e3', '1,5m', 's', '1M', '0x10'])('%j is none', (text) => {
    expect(parseDuration(text)).toBeUndefined();
  });

  test.each([
    [-3, '0s'],
    [59.9, '59s'],
    [90, '1m30s'],
    [3605, '1h'],
    [183_900, '2d3h'],
  ])('%d s is shown as %s', (seconds, text) => expect(formatDuration(seconds)).toBe(text));
});

describe('references', () => {
  const parse = (text) => parseReference(text.split(' '), ['Pod', 'Deployment', 'StatefulSet', 'Request', 'Rollout']);

  test.each([
    ['x', 'Pod'],
    ['pods/x', 'Pod'],
    ['po x', 'Pod'],
    ['deploy/x', 'Deployment'],
    ['Deployment/x', 'Deployment'],
    ['deployments.apps/x', 'Deployment'],
    ['deployments.v1.apps/x', 'Deployment'],
    ['statefulset x', 'StatefulSet'],
    ['containerrecreaterequest.apps.kruise.io/x', 'Request'],
    ['containerrecreaterollout.crr-operator.dev/x', 'Rollout'],
  ])('%s is a %s', (text, kind) => expect(parse(text)).toEqual({ kind, name: 'x' }));

  test.each([
    ['statefulsets.apps.kruise.io/x', 'does not take the kind'],
    ['ds/x', 'does not take the kind'],
    ['deploy/', 'names nothing'],
    ['pod/..', 'names nothing'],
    ['a/b/c', 'names nothing'],
    ['web-0 web-1', 'expected one name'],
    ['pod a b', 'expected one name'],
  ])('%s is refused', (text, message) => expect(() => parse(text)).toThrow(message));

  test('two whole references are not taken for a kind and a name', () => {
    expect(() => splitReference(['pod/a', 'pod/b'])).toThrow('expected one name');
  });
});

describe('selectors', () => {
  test.each([
    ['app=web', 'app=web'],
    [' app == web , example.com/tier=a ', 'app=web,example.com/tier=a'],
    ['tier!=db,canary,!old', 'tier notin (db),canary,!old'],
    ['env in (a, b),zone notin(c),app=', 'app=,env in (a,b),zone notin (c)'],
  ])('%j', (text, canonical) => expect(formatSelector(parseSelector(text))).toBe(canonical));

  test('a repeated key narrows the selection', () => {
    expect(matchesSelector(parseSelector('app=a,app=b'), { app: 'b' })).toBe(false);
  });

  test.each(['', 'app=web,', 'app:web', 'a b', 'env in (a', 'size>1'])('%j is refused', (text) => {
    expect(() => parseSelector(text)).toThrow('cannot read the selector');
  });
});

test('the nearest of many names is listed first', () => {
  const names = [...Array.from({ length: 30 }, (_, index) => `api-${index}`), 'proxy'];
  expect(listNames('porxy', names)).toMatch(/^proxy, .* and 21 more$/);
});
