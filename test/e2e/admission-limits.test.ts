// One tenant with the stock `edit` role pushes against admission, while a bystander in another namespace is restarted.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { LIMIT } from '../../src/api/limits.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { hasGate } from '../../src/domain/gate.ts';
import { PODS } from '../../src/kube/resources.ts';
import { BUSYBOX, refusalOf, until } from '../support/cluster.ts';
import { logLinesOf, podsOf } from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { inSandbox, policyScenario, scenario } from '../support/scenario.ts';
import { untilRefused, user } from '../support/users.ts';
import { createRollout } from '../support/workloads.ts';

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const causesOf = async (call) => (await refusalOf(call)).status.details.causes;
const instances = async () => (await podsOf('webhook')).map(({ status }) => status.containerStatuses[0].containerID);
const NEVER_RUNS = { nodeSelector: { no: 'node' } };
const selector = { matchLabels: { app: 'web' } };

let instancesBefore;
beforeAll(async () => void (instancesBefore = await instances()));
afterAll(async () => expect(await instances()).toEqual(instancesBefore));

/** Repeats `press` for as long as it takes to start a gated Pod in another namespace and to restart it. */
function besideBystander(press) {
  return inSandbox(async (box) => {
    let isDone = false;
    async function pressing() {
      for (let round = 0; round < 100 && !isDone; round++) await press();
    }
    async function bystander() {
      expect(hasGate(await box.start(pod('web', [container('app')], { gated: true })))).toBe(true);
      expect((await box.restart('web', ['app'])).verdict.status).toBe('True');
    }
    await Promise.all([pressing(), bystander().finally(() => (isDone = true))]);
  })();
}

scenario("a Pod's unfinished requests are limited, and deleting one makes room", async (box) => {
  const client = await user(box, 'tenant');
  await Promise.all(['web', 'other'].map((name) => box.start(pod(name, [container('app')], { gated: true }))));
  const request = (options, podName = 'web') =>
    box.request(podName, ['app'], { client, strategy: { unreadyGracePeriodSeconds: 3600 }, ...options });
  for (let i = 0; i < LIMIT.unfinishedRequestsPerPod; i++) await request({ name: `r-${i}` });

  const refusal = await untilRefused(() => request({ dryRun: true }), '100 unfinished requests, and the limit is 100');
  expect(refusal).toMatchObject({ statusCode: 403, status: { details: { causes: [{ reason: 'TooManyRequests' }] } } });
  expect((await refusalOf(request({ name: 'r-7' }))).statusCode).toBe(409);
  await request({ dryRun: true }, 'other');
  await besideBystander(() => refusalOf(request({ dryRun: true })));

  await box.delete(REQUESTS, 'r-99');
  await until('room for a request', () => request({ dryRun: true }));
});

policyScenario(
  'a flood of huge Pods, requests and rollouts, under many policies, stops no bystander',
  async (box, addPolicy) => {
    const client = await user(box, 'tenant');
    const lifecycle = { preStop: { exec: { command: [`я${'x'.repeat(1_400_000)}`] } } };
    const huge = (name, options) => pod(name, [{ name: 'app', image: BUSYBOX, lifecycle }], options);
    for (let i = 0; i < 12; i++)
      await box.create(PODS, huge(`web-${i}`, { labels: { app: 'web' }, ...NEVER_RUNS }), { client });
    await box.start(
      pod('hooked', [container('app', { lifecycle: { preStop: { exec: { command: ['x'.repeat(600_000)] } } } })]),
    );
    await times(30, () => addPolicy({ rules: { requireReason: true } }));
    const rollout = () => createRollout(box, { client, selector, dryRun: true });
    await untilRefused(rollout, '(and 10 more)');

    await besideBystander(() =>
      Promise.all([
        times(4, () => box.create(PODS, huge('gated', { gated: true }), { client, dryRun: true })),
        times(4, async () => {
          expect(await causesOf(box.request('hooked', ['app'], { client }))).toEqual([
            { reason: 'ObjectTooLarge', message: expect.stringMatching(/the limit is 512 KiB; .*preStop hooks/) },
          ]);
        }),
        times(2, async () => {
          const causes = await causesOf(rollout());
          expect(causes.map(({ reason }) => reason)).toEqual(Array(20).fill('PolicyViolation'));
        }),
      ]),
    );
  },
);

test.concurrent.each([
  ['controller', 0.75],
  ['webhook', 0.6],
  ['daemon', 0.5],
])("the %s's heap is %d of its container's memory limit", async (component, share) => {
  const [replica] = await podsOf(component);
  const [, amount, unit] = /^(\d+)(Mi|Gi)$/.exec(replica.spec.containers[0].resources.limits.memory);
  const limitMiB = amount * (unit === 'Gi' ? 1024 : 1);
  const { heapLimitMiB } = JSON.parse((await logLinesOf([replica])).find((line) => line.includes('heapLimitMiB')));
  // V8 adds its young generation.
  expect(heapLimitMiB).toBeGreaterThanOrEqual(Math.floor(limitMiB * share));
  expect(heapLimitMiB).toBeLessThan(limitMiB * share + 16);
});
