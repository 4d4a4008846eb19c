import type { Automation } from '../../api/automation.ts';
import { isFinished } from '../../domain/pod.ts';
import { whyNoPods } from '../../kube/kinds.ts';
import { controllerOf, isSameJson, keyOf } from '../../kube/object.ts';
import type { PodSummary } from '../../kube/resources.ts';
import { describeTarget, resolveTarget, workloadKindOf, type Target } from '../../kube/workloads.ts';
import type { CachedPod } from '../cache/pods.ts';
import type { ControllerContext } from '../context.ts';
import type { AutomationProblem } from './input.ts';
import { TOO_MANY_KEYS } from './needs.ts';
import { LargePodReader, type FollowedPod } from './references.ts';

interface Resolved {
  generation: number | undefined;
  /** Undefined if the workload does not exist. */
  includes: Target['includes'] | undefined;
  /** Whether a Pod with this owner may mean that the workload was made anew, or has a ReplicaSet that we do not know. */
  mayOwn: (owner: { kind: string; name: string }) => boolean;
  isUnproven: boolean;
  hadPods: boolean;
  isStale: boolean;
}

/** Finds each automation's Pods in the cache. It asks the API server only when the owners may have changed. */
export class Targets {
  readonly #context: ControllerContext;
  readonly #largePods: LargePodReader;
  /** By the automation's UID. */
  readonly #resolved = new Map<string, Resolved>();
  /** By Pod UID, in the namespaces that have automations. */
  readonly #creationVersions = new Map<string, string>();

  constructor(context: ControllerContext, requeue: (automationKey: string) => void) {
    this.#context = context;
    this.#largePods = new LargePodReader(context);
    const { pods, automations, automationsIn } = context.caches;
    automations.onChange((current, previous) => {
      if (!current && previous) this.#resolved.delete(previous.metadata.uid);
    });
    pods.onChange((current, previous) => {
      if (!current && previous) this.#creationVersions.delete(previous.metadata.uid);
      const pod = current ?? previous;
      const neighbours = automationsIn(pod?.metadata.namespace ?? '');
      if (!pod || neighbours.length === 0 || (current && previous && isSameMember(current, previous))) return;
      // A list shows a Pod's latest version. Only a watch shows its first.
      if (!previous && pods.isWatching) this.#creationVersions.set(pod.metadata.uid, pod.metadata.resourceVersion);
      for (const { metadata } of neighbours) {
        if (this.#concerns(metadata.uid, pod) || (previous && this.#concerns(metadata.uid, previous)))
          requeue(keyOf(metadata));
      }
    });
  }

  readonly creationVersionOf = (pod: PodSummary): string | undefined => this.#creationVersions.get(pod.metadata.uid);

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
      resolved.generation !== generation ||
      (resolved.hadPods && pods.length === 0)
    ) {
      resolved = await this.#resolve(automation);
      pods = membersOf(resolved);
    }
    resolved.hadPods = pods.length > 0;
    const { targetRef } = automation.spec.rollout;
    if (!targetRef || pods.length > 0 || (resolved.includes && !resolved.isUnproven)) {
      const followed = await this.#largePods.withReferences(pods);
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
    // Nodes' labels change unseen, so the sources of Pods on all nodes are followed. A run then judges the nodes.
    const { targetRef, selector, podNames } = spec.rollout;
    this.#resolved.delete(metadata.uid);
    const target = await resolveTarget(client, metadata.namespace ?? '', { targetRef, selector, podNames });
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
    };
    if (caches.automations.get(metadata)?.metadata.uid === metadata.uid) this.#resolved.set(metadata.uid, resolved);
    return resolved;
  }
}

function isLive(pod: PodSummary): boolean {
  return !pod.metadata.deletionTimestamp && !isFinished(pod);
}

/** A Pod's references to ConfigMaps and Secrets cannot change, so only its coming and going matters. */
function isSameMember(a: PodSummary, b: PodSummary): boolean {
  return (
    isLive(a) === isLive(b) &&
    isSameJson(a.metadata.labels, b.metadata.labels) &&
    controllerOf(a)?.uid === controllerOf(b)?.uid
  );
}
