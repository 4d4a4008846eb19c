// The same advice, as each reader gets it.
import { expect, test } from '@jest/globals';
import { strategyFields } from '../../../src/api/schema/request-spec.ts';
import { STRATEGY } from '../../../src/api/strategy.ts';
import { adviseOnPod } from '../../../src/domain/advice/pod.ts';
import { RunForecast } from '../../../src/domain/advice/run.ts';
import { cannotDrainAdvice } from '../../../src/domain/advice/traffic.ts';
import { fieldProblem } from '../../../src/webhook/problem.ts';
import { refuse, reviewOf } from '../../../src/webhook/review.ts';
import { ago, NOW, pod } from '../../support/cli-fixtures.ts';

const AUTOMATION = { kind: { kind: 'ContainerRecreateAutomation' } };
const PLUGIN = { options: { fieldManager: 'crr-plugin' } };
const containers = [{ name: 'app' }];
const statuses = { app: { restartCount: 2, lastState: { terminated: { finishedAt: ago(42) } } } };
const spec = { containers, strategy: { unreadyGracePeriodSeconds: 3, skipBackOff: false } };
const answer = (reader, decision) => reviewOf(reader, decision).response;

test.each([
  [{}, 'spec.strategy.skipBackOff'],
  [{ options: { fieldManager: 'kubectl-create' } }, 'spec.strategy.skipBackOff'],
  [PLUGIN, 'spec.strategy.skipBackOff (--skip-back-off)'],
  [AUTOMATION, 'spec.rollout.strategy.skipBackOff'],
  [{ ...AUTOMATION, ...PLUGIN }, 'spec.rollout.strategy.skipBackOff (--skip-back-off)'],
])("for %j our field is %s, and the Pod's field stays as it is", (reader, name) => {
  const warnings = [cannotDrainAdvice(), ...adviseOnPod(spec, pod('a', { statuses }), NOW)];
  expect(warnings).toMatchObject([{ code: 'CannotDrain' }, { code: 'BackOff', field: 'spec.strategy.skipBackOff' }]);
  expect(answer(reader, { warnings }).warnings).toEqual([
    expect.stringContaining(' in spec.readinessGates, '),
    expect.stringContaining(`; ${name} avoids that`),
  ]);
});

test.each([
  ['spec.containers[0].name', 'spec.rollout.containers[0].name'],
  ['spec.schedule.cron', 'spec.schedule.cron'],
  ['metadata.annotations[crr-operator.dev/reason]', 'metadata.annotations[crr-operator.dev/reason]'],
])("an automation's %s is %s, and a user's text is left alone", (field, path) => {
  const { status } = answer({ ...AUTOMATION, ...PLUGIN }, refuse(400, [fieldProblem('Any', field, 'no spec.last')]));
  expect(status.details.causes).toEqual([{ reason: 'Any', field: path, message: `${path}: no spec.last` }]);
});

test('the plugin learns from the causes how many were left out', () => {
  const decision = refuse(400, Array(23).fill({ reason: 'Any', message: 'no' }));
  expect(answer(PLUGIN, decision).status.details.causes.slice(19)).toMatchObject([{}, { message: 'and 3 more' }]);
});

test('a run is not warned of a back-off that it skips by default', () => {
  const forecast = new RunForecast({ containers, selector: {} }, { budgets: [], services: [] });
  forecast.add(pod('a', { statuses }), true, NOW, false);
  expect([...forecast.advice(1)].map(({ code }) => code)).not.toContain('BackOff');
});

test("a run gives its Pods' advice once, in the words of a request", () => {
  const forecast = new RunForecast({ ...spec, selector: {} }, { budgets: [], services: [] });
  const pods = ['a', 'b', 'c'].map((name) => pod(name, { statuses }));
  for (const one of pods) forecast.add(one, true, NOW, false);
  expect([...forecast.advice(3)]).toEqual([...adviseOnPod(spec, pods[0], NOW)]);
});

test.each([
  ['unready Pods that it leaves out', { podNames: ['a'] }, '2 unavailable Pods that it leaves out, such as b'],
  [
    'unready Pods that go last',
    { last: { matchLabels: { role: 'x' } } },
    '2 unavailable Pods that must go last, such as b',
  ],
])('a run is warned of %s', (_, fields, cause) => {
  const forecast = new RunForecast({ containers, selector: {}, ...fields }, { budgets: [], services: [] });
  forecast.add(pod('a'), true, NOW, false);
  for (const name of ['b', 'c'])
    forecast.add(pod(name, { ready: false, metadata: { labels: { role: 'x' } } }), !fields.podNames, NOW, false);
  expect(answer({}, { warnings: [...forecast.advice(3)] }).warnings).toEqual([expect.stringContaining(cause)]);
});

test('every strategy field has its row', () => {
  expect(Object.keys(STRATEGY).sort()).toEqual(Object.keys(strategyFields).sort());
});
