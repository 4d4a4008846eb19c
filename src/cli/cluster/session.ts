import { readFileSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import { PLUGIN_MANAGER } from '../../api/names.ts';
import { KubeClient } from '../../kube/client.ts';
import { ClusterClock } from '../../kube/clock.ts';
import { inClusterConnection, type Connection } from '../../kube/connection.ts';
import { shell, type Argument } from '../../kube/shell.ts';
import { MAX_TIMER_MS } from '../../kube/time.ts';
import { CliError } from '../exit.ts';
import { connectionFor } from './credentials.ts';
import { readContext, type UserEntry } from './kubeconfig.ts';

export interface ClusterFlags {
  namespace?: string;
  context?: string;
  kubeconfig?: string;
  as?: string;
  asGroup?: string[];
  requestTimeout?: number;
}

/** Makes a command to suggest, with the flags that take it to the same cluster and namespace: kubectl`logs ${pod}`. */
export type Kubectl = typeof shell & { in: (namespace: string | undefined) => Kubectl };

export interface Session {
  client: KubeClient;
  namespace: string;
  /** The control plane's time. A laptop's own clock may be far off. */
  nowMs: () => number;
  kubectl: Kubectl;
}

const POD_NAMESPACE_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/namespace';

export async function openSession(flags: ClusterFlags, env: NodeJS.ProcessEnv): Promise<Session> {
  const context = await readContext({ file: flags.kubeconfig, env }, flags.context);
  if (!context && (flags.kubeconfig || !env.KUBERNETES_SERVICE_HOST)) {
    throw new CliError('no cluster is configured', 'Point KUBECONFIG or --kubeconfig at a kubeconfig with a context.');
  }
  const connection = context ? connectionFor(context) : inClusterConnection(env);
  const defaultNamespace = context
    ? context.namespace
    : env.POD_NAMESPACE || readFileSync(POD_NAMESPACE_FILE, 'utf8').trim();
  const namespace = flags.namespace || defaultNamespace || 'default';
  const headers = impersonationHeaders(flags, context?.user);

  // A login may take minutes, so it runs before the deadline of the first call starts.
  await connection.credentials();
  const clock = new ClusterClock();
  const client = new KubeClient(withHeaders(connection, headers), {
    // This names the field manager too. Flux removes the fields of any manager whose name begins with "kubectl".
    userAgent: PLUGIN_MANAGER,
    timeoutMs: flags.requestTimeout === undefined ? undefined : timerMs(flags.requestTimeout),
    onServerDate: clock.correct,
  });
  return { client, namespace, nowMs: () => clock.now().wallMs, kubectl: kubectlFor({ ...flags, namespace }) };
}

/** The same connection, for another namespace. */
export function inNamespace(session: Session, namespace: string): Session {
  return { ...session, namespace, kubectl: session.kubectl.in(namespace) };
}

/** As in kubectl, 0 means no limit. The result is capped, because Node fires a longer timer at once. */
export function timerMs(seconds: number): number {
  return Math.min(Math.ceil(seconds * 1000) || Infinity, MAX_TIMER_MS);
}

export function kubectlFor(flags: ClusterFlags): Kubectl {
  const { namespace, context, kubeconfig } = flags;
  const given = Object.entries({ '-n': namespace, '--context': context, '--kubeconfig': kubeconfig }).flatMap(
    ([flag, value]) => (value ? [{ flag, value }] : []),
  );
  const command = ([first, ...rest]: readonly string[], ...values: Argument[]): string => {
    const parts = [['kubectl', first].join(' '), ...rest];
    for (const { flag } of given) parts.push(`${parts.pop()} ${flag} `, '');
    return shell(parts, ...values, ...given.map(({ value }) => value));
  };
  return Object.assign(command, { in: (other = namespace) => kubectlFor({ ...flags, namespace: other }) });
}

function impersonationHeaders(flags: ClusterFlags, user: UserEntry = {}): OutgoingHttpHeaders {
  const name = flags.as || user.as;
  const groups = flags.asGroup ?? user['as-groups'] ?? [];
  if (!name && groups.length > 0) throw new CliError('--as-group needs --as');
  // Node writes headers as Latin-1; the API server reads UTF-8.
  const encode = (text: string): string => Buffer.from(text).toString('latin1');
  const extra = Object.entries(user['as-user-extra'] ?? {});
  return {
    ...Object.fromEntries(
      extra.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values.map(encode)]),
    ),
    ...(name && { 'Impersonate-User': encode(name) }),
    ...(groups.length > 0 && { 'Impersonate-Group': groups.map(encode) }),
    ...(user['as-uid'] && { 'Impersonate-Uid': user['as-uid'] }),
  };
}

function withHeaders(connection: Connection, headers: OutgoingHttpHeaders): Connection {
  return {
    ...connection,
    async credentials() {
      const options = await connection.credentials();
      return { ...options, headers: { ...(options.headers as OutgoingHttpHeaders | undefined), ...headers } };
    },
  };
}
