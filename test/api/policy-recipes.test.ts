// The examples of docs/policy.md.
import { readFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { ANNOTATION } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { NAMESPACES } from '../../src/kube/resources.ts';
import { kube, kubectl, refusalOf } from '../support/cluster.ts';
import { container, pod } from '../support/pods.ts';
import { REQUESTS_V1ALPHA1 } from '../support/sandbox.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { onlyIn, untilRefused, user } from '../support/users.ts';
import { createRollout } from '../support/workloads.ts';

const selector = { matchLabels: { app: 'web' } };
const read = (name) => parseAllDocuments(readFileSync(`examples/${name}`, 'utf8')).map((item) => item.toJS());
const startWeb = (box, ...names) =>
  box.start(
    pod(
      'web',
      names.map((name) => container(name)),
      { labels: selector.matchLabels },
    ),
  );
const markAsProduction = (box) =>
  kube.patch(NAMESPACES, { name: box.namespace }, { metadata: { labels: { environment: 'production' } } });

policyScenario('never by force, never the vault agent', async (box, addPolicy) => {
  await Promise.all([startWeb(box, 'app', 'vault-agent'), markAsProduction(box)]);
  const [developer, onCall] = await Promise.all([user(box, 'developer'), user(box, 'paged', { groups: ['on-call'] })]);
  await addPolicy(read('policy.yaml')[0].spec);
  const ask = (client, name, forceRecreate) =>
    box.request('web', [name], { client, strategy: { forceRecreate }, dryRun: true });

  await untilRefused(() => ask(developer, 'app', true), 'rule allowForce');
  await untilRefused(() => ask(developer, 'vault-agent', false), 'rule protectedContainers');
  await ask(developer, 'app', false);
  await ask(onCall, 'vault-agent', true);
});

scenario('a ValidatingAdmissionPolicy adds a rule for requests and rollouts', async (box) => {
  await Promise.all([startWeb(box, 'app'), markAsProduction(box)]);
  const [policy, binding] = read('policy-custom-rule.yaml');
  policy.metadata.name = binding.metadata.name = binding.spec.policyName = box.namespace;
  Object.assign(binding.spec.matchResources.namespaceSelector.matchLabels, onlyIn(box).matchLabels);
  const input = [policy, binding].map((item) => JSON.stringify(item)).join('\n');
  await kubectl(['create', '-f', '-'], { input });
  try {
    const because = (reason) => ({ metadata: { annotations: { [ANNOTATION.reason]: reason } }, dryRun: true });
    const ways = [
      ...[REQUESTS, REQUESTS_V1ALPHA1].map((kind) => (options) => box.request('web', ['app'], { ...options, kind })),
      (options) => createRollout(box, { ...options, selector }),
    ];
    for (const way of ways) {
      await untilRefused(() => way({ dryRun: true }), 'must name a ticket');
      expect((await refusalOf(way(because('felt like it')))).message).toContain('must name a ticket');
      await way(because('OPS-42: new keys'));
    }
  } finally {
    await kubectl(['delete', '-f', '-'], { input });
  }
});
