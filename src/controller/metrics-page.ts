// Every Pod in the cluster can reach the metrics port, so only a scraper with the token learns tenants' names.
import { AggregatorRegistry, type Registry } from 'prom-client';
import { METRICS_SECRET } from '../api/names.ts';
import { isSameSecret } from '../domain/ticket.ts';
import type { KubeClient } from '../kube/client.ts';
import { Informer } from '../kube/informer.ts';
import { SECRETS } from '../kube/resources.ts';
import type { MetricsPage } from '../process/status-server.ts';

export function metricsPage(
  client: KubeClient,
  namespace: string,
  registry: Registry,
  onError: (error: unknown) => void,
): MetricsPage {
  const secrets = new Informer(client, SECRETS, {
    namespace,
    fieldSelector: `metadata.name=${METRICS_SECRET}`,
    onError,
  });
  void secrets.start();
  return (authorization = '') => {
    const token = Buffer.from(secrets.get({ namespace, name: METRICS_SECRET })?.data?.token ?? '', 'base64').toString();
    return token && isSameSecret(authorization, `Bearer ${token}`) ? registry.metrics() : withoutNames(registry);
  };
}

/** The labels that hold tenants' names. */
const NAMING = /^(workload|automation)/;

/** Merges the series that differ only by such names, so that their alerts still fire. */
export async function withoutNames(registry: Registry): Promise<string> {
  const metrics = (await registry.getMetricsAsJSON()).map((metric) => ({
    ...metric,
    values: metric.values.map((sample) => ({
      ...sample,
      labels: Object.fromEntries(Object.entries(sample.labels).filter(([name]) => !NAMING.test(name))),
    })),
  }));
  return AggregatorRegistry.aggregate([metrics]).metrics();
}
