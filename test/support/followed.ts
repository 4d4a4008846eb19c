// Workloads whose containers say which configuration they started on, and the runs that an automation made for them.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from '@jest/globals';
import { ANNOTATION } from '../../src/api/names.ts';
import { AUTOMATIONS, ROLLOUTS } from '../../src/api/resources.ts';
import { conditionOf } from '../../src/domain/condition.ts';
import { resource } from '../../src/kube/resources.ts';
import { createAutomation, untilReady } from './automations.ts';
import { until } from './cluster.ts';
import { container } from './pods.ts';

export const CONFIG_MAPS = resource('v1', 'ConfigMap', 'configmaps');

/** Without the kubelet's back-off, a container can be restarted again and again within a test. */
export const QUICK = { strategy: { minStartedSeconds: 0, skipBackOff: true } };

export const createMap = (box, name, data) => box.create(CONFIG_MAPS, { metadata: { name }, data });
export const editMap = (box, name, data) => box.patch(CONFIG_MAPS, name, { data });

/** Says "read VALUE" when it starts, with the value of one key. */
export function reader(name, map, key, { onStart = ':', ...fields } = {}) {
  const env = [{ name: 'V', valueFrom: { configMapKeyRef: { name: map, key } } }];
  return container(name, { env, onStart: `say read $V; ${onStart}`, ...fields });
}

/** By Pod, the values that the container's instances have read. */
export function valuesRead(box, name = 'app') {
  const reads = box.witness({ container: name }).filter(({ text }) => text.startsWith('read '));
  const byPod = Map.groupBy(reads, ({ pod }) => pod);
  return Object.fromEntries([...byPod].map(([pod, entries]) => [pod, entries.map(({ text }) => text.slice(5))]));
}

export function untilProgress(box, reason, check = (_status) => true, name = 'web') {
  const isThere = (automation) => conditionOf(automation, 'Progressing')?.reason === reason && check(automation.status);
  return box.until(AUTOMATIONS, name, reason, isThere, { timeoutMs: 200_000 });
}

/** Resolves to the automation once it has made at least so many runs and has nothing left to do. */
export const idleAfter = (box, runs, name = 'web') => untilProgress(box, 'Idle', (status) => status.runs >= runs, name);

/** The reasons of the rollouts, oldest first. */
export async function runReasons(box) {
  const runOf = ({ metadata }) => Number(metadata.labels['crr-operator.dev/automation-run']);
  const rollouts = (await box.list(ROLLOUTS)).sort((a, b) => runOf(a) - runOf(b));
  return rollouts.map(({ metadata }) => metadata.annotations['crr-operator.dev/reason']);
}

export const OF_SET = { targetRef: { kind: 'StatefulSet', name: 'web' } };

/** Creates an automation, and resolves to its `Ready` condition once that is True. */
export async function follow(box, options) {
  await createAutomation(box, options);
  return untilReady(box, 'True', options?.name);
}

/** Resolves to the condition once it has this reason. */
export async function untilReason(box, type, reason, name = 'web') {
  const hasReason = (automation) => conditionOf(automation, type)?.reason === reason;
  return conditionOf(await box.until(AUTOMATIONS, name, `${type} to say ${reason}`, hasReason), type);
}

/** Resolves to the automation once it is idle, with these stale containers and no others, as "POD/CONTAINER REASON". */
export function untilStale(box, expected) {
  return until(`the stale containers to be [${expected}]`, async () => {
    const automation = await box.get(AUTOMATIONS, 'web');
    const { stale, staleContainers = [] } = automation.status;
    const found = staleContainers.map(({ pod, container, reason }) => `${pod}/${container} ${reason}`);
    expect([stale, found, conditionOf(automation, 'Progressing').reason]).toEqual([expected.length, expected, 'Idle']);
    return automation;
  });
}

/** Such as "True Watching". */
export function verdictOf(automation, type) {
  const { status, reason } = conditionOf(automation, type);
  return `${status} ${reason}`;
}

export const trigger = (box) =>
  box.patch(AUTOMATIONS, 'web', { metadata: { annotations: { [ANNOTATION.trigger]: new Date().toISOString() } } });

/** Times of writes and of creation count whole seconds, so a test that needs their order waits for the next. */
export const nextSecond = () => sleep(1100);
