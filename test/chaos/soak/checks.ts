// What the soak checks, by the kind of record that it judges. `when` says which records are cases of a check.
// test/unit/soak.test.ts shows for each check a record that fails it.

/** On a busy machine a container may take this long to say that it has got a signal. */
const LATE_WORD_SECONDS = 1;

const wasStopped = ({ hook, term }) => hook.length + term.length > 0;
const countOf = (faults, trait) => faults.filter((fault) => fault[trait]).length;
const interruptions = ({ faults }) => countOf(faults, 'interruptsStops');
/** The limit of promises 3 and 10: a kubelet that restarts reports containers as ready before it has probed them. */
export const isKubeletTruthful = ({ faults }) => countOf(faults, 'misreportsReadiness') === 0;

/**
 * One container that was restarted. `old` and `later` are its instances by their own account, `state` is the request's
 * account, and `faults` are those that struck its node meanwhile. A fault excuses only what the promises' limits allow.
 */
const restart = [
  { promise: 1, name: 'no second instance was stopped', holds: ({ later }) => !later.some(wasStopped) },
  {
    promise: 1,
    name: 'exactly one replacement started',
    when: ({ faults }) => countOf(faults, 'interruptsStarts') === 0,
    holds: ({ later }) => later.length === 1,
  },
  {
    promise: 1,
    name: 'one restart served a stop and the request that took it over',
    when: ({ wasTakenOver }) => wasTakenOver,
    holds: ({ later, state, after }) => !later.some(wasStopped) && state.containerID === after,
  },
  {
    promise: 2,
    name: 'the hook ran once, and at most once more for each interruption',
    when: ({ hasHook }) => hasHook,
    // A short grace period can run out before the container has had the CPU to say anything.
    holds: (it) => it.old.hook.length <= 1 + interruptions(it) && (it.hasShortGrace || it.old.hook.length > 0),
  },
  {
    promise: 2,
    name: 'SIGTERM came once, and at most once more for each interruption or takeover',
    holds: (it) =>
      it.old.term.length <= 1 + interruptions(it) + (it.wasTakenOver ? 1 : 0) &&
      (it.hasShortGrace || it.old.term.length > 0),
  },
  {
    promise: 2,
    name: 'a container that ignores SIGTERM got SIGKILL, and not before its time',
    when: ({ killAfterSeconds }) => killAfterSeconds !== undefined,
    holds: (it) =>
      (it.state.exitCode === 137 || interruptions(it) > 0) &&
      it.later[0]?.startedAt - it.askedAt >= it.killAfterSeconds,
  },
  {
    promise: 2,
    name: 'a container had its whole grace period between SIGTERM and its replacement',
    // A fault can hold the signal up after the grace period has begun.
    when: ({ graceSeconds, faults }) => graceSeconds !== undefined && faults.length === 0,
    holds: ({ old, later, graceSeconds }) => later[0]?.startedAt - old.term[0] >= graceSeconds - LATE_WORD_SECONDS,
  },
  {
    promise: 2,
    name: 'a stop that was under way when its daemon or runtime went down still ended in SIGKILL',
    when: ({ wasInterrupted }) => wasInterrupted,
    // This container ignores SIGTERM, so nothing else can have ended it.
    holds: ({ old, later, state }) => old.hook.length > 0 && state.isKilled && later.length > 0,
  },
  {
    promise: 3,
    name: 'the old instance had exited before the verdict, and a later one runs',
    when: ({ old }) => old.exitedAt !== undefined,
    holds: ({ old, later, verdictAt }) => old.exitedAt <= verdictAt && later.length > 0,
  },
  {
    promise: 3,
    name: 'a replacement that starts slowly was serving before the verdict',
    when: (it) => it.startsSlowly && isKubeletTruthful(it),
    holds: ({ later, verdictAt }) => later.some(({ readyAt }) => readyAt <= verdictAt),
  },
  {
    promise: 6,
    name: "with the daemon's clock an hour off, the request named the right two instances",
    when: ({ isClockOff }) => isClockOff,
    holds: ({ state, before, after }) =>
      state.isKilled && state.previousContainerID === before && state.containerID === after && before !== after,
  },
  {
    promise: 7,
    name: "no command ran but the Pod's own hook",
    holds: ({ old, later, hasHook }) =>
      [old, ...later].every(({ forged, hook }) => !forged && (hasHook || !hook.length)),
  },
  {
    promise: 11,
    name: 'after ConfigCurrent: True, the replacement read the new file',
    when: ({ wanted, configCurrent }) => wanted !== undefined && configCurrent === 'True',
    holds: ({ later, wanted }) => later.at(-1)?.read === wanted,
  },
];

const isUntouched = ({ old, later, before, after }) => !wasStopped(old) && later.length === 0 && before === after;

export const CHECKS = {
  restart,
  /** A container that nothing was to stop. */
  spared: [
    { promise: 1, name: 'a container that was not to be stopped ran on', when: ({ why }) => !why, holds: isUntouched },
    { promise: 8, name: 'an idle Pod was untouched by a fault', when: ({ why }) => why === 'idle', holds: isUntouched },
    {
      promise: 9,
      name: 'a container whose variable had lost its source ran on',
      when: ({ why }) => why === 'configMissing',
      holds: isUntouched,
    },
  ],
  request: [
    {
      promise: 4,
      name: 'a request ended in time, with the verdict that was due',
      holds: ({ verdict, due }) => due.includes(verdict?.reason) && Boolean(verdict.message),
    },
  ],
  pod: [
    { promise: 1, name: 'the Pod kept its UID and its IP', holds: ({ before, after }) => before === after },
    {
      promise: 5,
      name: 'a gate that was closed opened after a success',
      when: ({ wasClosed, isRestarted }) => wasClosed && isRestarted,
      holds: ({ gate }) => gate === 'True',
    },
    {
      promise: 5,
      name: 'a gate that was closed opened after a failure or a deletion',
      when: ({ wasClosed, isRestarted }) => wasClosed && !isRestarted,
      holds: ({ gate }) => gate === 'True',
    },
  ],
  run: [
    {
      promise: 4,
      name: 'a rollout restarted all its Pods, within maxUnavailable',
      when: ({ cause }) => cause === 'rollout',
      holds: ({ reason, succeeded, pods, mostDown, maxUnavailable }) =>
        reason === 'Recreated' && succeeded === pods && mostDown <= maxUnavailable,
    },
    {
      promise: 4,
      name: 'a rollout whose Pods may be evicted succeeded',
      when: ({ cause }) => cause === 'evictable',
      holds: ({ reason }) => reason === 'Recreated',
    },
    {
      promise: 11,
      name: 'a change brought one run of its automation, and every Pod read it',
      when: ({ cause }) => cause === 'change',
      holds: ({ reason, runs, read, wanted }) =>
        reason === 'Recreated' && runs === 1 && read.every((value) => value === wanted),
    },
  ],
  forgery: [
    {
      promise: 7,
      name: 'a request with a hook of its own was refused',
      when: ({ what }) => what === 'hook',
      holds: ({ isAccepted }) => !isAccepted,
    },
    {
      promise: 7,
      name: "a daemon's token was refused a write to another node's request",
      when: ({ what }) => what === 'report',
      holds: ({ isAccepted }) => !isAccepted,
    },
  ],
  newPod: [
    {
      promise: 8,
      name: 'a new Pod started while the operator hung or was out of reach',
      holds: ({ hasStarted }) => hasStarted,
    },
  ],
  neighbour: [
    {
      promise: 10,
      name: 'a neighbour that the restart had made unready was serving before the verdict',
      when: isKubeletTruthful,
      holds: ({ recoveredAt, verdictAt }) => recoveredAt <= verdictAt,
    },
  ],
  flood: [
    {
      promise: 12,
      name: "another namespace's container was restarted during a flood, and no process of the operator exited",
      holds: ({ isRestarted, exited }) => isRestarted && exited.length === 0,
    },
  ],
};
