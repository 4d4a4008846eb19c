import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { pino } from 'pino';
import { ANNOTATION, LABEL } from '../../../src/api/names.ts';
import { LargeHooks } from '../../../src/daemon/large-hooks.ts';
import { watchRequests } from '../../../src/daemon/requests.ts';
import { ordersOf } from '../../../src/daemon/orders.ts';
import { afterThisTest, mockServer, until } from '../kube/mock-server.ts';

const log = pino({ level: 'silent' });
const ORDERED = { phase: 'Recreating', stopOrders: [{ name: 'app', gracePeriodSeconds: 30 }] };
const BIG = 'x'.repeat(250_000);

function request(name, status, { version = 1, namespace = 'ns', containers = [{ name: 'app' }] } = {}) {
  const annotations = { [ANNOTATION.nodeName]: 'node', note: BIG };
  const labels = { [LABEL.podUid]: 'pod-uid', other: BIG };
  return {
    metadata: {
      name,
      namespace,
      uid: `uid-${name}`,
      resourceVersion: `${version}`,
      annotations,
      labels,
      finalizers: [BIG],
    },
    spec: { podName: 'web', containers },
    status: status && { ...status, message: BIG },
  };
}

async function watching(items) {
  const server = await mockServer();
  const { informer, source } = watchRequests(server.client(), 'node', log);
  afterThisTest(() => informer.stop());
  const synced = informer.start();
  const list = await server.next();
  list.page(items, 1);
  await synced;
  return { informer, source, list, watch: await server.next() };
}

test('finished requests are not asked for, and only those with an open order or a claim are cached', async () => {
  const { informer, list, watch } = await watching([
    request('queued'),
    request('ordered', ORDERED),
    request('finished-without-the-label', { ...ORDERED, phase: 'Completed' }),
    request('claimed', { ...ORDERED, phase: 'Completed', stopReports: [{ name: 'app', phase: 'Stopping' }] }),
  ]);
  for (const { query } of [list, watch]) expect(query.labelSelector).toBe(`${LABEL.nodeName}=node,!${LABEL.finished}`);
  expect([...informer.values()].map(({ metadata }) => metadata.name)).toEqual(['ordered', 'claimed']);
});

test('a late watch event does not bring back the order of a request that was read as completed', async () => {
  const { informer, watch } = await watching([request('a', ORDERED)]);
  informer.observe(request('a', { ...ORDERED, phase: 'Completed' }, { version: 5 }));
  watch.send('MODIFIED', request('a', ORDERED, { version: 3 }));
  watch.send('ADDED', request('b', ORDERED, { version: 4 }));
  await until(() => informer.get({ namespace: 'ns', name: 'b' }));
  expect(informer.get({ namespace: 'ns', name: 'a' }).status).toEqual({ phase: 'Completed' });
});

test.each([
  ['one hook of 1.4 MB', [{ name: 'app', preStop: { exec: { command: ['€'.repeat(470_000)] } } }]],
  [
    '64 hooks of 1 kB',
    Array.from({ length: 64 }, (_, i) => ({ name: `c${i}`, preStop: { exec: { command: ['x'.repeat(1000)] } } })),
  ],
])('a request with %s is cached without it', (_, containers) => {
  const cached = ordersOf(request('a', ORDERED, { containers }));
  expect(JSON.stringify(cached).length).toBeLessThan(3000);
  expect(cached.largeHooks.bytes).toBe(Buffer.byteLength(JSON.stringify(containers)));
});

test('a small hook is cached, with the one port that it names', () => {
  const ports = Array.from({ length: 5000 }, (_, i) => ({ name: `p${i}`, containerPort: i + 1, hostIP: '192.0.2.1' }));
  const preStop = { httpGet: { port: 'p7' } };
  const cached = ordersOf(
    request('a', ORDERED, {
      containers: [
        { name: 'app', preStop, ports },
        { name: 'b', ports },
      ],
    }),
  );
  expect(cached.spec.containers).toEqual([{ name: 'app', preStop, ports: [{ name: 'p7', containerPort: 8 }] }]);
  expect(cached.largeHooks).toBeUndefined();
});

test("250 reports are written four at a time, and another namespace's does not wait for them", async () => {
  const calls = [];
  const patch = (_, { namespace }) => new Promise((resolve) => calls.push({ namespace, resolve }));
  const { source } = watchRequests({ patch }, 'node', log);
  const namespaces = [...Array(250).fill('busy'), 'bystander'];
  const written = namespaces.map((namespace, i) =>
    source.writeStatus(request(`r${i}`, ORDERED, { namespace }), { stopReports: [] }),
  );
  await turn();
  expect(calls.map(({ namespace }) => namespace)).toEqual([...Array(4).fill('busy'), 'bystander']);
  calls.pop().resolve(request('any'));
  for (let answered = 0; answered < 250; answered++) {
    await turn();
    expect(calls.length).toBe(Math.min(answered + 4, 250));
    calls[answered].resolve(request('any'));
  }
  await Promise.all(written);
});

test('large hooks are read once for a request, and one namespace cannot take all the room for them', () => {
  const reads = [];
  const hooks = new LargeHooks(async ({ metadata }) => reads.push(metadata.uid));
  const large = (uid) => ({ metadata: { uid, namespace: uid[0] }, largeHooks: { bytes: 1_400_000 } });
  const acquires = (uid, container = 'app') => hooks.acquire(large(uid), container) !== undefined;

  expect(['a1', 'a2', 'a3', 'b1', 'c1', 'c2'].filter((uid) => acquires(uid))).toEqual(['a1', 'a2', 'b1', 'c1']);
  expect(acquires('a1', 'sidecar')).toBe(true);
  hooks.release(large('a1'), 'app');
  expect(acquires('a3')).toBe(false);
  hooks.release(large('a1'), 'sidecar');
  expect(acquires('a3')).toBe(true);
  expect(reads).toEqual(['a1', 'a2', 'b1', 'c1', 'a3']);
});
