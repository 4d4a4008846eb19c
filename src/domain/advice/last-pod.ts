import type { Pod, PodSummary, Service } from '../../kube/resources.ts';
import { isFitToServe } from '../gate.ts';

/** A Service for one Pod of a StatefulSet is meant to be down with it. */
const POD_LABELS = ['statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'];
const MAX_SUSPECTS = 5;

/** Finds, from one look at each Pod, the Services for which a run restarts the only ready Pod of its target. */
export class LastPodForecast {
  readonly #found = new Map<Service, { ready: number; restarted?: PodSummary; starting?: PodSummary }>();

  /** `services` select the Pod. */
  add(pod: Pod, services: readonly Service[], isRestarted: boolean): void {
    const isUp = isFitToServe(pod);
    const isStarting = !isUp && !pod.status?.containerStatuses?.some(({ restartCount }) => restartCount > 0);
    const { name, uid, resourceVersion, creationTimestamp } = pod.metadata;
    const summary = {
      metadata: { name, uid, resourceVersion, creationTimestamp },
      spec: { nodeName: pod.spec.nodeName },
    };
    for (const service of services) {
      const found = this.#found.get(service) ?? { ready: 0 };
      this.#found.set(service, found);
      found.ready += Number(isUp);
      if (isRestarted && isUp) found.restarted = summary;
      if (isRestarted && isStarting) found.starting = summary;
    }
  }

  /** Pods of other workloads may stand in, so the caller must still look for those. */
  suspects(wantedPods: number): { service: Service; pod: PodSummary }[] {
    const suspects = [...this.#found].flatMap(([service, { ready, restarted, starting }]) => {
      // A workload that is applied together with its automation has no ready Pod yet.
      const pod = ready === 1 ? restarted : ready === 0 && wantedPods === 1 && starting;
      return pod && !POD_LABELS.some((label) => service.spec?.selector?.[label]) ? { service, pod } : [];
    });
    return suspects.slice(0, MAX_SUSPECTS);
  }
}
