// Jest's global set-up for test/api. The workers, and the programs that tests run, inherit the environment.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

export default async function startApiServer() {
  if (process.env.CLUSTER_DIR && process.env.KUBECONFIG === `${process.env.CLUSTER_DIR}/admin.conf`) {
    throw new Error('test/api starts an API server of its own: run `make api`, outside the cluster');
  }
  // In a session of its own it outlives a signal to Jest's process group, and so can clean up.
  const server = spawn('hack/api-server', { detached: true, stdio: ['pipe', 'pipe', 'inherit'] });
  const ended = once(server, 'close');
  const [dir] = await Promise.race([once(createInterface(server.stdout), 'line'), ended.then(() => [])]);
  if (!dir) throw new Error('hack/api-server did not start');

  Object.assign(process.env, {
    CLUSTER_DIR: dir,
    KUBECONFIG: `${dir}/admin.conf`,
    KUBECACHEDIR: `${dir}/kubectl-cache`,
  });
  for (const name of Object.keys(process.env)) if (/^(https?|all)_proxy$/i.test(name)) delete process.env[name];
  globalThis.endApiServer = async () => {
    server.stdin.end();
    const [code] = await ended;
    if (code !== 0) throw new Error('hack/api-server ended before the tests did');
  };
}
