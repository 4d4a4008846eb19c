import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { codeOf } from './failure.ts';

export interface Output {
  /** Null if a signal ended the program. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface SubprocessOptions {
  env: NodeJS.ProcessEnv;
  argv0?: string;
  stdin?: 'inherit' | 'ignore';
  stderr?: 'inherit' | 'pipe';
}

/** Runs a program to its end, without a shell. It throws only if the program cannot be started. */
export async function runSubprocess(
  command: string,
  args: readonly string[],
  { env, argv0, stdin = 'ignore', stderr = 'pipe' }: SubprocessOptions,
): Promise<Output> {
  const child = spawn(command, args, { env, argv0, stdio: [stdin, 'pipe', stderr] });
  await once(child, 'spawn');
  const [out, err] = await Promise.all([
    child.stdout ? text(child.stdout) : '',
    child.stderr ? text(child.stderr) : '',
    once(child, 'close'),
  ]);
  return { code: child.exitCode, stdout: out, stderr: err };
}

/** Runs the kubectl that called the plugin, or else the one on the PATH. Undefined if there is none. */
export async function runKubectl(args: readonly string[], options: SubprocessOptions): Promise<Output | undefined> {
  // A kuberc's default flags could change what is printed. k3s is kubectl only if it is called by that name.
  const asKubectl = { ...options, env: { ...options.env, KUBERC: 'off' }, argv0: 'kubectl' };
  // kubectl sets the variable from 1.37. Before that, scripts used the name for other things, such as a folder.
  const caller = options.env.KUBECTL_PATH;
  const output = caller && (await runSubprocess(caller, args, asKubectl).catch(() => undefined));
  if (output) return output;
  return runSubprocess('kubectl', args, asKubectl).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
    return undefined;
  });
}
