import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Connection } from './connection.ts';

/** The current context of a kubeconfig, with its exec credentials and its proxy. */
export function kubeconfigConnection(config: KubeConfig): Connection {
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error('the kubeconfig names no current cluster; choose one with --context');
  return {
    server: cluster.server,
    async credentials() {
      const options: RequestOptions = {};
      await config.applyToHTTPSOptions(options);
      // client-node's own agent would open a connection for every call.
      if (!cluster.proxyUrl) delete options.agent;
      return options;
    },
  };
}
