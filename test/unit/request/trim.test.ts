import { describe, expect, test } from '@jest/globals';
import { isPodView, podCompactor } from '../../../src/controller/cache/pods.ts';
import { trimBudget, trimRollout } from '../../../src/controller/cache/trim-others.ts';
import { trimPod } from '../../../src/controller/cache/trim-pod.ts';
import { trimRequest } from '../../../src/controller/cache/trim-request.ts';
import { matchesPod } from '../../../src/domain/admitted.ts';
import { isReady } from '../../../src/domain/pod.ts';
import { admitted, instance, podWith, waiting } from './builders.ts';

const HUGE = 'ж'.repeat(1_000_000);
const many = (make) => Array.from({ length: 20_000 }, (_, index) => make(`n${index}`));
const manyLabels = Object.fromEntries(many((name) => [name, 'value']));
const sizeOf = (object) => JSON.stringify(object).length;
const hooked = (preStop, ports?) =>
  podWith(instance(0), { spec: { containers: [{ name: 'app', ports, lifecycle: { preStop } }] } });

describe('what is cached stays small', () => {
  test.each([
    ['a hook', (pod) => (pod.spec.containers[0].lifecycle = { preStop: { exec: { command: [HUGE] } } }), false],
    ['a command', (pod) => (pod.spec.containers[0].command = [HUGE]), false],
    ['labels', (pod) => (pod.metadata.labels = manyLabels), true],
    ['our own annotation', (pod) => (pod.metadata.annotations = { 'crr-operator.dev/last-restart': HUGE }), true],
    ['an owner', (pod) => (pod.metadata.ownerReferences = [{ name: HUGE, controller: true }]), true],
    ['containers', (pod) => (pod.spec.containers = many((name) => ({ name }))), true],
    ['gates', (pod) => (pod.spec.readinessGates = many((conditionType) => ({ conditionType }))), true],
    ["the gate's message", (pod) => pod.status.conditions.push({ type: 'KruisePodReady', message: HUGE }), true],
    ["a condition's reason", (pod) => (pod.status.conditions[0].reason = HUGE), false],
    ['a status message', (pod) => (pod.status.containerStatuses = [waiting(0, 'ErrImagePull', HUGE)]), true],
  ])('for a Pod with %s of any size', (_, enlarge, needsLiveReads) => {
    const pod = podWith(instance(0));
    enlarge(pod);
    const cached = podCompactor()(pod);
    expect(sizeOf(cached)).toBeLessThan(4000);
    expect([!isPodView(cached), isReady(cached)]).toEqual([needsLiveReads, true]);
  });

  const metadata = {
    labels: manyLabels,
    annotations: { other: HUGE, 'crr-operator.dev/reason': HUGE, 'crr-operator.dev/requested-by': HUGE },
    finalizers: many((name) => `example.com/${name}`),
    ownerReferences: [{ name: HUGE }],
  };
  const selector = { matchLabels: manyLabels };
  const container = {
    name: 'app',
    preStop: { exec: { command: [HUGE] } },
    ports: many((name) => ({ name })),
    statusContext: { containerID: HUGE },
  };
  test.each([
    ['an active request', () => trimRequest({ metadata, spec: { containers: [container] } })],
    [
      'a finished request',
      () =>
        trimRequest({
          metadata,
          spec: { containers: [container] },
          status: { phase: 'Completed', observedGeneration: 1 },
        }),
    ],
    ['a rollout', () => trimRollout({ metadata, spec: { selector } })],
    [
      'a budget',
      () =>
        trimBudget({
          metadata,
          spec: { selector },
          status: { conditions: [{ type: 'DisruptionAllowed', message: HUGE }] },
        }),
    ],
  ])('for %s', (_, trim) => expect(sizeOf(trim())).toBeLessThan(6000));
});

test.each([
  [
    'the same hook, with its keys in another order',
    (hook) => (hook.preStop.httpGet = { path: '/', port: 'web' }),
    true,
  ],
  ['another path', (hook) => (hook.preStop.httpGet.path = '/other'), false],
  ['another port under the same name', (hook) => (hook.ports[0].containerPort = 22), false],
  ['a second handler', (hook) => (hook.preStop.exec = { command: ['id'] }), false],
  ['no hook', (hook) => delete hook.preStop, false],
  [
    "the digest of the Pod's hook",
    (hook, pod) => (hook.preStop = trimPod(pod).spec.containers[0].lifecycle.preStop),
    false,
  ],
])('by their digests, a request with %s is judged as the hooks themselves are', (_, edit, matches) => {
  const pod = hooked({ httpGet: { port: 'web', path: '/' } }, [{ name: 'web', containerPort: 80 }]);
  const request = structuredClone(admitted(pod));
  edit(request.spec.containers[0], pod);
  expect(matchesPod(trimRequest(request), trimPod(pod))).toBe(matches);
});
