// What one workload does next: start a run, replace one that is stuck, or wait.
import { LIMIT } from '../../api/limits.ts';
import { CONDITION, LABEL } from '../../api/names.ts';
import type { RolloutSummary } from '../../api/rollout.ts';
import { conditionOf } from '../../domain/condition.ts';
import { resumePatch } from '../../domain/rollout.ts';
import { containerRecordsOf, isInStage } from '../../domain/stage.ts';
import { named } from '../../kube/object.ts';
import { describeCause } from './child.ts';
import type { AutomationProblem, AutomationProgress, Planning, Run, Workload } from './input.ts';
import { dueRunOf } from './triggers.ts';

export interface Step extends Workload {
  progress?: AutomationProgress;
  problem?: AutomationProblem;
  toStart?: Run;
  toReplace?: RolloutSummary;
}

const NOT_ADMITTED = 'its rollout was not admitted: ';
const STUCK_SECONDS = 15;
/** Nothing requeues an automation when a workload changes. */
const POLL_MS = 1000;

export function stepOf(planning: Planning, workload: Workload): Step {
  const { active, state } = workload;
  if (workload.isMissedByOldPods && !active) {
    const message = `only Pods of an older template lack a source, and ${workload.key} has yet to replace them`;
    return { ...workload, progress: { reason: 'WaitingForWorkload', message } };
  }
  const run = dueRunOf(planning, workload);
  const wait = run?.wait;
  if (!active) return run && !wait ? start(planning, workload, run) : { ...workload, progress: wait };

  const { name } = active.metadata;
  // The stuck run is itself restarting the Pods that the next one waits for, so that wait does not count.
  if (run && (!wait || wait.reason === 'WaitingForWorkload') && isStuckOnOldContent(planning, workload, active)) {
    const message = `deleted rollout ${name}, whose restarted containers did not turn ready on the earlier configuration`;
    planning.events.push({ type: 'Warning', reason: 'RunReplaced', message });
    const next = { ...state, rollout: undefined, isRunning: undefined, replacedRuns: (state.replacedRuns ?? 0) + 1 };
    return { ...workload, state: next, progress: { reason: 'Starting', message }, toReplace: active };
  }
  const progress: AutomationProgress = resumePatch(active)
    ? { reason: 'RunPaused', message: `rollout ${name} is paused` }
    : {
        reason: 'Running',
        message: `rollout ${name} is ${active.spec.cause?.replacesPods ? 'replacing the Pods' : 'running'}`,
      };
  return { ...workload, progress };
}

function start(planning: Planning, workload: Workload, run: Run): Step {
  const { events, refusals, templates, obstacleToRun, timers } = planning;
  const { key, state } = workload;
  const { cause, containers } = run;
  const progress = { reason: 'Starting', message: describeCause(planning, cause) } as const;
  if (containers.size === 0) {
    const message = `${progress.message}, but no Pod has a container to restart`;
    events.push({ type: 'Warning', reason: 'NothingToRestart', message });
    return { ...workload, state: { ...state, scheduleTime: cause.scheduleTime } };
  }
  if (containers.size > LIMIT.containers) {
    const message = `a run would restart over ${LIMIT.containers} different containers; name some in rollout.containers`;
    return { ...workload, problem: { reason: 'LimitExceeded', message } };
  }
  const refusal = refusals.get(key);
  if (refusal && !refusal.isReloadForbidden)
    return { ...workload, progress, problem: { reason: 'RunRefused', message: NOT_ADMITTED + refusal.message } };
  const obstacle = cause.type === 'Schedule' ? undefined : obstacleToRun();
  if (obstacle) return { ...workload, progress: { reason: 'WaitingForTurn', message: obstacle } };
  if (templates.get(key)?.state === 'Unobserved') {
    timers.recheckIn(POLL_MS);
    const message = `${key} was edited, and its controller has not seen that yet`;
    return { ...workload, progress: { reason: 'WaitingForWorkload', message } };
  }
  // The last refusal stays in the status during this attempt, so that Ready does not flap with each one.
  const { message = '' } = conditionOf(planning, CONDITION.ready) ?? {};
  const problem = message.startsWith(NOT_ADMITTED) ? ({ reason: 'RunRefused', message } as const) : undefined;
  return { ...workload, progress, problem, toStart: run };
}

/**
 * Whether a run only waits for replacements that do not turn ready, and that are stale again. Such a run would hold the
 * fix up until its deadline. The patience grows with each run that is replaced, so an app that is merely slow to start
 * gets through even if its configuration keeps changing.
 */
function isStuckOnOldContent({ requestsOf, timers }: Planning, { state, due }: Workload, run: RolloutSummary): boolean {
  if (run.spec.cause?.scheduleTime || run.spec.paused || !run.status?.inHand?.length) return false;
  const patienceSeconds = STUCK_SECONDS * 4 ** (state.replacedRuns ?? 0);
  const dueByPod = Map.groupBy(due, ({ pod }) => pod.metadata.uid);
  return run.status.inHand.every(({ podUID }) =>
    dueByPod.get(podUID)?.some(({ pod, container }) => {
      const request = requestsOf(pod).find(({ metadata }) => metadata.labels?.[LABEL.rolloutUid] === run.metadata.uid);
      const record = request && containerRecordsOf(request).find(({ spec }) => spec.name === container);
      if (!record?.state.containerID || !isInStage(record, 'Replacing')) return false;
      const status = named(pod.statuses, container);
      const isReplacementRunning = status?.containerID === record.state.containerID && status.state?.running;
      return isReplacementRunning && timers.isPast(record.state.stopTime ?? '', patienceSeconds);
    }),
  );
}
