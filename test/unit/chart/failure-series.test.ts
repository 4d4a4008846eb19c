import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { FAILURE_RETENTION_MS, MAX_FAILING_NAMESPACES } from '../../../src/controller/failure-series.ts';
import { ControllerMetrics } from '../../../src/controller/metrics.ts';

let registry, metrics;
beforeEach(() => {
  jest.useFakeTimers({ now: 5000 });
  registry = new Registry();
  metrics = new ControllerMetrics(registry);
});
afterEach(() => jest.useRealTimers());

async function scrape() {
  const { values } = await registry.getSingleMetric('crr_last_failure_timestamp_seconds').get();
  return values.map(({ labels, value }) => ({ ...labels, value }));
}
const namespaces = async () => (await scrape()).map((series) => series.workload_namespace);

function endRequest(namespace, podName, reason) {
  const before = { metadata: { namespace }, spec: { podName } };
  const status = { phase: 'Completed', conditions: [{ type: 'Succeeded', reason }] };
  metrics.recordRequest(before, { ...before, status }, undefined, Date.now());
}

test('a failure sets the time for its namespace, kind and reason, and a success sets none', async () => {
  endRequest('shop', 'web', 'StopFailed');
  metrics.recordRollout('Refused', 'bank');
  jest.setSystemTime(9000);
  endRequest('shop', 'web', 'StopFailed');
  endRequest('quiet', 'web', 'Recreated');
  metrics.recordRollout('Recreated', 'quiet');
  endRequest('quiet', 'web', 'Reloaded');
  metrics.recordRollout('Reloaded', 'quiet');
  expect(await scrape()).toEqual([
    { workload_namespace: 'shop', kind: 'ContainerRecreateRequest', result: 'StopFailed', value: 9 },
    { workload_namespace: 'bank', kind: 'ContainerRecreateRollout', result: 'Refused', value: 5 },
  ]);
});

test('one namespace cannot add series by names or by reasons of its own', async () => {
  endRequest('shop', 'web', 'StopFailed');
  for (let index = 0; index < 2 * MAX_FAILING_NAMESPACES; index++) {
    endRequest('noisy', `pod-${index}`, 'StopFailed');
    metrics.recordRollout(`Invented${index}`, 'noisy');
  }
  expect(await scrape()).toMatchObject([
    { workload_namespace: 'shop' },
    { workload_namespace: 'noisy', result: 'StopFailed' },
    { workload_namespace: 'noisy', result: 'Other' },
  ]);
});

test('past the limit, new namespaces share one series and push none out, until age makes room', async () => {
  metrics.recordRollout('Refused', 'shop');
  for (let index = 0; index < 2 * MAX_FAILING_NAMESPACES; index++) metrics.recordRollout('Refused', `many-${index}`);
  expect(await namespaces()).toHaveLength(MAX_FAILING_NAMESPACES + 1);
  expect(await namespaces()).toEqual(expect.arrayContaining(['shop', '']));

  jest.advanceTimersByTime(FAILURE_RETENTION_MS);
  metrics.recordRollout('StopFailed', 'shop');
  expect(await namespaces()).toHaveLength(MAX_FAILING_NAMESPACES + 2);
  jest.advanceTimersByTime(1);
  expect(await scrape()).toMatchObject([{ workload_namespace: 'shop', result: 'StopFailed' }]);
  metrics.recordRollout('Refused', 'late');
  expect(await namespaces()).toEqual(['shop', 'late']);
});
