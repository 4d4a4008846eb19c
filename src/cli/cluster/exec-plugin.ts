import { readFileSync } from 'node:fs';
import { named } from '../../kube/object.ts';
import { messageOf } from '../../kube/text.ts';
import { CliError } from '../exit.ts';
import type { Context } from './context.ts';
import { codeOf } from './failure.ts';
import { permittedCommand } from './kuberc.ts';
import type { Credential } from './login.ts';
import { runSubprocess } from './subprocess.ts';

/**
 * Runs the user's credential plugin. client-node can run one too, but it hides the plugin's stderr and gives it no
 * terminal, so a login that shows a code or asks for a password would hang.
 */
export async function runExecPlugin({ cluster, user: { exec = {} }, source }: Context): Promise<Credential> {
  const plugin = `the kubeconfig's credential plugin ${exec.command ?? ''}`;
  const interactive = process.stdin.isTTY === true && exec.interactiveMode !== 'Never';
  if (exec.interactiveMode === 'Always' && !interactive) {
    throw new CliError(`${plugin} needs a terminal`, 'Its interactiveMode is Always. Run this command in a terminal.');
  }
  const spec = { interactive, ...(exec.provideClusterInfo && { cluster: clusterInfo(cluster) }) };
  const env = {
    ...source.env,
    ...Object.fromEntries(exec.env?.map(({ name, value }) => [name, value]) ?? []),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
  };
  const command = permittedCommand(exec.command ?? '', source.env);

  const options = { env, stdin: interactive ? 'inherit' : 'ignore', stderr: 'inherit' } as const;
  const { code, stdout } = await runSubprocess(command, exec.args ?? [], options).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT') throw new CliError(`${plugin} is not installed`, exec.installHint);
    // The whole message could quote an argument or a variable, which may be a client secret.
    throw new CliError(`${plugin} cannot be started: ${codeOf(error) || messageOf(error)}`);
  });
  if (code !== 0) throw new CliError(`${plugin} failed`, 'Log in again, then retry.');
  const credential = parseCredential(stdout);
  if (!credential?.token && !credential?.clientKeyData) throw new CliError(`${plugin} printed no ExecCredential`);
  return credential;
}

/** An ExecCredential's `spec.cluster`: the authority is inline, and the extension for plugins becomes `config`. */
function clusterInfo({ extensions, 'certificate-authority': caFile, ...cluster }: Context['cluster']): object {
  return {
    ...cluster,
    ...(caFile && { 'certificate-authority-data': readFileSync(caFile, 'base64') }),
    config: named(extensions, 'client.authentication.k8s.io/exec')?.extension ?? null,
  };
}

function parseCredential(output: string): Credential | undefined {
  try {
    return (JSON.parse(output) as { status?: Credential }).status;
  } catch {
    // The parser's message would quote the output, which may hold a token.
    return undefined;
  }
}
