import { expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { ControllerMetrics, MAX_WORKLOAD_SERIES } from '../../../src/controller/metrics.ts';

test('the series by workload are bounded, and the one restarted longest ago goes first', async () => {
  const registry = new Registry();
  const metrics = new ControllerMetrics(registry);
  function restart(podName) {
    const before = { metadata: { namespace: 'shop' }, spec: { podName } };
    const after = { ...before, status: { containerRecreateStates: [{ name: 'app', isKilled: true }] } };
    metrics.recordRequest(before, after, undefined, 1000);
  }
  for (let index = 0; index < MAX_WORKLOAD_SERIES; index++) restart(`pod-${index}`);
  restart('pod-0');
  restart('one-more');

  for (const name of ['crr_planned_restarts_total', 'crr_last_planned_restart_timestamp_seconds']) {
    const workloads = (await registry.getSingleMetric(name).get()).values.map(({ labels }) => labels.workload);
    expect(workloads).toHaveLength(MAX_WORKLOAD_SERIES);
    expect(['pod-0', 'pod-1', 'one-more'].map((pod) => workloads.includes(pod))).toEqual([true, false, true]);
  }
});
