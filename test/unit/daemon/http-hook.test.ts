import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { runHook } from '../../../src/daemon/hooks/run.ts';

let received;
let port;
const server = createServer((request, response) => {
  received.push(request);
  const redirects = { '/near': '/done', '/far': `http://localhost:${port}/done`, '/loop': '/loop' };
  if (redirects[request.url]) response.writeHead(302, { location: redirects[request.url] }).end();
  else if (request.url === '/endless') response.write(Buffer.alloc(64 * 1024));
  else if (request.url !== '/silent') response.writeHead(request.url === '/missing' ? 404 : 200).end('private');
});

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  ({ port } = server.address());
});
beforeEach(() => void (received = []));
afterAll(() => {
  server.closeAllConnections();
  server.close();
});

function get(httpGet, { signal = new AbortController().signal, podIPs = ['127.0.0.1'], hostNetwork = true } = {}) {
  const container = { name: 'app', preStop: { httpGet: { port: String(port), ...httpGet } } };
  return runHook({ container, order: { podIPs, hostNetwork }, signal }, { podIPsOnly: false });
}

test.each([
  [undefined, ['/']],
  ['drain?a=1&b=%20', ['/drain?a=1&b=%20']],
  ['/with space/é', ['/with%20space/%C3%A9']],
  ['http://localhost:1/other-host', ['/other-host']],
  ['/near', ['/near', '/done']],
  ['/far', ['/far']],
  ['/endless', ['/endless']],
])('path %j succeeds, after %j', async (path, paths) => {
  expect(await get({ path })).toEqual({ outcome: 'Succeeded' });
  expect(received.map(({ url }) => url)).toEqual(paths);
});

test.each([
  ['/missing', 'HTTP status 404'],
  ['/loop', '10 redirects'],
])('path %s fails with %s', async (path, message) => {
  expect(await get({ path })).toEqual({ outcome: 'Failed', message });
});

test('headers follow the kubelet: defaults, Host, an empty Accept, UTF-8', async () => {
  await get({});
  await get({
    httpHeaders: [
      { name: 'host', value: 'app.test' },
      { name: 'Accept', value: '' },
      { name: 'X-Why', value: 'café ✓' },
    ],
  });
  const [plain, custom] = received.map(({ headers }) => headers);
  expect(plain).toMatchObject({
    host: `127.0.0.1:${port}`,
    accept: '*/*',
    'user-agent': expect.stringMatching(/^kube-lifecycle\//),
  });
  expect([custom.host, custom.accept, Buffer.from(custom['x-why'], 'latin1').toString()]).toEqual([
    'app.test',
    undefined,
    'café ✓',
  ]);
});

test('a header with a line break fails the hook, and its value is not shown', async () => {
  const result = await get({ httpHeaders: [{ name: 'X-Token', value: 'private\r\nX-Other: 1' }] });
  expect(result.outcome).toBe('Failed');
  expect(result.message).not.toContain('private');
  expect(received).toEqual([]);
});

test('HTTPS falls back to a plain server, without the credentials', async () => {
  const httpHeaders = [
    { name: 'Authorization', value: 'private' },
    { name: 'X-Kept', value: '1' },
  ];
  expect(await get({ scheme: 'HTTPS', httpHeaders })).toEqual({ outcome: 'Succeeded' });
  expect(received.map(({ headers }) => [headers.authorization, headers['x-kept']])).toEqual([[undefined, '1']]);
});

test('a name is checked by the address that it resolves to', async () => {
  const { message } = await get({ host: 'localhost' }, { podIPs: [], hostNetwork: false });
  expect(message).toMatch(/was not dialled: it would reach the node/);
  expect(received).toEqual([]);
});

test('a Pod without an IP is not taken for localhost', async () => {
  expect(await get({}, { podIPs: [] })).toEqual({ outcome: 'Failed', message: 'the Pod has no IP yet' });
});

test('a hook that gets no answer ends with the container', async () => {
  const exited = new AbortController();
  const result = get({ path: '/silent' }, { signal: exited.signal });
  await once(server, 'request');
  exited.abort();
  expect((await result).outcome).toBe('Failed');
});
