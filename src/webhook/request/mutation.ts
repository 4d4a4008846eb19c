import { ANNOTATION, LABEL } from '../../api/names.ts';
import type { RecreateRequest, RequestedContainer, RequestSpec, Strategy } from '../../api/request.ts';
import { strategyDefaults } from '../../api/strategy.ts';
import { skipsByDefault, withDefaultSkip } from '../../domain/back-off.ts';
import { wantsDefaultDrain } from '../../domain/drain.ts';
import { containerOf, containerStatusOf, gracePeriodOf, hookOf } from '../../domain/pod.ts';
import { isReload } from '../../domain/reload.ts';
import { nodeLabelValue } from '../../domain/request.ts';
import { defined, isSameJson, named, type Draft, type Metadata } from '../../kube/object.ts';
import type { Pod } from '../../kube/resources.ts';
import { stampOf, type Requester } from '../requester.ts';

type RequestDraft = Draft<RecreateRequest>;

export interface Stamp {
  requester: Requester;
  isFromRollout: boolean;
  mustRespectBudgets: boolean;
  isSkipForbidden: boolean;
}

function defaultsOf(spec: RequestSpec): Strategy {
  return { ...strategyDefaults('request'), ...(isReload(spec) && { requireCurrentConfig: true }) };
}

/** Fills in what the API server fills in on a Pod, and drops the empty values that Go clients send for "not set". */
export function normaliseContainer({
  name,
  reload,
  preStop,
  ports,
  statusContext,
}: RequestedContainer): RequestedContainer {
  const httpGet = preStop?.httpGet && { path: '/', scheme: 'HTTP', ...preStop.httpGet };
  return {
    name,
    reload,
    // A client that knows no sleep hook sends an empty one in its place.
    preStop: preStop && Object.keys(preStop).length > 0 ? { ...preStop, httpGet } : undefined,
    ports: ports?.length ? ports.map((port) => ({ protocol: 'TCP', ...port })) : undefined,
    statusContext,
  };
}

/** OpenKruise reads an empty failurePolicy as the default. */
export function withoutEmptyFailurePolicy(spec: RequestSpec): RequestSpec {
  const policy: string | undefined = spec.strategy?.failurePolicy;
  return policy === '' ? { ...spec, strategy: { ...spec.strategy, failurePolicy: undefined } } : spec;
}

export function statusContextOf(pod: Pod, name: string): NonNullable<RequestedContainer['statusContext']> {
  const { containerID = '', restartCount = 0 } = containerStatusOf(pod, name) ?? {};
  return { containerID, restartCount };
}

/** A new request with what the daemon and the controller need from its Pod. Doing it again changes nothing. */
export function fillIn(
  request: RequestDraft,
  pod: Pod,
  { requester, isFromRollout, mustRespectBudgets, isSkipForbidden }: Stamp,
): RequestDraft {
  const { nodeName = '' } = pod.spec;
  const labels: Record<string, string> = {
    ...request.metadata.labels,
    [LABEL.podUid]: pod.metadata.uid,
    [LABEL.nodeName]: nodeLabelValue(nodeName),
    [LABEL.active]: 'true',
  };
  const annotations: Record<string, string> = {
    ...request.metadata.annotations,
    ...stampOf(requester),
    [ANNOTATION.nodeName]: nodeName,
    ...(mustRespectBudgets && { [ANNOTATION.respectBudgets]: 'true' }),
  };
  if (!isFromRollout) {
    delete labels[LABEL.rolloutUid];
    delete annotations[ANNOTATION.requesterGroups];
  }
  const containers = request.spec.containers.map((requested) => {
    const { name, reload, ports: sentPorts } = normaliseContainer(requested);
    // A controller that knows no reloads refuses a container without a statusContext, where it would else stop it.
    if (reload) return { name, reload };
    const { preStop, ports } = hookOf(containerOf(pod, name) ?? { name });
    return { name, preStop, ports: ports ?? sentPorts, statusContext: statusContextOf(pod, name) };
  });
  const { strategy } = withoutEmptyFailurePolicy(request.spec);
  const terminationGracePeriodSeconds = gracePeriodOf(strategy, pod);
  const ofDefault = skipsByDefault(request.metadata) &&
    !isReload(request.spec) && {
      skipBackOff: !isSkipForbidden && withDefaultSkip(request.spec, pod).strategy?.skipBackOff,
    };
  return {
    ...request,
    metadata: { ...request.metadata, labels, annotations, managedFields: neededManagers(request) },
    spec: {
      ...request.spec,
      containers,
      strategy: { ...defaultsOf(request.spec), ...defined(strategy), ...ofDefault, terminationGracePeriodSeconds },
    },
  };
}

/**
 * The API server tracks field managers only for an object that has some, and tracking is a large part of each write.
 * The spec cannot change, so only a server-side apply has a use for them.
 */
function neededManagers({ metadata: { managedFields } }: RequestDraft): Metadata['managedFields'] {
  return managedFields?.some(({ operation }) => operation === 'Apply') ? managedFields : undefined;
}

/** Puts back into an update what `fillIn` once added, so that applying the same manifest again changes nothing. */
export function putBack(request: RequestDraft, stored: RecreateRequest): RequestDraft {
  const containers = request.spec.containers.map((requested) => {
    const before = named(stored.spec.containers, requested.name);
    const merged = { ...before, ...defined(normaliseContainer(requested)), name: requested.name };
    return before && isSameJson(merged, before) ? before : requested;
  });
  const strategy = {
    ...defaultsOf(request.spec),
    terminationGracePeriodSeconds: stored.spec.strategy?.terminationGracePeriodSeconds,
    ...(skipsByDefault(stored.metadata) && { skipBackOff: stored.spec.strategy?.skipBackOff }),
    ...defined(withoutEmptyFailurePolicy(request.spec).strategy),
    ...(wantsDefaultDrain(request) && { unreadyGracePeriodSeconds: stored.spec.strategy?.unreadyGracePeriodSeconds }),
  };
  const ours = (all: Record<string, string> = {}, keys: string[]): Record<string, string> =>
    Object.fromEntries(Object.entries(all).filter(([key]) => keys.includes(key)));
  const { requestedBy, requesterGroups, nodeName, respectBudgets } = ANNOTATION;
  const labels = { ...ours(stored.metadata.labels, Object.values(LABEL)), ...request.metadata.labels };
  const annotations = {
    ...ours(stored.metadata.annotations, [requestedBy, requesterGroups, nodeName, respectBudgets]),
    ...request.metadata.annotations,
  };
  // No later pass needs the new ticket, and storing it would make this a write.
  delete annotations[ANNOTATION.ticket];
  Object.assign(annotations, ours(stored.metadata.annotations, [ANNOTATION.ticket]));
  const managedFields = hasSameManagers(request, stored)
    ? stored.metadata.managedFields
    : request.metadata.managedFields;
  return {
    ...request,
    metadata: { ...request.metadata, labels, annotations, managedFields },
    spec: { ...request.spec, containers, strategy },
  };
}

/** Ignores the times. The API server has given the client's entry a new one, which alone would make this a write. */
function hasSameManagers(a: RequestDraft, b: RequestDraft): boolean {
  // Sorted, because a user can send thousands of entries, and comparing each with each would block the webhook.
  const [ofA, ofB] = [a, b].map(({ metadata: { managedFields = [] } }) =>
    managedFields.map((entry) => JSON.stringify({ ...entry, time: undefined })).sort(),
  );
  return isSameJson(ofA, ofB);
}
