// Finds each workload's stale containers. domain/staleness/judge.ts says which are stale. Why they are depends on how the
// workload's last run ended (history.ts), and on whether the change came with a new Pod template (templates.ts).
import type { AutomationSpec, StaleReason } from '../../api/automation.ts';
import { needsNewPod, workloadKeyOf } from '../../domain/automation.ts';
import { mayReplace } from '../../domain/replace.ts';
import type { FollowedPod } from '../../domain/staleness/followed-pod.ts';
import { Judge } from '../../domain/staleness/judge.ts';
import { asReplaced, changeMsOf, isDue, staleReasonOf } from '../../domain/staleness/reason.ts';
import { workloadOf, type Owner } from '../../kube/owners.ts';
import { latestOf } from '../../kube/time.ts';
import { obstacleOf } from './action.ts';
import { isActive, standingFailureOf, withOutcome } from './history.ts';
import type { Planning, Workload } from './input.ts';
import { areOutgoing, HELD_POLL_MS, heldBackOf, newRevisionOf } from './templates.ts';

export interface Group {
  key: string;
  owner: Owner | undefined;
  pods: readonly FollowedPod[];
}

export function groupsOf({ rollout: { targetRef } }: AutomationSpec, pods: readonly FollowedPod[]): Group[] {
  if (targetRef) return [{ key: workloadKeyOf(targetRef), owner: targetRef, pods }];
  const byKey = Map.groupBy(pods, (pod) => workloadKeyOf(workloadOf(pod)));
  return [...byKey].map(([key, all]) => ({ key, owner: all[0] && workloadOf(all[0]), pods: all }));
}

export function judgeWorkloads(planning: Planning, groups: readonly Group[]): Workload[] {
  const { automation, status, rollouts, records, knowledgeOf, now } = planning;
  const { spec } = automation;
  const judge = new Judge({ spec, status }, now.wallMs);
  const states = new Map(status.workloads?.map((state) => [workloadKeyOf(state.workload), state]));
  const byName = new Map(rollouts.map((rollout) => [rollout.metadata.name, rollout]));
  const running = new Map(
    rollouts.filter(isActive).map((one) => [workloadKeyOf(one.spec.cause?.workload ?? spec.rollout.targetRef), one]),
  );
  return groups.map(({ key, owner, pods }) => {
    const obstacle = obstacleOf(planning, key);
    const behind = pods.flatMap((pod) => {
      const verdict = judge.judge(pod, knowledgeOf(pod));
      records.set(pod, verdict.record);
      return mayReplace(spec) && !obstacle ? verdict.stale.map(asReplaced) : verdict.stale;
    });
    const stored = { ...states.get(key), workload: owner };
    const last = byName.get(stored.rollout ?? '');
    const active = last && isActive(last) ? last : running.get(key);
    const state = {
      ...withOutcome(planning, { state: stored, last, active, pods }),
      heldBack: heldBackOf(planning, { key, state: stored, pods }, behind),
      newRevision: newRevisionOf(planning, { key, state: stored, pods }),
    };
    const forbidden = planning.refusals.get(key)?.isReloadForbidden ? ('Forbidden' as const) : undefined;
    const stale = behind.map((one) => ({
      ...one,
      whyRestart: one.whyRestart ?? forbidden,
      reason: staleReasonOf(one, state, status.triggerTime),
    }));
    const staleFor = (...reasons: StaleReason[]): Workload['stale'] =>
      stale.filter(({ reason }) => reasons.includes(reason));
    // Forget what applies to no container any more. Without Pods we cannot tell, and they may come back as they were.
    if (pods.length > 0 && staleFor('HeldBack', 'RolledBack').length === 0) state.heldBack = undefined;
    if (state.failure && pods.length > 0 && staleFor('RunFailed', 'RunCancelled').length === 0) {
      const contentMs = latestOf(pods.map((pod) => judge.changeMsOf(pod)));
      state.failure = standingFailureOf(planning, state.failure, { pods, stale }, contentMs);
    }

    // No Pod shows that a pause or a partition has ended.
    if (obstacle && stale.some(({ reason }) => needsNewPod(reason))) planning.timers.recheckIn(HELD_POLL_MS);

    const lacking = pods.filter((pod) => judge.missingSourceOf(pod));
    const missingSource = lacking[0] && judge.missingSourceOf(lacking[0]);
    const isMissedByOldPods = lacking.length > 0 && areOutgoing(lacking, pods, planning.templates.get(key));
    const due = stale.filter(({ reason }) => isDue(reason, state));
    const dueMs = latestOf(due.map((one) => changeMsOf(one, status.triggerTime)));
    const changeMs = latestOf(
      staleFor('Pending', 'NeedsNewPod', 'ImmutableReplaced').flatMap(({ changes }) => changes.map(([, ms]) => ms)),
    );
    return { key, pods, state, last, active, obstacle, missingSource, isMissedByOldPods, stale, due, dueMs, changeMs };
  });
}
