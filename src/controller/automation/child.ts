import { hash } from 'node:crypto';
import { LIMIT } from '../../api/limits.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import type { ConfigChange, Rollout, RolloutSpec, RolloutTarget, RunCause } from '../../api/rollout.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import type { StaleContainer } from '../../domain/staleness/judge.ts';
import { stemOf, type Draft } from '../../kube/object.ts';
import { clip } from '../../kube/text.ts';
import { msOf } from '../../kube/time.ts';
import { pick } from '../cache/bounds.ts';
import { RESTART_NOTES } from './action.ts';
import type { Planning, Run, Workload } from './input.ts';

export type Child = Draft<Rollout> & { metadata: { name: string } };

const MAX_NAMED_KEYS = 6;
const MAX_NAMED_SOURCES = 20;

/** For messages: the first sources that these containers are behind on, each with the first keys that have changed. */
export function changesOf({ status }: Planning, stale: readonly StaleContainer[]): ConfigChange[] {
  const oldestReadMs = new Map<string, number>();
  for (const { changes, readMs } of stale)
    for (const [source] of changes) oldestReadMs.set(source, Math.min(readMs, oldestReadMs.get(source) ?? Infinity));
  const behind = (status.sources ?? []).filter((source) => oldestReadMs.has(sourceKeyOf(source)));
  return behind.slice(0, MAX_NAMED_SOURCES).map(({ kind, name, changeTimes = {} }) => {
    const sinceMs = oldestReadMs.get(sourceKeyOf({ kind, name })) ?? 0;
    const keys = Object.entries(changeTimes).flatMap(([key, time]) =>
      msOf(time) > sinceMs && !key.endsWith('*') ? key : [],
    );
    return { kind, name, keys: keys.sort().slice(0, MAX_NAMED_KEYS + 1) };
  });
}

/** Such as "ConfigMap web (nginx.conf) and Secret tls (tls.crt, tls.key) changed". */
export function describeCause({ automation }: Planning, { type, scheduleTime, changes, whyRestart }: RunCause): string {
  const parts = changes?.map(({ kind, name, keys }) => {
    const shown = keys.map((key, index) => (index < MAX_NAMED_KEYS ? key : '…'));
    return shown.length > 0 ? `${kind} ${name} (${shown.join(', ')})` : `${kind} ${name}`;
  });
  return [
    type === 'Manual' && 'it was triggered by hand',
    scheduleTime && `the schedule "${automation.spec.schedule?.cron}" was due at ${scheduleTime}`,
    parts && `${new Intl.ListFormat('en-GB').format(parts)} changed`,
    whyRestart && RESTART_NOTES[whyRestart],
  ]
    .filter(Boolean)
    .join('; ');
}

/** Narrows a selector to one workload, so that no other's unready Pods hold the run up. */
function targetOf(
  { automation, pods: all, templates }: Planning,
  { key, state, pods, stale }: Workload,
): RolloutTarget {
  if (automation.spec.rollout.targetRef || (pods.length === all.length && !state.workload)) return {};
  if (state.workload && templates.get(key)?.state !== 'Missing') return { targetRef: state.workload };
  const names = new Set([...stale.map(({ pod }) => pod), ...pods].map(({ metadata }) => metadata.name));
  return { selector: undefined, podNames: [...names].slice(0, LIMIT.podNames) };
}

/** The name follows from the run's number, so one run cannot be created twice. */
export function childOf(planning: Planning, workload: Workload, { cause, containers: names }: Run): Child {
  const { name, namespace, uid, annotations } = planning.automation.metadata;
  const { rollout } = planning.automation.spec;
  const run = (planning.status.runs ?? 0) + 1;
  const reason = [describeCause(planning, cause), annotations?.[ANNOTATION.reason]].filter(Boolean).join(': ');
  const chosen = rollout.containers?.filter((one) => names.has(one.name)) ?? [...names].map((one) => ({ name: one }));
  const containers = chosen.map((one: RolloutSpec['containers'][number]) =>
    cause.type === 'Schedule'
      ? one
      : { name: one.name, ...(!cause.whyRestart && !cause.replacesPods && { reload: one.reload ?? {} }) },
  );
  return {
    metadata: {
      name: `${stemOf(name, 36)}-${hash('sha256', uid).slice(0, 5)}-${run}`,
      namespace,
      labels: { [LABEL.automationUid]: uid, [LABEL.automationRun]: String(run) },
      annotations: {
        ...pick(annotations, [ANNOTATION.requestedBy, ANNOTATION.requesterGroups], Infinity),
        [ANNOTATION.reason]: clip(reason, LIMIT.reasonLength),
      },
      ownerReferences: [{ apiVersion: AUTOMATIONS.apiVersion, kind: AUTOMATIONS.kind, name, uid, controller: true }],
    },
    spec: {
      ...rollout,
      // The workload sets the pace.
      ...(cause.replacesPods && { maxUnavailable: undefined, pauseAfter: undefined, intervalSeconds: undefined }),
      ...targetOf(planning, workload),
      containers,
      strategy: { ...rollout.strategy, ...(cause.changes && { requireCurrentConfig: true }) },
      cause,
    },
  };
}
