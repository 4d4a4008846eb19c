// An automation's run asks at each Pod's turn which containers are due. So it passes over a Pod that has been restarted
// by hand meanwhile, one whose change was taken back, and one that a new template now holds back.
import type { Automation, AutomationStatus } from '../../api/automation.ts';
import { LABEL } from '../../api/names.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import type { Rollout, RolloutSpec } from '../../api/rollout.ts';
import { causeTypeOf, workloadKeyOf } from '../../domain/automation.ts';
import { isReload } from '../../domain/reload.ts';
import { isCompleted } from '../../domain/request.ts';
import { runSpecOf } from '../../domain/rollout.ts';
import { followedPodOf, type FollowedPod } from '../../domain/staleness/followed-pod.ts';
import { Judge } from '../../domain/staleness/judge.ts';
import { asReplaced, changeMsOf, isDue, isHeld, isOutgoing, staleReasonOf } from '../../domain/staleness/reason.ts';
import { workloadOf } from '../../kube/owners.ts';
import type { PodView } from '../../kube/resources.ts';
import { latestOf, msOf } from '../../kube/time.ts';
import { migrated } from '../automation/migration.ts';
import { isWholeAutomation } from '../cache/trim-others.ts';
import type { ControllerContext } from '../context.ts';
import { isRunDue } from '../rollout/status.ts';

/** The run's spec, with only the containers that are due in this Pod. */
export type SpecForPod = (pod: PodView) => RolloutSpec & {
  /** The containers that are due for a later change. */
  changedAgain?: string[];
  /** The stale containers, due or not, whose check would see all that has changed for them, and when that last changed. */
  inSight?: string[];
  contentMs?: number;
};

export async function specForPodOf(context: ControllerContext, rollout: Rollout): Promise<SpecForPod> {
  const spec = isRunDue(rollout) ? rollout.spec : runSpecOf(rollout);
  const { cause } = spec;
  if (!cause || context.isUninstalling || (isCompleted(rollout) && !isRunDue(rollout))) return () => spec;
  const automation = await readAutomation(context, rollout);
  const { workloads, triggerTime } = automation?.status ?? {};
  const judge = automation && new Judge(automation, context.clock.now().wallMs);
  const states = new Map(workloads?.map((state) => [workloadKeyOf(state.workload), state]));
  const heldIn = await readHolds(context, rollout);
  return (pod) => {
    const { heldBack, failure } = states.get(workloadKeyOf(spec.targetRef ?? workloadOf(pod))) ?? {};
    // A new trigger on the failed rollout asks for another try.
    const state = { heldBack, failure: failure?.rollout === rollout.metadata.name ? undefined : failure };
    const followed = followedPodOf(pod);
    const behind = judge?.judge(followed, context.records.of(pod)).stale ?? [];
    const stale = cause.replacesPods ? behind.map(asReplaced) : behind;
    const reasons = new Map(stale.map((one) => [one.container, staleReasonOf(one, state, triggerTime)]));
    const held = heldIn(followed);
    // A container that needs the other action is left to the next run.
    const reloadable = new Set(stale.filter((one) => !one.whyRestart).map(({ container }) => container));
    const isServed = (name: string): boolean =>
      cause.replacesPods === true || cause.whyRestart === 'Forbidden' || reloadable.has(name) === isReload(spec);
    const isChosen = ({ name }: { name: string }): boolean =>
      !held.includes(name) &&
      (causeTypeOf(cause) === 'Schedule' || (isDue(reasons.get(name), state) && isServed(name)));
    if (judge?.missingSourceOf(followed)) return { ...spec, containers: [] };
    const changedAgain = stale
      .filter((one) => reasons.get(one.container) === 'Pending' && changeMsOf(one, undefined) > msOf(cause.changeTime))
      .map(({ container }) => container);
    const seen = stale.filter(({ sight }) => sight === 'All');
    const inSight = seen.map(({ container }) => container);
    const contentMs = latestOf(seen.map(({ servedMs = 0 }) => servedMs));
    return { ...spec, containers: spec.containers.filter(isChosen), changedAgain, inSight, contentMs };
  };
}

/** A restart gives a container its sources as they are, so what one automation holds back binds the runs of all. */
async function readHolds(
  { client, caches, clock, records }: ControllerContext,
  { metadata, spec }: Rollout,
): Promise<(pod: FollowedPod) => string[]> {
  const holders: { status: AutomationStatus; judge: Judge }[] = [];
  for (const cached of caches.automationsIn(metadata.namespace ?? '').filter(({ status }) => status?.stale)) {
    const one = isWholeAutomation(cached) ? cached : await client.get(AUTOMATIONS, cached.metadata);
    if (one?.status?.workloads?.some(({ heldBack, newRevision }) => heldBack ?? newRevision))
      holders.push({ status: one.status, judge: new Judge(one, clock.now().wallMs) });
  }
  return (pod) =>
    holders.flatMap(({ status: { workloads, triggerTime }, judge }) => {
      const keys = [workloadOf(pod), spec.targetRef ?? workloadOf(pod)].map(workloadKeyOf);
      const state = workloads?.find(({ workload }) => keys.includes(workloadKeyOf(workload))) ?? {};
      const stale = (state.heldBack ?? state.newRevision) ? judge.judge(pod, records.of(pod)).stale : [];
      return stale
        .filter((one) => isHeld(staleReasonOf(one, state, triggerTime)) || isOutgoing(one, state))
        .map((one) => one.container);
    });
}

async function readAutomation(
  { client, caches, plannedAutomations }: ControllerContext,
  { metadata }: Rollout,
): Promise<Automation | undefined> {
  const cached = caches.automationByUid(metadata.labels?.[LABEL.automationUid] ?? '');
  if (!cached && !caches.automations.isWatching) throw new Error('the automations are not listed yet');
  if (!cached || cached.metadata.namespace !== metadata.namespace) return undefined;
  // A source may have changed while no controller ran, and the last leader's status would not show that.
  if (!plannedAutomations.has(cached.metadata.uid) && !cached.metadata.deletionTimestamp)
    throw new Error("the automation's sources are not read yet");
  const automation = isWholeAutomation(cached) ? cached : await client.get(AUTOMATIONS, cached.metadata);
  return automation && { ...automation, status: migrated(automation.status ?? {}, []) };
}
