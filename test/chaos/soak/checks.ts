// What the soak checks, by the kind of record that it judges. `when` says which records are cases of a check.
// test/unit/soak.test.ts shows for each check a record that fails it.

const wasStopped = ({ hook, term }) => hook.length + term.length > 0;
const countOf = (faults, trait) => faults.filter((fault) => fault[trait]).length;
const interruptions = ({ faults }) => countOf(faults, 'interruptsStops');
/** The limit of promises 3 and 10: a kubelet that restarts reports containers as ready before it has probed them. */
export const isKubeletTruthful = ({ faults }) => countOf(faults, 'misreportsReadiness') === 0;

/** A check or a reload that a fault cuts short may fail, if it says that its outcome is unknown. */
export const isDue = (it) =>
  it.due.includes(it.verdict?.reason) || (interruptions(it) > 0 && it.verdict?.message.endsWith('is unknown'));

/** Promise 13, for `containers` as {runs, reason}: what each last read, and why the automation calls it stale. */
export const isAccountedFor = ({ containers, wanted, current }) =>
  containers.length > 0 && containers.every(({ runs, reason }) => runs === wanted || (reason && current !== 'True'));
/** The limit of promise 13: a kubelet that is cut off may give a container an old variable. */
const getsCurrentContent = ({ readsVariable, faults }) => !readsVariable || countOf(faults, 'hidesApi') === 0;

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
    promise: 5,
    name: 'the end of a hold did not make a Pod ready before its slow replacement was serving',
    when: (it) => it.startsSlowly && it.backAt !== undefined && isKubeletTruthful(it),
    holds: ({ later, backAt }) => later.some(({ readyAt }) => readyAt <= backAt),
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

const isAction = (text) => /^(reload|hook|term)/.test(text);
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
      holds: (it) => isDue(it) && Boolean(it.verdict.message),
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
    {
      promise: 5,
      name: 'a Pod that only a hold kept out came back after a success',
      when: ({ wasHeld, gate, isRestarted }) => wasHeld && !gate && isRestarted,
      holds: ({ isBack }) => isBack,
    },
    {
      promise: 5,
      name: 'a Pod that only a hold kept out came back after a failure or a deletion',
      when: ({ wasHeld, gate, isRestarted }) => wasHeld && !gate && !isRestarted,
      holds: ({ isBack }) => isBack,
    },
    {
      promise: 5,
      name: 'a Pod that was resized got its size back',
      when: ({ wasResized }) => wasResized,
      holds: ({ sizes: [before, after] }) => before === after,
    },
  ],
  /** One container of a Pod that had a request. `read` has what it read in each reload. */
  reload: [
    {
      promise: 1,
      name: 'a container that was not to be reloaded got no reload',
      when: ({ isAsked }) => !isAsked,
      holds: ({ read }) => read.length === 0,
    },
    {
      promise: 2,
      name: 'a reload came once, and at most once more under a fault',
      when: ({ isAsked }) => isAsked,
      holds: ({ read, reason, faults }) =>
        read.length <= (faults.length > 0 ? 2 : 1) && (reason !== 'Reloaded' || read.length > 0),
    },
    {
      promise: 11,
      name: 'a reload read the new file',
      when: ({ read }) => read.length > 0,
      holds: ({ read, wanted }) => read.every((value) => value === wanted),
    },
  ],
  /** A request for a container with a check. `said` has the words of the Pod's containers, in order. */
  check: [
    {
      promise: 9,
      name: 'the check had seen the new file before any stop or reload',
      when: ({ said, isBad }) => !isBad && said.some(isAction),
      holds: ({ said, wanted }) => said.slice(0, said.findIndex(isAction)).includes(`check ${wanted}`),
    },
    {
      promise: 9,
      name: 'a file that the check rejects stopped and reloaded nothing',
      when: ({ isBad }) => isBad,
      holds: ({ said }) => !said.some(isAction),
    },
  ],
  /** An automation that has nothing more to do, or whose run has failed. */
  quiet: [
    {
      promise: 13,
      name: 'every container ran the current content',
      when: (it) => !it.isBad && getsCurrentContent(it) && interruptions(it) === 0,
      holds: ({ containers, wanted, current }) => current === 'True' && containers.every(({ runs }) => runs === wanted),
    },
    {
      promise: 13,
      name: 'after a bad change or an interrupted run, the automation named each container that was behind',
      when: (it) => (it.isBad || interruptions(it) > 0) && getsCurrentContent(it),
      holds: isAccountedFor,
    },
  ],
  /** What an automation did about a change. `stopped`, `started` and `harmed` are names of Pods. */
  change: [
    {
      promise: 1,
      name: 'an automation that can reload stopped nothing',
      when: ({ cause }) => cause === 'reload',
      holds: ({ stopped }) => stopped.length === 0,
    },
    {
      promise: 9,
      name: "a change that the check rejects reached none of an automation's containers",
      when: ({ cause }) => cause === 'rejected',
      holds: ({ stopped, read }) => stopped.length + read.length === 0,
    },
    {
      promise: 14,
      name: 'a change that crashes the program cost one Pod',
      when: (it) => it.cause === 'crash' && isKubeletTruthful(it),
      holds: ({ stopped, harmed }) => stopped.length === 1 && harmed.length <= 1,
    },
    {
      promise: 1,
      name: 'a revert stopped only containers that had read the bad value',
      when: (it) => it.cause === 'revert' && countOf(it.faults, 'hidesApi') === 0,
      holds: ({ stopped, harmed }) => stopped.every((pod) => harmed.includes(pod)),
    },
    {
      promise: 1,
      name: 'a change replaced each Pod once, and restarted none in place',
      when: ({ cause }) => cause === 'replace',
      holds: ({ started, stopped, replicas }) =>
        started.length === replicas && !started.some((pod) => stopped.includes(pod)),
    },
    {
      promise: 1,
      name: 'a Pod was replaced only once a new one was serving',
      when: (it) => it.cause === 'replace' && isKubeletTruthful(it),
      holds: ({ words }) => words.find(({ text }) => text === 'ready' || text === 'term')?.text === 'ready',
    },
  ],
  /** What one of the operator's ports told a Pod without rights. Every namespace of the soak begins with "soak-". */
  stranger: [
    {
      promise: 15,
      name: "the leader's metrics counted restarts, and named no namespace, workload or automation",
      when: ({ answer }) => /^crr_planned_restarts_total\b/m.test(answer),
      holds: ({ answer }) => !/soak-|"web"/.test(answer),
    },
    {
      promise: 15,
      name: "the webhook told nothing of another namespace's Pod",
      when: ({ answer }) => answer.startsWith('{'),
      holds: ({ answer }) => JSON.parse(answer).response?.allowed === false && !/soak-|patch|db\b/.test(answer),
    },
  ],
  run: [
    {
      promise: 14,
      name: 'a rollout stopped no further Pod after a late crash',
      when: ({ cause }) => cause === 'lateCrash',
      holds: ({ reason, stopped, last }) => reason === 'ReplacementFailed' && !stopped.includes(last),
    },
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
      name: 'a command that was annotated on a running Pod never ran',
      when: ({ what }) => what === 'annotation',
      holds: ({ isAccepted }) => !isAccepted,
    },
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
