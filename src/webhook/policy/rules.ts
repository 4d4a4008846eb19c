import { LIMIT } from '../../api/limits.ts';
import { ANNOTATION, READINESS_GATE } from '../../api/names.ts';
import type { Policy, PolicyRules } from '../../api/policy.ts';
import type { RequestSpec } from '../../api/request.ts';
import type { RolloutSpec } from '../../api/rollout.ts';
import { listNames, say, type Message } from '../../domain/advice/message.ts';
import { budgetProblem } from '../../domain/budget.ts';
import { hasGate, HOW_TO_GET_THE_GATE } from '../../domain/gate.ts';
import {
  gracePeriodOf,
  isOfJob,
  mayRestartAllContainers,
  restartableContainers,
  restartPolicyOf,
} from '../../domain/pod.ts';
import { isCheckOnly, isReload } from '../../domain/reload.ts';
import { maxUnavailableOf } from '../../domain/rollout.ts';
import { named } from '../../kube/object.ts';
import type { Budget, Pod } from '../../kube/resources.ts';
import { count } from '../../kube/text.ts';

/** What a policy judges. */
export interface Restart {
  spec: RequestSpec;
  pod: Pod;
  reason: string | undefined;
  /** Set for a rollout's Pod whose drain will be chosen when its request is admitted, with the policies in mind. */
  hasDefaultDrain?: boolean;
  /** Whether the Pod can be drained without the gate. */
  canHold?: boolean;
  /** The whole Pod would be replaced. */
  isReplacement?: boolean;
  /** A budget that has no room for the Pod. */
  spentBudget?: Budget;
}

export interface Violation {
  policy: string;
  action: 'Deny' | 'Warn';
  rule: keyof PolicyRules;
  /** The cause, and the way to comply. */
  message: Message;
}

/** The rules that judge one Pod's restart. `maxUnavailable` judges a whole run. */
type RestartRule = Exclude<keyof PolicyRules, 'maxUnavailable'>;

type Checks = {
  [Rule in RestartRule]: (value: Required<PolicyRules>[Rule], restart: Restart) => Message | false;
};

/** The field that the user would change to comply with each rule. */
export const FIELD_OF_RULE: Record<keyof PolicyRules, string | undefined> = {
  allowedContainers: 'spec.containers',
  protectedContainers: 'spec.containers',
  allowForce: 'spec.strategy.forceRecreate',
  allowSkipBackOff: 'spec.strategy.skipBackOff',
  allowReload: 'spec.containers',
  allowJobs: 'spec.containers',
  requireOrdered: 'spec.strategy.orderedRecreate',
  requireReason: `metadata.annotations[${ANNOTATION.reason}]`,
  minUnreadyGracePeriodSeconds: 'spec.strategy.unreadyGracePeriodSeconds',
  minTerminationGracePeriodSeconds: 'spec.strategy.terminationGracePeriodSeconds',
  respectDisruptionBudgets: undefined,
  maxUnavailable: 'spec.maxUnavailable',
};

/** A reload takes no Pod down, so these do not bind it. */
const RULES_ON_STOPS: ReadonlySet<RestartRule> = new Set([
  'requireOrdered',
  'minUnreadyGracePeriodSeconds',
  'minTerminationGracePeriodSeconds',
  'respectDisruptionBudgets',
]);

const fieldOf = (rule: keyof PolicyRules): Message => ({ field: FIELD_OF_RULE[rule] ?? '' });

const CHECKS: Checks = {
  allowedContainers: (allowed, restart) =>
    containerBreach(
      restart,
      (name) => !allowed.some((glob) => matchesGlob(glob, name)),
      allowed.length > 0 ? `choose from: ${listNames(allowed)}` : 'no container is allowed here',
    ),
  protectedContainers: (guarded, restart) =>
    containerBreach(restart, (name) => guarded.some((glob) => matchesGlob(glob, name)), 'leave it out'),
  allowForce: (isAllowed, { spec }) =>
    !isAllowed && spec.strategy?.forceRecreate === true && say`forcing is forbidden; remove ${fieldOf('allowForce')}`,
  allowSkipBackOff: (isAllowed, { spec }) =>
    !isAllowed &&
    spec.strategy?.skipBackOff === true &&
    say`skipping the back-off is forbidden; remove ${fieldOf('allowSkipBackOff')}`,
  allowReload: (isAllowed, { spec }) =>
    !isAllowed && isReload(spec) && !isCheckOnly(spec) && 'reloading is forbidden; restart instead',
  allowJobs: (isAllowed, { spec, pod }) =>
    !isAllowed &&
    isOfJob(pod) &&
    pod.spec.containers.some((one) => restartPolicyOf(pod, one) !== 'Always' && named(spec.containers, one.name)) &&
    "restarting a Job's container is forbidden, as a clean exit would complete the Job; run the Job again instead",
  requireOrdered: (isRequired, { spec }) =>
    isRequired &&
    !spec.strategy?.orderedRecreate &&
    say`restarts must be ordered; set ${fieldOf('requireOrdered')} to true`,
  requireReason: (isRequired, { reason }) =>
    isRequired &&
    !reason?.trim() &&
    `a reason is required; give it in the annotation ${ANNOTATION.reason}, or with --reason`,
  minUnreadyGracePeriodSeconds: (minimum, { spec, pod, hasDefaultDrain, canHold }) => {
    const isShort = !hasDefaultDrain && (spec.strategy?.unreadyGracePeriodSeconds ?? -1) < minimum;
    const lengthen = isShort ? say`; set ${fieldOf('minUnreadyGracePeriodSeconds')} to ${minimum} or more` : '';
    const canDrain = canHold || hasGate(pod);
    const addGate = canDrain
      ? ''
      : `; the Pod may not be held, and has no ${READINESS_GATE} gate: ${HOW_TO_GET_THE_GATE}`;
    return (isShort || !canDrain) && say`a drain of ${minimum} s is required${lengthen}${addGate}`;
  },
  minTerminationGracePeriodSeconds: (minimum, { spec, pod }) => {
    const seconds = gracePeriodOf(spec.strategy, pod);
    return (
      seconds < minimum &&
      say`the grace period is ${seconds} s; set ${fieldOf('minTerminationGracePeriodSeconds')} to ${minimum} or more`
    );
  },
  respectDisruptionBudgets: (isRequired, { spentBudget }) =>
    isRequired &&
    spentBudget !== undefined &&
    (budgetProblem(spentBudget) ??
      `PodDisruptionBudget ${spentBudget.metadata.name} allows no disruption now; try again when more Pods are ready, or use a rollout, which waits`),
};

/** `*` stands for any text. A regular expression could take exponential time over a name that a tenant has chosen. */
function matchesGlob(glob: string, name: string): boolean {
  const [head = '', ...parts] = glob.split('*');
  const tail = parts.pop();
  if (tail === undefined) return name === glob;
  let position = head.length;
  for (const part of parts) {
    const found = name.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return name.startsWith(head) && name.endsWith(tail) && position <= name.length - tail.length;
}

/** A RestartAllContainers rule makes the stop of one container a restart of them all. */
function containerBreach(
  { spec, pod, isReplacement }: Restart,
  isForbidden: (name: string) => boolean,
  remedy: string,
): string | false {
  const forbidden = spec.containers.map(({ name }) => name).filter(isForbidden);
  if (forbidden.length > 0 && isReplacement)
    return `${listNames(forbidden)} may not be restarted, as replacing the Pod would do; set replacePods to Never`;
  if (forbidden.length > 0)
    return `${listNames(forbidden)} may not be ${isReload(spec) ? 'reloaded' : 'restarted'}; ${remedy}`;
  const all = restartableContainers(pod);
  const spreading = all.find(
    (container) => mayRestartAllContainers(container) && named(spec.containers, container.name),
  );
  const caught = spreading ? all.map(({ name }) => name).filter(isForbidden) : [];
  return (
    caught.length > 0 &&
    `the RestartAllContainers rule of ${spreading?.name} could restart ${listNames(caught)}; recreate the Pod instead`
  );
}

function check<Rule extends RestartRule>(rule: Rule, rules: PolicyRules, restart: Restart): Message | false {
  const value = rules[rule];
  return value !== undefined && CHECKS[rule](value as Required<PolicyRules>[Rule], restart);
}

export function violationsOf({ metadata, spec }: Policy, restart: Restart): Violation[] {
  return (Object.keys(CHECKS) as RestartRule[]).flatMap((rule) => {
    if (isReload(restart.spec) && RULES_ON_STOPS.has(rule)) return [];
    const message = check(rule, spec.rules ?? {}, restart);
    return message ? { policy: metadata.name, action: spec.action ?? 'Deny', rule, message } : [];
  });
}

/** Numbers and percentages are compared by the Pods that they stand for in this run. */
export function runViolationsOf(
  { metadata, spec }: Policy,
  rollout: RolloutSpec,
  podCount: number,
  setting = fieldOf('maxUnavailable'),
): Violation[] {
  const cap = spec.rules?.maxUnavailable;
  if (cap === undefined || isReload(rollout)) return [];
  // Without Pods, the spec must comply at any size.
  const sizes = podCount > 0 ? [podCount] : [1, LIMIT.rolloutPods];
  const size = sizes.find(
    (total) => maxUnavailableOf(rollout, total) > maxUnavailableOf({ maxUnavailable: cap }, total),
  );
  if (size === undefined) return [];
  const share = podCount > 0 ? `${maxUnavailableOf(rollout, size)} of ${count(size, 'Pod')}` : 'too many Pods';
  const message = say`${share} could be unavailable at once; set ${setting} to ${cap} or less`;
  return [{ policy: metadata.name, action: spec.action ?? 'Deny', rule: 'maxUnavailable', message }];
}

export function demandsBudgets({ spec }: Policy): boolean {
  return spec.rules?.respectDisruptionBudgets === true;
}

/** A policy that only warns counts too, because nobody should be warned of a default. */
export function forbidsSkipBackOff({ spec }: Policy): boolean {
  return spec.rules?.allowSkipBackOff === false;
}
