import { describe, expect, test } from '@jest/globals';
import { chooseContainers, manifestOf, requestSpecOf, rolloutSpecOf } from '../../../src/cli/restart/manifest.ts';
import { preflightLines, wouldPass } from '../../../src/cli/restart/preflight-report.ts';
import { logsAtRisk } from '../../../src/cli/restart/save-logs.ts';
import { ago, NOW, pod, request, textOfLines, verdict } from '../../support/cli-fixtures.ts';

const restarted = { restartCount: 2, lastState: { terminated: { finishedAt: ago(42) } } };

describe('choosing containers', () => {
  const pods = [pod('a'), pod('b', { sidecars: ['mesh'] })];

  test('a lone container needs no flag', () => expect(chooseContainers([pod()], {}, 'it')).toEqual(['app']));

  test('several do', () => expect(() => chooseContainers(pods, {}, 'it')).toThrow('several containers: app, mesh'));

  test('all of them includes a sidecar that only some Pods have', () => {
    expect(chooseContainers(pods, { allContainers: true }, 'it')).toEqual(['app', 'mesh']);
  });

  test('a plain init container is refused as such', () => {
    const withInit = pod('a', { spec: { initContainers: [{ name: 'setup' }] } });
    expect(() => chooseContainers([withInit], { container: ['setup'] }, 'it')).toThrow('init or ephemeral');
  });
});

test.each([
  { gate: true, drain: undefined, expected: { unreadyGracePeriodSeconds: 5 } },
  { gate: true, drain: 0, expected: { unreadyGracePeriodSeconds: 0 } },
  { gate: false, drain: undefined, expected: {} },
  { gate: false, drain: 3, expected: { unreadyGracePeriodSeconds: 3 } },
])('the drain with gate $gate and --drain $drain', ({ gate, drain, expected }) => {
  expect(requestSpecOf(pod('a', { gate }), ['app'], { drain }).strategy).toStrictEqual(expected);
});

test("a rollout leaves the drain to the admission of each Pod's request", () => {
  expect(rolloutSpecOf({ selector: {} }, ['app'], { drain: undefined }).strategy).toStrictEqual({});
});

test('the name for a long Pod name is valid', () => {
  const { name } = manifestOf({ podName: `${'a'.repeat(49)}.${'b'.repeat(200)}` }, 'shop').metadata;
  expect(name).toMatch(/^a{49}-[a-z0-9]{5}$/);
});

test('the logs at risk are those of the chosen containers, present and previous', () => {
  const waiting = { ...restarted, state: { waiting: {} } };
  const target = pod('a', { containers: ['app', 'new', 'down', 'other'], statuses: { app: restarted, down: waiting } });
  const logs = logsAtRisk([
    { pod: target, spec: requestSpecOf(target, ['app', 'new', 'down'], {}) },
    { pod: pod('b') },
  ]);
  expect(logs.map(({ container, previous }) => `${container} ${previous}`)).toEqual([
    'app false',
    'app true',
    'new false',
    'down true',
  ]);
});

describe('the preflight', () => {
  const allowed = { admitted: { spec: {} }, warnings: [] };
  const drained = { admitted: { spec: { strategy: { unreadyGracePeriodSeconds: 5 } } }, warnings: [] };
  const budget = (disruptionsAllowed) => ({
    metadata: { name: 'pdb' },
    spec: { selector: {} },
    status: { disruptionsAllowed },
  });
  const step = (target, admission = allowed, flags = {}) => ({
    pod: target,
    spec: requestSpecOf(target, ['mesh', 'app'], flags),
    admission,
  });
  const meshed = (name, more) => pod(name, { sidecars: ['mesh'], ...more });
  const preflight = (steps, more) => ({
    manifest: manifestOf(rolloutSpecOf({ targetRef: { kind: 'Deployment', name: 'web' } }, ['app'], {}), 'shop'),
    admission: allowed,
    steps,
    budgets: [],
    activeRequests: [],
    risks: [],
    nowMs: NOW,
    ...more,
  });
  const report = (facts) => textOfLines(preflightLines(facts)).replace(/ {2,}/g, ' | ');

  test('has a row for each Pod', () => {
    const steps = [
      step(meshed('a', { ready: false })),
      step(meshed('b', { statuses: { app: restarted } }), drained),
      step(meshed('c', { statuses: { app: restarted } }), allowed, { ordered: true, skipBackOff: true }),
      { pod: pod('d') },
    ];
    const activeRequests = [request(verdict('Unknown', 'Draining'), { podName: 'b', name: 'ahead' })];
    expect(report(preflight(steps, { budgets: [budget(1)], activeRequests })).split('\n')).toEqual([
      'POD | STOP ORDER | DRAIN | BUDGET | BACK-OFF | VERDICT',
      'a | app, mesh | none | unready, spends none | none | allowed',
      'b | app, mesh | 5s | pdb allows 1 | app about 20s | allowed',
      'c | mesh, app | none | pdb allows 1 | app skipped | allowed',
      'd | - | - | - | - | skipped: nothing to restart',
      'Note: b: it would wait for crr/ahead',
      'Dry run: 3 Pods of deploy/web would be restarted in this order, 1 at a time. Nothing was changed.',
      '',
    ]);
  });

  test('fails if some Pods would be refused, and says why once', () => {
    const refused = { refusal: 'policy says no', warnings: [] };
    const facts = preflight([step(meshed('a'), refused), step(meshed('b'), refused), step(meshed('c'))]);
    expect(wouldPass(facts)).toBe(false);
    expect(report(facts).match(/.*policy says no/g)).toEqual(['Refused: a, b: policy says no']);
  });

  test('calls no Pod allowed if the rollout itself is refused', () => {
    const facts = preflight([step(meshed('a'))], { admission: { refusal: 'no Jobs', warnings: [] } });
    expect(report(facts).split('\n')[1]).toMatch(/^a .* refused$/);
  });

  test('names a spent budget once', () => {
    const warnings = [
      'PodDisruptionBudget pdb allows no disruption now, so the run will wait; add a ready Pod, or relax the budget',
    ];
    const facts = preflight([step(meshed('a'))], { budgets: [budget(0)], admission: { admitted: {}, warnings } });
    expect(report(facts).match(/.*PodDisruptionBudget.*/g)).toEqual([`Warning: ${warnings[0]}`]);
  });

  test('knows that a rollout waits for a budget for which a lone request is refused', () => {
    const refused = {
      refusal: 'policy p, rule respectDisruptionBudgets: pdb is spent',
      isOnlyForBudget: true,
      warnings: [],
    };
    const facts = preflight([step(meshed('a'), refused)], { budgets: [budget(0)] });
    expect(wouldPass(facts)).toBe(true);
    expect(report(facts)).toContain('the run will wait');
  });
});
