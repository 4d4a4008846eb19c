import { CliError } from '../exit.ts';
import { readContext, type Context } from './context.ts';
import type { Credential } from './login.ts';
import { runKubectl } from './subprocess.ts';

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
