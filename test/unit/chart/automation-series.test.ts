import { expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { MAX_NAMED, registerAutomationMetrics, troublesOf } from '../../../src/controller/automation/metrics.ts';
import { trimAutomation } from '../../../src/controller/cache/trim-others.ts';
import { MAX_FAILING_NAMESPACES } from '../../../src/controller/failure-series.ts';
import { withoutNames } from '../../../src/controller/metrics-page.ts';

function automation(namespace, name, ready, current, result?) {
  const conditions = [
    { type: 'Ready', status: ready === 'Watching' ? 'True' : 'False', reason: ready },
    { type: 'Progressing', status: 'False', reason: 'Idle' },
    { type: 'Current', status: { Current: 'True', OlderThanSource: 'Unknown' }[current] ?? 'False', reason: current },
  ];
  return { metadata: { namespace, name }, spec: {}, status: { conditions, failing: result && { result } } };
}
const rejected = (namespace, name) => automation(namespace, name, 'RunFailed', 'RunFailed', 'ConfigRejected');
const many = (length, make) => Array.from({ length }, (_, index) => make(index));
const namesOf = (all) => new Set(troublesOf(all).map((one) => `${one.workload_namespace}/${one.automation}`));

test('only an automation in trouble has a series, also if it is too large to be cached whole', () => {
  const large = trimAutomation({ ...rejected('shop', 'web'), spec: { rollout: { podNames: many(9000, String) } } });
  expect(large.spec).toBeUndefined();
  const fine = ['Current', 'OlderThanSource'].map((current) => automation('shop', 'fine', 'Watching', current));
  expect(troublesOf([...fine, large, automation('shop', 'odd', 'RunFailed', 'RunFailed', 'Invented')])).toEqual([
    {
      workload_namespace: 'shop',
      automation: 'web',
      reason: 'RunFailed',
      result: 'ConfigRejected',
      current: 'RunFailed',
      progressing: 'Idle',
    },
    expect.objectContaining({ automation: 'odd', result: 'Other' }),
  ]);
});

test('one namespace cannot use up the names, and its further automations still name it', () => {
  const names = namesOf([...many(5000, (index) => rejected('noisy', `a-${index}`)), rejected('shop', 'web')]);
  expect([names.size, names.has('noisy/'), names.has('shop/web')]).toEqual([MAX_NAMED.perNamespace + 2, true, true]);
});

test('a change that waits in a whole fleet is bounded, and leaves a failure its name', () => {
  const waiting = many(20_000, (index) => automation(`team-${index % 2000}`, `a-${index}`, 'Watching', 'Pending'));
  const names = namesOf([...waiting, rejected('shop', 'web')]);
  expect(names.size).toBeLessThanOrEqual(MAX_NAMED.inAll + MAX_FAILING_NAMESPACES + 1);
  expect(names.has('shop/web')).toBe(true);
  expect(troublesOf(waiting)).toHaveLength(waiting.length);
});

test('a scraper without the token gets the count, and no name', async () => {
  const [registry, all] = [new Registry(), [rejected('shop', 'till'), rejected('bank', 'vault')]];
  const context = { caches: { automations: { values: () => all.values() } }, clock: { now: () => ({ wallMs: 0 }) } };
  registerAutomationMetrics(context, registry);
  expect(await registry.metrics()).toContain('workload_namespace="shop",automation="till"');
  const page = await withoutNames(registry);
  expect(page).toMatch(/^crr_automation_trouble\{.*ConfigRejected.*\} 2$/m);
  expect(page).not.toMatch(/shop|till|bank|vault/);
});
