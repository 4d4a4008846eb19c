import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { describe, expect, jest, test } from '@jest/globals';
import { inClusterConnection } from '../../../src/kube/connection.ts';
import { afterThisTest, mockServer, until } from './mock-server.ts';

const READ = { path: '/read' };
const WRITE = { method: 'POST', path: '/write', body: { text: 'é' } };
const socketsOf = (server) => new Set(server.calls.map(({ socket }) => socket));
const many = (count, call) => Promise.all(Array.from({ length: count }, call));

/** Leaves the transport with this many idle connections. */
async function fillPool(server, transport, count) {
  const reads = many(count, () => transport.text(READ));
  for (const call of await many(count, () => server.next())) call.answer();
  await reads;
  return socketsOf(server);
}

describe('connections', () => {
  test('one serves call after call, refusals included', async () => {
    const server = await mockServer((call, n) => call.answer({}, n === 2 ? 409 : 200));
    const { transport } = server.client();
    await transport.json(READ);
    await expect(transport.json(WRITE)).rejects.toMatchObject({ statusCode: 409 });
    await transport.json(WRITE);
    expect(socketsOf(server).size).toBe(1);
    expect(server.calls[2]).toMatchObject({ body: WRITE.body, headers: { 'user-agent': 'unit' } });
  });

  test('a burst shares 16, and watches take none of them', async () => {
    const server = await mockServer((call) => (call.path === '/watch' ? call.response.flushHeaders() : call.answer()));
    const { transport } = server.client();
    const watches = await many(17, () => transport.stream({ path: '/watch' }, new AbortController().signal));
    for (const watch of watches) watch.on('error', () => {});
    await many(60, () => transport.text(READ));
    expect(socketsOf(server).size).toBe(17 + 16);
  });

  test('a read is repeated after a reset, also in mid-answer', async () => {
    const server = await mockServer((call, n) => {
      if (n === 1) call.reset();
      else if (n === 2) call.response.write('{"cut', () => call.socket.destroy());
      else call.answer({ n });
    });
    expect(await server.client().transport.json(READ)).toEqual({ n: 3 });
  });

  test.each([
    { name: 'a write, which may have been stored, is not repeated', call: WRITE, attempts: 1 },
    { name: 'a read is not repeated for ever', call: READ, attempts: 5 },
  ])('$name', async ({ call, attempts }) => {
    const server = await mockServer(({ reset }) => reset());
    await expect(server.client().transport.json(call)).rejects.toMatchObject({ code: 'ECONNRESET' });
    expect(server.calls).toHaveLength(attempts);
  });

  test.each([
    { name: 'been reset', fault: (call) => call.reset(), timeoutMs: undefined },
    { name: 'gone silent', fault: () => {}, timeoutMs: 100 },
  ])('when all idle ones have $name, that costs one call', async ({ fault, timeoutMs }) => {
    let dead;
    const server = await mockServer((call) => dead && (dead.has(call.socket) ? fault(call) : call.answer('fresh')));
    const { transport } = server.client();
    dead = await fillPool(server, transport, 8);
    await expect(transport.text({ ...WRITE, timeoutMs })).rejects.toBeDefined();
    expect(await transport.text({ ...WRITE, timeoutMs: 20_000 })).toBe('fresh');
  });

  test('closing ends a read instead of repeating it', async () => {
    const server = await mockServer((call, n) => n > 1 && call.answer());
    const { transport } = server.client();
    const read = transport.text(READ);
    await server.next();
    transport.close();
    await expect(read).rejects.toMatchObject({ code: 'ECONNRESET' });
  });

  test("the server's address may have a path", async () => {
    const server = await mockServer((call) => call.answer());
    await server.client({}, { server: `${server.url}/clusters/a/` }).transport.text(READ);
    expect(server.calls[0].path).toBe('/clusters/a/read');
  });
});

describe('deadlines', () => {
  test.each([
    { name: 'no answer', onCall: () => {} },
    { name: 'half an answer', onCall: (call) => call.response.write('{') },
    { name: 'half a refusal', onCall: (call) => call.response.writeHead(500).write('{') },
  ])('end a call that gets $name', async ({ onCall }) => {
    const { transport } = (await mockServer(onCall)).client({ timeoutMs: 100 });
    await expect(transport.json(READ)).rejects.toMatchObject({
      code: 'ETIMEDOUT',
      message: 'the API server did not answer within 0.1 s',
    });
  });

  test('end a call that waits for a connection, and it is never sent', async () => {
    const server = await mockServer((call, n) => n > 16 && call.answer());
    const { transport } = server.client();
    const slow = many(16, () => transport.text(READ));
    await until(() => server.calls.length === 16);
    await expect(transport.text({ ...WRITE, timeoutMs: 20 })).rejects.toMatchObject({ code: 'ETIMEDOUT' });
    for (const call of server.calls) call.answer();
    await slow;
    await transport.text(READ);
    expect(server.calls.filter(({ method }) => method === 'POST')).toEqual([]);
  });
});

describe('refusals', () => {
  test('a 429 is repeated after Retry-After, even for a write', async () => {
    const server = await mockServer((call, n) => call.answer({ n }, n === 1 ? 429 : 201, { 'retry-after': '1' }));
    expect(await server.client().transport.json(WRITE)).toEqual({ n: 2 });
    expect(server.calls[1].atMs - server.calls[0].atMs).toBeGreaterThan(990);
  });

  test('a 429 whose wait would pass the deadline is thrown at once', async () => {
    const server = await mockServer((call) => call.answer({ details: { retryAfterSeconds: 3600 } }, 429));
    await expect(server.client().transport.json(READ)).rejects.toMatchObject({ retryAfterMs: 3_600_000 });
    expect(server.calls).toHaveLength(1);
  });

  test.each([
    { name: 'a Status', body: { message: 'no such thing' }, message: 'no such thing' },
    { name: "a proxy's page", body: '<h1>Bad gateway</h1>\n', message: '<h1>Bad gateway</h1>' },
    { name: 'nothing', body: '', message: 'the API server answered with HTTP 502' },
    { name: 'null', body: 'null', message: 'the API server answered with HTTP 502' },
  ])('one that carries $name has a message', async ({ body, message }) => {
    const server = await mockServer((call) => call.answer(body, 502));
    await expect(server.client().transport.json(READ)).rejects.toMatchObject({ statusCode: 502, message });
    expect(server.calls).toHaveLength(1);
  });

  test('beforeWrite is asked before each attempt of a write, and not for reads', async () => {
    let isLeader = true;
    const server = await mockServer((call, n) => {
      isLeader = false;
      call.answer({}, n === 1 ? 429 : 200, { 'retry-after': '0' });
    });
    const beforeWrite = () => {
      if (!isLeader) throw new Error('not the leader');
    };
    const { transport } = server.client({ beforeWrite });
    await expect(transport.json(WRITE)).rejects.toThrow('not the leader');
    await transport.json(READ);
    expect(server.calls.map(({ method }) => method)).toEqual(['POST', 'GET']);
  });
});

describe('headers', () => {
  test.each([201, 422])('warnings on a %d are decoded', async (code) => {
    const warning = ['299 - "a, \\"b\\" \\\\"', Buffer.from('299 - "café"').toString('latin1'), '110 cache "stale"'];
    const server = await mockServer((call) => call.response.writeHead(code, { warning }).end());
    const warnings = [];
    const { transport } = server.client();
    await Promise.allSettled([transport.text({ ...WRITE, onWarning: (text) => warnings.push(text) })]);
    expect(warnings).toEqual(['a, "b" \\', 'café']);
  });

  test('the Date comes with times that enclose its making', async () => {
    const date = 'Tue, 01 Jan 2030 00:00:00 GMT';
    const server = await mockServer((call) => call.answer({}, 200, { date }));
    const onServerDate = jest.fn();
    await server.client({ onServerDate }).transport.text(READ);
    const [[seen, sentMs, receivedMs]] = onServerDate.mock.calls;
    expect(seen).toBe(date);
    expect(sentMs).toBeLessThan(server.calls[0].atMs);
    expect(receivedMs).toBeGreaterThan(server.calls[0].atMs);
  });
});

describe('the service account', () => {
  function account(host = '127.0.0.1') {
    const dir = mkdtempSync(`${tmpdir()}/crr-token-`);
    afterThisTest(() => rmSync(dir, { recursive: true }));
    const rotate = (token) => writeFileSync(`${dir}/token`, `${token}\n`);
    rotate('old');
    writeFileSync(`${dir}/ca.crt`, 'ca');
    const env = { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: '443' };
    return { rotate, connection: inClusterConnection(env, dir) };
  }

  test('a 401 rereads the token and repeats the call, once', async () => {
    let valid = 'Bearer old';
    const server = await mockServer((call) => call.answer({}, call.headers.authorization === valid ? 200 : 401));
    const { rotate, connection } = account();
    const { transport } = server.client({}, { ...connection, server: server.url });
    await transport.json(WRITE);
    rotate('new');
    valid = 'Bearer new';
    await transport.json(WRITE);
    valid = 'none';
    await expect(transport.json(WRITE)).rejects.toMatchObject({ statusCode: 401 });
    expect(server.calls.map(({ headers }) => headers.authorization.slice(7)).join()).toBe('old,old,new,new,new');
  });

  test('the token is reread after a minute', () => {
    jest.useFakeTimers();
    afterThisTest(() => jest.useRealTimers());
    const { rotate, connection } = account();
    expect(connection.credentials().headers.authorization).toBe('Bearer old');
    rotate('new');
    expect(connection.credentials().headers.authorization).toBe('Bearer old');
    jest.advanceTimersByTime(60_001);
    expect(connection.credentials().headers.authorization).toBe('Bearer new');
  });

  test('an IPv6 address is bracketed', () => {
    expect(account('::1').connection.server).toBe('https://[::1]:443');
  });

  test('outside a Pod the error says where to run', () => {
    expect(() => inClusterConnection({})).toThrow('run this program in a Pod');
  });
});
