// What the chart grants and mounts so that ConfigMaps and Secrets can be checked.
import { expect, test } from '@jest/globals';
import { envOf, find, podOf, render } from './render.ts';

const defaults = render();
const secretBindings = (objects) => objects.filter(({ roleRef }) => roleRef?.name === 'crr-operator-read-secrets');
const secretRules = ({ rules }) => rules.filter(({ resources }) => resources.includes('secrets'));

test.each([
  { values: { daemon: { kubeletRoot: 'var/lib/kubelet' } }, words: 'kubeletRoot' },
  { values: { controller: { secretNamespaces: ['team-*'] } }, words: 'secretNamespaces' },
  { values: { controller: { secretNamespaces: 'shop' } }, words: 'secretNamespaces' },
  { values: { controller: { maxAutomaticRuns: 0 } }, words: 'maxAutomaticRuns' },
])('refuses $values', ({ values, words }) => {
  expect(() => render(values)).toThrow(words);
});

test('by default the controller may read no Secret but the token for metrics and its own key, which the chart leaves empty', () => {
  expect(secretBindings(defaults)).toEqual([]);
  expect(secretRules(find(defaults, 'ClusterRole', 'controller'))).toEqual([]);
  expect(secretRules(find(defaults, 'Role', 'controller'))).toMatchObject([
    { resourceNames: ['crr-operator-digest-key'], verbs: ['get', 'patch'] },
    { resourceNames: ['crr-operator-metrics'], verbs: ['list', 'watch'] },
  ]);
  expect(Object.keys(find(defaults, 'Secret', 'digest-key')).sort()).toEqual([
    'apiVersion',
    'kind',
    'metadata',
    'type',
  ]);
});

test.each([
  { secretNamespaces: ['shop', '123'], expected: ['RoleBinding shop', 'RoleBinding 123'] },
  { secretNamespaces: ['*'], expected: ['ClusterRoleBinding'] },
  { secretNamespaces: ['shop', '*'], expected: ['ClusterRoleBinding'] },
])('controller.secretNamespaces $secretNamespaces gives $expected', ({ secretNamespaces, expected }) => {
  const bindings = secretBindings(render({ controller: { secretNamespaces } }));
  expect(bindings.map(({ kind, metadata }) => `${kind} ${metadata.namespace ?? ''}`.trim())).toEqual(expected);
  for (const { subjects } of bindings) {
    expect(subjects).toEqual([{ kind: 'ServiceAccount', name: 'crr-operator-controller', namespace: 'ops' }]);
  }
});

test.each([
  { daemon: {}, path: '/var/lib/kubelet/pods' },
  { daemon: { kubeletRoot: '/var/lib/k0s/kubelet/' }, path: '/var/lib/k0s/kubelet/pods' },
])('with $daemon the daemon mounts $path, read-only', ({ daemon, path }) => {
  const { volumes, containers } = podOf(find(render({ daemon }), 'DaemonSet', 'daemon')).spec;
  expect(volumes).toContainEqual({ name: 'kubelet-pods', hostPath: { path, type: 'DirectoryOrCreate' } });
  expect(containers[0].volumeMounts).toContainEqual({
    name: 'kubelet-pods',
    mountPath: '/kubelet/pods',
    readOnly: true,
    mountPropagation: 'HostToContainer',
  });
});

test('for nodes with private mounts, no mount of the daemon asks for propagation', () => {
  const { containers } = podOf(find(render({ daemon: { mountPropagation: 'None' } }), 'DaemonSet', 'daemon')).spec;
  const modes = containers[0].volumeMounts.flatMap(({ mountPropagation }) => mountPropagation ?? []);
  expect(modes).toEqual(['None', 'None', 'None']);
});

test('controller.maxAutomaticRuns reaches the controller', () => {
  const limitIn = (objects) => envOf(find(objects, 'Deployment', 'controller')).MAX_AUTOMATIC_RUNS;
  expect([limitIn(defaults), limitIn(render({ controller: { maxAutomaticRuns: 3 } }))]).toEqual(['20', '3']);
});
