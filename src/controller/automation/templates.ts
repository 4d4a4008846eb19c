// A change that comes with a new Pod template belongs to that template. Older Pods may not be able to start on it.
import type { WorkloadStatus } from '../../api/automation.ts';
import { mayReplace } from '../../domain/replace.ts';
import { shortIdOf } from '../../domain/staleness/digests.ts';
import type { StaleContainer } from '../../domain/staleness/judge.ts';
import { changeMsOf, staleReasonOf } from '../../domain/staleness/reason.ts';
import { revisionOf } from '../../kube/owners.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { latestOf, msOf, preciseTimestamp } from '../../kube/time.ts';
import type { Planning, Template, Workload } from './input.ts';

/** Installers write a source before the workload, and hooks or sync waves can come between the two. */
const TEMPLATE_DELAY_MS = 60_000;
const MIN_LEAD_MS = 5000;
/** Past this, every source is held back, so that the status stays small. */
const MAX_HELD_SOURCES = 10;
/** Under a pause or `OnDelete`, no Pod shows that a template was taken back. */
export const HELD_POLL_MS = 30_000;

/** For a kind that we may not read, a template is as old as the first Pod of the youngest revision. */
function templateOfPods(pods: readonly PodSummary[]): Template {
  const revisions = Map.groupBy(pods, revisionOf);
  if (revisions.size <= 1) return { state: 'Observed', revision: [...revisions.keys()][0] };
  const births = [...revisions.values()].map((all) =>
    all.reduce((ms, { metadata }) => Math.min(ms, msOf(metadata.creationTimestamp)), Infinity),
  );
  return { state: 'Observed', times: [latestOf(births)] };
}

/** Adds the sources whose change came with the template to those that the workload holds back. */
export function heldBackOf(
  { templates, settleMs, status, timers }: Planning,
  { key, state, pods }: Pick<Workload, 'key' | 'state' | 'pods'>,
  stale: readonly StaleContainer[],
): WorkloadStatus['heldBack'] {
  const read = templates.get(key);
  const template = read?.state === 'Unreadable' ? templateOfPods(pods) : read;
  const { revision, times = [] } = template ?? {};
  const older = stale.filter(({ pod }) => !revision || revisionOf(pod) !== revision);
  let { heldBack } = state;
  for (const templateMs of times) {
    const cameWithIt = ([, ms]: [string, number]): boolean =>
      templateMs >= ms - Math.max(settleMs, MIN_LEAD_MS) && templateMs <= ms + settleMs + TEMPLATE_DELAY_MS;
    const changes = older
      .filter(({ pod }) => msOf(pod.metadata.creationTimestamp) < templateMs)
      .flatMap((one) => one.changes.filter(cameWithIt));
    if (changes.length === 0) continue;
    const sources = [...new Set([...(heldBack?.sources ?? []), ...[...new Map(changes).keys()].map(shortIdOf)])];
    heldBack = {
      ...heldBack,
      templateTime: preciseTimestamp(Math.max(templateMs, msOf(heldBack?.templateTime))),
      sources: sources.length > MAX_HELD_SOURCES || (heldBack && !heldBack.sources) ? undefined : sources,
    };
  }
  if (heldBack && template?.state === 'Observed') heldBack = { ...heldBack, revision };
  const held = stale.filter((one) => staleReasonOf(one, { heldBack }, undefined) === 'HeldBack');
  if (held.length > 0 || template?.state === 'Unobserved') timers.recheckIn(HELD_POLL_MS);
  if (!heldBack || template?.state !== 'Observed') return heldBack;
  const changeMs = latestOf([msOf(heldBack.changeTime), ...held.map((one) => changeMsOf(one, status.triggerTime))]);
  return { ...heldBack, changeTime: preciseTimestamp(changeMs) };
}

/** The revision that a run has made, for as long as it has not replaced every Pod. */
export function newRevisionOf(
  { templates, timers }: Planning,
  { key, state, pods }: Pick<Workload, 'key' | 'state' | 'pods'>,
): string | undefined {
  const { state: seen, isOurs, revision } = templates.get(key) ?? {};
  const ours = seen && seen !== 'Unobserved' ? (isOurs ? revision : undefined) : state.newRevision;
  if (!ours || pods.every((pod) => revisionOf(pod) === ours)) return undefined;
  timers.recheckIn(HELD_POLL_MS);
  return ours;
}

/** Whether none of `some` has the workload's template. Where that is unknown, its youngest Pod is taken to have it. */
export function areOutgoing(some: readonly PodSummary[], all: readonly PodSummary[], template?: Template): boolean {
  const youngest = all.reduce((a, b) => (b.metadata.creationTimestamp > a.metadata.creationTimestamp ? b : a));
  return some.every((pod) => revisionOf(pod) !== (template?.revision ?? revisionOf(youngest)));
}

/** We do not watch workloads. One is read while its Pods' revisions matter, or a new template would belong to its latest change. */
export function needsTemplate({ automation, readings, settleMs, now }: Planning, workload: Workload): boolean {
  const { changeMs, state, pods, missingSource, stale } = workload;
  if (missingSource || ((state.heldBack ?? state.newRevision) && pods.length > 0)) return true;
  if (mayReplace(automation.spec) && stale.some(({ reason }) => reason !== 'OlderThanSource')) return true;
  return changeMs > 0 && (readings.size > 0 || now.wallMs <= changeMs + settleMs + TEMPLATE_DELAY_MS);
}
