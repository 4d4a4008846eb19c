import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, describe, expect, jest, test } from '@jest/globals';
import { stringify } from 'yaml';
import { chooseContext } from '../../../src/cli/cluster/context.ts';
import { connectionFor } from '../../../src/cli/cluster/credentials.ts';
import { readKubeconfig } from '../../../src/cli/cluster/kubeconfig-files.ts';
import { proxyFromEnvironment } from '../../../src/cli/cluster/proxy.ts';
import { kubectlCommand } from '../../../src/cli/cluster/session.ts';

// Nothing here opens a connection.
const directory = mkdtempSync(join(tmpdir(), 'crr-kubeconfig-'));
afterAll(() => rmSync(directory, { recursive: true }));

function save(name, content, options) {
  writeFileSync(join(directory, name), content, options);
  return join(directory, name);
}

function kubeconfig(name, { user = {}, server = `https://${name}.test` } = {}) {
  return stringify({
    'current-context': name,
    contexts: [{ name, context: { cluster: 'shared', user: 'shared', namespace: name } }],
    clusters: [{ name: 'shared', cluster: { server } }],
    users: [{ name: 'shared', user }],
  });
}

const contextOf = (path, wanted) => chooseContext(readKubeconfig(path, {}), wanted);

describe('reading', () => {
  test('of several files the first wins, and missing or empty ones are passed over', () => {
    const files = [
      join(directory, 'gone'),
      '',
      save('empty', ''),
      save('a', kubeconfig('a')),
      save('b', kubeconfig('b')),
    ];
    const config = readKubeconfig(undefined, { KUBECONFIG: files.join(delimiter) });
    expect(chooseContext(config)).toMatchObject({ namespace: 'a', cluster: { server: 'https://a.test' } });
    expect(chooseContext(config, 'b')).toMatchObject({ namespace: 'b', cluster: { server: 'https://a.test' } });
  });

  test.each([
    ['a byte-order mark and CRLF', Buffer.from(`\ufeff${kubeconfig('a').replaceAll('\n', '\r\n')}`)],
    ['UTF-16', Buffer.from(`\ufeff${kubeconfig('a')}`, 'utf16le')],
    ['a trailing document marker', `---\n${kubeconfig('a')}---\n`],
  ])('a file with %s', (_, bytes) => expect(contextOf(save('saved', bytes)).namespace).toBe('a'));

  test('a syntax error gives the line, and does not quote it', () => {
    const path = save('broken', 'users:\n- user: {token: SECRET\n  name: [');
    expect(() => contextOf(path)).toThrow(/^cannot read the kubeconfig .* at line \d+, column \d+$/);
  });

  test('a typo lists the contexts', () => {
    expect(() => contextOf(save('prod', kubeconfig('prod')), 'prd')).toThrow(
      expect.objectContaining({ hint: expect.stringContaining('prod') }),
    );
  });
});

describe('credentials', () => {
  const credentials = (user, server) =>
    connectionFor(contextOf(save('user', kubeconfig('a', { user, server }))), {}).credentials();

  test('a tokenFile counts from the kubeconfig', async () => {
    save('token', 'abc\n');
    expect((await credentials({ tokenFile: 'token' })).headers).toEqual({ Authorization: 'Bearer abc' });
  });

  test('none are sent over plain HTTP', async () => {
    expect((await credentials({ token: 'abc' }, 'http://a.test')).headers).toEqual({});
  });

  test('a plugin is told the protocol version, and its prompt is shown', async () => {
    const script = `console.error('open the browser');
      console.log(JSON.stringify({ status: { token: JSON.parse(process.env.KUBERNETES_EXEC_INFO).apiVersion } }))`;
    const stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
    const { headers } = await credentials({
      exec: { apiVersion: 'v9', command: process.execPath, args: ['-e', script], env: null },
    });
    expect(stderr.mock.calls.join()).toContain('open the browser');
    stderr.mockRestore();
    expect(headers.Authorization).toBe('Bearer v9');
  });

  test.each([
    [
      { command: './absent', installHint: 'get it' },
      { message: expect.stringMatching(/absent is not installed/), hint: 'get it' },
    ],
    [{ command: 'echo', args: ['SECRET'] }, { message: expect.stringMatching(/echo printed no ExecCredential$/) }],
    [{ command: 'false' }, { message: expect.stringMatching(/false failed$/) }],
  ])('the failing plugin %j', (exec, error) => expect(credentials({ exec })).rejects.toMatchObject(error));
});

test.each([
  ['https://api.corp.test', '', true],
  ['https://api.corp.test', 'other.test, corp.test', false],
  ['https://api.corp.test', '.CORP.test', false],
  ['https://corp.test', '*.corp.test', true],
  ['https://mycorp.test', 'corp.test', true],
  ['https://api.corp.test:6443', 'corp.test:443', true],
  ['https://192.0.2.7:6443', '192.0.2.0/24', false],
  ['https://192.0.2.7', '198.51.100.0/24,192.0.2.0/99', true],
  ['https://[2001:db8::1]', '2001:db8::1', false],
  ['https://api.corp.test', '*', false],
  ['https://127.0.0.1:6443', '', false],
  ['http://api.corp.test', '', false],
])('HTTPS_PROXY for %s with NO_PROXY=%j is used: %s', (server, NO_PROXY, isUsed) => {
  const proxy = proxyFromEnvironment(server, { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY });
  expect(proxy).toBe(isUsed ? 'http://proxy.test:3128' : undefined);
});

test('a suggested command can be pasted into a shell', () => {
  expect(kubectlCommand('get pods', { namespace: 'shop', context: "ann's lab" })).toBe(
    String.raw`kubectl get pods -n shop --context 'ann'\''s lab'`,
  );
});
