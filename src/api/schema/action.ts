// A check and a reload are actions on a running container. They share one order and one report.
import { Type } from 'typebox';
import { containerName, flag, integer, oneOf, text, time } from './fields.ts';

const { Object: Fields, Optional } = Type;

export const SIGNALS = ['SIGHUP', 'SIGUSR1', 'SIGUSR2'] as const;

const RELOAD = {
  description: 'Reload the container in place of a restart. All containers have it, or none.',
  // The API server would drop a null before the webhook could refuse it, and the container would be restarted.
  nullable: true,
};

export const reload = Fields(
  {
    signal: Optional(
      oneOf(
        SIGNALS,
        "SIGHUP, SIGUSR1 or SIGUSR2. By default the signal or command in the Pod's annotation reload.crr-operator.dev/CONTAINER.",
      ),
    ),
  },
  RELOAD,
);

export const reloadOfRequest = Fields(
  {
    ...reload.properties,
    checkOnly: Optional(flag('Internal: the request ends after its checks, and reloads no container.')),
  },
  RELOAD,
);

export const ALL_OR_NONE_RELOAD: [string, string] = [
  'self.all(one, has(one.reload)) || self.all(one, !has(one.reload))',
  'some containers have reload and some do not; give it to all of them, or to none',
];

const identity = {
  name: containerName,
  action: oneOf(['Check', 'Reload'], 'Check or Reload.'),
  id: text('A report answers only the order with the same ID.'),
};

export const actionOrder = Fields({
  ...identity,
  signal: Optional(oneOf(SIGNALS, 'The signal to send. Without it, the command that the Pod was created with is run.')),
  commandDigest: Optional(text("A hash of the command in the Pod's annotation. Any other command is not run.")),
  orderTime: time('When the order was given.'),
});

export const actionReport = Fields({
  ...identity,
  phase: oneOf(
    ['Running', 'Succeeded', 'Failed', 'NotRunning', 'Unsupported'],
    'Running is a claim. The others are final. NotRunning means that the container had no running instance.',
  ),
  containerID: Optional(text('The instance that was claimed.')),
  restartCount: Optional(integer('Its restart count.')),
  attempts: Optional(integer('How often it was claimed. A crash of the daemon adds one.')),
  message: Optional(text("What failed. Never holds a command's output.")),
});
