import type { Automation } from '../../api/automation.ts';
import { isFinished, isReady, isStaticPod } from '../../domain/pod.ts';
import { whyNoPods } from '../../kube/kinds.ts';
import { controllerOf, isSameJson, keyOf } from '../../kube/object.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { describeTarget, resolveTarget, workloadKindOf, type Target } from '../../kube/workloads.ts';
import { isPodView, type CachedPod } from '../cache/pods.ts';
import type { ControllerContext } from '../context.ts';
import { FollowedPods, type FollowedPod } from '../staleness/followed-pod.ts';
import type { AutomationProblem } from './input.ts';
import { TOO_MANY_KEYS } from './needs.ts';

interface Resolved {
  generation: number | undefined;
  /** Undefined if the workload does not exist. */
  includes: Target['includes'] | undefined;
  /** Whether a Pod with this owner may mean that the workload was made anew, or has a ReplicaSet that we do not know. */
  mayOwn: (owner: { kind: string; name: string }) => boolean;
  isUnproven: boolean;
  hadPods: boolean;
  isStale: boolean;
  expiresMs: number;
}

/** Nodes' labels change unseen, so a choice of nodes is made again when it is this old. */
const NODES_MS = 60_000;

/** Finds each automation's Pods in the cache. It asks the API server only when the owners may have changed. */
export class Targets {
  readonly #context: ControllerContext;
  readonly #followed: FollowedPods;
  /** By the automation's UID. */
  readonly #resolved = new Map<string, Resolved>();

  /** `onChange` is told whether one of the automation's Pods may have a container that it has not seen yet. */
  constructor(context: ControllerContext, onChange: (automationKey: string, hasNewInstance: boolean) => void) {
    this.#context = context;
    this.#followed = new FollowedPods(context);
    const { pods, requests, automations, automationsIn } = context.caches;
    automations.onChange((current, previous) => {
      if (!current && previous) this.#resolved.delete(previous.metadata.uid);
    });
    const notify = (versions: CachedPod[], hasNewInstance: boolean): void => {
      for (const { metadata } of automationsIn(versions[0]?.metadata.namespace ?? ''))
        if (versions.some((pod) => this.#concerns(metadata.uid, pod))) onChange(keyOf(metadata), hasNewInstance);
    };
    pods.onChange((current, previous, pod) => {
      if (automationsIn(pod.metadata.namespace ?? '').length === 0) return;
      const [before, after] = [previous && instancesOf(previous), current && instancesOf(current)];
      if (isSameJson(before, after) && isSameJson(previous && standingOf(previous), current && standingOf(current)))
        return;
      notify([pod, previous ?? pod], current !== undefined && !isSameJson(before, after));
    });
    requests.onChange((_current, _previous, { metadata: { namespace }, spec }) => {
      const pod = pods.get({ namespace, name: spec.podName });
      if (pod) notify([pod], false);
    });
  }

  async podsOf(automation: Automation): Promise<{ pods: FollowedPod[]; problem?: AutomationProblem }> {
    const { namespace = '', uid, generation } = automation.metadata;
    const membersOf = ({ includes }: Resolved): CachedPod[] =>
      this.#context.caches.podsIn(namespace).filter((pod) => isLive(pod) && includes?.(pod));
    let resolved = this.#resolved.get(uid);
    let pods = resolved ? membersOf(resolved) : [];
    // When the last Pod goes, the workload may have gone too.
    if (
      !resolved ||
      resolved.isStale ||
      resolved.expiresMs < performance.now() ||
      resolved.generation !== generation ||
      (resolved.hadPods && pods.length === 0)
    ) {
      resolved = await this.#resolve(automation);
      pods = membersOf(resolved);
    }
    resolved.hadPods = pods.length > 0;
    const { targetRef } = automation.spec.rollout;
    if (!targetRef || pods.length > 0 || (resolved.includes && !resolved.isUnproven)) {
      const followed = await this.#followed.of(pods);
      return followed ? { pods: followed } : { pods: [], problem: { reason: 'LimitExceeded', message: TOO_MANY_KEYS } };
    }
    const why = resolved.includes
      ? (await whyNoPods(this.#context.client, targetRef)).text
      : 'does not exist; it is followed once it has a Pod';
    return { pods: [], problem: { reason: 'TargetNotFound', message: `${describeTarget({ targetRef })} ${why}` } };
  }

  #concerns(automationUid: string, pod: PodSummary): boolean {
    const resolved = this.#resolved.get(automationUid);
    if (!resolved || resolved.includes?.(pod)) return true;
    const owner = controllerOf(pod);
    if (owner && resolved.mayOwn(owner)) resolved.isStale = true;
    return resolved.isStale;
  }

  async #resolve({ metadata, spec }: Automation): Promise<Resolved> {
    const { client, caches } = this.#context;
    const { targetRef, nodeSelector } = spec.rollout;
    this.#resolved.delete(metadata.uid);
    const target = await resolveTarget(client, metadata.namespace ?? '', spec.rollout);
    const mayOwn: Resolved['mayOwn'] = ({ kind, name }) =>
      targetRef !== undefined &&
      (`${name}-`.startsWith(`${targetRef.name}-`) || (kind === 'ReplicaSet' && !workloadKindOf(targetRef)));
    const resolved = {
      generation: metadata.generation,
      includes: target?.includes,
      mayOwn,
      isUnproven: target?.isUnproven ?? false,
      hadPods: false,
      isStale: false,
      expiresMs: nodeSelector ? performance.now() + NODES_MS : Infinity,
    };
    if (caches.automations.get(metadata)?.metadata.uid === metadata.uid) this.#resolved.set(metadata.uid, resolved);
    return resolved;
  }
}

function isLive(pod: PodSummary): boolean {
  return !pod.metadata.deletionTimestamp && !isFinished(pod) && !isStaticPod(pod);
}

/** A summary does not show its containers, so each of its versions may have new ones. */
function instancesOf(pod: CachedPod): unknown {
  if (!isPodView(pod)) return pod.metadata.resourceVersion;
  return [pod.status?.containerStatuses, pod.status?.initContainerStatuses].map((all) =>
    all?.map(({ containerID }) => containerID),
  );
}

function standingOf(pod: CachedPod): unknown {
  return [
    isLive(pod),
    isReady(pod),
    pod.metadata.labels,
    controllerOf(pod)?.uid,
    isPodView(pod) && pod.status?.containerStatuses,
  ];
}
