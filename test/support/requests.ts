// Requests that are refused, only tried, or kept waiting, so that none stops a container.
import { expect } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { refusalOf } from './cluster.ts';
import { container, execHook, pod } from './pods.ts';

/** A request that waits in the queue behind a long drain, so that nobody else writes its status. */
export async function queuedRequest(box, options) {
  await box.start(pod('web', [container('app', { lifecycle: execHook() })], { nodeName: 'node1' }));
  await box.request('web', ['app'], { name: 'ahead', strategy: { unreadyGracePeriodSeconds: 600 } });
  await box.request('web', ['app'], { name: 'queued', ...options });
  return box.until(REQUESTS, 'queued', 'queued', (request) => succeededConditionOf(request)?.reason === 'Queued');
}

export async function expectRefusals(box, cases) {
  for (const [podName, containers, options, cause] of cases) {
    expect((await refusalOf(box.request(podName, containers, options))).message).toMatch(cause);
  }
  expect(await box.list(REQUESTS)).toEqual([]);
}

export async function warningsOf(box, podName, containers, options) {
  const warnings = [];
  await box.request(podName, containers, { ...options, dryRun: true, onWarning: (text) => warnings.push(text) });
  return warnings;
}
