import { connect } from 'node:net';
import { Code, ConnectError, createClient, type Client } from '@connectrpc/connect';
import { createGrpcTransport, Http2SessionManager } from '@connectrpc/connect-node';
import { RuntimeUnreachable, type Instance, type Labels, type Runtime } from '../runtime.ts';
import { sleep } from '../sleep.ts';
import { RuntimeService, type Container, type Status } from './runtime_pb.ts';

const CALL = { timeoutMs: 10_000 };
/** On top of the grace period, as the kubelet allows. */
const STOP_PATIENCE_MS = 120_000;
const STATES: readonly Instance['state'][] = ['created', 'running', 'exited'];
const UNREACHABLE: readonly Code[] = [Code.Unavailable, Code.Aborted, Code.Canceled, Code.DeadlineExceeded];

/** CRI over gRPC on a Unix socket. It reconnects by itself. */
export class CriClient implements Runtime {
  readonly #session: Http2SessionManager;
  readonly #service: Client<typeof RuntimeService>;
  #idPrefix = '';

  constructor(socketPath: string) {
    const baseUrl = 'http://localhost';
    this.#session = new Http2SessionManager(baseUrl, {}, { createConnection: () => connect(socketPath) });
    this.#service = createClient(RuntimeService, createGrpcTransport({ baseUrl, sessionManager: this.#session }));
  }

  /** Call it first: the runtime's name is part of every container ID. */
  async version(): Promise<string> {
    const { runtimeName, runtimeVersion } = await translated(this.#service.version({}, { timeoutMs: 2000 }));
    this.#idPrefix = `${runtimeName}://`;
    return `${runtimeName} ${runtimeVersion}`;
  }

  async find(labels: Labels): Promise<Instance[]> {
    const { containers } = await translated(this.#service.listContainers({ filter: { labelSelector: labels } }, CALL));
    return containers.map((container) => this.#instanceOf(container));
  }

  async inspect(id: string): Promise<Instance | undefined> {
    const { status } = (await translated(this.#service.containerStatus(ref(id), CALL).catch(ignoreNotFound))) ?? {};
    if (!status) return undefined;
    const instance = this.#instanceOf(status);
    if (instance.state !== 'exited') return instance;
    const ranSeconds = Math.max(0, Number((status.finishedAt - status.startedAt) / 1_000_000_000n));
    return { ...instance, exitCode: status.exitCode, ranSeconds };
  }

  async exec(id: string, command: string[], signal: AbortSignal): Promise<number> {
    return (await translated(this.#service.execSync({ ...ref(id), cmd: command }, { signal }))).exitCode;
  }

  async stop(id: string, timeoutSeconds: number): Promise<void> {
    // Not the library's timeoutMs, which overflows for a long grace period.
    const over = new AbortController();
    void sleep(timeoutSeconds * 1000 + STOP_PATIENCE_MS, over.signal).then(() => over.abort());
    try {
      const request = { ...ref(id), timeout: BigInt(timeoutSeconds) };
      await translated(this.#service.stopContainer(request, { signal: over.signal }).catch(ignoreNotFound));
    } finally {
      over.abort();
    }
  }

  async remove(id: string): Promise<void> {
    await translated(this.#service.removeContainer(ref(id), CALL).catch(ignoreNotFound));
  }

  close(): void {
    this.#session.abort();
  }

  #instanceOf({ id, state, metadata, labels }: Container | Status): Instance {
    return { id: this.#idPrefix + id, state: STATES[state] ?? 'unknown', restartCount: metadata?.attempt ?? 0, labels };
  }
}

function ref(id: string): { containerId: string } {
  return { containerId: id.replace(/^[^:]*:\/\//, '') };
}

function ignoreNotFound(error: unknown): undefined {
  if (ConnectError.from(error).code !== Code.NotFound) throw error;
}

async function translated<T>(call: Promise<T>): Promise<T> {
  try {
    return await call;
  } catch (thrown) {
    const { code, rawMessage, metadata } = ConnectError.from(thrown);
    // Only an answer from the runtime carries a gRPC status. containerd answers before it is ready, too.
    const isAnswer = metadata.has('grpc-status') && !rawMessage.includes('not initialized yet');
    throw isAnswer && !UNREACHABLE.includes(code) ? new Error(rawMessage) : new RuntimeUnreachable(rawMessage);
  }
}
