// What can be wrong with an automation's sources, runs and containers. conditions.ts reports the first as `Ready: False`.
import { CONDITION } from '../../api/names.ts';
import { fixOf, staleAdviceOf } from '../../domain/advice/stale.ts';
import { needsNewPod } from '../../domain/automation.ts';
import { conditionOf, succeededConditionOf } from '../../domain/condition.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { isReady } from '../../domain/pod.ts';
import { named } from '../../kube/object.ts';
import { clip } from '../../kube/text.ts';
import { msOf } from '../../kube/time.ts';
import { echoesOf, isLoop } from './history.ts';
import type { AutomationProblem, Planning, Workload } from './input.ts';

/** A crash this soon after a run is put down to the run. It is reported until the container has run this long. */
const CRASH_SECONDS = 600;

export function sourceProblem({ status: { sources = [] } }: Planning): AutomationProblem | undefined {
  const forbidden = sources.find(({ state }) => state === 'Forbidden');
  if (forbidden) return { reason: 'SecretForbidden', message: `${sourceKeyOf(forbidden)} ${forbidden.message}` };
  const missing = sources.find(({ state }) => state === 'Missing');
  if (!missing) return undefined;
  const message = `${sourceKeyOf(missing)} ${missing.message}, and a container requires it; changes wait until it is back`;
  return { reason: 'SourceMissing', message };
}

/** A failure is reported while it leaves a container stale or its Pod unready, and a scheduled run's until the next run. */
export function runProblem({ automation }: Planning, workload: Workload): AutomationProblem | undefined {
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

export function crashProblem(planning: Planning, { pods, stale, last }: Workload): AutomationProblem | undefined {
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

export function newPodProblem(
  { automation, status }: Planning,
  all: readonly Workload[],
): AutomationProblem | undefined {
  const stale = status.staleContainers?.find(({ reason }) => needsNewPod(reason));
  if (!stale) return undefined;
  const { why, remedy } = staleAdviceOf(automation, stale);
  const { obstacle } = all.find(({ pods }) => pods.some(({ metadata }) => metadata.name === stale.pod)) ?? {};
  const message = `container ${stale.container} of Pod ${stale.pod} is stale: ${why}${obstacle ? `, and ${obstacle}` : ''}; ${remedy}`;
  return { reason: 'NeedsNewPod', message };
}

export function loopProblem(workload: Workload): AutomationProblem | undefined {
  const { active, state, dueMs } = workload;
  const echoes = active ? (state.echoes ?? 0) : dueMs && echoesOf(workload, dueMs);
  if (!isLoop(workload, echoes)) return undefined;
  const message = `${echoes} runs in a row were each followed by a change, so it slows down to avoid a restart loop; if the program writes that source itself, list it under onConfigChange.ignore`;
  return { reason: 'RestartLoop', message };
}
