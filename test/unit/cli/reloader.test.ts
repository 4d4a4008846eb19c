import { expect, test } from '@jest/globals';
import { translate } from '../../../src/cli/fleet/reloader.ts';
import { crr } from '../../support/cli-stand-in.ts';

/** `cm:auto` stands for `configmap.reloader.stakater.com/auto`, and so on. */
function annotationsOf(short = {}) {
  const prefixes = { '': '', cm: 'configmap.', s: 'secret.', cmx: 'configmaps.exclude.', sx: 'secrets.exclude.' };
  const expand = (key) =>
    key.replace(/^(?:(\w+):)?/, (_, prefix = '') => `${prefixes[prefix] ?? `${prefix}.`}reloader.stakater.com/`);
  return Object.fromEntries(Object.entries(short).map(([key, value]) => [expand(key), value]));
}

const from = (...names) =>
  names.map((name) => (name.startsWith('s') ? { secretRef: { name } } : { configMapRef: { name } }));

/** The template uses c1, c2 and s1. The namespace has c3 too. Names that begin with s are of Secrets. */
function translated(
  own,
  { template: ofTemplate, sources = {}, injected, initContainers, kind = 'Deployment', mayList = true } = {},
) {
  const spec = { containers: [{ name: 'app', envFrom: from('c1', 'c2', 's1') }, { name: 'proxy' }], initContainers };
  const template = { metadata: { annotations: annotationsOf(ofTemplate) }, spec };
  const live = injected
    ? [{ metadata: {}, spec: { containers: [...spec.containers, { name: 'mesh', envFrom: from(injected) }] } }]
    : [];
  const all = { c1: {}, c2: {}, c3: {}, s1: {}, ...sources };
  const owner = { apiVersion: kind === 'Rollout' ? 'argoproj.io/v1alpha1' : 'apps/v1', kind, name: 'web' };
  return translate(
    { namespace: 'shop', owner, annotations: annotationsOf(own), template, pods: [...live, template] },
    {
      get: ({ name }) =>
        all[name] === 'Forbidden' ? 'Forbidden' : all[name] ? { annotations: annotationsOf(all[name]) } : 'Missing',
      namesIn: (_, of) =>
        mayList ? Object.keys(all).filter((name) => name.startsWith('s') === (of === 'Secret')) : undefined,
    },
  );
}

/** Such as "-c2 +c3" for ignore and also. */
function summary({ flags }) {
  if (!flags) return 'none';
  return [
    ...(flags.ignore ?? []).map(({ name }) => `-${name}`),
    ...(flags.also ?? []).map(({ name }) => `+${name}`),
  ].join(' ');
}

test.each([
  ['auto', { auto: 'true' }, {}, ''],
  ["Go's other words for true", { auto: '1' }, {}, ''],
  ['a word that Go does not take', { auto: 'yes' }, {}, 'none'],
  ['typed auto', { 's:auto': 'True' }, {}, '-c1 -c2'],
  ['either auto is enough', { auto: 'false', 'cm:auto': 'true' }, {}, '-s1'],
  ['auto false leaves a list in force', { auto: 'false', 'cm:reload': 'c1' }, {}, '-c2 -s1'],
  ['a list with spaces and gaps', { 'cm:reload': ' c1 ,, c3' }, {}, '-c2 -s1 +c3'],
  ['a list beside auto', { auto: 'true', 'cm:reload': 'c3' }, {}, '+c3'],
  ['a listed name that does not exist', { auto: 'true', 'cm:reload': 'c9' }, {}, ''],
  ['a pattern is anchored', { 'cm:reload': 'c[13],2' }, {}, '-c2 -s1 +c3'],
  ['an alternative has one anchor', { 'cm:reload': 'x|2' }, {}, '-c1 -s1'],
  ['a leading star', { 'cm:reload': '*2' }, {}, '-c1 -s1'],
  ['a dot in a name', { 'cm:reload': 'c.a' }, { sources: { 'c-a': {} } }, '-c1 -c2 -s1 +c-a'],
  ["Helm's records", { 's:reload': '.*' }, { sources: { 'sh.helm.release.v1.a.v1': {} } }, '-c1 -c2'],
  ['an exclusion beats a list', { 'cm:reload': 'c1,c2,c3', 'cmx:reload': 'c2, c3' }, {}, '-c2 -c3 -s1'],
  ['an exclusion is no pattern', { auto: 'true', 'sx:reload': 's.*' }, {}, ''],
  ['search', { search: 'true' }, { sources: { c2: { match: 'true' }, c3: { match: 'true' } } }, '-c1 -s1'],
  ['search takes only "true"', { search: 'True' }, { sources: { c2: { match: 'true' } } }, 'none'],
  ['match takes only "true"', { search: 'true' }, { sources: { c2: { match: '1' } } }, 'none'],
  ['auto beats search', { auto: 'true', search: 'true' }, {}, ''],
  [
    'ignore beats everything',
    { auto: 'true', 'cm:reload': 'c1,c3' },
    { sources: { c1: { ignore: 'true' }, c3: { ignore: 'true' } } },
    '-c1',
  ],
  ['the template', {}, { template: { auto: 'true' } }, ''],
  ['the workload hides the template', { auto: 'false' }, { template: { 'cm:reload': 'c1' } }, 'none'],
  ['it hides it for one kind', { 'cm:reload': 'c1' }, { template: { auto: 'true' } }, '-c2'],
  ['an exclusion hides nothing', { 'cmx:reload': 'c1' }, { template: { auto: 'true' } }, '-c1'],
  ['an exclusion on the template', {}, { template: { auto: 'true', 'cmx:reload': 'c1' } }, ''],
  ["an injected container's source", { auto: 'true' }, { injected: 'c3' }, '-c3'],
  ['the same, if it is listed', { auto: 'true', 'cm:reload': 'c3' }, { injected: 'c3' }, ''],
  ['names need no right to list', { 'cm:reload': 'c3' }, { mayList: false }, '-c1 -c2 -s1 +c3'],
])('%s', (_, own, options, expected) => {
  expect(summary(translated(own, options))).toBe(expected);
});

test.each([
  [{ auto: 'true' }, {}, undefined],
  [{ auto: 'true' }, { template: { 'last-reloaded-from': '{}', auto: 'true' } }, undefined],
  [{ 's:auto': 'true' }, {}, 'a ConfigMap that its Pods begin to use later'],
  [{ auto: 'true', 'cm:reload': 'c9' }, {}, 'ConfigMap c9 does not exist'],
  [{ auto: 'true', 'cm:reload': 'c3' }, {}, 'restarts all containers'],
  [{ auto: 'true', 'cm:reload': 'x.*' }, {}, 'the names that it matches today'],
  [{ auto: 'true', 'secretproviderclass:auto': 'true' }, {}, 'secretproviderclass.reloader.stakater.com/auto is not'],
  [{ auto: 'true' }, { template: { 'cmx:reload': 'c1' } }, 'on the template is not carried over'],
  [{ auto: 'true', 'rollout-strategy': 'restart' }, {}, 'the template gets an annotation'],
  [{ auto: 'true' }, { kind: 'Rollout' }, 'restarted in place'],
  [{ auto: 'true' }, { initContainers: [{ name: 'migrate', envFrom: from('c3') }] }, 'restarts nothing'],
  [{ auto: 'true', 'deployment:pause-period': '2h' }, {}, 'the pause period "2h"'],
  [{ auto: 'true', 'deployment:pause-period': '300' }, {}, 'the pause period "300"'],
])('%j %j is noted as: %s', (own, options, note) => {
  expect(translated(own, options).notes).toEqual(note ? [expect.stringContaining(note)] : []);
});

test('a source that the Pods do not use restarts all containers, and a pause settles', () => {
  const { flags } = translated({ 'cm:reload': 'c3', 'deployment:pause-period': '1m30s' });
  expect(flags).toMatchObject({ container: ['app', 'proxy'], settle: 90, replacePods: 'IfNeeded' });
});

test.each([
  [{ auto: 'true' }, { sources: { s1: 'Forbidden' } }, 'you may not read Secret s1'],
  [{ 'cm:reload': 'c.*' }, { mayList: false }, 'you may not list'],
  [{ 'cm:reload': 'c(' }, {}, 'cannot evaluate'],
  [{ 'cm:reload': 'c[[:digit:]]' }, {}, 'cannot evaluate'],
  [{ 'cm:reload': '\\Ac1' }, {}, 'cannot evaluate'],
  [{ 'cm:reload': 'c?'.repeat(5000) }, {}, 'too long'],
])('it does not guess at case %#', (own, options, text) => {
  expect(() => translated(own, options)).toThrow(text);
});

test('a pattern that would backtrack for years is evaluated', () => {
  expect(summary(translated({ 'cm:reload': '(c+)+x,(c*)*1' }, { sources: { ['c'.repeat(250)]: {} } }))).toBe('-c2 -s1');
});

test.each([
  ['auto -A --on-config-change', 'say what to restart'],
  ['auto -l a=b -A --on-config-change', 'choose workloads, not Pods'],
  ['auto pods --all --on-config-change', 'choose workloads, not Pods'],
  ['auto deploy/a --all --on-config-change', 'either names or --all'],
  ['auto deploy/a -A --from-reloader', 'either names or -A'],
  ['auto --all --on-config-change --name a', '--name is for one automation'],
  ['auto --from-reloader --ignore cm/a', 'cannot be used with'],
  ['auto deploy/a pod/b --on-config-change', 'only workloads'],
  ['stale deploy/a -A', 'in all namespaces'],
  ['stale -A -o name', 'prints no namespaces'],
  ['stale --namespace=', '--namespace is empty'],
])('%s is refused', async (line, text) => {
  expect(await crr(line)).toMatchObject({ code: 2, stderr: expect.stringContaining(text) });
});
