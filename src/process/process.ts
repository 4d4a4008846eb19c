import { getHeapStatistics } from 'node:v8';
import { KubeClient } from '../kube/client.ts';
import { ClusterClock } from '../kube/clock.ts';
import { inClusterConnection } from '../kube/connection.ts';
import type { TransportOptions } from '../kube/transport.ts';
import { createLogger, type Logger } from './log.ts';

export interface ProcessContext {
  log: Logger;
  clock: ClusterClock;
  connect: (options?: Partial<TransportOptions>) => KubeClient;
  /** Registers what SIGTERM does before the process exits. */
  onShutdown: (shutDown: () => Promise<void>) => void;
}

/** Starts a server. Any error that nobody handles is logged and ends the process, for the kubelet to start it again. */
export function runProcess(component: string, main: (context: ProcessContext) => Promise<void>): void {
  const log = createLogger(component, process.env.LOG_LEVEL);
  log.info({ heapLimitMiB: Math.round(getHeapStatistics().heap_size_limit / 2 ** 20) }, 'starting');
  const clock = new ClusterClock();
  const crash = (error: unknown): never => {
    log.fatal({ err: error, stack: (error as Error | undefined)?.stack }, 'exiting');
    process.exit(1);
  };
  let shutDown = (): Promise<void> => Promise.resolve();
  let isEnding = false;
  const end = (signal: string): void => {
    if (isEnding) return;
    isEnding = true;
    log.info({ signal }, 'shutting down');
    shutDown().then(() => process.exit(0), crash);
  };
  process.on('uncaughtException', crash).on('SIGTERM', end).on('SIGINT', end);

  const defaults = { userAgent: `crr-operator-${component}`, onServerDate: clock.correct };
  main({
    log,
    clock,
    connect: (options) => new KubeClient(inClusterConnection(process.env), { ...defaults, ...options }),
    onShutdown: (handler) => (shutDown = handler),
  }).catch(crash);
}

/** The chart configures the servers through their environment. */
export function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set; run this program from the chart, which sets it`);
  return value;
}

export function numberSetting(name: string): number {
  const value = Number(setting(name));
  if (!(value > 0)) throw new Error(`${name} must be a positive number`);
  return value;
}
