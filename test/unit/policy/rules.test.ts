import { expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { textOf } from '../../../src/domain/advice/message.ts';
import { formatSelector, matchesSelector } from '../../../src/kube/selector.ts';
import { Store } from '../../../src/kube/store.ts';
import { Policies } from '../../../src/webhook/policy/policies.ts';
import { runViolationsOf, violationsOf } from '../../../src/webhook/policy/rules.ts';
import { binds } from '../../../src/webhook/policy/scope.ts';
import { reviewOf } from '../../../src/webhook/review.ts';

const policy = (spec, name = 'strict') => ({ metadata: { name }, spec });
const RESTARTS_ALL = { restartPolicyRules: [{ action: 'RestartAllContainers' }] };

function restart({ app, strategy, ...rest } = {}) {
  const pod = { metadata: {}, spec: { containers: [{ name: 'app', ...app }, { name: 'vault-agent' }] } };
  return { spec: { containers: [{ name: 'app' }], strategy }, pod, ...rest };
}

test.each([
  {
    name: 'no rules demand nothing',
    strategy: { forceRecreate: true, skipBackOff: true },
    spentBudget: { metadata: { name: 'web' } },
  },
  {
    name: 'lenient values demand nothing',
    rules: {
      allowForce: true,
      allowSkipBackOff: true,
      requireOrdered: false,
      requireReason: false,
      respectDisruptionBudgets: false,
    },
    strategy: { forceRecreate: true, skipBackOff: true },
    spentBudget: { metadata: { name: 'web' } },
  },
  { name: 'an empty list allows no container', rules: { allowedContainers: [] }, text: 'no container is allowed' },
  {
    name: "the default grace period is Kubernetes' own",
    rules: { minTerminationGracePeriodSeconds: 31 },
    text: 'is 30 s',
  },
  {
    name: 'a drain of 0 s still demands the gate of a Pod that may not be held',
    rules: { minUnreadyGracePeriodSeconds: 0 },
    strategy: { unreadyGracePeriodSeconds: 0 },
    text: 'has no KruisePodReady gate',
  },
  {
    name: 'RestartAllContainers cannot reach a protected container',
    rules: { protectedContainers: ['vault-agent'] },
    app: RESTARTS_ALL,
    text: 'could restart vault-agent',
  },
  {
    name: 'nor one that is not allowed',
    rules: { allowedContainers: ['app'] },
    app: RESTARTS_ALL,
    text: 'could restart vault-agent',
  },
])('$name', ({ name: _name, rules, text, ...given }) => {
  const messages = violationsOf(policy({ rules }), restart(given)).map(({ message }) => textOf(message));
  expect(messages).toEqual(text ? [expect.stringContaining(text)] : []);
});

test.each([
  [{}, true],
  [{ subjects: { users: [], groups: [] } }, true],
  [{ subjects: { users: ['team'], groups: ['developer'] } }, false],
  [{ subjects: { users: ['developer'] }, exempt: { groups: ['team'] } }, false],
  [{ exempt: { users: ['team'], groups: ['developer'] } }, true],
])('%j binds the user developer in the group team: %s', (spec, isBound) => {
  expect(binds(policy(spec), { username: 'developer', groups: ['team'] }, restart().pod)).toBe(isBound);
});

test.each([
  ['app', 'In', ['db', 'web'], 'app in (db,web)', true],
  ['tier', 'In', [''], 'tier in ()', false],
  ['app', 'NotIn', ['web'], 'app notin (web)', false],
  ['tier', 'NotIn', ['gold'], 'tier notin (gold)', true],
  ['app', 'Exists', undefined, 'app', true],
  ['constructor', 'Exists', undefined, 'constructor', false],
  ['app', 'DoesNotExist', undefined, '!app', false],
])('%s %s %j is written %s, and matches app=web: %s', (key, operator, values, text, isMatch) => {
  const selector = { matchExpressions: [{ key, operator, values }] };
  expect([formatSelector(selector), matchesSelector(selector, { app: 'web' })]).toEqual([text, isMatch]);
});

test.each([
  { actions: ['Deny', 'Warn'], verdict: 'denied', code: 403 },
  { actions: ['Warn'], verdict: 'warned', code: undefined },
])('a rule that many Pods break is told once, and audited as $verdict', ({ actions, verdict, code }) => {
  const applied = actions.map((action) => policy({ action, rules: { requireReason: true } }, action.toLowerCase()));
  const violations = applied.flatMap((one) => [1, 2].flatMap(() => violationsOf(one, restart())));
  const decision = new Policies({}, new Store(), new Registry()).decide({ applied, violations }, {});
  const { status: refusal, warnings, auditAnnotations } = reviewOf({}, decision).response;
  const names = applied.map(({ metadata }) => metadata.name);
  expect(refusal?.code).toBe(code);
  expect(warnings).toEqual([expect.stringMatching(/^policy warn, rule requireReason: /)]);
  expect(auditAnnotations).toEqual({
    'policy-verdict': verdict,
    policies: names.join(','),
    'broken-rules': names.map((name) => `${name}/requireReason`).join(','),
  });
});

test.each([
  ['vault-*', 'vault-agent', true],
  ['vault-*', 'my-vault-agent', false],
  ['*-proxy', 'istio-proxy', true],
  ['*', 'app', true],
  ['vault', 'vault-agent', false],
  ['a*b*c', 'a-c-b', false],
  ['ab*ba', 'aba', false],
  [`${'*a'.repeat(30)}*b`, 'a'.repeat(63), false],
])('the glob %s matches %s: %s', (glob, name, isMatch) => {
  const given = { spec: { containers: [{ name }] }, pod: { metadata: {}, spec: { containers: [{ name }] } } };
  const rules = { allowedContainers: [glob], protectedContainers: [glob] };
  const broken = violationsOf(policy({ rules }), given).map(({ rule }) => rule);
  expect(broken).toEqual([isMatch ? 'protectedContainers' : 'allowedContainers']);
});

test.each([
  [2, 2, 10, true],
  [2, 3, 10, false],
  [2, '25%', 10, true],
  [2, '25%', 12, false],
  ['25%', 3, 12, true],
  ['25%', 3, 11, false],
  ['1%', undefined, 3, true],
  [2, '25%', 0, false],
  ['25%', 2, 0, false],
  ['25%', '25%', 0, true],
])('a cap of %s allows maxUnavailable %s for %i Pods: %s', (cap, maxUnavailable, podCount, isAllowed) => {
  const violations = runViolationsOf(policy({ rules: { maxUnavailable: cap } }), { maxUnavailable }, podCount);
  expect(violations.map(({ rule }) => rule)).toEqual(isAllowed ? [] : ['maxUnavailable']);
});
