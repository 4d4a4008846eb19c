import type { Condition } from '../api/condition.ts';
import { CONDITION } from '../api/names.ts';
import { clip } from '../kube/text.ts';
import { timestamp } from '../kube/time.ts';

interface WithConditions {
  status?: { conditions?: Condition[] };
}

export function conditionOf(object: WithConditions, type: string): Condition | undefined {
  return object.status?.conditions?.find((candidate) => candidate.type === type);
}

/** The `Succeeded` condition of a request or a rollout. */
export function succeededConditionOf(object: WithConditions): Condition | undefined {
  return conditionOf(object, CONDITION.succeeded);
}

/** Adds or replaces a condition. Its lastTransitionTime moves only when its status flips. */
export function withCondition(
  conditions: readonly Condition[] | undefined,
  next: Omit<Condition, 'lastTransitionTime'>,
  nowMs: number,
): Condition[] {
  const all = conditions ?? [];
  const current = all.find(({ type }) => type === next.type);
  const updated = {
    ...next,
    message: clip(next.message),
    lastTransitionTime: current?.status === next.status ? current.lastTransitionTime : timestamp(nowMs),
  };
  return current ? all.map((other) => (other === current ? updated : other)) : [...all, updated];
}

/** Sets `Succeeded`, and the two conditions by which Helm, Flux and other users of kstatus judge an object. */
export function withSucceededCondition(
  conditions: readonly Condition[] | undefined,
  verdict: Omit<Condition, 'type' | 'lastTransitionTime'>,
  nowMs: number,
): Condition[] {
  const { status, reason, message, observedGeneration } = verdict;
  const summary = (type: string, isTrue: boolean): Omit<Condition, 'lastTransitionTime'> => ({
    type,
    status: isTrue ? 'True' : 'False',
    reason,
    message: isTrue ? message : '',
  });
  return [
    { type: CONDITION.succeeded, status, reason, message, observedGeneration },
    summary(CONDITION.reconciling, status === 'Unknown'),
    // After a restore nothing is wrong, so those tools must go on.
    summary(CONDITION.stalled, status === 'False' && reason !== 'Restored'),
  ].reduce((all, next) => withCondition(all, next, nowMs), [...(conditions ?? [])]);
}
