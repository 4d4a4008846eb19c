import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { parse, stringify } from 'yaml';
import { connectionFor } from '../../../src/cli/cluster/credentials.ts';
import { readContext } from '../../../src/cli/cluster/kubeconfig.ts';
import { permittedCommand } from '../../../src/cli/cluster/kuberc.ts';
import { proxyFromEnvironment } from '../../../src/cli/cluster/proxy.ts';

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

/** The PATH has no kubectl. test/api/kubeconfig.test.ts compares the plugin with the real one. */
const env = { PATH: directory, HOME: `${directory}/nobody` };
const contextOf = (file, wanted) => readContext({ file, env }, wanted);

describe('without kubectl', () => {
  test('of several files the first wins, and missing or empty ones are passed over', async () => {
    const files = [
      join(directory, 'gone'),
      '',
      save('empty', ''),
      save('a', kubeconfig('a')),
      save('b', kubeconfig('b')),
    ];
    const source = { env: { ...env, KUBECONFIG: files.join(delimiter) } };
    expect(await readContext(source)).toMatchObject({ namespace: 'a', cluster: { server: 'https://a.test' } });
    expect(await readContext(source, 'b')).toMatchObject({ namespace: 'b', cluster: { server: 'https://a.test' } });
  });

  test('a relative path counts from the kubeconfig', async () => {
    const user = { 'client-key': 'key', exec: { command: './login' } };
    expect((await contextOf(save('user', kubeconfig('a', { user })))).user).toMatchObject({
      'client-key': join(directory, 'key'),
      exec: { command: join(directory, 'login') },
    });
  });

  test('every field that decides who the user is survives', async () => {
    const user = { tokenFile: 'token', as: 'ann', 'as-groups': ['ops'], 'as-uid': '7', 'as-user-extra': { a: ['b'] } };
    const context = await contextOf(save('user', kubeconfig('a', { user })));
    expect(context.user).toEqual({ ...user, tokenFile: join(directory, 'token') });
  });

  test('a syntax error gives the line, and does not quote it', async () => {
    const path = save('broken', 'users:\n- user: {token: SECRET\n  name: [');
    await expect(contextOf(path)).rejects.toThrow(/^cannot read the kubeconfig \S+: invalid YAML near line 3$/);
  });

  test('a file that --kubeconfig names must exist', async () => {
    await expect(contextOf(join(directory, 'gone'))).rejects.toThrow(/gone: there is no such file$/);
  });

  test('a typo lists the contexts', async () => {
    await expect(contextOf(save('prod', kubeconfig('prod')), 'prd')).rejects.toMatchObject({
      hint: expect.stringContaining('prod'),
    });
  });
});

describe('KUBECTL_PATH', () => {
  const file = save('plain', kubeconfig('from-file'));
  const namespaceWith = async (KUBECTL_PATH) => (await readContext({ file, env: { ...env, KUBECTL_PATH } })).namespace;

  test("names the kubectl that reads the kubeconfig, without a kuberc's default flags", async () => {
    const json = JSON.stringify(parse(kubeconfig('from-kubectl')));
    const script = `#!/bin/sh\n[ "$KUBERC" = off ] && echo '${json}'`;
    expect(await namespaceWith(save('my kubectl', script, { mode: 0o755 }))).toBe('from-kubectl');
  });

  test.each([directory, join(directory, 'gone'), ''])('is passed over if it names no program (%#)', async (path) => {
    expect(await namespaceWith(path)).toBe('from-file');
  });
});

describe('a kuberc', () => {
  const head = (version) => `apiVersion: kubectl.config.k8s.io/${version}\nkind: Preference\n`;
  const DENY = `${head('v1beta1')}credentialPluginPolicy: DenyAll\n`;
  const allowing = (command) =>
    `${head('v1beta1')}credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [{command: ${command}}]\n`;
  function check(content, variables) {
    mkdirSync(join(directory, '.kube'), { recursive: true });
    save('.kube/kuberc', content);
    return permittedCommand(process.execPath, { HOME: directory, ...variables });
  }

  test.each([
    ['of v1alpha1', `${head('v1alpha1')}overrides: [{command: apply, flags: [{name: server-side, default: "true"}]}]`],
    ['with two documents', `${head('v1beta1')}---\n${head('v1alpha1')}`],
    ['with only comments', '# credentialPluginPolicy: DenyAll\n'],
    ['that is empty', ''],
    ['that is broken, and has no policy', 'aliases: ['],
    ['whose policy is in a document that does not count', `${head('v1beta1')}---\n${DENY}`],
    ['that allows the plugin', allowing(process.execPath)],
    ['that KUBERC turns off', DENY, { KUBERC: 'off' }],
    ['that KUBECTL_KUBERC turns off', DENY, { KUBECTL_KUBERC: 'false' }],
  ])('%s lets the login run', (_, ...given) => expect(check(...given)).toBe(process.execPath));

  test.each([
    ['that denies all', DENY, 'DenyAll'],
    ['that denies all after a version of the future', `---\n${head('v9')}---\n${DENY}`, 'DenyAll'],
    ['from Notepad', `\uFEFF${DENY.replaceAll('\n', '\r\n')}`, 'DenyAll'],
    ['with a repeated key', `${DENY}aliases: []\naliases: []\n`, 'DenyAll'],
    ['that allows another plugin', allowing('/bin/sh'), 'allowlist'],
    ['that is broken, and has a policy', `${DENY}aliases: [`, 'not valid YAML'],
  ])('%s stops it, and is named', (_, content, cause) => {
    expect(() => check(content)).toThrow(new RegExp(`^the kuberc \\S+/.kube/kuberc .*${cause}`));
  });

  test('that KUBERC names comes first', () => {
    expect(() => check('', { KUBERC: save('other', DENY) })).toThrow('DenyAll');
  });
});

describe('credentials', () => {
  const connect = (user, server = 'https://a.test') =>
    connectionFor({
      name: 'a',
      source: { file: save('user', kubeconfig('a', { user })), env },
      cluster: { server },
      user,
    });
  const running = (script, fields) => ({ command: process.execPath, args: ['-e', script], ...fields });
  /** A plugin whose token is the number of times that it has run. */
  const counting = (status) =>
    running(
      `fs.appendFileSync(process.env.COUNT, '.');
      console.log(JSON.stringify({ status: { token: String(fs.statSync(process.env.COUNT).size), ...${JSON.stringify(status)} } }))`,
      { env: [{ name: 'COUNT', value: save('count', '') }] },
    );
  const tokenOf = async (connection) => (await connection.credentials()).headers.Authorization.replace('Bearer ', '');

  test('a tokenFile is read again for each call', async () => {
    const connection = connect({ tokenFile: save('token', 'abc\n') });
    expect(await tokenOf(connection)).toBe('abc');
    save('token', 'def\n');
    expect(await tokenOf(connection)).toBe('def');
  });

  test('none are sent over plain HTTP', async () => {
    expect(await connect({ token: 'abc' }, 'http://a.test').credentials()).toEqual({});
  });

  test('a plugin runs once for calls that overlap, and again after its token was refused', async () => {
    const connection = connect({ exec: counting({}) });
    expect(await Promise.all([tokenOf(connection), tokenOf(connection)])).toEqual(['1', '1']);
    expect(await tokenOf(connection)).toBe('1');
    connection.forgetCredentials();
    expect(await tokenOf(connection)).toBe('2');
  });

  test('a plugin runs again after its token has expired', async () => {
    const connection = connect({ exec: counting({ expirationTimestamp: '2000-01-01T00:00:00Z' }) });
    expect([await tokenOf(connection), await tokenOf(connection)]).toEqual(['1', '2']);
  });

  test.each([
    ['is missing', { command: './absent', installHint: 'get it' }, /absent is not installed$/, 'get it'],
    ['prints something else', running('console.log("SECRET")'), /node printed no ExecCredential$/, undefined],
    ['fails', running('process.exit(1)'), /node failed$/, 'Log in again, then retry.'],
  ])('a plugin that %s', async (_, exec, message, hint) => {
    await expect(connect({ exec }).credentials()).rejects.toMatchObject({
      message: expect.stringMatching(message),
      hint,
    });
  });

  test.each([
    ['a token of two lines', { token: 'SECRET\nb' }, 'its token has a line break'],
    ['such a token from a plugin', { exec: counting({ token: 'SECRET\nb' }) }, 'its token has a line break'],
    ['no PEM', { 'client-certificate-data': 'YQ==', 'client-key-data': 'Yg==' }, 'not a pair in PEM'],
    ['no PEM from a plugin', { exec: counting({ clientCertificateData: 'a', clientKeyData: 'SECRET' }) }, 'not a pair'],
  ])('a user with %s is named as the cause', async (_, user, fault) => {
    const error = await connect(user)
      .credentials()
      .catch((thrown) => thrown);
    expect(error.message).toMatch(new RegExp(`^cannot use the kubeconfig's user: .*${fault}`));
    expect(error.message).not.toContain('SECRET');
  });

  test('an expired OIDC token is not refreshed without kubectl', async () => {
    const config = { 'id-token': `e30.${Buffer.from('{"exp":1}').toString('base64url')}.e30`, 'refresh-token': 'a' };
    await expect(connect({ 'auth-provider': { name: 'oidc', config } }).credentials()).rejects.toThrow(
      'OIDC token has expired',
    );
  });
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
