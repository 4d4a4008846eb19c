// wait, trigger and status of an automation, beside a stand-in that plays the controller.
import { describe, expect, test } from '@jest/globals';
import { judgeAutomations } from '../../../src/cli/doctor/automations.ts';
import { RECOVERY_MS, verdictOf } from '../../../src/cli/view/currency.ts';
import { viewOf } from '../../../src/cli/view/view.ts';
import { automation, kubectl, pod, rollout, verdict } from '../../support/cli-fixtures.ts';
import { crr } from '../../support/cli-stand-in.ts';

/** `stale` is the reason for which app is stale in two Pods. `version` is that of the Secret in the status. */
function state({ ready = 'Watching', progress = 'Idle', stale, version = '5', message, spec, ...status } = {}) {
  const pods = stale ? ['web-0', 'web-1'] : [];
  const conditions = {
    Ready: [ready === 'Watching' ? 'True' : 'False', ready, message],
    Progressing: [progress === 'Idle' ? 'False' : 'True', progress],
    Current: [stale ? 'False' : 'True', stale ?? 'Current'],
  };
  const sources = [{ kind: 'Secret', name: 'keys', state: 'Followed', digests: {}, resourceVersion: version }];
  const staleContainers = pods.map((name) => ({
    pod: name,
    container: 'app',
    sources: ['Secret keys'],
    reason: stale,
  }));
  return automation(conditions, { spec, status: { sources, stale: pods.length, staleContainers, ...status } });
}

const retrying = (result) => ({ ready: 'RunFailed', progress: 'WaitingToRetry', workloads: [{ failure: { result } }] });

/** Each read of the automation gets the next of `states`. `routes` go by the end of the path. */
function play(line, states, routes = {}) {
  let trigger;
  const all = {
    'clusterrolebindings/crr-operator-controller': [200, { subjects: [{ namespace: 'ops' }] }],
    'clusterroles/crr-operator-controller': [200, { rules: [{ resources: ['containerrecreateautomations'] }] }],
    'leases/crr-operator-controller': () => [200, { spec: { holderIdentity: 'a', renewTime: new Date() } }],
    'secrets/keys': [200, { metadata: { resourceVersion: '5' } }],
    'automations/web': ({ body }) => {
      trigger ??= body?.metadata?.annotations;
      const next = states.length > 1 ? states.shift() : states[0];
      const status = { trigger: Object.values(trigger ?? {})[0], ...next.status };
      return [200, { ...next, metadata: { ...next.metadata, annotations: trigger }, status }];
    },
    ...routes,
  };
  return crr(line, (call) => {
    const reply = Object.entries(all).find(([end]) => call.url.split('?')[0].endsWith(end))?.[1];
    return typeof reply === 'function' ? reply(call) : reply;
  });
}

const patches = ({ calls }) => calls.filter(({ method }) => method === 'PATCH');

test.each([
  [{}, 'succeeded'],
  [{ progress: 'Running' }, undefined],
  [{ stale: 'Pending' }, undefined],
  [{ stale: 'HeldBack' }, undefined],
  [{ stale: 'OlderThanSource' }, 'failed'],
  [{ ready: 'RunFailed', stale: 'RunFailed' }, 'failed'],
  [{ ready: 'RunFailed', stale: 'RunFailed', progress: 'WaitingToRetry' }, undefined],
  [{ ready: 'RunCancelled', stale: 'RunCancelled' }, 'failed'],
  [{ ready: 'NeedsNewPod', stale: 'NeedsNewPod' }, 'failed'],
  [{ ready: 'ContainersFailing' }, 'failed'],
  [{ observedGeneration: 0 }, undefined],
  [retrying('DaemonUnavailable'), undefined],
  [retrying('ConfigRejected'), 'failed'],
  [retrying('Refused'), 'failed'],
  [{ ...retrying('ConfigRejected'), progress: 'Settling' }, undefined],
])('the verdict on %j is %s, and none while a change is unseen', (fields, outcome) => {
  expect(verdictOf(state(fields), { unseen: [], waitedMs: 0 })?.outcome).toBe(outcome);
  expect(verdictOf(state(fields), { unseen: ['Secret keys'], waitedMs: RECOVERY_MS })).toBeUndefined();
});

test.each(['TargetNotFound', 'SourceMissing', 'RunRefused'])('%s fails once a fix would have been noticed', (ready) => {
  const at = (waitedMs) => verdictOf(state({ ready, progress: 'Starting' }), { unseen: ['Secret keys'], waitedMs });
  expect([at(0), at(RECOVERY_MS)?.outcome]).toEqual([undefined, 'failed']);
});

test('a source that only outgoing Pods lack is no failure', () => {
  const automation = state({ ready: 'SourceMissing', progress: 'WaitingForWorkload' });
  expect(verdictOf(automation, { unseen: [], waitedMs: RECOVERY_MS })).toBeUndefined();
});

describe('wait', () => {
  const failed = { ready: 'RunFailed', stale: 'RunFailed' };

  test.concurrent.each([
    ['a success', { version: '4' }, failed, 1],
    ['a failure', { ...failed, version: '4' }, { version: '10' }, 0],
  ])('does not answer with %s from before the change', async (_, before, after, code) => {
    const result = await play('wait crra/web', [state(before), state(before), state(after)]);
    expect(result).toMatchObject({ code, stdout: expect.stringContaining('has not read the latest Secret keys') });
    const reads = result.calls.filter(({ url }) => url.includes('/secrets/'));
    expect(reads.map(({ accept }) => accept)).toEqual(Array(2).fill(expect.stringContaining('PartialObjectMetadata')));
  });

  test.concurrent.each([
    ['a source that was deleted', { 'secrets/keys': [404, {}] }, 3, 'Stopped waiting'],
    ['a source that it may not read', { 'secrets/keys': [403, {}] }, 2, 'you may not read Secret keys'],
    ['no controller', { 'clusterrolebindings/crr-operator-controller': [404, {}] }, 3, 'is not installed'],
  ])('takes no old success for %s', async (_, routes, code, text) => {
    const result = await play('wait crra/web --timeout 1s', [state()], routes);
    expect(result).toMatchObject({ code, stderr: expect.stringContaining(text) });
  });

  test.concurrent('does not wait for the sources of a workload without Pods', async () => {
    const empty = state({ version: '4', hasNoPods: true });
    expect((await play('wait crra/web', [empty])).code).toBe(0);
  });
});

describe('trigger', () => {
  test.each([
    [{ spec: { suspend: true } }, 2, 'kubectl crr resume crra/web'],
    [{ spec: { onConfigChange: undefined } }, 2, 'has no onConfigChange'],
    [{ stale: 'HeldBack' }, 2, 'need new Pods'],
    [{}, 0, 'No container of crra/web is stale'],
    [{ ready: 'TargetNotFound' }, 1, 'Not ready (TargetNotFound)'],
  ])('changes nothing for %j', async (fields, code, text) => {
    const result = await play('trigger crra/web', [state(fields)]);
    expect([result.code, patches(result)]).toEqual([code, []]);
    expect(result.stdout + result.stderr).toContain(text);
  });

  test('waits for the first status, and does not take the failure before for its own', async () => {
    const failed = state({ ready: 'RunFailed', stale: 'RunFailed', trigger: 'earlier' });
    const result = await play('trigger crra/web', [automation(), failed, failed, failed, state({ stale: 'HeldBack' })]);
    expect(result).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/2 containers stale[^]*Stale \(HeldBack\)/),
    });
    expect(patches(result)).toHaveLength(1);
  });

  test.each([
    ['True', 0, 1],
    ['Unknown', 2, 0],
  ])('runs a rollout again only if it has ended (%s)', async (status, code, writes) => {
    const routes = { 'rollouts/web': [200, rollout(verdict(status, 'Recreated'))] };
    const result = await play('trigger crro/web --no-wait', [], routes);
    expect([result.code, patches(result).filter(({ body }) => body.spec.trigger).length]).toEqual([code, writes]);
  });
});

describe('status', () => {
  test("groups stale containers, shows each workload's run, and gives an earlier success no tick", async () => {
    const items = [
      rollout(verdict('Unknown', 'Progressing'), { name: 'a' }),
      rollout(verdict('Unknown', 'Progressing'), { name: 'b' }),
      rollout(verdict('True', 'Recreated'), { name: 'old' }),
    ];
    const routes = { rollouts: [200, { metadata: {}, items }] };
    const { stdout } = await play('status crra/web', [state({ stale: 'HeldBack' })], routes);
    expect(stdout).toMatch(/^crro\/a: [^]*^crro\/b: [^]*^Earlier run: crro\/old/m);
    expect(stdout).toMatch(/^Stale \(HeldBack\): app in web-0, web-1, on Secret keys\n {2}Why: .*\n {2}Next: .*\n$/m);
    expect(stdout).not.toContain('✓');
  });

  test('shows the log of a container that crashes after its run', async () => {
    const failing = { rollout: 'web-1', pod: 'web-0', container: 'app', exitCode: 78 };
    const routes = { 'pods/web-0': [200, pod()], '/log': [200, 'bad key'] };
    const result = await play('status crra/web', [state({ ready: 'ContainersFailing', failing })], routes);
    expect(result).toMatchObject({ code: 1, stdout: expect.stringMatching(/exit code 78\):\n {2}\| .*bad key/) });
  });

  test('is not known while a change is unseen', async () => {
    expect((await play('status crra/web', [state({ version: '4' })])).code).toBe(3);
  });
});

test('list and doctor do not pass an automation with stale containers', () => {
  const stale = state({ stale: 'OlderThanSource' });
  expect(viewOf(stale).row).toMatchObject({ tone: 'waiting', state: 'not current' });
  expect(judgeAutomations([stale], kubectl)).toMatchObject([
    { level: 'warn', text: expect.stringContaining('2 containers stale (OlderThanSource)') },
  ]);
});
