// Reads what advice on one Pod's restart needs, with the user's own rights. For a rollout, admission reads it.
import { LABEL } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { REQUESTS } from '../../api/resources.ts';
import { withRemedy, type Advice } from '../../domain/advice/advice.ts';
import { textOf } from '../../domain/advice/message.ts';
import { adviseOnSurroundings } from '../../domain/advice/surroundings.ts';
import { covers } from '../../domain/budget.ts';
import { isReady } from '../../domain/pod.ts';
import { isReload } from '../../domain/reload.ts';
import { isCompletedOrDeleted, occupiesPod, podUidOf, respectsBudgets } from '../../domain/request.ts';
import type { Query } from '../../kube/client.ts';
import { ignoring } from '../../kube/errors.ts';
import { BUDGETS, SERVICES, type Budget, type Pod, type Service } from '../../kube/resources.ts';
import { formatSelector } from '../../kube/selector.ts';
import { countPods, endpointsBeside, sendsTrafficTo } from '../../kube/services.ts';
import type { Session } from '../cluster/session.ts';
import type { Draft } from './draft.ts';

export function adviceText(advice: Advice): string {
  return textOf(withRemedy(advice), { withFlags: true });
}

/** It never throws. A read that is forbidden or fails costs only its warning, and must not hold up a restart. */
export async function findRisks({ client, namespace }: Session, { manifest, steps }: Draft): Promise<Advice[]> {
  const pod = steps[0]?.pod;
  if (!pod || !('podName' in manifest.spec) || isReload(manifest.spec)) return [];
  const [budgets, services, requests] = await Promise.all([
    client.list(BUDGETS, { namespace }).catch(() => []),
    client.list(SERVICES, { namespace }).catch(() => []),
    client.list(REQUESTS, { namespace, labelSelector: LABEL.active }).catch(() => []),
  ]);
  const leaving = new Set([pod.metadata.uid, ...requests.filter(willTakePodDown).map(podUidOf)]);
  const othersReady = new Map<Budget | Service, number>();

  const stays = (other: Pod): boolean => isReady(other) && !leaving.has(other.metadata.uid);
  async function countReady(of: Budget | Service, query: Query, enough = 0): Promise<void> {
    othersReady.set(of, await countPods(client, { namespace, ...query }, stays, { enough }));
  }
  const covering = budgets.filter((budget) => covers(budget, pod));
  const routing = services.filter((service) => sendsTrafficTo(service, pod));
  await Promise.allSettled([
    ...covering.map((budget) =>
      countReady(budget, { labelSelector: formatSelector(budget.spec?.selector ?? {}) }, budget.status?.desiredHealthy),
    ),
    ...routing.map((service) => countReady(service, endpointsBeside(service, pod), 1)),
  ]);
  const waiter = respectsBudgets(manifest) ? 'the restart' : undefined;
  return [...adviseOnSurroundings(manifest.spec, pod, { budgets, services, othersReady }, waiter)];
}

/** A request that respects budgets may wait for a long time, so it counts only once it has begun. */
function willTakePodDown(request: RecreateRequest): boolean {
  if (isReload(request.spec)) return false;
  return respectsBudgets(request) ? occupiesPod(request) : !isCompletedOrDeleted(request);
}

/** What a restart would meet in its namespace. A dry run and doctor both report it. */
export interface Outlook {
  /** Undefined if the caller may not list them. */
  budgets: Budget[] | undefined;
  activeRequests: RecreateRequest[];
  /** Only a restart of one Pod has any. */
  risks: Advice[];
}

export async function readOutlook(session: Session, draft: Draft): Promise<Outlook> {
  const { client, namespace } = session;
  const [risks, budgets, activeRequests = []] = await Promise.all([
    findRisks(session, draft),
    client.list(BUDGETS, { namespace }).catch(ignoring(403)),
    client.list(REQUESTS, { namespace, labelSelector: LABEL.active }).catch(ignoring(403)),
  ]);
  return { risks, budgets, activeRequests };
}
