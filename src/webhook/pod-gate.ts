import { READINESS_GATE } from '../api/names.ts';
import { hasGate } from '../domain/gate.ts';
import type { Draft } from '../kube/object.ts';
import type { Pod } from '../kube/resources.ts';
import type { Admission, Decision } from './review.ts';

/** Gives a new Pod the readiness gate. The webhook configuration chooses the Pods. */
export function mutatePod({ object: pod }: Admission<Draft<Pod>>): Decision {
  if (hasGate(pod)) return {};
  const readinessGates = [...(pod.spec.readinessGates ?? []), { conditionType: READINESS_GATE }];
  return { mutated: { ...pod, spec: { ...pod.spec, readinessGates } } };
}
