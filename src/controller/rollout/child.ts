import { hash } from 'node:crypto';
import { ANNOTATION, LABEL } from '../../api/names.ts';
import type { RecreateRequest, RequestSpec } from '../../api/request.ts';
import { ROLLOUTS } from '../../api/resources.ts';
import type { Rollout } from '../../api/rollout.ts';
import { defaultSkipAnnotation } from '../../domain/back-off.ts';
import { DEFAULT_DRAIN_MARK } from '../../domain/drain.ts';
import { nodeLabelValue } from '../../domain/request.ts';
import { hasDefaultDrain, runSpecOf } from '../../domain/rollout.ts';
import { stemOf, type Draft } from '../../kube/object.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { pick } from '../cache/bounds.ts';

/** Long enough to look up what happened, and it keeps a rollout that runs again and again from piling them up. */
const CHILD_TTL_SECONDS = 7 * 86_400;

export type Child = Draft<RecreateRequest> & { metadata: { name: string } };

/** The request that restarts one Pod in the current run. Its name is always the same, so it cannot be made twice. */
export function childOf(rollout: Rollout, pod: PodSummary, spec: RequestSpec, variant = ''): Child {
  const { name, namespace, uid, annotations } = rollout.metadata;
  const { targetRef } = rollout.spec;
  const automationUid = rollout.metadata.labels?.[LABEL.automationUid];
  const digest = hash('sha256', `${uid}/${rollout.status?.run}/${pod.metadata.uid}${variant}`);
  return {
    metadata: {
      name: `${stemOf(name, 50)}-${digest.slice(0, 12)}`,
      namespace,
      // With the Pod's UID given, admission refuses a successor of the same name.
      labels: {
        [LABEL.podUid]: pod.metadata.uid,
        [LABEL.rolloutUid]: uid,
        [LABEL.rolloutRun]: String(rollout.status?.run),
        ...(automationUid && { [LABEL.automationUid]: automationUid }),
        ...(targetRef && {
          [LABEL.workloadKind]: targetRef.kind,
          [LABEL.workloadName]: nodeLabelValue(targetRef.name),
        }),
      },
      annotations: {
        ...pick(annotations, [ANNOTATION.reason, ANNOTATION.requestedBy, ANNOTATION.requesterGroups], Infinity),
        ...(hasDefaultDrain(runSpecOf(rollout)) && DEFAULT_DRAIN_MARK),
        ...defaultSkipAnnotation(spec),
        [ANNOTATION.respectBudgets]: 'true',
      },
      ownerReferences: [{ apiVersion: ROLLOUTS.apiVersion, kind: ROLLOUTS.kind, name, uid, controller: true }],
    },
    spec: { ...spec, ttlSecondsAfterFinished: CHILD_TTL_SECONDS },
  };
}
