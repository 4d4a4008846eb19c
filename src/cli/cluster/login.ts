import { readFileSync } from 'node:fs';
import { named, parseJson } from '../../kube/object.ts';
import { messageOf } from '../../kube/text.ts';
import { CliError } from '../exit.ts';
import { codeOf } from './failure.ts';
import { readContext, type Context } from './kubeconfig.ts';
import { permittedCommand } from './kuberc.ts';
import { runKubectl, runSubprocess } from './subprocess.ts';

/** What a login yields: the `status` of Kubernetes' ExecCredential. */
export interface Credential {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

/** Keeps a credential until it expires or is refused. Calls that overlap share one login, which may prompt the user. */
export class Login {
  readonly #logIn: () => Promise<Credential>;
  #credential: Credential | undefined;
  #pending: Promise<Credential> | undefined;

  constructor(logIn: () => Promise<Credential>) {
    this.#logIn = logIn;
  }

  async credential(): Promise<Credential> {
    const isExpired = Date.parse(this.#credential?.expirationTimestamp ?? '') <= Date.now();
    if (this.#credential && !isExpired) return this.#credential;
    this.#pending ??= this.#logIn().finally(() => (this.#pending = undefined));
    return (this.#credential = await this.#pending);
  }

  forget(): void {
    this.#credential = undefined;
  }
}

/**
 * The ID token of a user with `auth-provider: oidc`. An expired one is refreshed by kubectl, which saves the result.
 * client-node would not save a rotated refresh token, and the user's next kubectl command would be locked out.
 */
export async function readOidcToken(context: Context): Promise<Credential> {
  const { name, source } = context;
  const stored = unexpiredToken(context);
  if (stored) return stored;

  const file = source.file ? [`--kubeconfig=${source.file}`] : [];
  const args = ['get', '--raw=/version', '--request-timeout=30s', `--context=${name}`, ...file];
  await runKubectl(args, { env: source.env });
  const refreshed = unexpiredToken(await readContext(source, name));
  if (refreshed) return refreshed;
  throw new CliError(
    "the kubeconfig's OIDC token has expired, and kubectl could not refresh it",
    'Log in again. `kubectl version` shows why the refresh fails.',
  );
}

function unexpiredToken(context: Context | undefined): Credential | undefined {
  const token = context?.user['auth-provider']?.config?.['id-token'];
  try {
    const { exp } = JSON.parse(Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString()) as { exp: number };
    return exp * 1000 > Date.now() ? { token, expirationTimestamp: new Date(exp * 1000).toISOString() } : undefined;
  } catch {
    return undefined;
  }
}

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
  const { status: credential } = Object(parseJson(stdout)) as { status?: Credential };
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
