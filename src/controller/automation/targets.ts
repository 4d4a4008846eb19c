import type { Automation } from '../../api/automation.ts';
import { isLive, isReady, isStaticPod } from '../../domain/pod.ts';
import { isReload } from '../../domain/reload.ts';
import { isCompleted } from '../../domain/request.ts';
import type { FollowedPod } from '../../domain/staleness/followed-pod.ts';
import { whyNoPods } from '../../kube/kinds.ts';
import { controllerOf, isSameJson, keyOf } from '../../kube/object.ts';
import type { Owner } from '../../kube/owners.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { describeTarget, resolveTarget, workloadKindOf, type Target } from '../../kube/workloads.ts';
import { isPodView, type CachedPod } from '../cache/pods.ts';
import type { ControllerContext } from '../context.ts';
import { FollowedPods } from '../staleness/followed-pod.ts';
import type { AutomationProblem } from './input.ts';
import { TOO_MANY_KEYS } from './needs.ts';

/** Which Pods an automation's target had when the API server was last asked. */
interface Resolved extends Partial<Pick<Target, 'includes' | 'isUnproven'>> {
  generation: number | undefined;
  targetRef: Owner | undefined;
  hadPods: boolean;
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
      const differs = (of: (one: CachedPod) => unknown): boolean =>
        !previous || !current || !isSameJson(of(previous), of(current));
      if (differs(instancesOf)) notify([pod, previous ?? pod], current !== undefined);
      else if (differs(stateOf)) notify([pod, previous ?? pod], false);
    });
    requests.onChange((_current, _previous, request) => {
      const pod = pods.get({ namespace: request.metadata.namespace, name: request.spec.podName });
      // A reloaded container has read its files anew, as a new instance has.
      if (pod) notify([pod], isReload(request.spec) && isCompleted(request));
    });
  }

  async podsOf(automation: Automation): Promise<{ pods: FollowedPod[]; problem?: AutomationProblem }> {
    const { namespace = '', uid, generation } = automation.metadata;
    const membersOf = ({ includes }: Resolved): CachedPod[] =>
      this.#context.caches.podsIn(namespace).filter((pod) => isLive(pod) && !isStaticPod(pod) && includes?.(pod));
    let resolved = this.#resolved.get(uid);
    let pods = resolved ? membersOf(resolved) : [];
    // When the last Pod goes, the workload may have gone too.
    const hasLostPods = resolved?.hadPods && pods.length === 0;
    if (!resolved || resolved.generation !== generation || resolved.expiresMs < performance.now() || hasLostPods) {
      resolved = await this.#resolve(automation);
      pods = membersOf(resolved);
    }
    resolved.hadPods = pods.length > 0;
    const { targetRef, includes, isUnproven } = resolved;
    if (!targetRef || pods.length > 0 || (includes && !isUnproven)) {
      const followed = await this.#followed.of(pods);
      return followed ? { pods: followed } : { pods: [], problem: { reason: 'LimitExceeded', message: TOO_MANY_KEYS } };
    }
    const why = includes
      ? (await whyNoPods(this.#context.client, targetRef)).text
      : 'does not exist; it is followed once it has a Pod';
    return { pods: [], problem: { reason: 'TargetNotFound', message: `${describeTarget({ targetRef })} ${why}` } };
  }

  #concerns(automationUid: string, pod: PodSummary): boolean {
    const resolved = this.#resolved.get(automationUid);
    if (!resolved || resolved.includes?.(pod)) return true;
    // The workload may have been made anew, or have a ReplicaSet that we do not know. So ask again.
    return mayOwn(resolved.targetRef, pod) && this.#resolved.delete(automationUid);
  }

  async #resolve({ metadata, spec }: Automation): Promise<Resolved> {
    const { client, caches } = this.#context;
    const { targetRef, nodeSelector } = spec.rollout;
    this.#resolved.delete(metadata.uid);
    const { includes, isUnproven } = (await resolveTarget(client, metadata.namespace ?? '', spec.rollout)) ?? {};
    const expiresMs = nodeSelector ? performance.now() + NODES_MS : Infinity;
    const resolved = { generation: metadata.generation, targetRef, includes, isUnproven, hadPods: false, expiresMs };
    if (caches.automations.get(metadata)?.metadata.uid === metadata.uid) this.#resolved.set(metadata.uid, resolved);
    return resolved;
  }
}

function mayOwn(workload: Owner | undefined, pod: PodSummary): boolean {
  const owner = controllerOf(pod);
  if (!workload || !owner) return false;
  return `${owner.name}-`.startsWith(`${workload.name}-`) || (owner.kind === 'ReplicaSet' && !workloadKindOf(workload));
}

/** A summary does not show its containers, so each of its versions may have new ones. */
function instancesOf(pod: CachedPod): unknown {
  if (!isPodView(pod)) return pod.metadata.resourceVersion;
  return [pod.status?.containerStatuses, pod.status?.initContainerStatuses].map((all) =>
    all?.map(({ containerID }) => containerID),
  );
}

/** The rest of a Pod that a plan depends on. */
function stateOf(pod: CachedPod): unknown {
  const statuses = isPodView(pod) && pod.status?.containerStatuses;
  return [isLive(pod), isReady(pod), pod.metadata.labels, controllerOf(pod)?.uid, statuses];
}
