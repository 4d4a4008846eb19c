// The cluster that `hack/cluster run` has put us in, or the one of `hack/api-server`.
import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { KubeClient } from '../../src/kube/client.ts';

if (!process.env.CLUSTER_DIR) throw new Error('these tests need a cluster of their own: run `make e2e`');

export const CLUSTER_DIR = process.env.CLUSTER_DIR;
/** False in test/api, where no container runs. */
export const HAS_NODES = !existsSync(`${CLUSTER_DIR}/no-nodes`);
export const IMAGE = process.env.IMAGE ?? 'crr.test/crr-operator:dev';
export const BUSYBOX = 'crr.test/busybox:1';
export const OPERATOR_NAMESPACE = 'crr-system';
/** 30 for Kubernetes 1.30. */
export const KUBERNETES_MINOR = Number(readFileSync(`${CLUSTER_DIR}/kubernetes`, 'utf8').split('.')[1]);

const {
  clusters: [{ cluster: server }],
  users: [{ user: admin }],
} = parse(readFileSync(process.env.KUBECONFIG, 'utf8'));
const ca = readFileSync(server['certificate-authority']);
const certificate = { cert: readFileSync(admin['client-certificate']), key: readFileSync(admin['client-key']) };

export function connection(credentials = certificate) {
  return { server: server.server, credentials: () => ({ ca, ...credentials }) };
}

const connect = (credentials) => new KubeClient(connection(credentials), { userAgent: 'crr-test', timeoutMs: 40_000 });

/** The cluster's admin. */
export const kube = connect(certificate);

export function impersonating(user, groups = []) {
  const headers = { 'impersonate-user': user, ...(groups.length > 0 && { 'impersonate-group': groups }) };
  return connect({ ...certificate, headers });
}

export function withToken(token) {
  return connect({ headers: { authorization: `Bearer ${token}` } });
}

/** Runs a program. A failure is a result, not an error. */
export function attempt(program, args, { input, ...options } = {}) {
  return new Promise((resolve) => {
    const child = execFile(program, args, { maxBuffer: 64 << 20, ...options }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? 1) : 0, stdout, stderr }),
    );
    child.stdin.on('error', () => {}).end(typeof input === 'object' ? JSON.stringify(input) : input);
  });
}

/** Runs a program that must succeed, and resolves to its output. */
export async function run(program, args, options) {
  const { code, stdout, stderr } = await attempt(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${code}: ${stderr}${stdout}`);
  return stdout;
}

export const kubectl = (args, options) => run('kubectl', args, options);
export const hack = (...args) => run('hack/cluster', args.map(String));

/**
 * Registers a Node that has no kubelet, as a virtual node has no runtime: a Pod that is sent there stays Pending.
 * Resolves to a function that removes it.
 */
export async function addVirtualNode(name, labels) {
  const node = {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'kubernetes.io/os': 'linux', 'kubernetes.io/hostname': name, ...labels } },
    spec: { taints: [{ key: 'virtual-kubelet.io/provider', effect: 'NoSchedule' }] },
  };
  await kubectl(['create', '-f', '-'], { input: node });
  return () => kubectl(['delete', 'node', name]);
}

/** Polls until the probe gives something truthy, and resolves to that. A probe that throws is asked again. */
export async function until(what, probe, { timeoutMs = 120_000, everyMs = 150 } = {}) {
  const endMs = performance.now() + timeoutMs;
  for (let cause = ''; ; await sleep(everyMs)) {
    try {
      const result = await probe();
      if (result) return result;
    } catch (error) {
      cause = `: ${error.message}`;
    }
    if (performance.now() > endMs) throw new Error(`gave up waiting for ${what}${cause}`);
  }
}

/** The error with which the API server refuses a call. */
export function refusalOf(call) {
  return call.then(
    () => Promise.reject(new Error('the call was not refused')),
    (error) => error,
  );
}
