import { describe, expect, test } from '@jest/globals';
import { containersOf, envOf, find, ofKind, podOf, podsIn, render } from './render.ts';

const defaults = render();
const specOf = (object) => podOf(object).spec;
const podSpecs = (objects) => podsIn(objects).map(({ spec }) => spec);
const certificate = (values) => ({ webhook: { certificate: values } });

test.each([
  { values: { replicas: 1 }, words: 'replicas' },
  { values: { daemon: { socket: '/run/a/b.sock' } }, words: 'socket' },
  { values: certificate({ days: 1 }), words: 'days' },
  { values: certificate({ validitySeconds: 5 }), words: 'validitySeconds' },
  { values: certificate({ source: 'secret' }), words: 'set webhook.certificate.secretName' },
  { values: certificate({ source: 'secret', secretName: 'crr-operator-webhook' }), words: 'another name' },
  { values: certificate({ source: 'cert-manager', validitySeconds: 60 }), words: 'at least 3600' },
  { values: { daemon: { runtimeSocket: 'containerd.sock' } }, words: 'runtimeSocket' },
  { values: { daemon: { runtimeSocket: '/at-the-root.sock' } }, words: 'runtimeSocket' },
  { values: { webhook: { allowFrom: ['10.0.0.1'] } }, words: 'allowFrom' },
])('refuses $values', ({ values, words }) => {
  expect(() => render(values)).toThrow(words);
});

test("needs Kubernetes 1.30, and takes a vendor's suffix", () => {
  expect(() => render({}, { kubeVersion: '1.29.9' })).toThrow('kubeVersion');
  expect(render({}, { kubeVersion: '1.30.2-eks-1' })).toHaveLength(defaults.length);
});

test('keeps the CRDs on uninstall, and marks them as ours', () => {
  const metadata = {
    labels: { 'app.kubernetes.io/name': 'crr-operator' },
    annotations: { 'helm.sh/resource-policy': 'keep' },
  };
  const crds = ofKind(render({ crds: { install: true } }), 'CustomResourceDefinition');
  expect(crds).toMatchObject(Array(4).fill({ metadata }));
  expect(ofKind(defaults, 'CustomResourceDefinition')).toEqual([]);
});

test("confines every container, the hooks' too, and gives only the daemon anything of the node", () => {
  expect(podSpecs(defaults)).toHaveLength(7);
  for (const { securityContext, resources } of containersOf(defaults)) {
    expect(securityContext).toEqual({
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    });
    expect(resources.limits.memory).toBeDefined();
  }
  for (const spec of podSpecs(defaults)) {
    const isDaemon = spec.serviceAccountName === 'crr-operator-daemon';
    expect(spec.securityContext).toMatchObject({ runAsNonRoot: !isDaemon, seccompProfile: { type: 'RuntimeDefault' } });
    expect(Boolean(spec.hostNetwork || spec.volumes)).toBe(isDaemon);
  }
});

test.each(['webhook', 'controller'])('the %s has two replicas, spread out, and a budget', (component) => {
  const { replicas, selector, template } = find(defaults, 'Deployment', component).spec;
  expect(replicas).toBe(2);
  // A second constraint, for zones, would switch this one off on nodes that have no zone.
  expect(template.spec.topologySpreadConstraints).toMatchObject([
    { topologyKey: 'kubernetes.io/hostname', labelSelector: selector },
  ]);
  expect(template.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution).toMatchObject([
    { podAffinityTerm: { topologyKey: 'topology.kubernetes.io/zone', labelSelector: selector } },
  ]);
  expect(find(defaults, 'PodDisruptionBudget', component).spec).toMatchObject({ maxUnavailable: 1, selector });
});

test('passes the image and the placement on to every Pod', () => {
  const placement = { nodeSelector: { pool: 'a' }, tolerations: [{ key: 'a' }], priorityClassName: 'high' };
  const imagePullSecrets = [{ name: 'pull' }];
  const image = { repository: 'crr.test:5000/crr', tag: 20300101 };
  const objects = render({ image, imagePullSecrets, webhook: placement, controller: placement, daemon: placement });
  for (const spec of podSpecs(objects)) expect(spec).toMatchObject({ ...placement, imagePullSecrets });
  for (const container of containersOf(objects)) expect(container.image).toBe('crr.test:5000/crr:20300101');
});

test.each([
  { runtimeSocket: '', socket: undefined, folders: ['/run', '/var/snap/microk8s/common/run'] },
  { runtimeSocket: '/opt/cri/cri.sock', socket: '/opt/cri/cri.sock', folders: ['/opt/cri'] },
  { runtimeSocket: 'unix:///var/run/crio/crio.sock', socket: '/run/crio/crio.sock', folders: ['/run/crio'] },
])('mounts $folders for the socket "$runtimeSocket"', ({ runtimeSocket, socket, folders }) => {
  const daemon = find(render({ daemon: { runtimeSocket, kubeletRoot: '' } }), 'DaemonSet', 'daemon');
  expect(specOf(daemon).volumes.flatMap(({ hostPath }) => hostPath?.path ?? [])).toEqual(folders);
  expect(envOf(daemon).RUNTIME_SOCKET).toBe(socket);
});

test.each([
  { daemon: {}, expected: { runAsUser: 0, runAsNonRoot: false } },
  { daemon: { runAsUser: 65532 }, expected: { runAsUser: 65532, runAsNonRoot: true } },
  {
    daemon: { podSecurityContext: { runAsUser: 1000680000 } },
    expected: { runAsUser: 1000680000, runAsNonRoot: true },
  },
])('with $daemon the daemon runs as user $expected.runAsUser', ({ daemon, expected }) => {
  const { securityContext } = specOf(find(render({ daemon }), 'DaemonSet', 'daemon'));
  expect(securityContext).toMatchObject({ ...expected, runAsGroup: 0 });
});

describe('certificates', () => {
  function expectOnlyToRead(objects, name) {
    const env = envOf(find(objects, 'Deployment', 'webhook'));
    expect([env.TLS_SECRET, env.TLS_VALIDITY_SECONDS]).toEqual([name, undefined]);
    expect(
      find(objects, 'Role', 'webhook').rules.filter(({ resources }) => resources.includes('secrets')),
    ).toMatchObject([{ resourceNames: [name], verbs: ['get', 'list', 'watch'] }]);
    expect(ofKind(objects, 'Secret')).toMatchObject([
      { metadata: { name: 'crr-operator-digest-key' } },
      { metadata: { name: 'crr-operator-metrics' } },
    ]);
  }

  test('by default the chart holds no key and no bundle, so that an upgrade leaves them alone', () => {
    expect(Object.keys(find(defaults, 'Secret', 'webhook')).sort()).toEqual(['apiVersion', 'kind', 'metadata', 'type']);
    expect(JSON.stringify(defaults)).not.toContain('caBundle');
    expect(envOf(find(defaults, 'Deployment', 'webhook')).TLS_VALIDITY_SECONDS).toBe('31536000');
  });

  test("from one's own Secret", () => {
    expectOnlyToRead(render(certificate({ source: 'secret', secretName: 'mine' })), 'mine');
  });

  test('from cert-manager, with a CA whose chain is complete', () => {
    const objects = render(certificate({ source: 'cert-manager' }));
    const issuerOf = ({ issuerRef }) =>
      ofKind(objects, 'Issuer').find(({ metadata }) => metadata.name === issuerRef.name).spec;
    const [serving, ca] = ['webhook', 'ca'].map((name) => find(objects, 'Certificate', name).spec);
    expect(serving).toMatchObject({ dnsNames: ['crr-operator-webhook.ops.svc'], duration: '31536000s' });
    expect(issuerOf(serving)).toEqual({ ca: { secretName: ca.secretName } });
    expect(issuerOf(ca)).toEqual({ selfSigned: {} });
    expectOnlyToRead(objects, serving.secretName);
  });

  test("from cert-manager, with one's own issuer", () => {
    const issuerRef = { name: 'company', kind: 'ClusterIssuer' };
    const objects = render(certificate({ source: 'cert-manager', issuerRef }));
    expect(ofKind(objects, 'Certificate')).toMatchObject([{ spec: { issuerRef } }]);
    expect(ofKind(objects, 'Issuer')).toEqual([]);
  });
});

test('monitoring is off by default, and otherwise reaches all three components', () => {
  expect(JSON.stringify(defaults)).not.toContain('monitoring.coreos.com');
  const labels = { release: 'prometheus' };
  const objects = render({ monitoring: { serviceMonitor: true, alertRules: true, labels } });
  const [service, monitor] = ['Service', 'ServiceMonitor'].map((kind) => find(objects, kind, 'metrics'));
  expect(monitor.metadata.labels).toMatchObject(labels);
  expect(find(objects, 'PrometheusRule', 'alerts').metadata.labels).toMatchObject(labels);
  expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
  const { targetPort } = service.spec.ports.find(({ name }) => name === monitor.spec.endpoints[0].port);
  for (const { spec } of [...ofKind(objects, 'Deployment'), ...ofKind(objects, 'DaemonSet')]) {
    expect(spec.template.metadata.labels).toMatchObject(service.spec.selector);
    expect(spec.template.spec.containers[0].ports.map(({ name }) => name)).toContain(targetPort);
  }
});

test('webhook.allowFrom closes the admission port to others, and leaves the probes open', () => {
  expect(ofKind(defaults, 'NetworkPolicy')).toEqual([]);
  const allowFrom = ['10.0.0.0/28', 'fd00::/64'];
  expect(find(render({ webhook: { allowFrom } }), 'NetworkPolicy', 'webhook').spec).toEqual({
    podSelector: find(defaults, 'Deployment', 'webhook').spec.selector,
    policyTypes: ['Ingress'],
    ingress: [
      { ports: [{ port: 'status' }] },
      { ports: [{ port: 'https' }], from: allowFrom.map((cidr) => ({ ipBlock: { cidr } })) },
    ],
  });
});

test('the roles for users aggregate unless that is turned off', () => {
  const aggregations = (objects) => JSON.stringify(objects).match(/aggregate-to-\w+/g) ?? [];
  expect(aggregations(defaults).sort()).toEqual(['aggregate-to-edit', 'aggregate-to-view']);
  const objects = render({ rbac: { aggregateToDefaultRoles: false } });
  expect(aggregations(objects)).toEqual([]);
  expect(find(objects, 'ClusterRole', 'restart').rules).toEqual(find(defaults, 'ClusterRole', 'restart').rules);
});
