import { Type, type Static } from 'typebox';
import { LIMIT } from '../limits.ts';
import { strategyDefaults } from '../strategy.ts';
import { ALL_OR_NONE_RELOAD, reload } from './action.ts';
import {
  conditions,
  containerName,
  flag,
  integer,
  observedGeneration,
  phase,
  podAmount,
  rules,
  seconds,
  text,
  time,
  ttlSecondsAfterFinished,
} from './fields.ts';
import { strategyFields, strategyRules } from './request-spec.ts';
import { runCause } from './run-cause.ts';
import { labelMap, labelSelector } from './selector.ts';

const { Array: List, Object: Fields, Optional } = Type;

function immutable(field: string): [string, string] {
  return [
    `has(self.${field}) == has(oldSelf.${field}) && (!has(self.${field}) || self.${field} == oldSelf.${field})`,
    `${field} is immutable; create a new rollout instead`,
  ];
}

const notEmpty = rules([
  '(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)',
  'an empty selector would match every Pod; name at least one label',
]);

/** The status has this until the controller has seen the rollout, so that its column is never blank. */
export const PENDING_TARGET = '<pending>';

const fieldsWithDefaults = Object.entries(strategyDefaults('rollout')).map(([name, value]) => [
  name,
  Type.With(strategyFields[name as keyof typeof strategyFields], { default: value }),
]);

const container = Fields({ name: containerName, reload: Optional(reload) });

/** The fields that an automation's runs have too. */
export const rolloutFields = {
  targetRef: Optional(
    Fields(
      {
        apiVersion: Optional(
          text('Its group and version. Only the group is compared.', {
            default: 'apps/v1',
            maxLength: 317,
            pattern: '^([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+$',
          }),
        ),
        kind: text('Any kind that owns Pods, directly or through ReplicaSets.', {
          maxLength: 63,
          // A form such as deployments.apps must reach the webhook, which answers with the right spelling.
          pattern: '^[A-Za-z]([-.A-Za-z0-9]*[A-Za-z0-9])?$',
        }),
        name: text('Its name, in this namespace.', { minLength: 1, maxLength: 253 }),
      },
      { description: 'The workload whose Pods are restarted. Only Pods that it owns count.' },
    ),
  ),
  selector: Optional(
    labelSelector('Selects the Pods by label, alone or among those of targetRef. Not empty.', notEmpty),
  ),
  nodeSelector: Optional(labelMap('Only Pods on nodes with these labels.', { minProperties: 1 })),
  podNames: Optional(
    List(text('Name of a Pod, in this namespace.', { maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$' }), {
      description: 'Only these Pods. It can stand alone.',
      minItems: 1,
      maxItems: LIMIT.podNames,
    }),
  ),
  last: Optional(labelSelector('Pods that match go last, by their labels at the time.', notEmpty)),
  containers: List(container, {
    description:
      'The containers to restart or reload, in order. Each Pod takes those it has. An edit counts from the next run.',
    minItems: 1,
    maxItems: LIMIT.containers,
    ...rules(ALL_OR_NONE_RELOAD),
  }),
  strategy: Optional(
    Fields({ ...strategyFields, ...Object.fromEntries(fieldsWithDefaults) } as typeof strategyFields, {
      description:
        "Each Pod's strategy. By default a Pod drains for 5 s if other Pods can take its traffic. An edit counts from the next run.",
      default: {},
      ...strategyRules,
    }),
  ),
  maxUnavailable: Optional(
    podAmount(
      "How many Pods may be down, for any cause: a number, or a percentage of the run's (rounded down, at least 1).",
      {
        default: 1,
      },
    ),
  ),
  maxFailures: Optional(integer('How many Pods may fail. One more ends the run.', { minimum: 0, default: 0 })),
  canarySeconds: Optional(
    seconds(
      "Watch the first Pods this long after their restart. By default 60 in an automation's restart for a change. Otherwise as long as a readiness probe needs to fail, after a reload or where a hook may have harmed another container. 0 turns it off.",
      LIMIT.waitSeconds,
    ),
  ),
  pauseAfter: Optional(integer('Each run pauses after so many Pods, until it is resumed.', { minimum: 1 })),
  intervalSeconds: Optional(seconds('After a Pod is done, start no other for this long.', LIMIT.waitSeconds)),
  activeDeadlineSeconds: Optional(
    seconds('Give up so many seconds after a run starts, paused or not.', LIMIT.deadlineSeconds, { minimum: 3 }),
  ),
};

export const rolloutTargetRules: [string, string][] = [
  ['has(self.targetRef) || has(self.selector) || has(self.podNames)', 'set targetRef, selector or podNames'],
];

export const rolloutSpec = Fields(
  {
    ...rolloutFields,
    trigger: Optional(text('Any text. Changing it runs the rollout again.', { maxLength: LIMIT.triggerLength })),
    paused: Optional(flag('Start no more Pods. Those that are being restarted are finished.', { default: false })),
    ttlSecondsAfterFinished: Optional(ttlSecondsAfterFinished),
    cause: Optional(runCause),
  },
  {
    description: 'What to restart, and how fast.',
    ...rules(
      ...rolloutTargetRules,
      ...[
        'targetRef',
        'selector',
        'nodeSelector',
        'podNames',
        'last',
        'activeDeadlineSeconds',
        'ttlSecondsAfterFinished',
        'cause',
      ].map(immutable),
    ),
  },
);

export const activePod = Fields({
  pod: text('Name of the Pod.'),
  podUID: text('Its UID.'),
  request: text('Name of the request that restarts it.'),
  canarySeconds: Optional(integer('For a canary: how long it must stay ready after its request has succeeded.')),
});

export const podFailure = Fields({
  pod: text('Name of the Pod.'),
  request: Optional(text('Name of its request, if it had one.')),
  container: Optional(text('The container that its request failed at, if any.')),
  reason: text('The cause, as one CamelCase word.'),
  message: text('The cause, for people.'),
});

export const rolloutStatus = Fields(
  {
    observedGeneration: Optional(observedGeneration),
    phase: Optional(phase),
    message: Optional(text('Why the run failed. Empty otherwise.')),
    target: Optional(text('The workload, selector or Pods, in short.', { default: PENDING_TARGET })),
    run: Optional(integer('Number of this run, from 1.')),
    trigger: Optional(text('The trigger that this run answers.')),
    containers: Optional(List(container, { description: "The spec's when this run started." })),
    strategy: Optional(
      Type.Unsafe<Static<typeof rolloutFields.strategy>>({
        type: 'object',
        description: "The spec's when this run started.",
        'x-kubernetes-preserve-unknown-fields': true,
      }),
    ),
    reloads: Optional(flag('Whether this run reloads. The counts below are then of reloads.')),
    total: Optional(integer('Pods that existed when the run started. Those that it never reached count only here.')),
    succeeded: Optional(integer('Pods that were restarted, and have not failed since.')),
    failed: Optional(integer('Pods whose restart failed or was refused, or that have failed since.')),
    skipped: Optional(integer('Pods that vanished, or had no container that the run could restart.')),
    active: Optional(integer('Pods that are being restarted.')),
    inHand: Optional(List(activePod, { description: 'The Pods being restarted or watched, with their requests.' })),
    failures: Optional(List(podFailure, { description: 'The latest ten failures.' })),
    canaryPassed: Optional(flag('Whether a canary of this run has stayed ready, so that no other Pod becomes one.')),
    cursor: Optional(integer('Internal: how far the run has come in its list of Pods.')),
    takenEarly: Optional(
      List(Type.Integer(), { description: 'Internal: places past the cursor that are dealt with.' }),
    ),
    deferred: Optional(
      List(List(Type.Integer()), {
        description: 'Internal: ranges of places before the cursor that were left for last.',
      }),
    ),
    unwatched: Optional(
      List(List(Type.Integer()), { description: 'Internal: ranges of places whose Pod has failed since its restart.' }),
    ),
    resumed: Optional(flag('Whether this run was resumed, so that pauseAfter no longer holds it.')),
    replacedAt: Optional(text("Internal: the Pod template's annotation replaced-at, once the run need not change it.")),
    lastRestartTime: Optional(time('When the latest restart that is counted had succeeded.')),
    lastPodDoneTime: Optional(time('When the run last finished a Pod. intervalSeconds counts from then.')),
    startTime: Optional(time('When the run started.')),
    lastProgressTime: Optional(time('When the run last started or finished a Pod, or was resumed or edited.')),
    completionTime: Optional(time('When the run completed.')),
    conditions: Optional(conditions),
  },
  {
    description: 'Progress and verdict of the latest run.',
    default: {},
    // An earlier controller would restart the containers. It does not write this field, so it cannot start the run.
    ...rules([
      '!has(self.containers) || size(self.containers) == 0 || !has(self.containers[0].reload) || has(self.reloads)',
      'this controller is too old to reload; finish the upgrade',
    ]),
  },
);
