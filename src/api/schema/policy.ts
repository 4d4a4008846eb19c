import { Type, type TUnsafe } from 'typebox';
import { LIMIT } from '../limits.ts';
import { flag, oneOf, podAmount, rules, seconds, text } from './fields.ts';
import { labelSelector } from './selector.ts';

const { Array: List, Object: Fields, Optional } = Type;

function people(description: string): TUnsafe<{ users?: string[]; groups?: string[] }> {
  const names = (what: string): ReturnType<typeof List> =>
    List(Type.String({ minLength: 1, maxLength: 1024 }), { description: what, maxItems: 1000 });
  return Type.Unsafe(
    Fields(
      {
        users: Optional(names('User names. A service account is system:serviceaccount:NAMESPACE:NAME.')),
        groups: Optional(names('Group names.')),
      },
      { description },
    ),
  );
}

const name = text('Name of a container. * stands for any text, as in vault-*.', {
  maxLength: 63,
  pattern: '^[a-z0-9*]([-a-z0-9*]*[a-z0-9*])?$',
});

export const policyRules = Fields(
  {
    allowedContainers: Optional(
      List(name, { description: 'Only these may be restarted. An empty list allows none.', maxItems: 256 }),
    ),
    protectedContainers: Optional(List(name, { description: 'These may never be restarted.', maxItems: 256 })),
    allowForce: Optional(flag('False forbids forceRecreate.')),
    allowSkipBackOff: Optional(flag('False forbids skipBackOff.')),
    allowReload: Optional(flag('False forbids reloads.')),
    allowJobs: Optional(flag("False forbids restarting a Job's containers, except its native sidecars.")),
    requireOrdered: Optional(flag('True demands orderedRecreate.')),
    requireReason: Optional(flag('True demands a crr-operator.dev/reason annotation that is not blank.')),
    minUnreadyGracePeriodSeconds: Optional(
      seconds('Demands a drain this long, and a Pod that can be drained.', LIMIT.waitSeconds),
    ),
    minTerminationGracePeriodSeconds: Optional(seconds('Demands a grace period this long.', LIMIT.deadlineSeconds)),
    respectDisruptionBudgets: Optional(flag('True refuses a request while a PodDisruptionBudget of its Pod is spent.')),
    maxUnavailable: Optional(podAmount("Caps a rollout's maxUnavailable: a number, or a percentage of its Pods.")),
  },
  {
    description: 'What is demanded. A rule that is left out demands nothing.',
    ...rules([
      '!has(self.allowedContainers) || !has(self.protectedContainers) || !self.allowedContainers.exists(name, name in self.protectedContainers)',
      'a container cannot be both allowed and protected; take it off one list',
    ]),
  },
);

export const policySpec = Fields(
  {
    namespaceSelector: Optional(labelSelector('The namespaces that it covers. By default all.')),
    podSelector: Optional(labelSelector('The Pods that it covers. By default all.')),
    action: Optional(oneOf(['Deny', 'Warn'], 'Deny refuses; Warn admits with a warning.', { default: 'Deny' })),
    subjects: Optional(people('Whom it binds. By default everyone.')),
    exempt: Optional(people('Whom it does not bind, even if they are subjects.')),
    rules: Optional(policyRules),
  },
  { description: 'Where the policy applies, to whom, and what it demands.' },
);
