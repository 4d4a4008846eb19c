// What the status tells people: who is stale, and the conditions `Current` and `Ready`.
import type { AutomationStatus, SourceStatus, StaleReason } from '../../api/automation.ts';
import { STALE_REASONS } from '../../api/reasons.ts';
import type { Condition } from '../../api/condition.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { isReady } from '../../domain/pod.ts';
import { fixOf, staleAdviceOf } from '../../domain/advice/stale.ts';
import { named } from '../../kube/object.ts';
import { clip, count } from '../../kube/text.ts';
import { latestOf, msOf, staleReasonOf } from '../staleness/judge.ts';
import { echoesOf } from './history.ts';
import { staleFor, type AutomationProblem, type Planning, type Workload } from './input.ts';
import { LOOP_ECHOES, pendingChangeMs } from './triggers.ts';

type Verdict = Pick<Condition, 'status' | 'reason' | 'message'>;

const MAX_SHOWN = { containers: 20, sources: 5 };
/** A crash this soon after a run is put down to the run. It is reported until the container has run this long. */
const CRASH_SECONDS = 600;

/** The weightiest come first. Until the sources settle, a new template may yet come and replace the Pods. */
export function staleStatusOf(
  { status, now, settleMs }: Planning,
  workloads: readonly Workload[],
): Pick<AutomationStatus, 'stale' | 'staleContainers'> {
  const all = workloads.flatMap(({ stale, state }) =>
    stale.map((one) => {
      const reason = staleReasonOf(one, state, status.triggerTime);
      const isSettling = now.wallMs < latestOf(one.initChanges.values()) + settleMs;
      return { ...one, reason: reason === 'NeedsNewPod' && isSettling ? 'Pending' : reason };
    }),
  );
  const rank = (reason: StaleReason): number => STALE_REASONS.indexOf(reason);
  all.sort(
    (a, b) =>
      rank(a.reason) - rank(b.reason) || (a.pod.metadata.name < b.pod.metadata.name ? -1 : Number(a.pod !== b.pod)),
  );
  const staleContainers = all.slice(0, MAX_SHOWN.containers).map(({ pod, container, changes, initChanges, reason }) => {
    const sources = [...new Set([...changes.keys(), ...initChanges.keys()])].slice(0, MAX_SHOWN.sources);
    return { pod: pod.metadata.name, container, sources, reason };
  });
  return { stale: all.length, staleContainers: all.length > 0 ? staleContainers : undefined };
}

export function currencyOf({ automation, status, problem }: Planning, workloads: readonly Workload[]): Verdict {
  const [first] = status.staleContainers ?? [];
  const doubt = problem ?? sourceProblem(status);
  if (doubt && (!first || first.reason === 'OlderThanSource')) return { status: 'Unknown', ...doubt };
  if (!first)
    return { status: 'True', reason: 'Current', message: 'every container runs the current content of its sources' };
  const { failure } =
    workloads.find(({ pods }) => pods.some(({ metadata }) => metadata.name === first.pod))?.state ?? {};
  const { why, remedy } = staleAdviceOf(
    automation,
    first.reason === 'RunFailed' ? { ...first, pod: failure?.pod } : first,
    failure?.result,
  );
  const message = `${count(status.stale ?? 0, 'container')} stale, first ${first.container} of Pod ${first.pod}: ${why}; ${remedy}`;
  return { status: first.reason === 'OlderThanSource' ? 'Unknown' : 'False', reason: first.reason, message };
}

/** `problem` is what keeps the automation from starting runs. */
export function readinessOf(
  planning: Planning,
  workloads: readonly Workload[],
  problem: AutomationProblem | undefined,
): Verdict & Pick<AutomationStatus, 'failing'> {
  const { automation, status, pods } = planning;
  const { sources = [], nextScheduleTime, staleContainers } = status;
  const first = (
    of: (planning: Planning, workload: Workload) => AutomationProblem | undefined,
  ): AutomationProblem | undefined =>
    workloads
      .values()
      .map((workload) => of(planning, workload))
      .find(Boolean);
  const needy = staleContainers?.find(({ reason }) => reason === 'NeedsNewPod');
  const advice = needy && staleAdviceOf(automation, needy);
  const failure =
    problem ??
    sourceProblem(status) ??
    first(runProblem) ??
    first(crashProblem) ??
    (advice && {
      reason: 'NeedsNewPod',
      message: `container ${needy.container} of Pod ${needy.pod} is stale: ${advice.why}; ${advice.remedy}`,
    }) ??
    first(loopProblem);
  if (failure) return { status: 'False', ...failure };

  const followed = sources.filter(({ state }) => state === 'Followed');
  const unserved = (state: SourceStatus['state'], why: string): string[] =>
    sources.flatMap((source) => (source.state === state ? `${sourceKeyOf(source)} is not followed: ${why}` : []));
  const following =
    followed.length === 0
      ? 'no container uses a ConfigMap or a Secret that can be followed'
      : `follows ${followed.length > 5 ? count(followed.length, 'source') : followed.map(sourceKeyOf).join(', ')}`;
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

function sourceProblem(status: AutomationStatus): AutomationProblem | undefined {
  const forbidden = status.sources?.find(({ state }) => state === 'Forbidden');
  if (forbidden) return { reason: 'SecretForbidden', message: `${sourceKeyOf(forbidden)} ${forbidden.message}` };
  const missing = status.sources?.find(({ state }) => state === 'Missing');
  return missing
    ? {
        reason: 'SourceMissing',
        message: `${sourceKeyOf(missing)} ${missing.message}, and a container requires it; changes wait until it is back`,
      }
    : undefined;
}

/** A failure stands while it leaves a container stale or its Pod broken. A scheduled run's stands until the next run. */
function runProblem(planning: Planning, workload: Workload): AutomationProblem | undefined {
  const { state, last, active, pods } = workload;
  const verdict = last && !active ? succeededConditionOf(last) : undefined;
  const hasFailed = verdict?.status === 'False';
  const failed = last?.status?.failures?.at(-1);
  if (state.failure && pods.length > 0) {
    const { reason, rollout, message, result, isRetried } = state.failure;
    const { remedy } = staleAdviceOf(planning.automation, state.failure, result);
    const retry = isRetried || state.retryTime ? 'it harmed no Pod, so it is tried again; ' : '';
    return { reason, message: `rollout ${rollout} ${message}; ${retry}${remedy}`, failing: { rollout } };
  }
  const isStanding = last?.spec.cause?.scheduleTime
    ? pods.some(({ metadata }) => msOf(metadata.creationTimestamp) <= msOf(last.status?.startTime))
    : pods.some(
        (pod) =>
          pod.metadata.name === failed?.pod &&
          !isReady(pod) &&
          msOf(pod.metadata.creationTimestamp) <= msOf(last?.status?.startTime),
      );
  if (!hasFailed || !isStanding || staleFor(planning, workload, 'Pending').length > 0) return undefined;
  const fix = fixOf(planning.automation.metadata.namespace ?? '', failed?.pod, verdict.reason);
  return {
    reason: 'RunFailed',
    message: `rollout ${state.rollout} ended with ${verdict.reason}: ${clip(verdict.message, 300)}; ${fix}`,
    failing: { rollout: state.rollout ?? '' },
  };
}

function crashProblem(planning: Planning, { pods, stale }: Workload): AutomationProblem | undefined {
  const { automation, status, rollouts, knowledgeOf, requestsOf, timers } = planning;
  const wasFailing = status.conditions?.some(({ reason }) => reason === 'ContainersFailing');
  const staleByPod = Map.groupBy(stale, ({ pod }) => pod);
  for (const pod of pods) {
    for (const [name, check] of knowledgeOf(pod).checks) {
      const { restartCount = 0, state, lastState } = named(pod.statuses, name) ?? {};
      const { exitCode, finishedAt = '' } = state?.terminated ?? lastState?.terminated ?? {};
      if (restartCount <= check.restartCount + (state?.running ? 1 : 0)) continue;
      // One that is stale again may have its fix coming, and one that a request stops has not crashed.
      if (staleByPod.get(pod)?.some(({ container }) => container === name)) continue;
      if (requestsOf(pod).some(({ spec }) => named(spec.containers, name))) continue;
      const run = rollouts.find(
        (one) =>
          msOf(one.status?.startTime) <= msOf(check.time) + 1000 &&
          msOf(check.time) <= msOf(one.status?.completionTime) + 1000,
      );
      const afterMs = msOf(finishedAt) - msOf(run?.status?.completionTime);
      if (
        !run ||
        afterMs < 0 ||
        (afterMs > CRASH_SECONDS * 1000 && !wasFailing) ||
        timers.isPast(finishedAt, CRASH_SECONDS)
      )
        continue;
      const remedy = fixOf(automation.metadata.namespace ?? '', pod.metadata.name, 'ReplacementFailed');
      const message = `container ${name} of Pod ${pod.metadata.name} exited with code ${exitCode} after rollout ${run.metadata.name} had restarted it; ${remedy}`;
      return {
        reason: 'ContainersFailing',
        message,
        failing: { rollout: run.metadata.name, pod: pod.metadata.name, container: name, exitCode },
      };
    }
  }
  return undefined;
}

function loopProblem(planning: Planning, workload: Workload): AutomationProblem | undefined {
  const changeMs = pendingChangeMs(planning, workload);
  const echoes = workload.active
    ? (workload.state.echoes ?? 0)
    : changeMs && echoesOf(workload.state, workload.last, changeMs);
  if (echoes < LOOP_ECHOES) return undefined;
  const message = `${echoes} runs in a row were each followed by a change, so it slows down to avoid a restart loop; if the program writes that source itself, list it under onConfigChange.ignore`;
  return { reason: 'RestartLoop', message };
}
