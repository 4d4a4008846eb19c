import { describe, expect, test } from '@jest/globals';
import { ANNOTATION, COMPONENT } from '../../src/api/names.ts';
import { REQUESTS } from '../../src/api/resources.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { pathOf } from '../../src/kube/client.ts';
import { PODS, SECRETS } from '../../src/kube/resources.ts';
import { impersonating, kube, refusalOf, withToken } from '../support/cluster.ts';
import { askStatus, daemonOn, inOperator, podsOf, userOf } from '../support/operator.ts';
import { container, pod } from '../support/pods.ts';
import { queuedRequest } from '../support/requests.ts';
import { REQUESTS_V1ALPHA1 } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

const REPORTS = { stopReports: [{ name: 'app', phase: 'Waiting', message: 'from the test' }] };

/** A client with a token as the kubelet gives it to that node's daemon. Without a node it is bound to no Pod. */
async function asDaemon(node) {
  const bound = node ? ['--bound-object-kind=Pod', `--bound-object-name=${(await daemonOn(node)).metadata.name}`] : [];
  return withToken((await inOperator('create', 'token', COMPONENT.daemon, '--duration=10m', ...bound)).trim());
}

/** Each way to set fields of a request's status. */
function statusWrites(client, kind, { metadata: { namespace, name }, status: current }, status) {
  const path = pathOf(kind, { namespace, name }, 'status');
  const send = (contentType, body, query = '') =>
    client.transport.json({ method: 'PATCH', path: path + query, contentType, body });
  const operations = Object.entries(status).map(([field, value]) =>
    value === null ? { op: 'remove', path: `/status/${field}` } : { op: 'add', path: `/status/${field}`, value },
  );
  const applied = { apiVersion: kind.apiVersion, kind: kind.kind, metadata: { name }, status };
  const removes = Object.keys(current).some((field) => status[field] === null);
  return [
    () => send('application/merge-patch+json', { status }),
    () => send('application/json-patch+json', operations),
    // An apply cannot remove a field that others own.
    ...(removes ? [] : [() => send('application/apply-patch+yaml', applied, '?fieldManager=test&force=true')]),
  ];
}

async function expectRefused(client, request, status, words) {
  for (const kind of [REQUESTS, REQUESTS_V1ALPHA1]) {
    for (const write of statusWrites(client, kind, request, status)) {
      expect(await refusalOf(write())).toMatchObject({ statusCode: 403, message: expect.stringContaining(words) });
    }
  }
}

describe("a daemon's token", () => {
  scenario("writes stopReports on its own node's requests, and nothing else anywhere", async (box) => {
    const request = await queuedRequest(box);
    const [own, other, unbound] = await Promise.all([asDaemon('node1'), asDaemon('node2'), asDaemon()]);
    await expectRefused(other, request, REPORTS, 'the node in its token');
    await expectRefused(unbound, request, REPORTS, 'the node in its token');
    await expectRefused(kube, request, REPORTS, 'only crr-operator writes this status');
    for (const status of [
      { phase: 'Completed' },
      { message: 'new field' },
      { conditions: null },
      { conditions: [{ ...succeededConditionOf(request), status: 'True' }] },
      { stopOrders: [{ name: 'app', gracePeriodSeconds: 1, orderTime: new Date().toISOString() }] },
      { ...REPORTS, phase: 'Recreating' },
    ]) {
      await expectRefused(own, request, status, 'only status.stopReports');
    }
    expect((await box.get(REQUESTS, 'queued')).status).toEqual(request.status);

    for (const index of [0, 1, 2]) {
      const stopReports = [{ name: 'app', phase: 'Waiting', message: `write ${index}` }];
      const written = await statusWrites(own, REQUESTS, request, { stopReports })[index]();
      expect(written.status).toEqual({ ...request.status, stopReports });
    }
    const metadata = { labels: { added: 'yes' }, finalizers: ['crr.test/added'] };
    const written = await box.patch(REQUESTS, 'queued', { metadata }, { client: own, subresource: 'status' });
    expect(written.metadata.labels).toEqual(request.metadata.labels);
    expect(written.metadata.finalizers).toBeUndefined();
    expect(box.story('app')).toEqual(['start']);
  });

  scenario('has no right to Pods, Secrets or the requests themselves', async (box) => {
    const request = await queuedRequest(box);
    const client = await asDaemon('node1');
    const web = { namespace: box.namespace, name: 'web' };
    const labels = { metadata: { labels: { added: 'yes' } } };
    await box.create(SECRETS, { metadata: { name: 'web' } });
    expect(await client.get(REQUESTS, request.metadata)).toBeDefined();
    for (const call of [
      () => client.get(PODS, web),
      () => client.list(PODS),
      () => client.patch(PODS, web, labels),
      () => client.patch(PODS, web, labels, { subresource: 'status' }),
      () => client.delete(PODS, web),
      () => client.get(SECRETS, web),
      () => client.list(SECRETS, { namespace: box.namespace }),
      () => client.patch(REQUESTS, request.metadata, labels),
      () => client.delete(REQUESTS, request.metadata),
      () => box.request('web', ['app'], { client }),
    ]) {
      expect((await refusalOf(call())).statusCode).toBe(403);
    }
  });
});

scenario("the controller's token changes nothing of a Pod but the gate, the hold and our annotations", async (box) => {
  const annotated = (name, length) => {
    const { metadata, spec } = pod(name, [container('app')], { gated: true });
    const annotations = Object.fromEntries(Array.from({ length }, (_, index) => [`a${index}`, '']));
    return box.start({ metadata: { ...metadata, annotations }, spec });
  };
  await Promise.all([annotated('web', 10), annotated('flood', 5000)]);
  const client = impersonating(userOf('controller'));
  const write = (patch) => box.patch(PODS, 'web', patch, { client, type: 'strategic', subresource: 'status' });
  for (const patch of [
    { metadata: { labels: { app: 'other' } } },
    { metadata: { labels: null } },
    { metadata: { annotations: { other: 'x' } } },
    { metadata: { annotations: { a7: null } } },
    { metadata: { finalizers: ['example.com/hold'] } },
    { status: { phase: 'Failed' } },
    { status: { message: 'x' } },
    { status: { conditions: [{ type: 'Ready', status: 'False' }] } },
    { status: { conditions: [{ type: 'Ready', $patch: 'delete' }] } },
    { metadata: { labels: { 'crr-operator.dev/held': 'true' } } },
    { status: { conditions: [{ type: 'example.com/gate', status: 'True' }] } },
  ]) {
    expect([patch, (await refusalOf(write(patch))).message]).toEqual([
      patch,
      expect.stringContaining('the controller may change'),
    ]);
  }
  const drained = (name) => box.restart(name, ['app'], { strategy: { unreadyGracePeriodSeconds: 0 } });
  for (const { verdict } of await Promise.all(['web', 'flood'].map(drained))) expect(verdict.reason).toBe('Recreated');
  await box.until(PODS, 'web', 'annotated', ({ metadata }) => metadata.annotations[ANNOTATION.lastRestart]);
});

describe("the daemon leaves another Pod's container alone", () => {
  const order = { name: 'app', gracePeriodSeconds: 5, orderTime: new Date().toISOString() };
  const cases = {
    'when an order names it': (containerID) => ({ stopOrders: [{ ...order, containerID }] }),
    'when a claim names it': (containerID) => ({
      stopOrders: [order],
      stopReports: [{ name: 'app', phase: 'RunningHook', containerID, deadline: order.orderTime }],
    }),
  };
  for (const [name, statusFor] of Object.entries(cases)) {
    scenario(name, async (box) => {
      const [other] = await Promise.all([
        box.start(pod('other', [container('app')], { nodeName: 'node1' })),
        queuedRequest(box),
      ]);
      const status = statusFor(other.status.containerStatuses[0].containerID);
      const client = impersonating(userOf('controller'));
      await box.patch(REQUESTS, 'queued', { status }, { client, subresource: 'status' });

      const isAnswered = ({ status }) => ['Failed', 'Stopped'].includes(status.stopReports?.[0].phase);
      const request = await box.until(REQUESTS, 'queued', 'answered', isAnswered);
      expect(request.status.stopReports[0]).toMatchObject({ phase: 'Failed', message: expect.stringMatching(/Pod/) });
      expect(box.story('app', 'other')).toEqual(['start']);
      expect(box.story('app', 'web')).toEqual(['start']);
    });
  }
});

/** Runs in a container of the operator, and tells what its main process is and listens on. */
const INSPECT = `
  const fs = require('fs'), read = (path) => fs.existsSync(path) ? fs.readFileSync(path, 'utf8') : '';
  const rows = (text) => text.split('\\n').map((line) => line.trim().split(/\\s+/));
  const link = (fd) => { try { return fs.readlinkSync('/proc/1/fd/' + fd); } catch { return ''; } };
  const sockets = fs.readdirSync('/proc/1/fd').map(link);
  const token = read('/var/run/secrets/kubernetes.io/serviceaccount/token');
  console.log(JSON.stringify({
    status: Object.fromEntries(rows(read('/proc/1/status')).map(([key, value]) => [key.slice(0, -1), value])),
    mounts: Object.fromEntries(rows(read('/proc/1/mounts')).map(([, path, , options]) => [path, options?.slice(0, 2)])),
    ports: rows(read('/proc/1/net/tcp') + read('/proc/1/net/tcp6'))
      .filter((row) => row[3] === '0A' && sockets.includes('socket:[' + row[9] + ']'))
      .map((row) => parseInt(row[1].split(':')[1], 16)).sort(),
    user: JSON.parse(Buffer.from(token.split('.')[1], 'base64url')).sub,
  }));`;

test.concurrent.each([
  { component: 'webhook', uid: '65532', ports: [8080, 9443], mounts: { '/': 'ro' } },
  { component: 'controller', uid: '65532', ports: [8080], mounts: { '/': 'ro' } },
  { component: 'daemon', uid: '0', ports: [19790], mounts: { '/': 'ro', '/host/run': 'ro', '/kubelet/pods': 'ro' } },
])(
  'the $component runs as user $uid, read-only and without capabilities',
  async ({ component, uid, ports, mounts }) => {
    const [{ metadata }] = await podsOf(component);
    expect(JSON.parse(await inOperator('exec', metadata.name, '--', 'node', '-e', INSPECT))).toMatchObject({
      status: { Uid: uid, CapEff: '0'.repeat(16), CapBnd: '0'.repeat(16), NoNewPrivs: '1', Seccomp: '2' },
      mounts,
      ports,
      user: userOf(component),
    });
  },
);

test.concurrent('the daemon serves only health and metrics', async () => {
  const daemon = await daemonOn('node1');
  const codeOf = async (path, method) => (await askStatus(daemon, path, { method })).code;
  for (const path of ['/healthz', '/readyz', '/metrics']) {
    expect([await codeOf(path, 'GET'), await codeOf(path, 'POST')]).toEqual([200, 404]);
  }
  for (const path of ['/', '/debug/pprof/', '/json/list', '/metrics/x']) expect(await codeOf(path, 'GET')).toBe(404);
});
