import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, isIP } from 'node:net';
import type { HookResult, RequestedContainer, StopOrder } from '../../api/request.ts';
import { SIGKILL_EXIT_CODE } from '../../domain/pod.ts';
import { quote } from '../../kube/text.ts';
import { execProblemOf, exitWithin, RETRY_MS, RuntimeUnreachable, type Runtime } from '../runtime.ts';
import { sleep } from '../sleep.ts';
import { runHttpHook } from './http.ts';
import { HookError, refusalOf, resolvePort } from './target.ts';

export interface HookCall {
  container: RequestedContainer;
  order: StopOrder;
  containerID: string;
  /** Aborts when the container has exited. */
  signal: AbortSignal;
}

export interface HookSettings {
  runtime: Runtime;
  podIPsOnly: boolean;
}

const EXIT_WAIT_MS = 3000;

/** The hook's command was killed, as every process of a container is when the container exits. */
class CommandKilled extends HookError {}

/** Runs a preStop hook. It never throws, and its result holds nothing of the hook's headers or output. */
export async function runHook(call: HookCall, settings: HookSettings): Promise<HookResult> {
  try {
    await dispatch(call, settings);
    return { outcome: 'Succeeded' };
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code ?? 'an error';
    // Some hooks, such as that of ingress-nginx, tell their container to exit, and are cut off when it does.
    const wasCutOff = error instanceof CommandKilled || cause === 'ECONNRESET';
    if (wasCutOff && (await exitsByItself(call, settings.runtime))) return { outcome: 'Succeeded' };
    return {
      outcome: 'Failed',
      message: error instanceof HookError ? error.message : `the connection failed with ${cause}`,
    };
  }
}

/** A container that was killed, as for lack of memory, did not exit because its hook asked it to. */
async function exitsByItself({ containerID, signal }: HookCall, runtime: Runtime): Promise<boolean> {
  const exited = await exitWithin(runtime, containerID, EXIT_WAIT_MS, signal);
  return exited !== undefined && exited.exitCode !== SIGKILL_EXIT_CODE;
}

async function dispatch(call: HookCall, settings: HookSettings): Promise<void> {
  const { container, signal } = call;
  const { exec, httpGet, tcpSocket, sleep: pause } = container.preStop ?? {};
  if (exec) return runCommand(exec.command ?? [], call, settings.runtime);
  if (pause) return sleep(pause.seconds * 1000, signal);
  const target = httpGet ?? tcpSocket;
  if (!target) return;

  const port = resolvePort(target.port, container.ports);
  const address = await resolveAddress(target.host, call.order, settings);
  if (httpGet) return runHttpHook(httpGet, address, port, signal);
  const socket = connect({ host: address, port, signal });
  await once(socket, 'connect').finally(() => socket.destroy());
}

async function runCommand(command: string[], { containerID, signal }: HookCall, runtime: Runtime): Promise<void> {
  while (!signal.aborted) {
    const exitCode = await runtime.exec(containerID, command, signal).catch((error: unknown) => {
      const problem = execProblemOf(error, command);
      if (problem) throw new HookError(problem);
      // The runtime's error message is not shown, because it may quote the command's output.
      if (!(error instanceof RuntimeUnreachable)) throw new HookError('the runtime could not run the command');
    });
    if (exitCode === 0) return;
    const Failure = exitCode === SIGKILL_EXIT_CODE ? CommandKilled : HookError;
    if (exitCode !== undefined) throw new Failure(`the command exited with code ${exitCode}`);
    await sleep(RETRY_MS, signal);
  }
}

async function resolveAddress(
  host: string | undefined,
  order: StopOrder,
  { podIPsOnly }: HookSettings,
): Promise<string> {
  const { podIPs = [], hostNetwork = false } = order;
  const name = host || podIPs[0];
  if (!name) throw new HookError('the Pod has no IP yet');
  const { address } = isIP(name)
    ? { address: name }
    : await lookup(name).catch(() => {
        throw new HookError(`host ${quote(name)} does not resolve`);
      });
  const refusal = refusalOf(address, { podIPs, hostNetwork, podIPsOnly });
  if (refusal) throw new HookError(`${address} was not dialled: ${refusal}`);
  return address;
}
