// What must hold of holds after any plot, judged by the API server's history.
import { expect } from '@jest/globals';
import { LABEL } from '../../../src/api/names.ts';
import { conditionOf, succeededConditionOf } from '../../../src/domain/condition.ts';
import { isHeldBy } from '../../../src/domain/gate.ts';
import { holdOf } from '../../../src/domain/hold.ts';
import { containerStatusOf, isReady, podConditionOf, showsRunning } from '../../../src/domain/pod.ts';
import { lastVersions, versionsOf } from './checks.ts';
import { CONTAINERS } from './node.ts';
import { REQUEST } from './world.ts';

/** Promise 5. A Pod is held only while a request with a finalizer drains it. Returns how many Pods had been held. */
export function endsEveryHold({ api, plot }) {
  for (const pod of api.list('Pod')) {
    expect([holdOf(pod), pod.metadata.labels[LABEL.held]]).toEqual([undefined, undefined]);
    expect(isReady(pod)).toBe(CONTAINERS.every((name) => containerStatusOf(pod, name).ready));
  }
  const held = new Set(versionsOf(api.history, 'Pod').flatMap((pod) => (holdOf(pod) ? pod.metadata.name : [])));
  const draining = versionsOf(api.history, REQUEST).filter(({ metadata }) => plot.holdPods && metadata.finalizers);
  expect(held.difference(new Set(draining.map(({ spec }) => spec.podName))).size).toBe(0);
  return held.size;
}

export function makesNoUnfitPodReady({ api }) {
  const before = new Map();
  for (const pod of versionsOf(api.history, 'Pod')) {
    const previous = before.get(pod.metadata.name);
    before.set(pod.metadata.name, pod);
    if (!isReady(pod) || isReady(previous)) continue;
    expect(CONTAINERS.filter((name) => !containerStatusOf(pod, name).ready)).toEqual([]);
    expect(podConditionOf(pod, 'KruisePodReady')?.status).not.toBe('False');
  }
}

/** A Pod that was ready during a hold, before the exit of a stopped instance, is owned up to. Returns how often. */
export function reportsEveryBrokenHold(world) {
  const pods = versionsOf(world.api.history, 'Pod');
  const broken = lastVersions(world).filter(({ metadata, status }) => {
    if (succeededConditionOf({ status })?.status !== 'True' || !conditionOf({ status }, 'PreRecreateGrace'))
      return false;
    const hasStopToCome = (pod) =>
      status.stopReports?.some(
        ({ name, phase, containerID }) => phase === 'Stopped' && showsRunning(pod, name, containerID),
      );
    return pods.some(
      (pod) => holdOf(pod) && isHeldBy(pod, `default/${metadata.name}`) && isReady(pod) && hasStopToCome(pod),
    );
  });
  for (const { status } of broken) expect(status.warnings?.map(({ reason }) => reason)).toContain('NotDrained');
  return broken.length;
}
