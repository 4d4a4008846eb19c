import { ANNOTATION } from '../../api/names.ts';
import type { LastRestart, RecreateRequest } from '../../api/request.ts';
import { canHoldIn, type Holder } from '../../domain/gate.ts';
import { hasStoppedNothing, isCompleted, podUidOf } from '../../domain/request.ts';
import { ignoring, isRefusal } from '../../kube/errors.ts';
import { keyOf } from '../../kube/object.ts';
import type { PodCondition, PodView } from '../../kube/resources.ts';
import { preciseTimestamp } from '../../kube/time.ts';
import { isNodeReady, NODES } from '../../kube/workloads.ts';
import { ifSamePod, parsePodKey, podKey, podKeyOf } from '../cache/pod-key.ts';
import type { ControllerContext } from '../context.ts';
import type { Timers } from '../timers.ts';
import { drainersOf } from './drainers.ts';
import { planGate } from './gate.ts';
import { mayReturn, planHold, planRelease, type HoldPatch } from './hold.ts';
import { planLastRestart, restartOf } from './last-restart.ts';

/** Writes what a Pod's requests ask of it: its gate and hold, its annotations about restarts, and nudges. */
export class PodWriter {
  readonly #context: ControllerContext;
  /** By Pod key: what a request stopped that was deleted before the Pod was annotated. */
  readonly #deletedRestarts = new Map<string, LastRestart>();
  /** The keys of Pods whose hold the API server has refused, as a site's policy may. Their drains go on without one. */
  readonly #refusedHolds = new Set<string>();

  constructor(context: ControllerContext) {
    this.#context = context;
  }

  canHold({ metadata }: PodView): boolean {
    return canHoldIn(metadata.namespace, this.#context) && !this.#refusedHolds.has(podKey(metadata));
  }

  noteDeleted(request: RecreateRequest): void {
    const { caches, records } = this.#context;
    const restart = restartOf(request, 'deleted');
    const key = podKeyOf(request);
    const isTouched = restart !== undefined || !hasStoppedNothing(request);
    const pod = isTouched && ifSamePod(caches.pods.get(parsePodKey(key)), podUidOf(request));
    if (pod) records.save(pod, ANNOTATION.configChecked, records.checksWith(pod, [request]));
    if (restart && restart.time > (this.#deletedRestarts.get(key)?.time ?? '')) this.#deletedRestarts.set(key, restart);
  }

  async update(
    key: string,
    pod: PodView | undefined,
    requests: readonly RecreateRequest[],
    nudge: boolean,
    timers: Timers,
  ): Promise<void> {
    const deleted = this.#deletedRestarts.get(key);
    if (pod) await this.#write(pod, requests, planLastRestart(pod, requests, deleted, timers), nudge, timers);
    else this.#refusedHolds.delete(key);
    if (this.#deletedRestarts.get(key) === deleted) this.#deletedRestarts.delete(key);
  }

  /** It is one write. If that is refused, the annotations and then the hold are left out, so that the gate still moves. */
  async #write(
    pod: PodView,
    requests: readonly RecreateRequest[],
    lastRestart: string | undefined,
    nudge: boolean,
    timers: Timers,
  ): Promise<void> {
    const { records, log } = this.#context;
    const drainers = drainersOf(pod, requests, timers);
    if (drainers.length === 0) this.#refusedHolds.delete(podKey(pod.metadata));
    const gate = planGate(pod, drainers, timers);
    const hold = await this.#planHold(pod, requests, drainers, timers);
    const hasResult =
      lastRestart || requests.some((one) => isCompleted(one) && (one.status?.stopReports ?? !hasStoppedNothing(one)));
    const checks = hasResult ? records.checksWith(pod, requests) : undefined;
    if (lastRestart || checks || nudge) {
      const annotations = {
        [ANNOTATION.configChecked]: checks,
        [ANNOTATION.lastRestart]: lastRestart,
        [ANNOTATION.nudge]: nudge ? preciseTimestamp(timers.now.wallMs) : undefined,
      };
      try {
        return await this.#patch(pod, gate, hold, annotations);
      } catch (err) {
        // A Pod may have no room for annotations, or a policy may forbid them.
        if (!isRefusal(err)) throw err;
        log.warn({ err, pod: keyOf(pod.metadata) }, 'Pod not annotated');
        records.save(pod, ANNOTATION.configChecked, checks);
      }
    }
    try {
      if (gate || hold) await this.#patch(pod, gate, hold);
    } catch (err) {
      if (!hold || !isRefusal(err)) throw err;
      if (drainers.length > 0) this.#refusedHolds.add(podKey(pod.metadata));
      if (gate) await this.#patch(pod, gate, undefined);
      throw err;
    }
  }

  async #planHold(
    pod: PodView,
    requests: readonly RecreateRequest[],
    drainers: readonly Holder[],
    timers: Timers,
  ): Promise<HoldPatch | undefined> {
    if (drainers.length > 0 && this.canHold(pod)) return planHold(pod, drainers, timers);
    const name = pod.spec.nodeName;
    const node = name && mayReturn(pod) ? await this.#context.client.get(NODES, { name }) : undefined;
    return planRelease(pod, requests, isNodeReady(node), timers);
  }

  async #patch(pod: PodView, gate?: PodCondition, hold?: HoldPatch, annotations?: object): Promise<void> {
    const { pods } = this.#context.caches;
    const conditions = [...(gate ? [gate] : []), ...(hold?.conditions ?? [])];
    // Others write the gate's holders and the Pod's readiness too, so a change needs the version that they were read at.
    const resourceVersion = conditions.length > 0 ? pod.metadata.resourceVersion : undefined;
    const patch = {
      metadata: { uid: pod.metadata.uid, resourceVersion, labels: hold?.labels, annotations },
      status: conditions.length > 0 ? { conditions } : undefined,
    };
    await pods.patch(pod.metadata, patch, { type: 'strategic', subresource: 'status' }).catch(ignoring(404));
  }
}
