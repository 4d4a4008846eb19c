// A rollout's requests are judged as its creator's. These rules keep an editor from borrowing the creator's exemptions.
import { ANNOTATION, READINESS_GATE } from '../../api/names.ts';
import type { Rollout, RolloutSpec } from '../../api/rollout.ts';
import { isCompleted } from '../../domain/request.ts';
import { runSpecOf } from '../../domain/rollout.ts';
import { isSameJson, type Draft } from '../../kube/object.ts';
import type { Pod } from '../../kube/resources.ts';

function resumes(next: Draft<Rollout>, stored: Rollout): boolean {
  const run = next.metadata.annotations?.[ANNOTATION.resumedRun];
  return run !== undefined && run !== stored.metadata.annotations?.[ANNOTATION.resumedRun];
}

export function onlyPauses(next: Draft<Rollout>, stored: Rollout): boolean {
  return next.spec.paused === true && isSameJson({ ...stored.spec, paused: true }, next.spec) && !resumes(next, stored);
}

/**
 * A running run keeps the containers and strategy that it started with. An edit can still affect it, as a resume does,
 * and then policies must judge the editor on that earlier spec too. Returns that spec, or undefined if there is no need.
 */
export function affectedRunSpec(next: Draft<Rollout>, stored: Rollout): RolloutSpec | undefined {
  const { status } = stored;
  const running = runSpecOf({ spec: next.spec, status });
  if (isCompleted(stored) || isSameJson(running, next.spec)) return undefined;
  // Ignore a new trigger: it ends the running run, and makes it restart nothing more.
  const trigger = next.spec.trigger === status?.trigger ? next.spec.trigger : stored.spec.trigger;
  const ofNextRun = { containers: undefined, strategy: undefined };
  const affectsRun = !isSameJson({ ...next.spec, ...ofNextRun, trigger }, { ...stored.spec, ...ofNextRun });
  return affectsRun || resumes(next, stored) ? running : undefined;
}

/** Whether the edit changes what later runs do, to Pods that may not exist yet. */
export function changesLaterRuns({ spec }: Draft<Rollout>, stored: Rollout): boolean {
  return (['containers', 'strategy', 'maxUnavailable'] as const).some(
    (field) => !isSameJson(spec[field], stored.spec[field]),
  );
}

/** A Pod that has all the rollout's containers and breaks no rule by itself, so that only the spec is judged. */
export function compliantPodFor({ containers }: RolloutSpec): Pod {
  return {
    metadata: { name: '', uid: '', resourceVersion: '', creationTimestamp: '' },
    spec: {
      containers,
      terminationGracePeriodSeconds: Number.MAX_SAFE_INTEGER,
      readinessGates: [{ conditionType: READINESS_GATE }],
    },
  };
}
