// A change that comes with a new Pod template belongs to that template. Older Pods may not be able to start on it.
import type { V1DaemonSetStatus } from '@kubernetes/client-node';
import type { WorkloadStatus } from '../../api/automation.ts';
import { controllerOf, lastWriteOf } from '../../kube/object.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import type { Workload as WorkloadObject } from '../../kube/workloads.ts';
import { latestOf, msOf, shortIdOf, type StaleContainer } from '../staleness/judge.ts';
import type { Planning, Template, Workload } from './input.ts';

/** Installers write a source before the workload, and hooks or sync waves can come between the two. */
const TEMPLATE_DELAY_MS = 60_000;
const MIN_LEAD_MS = 5000;
/** Past this, every source is held back, so that the status stays small. */
const MAX_HELD_SOURCES = 10;

export function templateOf(workload: WorkloadObject | undefined): Template {
  if (!workload) return { state: 'Missing' };
  const { metadata, status = {} } = workload;
  if ((status.observedGeneration ?? 0) < (metadata.generation ?? 0)) return { state: 'Unobserved' };
  const { updatedNumberScheduled, currentNumberScheduled } = status as Partial<V1DaemonSetStatus>;
  const updated = status.updatedReplicas ?? updatedNumberScheduled ?? 0;
  if (updated >= (status.replicas ?? currentNumberScheduled ?? 0)) return { state: 'RolledOut' };
  const writeTime = lastWriteOf(workload, (fields) => 'f:template' in Object(fields['f:spec']));
  return { state: updated === 0 ? 'NoPodYet' : 'SomePods', writeMs: msOf(writeTime) };
}

/**
 * When the template may have changed, if some Pods lack it. `writeMs` is only an upper bound, because any write by the
 * template's manager moves it. So the creation of the newest revision's first Pod counts first.
 */
function templateTimesOf(template: Template | undefined, pods: readonly PodSummary[]): number[] {
  if (template?.state === 'NoPodYet') return [template.writeMs];
  if (template?.state !== 'SomePods' && template?.state !== 'Unreadable') return [];
  const revisions = Map.groupBy(
    pods,
    (pod) => `${controllerOf(pod)?.uid}/${pod.metadata.labels?.['controller-revision-hash']}`,
  );
  const births = [...revisions.values()].map((all) =>
    all.reduce((ms, { metadata }) => Math.min(ms, msOf(metadata.creationTimestamp)), Infinity),
  );
  const youngest = births.length > 1 ? [latestOf(births)] : [];
  return template.state === 'SomePods' && !youngest.some((ms) => ms < template.writeMs)
    ? [...youngest, template.writeMs]
    : youngest;
}

/** Adds the sources whose change came with the template to those that the workload holds back. */
export function heldBackOf(
  { templates, settleMs }: Planning,
  { key, state, pods }: Pick<Workload, 'key' | 'state' | 'pods'>,
  stale: readonly StaleContainer[],
): WorkloadStatus['heldBack'] {
  let { heldBack } = state;
  for (const templateMs of templateTimesOf(templates.get(key), pods)) {
    const cameWithIt = ([, ms]: [string, number]): boolean =>
      templateMs >= ms - Math.max(settleMs, MIN_LEAD_MS) && templateMs <= ms + settleMs + TEMPLATE_DELAY_MS;
    const changes = stale
      .filter(({ pod }) => msOf(pod.metadata.creationTimestamp) < templateMs)
      .flatMap((one) => one.changes.filter(cameWithIt));
    if (changes.length === 0) continue;
    const sources = [...new Set([...(heldBack?.sources ?? []), ...[...new Map(changes).keys()].map(shortIdOf)])];
    heldBack = {
      templateTime: preciseTimestamp(Math.max(templateMs, msOf(heldBack?.templateTime))),
      sources: sources.length > MAX_HELD_SOURCES || (heldBack && !heldBack.sources) ? undefined : sources,
    };
  }
  return heldBack;
}

/** We do not watch workloads, so one is read for as long as a new template would belong to its latest change. */
export function mayGetNewTemplate({ readings, settleMs, now }: Planning, { changeMs }: Workload): boolean {
  return changeMs > 0 && (readings.size > 0 || now.wallMs <= changeMs + settleMs + TEMPLATE_DELAY_MS);
}
