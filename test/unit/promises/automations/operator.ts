// The only place that builds the product's parts. They reach the models through their client alone.
import { jest } from '@jest/globals';
import { Registry } from 'prom-client';
import { pause } from '../virtual-time.ts';
import { EPOCH_MS, now } from './store.ts';

// The watches pause through this module between attempts, and its timers are always real.
jest.unstable_mockModule('node:timers/promises', () => ({ setTimeout: pause }));
const { Controller } = await import('../../../../src/controller/controller.ts');
const { Dispatcher } = await import('../../../../src/daemon/dispatcher.ts');
const { Reporter } = await import('../../../../src/daemon/reports.ts');
const { watchRequests } = await import('../../../../src/daemon/requests.ts');

export const OWN_NAMESPACE = 'crr-system';

/** Returns a function that stops it. */
export function startController(client, log) {
  const controller = new Controller({
    client,
    clock: { now: () => ({ wallMs: EPOCH_MS + now(), monotonicMs: now() }) },
    log,
    registry: new Registry(),
    ownNamespace: OWN_NAMESPACE,
    stallSeconds: 600,
    maxAutomaticRuns: 20,
    isUninstalling: false,
  });
  void controller.warmUp().then(() => controller.lead());
  return () => void controller.stop();
}

export async function startDaemon(client, log, { runtime, volumes }) {
  const { informer, source } = watchRequests(client, 'node', log);
  const journal = { add() {}, remove() {}, entries: () => [] };
  const nodeTimeMs = () => EPOCH_MS + now();
  const dispatcher = new Dispatcher({ runtime, volumes, journal, reporter: new Reporter(source), nodeTimeMs }, log);
  informer.onChange((request) => dispatcher.dispatch(request));
  await informer.start();
}
