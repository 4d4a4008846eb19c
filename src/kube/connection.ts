import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { isIPv6 } from 'node:net';

/** Where the API server is, and how to authenticate to it. */
export interface Connection {
  server: string;
  /** Called for every request, so that credentials can rotate. An `agent` in it is used for a proxy. */
  credentials(): Promise<RequestOptions> | RequestOptions;
  /** Called on a 401, to drop credentials that may be stale. */
  forgetCredentials?(): void;
}

const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';
const REREAD_MS = 60_000;

/** The Pod's service account. This leaves client-node out of the servers, where it would cost 30 MiB on every node. */
export function inClusterConnection(env: NodeJS.ProcessEnv, dir: string = SERVICE_ACCOUNT_DIR): Connection {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) throw new Error('KUBERNETES_SERVICE_HOST is not set; run this program in a Pod, from the chart');
  let cached: { options: RequestOptions; readAt: number } | undefined;
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    credentials() {
      if (!cached || performance.now() - cached.readAt > REREAD_MS) {
        const token = readFileSync(`${dir}/token`, 'utf8').trim();
        const options = { ca: readFileSync(`${dir}/ca.crt`, 'utf8'), headers: { authorization: `Bearer ${token}` } };
        cached = { options, readAt: performance.now() };
      }
      return cached.options;
    },
    forgetCredentials() {
      cached = undefined;
    },
  };
}
