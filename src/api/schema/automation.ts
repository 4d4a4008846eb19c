import { Type } from 'typebox';
import { AUTOMATION_LIMIT, LIMIT } from '../limits.ts';
import { STALE_REASONS } from '../reasons.ts';
import { conditions, flag, integer, observedGeneration, oneOf, rules, seconds, text, time } from './fields.ts';
import { rolloutFields, rolloutTargetRules } from './rollout.ts';
import { configChange, sourceFields, workloadReference } from './run-cause.ts';

const { Array: List, Object: Fields, Optional } = Type;

const sourceList = (description: string): ReturnType<typeof List<ReturnType<typeof Fields<typeof sourceFields>>>> =>
  List(Fields(sourceFields), { description, maxItems: AUTOMATION_LIMIT.sources });

const scheduleFields = {
  cron: text(
    'Five fields as in a CronJob, or a name such as @daily, but not @every. A step counts within its field, so `0 */48 * * *` is daily.',
    { minLength: 1, maxLength: 256 },
  ),
  timeZone: Optional(
    text('A name from the tz database, such as Europe/Berlin, but not BST or PST. By default UTC.', {
      minLength: 1,
      maxLength: 64,
    }),
  ),
};

export const automationSpec = Fields(
  {
    rollout: Fields(
      { ...rolloutFields, containers: Optional(rolloutFields.containers) },
      {
        description:
          "Each run's spec. With containers, only those are followed and restarted; schedule and also need them. Without, a run restarts those that use what changed. An edit counts from the next run.",
        ...rules(...rolloutTargetRules),
      },
    ),
    onConfigChange: Optional(
      Fields(
        {
          settleSeconds: Optional(
            seconds('Quiet time over all sources, so that one upgrade gives one run.', 3600, { default: 5 }),
          ),
          ignore: Optional(sourceList('Sources whose changes restart nothing.')),
          also: Optional(
            sourceList('Sources that the containers read through the API. Each editor must be allowed to read them.'),
          ),
          replacePods: Optional(
            oneOf(
              ['Never', 'IfNeeded', 'Always'],
              "When to replace a workload's Pods, as kubectl rollout restart does. By default Never. IfNeeded is where a restart cannot serve the change, a check cannot see all of it, or a restart would take down a Deployment's only replica. Each editor must be allowed to patch the workload.",
            ),
          ),
        },
        { description: 'Restart a container when a ConfigMap or Secret key that it uses changes.' },
      ),
    ),
    schedule: Optional(Fields(scheduleFields, { description: 'Restart the containers at these times.' })),
    window: Optional(
      Fields(
        {
          ...scheduleFields,
          durationSeconds: seconds('How long it stays open.', LIMIT.waitSeconds, { minimum: 1 }),
        },
        { description: 'Runs start only while this window is open. It opens at the times that cron names.' },
      ),
    ),
    suspend: Optional(flag('Start no runs. A change is remembered; a scheduled time is not.', { default: false })),
    historyLimit: Optional(
      integer("How many rollouts are kept, with their requests. Each workload's latest is kept too.", {
        minimum: 1,
        maximum: 100,
        default: 5,
      }),
    ),
  },
  {
    description: 'What to restart, and when.',
    ...rules(
      ['has(self.onConfigChange) || has(self.schedule)', 'set onConfigChange, schedule or both'],
      [
        '!has(self.schedule) || has(self.rollout.containers)',
        'a schedule needs rollout.containers: name the containers to restart',
      ],
      [
        '!has(self.onConfigChange) || !has(self.onConfigChange.also) || size(self.onConfigChange.also) == 0 || has(self.rollout.containers)',
        'onConfigChange.also needs rollout.containers: name the containers that read those sources',
      ],
      [
        "!has(self.onConfigChange) || !has(self.onConfigChange.replacePods) || self.onConfigChange.replacePods == 'Never' || !(has(self.rollout.podNames) || has(self.rollout.nodeSelector))",
        "onConfigChange.replacePods replaces all of a workload's Pods: leave out rollout.podNames and rollout.nodeSelector",
      ],
    ),
  },
);

const byKey = (description: string): ReturnType<typeof Type.Unsafe<Record<string, string>>> =>
  Type.Unsafe<Record<string, string>>({
    type: 'object',
    description,
    additionalProperties: { type: 'string' },
    'x-kubernetes-map-type': 'atomic',
  });

export const sourceStatus = Fields({
  ...sourceFields,
  state: oneOf(
    ['Followed', 'Missing', 'Forbidden', 'InitContainerOnly', 'NotRestartable'],
    'Followed, or why not. InitContainerOnly and NotRestartable mean that a restart in place cannot serve it.',
  ),
  message: Optional(text('What is missing, or how to allow the read.')),
  containers: Optional(List(Type.String(), { description: 'The first containers that use it.' })),
  digests: Optional(
    byKey("Internal: the content as last seen, by key. A Secret's is hashed under a key that only the controller has."),
  ),
  rekeyed: Optional(byKey("Internal: those digests under the controller's present key, if that was replaced.")),
  resourceVersion: Optional(text('The version that the status reflects.')),
  writeTime: Optional(time('Internal: when its data was last written.')),
  baselineTime: Optional(time('Internal: when its data had last been written as it was first read.')),
  isOriginal: Optional(flag('Internal: it is as it was created, and no container can start without it.')),
  immutableTime: Optional(time('Internal: when it was created, if it is immutable.')),
  replacedTime: Optional(time('Internal: when it last took the place of an immutable object.')),
  changeTimes: Optional(byKey('Internal: when each key last changed, if that was after the automation was made.')),
  rewriteTime: Optional(time('Internal: until then it may have held other content, unseen.')),
  changeVersions: Optional(byKey('Internal: the versions of the latest changes, by their time.')),
  changedFrom: Optional(byKey('Internal: set only by release 0.2.0.')),
});

const staleContainer = Fields({
  pod: text('Name of the Pod.'),
  container: text('Name of the container.'),
  sources: List(Type.String(), { description: 'The first sources that it is behind on, such as "ConfigMap web".' }),
  reason: oneOf([...STALE_REASONS], 'Why it is behind.'),
});

export const workloadStatus = Fields({
  workload: Optional(workloadReference),
  rollout: Optional(text('Name of its latest rollout.')),
  isRunning: Optional(flag("Internal: that run's outcome has yet to be noted.")),
  changeTime: Optional(time('Internal: the latest change that a run was started for.')),
  scheduleTime: Optional(time('Internal: the scheduled time that was last served.')),
  attempts: Optional(integer('Internal: how many runs that change has had.')),
  retryTime: Optional(time('The earliest time of another run for that change.')),
  echoes: Optional(integer('Internal: how many runs in a row the run before seems to have caused.')),
  replacedRuns: Optional(integer('Internal: how many stuck runs in a row a later change has replaced.')),
  failure: Optional(
    Fields(
      {
        reason: oneOf(['RunFailed', 'RunCancelled'], 'How it ended.'),
        rollout: text('Its name.'),
        changeTime: time('Changes up to this time get no further run by themselves.'),
        message: text('The cause, for people.'),
        result: Optional(text("The reason of the rollout's Succeeded condition.")),
        pod: Optional(text('The last Pod that failed.')),
        container: Optional(text('The container that it failed at, if its request names one.')),
        isRetried: Optional(flag('It harmed no Pod, so it is tried again.')),
      },
      { description: 'A run that ended early, and left containers stale or failing.' },
    ),
  ),
  newRevision: Optional(text('The revision that a run has made, while Pods of older ones are left.')),
  heldBack: Optional(
    Fields(
      {
        templateTime: time('When that template came. Pods that were made since have read the change.'),
        revision: Optional(text("The revision of the workload's present template, whose Pods are not held back.")),
        changeTime: Optional(time('Internal: the latest change that was held back.')),
        sources: Optional(List(Type.String(), { description: 'Internal: the IDs of the sources. Unset for all.' })),
      },
      { description: 'A change that came with a new Pod template.' },
    ),
  ),
});

export const automationStatus = Fields(
  {
    observedGeneration: Optional(observedGeneration),
    sources: Optional(List(sourceStatus, { description: 'The ConfigMaps and Secrets that the Pods use.' })),
    stale: Optional(integer('How many containers do not run the current content of their sources, or may not.')),
    staleContainers: Optional(
      List(staleContainer, { description: 'The first 20 of those, the weightiest reason first.' }),
    ),
    workloads: Optional(
      List(workloadStatus, { description: 'The workloads that have had a run, or hold a change back.' }),
    ),
    hasNoPods: Optional(flag('The target has no Pods, so no source is read.')),
    failing: Optional(
      Fields(
        {
          rollout: text('Name of the rollout.'),
          result: Optional(text('The reason with which it failed, such as ConfigRejected.')),
          pod: Optional(text('The Pod of a container that has crashed since.')),
          container: Optional(text('Its name.')),
          exitCode: Optional(integer('Its exit code.')),
        },
        { description: 'What Ready reports, if its reason is RunFailed or ContainersFailing.' },
      ),
    ),
    trigger: Optional(text('The value of the annotation crr-operator.dev/trigger that was last seen.')),
    triggerTime: Optional(time('Internal: when that annotation last asked for a run.')),
    pendingSince: Optional(time('Since when a change has been waiting for its run.')),
    lastChangeTime: Optional(time('When the latest change was seen.')),
    unsettledSince: Optional(time('Internal: since when changes have followed each other with no quiet time.')),
    unfinishedSince: Optional(time('Internal: set only by release 0.2.0.')),
    unfinishedChanges: Optional(
      List(configChange, { description: 'The first changes that have not reached every Pod.' }),
    ),
    nextScheduleTime: Optional(time('When the schedule next starts a run.')),
    lastScheduleTime: Optional(time('The scheduled time that was last served.')),
    lastRollout: Optional(text('Name of the latest rollout. Its reason annotation names the keys that changed.')),
    runs: Optional(integer('How many rollouts it has made.')),
    conditions: Optional({
      ...conditions,
      description:
        'Ready says whether it works, Current whether any container is stale, and Progressing what it is doing.',
    } as typeof conditions),
  },
  { description: 'What it follows, what it waits for, and its latest run.', default: {} },
);
