// A rollout or an automation that is too large is cached as a summary. Its own reconcile reads it live.
import type { Automation, AutomationStatus } from '../../api/automation.ts';
import { LIMIT } from '../../api/limits.ts';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import type { Rollout, RolloutSummary } from '../../api/rollout.ts';
import { identityOf, type KubeObject, type Metadata } from '../../kube/object.ts';
import type { Budget } from '../../kube/resources.ts';
import { bounded, exceeds, MAX_CACHED, pick } from './bounds.ts';

function ownMetadataOf(object: KubeObject): Metadata {
  const { labels, annotations } = object.metadata;
  return {
    ...identityOf(object),
    labels: pick(labels, [LABEL.automationUid, LABEL.automationRun]),
    annotations: {
      ...pick(annotations, [ANNOTATION.reason, ANNOTATION.requestedBy, ANNOTATION.resumedRun, ANNOTATION.trigger]),
      ...pick(annotations, [ANNOTATION.requesterGroups], MAX_CACHED.groups),
    },
  };
}

export function trimRollout(rollout: Rollout): RolloutSummary {
  const { spec, status } = rollout;
  const metadata = ownMetadataOf(rollout);
  if (!exceeds(spec, MAX_CACHED.object)) return { metadata, spec, status };
  const { paused, pauseAfter, intervalSeconds, trigger, strategy } = spec;
  const cause = spec.cause && {
    type: spec.cause.type,
    workload: spec.cause.workload,
    replacesPods: spec.cause.replacesPods,
    scheduleTime: bounded(spec.cause.scheduleTime),
    changeTime: bounded(spec.cause.changeTime),
    supersededRuns: spec.cause.supersededRuns,
  };
  return { metadata, spec: { paused, pauseAfter, intervalSeconds, trigger, strategy, cause }, status };
}

export function isWholeRollout(rollout: RolloutSummary): rollout is Rollout {
  return 'containers' in rollout.spec;
}

/** What the metrics need. */
export interface AutomationSummary extends KubeObject {
  status?: Pick<AutomationStatus, 'pendingSince' | 'stale' | 'conditions' | 'failing'>;
}

export function trimAutomation(automation: Automation): Automation | AutomationSummary {
  const { spec, status } = automation;
  const whole = { metadata: ownMetadataOf(automation), spec, status };
  if (!exceeds(whole, MAX_CACHED.object)) return whole;
  const conditions = status?.conditions?.slice(0, 3).map((one) => ({ ...one, message: bounded(one.message) }));
  const failing = status?.failing && { rollout: '', result: bounded(status.failing.result) };
  return {
    metadata: identityOf(automation),
    status: { pendingSince: status?.pendingSince, stale: status?.stale, conditions, failing },
  };
}

export function isWholeAutomation(automation: AutomationSummary): automation is Automation {
  return 'spec' in automation;
}

export interface CachedBudget extends Budget {
  /** If set, the selector is left out, so the budget may cover any Pod of its namespace. */
  hasTooLargeSelector: boolean;
}

export function trimBudget(budget: Budget): CachedBudget {
  const { selector, unhealthyPodEvictionPolicy, minAvailable, maxUnavailable } = budget.spec ?? {};
  const { status } = budget;
  const hasTooLargeSelector = exceeds(selector, LIMIT.selectorLength);
  const allowed = status?.conditions?.find(({ type }) => type === 'DisruptionAllowed');
  // A percentage may be padded with any number of zeros.
  const short = (amount: typeof minAvailable): typeof minAvailable =>
    typeof amount === 'string' ? bounded(amount, 16) : amount;
  return {
    metadata: identityOf(budget),
    spec: {
      selector: hasTooLargeSelector ? undefined : selector,
      unhealthyPodEvictionPolicy,
      minAvailable: short(minAvailable),
      maxUnavailable: short(maxUnavailable),
    },
    // The API server limits all of the status but the conditions. `disruptedPods` holds at most 2,000 names.
    status: status && {
      ...status,
      conditions: allowed && [{ ...allowed, reason: bounded(allowed.reason), message: bounded(allowed.message) }],
    },
    hasTooLargeSelector,
  };
}
