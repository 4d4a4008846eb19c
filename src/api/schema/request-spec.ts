import { Type } from 'typebox';
import { LIMIT } from '../limits.ts';
import { ALL_OR_NONE_RELOAD, reloadOfRequest } from './action.ts';
import {
  containerName,
  flag,
  integer,
  intOrString,
  oneOf,
  rules,
  seconds,
  text,
  ttlSecondsAfterFinished,
} from './fields.ts';

const { Array: List, Object: Fields, Optional } = Type;

const hookHost = Optional(text("Host to dial. By default the Pod's IP."));
const hookPort = intOrString("A port number, or the name of one of the container's ports.");
const header = Fields({ name: text('Header name.'), value: text('Header value.') });

export const preStop = Fields(
  {
    exec: Optional(
      Fields(
        { command: Optional(List(Type.String(), { description: 'The command and its arguments; no shell runs it.' })) },
        { description: 'Runs a command in the container.' },
      ),
    ),
    httpGet: Optional(
      Fields(
        {
          host: hookHost,
          port: hookPort,
          path: Optional(text('Path and query.')),
          scheme: Optional(text('HTTP or HTTPS.')),
          httpHeaders: Optional(List(header, { description: 'Headers to send.' })),
        },
        { description: 'Sends an HTTP GET.' },
      ),
    ),
    tcpSocket: Optional(Fields({ host: hookHost, port: hookPort }, { description: 'Opens a TCP connection.' })),
    sleep: Optional(Fields({ seconds: integer('How long.', { format: 'int64' }) }, { description: 'Waits.' })),
  },
  { description: "The container's preStop hook. Copied from the Pod at admission; any other value is refused." },
);

const port = Fields({
  containerPort: integer('Port number in the Pod.'),
  name: Optional(text('Name by which a hook can refer to the port.')),
  protocol: Optional(text('TCP, UDP or SCTP.')),
  hostIP: Optional(text('Node address that the port is bound to.')),
  hostPort: Optional(integer('Port number on the node.')),
});

const container = Fields({
  name: containerName,
  reload: Optional(reloadOfRequest),
  preStop: Optional(preStop),
  ports: Optional(List(port, { description: "The container's ports. Copied from the Pod at admission." })),
  statusContext: Optional(
    Fields(
      {
        containerID: text('Its ID, as RUNTIME://ID. Empty if the Pod showed none yet.'),
        restartCount: integer('Its restart count.'),
      },
      { description: "The instance that the Pod's status showed at admission. Copied from the Pod." },
    ),
  ),
});

export const strategyFields = {
  failurePolicy: Optional(
    oneOf(['Fail', 'Ignore'], 'Fail (the default) ends at the first failed container; Ignore goes on with the others.'),
  ),
  orderedRecreate: Optional(flag('Stop each container only once the one listed before it has succeeded.')),
  stopTogether: Optional(flag("Start all containers' hooks and grace periods at once, as on Pod deletion.")),
  forceRecreate: Optional(
    flag(
      'Stop whatever instance is running, even one that is still starting, was replaced since admission, or may not come back.',
    ),
  ),
  terminationGracePeriodSeconds: Optional(
    seconds("Time from the start of the hook until SIGKILL. By default the Pod's.", LIMIT.deadlineSeconds),
  ),
  unreadyGracePeriodSeconds: Optional(
    seconds(
      'Drain: keep the Pod unready this long before the first hook. 0 takes it out of service without a wait.',
      LIMIT.waitSeconds,
    ),
  ),
  minStartedSeconds: Optional(
    seconds(
      'How long a replacement, or a reloaded container, must stay running and ready to succeed.',
      LIMIT.waitSeconds,
    ),
  ),
  serveWhileSettling: Optional(
    flag(
      'After a drain, serve again as soon as the replacements are ready. The verdict still waits for minStartedSeconds.',
    ),
  ),
  requireCurrentConfig: Optional(
    flag("Stop nothing unless the containers' ConfigMap and Secret files on the node are current."),
  ),
  skipBackOff: Optional(
    flag(
      "Bypass the kubelet's crash back-off, by a small resize that is undone. Where that cannot be done, it loses lastState and `kubectl logs --previous`. On by default in rollouts.",
    ),
  ),
};

export const strategyRules = rules([
  '!(has(self.stopTogether) && self.stopTogether && has(self.orderedRecreate) && self.orderedRecreate)',
  'stopTogether and orderedRecreate contradict each other; set only one',
]);

export const requestSpec = Fields(
  {
    podName: text('Name of the Pod, in this namespace.', { minLength: 1, maxLength: 253 }),
    containers: List(container, {
      description: 'The containers and native sidecars to restart or reload, in order.',
      minItems: 1,
      maxItems: LIMIT.containers,
      ...rules(ALL_OR_NONE_RELOAD),
    }),
    strategy: Optional(Fields(strategyFields, { description: 'How to restart them.', ...strategyRules })),
    activeDeadlineSeconds: Optional(
      seconds('Give up so many seconds after creation.', LIMIT.deadlineSeconds, { minimum: 3 }),
    ),
    ttlSecondsAfterFinished: Optional(ttlSecondsAfterFinished),
  },
  {
    description: 'What to restart, and how. It cannot be edited.',
    ...rules(
      ['self == oldSelf', 'spec is immutable; create a new request instead'],
      [
        '!self.containers.exists(one, has(one.reload)) || (has(self.strategy) && !has(self.strategy.unreadyGracePeriodSeconds) && !(has(self.strategy.skipBackOff) && self.strategy.skipBackOff) && has(self.strategy.requireCurrentConfig) && self.strategy.requireCurrentConfig)',
        'a reload has no drain and no back-off, and always requires current files; remove unreadyGracePeriodSeconds, skipBackOff and requireCurrentConfig from the strategy',
      ],
    ),
  },
);
