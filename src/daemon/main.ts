import { messageOf } from '../kube/text.ts';
import type { Logger } from '../process/log.ts';
import { numberSetting, runProcess, setting } from '../process/process.ts';
import { createRegistry, gauge, serveStatus } from '../process/status-server.ts';
import { kubeletVolumes } from './config/volume.ts';
import type { CriClient } from './cri/client.ts';
import { discoverRuntime, USUAL_SOCKETS } from './cri/discovery.ts';
import { Dispatcher } from './dispatcher.ts';
import { runHook } from './hooks/run.ts';
import { fileJournal } from './journal.ts';
import { Reporter } from './reports.ts';
import { watchCheck, watchRequests } from './requests.ts';
import { sleep } from './sleep.ts';

/** Where the chart mounts the node's folders, and the journal. */
const HOST_ROOT = '/host';
const KUBELET_PODS_DIR = '/kubelet/pods';
const JOURNAL_DIR = '/journal';
/** Shorter than the daemon Pod's grace period. The next daemon resumes any stop that takes longer. */
const SHUTDOWN_TIMEOUT_MS = 25_000;

async function awaitRuntime(log: Logger, onProblem: (problem: string) => void): Promise<CriClient> {
  const paths = process.env.RUNTIME_SOCKET ? [process.env.RUNTIME_SOCKET] : USUAL_SOCKETS;
  for (let lastProblem = ''; ; await sleep(1000)) {
    const found = await discoverRuntime(HOST_ROOT, paths, setting('POD_UID'));
    if ('client' in found) {
      log.info({ socket: found.path, runtime: found.version }, 'runtime found');
      return found.client;
    }
    if (found.problem !== lastProblem) log.error({ problem: found.problem }, 'no runtime');
    onProblem((lastProblem = found.problem));
  }
}

runProcess('daemon', async ({ log, connect, onShutdown }) => {
  const registry = createRegistry();
  let whyUnready = (): Promise<string | undefined> | string => 'starting';
  await serveStatus(numberSetting('STATUS_PORT'), registry, () => whyUnready());

  const runtime = await awaitRuntime(log, (problem) => (whyUnready = () => problem));
  whyUnready = () => 'cannot list requests yet; see the log';
  const { informer, source } = watchRequests(connect(), setting('NODE_NAME'), log);
  const hookSettings = { runtime, podIPsOnly: process.env.HOOKS_DIAL_POD_IPS_ONLY === 'true' };
  const dispatcher = new Dispatcher(
    {
      runtime,
      volumes: kubeletVolumes(KUBELET_PODS_DIR),
      reporter: new Reporter(source),
      journal: fileJournal(JOURNAL_DIR, (err) => log.warn({ err }, 'journal not usable')),
      runHook: (call) => runHook(call, hookSettings),
      nodeTimeMs: Date.now,
    },
    log,
  );
  gauge(registry, 'crr_daemon_jobs', 'Orders that this daemon is working on.', () => dispatcher.jobCount);
  onShutdown(() => Promise.race([dispatcher.close(), sleep(SHUTDOWN_TIMEOUT_MS)]));

  await informer.start();
  dispatcher.recover([...informer.values()]);
  informer.onChange((request) => dispatcher.dispatch(request));
  const whyNotWatching = watchCheck(() => informer.isWatching);
  whyUnready = () =>
    whyNotWatching() ??
    runtime.version().then(
      () => undefined,
      (error: unknown) => `the container runtime does not answer: ${messageOf(error)}`,
    );
});
