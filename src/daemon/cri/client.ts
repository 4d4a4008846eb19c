import { constants } from 'node:os';
import { basename, dirname } from 'node:path';
import { Code, ConnectError } from '@connectrpc/connect';
import type { Signal } from '../../api/request.ts';
import {
  CommandNotFound,
  CONTAINER_NAME_LABEL,
  ExitCodeLost,
  POD_NAME_LABEL,
  POD_NAMESPACE_LABEL,
  POD_UID_LABEL,
  RuntimeUnreachable,
  SignalUnsupported,
  type Instance,
  type Labels,
  type Runtime,
} from '../runtime.ts';
import { sleep } from '../sleep.ts';
import type { Container, Status } from './runtime_pb.ts';
import { connectToRuntime, type Connection } from './transport.ts';

const CALL = { timeoutMs: 10_000 };
const TASK_CALL = { ...CALL, headers: { 'containerd-namespace': 'k8s.io' } };
const TASK_STOPPED = 3;
/** A stop may take this much longer than its grace period. The kubelet allows the same. */
const STOP_TIMEOUT_MARGIN_MS = 120_000;
/** The container is down while its placeholder is created. A slower call goes on, but the restart does not wait for it. */
const PLACEHOLDER_WAIT_MS = 2000;
const STATES: readonly Instance['state'][] = ['created', 'running', 'exited'];
const UNREACHABLE: readonly Code[] = [Code.Unavailable, Code.Aborted, Code.Canceled, Code.DeadlineExceeded];
/**
 * How runc and crun say it. No error code tells this fault from others.
 * The text repeats the tenant's command, so the pattern is anchored, and goes through it a fixed number of times.
 */
const NO_SUCH_PROGRAM = /^(?=.*executable file )(?=.*not found)|^(?=.*exec: ")(?=.*no such file or directory)/s;

/** The Container Runtime Interface, with the differences between containerd, CRI-O and cri-dockerd evened out. */
export class CriClient implements Runtime {
  readonly #connection: Connection;
  #runtimeName = '';

  constructor(socketPath: string) {
    this.#connection = connectToRuntime(socketPath);
  }

  /** Call it first: the runtime's name is part of every container ID. */
  async version(): Promise<string> {
    const { runtimeName, runtimeVersion } = await translated(this.#connection.plain.version({}, { timeoutMs: 2000 }));
    this.#runtimeName = runtimeName;
    return `${runtimeName} ${runtimeVersion}`;
  }

  async find(labels: Labels): Promise<Instance[]> {
    return (await this.#list({ labelSelector: labels })).map((container) => this.#instanceOf(container));
  }

  async inspect(id: string, { isExact = false } = {}): Promise<Instance | undefined> {
    const status = await this.#status(id);
    if (!status) return undefined;
    const instance = this.#instanceOf(status);
    if (instance.state !== 'exited') return { ...instance, ...(isExact && (await this.#exitOfProcess(id))) };
    const ranSeconds = Math.max(0, Number((status.finishedAt - status.startedAt) / 1_000_000_000n));
    return { ...instance, exitCode: status.exitCode, ranSeconds, logPath: status.logPath || undefined };
  }

  async exec(id: string, command: string[], signal: AbortSignal, timeoutSeconds = 0): Promise<number> {
    const { plain, gzip } = this.#connection;
    const request = { ...ref(id), cmd: command, timeout: BigInt(timeoutSeconds) };
    // The exit code comes in one message with the output. containerd sends no message above 16 MiB, which is less
    // output than it collects, but it measures the message after compression. It knows gzip from 1.7 on.
    const call = gzip
      .execSync(request, { signal })
      .catch((error: unknown) => {
        // A runtime without gzip could not read the call, so the command has not run.
        if (!isAnswer(error, Code.Unimplemented)) throw error;
        return plain.execSync(request, { signal });
      })
      .catch((error: unknown) => {
        if (!isAnswer(error, Code.ResourceExhausted)) throw error;
      });
    const response = await translated(call).catch((error: Error) => {
      throw NO_SUCH_PROGRAM.test(error.message) ? new CommandNotFound() : error;
    });
    if (!response) throw new ExitCodeLost('the command printed more than the runtime can return');
    // This is how CRI-O reports a command that it has ended itself.
    if (response.exitCode === -1) throw new ExitCodeLost('the runtime ended the command');
    return response.exitCode;
  }

  async signal(id: string, signal: Signal): Promise<void> {
    if (this.#runtimeName !== 'containerd')
      throw new SignalUnsupported(
        `the node's runtime, ${this.#runtimeName}, cannot send a signal; declare a command, such as ["kill", "-${signal.slice(3)}", "1"]`,
      );
    await translated(this.#connection.tasks.kill({ ...ref(id), signal: constants.signals[signal] }, TASK_CALL));
  }

  async podAnnotations(id: string): Promise<Labels> {
    const [record] = await this.#list({ id: ref(id).containerId });
    if (!record) return {};
    const { status } = await translated(
      this.#connection.plain.podSandboxStatus({ podSandboxId: record.podSandboxId }, CALL),
    );
    return status?.annotations ?? {};
  }

  async stop(id: string, timeoutSeconds: number): Promise<void> {
    // The library's timeoutMs would overflow for a long grace period.
    const over = new AbortController();
    void sleep(timeoutSeconds * 1000 + STOP_TIMEOUT_MARGIN_MS, over.signal).then(() => over.abort());
    try {
      const request = { ...ref(id), timeout: BigInt(timeoutSeconds) };
      await this.#unlessGone(id, this.#connection.plain.stopContainer(request, { signal: over.signal }));
    } finally {
      over.abort();
    }
  }

  async remove(id: string): Promise<void> {
    await this.#unlessGone(id, this.#connection.plain.removeContainer(ref(id), CALL));
  }

  /**
   * The kubelet deletes a log file only together with a record that names it. So this creates a placeholder: a record
   * in the same Pod, with the same log file, that is never started. It has another container name, so it causes no
   * back-off. The kubelet's garbage collection keeps the newest record of each name, and with it the newest log file,
   * from which the kubelet works out restartCount.
   */
  async handOverLog(id: string): Promise<void> {
    // CRI-O would run a process for each placeholder. cri-dockerd removes the log with the record.
    if (this.#runtimeName !== 'containerd') return;
    const [[record], status] = await Promise.all([this.#list({ id: ref(id).containerId }), this.#status(id)]);
    if (!record || !status?.logPath) return;
    const { labels, podSandboxId, imageRef, metadata } = record;
    // No container in a Pod can have a dot in its name.
    const name = `${labels[CONTAINER_NAME_LABEL]}.log`;
    const pod = { name: labels[POD_NAME_LABEL], namespace: labels[POD_NAMESPACE_LABEL], uid: labels[POD_UID_LABEL] };
    const placeholder = {
      podSandboxId,
      sandboxConfig: { metadata: pod, logDirectory: dirname(status.logPath), linux: {} },
      config: {
        metadata: { name, attempt: metadata?.attempt },
        image: { image: imageRef },
        // Not a program, so even a start by hand runs nothing.
        command: ['/dev/null'],
        labels: { ...labels, [CONTAINER_NAME_LABEL]: name },
        annotations: { 'io.kubernetes.container.restartCount': String(metadata?.attempt ?? 0) },
        logPath: basename(status.logPath),
        linux: {},
      },
    };
    const created = translated(this.#connection.plain.createContainer(placeholder, CALL));
    const over = new AbortController();
    await Promise.race([created, sleep(PLACEHOLDER_WAIT_MS, over.signal)]).finally(() => over.abort());
  }

  close(): void {
    this.#connection.close();
  }

  async #list(filter: { id: string } | { labelSelector: Labels }): Promise<Container[]> {
    return (await translated(this.#connection.plain.listContainers({ filter }, CALL))).containers;
  }

  /** CRI shows an exit only after containerd has cleaned up, which takes seconds on a busy node. */
  async #exitOfProcess(id: string): Promise<Pick<Instance, 'state' | 'exitCode'> | undefined> {
    if (this.#runtimeName !== 'containerd') return undefined;
    try {
      const { process } = await this.#connection.tasks.get(ref(id), TASK_CALL);
      return process?.status === TASK_STOPPED ? { state: 'exited', exitCode: process.exitStatus } : undefined;
    } catch (error) {
      return isAnswer(error, Code.NotFound) ? { state: 'exited' } : undefined;
    }
  }

  async #status(id: string): Promise<Status | undefined> {
    return (await this.#unlessGone(id, this.#connection.plain.containerStatus(ref(id), CALL)))?.status;
  }

  /** Resolves to undefined if the call failed because the runtime does not know the ID. */
  #unlessGone<T>(id: string, call: Promise<T>): Promise<T | undefined> {
    const { containerId } = ref(id);
    const tolerant = call.catch(async (error: unknown) => {
      if (isAnswer(error, Code.NotFound)) return undefined;
      // cri-dockerd gives the code Unknown for this as for any other fault, so only a list can tell them apart.
      if (!isAnswer(error, Code.Unknown)) throw error;
      const { containers } = await this.#connection.plain.listContainers({ filter: { id: containerId } }, CALL);
      if (containers.length > 0) throw error;
      return undefined;
    });
    return translated(tolerant);
  }

  #instanceOf({ id, state, metadata, labels }: Container | Status): Instance {
    const restartCount = metadata?.attempt ?? 0;
    return { id: `${this.#runtimeName}://${id}`, state: STATES[state] ?? 'unknown', restartCount, labels };
  }
}

function ref(id: string): { containerId: string } {
  return { containerId: id.replace(/^[^:]*:\/\//, '') };
}

/** Whether the runtime itself sent this error. The library uses the same codes for faults of the connection. */
function isAnswer(thrown: unknown, expected?: Code): boolean {
  const { code, rawMessage, metadata } = ConnectError.from(thrown);
  // containerd accepts calls before it is ready, and fails them with this message.
  return metadata.has('grpc-status') && !rawMessage.includes('not initialized yet') && code === (expected ?? code);
}

async function translated<T>(call: Promise<T>): Promise<T> {
  try {
    return await call;
  } catch (thrown) {
    const { code, rawMessage } = ConnectError.from(thrown);
    // A runtime resets the stream if its error message is too long for a header. That is a refusal too.
    const isRefusal = isAnswer(thrown) ? !UNREACHABLE.includes(code) : rawMessage.includes('INTERNAL_ERROR');
    throw isRefusal ? new Error(rawMessage) : new RuntimeUnreachable(rawMessage);
  }
}
