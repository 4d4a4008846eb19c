import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { run, VERBS } from '../../../src/cli/program.ts';
import { invocation, verdict } from '../../support/cli-fixtures.ts';
import { crr, WITHOUT_KUBECTL } from '../../support/cli-stand-in.ts';

const manifestFor = async (line) => JSON.parse((await crr(`${line} --dry-run=client -o=json`)).stdout);

describe('the command line', () => {
  test('every flag reaches the request', async () => {
    const { metadata, spec } = await manifestFor(
      'restart pod/web-0 -c c,a -c b --ordered --force-recreate --skip-back-off --ignore-failures --drain 1m30s ' +
        '--grace-period 0 --min-started=2s --deadline 10m --ttl 0 --reason a=b',
    );
    expect(metadata.annotations).toEqual({ 'crr-operator.dev/reason': 'a=b' });
    expect(spec).toEqual({
      podName: 'web-0',
      containers: [{ name: 'c' }, { name: 'a' }, { name: 'b' }],
      strategy: {
        orderedRecreate: true,
        forceRecreate: true,
        skipBackOff: true,
        failurePolicy: 'Ignore',
        unreadyGracePeriodSeconds: 90,
        terminationGracePeriodSeconds: 0,
        minStartedSeconds: 2,
      },
      activeDeadlineSeconds: 600,
      ttlSecondsAfterFinished: 0,
    });
  });

  test.each([
    'restart web-0 -c a -n other',
    '-n other -c a restart web-0',
    '--namespace=other restart -ca pod web-0',
    'restart -n=other web-0 -c=a,a --ordered=false',
  ])('%s has the safe defaults', async (line) => {
    const { metadata, spec } = await manifestFor(line);
    expect(metadata.namespace).toBe('other');
    expect(spec).toEqual({
      podName: 'web-0',
      containers: [{ name: 'a' }],
      strategy: { minStartedSeconds: 10 },
      ttlSecondsAfterFinished: 604_800,
    });
  });

  test("a flag's value is not taken for the command or for a flag", async () => {
    expect(await manifestFor('--reason wait restart web-0 -c a')).toHaveProperty('spec.podName', 'web-0');
    const { annotations } = (await manifestFor('restart web-0 -c a --reason -n=x')).metadata;
    expect(annotations['crr-operator.dev/reason']).toBe('-n=x');
  });

  test.each([
    ['restrat web-0', 'The commands are: restart,'],
    ['-n shop', 'a command is missing'],
    ['restart', 'say what to restart'],
    ['restart web-0 --orderd', 'Did you mean --ordered?'],
    ['restart web-0 --drain soon', '30, 30s, 1m30s'],
    ['restart web-0 --drain 500ms', 'whole seconds'],
    ['restart web-0 --deadline 1', 'Give 3s to 365d'],
    ['restart web-0 -c', 'argument missing'],
    ['restart web-0 --container=', 'Give a name'],
    ['restart web-0 -c a --all-containers', 'cannot be used with'],
    ['restart pod/web-0 -l app=web', 'not both'],
    ['restart --selector=', 'cannot read the selector'],
    ['restart web-0 --max-failures 1', 'not for one Pod'],
    ['restart deploy/web --max-unavailable 0%', '1% to 100%'],
    ['restart --dry-run web-0', 'client, server'],
    ['restart web-0 -o wide', 'json, yaml, name'],
    ['restart web-0 --as-group ops', 'needs --as'],
    ['pause crr/x', 'crro/NAME'],
    ['wait', 'crr/NAME, crro/NAME'],
    ['cancel', 'crr/NAME, crro/NAME, crra/NAME'],
    ['cancel deploy/web', 'crr/NAME, crro/NAME, crra/NAME'],
    ['trigger', 'crra/NAME, crro/NAME'],
    ['trigger crr/x', 'kubectl crr restart'],
    ['list web', 'takes no name'],
    ['list -w -o name', 'cannot be used with'],
    ['history -A web', 'all namespaces'],
    ['doctor crra/web', 'crr status crra/web'],
  ])('%s exits 2 in two lines at most, and calls nobody', async (line, text) => {
    const { code, stdout, stderr, calls } = await crr(line);
    expect({ code, stdout, calls }).toEqual({ code: 2, stdout: '', calls: [] });
    expect(stderr).toMatch(/^error: .*\n(.*\n)?$/);
    expect(stderr).toContain(text);
  });

  test.each(VERBS.map(({ name }) => name))('%s --help has examples', async (name) => {
    const { code, stdout } = await crr(`${name} --help`);
    expect(code).toBe(0);
    expect(stdout).toMatch(new RegExp(`Examples:\\n[^]*kubectl crr ${name}`));
  });

  test('with no kubeconfig it tries no server', async () => {
    const { io, stderr } = invocation();
    const env = { ...WITHOUT_KUBECTL, KUBECONFIG: join(tmpdir(), 'crr-no-such-file') };
    expect(await run({ words: ['history'], env, version: '1' }, io)).toBe(2);
    expect(stderr.text).toContain('no cluster is configured');
  });
});

describe('when the creation goes wrong', () => {
  const RESTART = 'restart web-0 -c a';
  const posts = (calls) => calls.filter(({ method }) => method === 'POST');

  test('a lost answer is made up for by reading, not by creating again', async () => {
    const { code, calls } = await crr(RESTART, ({ method, url }, earlier) => {
      if (method === 'POST') return 'hang up';
      const { body } = posts(earlier)[0] ?? {};
      return body && url.endsWith(body.metadata.name)
        ? [200, { ...body, status: verdict('True', 'Recreated') }]
        : undefined;
    });
    expect(code).toBe(0);
    expect(posts(calls)).toHaveLength(1);
  });

  test('if it stays in doubt, the exit code does not claim that nothing was started', async () => {
    const { code, stderr } = await crr(RESTART, ({ method }) =>
      method === 'POST' ? [504, { message: 'slow' }] : undefined,
    );
    expect(code).toBe(3);
    expect(stderr).toMatch(/cannot tell whether crr\/web-0-\w{5} was created: slow\n.*crr status/);
  });

  test.each([
    [500, 'Internal error occurred: failed calling webhook "a": refused', 'doctor'],
    [404, '404 page not found', 'does not serve the API'],
    [401, 'Unauthorized', 'Log in again'],
    [403, 'admission webhook "a.other.test" denied the request: no', 'a.other.test'],
  ])('HTTP %d is certain', async (status, message, text) => {
    const { code, stderr } = await crr(RESTART, ({ method }) =>
      method === 'POST' ? [status, { message }] : undefined,
    );
    expect(code).toBe(2);
    expect(stderr).toContain(text);
  });

  test('--skip-back-off starts nothing if the logs cannot be saved', async () => {
    const { code, stderr, calls } = await crr(`${RESTART} --skip-back-off`, ({ url }) =>
      url.includes('/log?') ? [500, {}] : undefined,
    );
    expect({ code, posts: posts(calls) }).toEqual({ code: 2, posts: [] });
    expect(stderr).toContain('--discard-logs');
  });
});

test.each([
  { name: 'is lost', reply: 'hang up', code: 3 },
  { name: 'is a refusal', reply: [422, { message: 'invalid' }], code: 2 },
])('auto exits with $code if the answer to its write $name', async ({ reply, code }) => {
  const result = await crr('auto pod/web-0 --on-config-change', ({ method }) =>
    method === 'POST' ? reply : undefined,
  );
  expect([result.code, result.calls.at(-1).method]).toEqual([code, 'POST']);
});
