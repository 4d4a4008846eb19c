// The real server on loopback, with a stand-in for the API server whose answers the test holds back.
import { Agent, request as post } from 'node:https';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { ANNOTATION } from '../../../src/api/names.ts';
import { buildApp } from '../../../src/webhook/app.ts';
import { issueCertificate } from '../../../src/webhook/certificates/issue.ts';
import { MAX_REVIEWS_PER_NAMESPACE } from '../../../src/webhook/flow-control.ts';
import { afterThisTest, until } from '../kube/mock-server.ts';

const issued = await issueCertificate('localhost', Date.now(), 3_600_000);

/** Reads of Pods in the namespace `flood` hang until `open` is called. No Pod exists. */
async function started() {
  const held = Promise.withResolvers();
  const reads = [];
  const get = async (_, { namespace }) => {
    reads.push(namespace);
    if (namespace === 'flood') await held.promise;
  };
  const app = buildApp({
    context: { client: { get }, tickets: { accepts: (namespace, ticket) => ticket === `for ${namespace}` } },
    registry: new Registry(),
    log: pino({ enabled: false }),
    tls: { key: issued.key, cert: issued.cert },
  });
  const counts = { arrived: 0, closed: 0 };
  app.server.on('request', (_, response) => {
    counts.arrived++;
    response.on('close', () => counts.closed++);
  });
  await app.listen({ port: 0, host: '127.0.0.1' });
  const agent = new Agent({ ca: issued.ca, servername: 'localhost' });
  afterThisTest(() => app.server.close().closeAllConnections());

  function review(
    namespace,
    {
      bytes = 0,
      ticket = `for ${namespace}`,
      before = 0,
      path = '/requests/mutate',
      signal,
      cut = (body) => [body],
    } = {},
  ) {
    const object = {
      metadata: {
        annotations: { before: 'x'.repeat(before), [ANNOTATION.ticket]: ticket, padding: 'x'.repeat(bytes) },
      },
      spec: { podName: 'web', containers: [{ name: 'app' }] },
    };
    const body = JSON.stringify({ request: { uid: 'u-1', namespace, userInfo: { username: 'user' }, object } });
    const headers = { 'content-type': 'application/json', 'content-length': body.length };
    const options = {
      host: '127.0.0.1',
      port: app.server.address().port,
      method: 'POST',
      path,
      headers,
      agent,
      signal,
    };
    return new Promise((resolve, reject) => Readable.from(cut(body)).pipe(post(options, resolve).on('error', reject)))
      .then(json)
      .then(({ response }) => response);
  }
  return { review, reads, counts, open: held.resolve };
}

const reasonOf = ({ status }) => status.details.causes[0].reason;

test("a namespace's flood waits, is refused past a limit, and holds up neither Pods nor another namespace", async () => {
  const { review, reads, counts, open } = await started();
  const flood = Array.from({ length: MAX_REVIEWS_PER_NAMESPACE }, () => review('flood'));
  await until(() => counts.arrived === flood.length);
  expect(reasonOf(await review('quiet'))).toBe('PodNotFound');
  expect(reads).toEqual([...Array(8).fill('flood'), 'quiet']);
  expect(await review('flood', { path: '/pods/mutate' })).toMatchObject({ allowed: true, patchType: 'JSONPatch' });
  expect(await review('flood')).toMatchObject({
    uid: 'u-1',
    status: { code: 429, details: { retryAfterSeconds: 1, causes: [{ reason: 'NamespaceBusy' }] } },
  });

  open();
  expect(new Set((await Promise.all(flood)).map(reasonOf))).toEqual(new Set(['PodNotFound']));
  expect(reasonOf(await review('flood'))).toBe('PodNotFound');
});

test("a stranger's flood in a namespace's name reads nothing, and takes none of its share", async () => {
  const { review, reads, counts } = await started();
  const finish = Promise.withResolvers();
  async function* neverEnding(body) {
    yield body.slice(0, -1);
    await finish.promise;
    yield body.slice(-1);
  }
  const options = { ticket: 'for stranger', cut: neverEnding };
  const flood = Array.from({ length: MAX_REVIEWS_PER_NAMESPACE }, (_, index) =>
    review('quiet', { ...options, bytes: index % 64 === 0 ? 200_000 : 10_000 }),
  );
  await until(() => counts.arrived === flood.length);
  expect(reasonOf(await review('quiet'))).toBe('PodNotFound');
  expect(reasonOf(await review('quiet', { bytes: 200_000 }))).toBe('PodNotFound');
  finish.resolve();
  expect(new Set((await Promise.all(flood)).map(reasonOf))).toEqual(new Set(['CallerNotVerified']));
  expect(reads).toEqual(['quiet', 'quiet']);
});

test('a ticket counts wherever it is in the review', async () => {
  const { review } = await started();
  expect(reasonOf(await review('quiet', { before: 200_000 }))).toBe('PodNotFound');
});

test('a review that arrives in small pieces is read whole, and others are answered meanwhile', async () => {
  const { review, counts } = await started();
  const pause = Promise.withResolvers();
  async function* inPieces(body) {
    yield body.slice(0, 10);
    await pause.promise;
    for (let at = 10; at < body.length; at += 500) yield body.slice(at, at + 500);
  }
  const slow = review('slow', { bytes: 5000, cut: inPieces });
  await until(() => counts.arrived === 1);
  expect(reasonOf(await review('quiet'))).toBe('PodNotFound');
  pause.resolve();
  expect(reasonOf(await slow)).toBe('PodNotFound');
});

test('a namespace has one large review in memory at a time, even if its callers hang up', async () => {
  const { review, reads, counts, open } = await started();
  const large = { bytes: 500_000 };
  const hangUp = new AbortController();
  const abandoned = [1, 2, 3].map(() => review('flood', { ...large, signal: hangUp.signal }).catch(() => {}));
  await until(() => counts.arrived === 3 && reads.length === 1);
  hangUp.abort();
  await Promise.all(abandoned);
  await until(() => counts.closed > 0);
  const next = review('flood', large);
  await until(() => counts.arrived === 4);
  expect(reasonOf(await review('quiet', large))).toBe('PodNotFound');
  expect(reads).toEqual(['flood', 'quiet']);

  open();
  expect(reasonOf(await next)).toBe('PodNotFound');
});
