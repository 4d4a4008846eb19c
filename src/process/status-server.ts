import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { Counter, Gauge, Registry } from 'prom-client';

/** A registry with the process's own memory and CPU use. */
export function createRegistry(): Registry {
  const registry = new Registry();
  gauge(registry, 'process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss());
  new Counter({
    name: 'process_cpu_seconds_total',
    help: 'User and system CPU time.',
    registers: [registry],
    collect(): void {
      const { user, system } = process.cpuUsage();
      this.reset();
      this.inc((user + system) / 1e6);
    },
  });
  return registry;
}

export function counter(registry: Registry, name: string, help: string, labelNames: readonly string[]): Counter {
  return new Counter({ name, help, labelNames, registers: [registry] });
}

/** A gauge that is read at each scrape. */
export function gauge(registry: Registry, name: string, help: string, read: () => number): void {
  labelledGauge(registry, name, help, [], (add) => add({}, read()));
}

/** At each scrape, `collect` works the series out afresh. Amounts with the same labels add up. */
export function labelledGauge<Label extends string>(
  registry: Registry,
  name: string,
  help: string,
  labelNames: Label[],
  collect: (add: (labels: Record<Label, string>, amount: number) => void) => void,
): void {
  new Gauge({
    name,
    help,
    labelNames,
    registers: [registry],
    collect(): void {
      this.reset();
      collect((labels, amount) => this.inc(labels, amount));
    },
  });
}

/** Renders /metrics for a caller with this Authorization header. */
export type MetricsPage = (authorization: string | undefined) => Promise<string>;

/** Serves /healthz, /readyz and /metrics, and nothing else. `whyUnready` gives undefined when all is well. */
export async function serveStatus(
  port: number,
  registry: Registry,
  whyUnready: () => Promise<string | undefined> | string | undefined,
  metricsPage: MetricsPage = () => registry.metrics(),
): Promise<Server> {
  async function answer({ method, url, headers }: IncomingMessage): Promise<[code: number, body: string]> {
    const path = method === 'GET' ? url?.split('?')[0] : undefined;
    if (path === '/healthz') return [200, 'ok\n'];
    if (path === '/metrics') return [200, await metricsPage(headers.authorization)];
    if (path !== '/readyz') return [404, 'not found\n'];
    const problem = await whyUnready();
    return problem === undefined ? [200, 'ok\n'] : [503, `${problem}\n`];
  }
  const limits = { requestTimeout: 5000, headersTimeout: 5000, connectionsCheckingInterval: 1000 };
  const server = createServer(limits, (request, response) => {
    answer(request).then(
      ([code, body]) => response.writeHead(code, { 'content-type': registry.contentType }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  server.maxConnections = 256;
  await once(server.listen(port), 'listening');
  return server;
}
