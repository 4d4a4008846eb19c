// Bad input, sent straight to the webhook.
import { once } from 'node:events';
import { connect as connectPlain } from 'node:net';
import { connect } from 'node:tls';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { ANNOTATION, READINESS_GATE } from '../../src/api/names.ts';
import { signTicket } from '../../src/domain/ticket.ts';
import { podsOf, publishedBundles, ticketPath, WEBHOOK_NAME } from '../support/operator.ts';

const ROUTES = ['/requests/mutate', '/requests/validate', '/rollouts/mutate', '/rollouts/validate'];
let address;

beforeAll(async () => {
  const [{ spec, status }] = await podsOf('webhook');
  const { containerPort } = spec.containers[0].ports.find(({ name }) => name === 'https');
  const [ca] = await publishedBundles();
  address = { host: status.podIP, port: containerPort, servername: WEBHOOK_NAME, ca };
});

// Nothing would start the webhook again, so an answer shows that the same process still runs.
afterAll(async () => {
  expect(await post('/pods/mutate', review({ metadata: {}, spec: {} }))).toMatchObject({ code: 200 });
});

/** Resolves to all that the server sent, once it has hung up. We never do. */
function answerOn(socket) {
  let text = '';
  socket.on('data', (chunk) => (text += chunk)).on('error', () => {});
  return new Promise((resolve) => socket.on('close', () => resolve(text)));
}

async function send(bytes, { drip = false } = {}) {
  const socket = connect(address);
  await once(socket, 'secureConnect');
  socket.write(bytes);
  const dripping = drip && setInterval(() => socket.write('x'), 500);
  const text = await answerOn(socket);
  clearInterval(dripping);
  return { code: Number(text.split(' ')[1]), body: text.split('\r\n\r\n')[1] };
}

const head = (path, length, type = 'application/json') =>
  `POST ${path} HTTP/1.1\r\nhost: webhook\r\nconnection: close\r\ncontent-type: ${type}\r\ncontent-length: ${length}\r\n\r\n`;
const post = (path, body, type) => send(head(path, Buffer.byteLength(body), type) + body);
const review = (object, fields) =>
  JSON.stringify({
    request: { uid: '1', operation: 'CREATE', namespace: 'default', userInfo: { username: 'test' }, object, ...fields },
  });

test.concurrent.each([
  { name: 'broken JSON', body: '{"request":', code: 400 },
  { name: 'no body', body: '', code: 400 },
  { name: 'null', body: 'null', code: 400 },
  { name: 'no request', body: '{}', code: 400 },
  { name: 'no object', body: review(null), code: 400 },
  { name: 'a path for a namespace', body: review({ metadata: {} }, { namespace: '../nodes' }), code: 400 },
  { name: 'another content type', body: '<a/>', type: 'application/xml', code: 415 },
])('$name gets a $code', async ({ body, type, code }) => {
  for (const path of [...ROUTES, '/pods/mutate']) expect((await post(path, body, type)).code).toBe(code);
});

test.concurrent('other paths, and what is not HTTP, get an error', async () => {
  expect((await post('/metrics', '{}')).code).toBe(404);
  expect((await send('hello\r\n\r\n')).code).toBe(400);
});

test.concurrent('an object of the wrong shape is never validated, and never keeps a Pod out', async () => {
  const metadata = { annotations: { [ANNOTATION.ticket]: signTicket(await ticketPath(), 'default', Date.now()) } };
  const responseTo = async (path, spec) => JSON.parse((await post(path, review({ metadata, spec }))).body).response;
  for (const spec of [undefined, null, 7, { containers: 'app' }, { containers: [null] }]) {
    for (const path of ['/requests/validate', '/rollouts/validate']) {
      const response = await responseTo(path, spec);
      expect(response).toMatchObject({ uid: '1', allowed: false });
      expect(response.status.details.causes[0].reason).not.toBe('CallerNotVerified');
    }
    expect(await responseTo('/pods/mutate', spec)).toMatchObject({ uid: '1', allowed: true });
  }
});

test.concurrent('a Pod that is nested too deeply to compare gets its gate, and no other change', async () => {
  const body = review({ metadata: {}, spec: { deep: 'here' } }).replace(
    '"here"',
    '['.repeat(50_000) + ']'.repeat(50_000),
  );
  const { patch, ...response } = JSON.parse((await post('/pods/mutate', body)).body).response;
  expect(response).toEqual({ uid: '1', allowed: true, patchType: 'JSONPatch' });
  expect(JSON.parse(atob(patch))).toEqual([
    { op: 'add', path: '/spec/readinessGates', value: [{ conditionType: READINESS_GATE }] },
  ]);
});

test.concurrent('an oversized body is refused before it is sent, and a large one is read', async () => {
  expect((await send(head('/requests/mutate', 8 << 20))).code).toBe(413);
  const large = review({ metadata: { annotations: { padding: 'x'.repeat(2 << 20) } }, spec: {} });
  expect((await post('/pods/mutate', large)).code).toBe(200);
});

test.concurrent('slow callers are cut off', async () => {
  const [noHandshake, ...answers] = await Promise.all([
    answerOn(connectPlain(address)),
    send('POST /requests/mutate HTTP/1.1\r\nhost: '),
    send(`${head('/requests/mutate', 1000)}{`),
    // It is never idle, and would take longer than the test may.
    send(head('/requests/mutate', 1000), { drip: true }),
  ]);
  expect(noHandshake).toBe('');
  expect(answers.slice(0, 2).map(({ code }) => code)).toEqual([408, 408]);
});

test.concurrent(
  'a connection that the API server keeps in reserve outlasts a slow caller, and then serves',
  async () => {
    const spare = connect(address);
    const answer = answerOn(spare);
    await once(spare, 'secureConnect');
    expect((await send('POST /pods/mutate HTTP/1.1\r\nhost: ')).code).toBe(408);
    const body = review({ metadata: {}, spec: {} });
    spare.write(head('/pods/mutate', body.length) + body);
    expect(await answer).toMatch(/^HTTP\/1.1 200 /);
  },
);
