import { Type } from 'typebox';
import { actionOrder, actionReport } from './action.ts';
import { conditions, containerName, flag, integer, observedGeneration, oneOf, phase, text, time } from './fields.ts';
import { checkedInstance, configOrder, configReport } from './request-config.ts';

const { Array: List, Object: Fields, Optional } = Type;

export const hookResult = Fields(
  {
    outcome: oneOf(
      ['Succeeded', 'Failed', 'TimedOut', 'Skipped'],
      'Succeeded, Failed, TimedOut (it outlasted the grace period) or Skipped (the grace period is 0).',
    ),
    message: Optional(text("Why it failed. Never holds the hook's output.")),
  },
  { description: 'How the preStop hook went.' },
);

export const containerState = Fields({
  name: containerName,
  phase: oneOf(
    ['Pending', 'Recreating', 'Succeeded', 'Failed'],
    'Pending until it is stopped or reloaded, then Recreating, then Succeeded or Failed.',
  ),
  isKilled: Optional(flag('Whether this request stopped it.')),
  message: Optional(text('Why it failed. Empty otherwise.')),
  reason: Optional(text('Why it failed, as one CamelCase word.')),
  activity: Optional(
    oneOf(
      [
        'WaitingForTurn',
        'WaitingForInstance',
        'RunningHook',
        'Stopping',
        'Reloading',
        'BackOff',
        'Starting',
        'CannotStart',
        'Settling',
      ],
      'What it is doing or waiting for. Settling means ready, with minStartedSeconds still running. A change in the first 3 s of a step may not be shown.',
    ),
  ),
  detail: Optional(text('More about the activity, for people.')),
  checkedInstance: Optional(
    Fields(checkedInstance, {
      description:
        'An instance that started after admission, but before its files were checked. It takes the place of the admitted one.',
    }),
  ),
  previousContainerID: Optional(text('The instance that is replaced.')),
  previousRestartCount: Optional(integer('The restart count after which replacements are counted.')),
  containerID: Optional(text('The replacement, or the instance that was reloaded.')),
  exitCode: Optional(integer('Exit code of the instance that this request stopped.')),
  replacementExitCode: Optional(integer('Exit code of the last replacement that exited.')),
  hook: Optional(hookResult),
  stopTime: Optional(time('When the stop was seen to be over.')),
  reloadTime: Optional(time('When the signal was seen to be sent, or the reload command to have exited 0.')),
  backOffUntil: Optional(time("When the kubelet's back-off is expected to end.")),
  resize: Optional(
    Fields(
      {
        restartCount: integer('The restart count of the exited instance whose back-off it is for.'),
        problem: Optional(text('Why it did not serve.')),
      },
      { description: 'Set if skipBackOff has tried a small resize.' },
    ),
  ),
  lastLogPath: Optional(text('After skipBackOff has removed records: where on the node the last log has stayed.')),
  postStartFailed: Optional(flag("Whether a replacement's postStart hook has failed.")),
  startError: Optional(
    Fields(
      { message: text("The kubelet's reason and message."), time: time('When it was first seen.') },
      { description: 'Why the kubelet cannot pull or create the replacement.' },
    ),
  ),
  readyTime: Optional(time('Since when the replacement has been ready, while minStartedSeconds is running.')),
  completionTime: Optional(time('When it succeeded or failed.')),
});

const snapshot = Fields({
  name: containerName,
  ready: flag('Whether it is ready.'),
  restartCount: integer('Its restart count.'),
  containerID: Optional(text('Its ID.')),
});

const neighbour = Fields({ name: containerName, restartCount: integer('Its restart count when work began.') });

const warning = Fields({
  reason: text(
    'NeighbourRestarted, ReplacementRestarted, ContainerKilled, NotDrained, ConfigNotCurrent or ConfigNotChecked.',
  ),
  message: text('The same, for people.'),
});

export const stopOrder = Fields({
  name: containerName,
  containerID: Optional(text('The instance to stop. Without it, whichever is running.')),
  gracePeriodSeconds: integer('Time from the start of the hook until SIGKILL.', { format: 'int64' }),
  signalAfter: Optional(
    List(Type.String(), { description: 'Containers that must exit before this one is signalled.' }),
  ),
  podIPs: Optional(List(Type.String(), { description: "The Pod's addresses. Hooks dial the first." })),
  hostNetwork: Optional(flag("Whether the Pod is on the node's network.")),
  orderTime: time('When the order was given.'),
  urgent: Optional(flag('Whether this forced order may cut short a stop whose request is gone.')),
  takeOver: Optional(
    Fields(
      { restartCount: integer('The restart count of that instance.') },
      {
        description:
          "Set if the instance is being stopped for another request, and this order's shorter grace period is to apply.",
      },
    ),
  ),
  removeRecords: Optional(flag('Asks for the exited records of the container to be removed, for skipBackOff.')),
  removeRecordsUpTo: Optional(integer('The same for a replacement that has exited, by its restart count.')),
  crashedRestartCount: Optional(
    integer(
      'For a forced order with skipBackOff: remove the exited records up to this one, so that the next instance starts.',
    ),
  ),
  abandoned: Optional(flag('The daemon claimed the order but did not report in time, so nothing waits for it.')),
});

export const stopReport = Fields({
  name: containerName,
  phase: oneOf(
    ['Waiting', 'RunningHook', 'Stopping', 'Stopped', 'NotRunning', 'Failed'],
    'Waiting has begun nothing. RunningHook and Stopping are claims. Stopped, NotRunning and Failed are final.',
  ),
  containerID: Optional(text('The instance that was claimed.')),
  restartCount: Optional(integer('Its restart count.')),
  deadline: Optional(time("When its grace period ends, by the node's clock. Only the daemon reads it.")),
  hook: Optional(hookResult),
  exitCode: Optional(integer('Its exit code.')),
  ranSeconds: Optional(integer('How long it had been running.', { format: 'int64' })),
  tookOver: Optional(flag('Whether this claim has cut short a stop that was under way.')),
  recordsRemoved: Optional(flag('Whether the removal of exited records has been dealt with.')),
  recordsRemovedUpTo: Optional(integer('The restart count up to which it has.')),
  lastLogPath: Optional(text('The log file of the last record that was removed, if the runtime leaves it.')),
  message: Optional(text('What failed, or what the daemon waits for.')),
});

export const requestStatus = Fields(
  {
    observedGeneration: Optional(observedGeneration),
    phase: Optional(phase),
    message: Optional(text('Why the request failed. Empty otherwise.')),
    startTime: Optional(time('When work began.')),
    configCheckStartTime: Optional(time('When the latest check of ConfigMaps and Secrets began.')),
    configCheckEndTime: Optional(time('When that check was over.')),
    drainStartTime: Optional(time('When the Pod was seen to be out of service. The drain counts from then.')),
    drainEndTime: Optional(time('When the drain was over.')),
    lastProgressTime: Optional(time('When the request reached the head of the queue, or a container changed phase.')),
    completionTime: Optional(time('When the request completed.')),
    containerRecreateStates: Optional(List(containerState, { description: 'Each container, in the order of spec.' })),
    containerStatusSnapshot: Optional(List(snapshot, { description: "The replacements, from the Pod's status." })),
    neighbours: Optional(
      List(neighbour, {
        description: 'The other containers that were ready when work began. They must be ready at the end.',
      }),
    ),
    warnings: Optional(List(warning, { description: 'What did not go smoothly, whatever the verdict.' })),
    conditions: Optional(conditions),
    configOrder: Optional(configOrder),
    configReport: Optional(configReport),
    actionOrders: Optional(List(actionOrder, { description: 'Internal: the checks and reloads for the daemon.' })),
    actionReports: Optional(List(actionReport, { description: 'Internal: how they went.' })),
    stopOrders: Optional(List(stopOrder, { description: "Internal: the controller's orders to the node's daemon." })),
    stopReports: Optional(List(stopReport, { description: "Internal: the daemon's answers." })),
  },
  { description: 'Progress and verdict.', default: {} },
);
