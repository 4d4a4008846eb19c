import type { RequestSummary } from '../../api/request.ts';
import { podUidOf } from '../../domain/request.ts';
import type { PodSummary } from '../../kube/resources.ts';

/** One Pod for good: a recreated Pod can reuse the name, but not the UID. */
export interface PodIdentity {
  namespace?: string;
  name: string;
  uid: string;
}

export function podKey({ namespace, name, uid }: PodIdentity): string {
  return `${namespace}/${uid}/${name}`;
}

export function parsePodKey(key: string): PodIdentity {
  const [namespace, uid = '', ...name] = key.split('/');
  return { namespace, uid, name: name.join('/') };
}

export function podKeyOf(request: RequestSummary): string {
  return podKey({ namespace: request.metadata.namespace, name: request.spec.podName, uid: podUidOf(request) });
}

export function ifSamePod<T extends PodSummary>(pod: T | undefined, uid: string): T | undefined {
  return pod?.metadata.uid === uid ? pod : undefined;
}
