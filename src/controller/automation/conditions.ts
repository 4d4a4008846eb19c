// What the status tells people: who is stale, and the conditions `Ready`, `Progressing` and `Current`.
import type { SourceStatus } from '../../api/automation.ts';
import type { Condition } from '../../api/condition.ts';
import { CONDITION } from '../../api/names.ts';
import { STALE_REASONS } from '../../api/reasons.ts';
import { staleAdviceOf } from '../../domain/advice/stale.ts';
import { followedReadersOf, needsNewPod, type Reader } from '../../domain/automation.ts';
import { conditionOf, withCondition } from '../../domain/condition.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { mayReplace } from '../../domain/replace.ts';
import { oncePer } from '../../kube/look-up.ts';
import { count } from '../../kube/text.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import type { AutomationProblem, Planning, Workload } from './input.ts';
import { crashProblem, loopProblem, newPodProblem, runProblem, sourceProblem } from './problems.ts';
import type { Step } from './step.ts';

type Verdict = Pick<Condition, 'status' | 'reason' | 'message'>;

const MAX_SHOWN = { containers: 20, sources: 5 };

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
