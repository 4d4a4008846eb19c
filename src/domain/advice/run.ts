import type { RequestSpec } from '../../api/request.ts';
import type { RolloutSpec } from '../../api/rollout.ts';
import type { Pod, PodSummary, Service } from '../../kube/resources.ts';
import { sendsTrafficTo } from '../../kube/services.ts';
import { count } from '../../kube/text.ts';
import { withDefaultSkip } from '../back-off.ts';
import { dropsUnreadyPod } from '../drain.ts';
import { hasGate, isFitToServe } from '../gate.ts';
import { containerStatusOf, isFinished, isStaticPod, restartableContainers } from '../pod.ts';
import { isReload } from '../reload.ts';
import { hasDefaultDrain, requestSpecFor, restartSpecFor } from '../rollout.ts';
import { refusedStopsOf } from '../stop-hazard.ts';
import { advise, type Advice } from './advice.ts';
import { addUpTo, textOf } from './message.ts';
import { PaceForecast } from './pace.ts';
import { adviseOnPod, adviseOnStandby } from './pod.ts';
import { adviseOnSurroundings, type Surroundings } from './surroundings.ts';
import { cannotDrainAdvice } from './traffic.ts';

const MAX_ADVICE_PER_CODE = 5;

/** Learns what a run would do, from one look at each Pod. What it keeps does not grow with the Pods' size. */
export class RunForecast {
  /** Whether the target, before anything narrows it, has a Pod that is neither finished nor being deleted. */
  hasLivePods = false;
  podCount = 0;
  /** Of the Pods that have one of the containers, those that a run skips as static, and the others. */
  staticCount = 0;
  regularCount = 0;
  /** The rollout's containers that some Pod has. `skipped` is the first Pod in which only a forced run stops it. */
  readonly containers = new Map<string, { isStoppable?: boolean; skipped?: { pod: string; hazard: string } }>();
  /** Some of the Pods' containers, to suggest after a typo. */
  readonly suggestions = new Set<string>();
  readonly lastPods = new LastPodForecast();
  readonly #adviceByCode = new Map<string, Map<string, Advice>>();
  readonly #spec: RolloutSpec;
  readonly #surroundings: Surroundings;
  readonly #pace: PaceForecast;
  readonly #canHold: boolean;
  /** The first Pod in which a container has no process to reload. */
  #notRunningIn: string | undefined;

  constructor(spec: RolloutSpec, surroundings: Surroundings, canHold = true) {
    this.#canHold = canHold;
    this.#spec = spec;
    this.#surroundings = surroundings;
    this.#pace = new PaceForecast(spec);
  }

  /** Returns the request that the Pod would get, if any. */
  add(pod: Pod, isChosen: boolean, nowMs: number, lacksDaemon: boolean): RequestSpec | undefined {
    if (isFinished(pod)) return undefined;
    this.#pace.add(pod, isChosen);
    if (pod.metadata.deletionTimestamp) return undefined;
    this.hasLivePods = true;
    this.podCount += Number(isChosen);
    const request = isChosen ? this.#requestFor(pod) : undefined;
    if (isReload(this.#spec)) {
      if (!request?.containers.length) return undefined;
      const isDown = ({ name }: { name: string }): boolean => !containerStatusOf(pod, name)?.state?.running;
      if (pod.status && request.containers.some(isDown)) this.#notRunningIn ??= pod.metadata.name;
      this.#keep(adviseOnPod(request, pod, nowMs, lacksDaemon));
      return request;
    }
    const services = this.#surroundings.services.filter((service) => sendsTrafficTo(service, pod));
    this.lastPods.add(pod, services, Boolean(request?.containers.length));
    if (!request?.containers.length) return undefined;
    // A budget does not hold up a Pod that has yet to start.
    const budgets = restartSpecFor(this.#spec, pod) ? this.#surroundings.budgets : [];
    this.#keep(adviseOnSurroundings(request, pod, { ...this.#surroundings, budgets, services }, 'the run'));
    const wantsDrain = hasDefaultDrain(this.#spec)
      ? services.some((service) => dropsUnreadyPod(service, pod))
      : request.strategy?.unreadyGracePeriodSeconds !== undefined;
    if (wantsDrain && !this.#canHold && !hasGate(pod)) this.#keep([cannotDrainAdvice()]);
    // Whichever container keeps the Pod unready, the Pod takes a place of maxUnavailable.
    this.#keep(adviseOnStandby(restartableContainers(pod), pod, nowMs));
    this.#keep(adviseOnPod(withDefaultSkip(request, pod), pod, nowMs, lacksDaemon));
    return request;
  }

  *advice(wantedPods: number): Generator<Advice> {
    yield* this.#pace.advice(this.podCount, wantedPods);
    if (this.staticCount > 0) yield advise('SkipsPods', `the run will skip ${count(this.staticCount, 'static Pod')}`);
    if (this.#notRunningIn && !this.#surroundings.isUnattended) {
      const message = `the run will skip containers that are not running, as in Pod ${this.#notRunningIn}; they read their files when they start`;
      yield advise('SkipsContainer', message);
    }
    for (const [name, { skipped }] of this.containers) {
      const where = skipped && `in Pods such as ${skipped.pod}, where it ${skipped.hazard}`;
      if (where) yield advise('SkipsContainer', `the run will skip container ${name} ${where}`);
    }
    for (const ofCode of this.#adviceByCode.values()) yield* ofCode.values();
  }

  /** Leaves out the containers that the run skips in this Pod, and records them. */
  #requestFor(pod: Pod): RequestSpec {
    for (const { name } of restartableContainers(pod)) addUpTo(this.suggestions, name);
    const request = requestSpecFor(this.#spec, pod);
    const isStatic = isStaticPod(pod);
    if (request.containers.length > 0) this[isStatic ? 'staticCount' : 'regularCount']++;
    const hazards = refusedStopsOf(pod, request);
    for (const { name } of request.containers) {
      const [found, hazard] = [this.containers.get(name) ?? {}, hazards.get(name)];
      this.containers.set(name, found);
      if (isStatic) continue;
      if (hazard) found.skipped ??= { pod: pod.metadata.name, hazard };
      else found.isStoppable = true;
    }
    return { ...request, containers: request.containers.filter(({ name }) => !isStatic && !hazards.has(name)) };
  }

  #keep(found: Iterable<Advice>): void {
    for (const advice of found) {
      const ofCode = this.#adviceByCode.get(advice.code) ?? new Map<string, Advice>();
      this.#adviceByCode.set(advice.code, ofCode);
      if (ofCode.size < MAX_ADVICE_PER_CODE) ofCode.set(textOf(advice.message), advice);
    }
  }
}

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
