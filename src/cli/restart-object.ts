// Names for a request or a rollout that may not be stored yet. A stored one is read through view/view.ts.
import type { RecreateRequest } from '../api/request.ts';
import { REQUESTS, ROLLOUTS } from '../api/resources.ts';
import type { Rollout } from '../api/rollout.ts';
import type { Resource } from '../kube/resources.ts';
import { formatSelector } from '../kube/selector.ts';
import type { TargetSpec } from '../kube/workloads.ts';
import { formatReference, formatWorkload } from './input/reference.ts';

/** What the plugin creates and follows. */
export type Restart = RecreateRequest | Rollout;

export function resourceOf({ spec }: Pick<Restart, 'spec'>): Resource<Restart> {
  return 'podName' in spec ? REQUESTS : ROLLOUTS;
}

/** `crr/NAME` or `crro/NAME`. */
export function referenceTo({ spec, metadata }: Pick<Restart, 'spec'> & { metadata: { name: string } }): string {
  return formatReference({ kind: 'podName' in spec ? 'Request' : 'Rollout', name: metadata.name });
}

/** `pod/NAME`, or a rollout's target. */
export function subjectOf({ spec }: Pick<Restart, 'spec'>): string {
  return targetText('podName' in spec ? { podNames: [spec.podName] } : spec);
}

/** `deploy/NAME`, the selector, or the first few Pods. */
export function targetText({ targetRef, selector, podNames = [] }: TargetSpec): string {
  if (targetRef) return formatWorkload(targetRef);
  if (selector) return `-l ${formatSelector(selector)}`;
  if (podNames.length === 1) return `pod/${podNames[0]}`;
  return podNames.length > 3 ? `pods ${podNames[0]} and ${podNames.length - 1} more` : `pods ${podNames.join(',')}`;
}

export function containersOf({ spec }: Pick<Restart, 'spec'>): string[] {
  return spec.containers.map(({ name }) => name);
}
