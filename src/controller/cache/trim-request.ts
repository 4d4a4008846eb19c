import { ANNOTATION, DRAIN_FINALIZER, LABEL } from '../../api/names.ts';
import type { RecreateRequest, RequestSpec, RequestSummary } from '../../api/request.ts';
import { succeededConditionOf } from '../../domain/condition.ts';
import { isObserved } from '../../domain/request.ts';
import { canBeLabelledFinished } from '../../domain/stage.ts';
import { identityOf } from '../../kube/object.ts';
import { bounded, hookDigest, pick } from './bounds.ts';

const ANNOTATIONS = [
  ANNOTATION.requestedBy,
  ANNOTATION.reason,
  ANNOTATION.nodeName,
  ANNOTATION.respectBudgets,
  ANNOTATION.defaultSkipBackOff,
  ANNOTATION.ticket,
];

/** False for a request that needs nothing more but its TTL. Its Pod's reconcile no longer looks at such a one. */
export function isWholeRequest(request: RequestSummary | undefined): request is RecreateRequest {
  return request !== undefined && 'containers' in request.spec;
}

/** Keeps what plans need of a request, with its whole status, because they write that back. */
export function trimRequest(request: RecreateRequest): RecreateRequest | RequestSummary {
  const { spec, status } = request;
  const { labels, annotations, finalizers } = request.metadata;
  // One finalizer of somebody else's is enough to tell that the list must be read live before it is changed.
  const foreign = finalizers?.find((name) => name !== DRAIN_FINALIZER);
  const metadata = {
    ...identityOf(request),
    labels: pick(labels, [
      LABEL.podUid,
      LABEL.nodeName,
      LABEL.active,
      LABEL.finished,
      LABEL.rolloutUid,
      LABEL.rolloutRun,
      LABEL.automationUid,
    ]),
    finalizers: finalizers && [...new Set(finalizers.filter((name) => name === DRAIN_FINALIZER || name === foreign))],
  };
  const isLabelledFinished = labels?.[LABEL.finished] !== undefined && labels[LABEL.active] === undefined;
  if (!isLabelledFinished || !canBeLabelledFinished(request) || !isObserved(request))
    return { metadata: { ...metadata, annotations: pick(annotations, ANNOTATIONS) }, spec: trimSpec(spec), status };

  // Finished requests may be kept for ever, and only their TTL and their rollout still need them.
  const { observedGeneration, phase, completionTime } = status ?? {};
  const verdict = succeededConditionOf(request);
  const failed = status?.containerRecreateStates?.find((state) => state.phase === 'Failed');
  const containerRecreateStates = failed && [{ name: failed.name, phase: failed.phase, isKilled: failed.isKilled }];
  return {
    metadata,
    spec: { podName: spec.podName, ttlSecondsAfterFinished: spec.ttlSecondsAfterFinished },
    status: { observedGeneration, phase, completionTime, containerRecreateStates, conditions: verdict && [verdict] },
  };
}

function trimSpec(spec: RequestSpec): RequestSpec {
  const containers = spec.containers.map(({ name, reload, statusContext, ...hook }) => ({
    name,
    reload,
    preStop: hookDigest(hook),
    statusContext: statusContext && { ...statusContext, containerID: bounded(statusContext.containerID, 256) },
  }));
  return { ...spec, containers };
}
