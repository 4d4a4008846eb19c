// The real controller with the chart's defaults, in a process of its own, so that its memory can be read.
import { Registry } from 'prom-client';
import { Controller } from '../../src/controller/controller.ts';
import { KubeClient } from '../../src/kube/client.ts';

const [server, ownNamespace] = process.argv.slice(2);
const warn = (fields, message) => console.error(`controller: ${message}`, fields);
const log = { debug() {}, info() {}, warn, error: warn, child: () => log };
const controller = new Controller({
  client: new KubeClient({ server, credentials: () => ({}) }, { userAgent: 'crr-benchmark', timeoutMs: 60_000 }),
  clock: { now: () => ({ wallMs: Date.now(), monotonicMs: performance.now() }) },
  log,
  registry: new Registry(),
  ownNamespace,
  stallSeconds: 600,
  maxAutomaticRuns: 20,
  isUninstalling: false,
});
await controller.warmUp();
await controller.lead();

process.on('disconnect', () => process.exit());
process.on('message', () => {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  process.send({ peakMib: maxRSS / 1024, cpuMs: (userCPUTime + systemCPUTime) / 1000 });
});
process.send('leading');
