import { ANNOTATION, LABEL } from '../api/names.ts';
import type { RecreateRequest, RequestedContainer } from '../api/request.ts';
import { isSameJson, named, type Draft } from '../kube/object.ts';
import type { Container, Pod } from '../kube/resources.ts';
import { containerOf, hookOf } from './pod.ts';
import { nodeLabelValue } from './request.ts';

/** Whether a request has what admission copies from this Pod. Any other hook would be a command of the user's choice. */
export function matchesPod({ metadata, spec }: Draft<RecreateRequest>, pod: Pod): boolean {
  const { nodeName = '' } = pod.spec;
  return (
    metadata.labels?.[LABEL.podUid] === pod.metadata.uid &&
    metadata.labels[LABEL.nodeName] === nodeLabelValue(nodeName) &&
    metadata.annotations?.[ANNOTATION.nodeName] === nodeName &&
    spec.containers.every((requested) => {
      const container = containerOf(pod, requested.name);
      const isRepeated = named(spec.containers, requested.name) !== requested;
      if (!container || isRepeated) return false;
      return requested.reload ? !requested.preStop : requested.statusContext && carriesHookOf(requested, container);
    })
  );
}

function carriesHookOf(requested: RequestedContainer, container: Container): boolean {
  const { preStop, ports } = hookOf(container);
  const isNetworkHook = preStop?.httpGet !== undefined || preStop?.tcpSocket !== undefined;
  return isSameJson(requested.preStop, preStop) && (!isNetworkHook || isSameJson(requested.ports, ports));
}
