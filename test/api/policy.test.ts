import { expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { POLICIES, REQUESTS, ROLLOUTS } from '../../src/api/resources.ts';
import { BUDGETS, NAMESPACES, resource } from '../../src/kube/resources.ts';
import { kube, refusalOf, until } from '../support/cluster.ts';
import { reportAllRunning } from '../support/pod-status.ts';
import { container, pod, sidecar } from '../support/pods.ts';
import { FORCE, NO_FORCE, rulesIn, selector, startWeb } from '../support/policies.ts';
import { REQUESTS_V1ALPHA1 } from '../support/sandbox.ts';
import { policyScenario, scenario } from '../support/scenario.ts';
import { may, onlyIn, untilRefused, user } from '../support/users.ts';
import { createRollout, createWorkload, startWorkload } from '../support/workloads.ts';

policyScenario(
  'each rule has a denied and an allowed case, for both request versions and for rollouts',
  async (box, addPolicy) => {
    await Promise.all([
      startWeb(box, { gated: true, terminationGracePeriodSeconds: 5 }),
      box.start(pod('ungated', [container('app'), container('cache')])),
    ]);
    const client = await user(box, 'developer');
    const name = await addPolicy({
      rules: {
        allowedContainers: ['app'],
        protectedContainers: ['vault-agent'],
        allowForce: false,
        allowSkipBackOff: false,
        requireOrdered: true,
        requireReason: true,
        minUnreadyGracePeriodSeconds: 6,
        minTerminationGracePeriodSeconds: 10,
      },
    });
    const compliant = { orderedRecreate: true, unreadyGracePeriodSeconds: 6, terminationGracePeriodSeconds: 10 };
    const optionsOf = ({ reason = 'testing', strategy }) => ({
      client,
      dryRun: true,
      metadata: { annotations: { [ANNOTATION.reason]: reason ?? undefined } },
      strategy: { ...compliant, ...strategy },
    });
    const request = (kind) => (change) =>
      box.request(change.pod ?? 'web', change.containers ?? ['app'], { ...optionsOf(change), kind });
    const rollout = (change) => createRollout(box, { ...optionsOf(change), selector, containers: change.containers });
    const ways = [request(REQUESTS_V1ALPHA1), request(REQUESTS), rollout];
    await untilRefused(() => ways[0]({ strategy: FORCE }), `policy ${name}, rule allowForce`);

    // Undefined leaves a field to its default.
    const cases = [
      [{ containers: ['app', 'vault-agent'] }, 'allowedContainers', 'protectedContainers'],
      [{ strategy: FORCE }, 'allowForce'],
      [{ strategy: { skipBackOff: true } }, 'allowSkipBackOff'],
      ...[false, undefined].map((orderedRecreate) => [{ strategy: { orderedRecreate } }, 'requireOrdered']),
      ...[' ', null].map((reason) => [{ reason }, 'requireReason']),
      [{ strategy: { unreadyGracePeriodSeconds: 5 } }, 'minUnreadyGracePeriodSeconds'],
      ...[9, undefined].map((s) => [
        { strategy: { terminationGracePeriodSeconds: s } },
        'minTerminationGracePeriodSeconds',
      ]),
    ];
    for (const way of ways) {
      await way({});
      for (const [change, ...rules] of cases) expect(rulesIn(await refusalOf(way(change)))).toEqual(rules);
    }
    // A rollout's default drain rises to the minimum. A bare request has no default.
    const noDrain = { strategy: { unreadyGracePeriodSeconds: undefined } };
    await rollout(noDrain);
    expect(rulesIn(await refusalOf(ways[0](noDrain)))).toEqual(['minUnreadyGracePeriodSeconds']);
    const ungated = await refusalOf(ways[0]({ pod: 'ungated', containers: ['cache'] }));
    expect(rulesIn(ungated)).toEqual(['allowedContainers']);
  },
);

policyScenario(
  'a denial lists every broken rule of every policy, and a dry run says the same',
  async (box, addPolicy) => {
    await startWeb(box);
    const client = await user(box, 'developer');
    const first = await addPolicy({ rules: { ...NO_FORCE, requireReason: true } });
    const second = await addPolicy({ rules: { protectedContainers: ['vault-agent'] } });
    const ask = (dryRun) => box.request('web', ['vault-agent'], { client, strategy: FORCE, dryRun });
    const dry = await untilRefused(() => ask(true), second);

    const { message } = await refusalOf(ask(false));
    expect(message).toBe(dry.message);
    expect(message).toContain(
      `(1) policy ${first}, rule allowForce: forcing is forbidden; remove spec.strategy.forceRecreate ` +
        `(2) policy ${first}, rule requireReason: a reason is required; give it in the annotation crr-operator.dev/reason, or with --reason ` +
        `(3) policy ${second}, rule protectedContainers: vault-agent may not be restarted; leave it out`,
    );
    expect(await box.list(REQUESTS)).toEqual([]);
  },
);

policyScenario('selectors, subjects and exemptions decide whom a policy binds', async (box, addPolicy) => {
  await Promise.all([startWeb(box), box.start(pod('db', [container('app')], { labels: { app: 'db' } }))]);
  const [named, member, outsider, onCall, lead] = await Promise.all([
    user(box, 'named'),
    user(box, 'member', { groups: ['team'] }),
    user(box, 'outsider'),
    user(box, 'paged', { groups: ['team', 'on-call'] }),
    user(box, 'lead', { groups: ['team'] }),
  ]);
  const setTier = (tier) => kube.patch(NAMESPACES, { name: box.namespace }, { metadata: { labels: { tier } } });
  await setTier('gold');
  await addPolicy({
    namespaceSelector: { matchExpressions: [{ key: 'tier', operator: 'In', values: ['gold'] }] },
    podSelector: { matchExpressions: [{ key: 'app', operator: 'NotIn', values: ['db'] }] },
    subjects: { users: ['named'], groups: ['team'] },
    exempt: { users: ['lead'], groups: ['on-call'] },
    rules: NO_FORCE,
  });
  const force = (client, podName = 'web') => box.request(podName, ['app'], { client, strategy: FORCE, dryRun: true });

  for (const client of [named, member]) await untilRefused(() => force(client), 'rule allowForce');
  for (const client of [outsider, onCall, lead]) await force(client);
  await force(named, 'db');
  await setTier('tin');
  await force(named);
});

policyScenario(
  'a policy that is changed to Warn admits with a warning, and a deleted one says nothing',
  async (box, addPolicy) => {
    await startWeb(box);
    const name = await addPolicy({ rules: NO_FORCE });
    const warningsOf = async (create) => {
      const warnings = [];
      await create({ strategy: FORCE, dryRun: true, onWarning: (text) => warnings.push(text) });
      return warnings.join('\n');
    };
    const request = (options) => box.request('web', ['app'], options);
    const rollout = (options) => createRollout(box, { ...options, selector });
    const text = `policy ${name}, rule allowForce`;
    await untilRefused(() => warningsOf(request), text);

    await kube.patch(POLICIES, { name }, { spec: { action: 'Warn' } });
    for (const create of [request, rollout])
      await until('the warning', async () => (await warningsOf(create)).includes(text));
    await kube.delete(POLICIES, { name });
    await until('silence', async () => (await warningsOf(request)) === '');
  },
);

policyScenario('a rollout for a workload with no Pod yet is judged by the template', async (box, addPolicy) => {
  await createWorkload(box, 'Deployment', pod('web', [container('app')], { serviceAccountName: 'missing' }), 1);
  await addPolicy({ podSelector: selector, rules: { ...NO_FORCE, minUnreadyGracePeriodSeconds: 5 } });
  await untilRefused(() => createRollout(box, { strategy: FORCE, dryRun: true }), 'rule allowForce');
  await createRollout(box, { dryRun: true });
});

test.concurrent.each([
  [
    { podSelector: { matchExpressions: [{ key: 'app', operator: 'Is', values: ['a'] }] } },
    'operator: Unsupported value',
  ],
  [{ podSelector: { matchExpressions: [{ key: 'app', operator: 'In' }] } }, 'In and NotIn need values'],
  [{ podSelector: { matchExpressions: [{ key: 'app', operator: 'Exists', values: ['a'] }] } }, 'take none'],
  [{ namespaceSelector: { matchLabels: { 'no spaces': 'a' } } }, 'each key must be a label name'],
  [{ namespaceSelector: { matchLabels: { app: 'a,b' } } }, 'spec.namespaceSelector.matchLabels.app'],
  [{ action: 'Audit' }, 'spec.action'],
  [{ subjects: { users: [''] } }, 'spec.subjects.users[0]'],
  [{ rules: { minUnreadyGracePeriodSeconds: -1 } }, 'spec.rules.minUnreadyGracePeriodSeconds'],
  [{ rules: { minTerminationGracePeriodSeconds: -1 } }, 'spec.rules.minTerminationGracePeriodSeconds'],
  [{ rules: { protectedContainers: ['vault-.+'] } }, 'spec.rules.protectedContainers[0]'],
  [{ rules: { maxUnavailable: '0%' } }, 'spec.rules.maxUnavailable'],
  [{ rules: { allowedContainers: ['app'], protectedContainers: ['app'] } }, 'both allowed and protected'],
])('the policy %j is refused', async (spec, text) => {
  const call = kube.create(POLICIES, { metadata: { name: 'nonsense' }, spec }, { dryRun: true });
  expect((await refusalOf(call)).message).toContain(text);
});

scenario('view may look, edit and admin may restart, and none of them may write policies', async (box) => {
  for (const role of ['view', 'edit', 'admin']) {
    const client = await user(box, role, { role });
    for (const kind of [REQUESTS, ROLLOUTS]) {
      expect(await may(client, 'list', kind, box.namespace)).toBe(true);
      expect(await may(client, 'create', kind, box.namespace)).toBe(role !== 'view');
    }
    // Asked within the namespace, this shows what the role would give if it were bound cluster-wide.
    for (const verb of ['create', 'update', 'patch', 'delete']) {
      expect(await may(client, verb, POLICIES, box.namespace)).toBe(false);
    }
    const policy = { metadata: { name: box.namespace }, spec: { namespaceSelector: onlyIn(box) } };
    expect((await refusalOf(client.create(POLICIES, policy, { dryRun: true }))).message).toContain('forbidden');
  }
});

policyScenario(
  "forcing a Job's container is warned of, and allowJobs refuses it but not its sidecar",
  async (box, addPolicy) => {
    const options = { labels: selector.matchLabels, restartPolicy: 'OnFailure', initContainers: [sidecar('proxy')] };
    const { metadata, spec } = box.withWitness(pod('web', [container('app')], options));
    const template = { metadata: { labels: metadata.labels }, spec };
    await box.create(resource('batch/v1', 'Job', 'jobs'), { metadata: { name: 'web' }, spec: { template } });
    const { name } = (await reportAllRunning({ namespace: box.namespace }, 1))[0].metadata;
    const warnings = [];
    const strategy = { forceRecreate: true };
    const request = (target) =>
      box.request(name, [target], { strategy, dryRun: true, onWarning: (text) => warnings.push(text) });
    await request('proxy');
    expect(warnings).toEqual([]);
    await request('app');
    expect(warnings[0]).toContain('completes the Job with its work unfinished');

    await addPolicy({ rules: { allowJobs: false } });
    await untilRefused(() => request('app'), 'rule allowJobs');
    await untilRefused(() => createRollout(box, { selector, strategy, dryRun: true }), 'rule allowJobs');
    await request('proxy');
  },
);

policyScenario('a budget that cannot be computed is named, to a rollout and in a denial', async (box, addPolicy) => {
  const [{ metadata }] = await startWorkload(box, 'DaemonSet', pod('web', [container('app')]), 2);
  await box.create(BUDGETS, { metadata: { name: 'web' }, spec: { maxUnavailable: 1, selector } });
  await box.until(BUDGETS, 'web', 'judged', ({ status }) => status.conditions?.length > 0);
  const advice = /PodDisruptionBudget web cannot be computed \(.+\).*minAvailable as a whole number/;
  const warnings = [];
  await createRollout(box, { kind: 'DaemonSet', dryRun: true, onWarning: (text) => warnings.push(text) });
  expect(warnings).toEqual([expect.stringMatching(advice)]);

  await addPolicy({ rules: { respectDisruptionBudgets: true } });
  const { status } = await untilRefused(
    () => box.request(metadata.name, ['app'], { dryRun: true }),
    'cannot be computed',
  );
  expect(status.details.causes).toEqual([{ reason: 'DisruptionBudget', message: expect.stringMatching(advice) }]);
});
