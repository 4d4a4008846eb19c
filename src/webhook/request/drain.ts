import type { Policy } from '../../api/policy.ts';
import type { RecreateRequest } from '../../api/request.ts';
import type { Advice } from '../../domain/advice/advice.ts';
import { cannotDrainAdvice } from '../../domain/advice/traffic.ts';
import {
  defaultDrainSeconds,
  dropsUnreadyPod,
  needsDrain,
  wantsDefaultDrain,
  type Traffic,
} from '../../domain/drain.ts';
import { canDrain, isFitToServe } from '../../domain/gate.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Draft } from '../../kube/object.ts';
import { SERVICES, type Pod, type PodSummary, type Service } from '../../kube/resources.ts';
import { countPods, endpointsBeside } from '../../kube/services.ts';
import type { WebhookContext } from '../context.ts';

/** A namespace may have any number of Services. Past these limits the Pod is drained, which is the safe side. */
const MAX_SERVICES = 8;
const MAX_READ_MS = 3000;

interface Circumstances {
  pod: Pod;
  /** Those that bind the request. */
  policies: readonly Policy[];
  /** Whether the request will wait for a budget, and so until more Pods are ready than now. */
  waitsForOthers: () => Promise<boolean>;
}

/** The request's drain, with the default settled. */
export async function settleDrain(
  request: Draft<RecreateRequest>,
  { pod, policies, waitsForOthers }: Circumstances,
  context: WebhookContext,
): Promise<{ seconds: number | undefined; advice: Advice[] }> {
  const isPossible = canDrain(pod, context);
  let seconds = request.spec.strategy?.unreadyGracePeriodSeconds;
  let isNeeded = seconds !== undefined;
  if (wantsDefaultDrain(request)) {
    const traffic = await readTraffic(context.client, pod).catch(() => 'Unknown' as const);
    isNeeded = needsDrain(pod, traffic === 'OnlyReadyPod' && (await waitsForOthers()) ? 'Shared' : traffic);
    const minimums = policies.flatMap(({ spec }) => spec.rules?.minUnreadyGracePeriodSeconds ?? []);
    seconds = defaultDrainSeconds(isNeeded && isPossible, minimums);
  }
  return { seconds, advice: isNeeded && !isPossible ? [cannotDrainAdvice()] : [] };
}

async function readTraffic(client: KubeClient, pod: Pod): Promise<Traffic> {
  const { namespace } = pod.metadata;
  const signal = AbortSignal.timeout(MAX_READ_MS);
  const services: Service[] = [];
  for await (const { items } of client.pages(SERVICES, { namespace })) {
    signal.throwIfAborted();
    services.push(...items.filter((service) => dropsUnreadyPod(service, pod)));
    if (services.length > MAX_SERVICES) return 'Unknown';
  }
  for (const service of services) if (await hasStandIn(client, namespace, service, pod, signal)) return 'Shared';
  return services.length > 0 ? 'OnlyReadyPod' : 'NoService';
}

/** Whether another Pod could take this one's share of the Service's traffic. */
export async function hasStandIn(
  client: KubeClient,
  namespace: string | undefined,
  service: Service,
  pod: PodSummary,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  const standsIn = (other: Pod): boolean => other.metadata.uid !== pod.metadata.uid && isFitToServe(other);
  return (await countPods(client, { namespace, ...endpointsBeside(service, pod) }, standsIn, { signal })) > 0;
}
