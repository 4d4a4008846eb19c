// What the chart offers to clusters that are not like ours.
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { describe, expect, test } from '@jest/globals';
import { CHART, containersOf, envOf, find, ofKind, podOf, podsIn, render } from './render.ts';

const KIND_OF = { webhook: 'Deployment', controller: 'Deployment', daemon: 'DaemonSet' };
const COMPONENTS = Object.keys(KIND_OF);
const workload = (objects, component) => find(objects, KIND_OF[component], component);
const perComponent = (valuesFor) => Object.fromEntries(COMPONENTS.map((name) => [name, valuesFor(name)]));
const isHook = ({ metadata }) => metadata.annotations?.['helm.sh/hook'] !== undefined;
const defaults = render();

test.each([
  { values: { image: { digest: 'abc' } }, words: 'digest' },
  { values: { commonLabels: { 'app.kubernetes.io/name': 'mine' } }, words: 'remove it from commonLabels' },
  { values: { commonLabels: { tier: 1 } }, words: 'tier' },
  { values: { daemon: { podLabels: { 'app.kubernetes.io/component': 'x' } } }, words: 'remove it from podLabels' },
  { values: { controller: { affinity: { nodeSelectorTerms: [] } } }, words: 'nodeSelectorTerms' },
  { values: { webhook: { port: 443 } }, words: 'port' },
  { values: { webhook: { port: 8080 } }, words: 'are both 8080' },
  { values: { webhook: { hostNetwork: true, port: 19790 } }, words: "both listen on the node's port 19790" },
  { values: { webhook: { hostNetwork: true, allowFrom: ['10.0.0.0/8'] } }, words: 'leave webhook.allowFrom empty' },
  { values: { webhook: { allowFrom: [{}] } }, words: 'allowFrom' },
  { values: { daemon: { updateStrategy: { rollingUpdate: { maxSurge: 1 } } } }, words: 'remove maxSurge' },
])('refuses $values', ({ values, words }) => {
  expect(() => render(values)).toThrow(words);
});

describe("each component's Pod values", () => {
  const nodeAffinityFor = (name) => ({
    requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: [{ matchExpressions: [{ key: name, operator: 'Exists' }] }],
    },
  });
  const valuesFor = (name) => ({
    affinity: {
      nodeAffinity: nodeAffinityFor(name),
      podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: name }] },
    },
    topologySpreadConstraints: [{ topologyKey: name, maxSkew: 2, labelSelector: { matchLabels: { name } } }],
    podLabels: { owner: name, 'sidecar.istio.io/inject': 'true' },
    podAnnotations: { note: `${name}: "yes"\n# {{ text }}` },
    podSecurityContext: { fsGroup: 1000680000, runAsNonRoot: false, seccompProfile: { type: 'Unconfined' } },
  });
  const objects = render(perComponent(valuesFor));

  test.each(COMPONENTS)("reach the %s's Pods, and not its selector", (name) => {
    const { metadata, spec } = podOf(workload(objects, name));
    const values = valuesFor(name);
    expect(metadata).toMatchObject({ labels: values.podLabels, annotations: values.podAnnotations });
    expect(spec.affinity).toEqual(values.affinity);
    expect(spec.topologySpreadConstraints).toEqual(values.topologySpreadConstraints);
    expect(spec.securityContext).toMatchObject(values.podSecurityContext);
    expect(workload(objects, name).spec.selector).toEqual(workload(defaults, name).spec.selector);
  });

  test("the Pods that run once take the controller's, less its rules about other Pods", () => {
    const { podLabels, podAnnotations, podSecurityContext } = valuesFor('controller');
    const pods = podsIn(objects).filter(({ spec }) => spec.restartPolicy === 'Never');
    expect(pods).toHaveLength(4);
    for (const { metadata, spec } of pods) {
      expect(metadata).toMatchObject({ labels: podLabels, annotations: podAnnotations });
      expect(spec.securityContext).toEqual(podSecurityContext);
      expect(spec.affinity).toEqual({ nodeAffinity: nodeAffinityFor('controller') });
    }
  });

  test("a nodeAffinity leaves the spreading alone, and a constraint gets the component's selector", () => {
    const webhook = {
      affinity: { nodeAffinity: nodeAffinityFor('a') },
      topologySpreadConstraints: [{ topologyKey: 'rack' }],
    };
    const { selector, template } = workload(render({ webhook }), 'webhook').spec;
    expect(Object.keys(template.spec.affinity)).toEqual(['nodeAffinity', 'podAntiAffinity']);
    expect(template.spec.topologySpreadConstraints).toEqual([{ topologyKey: 'rack', labelSelector: selector }]);
  });
});

test("the uninstall's selector leaves out the token for metrics, which Kubernetes deletes with its account", () => {
  const objects = render();
  const componentOf = (kind) => find(objects, kind, 'metrics').metadata.labels['app.kubernetes.io/component'];
  expect([componentOf('ServiceAccount'), componentOf('Secret')]).toEqual(['metrics', undefined]);
});

test('commonLabels are on every object and Pod, and in no selector', () => {
  const commonLabels = { team: 'platform', audited: 'true' };
  const objects = render({
    commonLabels,
    crds: { install: true },
    monitoring: { serviceMonitor: true, alertRules: true },
    webhook: { certificate: { source: 'cert-manager' }, allowFrom: ['10.0.0.0/8'] },
    daemon: { securityContextConstraints: 'privileged' },
  });
  expect(ofKind(objects, 'CustomResourceDefinition').length).toBeGreaterThan(0);
  for (const { metadata } of [...objects, ...podsIn(objects)]) {
    expect(metadata).toMatchObject({ labels: { ...commonLabels, 'app.kubernetes.io/name': 'crr-operator' } });
  }
  expect(JSON.stringify(objects.map(({ spec }) => spec?.selector))).not.toContain('team');
});

test('image.digest pins every container', () => {
  const digest = `sha256:${'ab'.repeat(32)}`;
  const images = containersOf(render({ image: { repository: 'crr.test/crr', tag: 'v1', digest } })).map(
    ({ image }) => image,
  );
  expect(new Set(images)).toEqual(new Set([`crr.test/crr:v1@${digest}`]));
});

test('daemon.updateStrategy replaces the default', () => {
  expect(workload(defaults, 'daemon').spec.updateStrategy).toEqual({ rollingUpdate: { maxUnavailable: '10%' } });
  const updateStrategy = { type: 'OnDelete' };
  expect(workload(render({ daemon: { updateStrategy } }), 'daemon').spec.updateStrategy).toEqual(updateStrategy);
});

test('on the host network the webhook takes the given ports, and is updated without an extra Pod', () => {
  const webhook = workload(render({ webhook: { hostNetwork: true, port: 10260, statusPort: 10261 } }), 'webhook');
  expect(podOf(webhook).spec).toMatchObject({
    hostNetwork: true,
    containers: [
      {
        ports: [
          { name: 'https', containerPort: 10260 },
          { name: 'status', containerPort: 10261 },
        ],
      },
    ],
  });
  expect(envOf(webhook)).toMatchObject({ WEBHOOK_PORT: '10260', STATUS_PORT: '10261' });
  expect(webhook.spec.strategy.rollingUpdate).toEqual({ maxUnavailable: 1, maxSurge: 0 });
});

test('AKS is told to leave all webhook configurations alone', () => {
  const metadata = { annotations: { 'admissions.enforcer/disabled': 'true' } };
  expect(defaults.filter(({ kind }) => kind.endsWith('WebhookConfiguration'))).toMatchObject([
    { metadata },
    { metadata },
    { metadata },
  ]);
});

test('the webhooks for tickets are called first, leave their path to the operator, and never show it to a user', () => {
  const [main, tickets] = defaults.filter(({ kind }) => kind === 'MutatingWebhookConfiguration');
  expect(tickets.metadata.name < main.metadata.name).toBe(true);
  expect(tickets.webhooks.map(({ failurePolicy, clientConfig }) => [failurePolicy, clientConfig.service.path])).toEqual(
    Array(4).fill(['Ignore', undefined]),
  );
});

test('the daemon keeps off Fargate and virtual nodes', () => {
  const { nodeAffinity } = podOf(workload(defaults, 'daemon')).spec.affinity;
  expect(nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms).toEqual([
    {
      matchExpressions: [
        { key: 'eks.amazonaws.com/compute-type', operator: 'NotIn', values: ['fargate'] },
        { key: 'type', operator: 'NotIn', values: ['virtual-kubelet'] },
      ],
    },
  ]);
});

test('webhook.allowFrom takes NetworkPolicy peers beside CIDRs', () => {
  const konnectivity = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'kube-system' } },
    podSelector: { matchLabels: { app: 'konnectivity-agent' } },
  };
  const { ingress } = find(
    render({ webhook: { allowFrom: ['10.0.0.0/28', konnectivity] } }),
    'NetworkPolicy',
    'webhook',
  ).spec;
  expect(ingress[1].from).toEqual([{ ipBlock: { cidr: '10.0.0.0/28' } }, konnectivity]);
});

test('for OpenShift only the daemon names a user, and only it can be granted an SCC', () => {
  const withUser = podsIn(defaults).filter(({ spec }) => /runAsUser|runAsGroup|fsGroup/.test(JSON.stringify(spec)));
  expect(withUser.map(({ spec }) => spec.serviceAccountName)).toEqual(['crr-operator-daemon']);
  expect(JSON.stringify(defaults)).not.toContain('openshift');

  const objects = render({ daemon: { securityContextConstraints: 'privileged' } });
  expect(find(objects, 'Role', 'daemon').rules).toEqual([
    {
      apiGroups: ['security.openshift.io'],
      resources: ['securitycontextconstraints'],
      resourceNames: ['privileged'],
      verbs: ['use'],
    },
  ]);
  expect(find(objects, 'RoleBinding', 'daemon').subjects).toMatchObject([{ name: 'crr-operator-daemon' }]);
});

test("an SELinux type is added to the daemon's security context", () => {
  const podSecurityContext = { seLinuxOptions: { type: 'spc_t' } };
  const contextIn = (objects) => podOf(workload(objects, 'daemon')).spec.securityContext;
  expect(contextIn(render({ daemon: { podSecurityContext } }))).toEqual({
    ...contextIn(defaults),
    ...podSecurityContext,
  });
});

test('no Pod gets an Istio proxy', () => {
  expect(new Set(podsIn(defaults).map(({ metadata }) => metadata.labels['sidecar.istio.io/inject']))).toEqual(
    new Set(['false']),
  );
});

test('helm template prints no hook, and nothing that runs once', () => {
  const objects = render({ alwaysRenderHooks: false });
  expect(defaults.filter(isHook)).toHaveLength(5);
  expect(objects.filter((object) => isHook(object) || ['Job', 'Pod'].includes(object.kind))).toEqual([]);
  expect(find(objects, 'CronJob', 'uninstall').spec.suspend).toBe(true);
});

test("the released values alone give today's install, but for the daemon's user", () => {
  const chart = mkdtempSync(`${tmpdir()}/chart-`);
  try {
    cpSync(CHART, chart, { recursive: true });
    cpSync('test/unit/chart/released-values.yaml', `${chart}/values.yaml`);
    const monitoring = { serviceMonitor: true, alertRules: true };
    expect(render({ monitoring }, { chart })).toEqual(render({ monitoring, daemon: { runAsUser: 65532 } }));
  } finally {
    rmSync(chart, { recursive: true });
  }
});
