// One upgrade sets all the values that this file tries. The tests run in order.
// The daemons reach containerd through relays: node1's behaves like CRI-O, and node2's like cri-dockerd.
import { chownSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { REQUESTS } from '../../src/api/resources.ts';
import { CriClient } from '../../src/daemon/cri/client.ts';
import { succeededConditionOf } from '../../src/domain/condition.ts';
import { isReady } from '../../src/domain/pod.ts';
import { startUpgrade } from '../support/chart.ts';
import { hack, until } from '../support/cluster.ts';
import { onNode, startRelay } from '../support/cri-relay.ts';
import { askStatus, daemonOn, logLinesOf, podsOf, restoreDefaults, untilRolledOut } from '../support/operator.ts';
import { container, execHook, nodeContainer, pod, READY_ONLY_AT_FIRST } from '../support/pods.ts';
import { awaitSignal, uptime } from '../support/sandbox.ts';
import { inSandbox } from '../support/scenario.ts';

const FOLDER = '/run/elsewhere';
const SOCKET = `${FOLDER}/cri.sock`;
const relays = {};

beforeAll(() => {
  const values = [
    `daemon.runtimeSocket=unix:///var${SOCKET}`,
    'daemon.hooksDialPodIPsOnly=true',
    'controller.stallSeconds=5',
  ];
  return startUpgrade(['--set', values.join()]);
});

afterAll(async () => {
  await restoreDefaults();
  for (const relay of Object.values(relays)) relay.close();
});

test(
  'without its socket a daemon stays up and says what it tried, as does a request; both go on when it appears',
  inSandbox(async (box) => {
    const daemon = await until('a daemon without a socket', async () => {
      for (const candidate of await podsOf('daemon')) {
        const answer = await askStatus(candidate, '/readyz').catch(() => undefined);
        if (answer?.code === 503 && answer.text.includes(`tried ${SOCKET} (not found)`)) return candidate;
      }
    });
    const { nodeName } = daemon.spec;
    expect((await askStatus(daemon, '/healthz')).code).toBe(200);
    expect((await logLinesOf([daemon])).join()).toMatch(/cri\.sock \(not found\).*daemon\.runtimeSocket/);

    await box.start(pod('web', [container('app')], { nodeName }));
    const request = await box.request('web', ['app'], { activeDeadlineSeconds: 200 });
    const first = await box.until(REQUESTS, request.metadata.name, 'a status', succeededConditionOf);
    expect(succeededConditionOf(first)).toMatchObject({
      reason: 'WaitingForDaemon',
      message: expect.stringContaining(nodeName),
    });
    const current = async () => (await podsOf('daemon')).find(({ metadata }) => metadata.uid === daemon.metadata.uid);
    expect(isReady(await current())).toBe(false);
    expect(box.story('app')).toEqual(['start']);

    // The sockets belong to someone else at first. Without capabilities, not even user 0 may open them.
    relays.node1 = await startRelay('node1', SOCKET, 'cri-o', { owner: 1234 });
    relays.node2 = await startRelay('node2', SOCKET, 'cri-dockerd', { owner: 1234 });
    const denied = await until('the daemon to be denied', async () => {
      const { text } = await askStatus(daemon, '/readyz');
      return !text.includes('(not found)') && text;
    });
    expect(denied).toMatch(/cri\.sock \(permission denied\).*daemon\.runAsUser.*spc_t/);

    for (const node of Object.keys(relays)) chownSync(onNode(node, SOCKET), 0, 0);
    expect((await box.settled(request)).verdict.reason).toBe('Recreated');
    await box.saw('app', 'start', { nth: 2 });
    await untilRolledOut();
    const { spec, status } = await current();
    expect(status.containerStatuses[0].restartCount).toBe(0);
    expect(spec.volumes.flatMap(({ hostPath }) => hostPath?.path ?? [])).toEqual([FOLDER, '/var/lib/kubelet/pods']);
  }),
);

test.each([
  ['CRI-O', 'node1'],
  ['cri-dockerd', 'node2'],
])('behind a relay like %s, hooks count by their exit code and containers restart', (_, nodeName) =>
  inSandbox(async (box) => {
    const containers = [container('app', { lifecycle: execHook() }), container('b', { lifecycle: execHook('exit 3') })];
    await box.start(pod('web', containers, { nodeName }));
    const { verdict, states } = await box.restart('web', ['app', 'b']);

    expect(verdict.reason).toBe('Recreated');
    expect(states.map(({ hook }) => hook)).toEqual([
      { outcome: 'Succeeded' },
      { outcome: 'Failed', message: 'the command exited with code 3' },
    ]);
    await box.saw('app', 'start', { nth: 2 });
    expect(box.story('app')).toEqual(['start', 'hook', 'hook-end', 'term', 'exit', 'start']);
    expect(relays[nodeName].stopped).toContain(states[0].previousContainerID.split('//')[1]);
  })(),
);

test.each([
  ['CRI-O', 'node1'],
  ['cri-dockerd', 'node2'],
])('behind a relay like %s, a container that the runtime does not know counts as gone', async (_, node) => {
  const client = new CriClient(onNode(node, SOCKET));
  const id = `containerd://${'0'.repeat(64)}`;
  const answers = await Promise.all([client.inspect(id), client.stop(id, 2), client.remove(id)]).finally(() =>
    client.close(),
  );
  expect(answers).toEqual([undefined, undefined, undefined]);
});

test(
  'behind a relay like CRI-O, which refuses exec during a stop, a daemon that dies at the signal keeps the result of the hook',
  inSandbox(async (box) => {
    await box.start(
      pod('web', [container('app', { lifecycle: execHook(), onTerm: awaitSignal('go') })], { nodeName: 'node1' }),
    );
    const daemonID = (await daemonOn('node1')).status.containerStatuses[0].containerID.split('//')[1];
    const { stopped } = relays.node1;
    const earlier = stopped.length;
    const request = await box.request('web', ['app'], { strategy: { terminationGracePeriodSeconds: 120 } });
    await until('the signal', () => stopped.length > earlier, { everyMs: 5 });
    await hack('node', 1, 'ctr', '-n', 'k8s.io', 'tasks', 'kill', '-s', 'KILL', daemonID);
    await until('the next daemon to resume the stop', () => stopped.length > earlier + 1);
    box.signal('go');

    expect((await box.settled(request)).states).toMatchObject([{ phase: 'Succeeded', hook: { outcome: 'Succeeded' } }]);
    await box.saw('app', 'start', { nth: 2 });
    expect(box.story('app')).toEqual(['start', 'hook', 'hook-end', 'term', 'exit', 'start']);
  }),
);

test(
  'daemon.hooksDialPodIPsOnly keeps a hook from reaching another Pod',
  inSandbox(async (box) => {
    const server = `require('http').createServer(({ url }, response) => { say(url); response.end(); }).listen(8080, started);`;
    const hook = (httpGet) => ({ lifecycle: { preStop: { httpGet: { port: 8080, ...httpGet } } } });
    const neighbour = await box.start(pod('neighbour', [nodeContainer('neighbour', server)], { nodeName: 'node1' }));
    const containers = [
      container('outward', hook({ host: neighbour.status.podIP, path: '/outward' })),
      nodeContainer('inward', server, hook({ path: '/inward' })),
    ];
    await box.start(pod('web', containers, { nodeName: 'node1' }));

    const { states } = await box.restart('web', ['outward', 'inward'], { activeDeadlineSeconds: 200 });
    expect(states.map(({ hook }) => hook)).toEqual([
      { outcome: 'Failed', message: expect.stringContaining("only the Pod's own IPs") },
      { outcome: 'Succeeded' },
    ]);
    expect(box.story('neighbour')).toEqual(['start']);
    expect(box.story('inward')).toContain('/inward');
  }),
);

test(
  'controller.stallSeconds ends a request that makes no progress',
  inSandbox(async (box) => {
    await box.start(pod('web', [container('app', READY_ONLY_AT_FIRST)]));
    const start = uptime();
    const { verdict } = await box.restart('web', ['app'], { strategy: { terminationGracePeriodSeconds: 1 } });
    expect(verdict).toMatchObject({
      reason: 'DeadlineExceeded',
      message: expect.stringContaining('no progress for 6 s'),
    });
    expect(uptime() - start).toBeGreaterThanOrEqual(6);
  }),
);
