// What requests have shown of a Pod's containers. Its annotation `config-checked` keeps that when they are gone.
import { ANNOTATION, CONDITION } from '../../api/names.ts';
import { CONFIG_REASON } from '../../api/reasons.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { named, parseJson } from '../../kube/object.ts';
import { conditionOf } from '../condition.ts';
import { isReload } from '../reload.ts';
import { claimedReloadsOf, isStopBegun } from '../request.ts';
import { containerRecordsOf } from '../stage.ts';

/** A request saw the files current at `time`, so each instance after this restart count has read them then or later. */
export interface Check {
  time: string;
  restartCount: number;
  /** It saw them outdated instead, so a later start proves nothing. */
  isOutdated?: true;
}

/** A container's latest reload. It may have read its folders as they were at `time` or later. If that `isDone`, it has. */
export interface Reload {
  time: string;
  isDone: boolean;
}

/** By container. */
export interface Checks {
  checks: ReadonlyMap<string, Check>;
  reloads: ReadonlyMap<string, Reload>;
}

/** A longer annotation is neither written nor read. */
export const MAX_RECORD_LENGTH = 16_384;
/** In the annotation, this follows the name of a reloaded container. No name has a slash. */
const RELOAD = '/reload';
/** With these outcomes, the replacement may have started on older files than the check saw. */
const UNCHECKED = new Set<string | undefined>([
  CONFIG_REASON.replacedMeanwhile,
  CONFIG_REASON.tookOver,
  CONFIG_REASON.noAnswer,
  CONFIG_REASON.readFailed,
]);

/** The fields of a JSON object, as anyone may have written it. */
export function fieldsOf(json: string | undefined): Record<string, unknown> {
  return json && json.length <= MAX_RECORD_LENGTH ? (Object(parseJson(json)) as Record<string, unknown>) : {};
}

export const isTime = (value: unknown): value is string => typeof value === 'string' && Date.parse(value) >= 0;

export function checksOf(annotations: Record<string, string>, requests: readonly RecreateRequest[]): Checks {
  const [checks, reloads] = [new Map<string, Check>(), new Map<string, Reload>()];
  const ofRequests = requests.flatMap((one) => (isReload(one.spec) ? reloadsOfRequest(one) : checksOfRequest(one)));
  for (const [key, value] of [...storedChecks(annotations), ...ofRequests]) {
    const { time, restartCount, isOutdated, isDone } = Object(value) as Partial<Record<string, unknown>>;
    if (!isTime(time)) continue;
    if (key.endsWith(RELOAD)) {
      const name = key.slice(0, -RELOAD.length);
      // A reload is stored when it is sent, and again with the same time when it has succeeded.
      if (!(Date.parse(reloads.get(name)?.time ?? '') >= Date.parse(time) + Number(isDone === true)))
        reloads.set(name, { time, isDone: isDone === true });
    } else if (typeof restartCount === 'number' && !(Date.parse(checks.get(key)?.time ?? '') >= Date.parse(time)))
      checks.set(key, { time, restartCount, isOutdated: isOutdated === true || undefined });
  }
  return { checks, reloads };
}

export function formatChecks({ checks, reloads }: Checks): string {
  const ofReloads = reloads.entries().map(([name, reload]) => [name + RELOAD, reload] as const);
  return JSON.stringify({ ...Object.fromEntries(checks), ...Object.fromEntries(ofReloads) });
}

/** Releases up to 0.2.0 left only `last-restart`, whose containers were checked just before its time. */
function storedChecks(annotations: Record<string, string>): [string, unknown][] {
  if (ANNOTATION.configChecked in annotations) return Object.entries(fieldsOf(annotations[ANNOTATION.configChecked]));
  const { containers, time } = fieldsOf(annotations[ANNOTATION.lastRestart]);
  const names = Array.isArray(containers) ? containers.filter((name) => typeof name === 'string') : [];
  return names.map((name) => [name, { time, restartCount: 0 }]);
}

function checksOfRequest(request: RecreateRequest): [string, unknown][] {
  const { metadata, status } = request;
  const outcome = conditionOf(request, CONDITION.configCurrent);
  const isOutdated = outcome?.status === 'False';
  if (UNCHECKED.has(outcome?.reason)) return [];
  return containerRecordsOf(request).flatMap(({ state, report }): [string, unknown][] => {
    const restartCount = report?.restartCount ?? state.previousRestartCount;
    const time = status?.configCheckStartTime ?? status?.startTime;
    if (isStopBegun(report) || state.isKilled) return [[state.name, { time, restartCount, isOutdated }]];
    // A container that was not stopped was replaced some time after admission.
    return isOutdated
      ? []
      : [[state.name, { time: metadata.creationTimestamp, restartCount: state.previousRestartCount }]];
  });
}

function reloadsOfRequest(request: RecreateRequest): [string, unknown][] {
  const { configCheckStartTime, startTime, containerRecreateStates } = request.status ?? {};
  const outcome = conditionOf(request, CONDITION.configCurrent);
  const isChecked = outcome?.status !== 'False' && !UNCHECKED.has(outcome?.reason);
  return claimedReloadsOf(request.status).map(({ name }) => {
    const isDone = isChecked && named(containerRecreateStates, name)?.phase === 'Succeeded';
    return [name + RELOAD, { time: configCheckStartTime ?? startTime, isDone }];
  });
}
