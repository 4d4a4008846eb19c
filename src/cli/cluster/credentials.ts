import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { validateHeaderValue } from 'node:http';
import type { RequestOptions } from 'node:https';
import { isIP } from 'node:net';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { newClusters, newUsers } from '@kubernetes/client-node/dist/config_types.js';
import type { Connection } from '../../kube/connection.ts';
import { messageOf } from '../../kube/text.ts';
import { CliError } from '../exit.ts';
import type { Context, UserEntry } from './kubeconfig.ts';
import { Login, readOidcToken, runExecPlugin } from './login.ts';
import { proxyAgentFor } from './proxy.ts';
// The package's index would bring in every API model, and slow down each start.

/** The connection to the context's cluster, as the user that kubectl would be. */
export function connectionFor(context: Context): Connection {
  const { cluster, user } = context;
  const { server } = cluster;
  const agent = proxyAgentFor(context);
  // Like kubectl, send no credentials in the clear.
  if (new URL(server).protocol === 'http:') return { server, credentials: () => ({ agent }) };

  const config = clientNodeConfig(context);
  const login = loginFor(context);
  return {
    server,
    async credentials() {
      try {
        const options: RequestOptions = {};
        await config.applyToHTTPSOptions(options);
        checkAuthority(options);
        const issued = await login?.credential();
        const token = issued?.token ?? readTokenFile(user);
        return checked({
          ...options,
          servername: serverName(cluster),
          ...(issued?.clientKeyData && { cert: issued.clientCertificateData, key: issued.clientKeyData }),
          ...(token && { headers: { Authorization: `Bearer ${token}` } }),
          // This replaces client-node's agent, which opens a connection for every call.
          agent,
        });
      } catch (error) {
        if (error instanceof CliError) throw error;
        throw new CliError(`cannot load the kubeconfig's credentials: ${messageOf(error)}`);
      }
    },
    forgetCredentials: () => login?.forget(),
  };
}

/** client-node applies the certificates, the token and the password. Logins and the proxy are kept from it. */
function clientNodeConfig({ cluster, user }: Context): KubeConfig {
  const provider = user['auth-provider']?.name === 'oidc' ? undefined : user['auth-provider'];
  const config = new KubeConfig();
  config.loadFromOptions({
    currentContext: 'chosen',
    contexts: [{ name: 'chosen', cluster: 'chosen', user: 'chosen' }],
    clusters: newClusters([{ name: 'chosen', cluster: { ...cluster, 'proxy-url': undefined } }]),
    users: newUsers([{ name: 'chosen', user: { ...user, as: undefined, exec: undefined, 'auth-provider': provider } }]),
  });
  return config;
}

/** As in kubectl, a credential that is written in the kubeconfig comes first, and no login is run beside it. */
function loginFor(context: Context): Login | undefined {
  const { user } = context;
  if (user.token || user.tokenFile || user.username) return undefined;
  if (user['auth-provider']?.name === 'oidc') return new Login(() => readOidcToken(context));
  const hasCertificate = user['client-certificate'] || user['client-certificate-data'];
  return user.exec && !hasCertificate ? new Login(() => runExecPlugin(context)) : undefined;
}

/** The file is read for every call, because the token in it may be rotated. */
function readTokenFile({ token, tokenFile }: UserEntry): string | undefined {
  try {
    return tokenFile && readFileSync(tokenFile, 'utf8').trim();
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

/** Node would fail only as it sends a call, in words that name neither the kubeconfig nor the credential. */
function checked(options: RequestOptions): RequestOptions {
  const { cert, key, headers } = options as { cert?: Buffer; key?: Buffer; headers?: Record<string, string> };
  let fault = 'its token has a line break or another character that no header may have';
  try {
    validateHeaderValue('Authorization', headers?.Authorization ?? '');
    fault = 'its client certificate and key are not a pair in PEM';
    if (!cert || !key || new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) return options;
  } catch {
    // The error below names the fault, and quotes nothing.
  }
  throw new CliError(`cannot use the kubeconfig's user: ${fault}`, 'Fix that user, or its credential plugin.');
}

/** Node ignores an authority that it cannot parse, and then blames the server's certificate. */
function checkAuthority({ ca }: RequestOptions): void {
  try {
    if (ca) new X509Certificate(ca.toString());
  } catch {
    throw new CliError(
      "the kubeconfig's certificate authority is not a PEM certificate",
      'Fix certificate-authority or certificate-authority-data, or fetch the kubeconfig again.',
    );
  }
}

/** Node refuses a bare IP address as a TLS server name. The transport checks one in brackets as the address. */
function serverName({ 'tls-server-name': name }: Context['cluster']): string | undefined {
  return name && isIP(name) ? `[${name}]` : name;
}
