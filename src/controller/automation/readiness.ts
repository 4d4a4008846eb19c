import type { AutomationStatus, SourceStatus } from '../../api/automation.ts';
import type { Condition } from '../../api/condition.ts';
import { ANNOTATION, CONDITION } from '../../api/names.ts';
import { RUN_REMEDIES } from '../../domain/advice/failure.ts';
import { conditionOf, succeededConditionOf } from '../../domain/condition.ts';
import { sourceKeyOf } from '../../domain/config.ts';
import { shell } from '../../kube/shell.ts';
import { clip, count } from '../../kube/text.ts';
import { isActive, lastRolloutOf } from './history.ts';
import type { AutomationInput, AutomationProblem } from './input.ts';

/** Runs are made in the requester's name. An automation that was stored while the webhook was away has none. */
export function requesterProblem({ automation: { metadata } }: AutomationInput): AutomationProblem | undefined {
  if (metadata.annotations?.[ANNOTATION.requestedBy]) return undefined;
  return {
    reason: 'RunRefused',
    message: `it was stored without admission, so it has no requester; to run it in your name: ${shell`kubectl annotate --namespace ${metadata.namespace ?? ''} crra/${metadata.name} ${ANNOTATION.requestedBy}=me`}`,
  };
}

/** It stands while the next attempt is made, so that the status does not flap with each one. */
export function refusalOf({ automation, refusal }: AutomationInput): AutomationProblem | undefined {
  if (refusal) return { reason: 'RunRefused', message: `its rollout was not admitted: ${refusal}` };
  const ready = conditionOf(automation, CONDITION.ready);
  return ready?.reason === 'RunRefused' ? { reason: 'RunRefused', message: ready.message } : undefined;
}

export function missingSourceOf({ sources }: AutomationStatus): string | undefined {
  const missing = sources?.find(({ state }) => state === 'Missing');
  return missing && `${sourceKeyOf(missing)} ${missing.message}`;
}

/** The `Ready` condition. `problem` is what keeps the automation from doing anything at all. */
export function readinessOf(
  input: AutomationInput,
  status: AutomationStatus,
  problem: AutomationProblem | undefined,
): Pick<Condition, 'status' | 'reason' | 'message'> {
  const failure = problem ?? sourceProblem(status) ?? runProblem(input, status);
  if (failure) return { status: 'False', ...failure };
  const { spec } = input.automation;
  const { sources = [], nextScheduleTime } = status;
  const notes = [
    ...(spec.suspend ? ['suspended, so no run starts'] : []),
    ...(spec.onConfigChange ? [describeFollowed(input, sources)] : []),
    ...(nextScheduleTime ? [`the next scheduled run is at ${nextScheduleTime}`] : []),
    ...unserved(sources, 'InitContainerOnly', 'only an init container reads it, so replace the Pods when it changes'),
    ...unserved(sources, 'NotRestartable', 'the containers that read it might not come back from a restart'),
  ];
  return { status: 'True', reason: spec.suspend ? 'Suspended' : 'Watching', message: notes.join('; ') };
}

function describeFollowed({ pods }: AutomationInput, sources: readonly SourceStatus[]): string {
  if (pods.length === 0) return 'the target has no Pods yet';
  const followed = sources.filter(({ state }) => state === 'Followed');
  if (followed.length === 0) return 'no container uses a ConfigMap or a Secret that can be followed';
  return `follows ${followed.length > 5 ? count(followed.length, 'source') : followed.map(sourceKeyOf).join(', ')}`;
}

function unserved(sources: readonly SourceStatus[], state: SourceStatus['state'], why: string): string[] {
  return sources.flatMap((source) =>
    source.state === state ? [`${sourceKeyOf(source)} is not followed: ${why}`] : [],
  );
}

function sourceProblem(status: AutomationStatus): AutomationProblem | undefined {
  const forbidden = status.sources?.find(({ state }) => state === 'Forbidden');
  if (forbidden) return { reason: 'SecretForbidden', message: `${sourceKeyOf(forbidden)} ${forbidden.message}` };
  const missing = missingSourceOf(status);
  return missing === undefined
    ? undefined
    : { reason: 'SourceMissing', message: `${missing}, and a container requires it; changes wait until it is back` };
}

function runProblem(input: AutomationInput, status: AutomationStatus): AutomationProblem | undefined {
  const last = lastRolloutOf(input, status);
  const verdict = last && !isActive(last) ? succeededConditionOf(last) : undefined;
  if (verdict?.status !== 'False') return undefined;
  const remedy = last?.spec.cause?.changeTime
    ? (RUN_REMEDIES[verdict.reason] ?? 'The next change starts a new run')
    : 'The schedule will run it again';
  return {
    reason: 'RunFailed',
    message: `rollout ${status.lastRollout} ended with ${verdict.reason}: ${clip(verdict.message, 600)}. ${remedy}. To try again now, change that rollout's spec.trigger`,
  };
}
