import { execFileSync } from 'node:child_process';
import { describe, expect, test } from '@jest/globals';
import { LEADER_SUFFIX } from '../../../src/api/names.ts';
import { judgeDeclarations } from '../../../src/cli/doctor/pod.ts';
import { gatherEvidence } from '../../../src/cli/progress/evidence.ts';
import { viewOf } from '../../../src/cli/view/view.ts';
import { commandDigestOf } from '../../../src/domain/declared.ts';
import { ago, kubectl, pod, request, rollout, verdict } from '../../support/cli-fixtures.ts';
import { crr } from '../../support/cli-stand-in.ts';

const annotated = (annotations) => pod('web-0', { containers: ['a', 'b', 'c'], gate: true, metadata: { annotations } });
const DECLARING = annotated({
  'reload.crr-operator.dev/a': ' ',
  'reload.crr-operator.dev/b': 'SIGHUP',
  'reload.crr-operator.dev/c': '["c", "--reload"]',
});

const cluster =
  ({ holderIdentity = `new_1${LEADER_SUFFIX}`, onCreate = () => undefined } = {}) =>
  ({ method, url }) => {
    if (method === 'POST') return onCreate();
    if (url.includes('/clusterrolebindings/')) return [200, { subjects: [{ namespace: 'ops' }] }];
    if (url.includes('/clusterroles/')) return [200, { rules: [{ resources: ['containerrecreateautomations'] }] }];
    if (url.includes('/leases/')) return [200, { metadata: {}, spec: { holderIdentity, renewTime: new Date() } }];
    return url.endsWith('/pods/web-0') ? [200, DECLARING] : undefined;
  };

describe('the command line', () => {
  const manifestFor = async (line) => JSON.parse((await crr(`${line} --dry-run=client -o json`, cluster())).stdout);

  test('takes the containers that declare a reload, and asks for no drain and no back-off', async () => {
    const { metadata, spec } = await manifestFor('reload web-0');
    expect(metadata.annotations).toBeUndefined();
    expect(spec).toEqual({
      podName: 'web-0',
      containers: ['b', 'c'].map((name) => ({ name, reload: {} })),
      strategy: { minStartedSeconds: 10, requireCurrentConfig: true },
      ttlSecondsAfterFinished: 604_800,
    });
  });

  test('passes on every flag that applies', async () => {
    const flags =
      '-c a --signal usr1 --ordered --ignore-failures --force-recreate --min-started 0 --canary 5 --interval 2';
    const { spec } = await manifestFor(`reload pod/web-0 pod/web-0 ${flags}`);
    expect(spec).toMatchObject({ canarySeconds: 5, intervalSeconds: 2 });
    expect([spec.containers, spec.strategy]).toEqual([
      [{ name: 'a', reload: { signal: 'SIGUSR1' } }],
      {
        minStartedSeconds: 0,
        orderedRecreate: true,
        failurePolicy: 'Ignore',
        forceRecreate: true,
        requireCurrentConfig: true,
      },
    ]);
  });

  test.each([
    ['reload web-0 --drain 5', '--drain is only for a restart'],
    ['reload web-0 --now', '--now is only for a restart'],
    ['reload web-0 --skip-back-off=false', '--no-skip-back-off is only for a restart'],
    ['reload web-0 --signal KILL', 'Give HUP, USR1 or USR2.'],
    ['reload web-0 --signal HUP', 'has several containers'],
    ['reload', 'say what to reload'],
    ['restart web-0 -c a --signal HUP', 'Use kubectl crr reload'],
    ['restart web-0', 'has several containers'],
  ])('%s is refused: %s', async (line, text) => {
    const { code, stderr } = await crr(`${line} --dry-run=client`);
    expect([code, stderr]).toEqual([2, expect.stringContaining(text)]);
  });

  test('its help speaks of no restart', async () => {
    expect((await crr('reload --help')).stdout).not.toMatch(/restart|--drain/i);
  });
});

describe('an older operator gets no reload', () => {
  test.each([
    ['a leader of the last release', cluster({ holderIdentity: 'old_1' }), 'the controller old is of a release that'],
    ['a state that cannot be read', () => [403, {}], 'no reload was asked for'],
  ])('%s', async (_, answer, text) => {
    const { code, stderr, calls } = await crr('reload web-0', answer);
    expect([code, stderr, calls.filter(({ body }) => body)]).toEqual([2, expect.stringContaining(text), []]);
  });

  test('a CRD without the field', async () => {
    const message = 'strict decoding error: unknown field "spec.containers[0].reload"';
    const { code, stderr, calls } = await crr('reload web-0', cluster({ onCreate: () => [400, { message }] }));
    expect(calls.at(-1).url).toContain('fieldValidation=Strict');
    expect([code, stderr]).toEqual([2, expect.stringContaining('does not know spec.containers[0].reload\n')]);
  });
});

describe('views', () => {
  const containers = [{ name: 'app', reload: {} }];
  const reload = (status) => ({ ...request(status), spec: { podName: 'web-0', containers } });
  const states = (fields) => ({ containerRecreateStates: [{ name: 'app', isKilled: false, ...fields }] });

  test.each([
    [verdict('True', 'Reloaded'), { phase: 'Succeeded', reloadTime: ago(50) }, ['reloaded', 'reloaded']],
    [verdict('Unknown', 'Reloading'), { phase: 'Recreating', activity: 'Reloading' }, ['reloading', 'reloading']],
    [verdict('False', 'ConfigMissing'), { phase: 'Pending' }, ['failed', 'not reloaded']],
  ])('of a request, %#', (status, state, expected) => {
    const { whole, parts } = viewOf(reload({ ...status, ...states(state) })).progress;
    expect([whole.state, parts[0].state, parts[0].detail]).toEqual([...expected, undefined]);
  });

  test('of a rollout', () => {
    const status = { ...verdict('True', 'Reloaded'), succeeded: 3 };
    expect(viewOf(rollout(status, { spec: { containers } })).result).toBe('3 of 3 Pods reloaded');
  });
});

describe('the line that shows what a check prints', () => {
  const COMMAND = ['sh', '-c', `echo "$(id)" 'a b'; \`x\`\n`, '--', ''];

  async function lineFor(declared, report = { containerID: 'containerd://app' }) {
    const identity = { name: 'app', action: 'Check', id: '1' };
    const rejected = request({
      ...verdict('False', 'ConfigRejected'),
      containerRecreateStates: [{ name: 'app', phase: 'Failed' }],
      actionOrders: [{ ...identity, commandDigest: commandDigestOf(COMMAND) }],
      actionReports: [{ ...identity, phase: 'Failed', ...report }],
    });
    const client = { get: async () => annotated({ 'check.crr-operator.dev/app': JSON.stringify(declared) }) };
    return (await gatherEvidence({ client, kubectl }, viewOf(rejected)))[0].exec;
  }

  test("gives kubectl the tenant's words unchanged", async () => {
    const words = execFileSync('bash', ['-c', `kubectl() { printf '%s\\0' "$@"; }; ${await lineFor(COMMAND)}`]);
    expect(String(words).split('\0')).toEqual(['exec', 'web-0', '-c', 'app', '-n', 'shop', '--', ...COMMAND, '']);
  });

  test('is left out for a command that has not run', async () => {
    expect([await lineFor(['edited', 'since']), await lineFor(COMMAND, {})]).toEqual([undefined, undefined]);
  });
});

test('doctor shows each declaration, and fails for a malformed one', () => {
  const annotations = { ...DECLARING.metadata.annotations, 'check.crr-operator.dev/b': 'nginx -t' };
  expect(
    judgeDeclarations(annotated(annotations)).map(({ level, topic, text }) => `${level} ${topic}: ${text}`),
  ).toEqual([
    expect.stringMatching(/^fail check of b: .* must be a command as a JSON list/),
    'ok reload of b: by SIGHUP',
    'ok reload of c: by c --reload',
  ]);
});
