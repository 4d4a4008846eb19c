// Answers that neither containerd nor a relay in front of it can be made to give.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http2';
import { tmpdir } from 'node:os';
import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { Code, ConnectError } from '@connectrpc/connect';
import { connectNodeAdapter } from '@connectrpc/connect-node';
import { expect, test } from '@jest/globals';
import { CriClient } from '../../../src/daemon/cri/client.ts';
import { ChunkReader, readKnownFields } from '../../../src/daemon/cri/known-fields.ts';
import { ContainerStatusResponseSchema, RuntimeService, StatusSchema } from '../../../src/daemon/cri/runtime_pb.ts';
import { runHook } from '../../../src/daemon/hooks/run.ts';
import { RuntimeUnreachable, SignalUnsupported } from '../../../src/daemon/runtime.ts';
import { afterThisTest } from '../kube/mock-server.ts';

async function runtimeWith(methods) {
  const dir = mkdtempSync(`${tmpdir()}/cri-`);
  const server = createServer(connectNodeAdapter({ routes: (router) => router.service(RuntimeService, methods) }));
  await once(server.listen(`${dir}/cri.sock`), 'listening');
  const client = new CriClient(`${dir}/cri.sock`);
  afterThisTest(() => {
    client.close();
    server.close();
    rmSync(dir, { recursive: true });
  });
  return { client, server };
}

async function* inChunks(bytes, size) {
  for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
}

const field = (number, bytes) => new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(bytes).finish();

test.each([1, 7, 16_384])(
  'annotations and long labels are dropped from an answer that comes in chunks of %i bytes',
  async (size) => {
    const kept = { id: 'abc', metadata: { attempt: 300 }, startedAt: 2n ** 62n, exitCode: -1, labels: { short: 'é' } };
    const status = toBinary(
      StatusSchema,
      create(StatusSchema, { ...kept, labels: { long: 'x'.repeat(5000), ...kept.labels } }),
    );
    const answer = field(1, Buffer.concat([field(13, Buffer.alloc(20_000)), status]));

    const copy = await readKnownFields(new ChunkReader(inChunks(answer, size)), ContainerStatusResponseSchema);
    expect(copy.length).toBeLessThan(60);
    expect(fromBinary(ContainerStatusResponseSchema, copy).status).toEqual(create(StatusSchema, kept));
  },
);

test('an answer that breaks off is an error, and not an exit code of 0', async () => {
  const reader = new ChunkReader(inChunks(field(1, Buffer.alloc(100)).subarray(0, 50), 7));
  await expect(readKnownFields(reader, RuntimeService.method.execSync.output)).rejects.toThrow('breaks off');
});

test('an answer with more labels than any container needs is refused', async () => {
  const labels = Object.fromEntries(Array.from({ length: 100 }, (_, i) => [`l${i}`, 'x'.repeat(4000)]));
  const { client } = await runtimeWith({ containerStatus: () => ({ status: { labels } }) });
  await expect(client.inspect('docker://abc')).rejects.toThrow('bytes of labels');
});

test("CRI-O's exit code -1 fails the hook, and is not shown as the command's own", async () => {
  const { client } = await runtimeWith({ execSync: () => ({ exitCode: -1 }) });
  const container = { preStop: { exec: { command: ['drain'] } } };
  const call = { container, containerID: 'cri-o://abc', signal: new AbortController().signal };
  expect(await runHook(call, { runtime: client })).toEqual({
    outcome: 'Failed',
    message: 'the runtime ended the command, so its exit code is unknown',
  });
});

test('a runtime other than containerd is sent no signal, and the error names a command that would do', async () => {
  const { client } = await runtimeWith({ version: () => ({ runtimeName: 'cri-o' }) });
  await client.version();
  const refusal = client.signal('cri-o://abc', 'SIGUSR2');
  await expect(refusal).rejects.toThrow(SignalUnsupported);
  await expect(refusal).rejects.toThrow('["kill", "-USR2", "1"]');
});

test('the code Unknown stays an error while the runtime lists the container', async () => {
  const { client } = await runtimeWith({
    stopContainer: () => Promise.reject(new ConnectError('cannot kill', Code.Unknown)),
    listContainers: ({ filter }) => ({ containers: [{ id: filter.id }] }),
  });
  await expect(client.stop('docker://abc', 2)).rejects.toThrow('cannot kill');
});

test('a connection that breaks during a call is no refusal', async () => {
  const sessions = [];
  const { client, server } = await runtimeWith({ execSync: () => new Promise(() => sessions[0].destroy()) });
  server.on('session', (session) => sessions.push(session));
  await expect(client.exec('abc', ['drain'], new AbortController().signal)).rejects.toBeInstanceOf(RuntimeUnreachable);
});

test.each([
  ['containerd', [['/logs/app', '7.log', 'app.log']]],
  ['cri-o', []],
  ['docker', []],
])('only containerd gets a placeholder for a log file: %s', async (runtimeName, expected) => {
  const created = [];
  const { client } = await runtimeWith({
    version: () => ({ runtimeName }),
    listContainers: () => ({ containers: [{ labels: { 'io.kubernetes.container.name': 'app' } }] }),
    containerStatus: () => ({ status: { logPath: '/logs/app/7.log' } }),
    createContainer({ config, sandboxConfig }) {
      created.push([sandboxConfig.logDirectory, config.logPath, config.labels['io.kubernetes.container.name']]);
      return {};
    },
  });
  await client.version();
  await client.handOverLog('abc');
  expect(created).toEqual(expected);
});
