import { describe, expect, test } from '@jest/globals';
import { readControllerState } from '../../../src/cli/cluster/controller-state.ts';
import { checkAutomations, judgeAutomations } from '../../../src/cli/doctor/automations.ts';
import { judgeDaemons } from '../../../src/cli/doctor/daemons.ts';
import { about, findingLines } from '../../../src/cli/doctor/finding.ts';
import { judgeLeader } from '../../../src/cli/doctor/install.ts';
import { judgePod, judgeWorkload } from '../../../src/cli/doctor/pod.ts';
import { judgeWebhook } from '../../../src/cli/doctor/webhook.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { ago, automation, kubectl, NOW, pod, textOfLines } from '../../support/cli-fixtures.ts';

const gist = (findings) => findings.map(({ level, text }) => `${level}: ${text}`).join('\n');
const answer = (code, message) => new ApiError(code, { message });

test('each automation that does not work gets a finding', () => {
  const automations = [
    automation({ Ready: ['True', 'Watching'] }),
    automation({ Ready: ['False', 'SecretForbidden', 'run kubectl create rolebinding'] }),
    automation({ Ready: ['True', 'Suspended'] }, { spec: { suspend: true } }),
    automation({ Ready: ['False', 'InvalidSchedule'] }, { generation: 2 }),
  ];
  expect(gist(judgeAutomations(automations, kubectl)).split('\n')).toEqual([
    'ok: 1 of 4 automations watching',
    'fail: SecretForbidden: run kubectl create rolebinding',
    'warn: it is paused, so it starts no runs',
    'warn: the controller has not seen it yet',
  ]);
});

test.each([
  [[], /^fail: it has no Pods/],
  [[pod('a', { gate: true }), pod('b')], /^ok: 2 of 2 Pods ready; the checks below are of b$/],
  [[pod('a'), pod('b', { ready: false })], /^warn: 1 of 2 Pods ready/],
])('a workload is judged by its Pods (%#)', (pods, expected) => {
  expect(gist([judgeWorkload('deploy/web', pods, kubectl)])).toMatch(expected);
});

test.each([39, 79])('in %d columns findings are wrapped, but a command stays on one line', (width) => {
  const command = `kubectl create rolebinding ${'x'.repeat(80)}`;
  const lines = textOfLines(findingLines([about('Secrets').warn('no right '.repeat(20), `run ${command}`)], width));
  expect(
    lines
      .split('\n')
      .filter((line) => line.length > width)
      .map((line) => line.trim()),
  ).toEqual([command]);
  expect(lines.match(/right/g)).toHaveLength(20);
});

describe('the webhook', () => {
  const denial = new ApiError(400, {
    message: 'admission webhook "a.crr-operator.dev" denied the request: no such Pod',
    details: { causes: [{ reason: 'PodNotFound' }] },
  });
  const down = answer(500, 'Internal error occurred: failed calling webhook "a": timeout');
  const forbidden = answer(403, 'requests is forbidden: User "ann" cannot create resource');
  const pulling = pod('b', { ready: false, statuses: { app: { state: { waiting: { reason: 'ErrImagePull' } } } } });

  test.each([
    ['answers a caller who sees no Pods', { probeError: denial }, /^ok: it answers$/],
    [
      'has a replica down',
      { probeError: denial, pods: [pod(), pulling] },
      /^warn: .*1 of 2 Pods ready \(ErrImagePull\)/,
    ],
    ['has no replica', { probeError: down, pods: [pulling] }, /^fail: .*ErrImagePull/],
    ['cannot be reached', { probeError: down, pods: [pod()] }, /^fail: failed calling webhook/],
    ['is bypassed', { probeError: undefined }, /^fail: it is not called/],
    ['cannot be tried', { probeError: forbidden }, /^skip: /],
    ['is behind a quota', { probeError: answer(403, 'exceeded quota') }, /^warn: .*exceeded quota/],
    ['is not registered', { probeError: denial, install: { missingConfigurations: ['X'] } }, /^fail: there is no X/],
  ])('%s', (_, facts, expected) => {
    const install = { namespace: 'crr-system', missingConfigurations: [] };
    expect(gist(judgeWebhook({ install, ...facts }, kubectl))).toMatch(expected);
  });
});

describe('the daemons', () => {
  const node = (name, status = 'True') => ({ name, node: { status: { conditions: [{ type: 'Ready', status }] } } });
  const daemon = (nodeName, ready) => pod(`on-${nodeName}`, { ready, spec: { nodeName } });
  const judge = (nodes, daemons) =>
    gist(
      judgeDaemons(
        { namespace: 'crr-system', nodes, daemons, diagnoses: new Map([['on-b', 'tried /x.sock']]) },
        kubectl,
      ),
    );

  test('a node with private mounts gets the value that helps', () => {
    const message = 'failed to generate spec: path "/run" is mounted on "/run" but it is not a shared or slave mount';
    const statuses = { app: { state: { waiting: { reason: 'CreateContainerError', message } } } };
    const daemons = [pod('on-a', { ready: false, spec: { nodeName: 'a' }, statuses })];
    expect(
      judgeDaemons({ namespace: 'ops', nodes: [node('a')], daemons, diagnoses: new Map() }, kubectl),
    ).toMatchObject([{ level: 'fail', remedy: expect.stringContaining('daemon.mountPropagation to None') }]);
  });

  test('each node is accounted for', () => {
    const nodes = [node('a'), node('b'), node('c'), node('d', 'Unknown')];
    expect(judge(nodes, [daemon('a', true), daemon('b', false), daemon('d', true)]).split('\n')).toEqual([
      'ok: ready, with a working runtime socket, on 1 of 4 nodes',
      'warn: the node is not ready: d',
      'warn: nothing can be restarted where there is none: c',
      'fail: not ready on node b: tried /x.sock',
    ]);
  });

  test("none on a Pod's own node is a problem", () => expect(judge([node('c')], [])).toMatch(/^fail: /));
});

test.concurrent.each([
  ['renews', [[0, '1']], /^ok: x is the leader/],
  [
    'renews by a clock that is off',
    [
      [3600, '1'],
      [3597, '2'],
    ],
    /^ok: /,
  ],
  [
    'has stopped',
    [
      [60, '1'],
      [60, '1'],
    ],
    /^fail: the leader x has stopped/,
  ],
  ['was never elected', [], /^fail: no controller is the leader/],
])('a leader that %s', async (_, reads, expected) => {
  const leases = reads.map(([age, resourceVersion]) => ({
    metadata: { resourceVersion },
    spec: { holderIdentity: 'x', renewTime: ago(age) },
  }));
  expect(gist([judgeLeader(await readControllerState(sessionWith({ Lease: () => leases.shift() })))])).toMatch(
    expected,
  );
});

function sessionWith(reads) {
  const all = {
    ClusterRoleBinding: () => ({ subjects: [{ namespace: 'ops' }] }),
    ClusterRole: () => ({ rules: [{ resources: ['containerrecreateautomations'] }] }),
    Lease: ({ namespace }) => namespace === 'ops' && { spec: { holderIdentity: 'x', renewTime: ago(1) } },
    ...reads,
  };
  const list = async () => [automation({ Ready: ['True', 'Watching'] })];
  return { client: { get: async ({ kind }, name) => all[kind](name), list }, nowMs: () => NOW, kubectl };
}

test.each([
  ['that runs', {}, /^ok: x is the leader\nok: 1 of 1/],
  [
    'that is uninstalled',
    { ClusterRoleBinding: () => undefined },
    /^fail: .*not installed.*\nfail: 1 automation not served/,
  ],
  ['without automations', { ClusterRole: () => ({ rules: [] }) }, /^ok: .*\nfail: .* release .* has no automations/],
  [
    'that the user may not see',
    { ClusterRole: () => Promise.reject(answer(403, 'no')) },
    /^skip: .*\nfail: .*perhaps not/,
  ],
])('an automation that says Watching, under an operator %s', async (_, reads, expected) => {
  const session = sessionWith(reads);
  const state = await readControllerState(session);
  expect(gist([judgeLeader(state), ...(await checkAutomations(session, state.automations))])).toMatch(expected);
});

describe('a Pod', () => {
  const allowed = { container: 'app', admission: { admitted: { spec: {} }, warnings: [] } };
  const drained = {
    container: 'app',
    admission: { admitted: { spec: { strategy: { unreadyGracePeriodSeconds: 5 } } }, warnings: [] },
  };
  const refused = { container: 'vault', admission: { refusal: 'protected', warnings: [] } };
  const held = { type: 'KruisePodReady', status: 'False', message: '[{"userAgent":"Other","key":"k"}]' };

  test.each([
    ['with one protected container', { trials: [allowed, refused] }, /^warn: refused: protected$/m],
    ['with only protected containers', { trials: [refused] }, /^fail: refused: protected$/m],
    ['that is not drained', { trials: [allowed] }, /^ok: a restart does not drain the Pod by default$/m],
    ['that is drained without the gate', { trials: [drained] }, /^ok: .* out of service for 5s first$/m],
    ['whose gate is held', { pod: pod('a', { gate: true, conditions: [held] }) }, /^warn: .* unready by Other k$/m],
    ['whose budget is spent', { budgets: [{ metadata: { name: 'b' }, spec: { selector: {} } }] }, /^warn: .*Budget b/m],
  ])('%s', (_, facts, expected) => {
    expect(
      gist(judgePod({ pod: pod(), trials: [], budgets: [], activeRequests: [], risks: [], ...facts }, kubectl)),
    ).toMatch(expected);
  });
});
