import { DRAIN_FINALIZER, LABEL } from '../../api/names.ts';
import type { RecreateRequest } from '../../api/request.ts';
import { isHeldBy } from '../../domain/gate.ts';
import { isFinished } from '../../domain/pod.ts';
import { hasDrainFinalizer, isCompleted, isCompletedOrDeleted } from '../../domain/request.ts';
import { canBeLabelledFinished, wantsPodDrained } from '../../domain/stage.ts';
import { keyOf } from '../../kube/object.ts';
import type { PodView } from '../../kube/resources.ts';

export interface MetadataPatch {
  /** Whether the request should have our finalizer, if that is to change. */
  needsFinalizer?: boolean;
  labels?: Record<string, string | null>;
}

/** The changes that the request's finalizer and labels need, if any. */
export function planMetadata(
  request: RecreateRequest,
  pod: PodView | undefined,
  isPodUpdated: boolean,
): MetadataPatch | undefined {
  const { metadata, spec } = request;
  // The finalizer is saved before the Pod is taken out of service, and dropped only after it has been let back.
  const holdsPod = pod !== undefined && !isFinished(pod) && isHeldBy(pod, keyOf(metadata));
  const drains = spec.strategy?.unreadyGracePeriodSeconds !== undefined && !isCompletedOrDeleted(request);
  const needsFinalizer = hasDrainFinalizer(request)
    ? wantsPodDrained(request) || holdsPod
    : wantsPodDrained(request) && drains;
  const finalizers = needsFinalizer ? [DRAIN_FINALIZER] : [];

  const labels: Record<string, string | null> = {};
  if (isCompleted(request) && metadata.labels?.[LABEL.active] !== undefined) labels[LABEL.active] = null;
  const isDone = canBeLabelledFinished({ ...request, metadata: { ...metadata, finalizers } });
  const isLabelled = metadata.labels?.[LABEL.finished] !== undefined;
  // A request with this label is not looked at again, so its Pod's last-restart annotation must be written first.
  if (isDone && !isLabelled && isPodUpdated) labels[LABEL.finished] = 'true';
  if (!isDone && isLabelled) labels[LABEL.finished] = null;

  if (needsFinalizer !== hasDrainFinalizer(request)) return { needsFinalizer, labels };
  return Object.keys(labels).length > 0 ? { labels } : undefined;
}
