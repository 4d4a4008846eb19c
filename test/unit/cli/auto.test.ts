import { expect, test } from '@jest/globals';
import { Command } from 'commander';
import { coverageLines } from '../../../src/cli/automation/coverage.ts';
import { autoFlags } from '../../../src/cli/automation/flags.ts';
import { awaitReadiness } from '../../../src/cli/automation/follow.ts';
import { automationOf, triggersOf } from '../../../src/cli/automation/manifest.ts';
import { textOf } from '../../../src/cli/terminal/printer.ts';
import { NOW, pod } from '../../support/cli-fixtures.ts';

const WEB = { targetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } };

/** An underscore in the line stands for a space. */
function manifestFor(line, target = WEB) {
  const command = new Command().exitOverride().configureOutput({ outputError: () => {} });
  for (const option of autoFlags()) command.addOption(option);
  const words = line.split(' ').map((word) => word.replaceAll('_', ' '));
  const flags = command.parse(words, { from: 'user' }).opts();
  return automationOf(
    { target, pods: [pod('web-0', { containers: ['app', 'proxy'] })] },
    triggersOf(flags, NOW),
    flags,
  );
}

test('every flag reaches the automation', () => {
  const { metadata, spec } = manifestFor(
    '--on-config-change --settle 1m --ignore cm/a,Secret/b --ignore configmap/a --also secrets/c --schedule 0_3_*_*_* ' +
      '--window 0_22_*_*_* --window-duration 2h --time-zone Asia/Tokyo --name mine --suspend --history-limit 9 ' +
      '-c proxy --reason why --drain 7 --min-started 0 --max-unavailable 25% --deadline 1h',
  );
  expect(metadata).toEqual({ name: 'mine', annotations: { 'crr-operator.dev/reason': 'why' } });
  expect(spec).toEqual({
    rollout: {
      ...WEB,
      containers: [{ name: 'proxy' }],
      strategy: { unreadyGracePeriodSeconds: 7, minStartedSeconds: 0 },
      maxUnavailable: '25%',
      activeDeadlineSeconds: 3600,
    },
    onConfigChange: {
      settleSeconds: 60,
      ignore: [
        { kind: 'ConfigMap', name: 'a' },
        { kind: 'Secret', name: 'b' },
      ],
      also: [{ kind: 'Secret', name: 'c' }],
    },
    schedule: { cron: '0 3 * * *', timeZone: 'Asia/Tokyo' },
    window: { cron: '0 22 * * *', durationSeconds: 7200, timeZone: 'Asia/Tokyo' },
    suspend: true,
    historyLimit: 9,
  });
});

test('without -c, a change restarts whichever containers use it', () => {
  expect(manifestFor('--on-config-change').spec.rollout).not.toHaveProperty('containers');
});

test('--signal asks for a reload, and keeps the strategy for the changes that need a restart', () => {
  expect(manifestFor('--on-config-change -c proxy --signal hup --drain 7').spec.rollout).toMatchObject({
    containers: [{ name: 'proxy', reload: { signal: 'SIGHUP' } }],
    strategy: { unreadyGracePeriodSeconds: 7 },
  });
});

test.each([
  ['--on-config-change --signal HUP', 'has several containers'],
  ['--on-config-change -c proxy --signal KILL', 'Give HUP, USR1 or USR2.'],
  ['-c app', 'say when to restart'],
  ['--schedule @daily', 'has several containers'],
  ['--on-config-change --also cm/a', 'has several containers'],
  ['--on-config-change -c prxy', 'has no container "prxy"'],
  ['--schedule @daily --settle 0', 'need --on-config-change'],
  ['--schedule 0_25_*_*_*', '--schedule: "0 25 * * *" is not a cron expression'],
  ['--schedule TZ=UTC_0_3_*_*_*', 'give that with --time-zone'],
  ['--schedule @daily --time-zone Berlin', '--time-zone: "Berlin" is not a time zone'],
  ['--on-config-change --time-zone UTC', '--time-zone needs --schedule or --window'],
  ['--on-config-change --window @daily', 'go together'],
  ['--on-config-change --window never --window-duration 1h', '--window: "never"'],
  ['--on-config-change --ignore flags', 'Give configmap/NAME or secret/NAME'],
  ['--on-config-change --name My/Name', 'Give lower-case letters'],
  ['--on-config-change --history-limit 0', 'from 1 to 100'],
])('%s is refused: %s', (line, text) => {
  expect(() => manifestFor(line)).toThrow(text);
});

test('a name depends on the target alone, and differs between targets', () => {
  const nameOf = (target) => manifestFor('--on-config-change', target).metadata.name;
  const labelled = (matchLabels) => ({ selector: { matchLabels } });
  expect(nameOf(WEB)).toBe('web');
  expect(nameOf(labelled({ app: 'My_Web', tier: 'x' }))).toMatch(/^my-web-[0-9a-f]{6}$/);
  expect(nameOf(labelled({ a: '1', b: '2' }))).toBe(nameOf(labelled({ b: '2', a: '1' })));
  const targets = [
    WEB,
    labelled({ app: 'web' }),
    labelled({ name: 'web' }),
    { ...WEB, ...labelled({ app: 'web' }) },
    { ...WEB, nodeSelector: { app: 'web' } },
    { podNames: ['a', 'b'] },
    { podNames: ['a', 'c'] },
  ];
  expect(new Set(targets.map(nameOf)).size).toBe(targets.length);
});

test("the list joins a container's uses of one source over all Pods", () => {
  const variable = (key) => ({ name: key, valueFrom: { secretKeyRef: { name: 'db', key } } });
  const podWith = (app, spec) => ({ metadata: {}, spec: { containers: [{ name: 'app', ...app }], ...spec } });
  const pods = [
    podWith({ env: [variable('user')], envFrom: [{ configMapRef: { name: 'ignored' } }] }),
    podWith({ env: [variable('password'), variable('user')] }),
    podWith({ envFrom: [{ secretRef: { name: 'db' } }] }, { restartPolicy: 'Never' }),
  ];
  const onConfigChange = { ignore: [{ kind: 'ConfigMap', name: 'ignored' }], also: [{ kind: 'Secret', name: 'api' }] };
  const lines = coverageLines({ rollout: { containers: [{ name: 'app' }] }, onConfigChange }, pods);
  const rows = lines.map((line) => line.map(textOf).join('').trim().split(/ {2,}/));
  expect(rows.filter(([first]) => first === 'app')).toEqual([
    ['app', 'Secret api', '(all)', '--also'],
    ['app', 'Secret db', 'password, user', 'env'],
    ['app', 'Secret db', '(all)', 'the kubelet might not start the container again'],
  ]);
});

test('the list says which keys reload a container, and which still restart it', () => {
  const volumeMounts = [{ name: 'tls', mountPath: '/tls' }];
  const spec = {
    containers: [{ name: 'app', volumeMounts, envFrom: [{ configMapRef: { name: 'flags' } }] }],
    volumes: [{ name: 'tls', secret: { secretName: 'tls' } }],
  };
  const declaring = pod('web-0', { spec, metadata: { annotations: { 'reload.crr-operator.dev/app': 'SIGHUP' } } });
  const lines = coverageLines({ rollout: {}, onConfigChange: {} }, [declaring]);
  expect(lines.map((line) => line.map(textOf).join('')).join()).toMatch(
    /reloads the container.*Secret tls.*restarts the container.*ConfigMap flags/,
  );
});

const judged = (observedGeneration, status) => ({
  metadata: { name: 'web', uid: '1', generation: 2 },
  status: { observedGeneration, conditions: [{ type: 'Ready', status }] },
});

test.each([
  { name: 'an earlier spec does not count', states: [judged(1, 'True'), judged(2, 'False')], doubtMs: 0, is: 'False' },
  { name: 'a failure may be mended', states: [judged(2, 'False'), judged(2, 'True')], doubtMs: 60_000, is: 'True' },
])('in waiting for Ready, $name', async ({ states: [first, second], doubtMs, is }) => {
  const { ready } = await awaitReadiness({ get: async () => second }, first, doubtMs, new AbortController().signal);
  expect(ready.status).toBe(is);
});
