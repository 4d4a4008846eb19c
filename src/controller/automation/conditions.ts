// What the status tells people: who is stale, and the conditions `Ready`, `Progressing` and `Current`.
import type { SourceStatus } from '../../api/automation.ts';
import type { Condition } from '../../api/condition.ts';
import { CONDITION } from '../../api/names.ts';
import { STALE_REASONS } from '../../api/reasons.ts';
import { fixOf, staleAdviceOf } from '../../domain/advice/stale.ts';
import { followedReadersOf, needsNewPod, type Reader } from '../../domain/automation.ts';
import { conditionOf, succeededConditionOf, withCondition } from '../../domain/condition.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { isReady } from '../../domain/pod.ts';
import { mayReplace } from '../../domain/replace.ts';
import { oncePer } from '../../kube/look-up.ts';
import { named } from '../../kube/object.ts';
import { clip, count } from '../../kube/text.ts';
import { msOf, preciseTimestamp } from '../../kube/time.ts';
import { echoesOf, isLoop } from './history.ts';
import type { AutomationProblem, Planning, Workload } from './input.ts';
import type { Step } from './step.ts';

type Verdict = Pick<Condition, 'status' | 'reason' | 'message'>;

const MAX_SHOWN = { containers: 20, sources: 5 };
/** A crash this soon after a run is put down to the run. It is reported until the container has run this long. */
const CRASH_SECONDS = 600;

export function noteStaleContainers(
  { automation, status, timers, settleMs }: Planning,
  all: readonly Workload[],
): void {
  const stale = all
    .flatMap((workload) => workload.stale)
    .map((one) => {
      // Until the sources settle, a new template may yet come and replace the Pod.
      const changeMs = Math.max(one.initMs, one.servedMs ?? 0);
      const isEarly = needsNewPod(one.reason) && !timers.isPast(preciseTimestamp(changeMs + settleMs), 0);
      return { ...one, pod: one.pod.metadata.name, reason: isEarly ? 'Pending' : one.reason };
    })
    .sort(
      (a, b) =>
        STALE_REASONS.indexOf(a.reason) - STALE_REASONS.indexOf(b.reason) || (a.pod < b.pod ? -1 : +(a.pod > b.pod)),
    );
  const shown = stale.slice(0, MAX_SHOWN.containers).map(({ pod, container, changes, reason }) => {
    return { pod, container, sources: [...new Map(changes).keys()].slice(0, MAX_SHOWN.sources), reason };
  });
  status.stale = automation.spec.onConfigChange && stale.length;
  status.staleContainers = shown.length > 0 ? shown : undefined;
}

/** `blocker` is what keeps the automation from starting any run. */
export function noteConditions(planning: Planning, steps: readonly Step[], blocker?: AutomationProblem): void {
  const { automation, status, events, now } = planning;
  // Ready reports the first of these.
  const problem = [
    blocker,
    ...steps.map((step) => step.problem),
    sourceProblem(planning),
    ...steps.map((step) => runProblem(planning, step)),
    ...steps.map((step) => crashProblem(planning, step)),
    newPodProblem(planning, steps),
    ...steps.map(loopProblem),
  ].find(Boolean);
  if (problem && problem.reason !== conditionOf(automation, CONDITION.ready)?.reason)
    events.push({ type: 'Warning', reason: problem.reason, message: problem.message });
  const { progress } = steps.find(({ active }) => active) ?? steps.find((step) => step.progress) ?? {};

  const observedGeneration = automation.metadata.generation;
  const condition = (type: string, { status: value, reason, message }: Verdict): Condition[] => {
    const stored = status.conditions?.filter((one) => one.type === type);
    return withCondition(stored, { type, status: value, reason, message, observedGeneration }, now.wallMs);
  };
  status.conditions = [
    ...condition(CONDITION.ready, problem ? { status: 'False', ...problem } : readinessOf(planning)),
    ...condition(CONDITION.progressing, {
      status: progress ? 'True' : 'False',
      reason: 'Idle',
      message: '',
      ...progress,
    }),
    ...(automation.spec.onConfigChange ? condition(CONDITION.current, currencyOf(planning, steps)) : []),
  ];
  status.failing = problem?.failing;
  status.observedGeneration = observedGeneration;
}

function currencyOf(planning: Planning, workloads: readonly Workload[]): Verdict {
  const { automation, status, problem } = planning;
  const [first] = status.staleContainers ?? [];
  const doubt = problem ?? sourceProblem(planning);
  if (doubt && (!first || first.reason === 'OlderThanSource')) return { status: 'Unknown', ...doubt };
  if (!first) {
    const [one, ...more] = unfollowedOf(planning);
    const rest = more.length > 0 ? ` and ${more.length} more` : '';
    const message = one
      ? `every followed container runs the current content of its sources; not followed, as the kubelet might not start it again: ${one}${rest}`
      : 'every container runs the current content of its sources';
    return { status: 'True', reason: 'Current', message };
  }
  const { reason, container, pod } = first;
  const failure = workloads.find(({ pods }) => pods.some(({ metadata }) => metadata.name === pod))?.state.failure;
  const subject = reason === 'RunFailed' ? { reason, pod: failure?.pod } : first;
  const { why, remedy } = staleAdviceOf(automation, subject, failure?.result);
  const message = `${count(status.stale ?? 0, 'container')} stale, first ${container} of Pod ${pod}: ${why}; ${remedy}`;
  return { status: reason === 'OlderThanSource' ? 'Unknown' : 'False', reason, message };
}

/** The containers that read a source, but might not come back from a restart. */
function unfollowedOf({ automation, pods }: Planning): string[] {
  const among = oncePer((readers: Reader[]) =>
    followedReadersOf(automation.spec, readers).filter((one) => one.obstacle === 'MayNotComeBack' && one.uses[0]),
  );
  return pods
    .flatMap(({ readers = [], metadata }) => among(readers).map((one) => `${one.container} of Pod ${metadata.name}`))
    .sort();
}

/** What an automation that works is doing. */
function readinessOf({ automation, status: { sources = [], nextScheduleTime }, pods }: Planning): Verdict {
  // A source has digests if an init container passes it on.
  const stateOf = ({ state, digests }: SourceStatus): SourceStatus['state'] =>
    state === 'InitContainerOnly' && digests && mayReplace(automation.spec) ? 'Followed' : state;
  const keysOf = (state: SourceStatus['state']): string[] =>
    sources.filter((source) => stateOf(source) === state).map(sourceKeyOf);
  const unserved = (state: SourceStatus['state'], why: string): string[] =>
    keysOf(state).map((key) => `${key} is not followed: ${why}`);
  const followed = keysOf('Followed');
  const following =
    followed.length === 0
      ? 'no container uses a ConfigMap or a Secret that can be followed'
      : `follows ${followed.length > MAX_SHOWN.sources ? count(followed.length, 'source') : followed.join(', ')}`;
  const { suspend, onConfigChange } = automation.spec;
  const notes = [
    suspend && 'suspended, so no run starts',
    onConfigChange && (pods.length === 0 ? 'the target has no Pods yet' : following),
    nextScheduleTime && `the next scheduled run is at ${nextScheduleTime}`,
    ...unserved('InitContainerOnly', 'only an init container reads it, so replace the Pods when it changes'),
    ...unserved('NotRestartable', 'the containers that read it might not come back from a restart'),
  ];
  return { status: 'True', reason: suspend ? 'Suspended' : 'Watching', message: notes.filter(Boolean).join('; ') };
}

function sourceProblem({ status: { sources = [] } }: Planning): AutomationProblem | undefined {
  const forbidden = sources.find(({ state }) => state === 'Forbidden');
  if (forbidden) return { reason: 'SecretForbidden', message: `${sourceKeyOf(forbidden)} ${forbidden.message}` };
  const missing = sources.find(({ state }) => state === 'Missing');
  if (!missing) return undefined;
  const message = `${sourceKeyOf(missing)} ${missing.message}, and a container requires it; changes wait until it is back`;
  return { reason: 'SourceMissing', message };
}

/** A failure is reported while it leaves a container stale or its Pod unready, and a scheduled run's until the next run. */
function runProblem({ automation }: Planning, workload: Workload): AutomationProblem | undefined {
  const { state, last, active, pods, due } = workload;
  if (state.failure && pods.length > 0) {
    const { reason, rollout, message, result, isRetried } = state.failure;
    const { remedy } = staleAdviceOf(automation, state.failure, result);
    const retry = isRetried ? 'it harmed no Pod, so it is tried again; ' : '';
    return { reason, message: `rollout ${rollout} ${message}; ${retry}${remedy}`, failing: { rollout, result } };
  }
  const verdict = last && succeededConditionOf(last);
  if (!last || verdict?.status !== 'False' || active || due.length > 0) return undefined;
  const failedPod = last.status?.failures?.at(-1)?.pod;
  const isAffected = pods
    .filter(({ metadata }) => msOf(metadata.creationTimestamp) <= msOf(last.status?.startTime))
    .some((pod) => last.spec.cause?.scheduleTime ?? (pod.metadata.name === failedPod && !isReady(pod)));
  const rollout = last.metadata.name;
  const fix = fixOf(automation.metadata.namespace ?? '', failedPod, verdict.reason);
  const message = `rollout ${rollout} ended with ${verdict.reason}: ${clip(verdict.message, 300)}; ${fix}`;
  return isAffected ? { reason: 'RunFailed', message, failing: { rollout, result: verdict.reason } } : undefined;
}

function crashProblem(planning: Planning, { pods, stale, last }: Workload): AutomationProblem | undefined {
  const { automation, rollouts, knowledgeOf, requestsOf, timers } = planning;
  const wasFailing = conditionOf(automation, CONDITION.ready)?.reason === 'ContainersFailing';
  const staleByPod = Map.groupBy(stale, ({ pod }) => pod);
  for (const pod of pods) {
    const { checks: known, reloads } = knowledgeOf(pod);
    // A Pod that a run has made has no check. Its first instance counts as the restarted one.
    const first = { time: pod.metadata.creationTimestamp, restartCount: -1 };
    const made = last?.spec.cause?.replacesPods ? pod.statuses.filter(({ restartCount }) => restartCount > 0) : [];
    const checks = new Map([...made.map(({ name }) => [name, first] as const), ...known]);
    for (const container of new Set([...checks.keys(), ...reloads.keys()])) {
      const check = checks.get(container);
      const checkMs = Math.max(msOf(check?.time), msOf(reloads.get(container)?.time));
      const wasReloaded = checkMs > msOf(check?.time);
      const { restartCount = 0, state, lastState } = named(pod.statuses, container) ?? {};
      const { exitCode, finishedAt = '' } = state?.terminated ?? lastState?.terminated ?? {};
      // The request's own restart raised the count by one.
      const ownCount = (check?.restartCount ?? 0) + (state?.running ? 1 : 0);
      if (wasReloaded ? msOf(finishedAt) <= checkMs : restartCount <= ownCount) continue;
      // One that is stale again may have its fix coming, and one that a request stops has not crashed.
      if (staleByPod.get(pod)?.some((one) => one.container === container)) continue;
      if (requestsOf(pod).some(({ spec }) => named(spec.containers, container))) continue;
      const run = rollouts.find(
        ({ status }) => msOf(status?.startTime) <= checkMs + 1000 && checkMs <= msOf(status?.completionTime) + 1000,
      );
      const afterMs = msOf(finishedAt) - msOf(run?.status?.completionTime);
      const hasFailedRun = run?.status?.failures?.some((failure) => failure.pod === pod.metadata.name);
      // A crash that failed its run has been reported with it, so a later run settles it.
      const isOpen = hasFailedRun && afterMs <= 0 ? run?.metadata.uid === last?.metadata.uid : afterMs >= 0;
      const isSoonAfter = isOpen && (afterMs <= CRASH_SECONDS * 1000 || wasFailing);
      if (!run || !isSoonAfter || timers.isPast(finishedAt, CRASH_SECONDS)) continue;
      const failing = { rollout: run.metadata.name, pod: pod.metadata.name, container, exitCode };
      const remedy = fixOf(automation.metadata.namespace ?? '', failing.pod, 'ReplacementFailed');
      const verb = wasReloaded ? 'reloaded' : check === first ? 'started' : 'restarted';
      const message = `container ${container} of Pod ${failing.pod} exited with code ${exitCode} after rollout ${failing.rollout} had ${verb} it; ${remedy}`;
      return { reason: 'ContainersFailing', message, failing };
    }
  }
  return undefined;
}

function newPodProblem({ automation, status }: Planning, all: readonly Workload[]): AutomationProblem | undefined {
  const stale = status.staleContainers?.find(({ reason }) => needsNewPod(reason));
  if (!stale) return undefined;
  const { why, remedy } = staleAdviceOf(automation, stale);
  const { obstacle } = all.find(({ pods }) => pods.some(({ metadata }) => metadata.name === stale.pod)) ?? {};
  const message = `container ${stale.container} of Pod ${stale.pod} is stale: ${why}${obstacle ? `, and ${obstacle}` : ''}; ${remedy}`;
  return { reason: 'NeedsNewPod', message };
}

function loopProblem(workload: Workload): AutomationProblem | undefined {
  const { active, state, dueMs } = workload;
  const echoes = active ? (state.echoes ?? 0) : dueMs && echoesOf(workload, dueMs);
  if (!isLoop(workload, echoes)) return undefined;
  const message = `${echoes} runs in a row were each followed by a change, so it slows down to avoid a restart loop; if the program writes that source itself, list it under onConfigChange.ignore`;
  return { reason: 'RestartLoop', message };
}
