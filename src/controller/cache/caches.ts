import type { Automation } from '../../api/automation.ts';
import { componentLabels, LABEL } from '../../api/names.ts';
import type { RecreateRequest, RequestSummary } from '../../api/request.ts';
import { AUTOMATIONS, REQUESTS, ROLLOUTS } from '../../api/resources.ts';
import type { Rollout, RolloutSummary } from '../../api/rollout.ts';
import { isReady } from '../../domain/pod.ts';
import { hasReleasedPod } from '../../domain/request.ts';
import type { KubeClient } from '../../kube/client.ts';
import { Informer } from '../../kube/informer.ts';
import type { KubeObject } from '../../kube/object.ts';
import { BUDGETS, PODS, type Budget, type Pod, type Resource } from '../../kube/resources.ts';
import { matchesSelector } from '../../kube/selector.ts';
import { podKeyOf } from './pod-key.ts';
import { podCompactor, type CachedPod } from './pods.ts';
import { trimAutomation, trimBudget, trimRollout, type AutomationSummary, type CachedBudget } from './trim-others.ts';
import { isWholeRequest, trimRequest } from './trim-request.ts';

/** What the controller knows of the cluster. */
export interface Caches {
  pods: Informer<Pod, CachedPod>;
  budgets: Informer<Budget, CachedBudget>;
  requests: Informer<RecreateRequest, RequestSummary>;
  rollouts: Informer<Rollout, RolloutSummary>;
  automations: Informer<Automation, AutomationSummary>;
  podsIn: (namespace: string) => CachedPod[];
  /** Leaves out the finished ones, so that a Pod's history does not slow its next restart. */
  requestsOfPod: (podKey: string) => RecreateRequest[];
  /** Only those that have not released their Pod, so that the look-up does not grow with the workload. */
  openRequestsOfRollout: (rolloutUid: string) => RecreateRequest[];
  rolloutByUid: (uid: string) => RolloutSummary | undefined;
  /** By NAMESPACE/UID, because anybody can put any automation's UID in a label. */
  rolloutsOfAutomation: (key: string) => RolloutSummary[];
  automationByUid: (uid: string) => AutomationSummary | undefined;
  automationsIn: (namespace: string) => AutomationSummary[];
  budgetsIn: (namespace: string) => CachedBudget[];
  hasReadyDaemon: (nodeName: string) => boolean;
}

export function createCaches(
  client: KubeClient,
  ownNamespace: string,
  onError: (resource: Resource, error: unknown) => void,
): Caches {
  const inform = <Kept extends KubeObject, T extends KubeObject>(resource: Resource<T>, trim: (object: T) => Kept) =>
    new Informer(client, resource, { trim, onError: (error) => onError(resource, error) });
  // Every Pod: any of them may declare the gate, and no selector can ask for that.
  const pods = inform(PODS, podCompactor());
  const budgets = inform(BUDGETS, trimBudget);
  const requests = inform(REQUESTS, trimRequest);
  const rollouts = inform(ROLLOUTS, trimRollout);
  const automations = inform(AUTOMATIONS, trimAutomation);

  const daemonSelector = { matchLabels: componentLabels('daemon') };
  const daemonsOn = pods.index(({ metadata, spec }) =>
    metadata.namespace === ownNamespace && matchesSelector(daemonSelector, metadata.labels) ? spec.nodeName : undefined,
  );
  const rolloutsByUid = rollouts.index(({ metadata }) => metadata.uid);
  const automationsByUid = automations.index(({ metadata }) => metadata.uid);
  return {
    pods,
    budgets,
    requests,
    rollouts,
    automations,
    podsIn: pods.index(({ metadata }) => metadata.namespace),
    requestsOfPod: requests.index(podKeyOf, isWholeRequest),
    openRequestsOfRollout: requests.index(
      (request) => (hasReleasedPod(request) ? undefined : request.metadata.labels?.[LABEL.rolloutUid]),
      isWholeRequest,
    ),
    rolloutByUid: (uid) => rolloutsByUid(uid)[0],
    rolloutsOfAutomation: rollouts.index(({ metadata: { namespace, labels } }) => {
      const uid = labels?.[LABEL.automationUid];
      return uid && `${namespace}/${uid}`;
    }),
    automationByUid: (uid) => automationsByUid(uid)[0],
    automationsIn: automations.index(({ metadata }) => metadata.namespace),
    budgetsIn: budgets.index(({ metadata }) => metadata.namespace),
    hasReadyDaemon: (nodeName) => daemonsOn(nodeName).some(isReady),
  };
}
