import { createHash } from 'node:crypto';
import type { Automation } from '../../api/automation.ts';
import { LIMIT } from '../../api/limits.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import { AUTOMATIONS } from '../../api/resources.ts';
import type { Rollout, RolloutSummary, RunCause } from '../../api/rollout.ts';
import { isAffectedBy, isMadeAfter } from '../../domain/automation.ts';
import type { Draft } from '../../kube/object.ts';
import { clip } from '../../kube/text.ts';
import { pick } from '../cache/bounds.ts';
import { describeChanges } from './changes.ts';
import { distinctReferences, type FollowedPod } from './references.ts';

export type Child = Draft<Rollout> & { metadata: { name: string } };

export function runNumberOf({ metadata }: RolloutSummary): number {
  return Number(metadata.labels?.[LABEL.automationRun]);
}

/** The containers that a run has a reason to restart in any of the Pods. */
export function containersFor({ spec }: Automation, cause: RunCause, pods: readonly FollowedPod[]): { name: string }[] {
  const names = new Set<string>();
  for (const { readers } of distinctReferences(pods.filter((pod) => !isMadeAfter(cause, pod)))) {
    for (const reader of readers) if (isAffectedBy(cause, reader)) names.add(reader.container);
  }
  return spec.rollout.containers?.filter(({ name }) => names.has(name)) ?? [...names].map((name) => ({ name }));
}

export function describeCause({ spec }: Automation, { scheduleTime, changes }: RunCause): string {
  const schedule = scheduleTime ? [`the schedule "${spec.schedule?.cron}" was due at ${scheduleTime}`] : [];
  return [...schedule, ...(changes ? [describeChanges(changes)] : [])].join('; ');
}

/** A run's name is always the same, so it cannot be made twice. */
export function rolloutNameOf({ metadata: { name, uid } }: Automation, run: number): string {
  const hash = createHash('sha256').update(uid).digest('hex').slice(0, 5);
  return `${name.slice(0, 36).replace(/[.-]+$/, '')}-${hash}-${run}`;
}

export function childOf(automation: Automation, run: number, cause: RunCause, containers: { name: string }[]): Child {
  const { name, namespace, uid, annotations } = automation.metadata;
  const { rollout } = automation.spec;
  const reason = [describeCause(automation, cause), annotations?.[ANNOTATION.reason]].filter(Boolean).join(': ');
  return {
    metadata: {
      name: rolloutNameOf(automation, run),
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
      containers,
      strategy: { ...rollout.strategy, ...(cause.changes && { requireCurrentConfig: true }) },
      cause,
    },
  };
}
