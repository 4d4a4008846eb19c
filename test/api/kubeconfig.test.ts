// Each kubeconfig is given to the real kubectl and to the plugin. Both must reach the API server as the same user.
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { parse, stringify } from 'yaml';
import { REQUESTS } from '../../src/api/resources.ts';
import { pathOf } from '../../src/kube/client.ts';
import { issueCertificate } from '../../src/webhook/certificates/issue.ts';
import { attempt, CLUSTER_DIR, connection } from '../support/cluster.ts';
import { httpProxy, socksProxy } from '../support/proxies.ts';
import { Sandbox } from '../support/sandbox.ts';

const API = connection().server;
const PKI = `${CLUSTER_DIR}/pki`;
const ADMIN = { 'client-certificate': `${PKI}/admin.crt`, 'client-key': `${PKI}/admin.key` };
const EXEC_API = 'client.authentication.k8s.io/v1beta1';
const read = (path) => readFileSync(path, 'utf8');
const tokens = {};
let box;

function save(name, content) {
  const path = `${box.dir}/${name}`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode: 0o700 });
  return path;
}

function kubeconfig({ cluster, user = ADMIN, name = 'main' } = {}) {
  const entries = {
    clusters: [{ name, cluster: { server: API, 'certificate-authority': `${PKI}/ca.crt`, ...cluster } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  };
  return stringify({ apiVersion: 'v1', kind: 'Config', 'current-context': name, ...entries });
}

/** A credential plugin beside the kubeconfig, which runs `script` and prints `status`. */
function execPlugin(status, { script = '', ...exec } = {}) {
  save('login', `#!/bin/sh\n${script}\ncat "$0.json"\n`);
  save('login.json', JSON.stringify({ apiVersion: EXEC_API, kind: 'ExecCredential', status }));
  return { exec: { apiVersion: EXEC_API, command: './login', ...exec } };
}

/** Only the admin may list requests. The refusal of any other user names that user. */
function userOf({ code, stderr }) {
  return code === 0 ? 'admin' : (/User "(?:[^"]*:)?([^"]*)" cannot list/.exec(stderr)?.[1] ?? `nobody: ${stderr}`);
}

const runWith = (env, args) => attempt('kubectl', args, { env: { ...process.env, ...env } });
const plugin = (env, ...flags) => runWith(env, ['crr', 'history', '-n', box.namespace, ...flags]);
const kubectl = (env, ...flags) => runWith(env, ['get', '--raw', pathOf(REQUESTS, box), ...flags]);

async function expectBothToBe(user, env, ...flags) {
  const [ours, theirs] = await Promise.all([plugin(env, ...flags), kubectl(env, ...flags)]);
  expect({ plugin: userOf(ours), kubectl: userOf(theirs) }).toEqual({ plugin: user, kubectl: user });
}

const using = (content) => ({ KUBECONFIG: save('config', content) });

beforeAll(async () => {
  box = await Sandbox.create();
  for (const name of ['ann', 'bob']) {
    await box.kubectl(['create', 'serviceaccount', name]);
    tokens[name] = (await box.kubectl(['create', 'token', name])).trim();
  }
  save('other.crt', (await issueCertificate('other', Date.now(), 3_600_000)).ca);
});

afterAll(() => box.dispose());

describe('files', () => {
  const ofAnn = () => kubeconfig({ user: { token: tokens.ann } });

  test.each([
    ['a byte-order mark and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
    ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['a trailing document marker', (text) => `---\n${text}---\n`],
  ])('one with %s', (_, rewrite) => expectBothToBe('ann', using(rewrite(ofAnn()))));

  test('of several the first wins, and a relative path counts from the file that holds it', async () => {
    save('second/token', `${tokens.bob}\n`);
    copyFileSync(`${PKI}/ca.crt`, `${box.dir}/second/ca.crt`);
    const second = { name: 'other', cluster: { 'certificate-authority': 'ca.crt' }, user: { tokenFile: 'token' } };
    const files = [
      `${box.dir}/missing`,
      '',
      save('empty', ''),
      save('first/config', ofAnn()),
      save('second/config', kubeconfig(second)),
      save('third/config', kubeconfig()),
    ];
    await expectBothToBe('ann', { KUBECONFIG: files.join(':') });
    await expectBothToBe('bob', { KUBECONFIG: files.join(':') }, '--context=other');
  });

  test('one that comes through a pipe', async () => {
    const line = `kubectl crr history --kubeconfig <(cat ${save('config', ofAnn())})`;
    expect(userOf(await attempt('bash', ['-c', line]))).toBe('ann');
  });
});

describe('users', () => {
  const certificate = () => ({
    clientCertificateData: read(ADMIN['client-certificate']),
    clientKeyData: read(ADMIN['client-key']),
  });

  test.each([
    ['a credential plugin that prints a token', 'ann', () => execPlugin({ token: tokens.ann })],
    ['a credential plugin that prints a certificate', 'admin', () => execPlugin(certificate())],
    ['a token beside a plugin', 'ann', () => ({ token: tokens.ann, ...execPlugin({}, { script: 'exit 1' }) })],
    ['a certificate beside a plugin', 'admin', () => ({ ...ADMIN, ...execPlugin({}, { script: 'exit 1' }) })],
    ['a token file beside a token', 'bob', () => ({ token: tokens.ann, tokenFile: save('token', tokens.bob) })],
    ['impersonation', 'carol', () => ({ ...ADMIN, as: 'carol', 'as-user-extra': { 'example.com/team': ['a'] } })],
    ['an impersonated group', 'admin', () => ({ ...ADMIN, as: 'carol', 'as-groups': ['system:masters'] })],
  ])('%s', (_, name, user) => expectBothToBe(name, using(kubeconfig({ user: user() }))));

  test('a credential plugin runs once, is told the same, and is heard', async () => {
    const script = 'echo "$KUBERNETES_EXEC_INFO" >>"$RECORD"; echo "open your browser" >&2';
    const user = execPlugin({ token: tokens.ann }, { script, provideClusterInfo: true });
    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'shop' } }];
    const env = using(kubeconfig({ cluster: { extensions }, user }));
    const { stderr } = await plugin({ ...env, RECORD: `${box.dir}/ours` });
    await kubectl({ ...env, RECORD: `${box.dir}/theirs` });

    const told = JSON.parse(read(`${box.dir}/ours`));
    expect(told.spec.cluster.config).toEqual({ audience: 'shop' });
    expect(told).toEqual(JSON.parse(read(`${box.dir}/theirs`)));
    expect(stderr).toContain('open your browser');
  });

  test('an expired OIDC token is refreshed once, and the rotated refresh token is saved', async () => {
    // The issuer is a stand-in. The ID token that it hands out is a service account's, which the cluster accepts.
    let refreshes = 0;
    const issuer = createServer(({ url, headers }, response) => {
      if (url === '/token') refreshes++;
      const grant = { access_token: 'unused', id_token: tokens.ann, refresh_token: 'rotated' };
      const answer = url === '/token' ? grant : { token_endpoint: `http://${headers.host}/token` };
      response.setHeader('content-type', 'application/json').end(JSON.stringify(answer));
    });
    await once(issuer.unref().listen(0, '127.0.0.1'), 'listening');
    const config = {
      'idp-issuer-url': `http://127.0.0.1:${issuer.address().port}`,
      'client-id': 'kubectl',
      'id-token': `e30.${Buffer.from('{"exp":1}').toString('base64url')}.e30`,
      'refresh-token': 'first',
    };
    const env = using(kubeconfig({ user: { 'auth-provider': { name: 'oidc', config } } }));

    expect(userOf(await plugin(env))).toBe('ann');
    expect(parse(read(env.KUBECONFIG)).users[0].user['auth-provider'].config['refresh-token']).toBe('rotated');
    await expectBothToBe('ann', env);
    expect(refreshes).toBe(1);
    issuer.close();
  });
});

describe('connections', () => {
  const intermediate = { 'certificate-authority': `${PKI}/intermediate.crt` };
  const byName = { server: 'https://kubernetes.default.svc' };
  const renamed = { server: 'https://api.test', 'tls-server-name': '127.0.0.1' };

  test('an intermediate authority', () => expectBothToBe('admin', using(kubeconfig({ cluster: intermediate }))));

  describe.each([
    ['an HTTP proxy', httpProxy],
    ['a SOCKS5 proxy', socksProxy],
  ])('through %s', (_, startProxy) => {
    test.each([
      ['an IP address, with an intermediate authority', intermediate],
      ['a name that only the proxy knows', byName],
      ['a tls-server-name', renamed],
    ])('%s', async (_, cluster) => {
      const proxy = await startProxy(API);
      const env = using(kubeconfig({ cluster: { ...cluster, 'proxy-url': proxy.url } }));
      expect(userOf(await kubectl(env))).toBe('admin');
      const ofKubectl = new Set(proxy.requested.splice(0));
      expect(userOf(await plugin(env))).toBe('admin');
      expect(new Set(proxy.requested)).toEqual(ofKubectl);
      proxy.close();
    });

    test.each([
      ['a name that is not in the certificate', { server: 'https://api.test' }],
      ['another authority', { 'certificate-authority': 'other.crt' }],
    ])('%s is refused', async (_, cluster) => {
      const proxy = await startProxy(API);
      const env = using(kubeconfig({ cluster: { ...cluster, 'proxy-url': proxy.url } }));
      const [ours, theirs] = await Promise.all([plugin(env), kubectl(env)]);
      expect(theirs.stderr).toContain('x509');
      expect(ours).toMatchObject({ code: 2, stderr: expect.stringContaining('cannot trust the API server') });
      expect(ours.stderr).not.toMatch(/node/i);
      proxy.close();
    });
  });

  test('HTTPS_PROXY with a password', async () => {
    const proxy = await httpProxy(API, 'ann:right');
    const env = using(kubeconfig({ cluster: byName }));
    const withLogin = (login) => ({
      ...env,
      NO_PROXY: '',
      no_proxy: '',
      HTTPS_PROXY: proxy.url.replace('//', `//${login}@`),
    });
    await expectBothToBe('admin', withLogin('ann:right'));
    const { stderr } = await plugin(withLogin('ann:SECRET'));
    expect(stderr).toContain('the proxy did not accept your credentials');
    expect(stderr).not.toContain('SECRET');
    proxy.close();
  });
});

test.each([
  ['broken YAML', 'users:\n- user: {token: SECRET\n  name: [', /config: invalid YAML near line \d/],
  ['a name used twice', 'users: [{name: u, user: {token: SECRET}}, {name: u, user: {}}]', /duplicate name "u"/],
  [
    'a corrupt authority',
    kubeconfig({ cluster: { 'certificate-authority': undefined, 'certificate-authority-data': btoa('corrupt') } }),
    /authority is not a PEM certificate/,
  ],
  ['a bad proxy', kubeconfig({ cluster: { 'proxy-url': 'ftp://ann:SECRET@127.0.0.1' } }), /proxy's address is not/],
])('both refuse %s, and the plugin gives the cause and no credential', async (_, content, cause) => {
  const env = using(content);
  const [ours, theirs] = await Promise.all([plugin(env), kubectl(env)]);
  expect(theirs.code).toBe(1);
  expect(ours).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(cause) });
  expect(ours.stderr).not.toContain('SECRET');
});
