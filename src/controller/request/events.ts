import type { Cause } from '../../api/condition.ts';
import { ANNOTATION, CONDITION } from '../../api/names.ts';
import type { ContainerState, RecreateRequest } from '../../api/request.ts';
import { conditionOf, succeededConditionOf } from '../../domain/condition.ts';
import { isCompleted } from '../../domain/request.ts';
import type { EventSpec } from '../../kube/events.ts';
import { named } from '../../kube/object.ts';
import { quote } from '../../kube/text.ts';

export function newlyStopped(before: RecreateRequest, after: RecreateRequest): ContainerState[] {
  const states = after.status?.containerRecreateStates ?? [];
  return states.filter(
    ({ name, isKilled }) => isKilled && !named(before.status?.containerRecreateStates, name)?.isKilled,
  );
}

export function newHookFailures(before: RecreateRequest, after: RecreateRequest): ContainerState[] {
  return (after.status?.containerRecreateStates ?? []).filter(
    ({ name, hook }) =>
      (hook?.outcome === 'Failed' || hook?.outcome === 'TimedOut') &&
      named(before.status?.containerRecreateStates, name)?.hook?.outcome !== hook.outcome,
  );
}

/** The events that a status write calls for. */
export function eventsOf(before: RecreateRequest, after: RecreateRequest): EventSpec[] {
  const events: EventSpec[] = [];
  const add = (isNormal: boolean, { reason, message }: Cause): void => {
    events.push({ type: isNormal ? 'Normal' : 'Warning', reason, message });
  };
  const drain = conditionOf(after, CONDITION.drain);
  if (drain && drain.reason !== conditionOf(before, CONDITION.drain)?.reason) add(drain.reason === 'Draining', drain);
  for (const { name, hook } of newHookFailures(before, after)) {
    add(false, { reason: 'FailedPreStopHook', message: `preStop hook of container ${name}: ${hook?.message}` });
  }
  for (const { name } of newlyStopped(before, after)) {
    add(true, { reason: 'ContainerStopped', message: `stopped container ${name}${whoAndWhy(after)}` });
  }
  for (const { name, reloadTime } of after.status?.containerRecreateStates ?? []) {
    if (reloadTime && !named(before.status?.containerRecreateStates, name)?.reloadTime)
      add(true, { reason: 'ContainerReloaded', message: `reloaded container ${name}${whoAndWhy(after)}` });
  }
  if (isCompleted(after) && !isCompleted(before))
    for (const warning of after.status?.warnings ?? []) add(false, warning);
  const verdict = succeededConditionOf(after);
  const isNews = isCompleted(after)
    ? !isCompleted(before)
    : verdict?.reason === 'WaitingForDaemon' && succeededConditionOf(before)?.reason !== verdict.reason;
  if (verdict && isNews) add(verdict.status === 'True', verdict);
  return events;
}

function whoAndWhy({ metadata }: RecreateRequest): string {
  const who = metadata.annotations?.[ANNOTATION.requestedBy];
  const why = metadata.annotations?.[ANNOTATION.reason];
  return `${who ? ` for ${quote(who)}` : ''}${why ? `, reason ${quote(why)}` : ''}`;
}
