import { expect, test } from '@jest/globals';
import { matchesPod } from '../../../src/domain/admitted.ts';
import { adviseOnPod } from '../../../src/domain/advice/pod.ts';
import { expectedBackOffSeconds } from '../../../src/domain/back-off.ts';
import { fillIn, putBack } from '../../../src/webhook/request/mutation.ts';
import { isStampedFor, podMismatches } from '../../../src/webhook/request/problems.ts';
import { reviewOf } from '../../../src/webhook/review.ts';
import { admitted, instance, podWith, START_MS } from '../request/builders.ts';

const httpGet = { port: 'admin', path: '/', scheme: 'HTTP' };
const app = {
  name: 'app',
  ports: [{ name: 'admin', containerPort: 9000, protocol: 'TCP' }],
  lifecycle: { preStop: { httpGet } },
};
const pod = podWith(instance(0), { spec: { containers: [app] } });
const wire = (object) => JSON.parse(JSON.stringify(object));
const warningsOf = (...facts) => reviewOf({}, { warnings: [...adviseOnPod(...facts)] }).response.warnings ?? [];
const stored = wire(admitted(pod));

test('reinvocation finds no mismatch, and patches nothing', () => {
  const mutated = fillIn(stored, pod, { requester: { username: 'user', groups: [] } });
  expect(podMismatches(stored, pod)).toEqual([]);
  expect(reviewOf({ uid: '1', object: stored }, { mutated }).response.patch).toBeUndefined();
});

test("a manifest may leave out the Pod's defaults, at creation and when it is applied again", () => {
  const containers = [
    { name: 'app', preStop: { httpGet: { port: 'admin' } }, ports: [{ name: 'admin', containerPort: 9000 }] },
  ];
  const manifest = { metadata: {}, spec: { podName: 'web', containers } };
  expect(podMismatches(manifest, pod)).toEqual([]);
  expect(wire(putBack(manifest, stored)).spec).toEqual(stored.spec);
});

test('a hook field of a later Kubernetes, which the API server would prune, does not break the check', () => {
  const later = podWith(instance(0), {
    spec: { containers: [{ ...app, lifecycle: { preStop: { httpGet: { ...httpGet, protocol: 'HTTP2' } } } }] },
  });
  expect(matchesPod(stored, later)).toBe(true);
});

test.each([
  ['the hook', ({ spec }) => (spec.containers[0].preStop.httpGet.host = 'elsewhere.test')],
  ['the ports', ({ spec }) => (spec.containers[0].ports[0].containerPort = 22)],
  ['the node', ({ metadata }) => (metadata.annotations['crr-operator.dev/node-name'] = 'other')],
])('a request no longer matches its Pod after a change to %s', (_, change) => {
  const changed = wire(stored);
  change(changed);
  expect(matchesPod(changed, pod)).toBe(false);
});

test('the validating pass tells a request that was filled in for this user from any other', () => {
  const bare = { ...stored, spec: { podName: 'web', containers: [{ name: 'app' }] } };
  expect([isStampedFor(stored, 'user'), isStampedFor(stored, 'other'), isStampedFor(bare, 'user')]).toEqual([
    true,
    false,
    false,
  ]);
});

test('a rule that may restart all containers is warned of', () => {
  const container = { name: 'app', restartPolicy: 'Always', restartPolicyRules: [{ action: 'RestartAllContainers' }] };
  expect(warningsOf(stored.spec, podWith(instance(0), { spec: { containers: [container] } }), START_MS)).toEqual([
    expect.stringContaining('may restart every container'),
  ]);
});

test.each([
  ['app:1', 'Always', 1],
  [`app:1@sha256:${'0'.repeat(64)}`, 'Always', 0],
  ['app:1', 'IfNotPresent', 0],
])('the image %s under imagePullPolicy %s gets %d warnings of a pull', (image, imagePullPolicy, count) => {
  const pulling = podWith(instance(0), { spec: { containers: [{ name: 'app', image, imagePullPolicy }] } });
  expect(warningsOf(stored.spec, pulling, START_MS)).toEqual(
    Array(count).fill(expect.stringContaining('pulls "app:1"')),
  );
});

const ago = (seconds) => new Date(START_MS - seconds * 1000).toISOString();

test.each([
  { restarts: 0, ran: 5, waited: undefined, expected: 0 },
  { restarts: 1, ran: 5, waited: 1, expected: 10 },
  { restarts: 3, ran: 5, waited: 28, expected: 40 },
  { restarts: 50, ran: 5, waited: 1, expected: 10 },
  { restarts: 50, ran: 5, waited: 310, expected: 300 },
  { restarts: 50, ran: 601, waited: 310, expected: 0 },
  { restarts: 4, ran: 5, waited: undefined, expected: 80 },
])(
  'after $restarts restarts and a wait of $waited s, a run of $ran s meets $expected s of back-off',
  ({ restarts, ran, waited, expected }) => {
    const lastState = waited && { terminated: { finishedAt: ago(ran + waited) } };
    expect(
      expectedBackOffSeconds(instance(restarts, { state: { running: { startedAt: ago(ran) } }, lastState }), START_MS),
    ).toBe(expected);
  },
);

test.each([
  { name: 'gRPC', fields: { livenessProbe: { grpc: { port: 9000 } } }, isWarned: true },
  {
    name: 'a named port',
    fields: { ports: [{ name: 'p', containerPort: 9000 }], livenessProbe: { httpGet: { port: 'p' } } },
    isWarned: true,
  },
  {
    name: 'a port that the restarted one only probes',
    fields: { livenessProbe: { httpGet: { port: 9001 } } },
    isWarned: false,
  },
  {
    name: 'a startup probe that has not passed',
    fields: { startupProbe: { tcpSocket: { port: 9000 } } },
    isWarned: true,
  },
  {
    name: 'a startup probe that has passed',
    fields: { startupProbe: { tcpSocket: { port: 9000 } } },
    started: true,
    isWarned: false,
  },
  { name: 'another host', fields: { livenessProbe: { httpGet: { host: 'db.test', port: 9000 } } }, isWarned: false },
  { name: 'a readiness probe', fields: { readinessProbe: { httpGet: { port: 9000 } } }, isWarned: false },
])("a neighbour's probe with $name is warned of: $isWarned", ({ fields, started, isWarned }) => {
  const containers = [
    { ...app, readinessProbe: { tcpSocket: { port: 9001 } } },
    { name: 'other', ...fields },
  ];
  const probed = { metadata: {}, spec: { containers }, status: { containerStatuses: [{ name: 'other', started }] } };
  expect(warningsOf(stored.spec, probed, START_MS).join().includes('may restart other too')).toBe(isWarned);
});
