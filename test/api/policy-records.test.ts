// What a verdict leaves behind, and a replica whose watch on the policies is not up.
import { readFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { Registry } from 'prom-client';
import { POLICIES } from '../../src/api/resources.ts';
import { Informer } from '../../src/kube/informer.ts';
import { Policies } from '../../src/webhook/policy/policies.ts';
import { CLUSTER_DIR, impersonating, kube, refusalOf, until } from '../support/cluster.ts';
import { scrape, sum } from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { policyScenario } from '../support/scenario.ts';
import { untilRefused } from '../support/users.ts';

const AUDIT_LOG = `${CLUSTER_DIR}/log/audit.log`;
const force = (box, dryRun) => box.request('web', ['app'], { strategy: { forceRecreate: true }, dryRun });

policyScenario('verdicts are counted for each policy, without dry runs', async (box, addPolicy) => {
  await box.start(pod('web', [container('app')]));
  const policies = {
    allowed: await addPolicy({ rules: { allowSkipBackOff: false } }),
    warned: await addPolicy({ action: 'Warn', rules: { requireReason: true } }),
    denied: await addPolicy({ rules: { allowForce: false } }),
  };
  await untilRefused(() => force(box, true), policies.denied);
  await refusalOf(force(box, false));

  const samples = await scrape('webhook');
  for (const [verdict, policy] of Object.entries(policies)) {
    expect(sum(samples, 'crr_policy_verdicts_total', { policy })).toBe(1);
    expect(sum(samples, 'crr_policy_verdicts_total', { policy, verdict })).toBe(1);
  }
});

policyScenario('verdicts reach the audit log', async (box, addPolicy) => {
  await box.start(pod('web', [container('app')]));
  const name = await addPolicy({ rules: { allowForce: false } });
  await untilRefused(() => force(box, true), name);

  const lineOf = () =>
    readFileSync(AUDIT_LOG, 'utf8')
      .split('\n')
      .find((line) => line.includes(`${name}/allowForce`));
  expect((await until('the audit event', () => JSON.parse(lineOf()))).annotations).toMatchObject({
    'requests.crr-operator.dev/policy-verdict': 'denied',
    'requests.crr-operator.dev/policies': name,
    'requests.crr-operator.dev/broken-rules': `${name}/allowForce`,
  });
});

policyScenario('an empty cache is never taken for an absence of policies', async (box, addPolicy) => {
  const name = await addPolicy({ rules: { allowForce: false } });
  const lookUp = (client) =>
    new Policies(client, new Informer(client, POLICIES, { onError: () => {} }), new Registry()).forNamespace(
      box.namespace,
    );

  const found = await lookUp(kube);
  expect(found.map(({ metadata }) => metadata.name)).toEqual([name]);
  expect((await refusalOf(lookUp(impersonating('nobody')))).message).toContain('forbidden');
});
