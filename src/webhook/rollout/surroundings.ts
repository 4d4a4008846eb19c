import type { Advice } from '../../domain/advice/advice.ts';
import type { LastPodForecast } from '../../domain/advice/run.ts';
import type { Surroundings } from '../../domain/advice/surroundings.ts';
import { CLOUD_ANNOTATIONS, onlyReadyPodAdvice } from '../../domain/advice/traffic.ts';
import { allowedByStatus, allowsUnready } from '../../domain/budget.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { KubeObject } from '../../kube/object.ts';
import { BUDGETS, SERVICES, type Resource, type Service } from '../../kube/resources.ts';
import type { LabelSelector } from '../../kube/selector.ts';
import { hasStandIn } from '../request/drain.ts';

/** Of each kind, as JSON. This bounds the memory, and the work for each Pod. */
const MAX_KEPT_LENGTH = 128 * 1024;

/** Reads the Services, and the budgets that could hold a run up. It keeps only what advice reads of them. */
export async function readSurroundings(
  client: KubeClient,
  namespace: string,
  podSelector: LabelSelector,
): Promise<Surroundings> {
  async function collect<T extends KubeObject>(kind: Resource<T>, trim: (item: T) => T | undefined): Promise<T[]> {
    const kept: T[] = [];
    let length = 0;
    try {
      for await (const { items } of client.pages(kind, { namespace })) {
        for (const item of items) {
          const fields = trim(item);
          if (!fields) continue;
          const { name, generation, annotations } = fields.metadata;
          const trimmed = { ...fields, metadata: { name, generation, annotations } } as T;
          length += JSON.stringify(trimmed).length;
          if (length > MAX_KEPT_LENGTH) return kept;
          kept.push(trimmed);
        }
      }
    } catch {
      // These only give warnings, so a list that fails is no reason to refuse the rollout.
    }
    return kept;
  }
  const [budgets, services] = await Promise.all([
    collect(BUDGETS, (one) =>
      allowedByStatus(one) > 0 && allowsUnready(one)
        ? undefined
        : { ...one, metadata: { ...one.metadata, annotations: undefined } },
    ),
    collect(SERVICES, (one) => trimService(one, podSelector)),
  ]);
  return { budgets, services };
}

/** A Service that asks for another value of one of the target's labels selects none of its Pods. */
function trimService({ metadata, spec = {} }: Service, { matchLabels = {} }: LabelSelector): Service | undefined {
  const { type, clusterIP, selector, publishNotReadyAddresses, internalTrafficPolicy } = spec;
  const conflicts = ([key, value]: [string, string]): boolean =>
    Object.hasOwn(matchLabels, key) && matchLabels[key] !== value;
  if (!selector || Object.entries(selector).some(conflicts)) return undefined;
  const ports = spec.ports?.map(({ port, targetPort }) => ({ port, targetPort }));
  const annotations = CLOUD_ANNOTATIONS.flatMap(([key]) => {
    const value = metadata.annotations?.[key];
    return value === undefined ? [] : [[key, value] as const];
  });
  return {
    metadata: { ...metadata, annotations: Object.fromEntries(annotations) },
    spec: { type, clusterIP, selector, publishNotReadyAddresses, internalTrafficPolicy, ports },
  };
}

/** Warns if one of the suspects has no other ready Pod, in any workload. */
export async function adviseOnLastPods(
  client: KubeClient,
  namespace: string,
  suspects: ReturnType<LastPodForecast['suspects']>,
  signal: AbortSignal | undefined,
): Promise<Advice[]> {
  for (const { service, pod } of suspects) {
    if (!(await hasStandIn(client, namespace, service, pod, signal).catch(() => true))) return [onlyReadyPodAdvice()];
  }
  return [];
}
