import { conditionOf, verdictOf } from '../../api/condition.ts';
import { ANNOTATION, CONDITION } from '../../api/names.ts';
import { named } from '../../api/object.ts';
import { isCompleted, type ContainerState, type RecreateRequest } from '../../api/request.ts';
import { quote } from '../../api/text.ts';
import type { Notice } from '../../kube/events.ts';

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
export function noticesOf(before: RecreateRequest, after: RecreateRequest): Notice[] {
  const notices: Notice[] = [];
  const drain = conditionOf(after, CONDITION.drain);
  if (drain && drain.reason !== conditionOf(before, CONDITION.drain)?.reason) {
    notices.push({
      type: drain.reason === 'Draining' ? 'Normal' : 'Warning',
      reason: drain.reason,
      message: drain.message,
    });
  }
  for (const { name, hook } of newHookFailures(before, after)) {
    notices.push({
      type: 'Warning',
      reason: 'FailedPreStopHook',
      message: `preStop hook of container ${name}: ${hook?.message}`,
    });
  }
  for (const { name } of newlyStopped(before, after)) {
    notices.push({
      type: 'Normal',
      reason: 'ContainerStopped',
      message: `stopped container ${name}${whoAndWhy(after)}`,
    });
  }
  const verdict = verdictOf(after);
  const isNews = isCompleted(after)
    ? !isCompleted(before)
    : verdict?.reason === 'WaitingForDaemon' && verdictOf(before)?.reason !== verdict.reason;
  if (verdict && isNews) {
    notices.push({
      type: verdict.status === 'True' ? 'Normal' : 'Warning',
      reason: verdict.reason,
      message: verdict.message,
    });
  }
  return notices;
}

function whoAndWhy({ metadata }: RecreateRequest): string {
  const who = metadata.annotations?.[ANNOTATION.requestedBy];
  const why = metadata.annotations?.[ANNOTATION.reason];
  return `${who ? ` for ${quote(who)}` : ''}${why ? `, reason ${quote(why)}` : ''}`;
}
