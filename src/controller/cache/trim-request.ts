import { ANNOTATION, DRAIN_FINALIZER, LABEL } from '../../api/names.ts';
import type { RecreateRequest, RequestSpec } from '../../api/request.ts';
import { verdictOf } from '../../domain/condition.ts';
import { isObserved } from '../../domain/request.ts';
import { isWorkOver } from '../../domain/stage.ts';
import { bounded, hookDigest, identityOf, pick } from './bounds.ts';

const ANNOTATIONS = [
  ANNOTATION.requestedBy,
  ANNOTATION.reason,
  ANNOTATION.nodeName,
  ANNOTATION.respectBudgets,
  ANNOTATION.ticket,
];

/** Whether the request needs nothing more but its TTL. Its Pod's reconcile then no longer looks at it. */
export function isRetired(request: RecreateRequest): boolean {
  const { labels } = request.metadata;
  return labels?.[LABEL.finished] !== undefined && labels[LABEL.active] === undefined && hasFinalStatus(request);
}

/** Keeps what plans need of a request. The status of an unfinished one stays whole, because plans write it back. */
export function trimRequest(request: RecreateRequest): RecreateRequest {
  const { labels, annotations, finalizers } = request.metadata;
  // One finalizer of somebody else's is enough to tell that the list must be read live before it is changed.
  const foreign = finalizers?.find((name) => name !== DRAIN_FINALIZER);
  const metadata = {
    ...identityOf(request),
    labels: pick(labels, [LABEL.podUid, LABEL.nodeName, LABEL.active, LABEL.finished, LABEL.rolloutUid]),
    annotations: pick(annotations, isRetired(request) ? [] : ANNOTATIONS),
    finalizers: finalizers && [...new Set(finalizers.filter((name) => name === DRAIN_FINALIZER || name === foreign))],
  };
  return hasFinalStatus(request)
    ? trimFinished({ ...request, metadata })
    : { metadata, spec: trimSpec(request.spec), status: request.status };
}

function hasFinalStatus(request: RecreateRequest): boolean {
  return isWorkOver(request) && isObserved(request);
}

function trimSpec(spec: RequestSpec): RequestSpec {
  const containers = spec.containers.map(({ name, statusContext, ...hook }) => ({
    name,
    preStop: hookDigest(hook),
    statusContext: statusContext && { ...statusContext, containerID: bounded(statusContext.containerID, 256) },
  }));
  return { ...spec, containers };
}

/** Finished requests may be kept for ever. Only the TTL, a rollout and the Pod's annotation still need them. */
function trimFinished(request: RecreateRequest): RecreateRequest {
  const { metadata, spec, status = {} } = request;
  const verdict = verdictOf(request);
  const states = isRetired(request) ? undefined : status.containerRecreateStates;
  return {
    metadata,
    spec: { podName: spec.podName, containers: [], ttlSecondsAfterFinished: spec.ttlSecondsAfterFinished },
    status: {
      observedGeneration: status.observedGeneration,
      phase: status.phase,
      completionTime: status.completionTime,
      conditions: verdict && [verdict],
      containerRecreateStates: states?.map(({ name, phase, stopTime }) => ({ name, phase, stopTime })),
    },
  };
}
